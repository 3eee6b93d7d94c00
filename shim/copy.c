#include "shim/copy.h"

#include "proto/base/vec4.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { PREFETCH_BYTES = 1024 };

/* The relay read these lines last, so its core must give them up before they can be written. */
HL_INLINE void prefetch_ahead(const void *record) {
#ifdef __x86_64__
    __asm__("prefetchw %c1(%0)" : : "r"(record), "i"(PREFETCH_BYTES)); /* The builtin needs a newer -march. */
#else
    __builtin_prefetch((const char *)record + PREFETCH_BYTES, 1);
#endif
}

HL_INLINE void put_scalar(hl_writer *writer, const hl_site *site, const hl_halide_event *event, uint32_t parent,
                          uint32_t dims, uint32_t bytes) {
    uint64_t head = writer->head;
    hl_ring *ring = writer->ring;
    uint32_t *record = hl_writer_cursor(writer), word = site->word;
    /* Volatile keeps these from becoming wide loads, which would stall on Halide's narrow stores. */
    const volatile int32_t *coords = event->coords;
    const void *value = event->value;
    prefetch_ahead(record);
    record[0] = word;
    record[1] = parent;
#pragma GCC unroll 4
    for (uint32_t d = 0; d < dims; d++)
        record[2 + d] = (uint32_t)coords[d];
    uint32_t *out = record + 2 + dims;
    if (bytes == 4)
        memcpy(out, value, 4);
    else if (bytes == 2)
        memcpy(out, value, 2);
    else if (bytes == 1)
        memcpy(out, value, 1);
    else
        memcpy(out, value, 8);
    hl_writer_publish_to(writer, ring, head + hl_access_size(dims, bytes));
}

/* Writes each dimension's first coordinate and stride, and says whether they give all the lanes. */
HL_INLINE bool put_strides(uint32_t *out, const hl_site *site, const int32_t *coords, uint32_t pitch) {
    uint32_t dims = site->dims, lanes = site->lanes, odd = 0;
    hl_vec4 wrong = {0};
    for (uint32_t d = 0; d < dims; d++, coords += pitch) {
        uint32_t first = (uint32_t)coords[0], stride = (uint32_t)coords[1] - first, lane = 0;
        out[d] = first;
        out[dims + d] = stride;
        hl_vec4 step = {stride, stride, stride, stride};
        hl_vec4 expected = first + (step & (hl_vec4){0, ~0U, 0, ~0U}) + ((step + step) & (hl_vec4){0, 0, ~0U, ~0U});
        for (step <<= 2; lane + 4 <= lanes; lane += 4, expected += step)
            wrong |= *(const hl_vec4 *)(coords + lane) ^ expected;
        for (; lane < lanes; lane++)
            odd |= (uint32_t)coords[lane] ^ (first + lane * stride);
    }
    return !odd && hl_vec4_is_zero(wrong);
}

HL_INLINE void put_vector(hl_writer *writer, const hl_site *site, const hl_halide_event *event, uint32_t parent) {
    uint32_t *record = hl_writer_cursor(writer), *out = record + 2, word = site->word;
    uint32_t pitch = hl_site_pitch(site, event);
    if (HL_LIKELY(put_strides(out, site, event->coords, pitch))) {
        out += 2 * site->dims;
    } else {
        for (size_t d = 0; d < site->dims; d++, out += site->lanes)
            memcpy(out, event->coords + d * pitch, site->lanes * sizeof *out);
        word = hl_record_word(HL_RECORD_SCATTERED + hl_record_type(word), hl_site_largest_record(site));
    }
    prefetch_ahead(record);
    record[0] = word;
    record[1] = parent;
    hl_vec4_copy(out, event->value, site->value_bytes);
    hl_writer_publish(writer, hl_record_size(word));
}

static bool is_scalar(const hl_site *site) {
    return site->lanes == 1;
}

static int32_t access_vector(const hl_halide_event *event, uint32_t parent, hl_shim_thread *thread,
                             const hl_site *site) {
    if (HL_UNLIKELY(!hl_writer_has_room(&thread->writer, hl_site_largest_record(site))))
        return hl_access_slowly(event, parent);
    put_vector(&thread->writer, site, event, parent);
    return 0;
}

#ifdef __x86_64__
#define WIDE __attribute__((target("avx2")))

/* The common vector, in a quarter of the instructions: lanes in eights, and a value of whole vec4s. */
WIDE HL_INLINE int32_t access_wide(const hl_halide_event *event, uint32_t parent, hl_shim_thread *thread,
                                   const hl_site *site, size_t dims, size_t lanes) {
    size_t value_bytes = site->value_bytes & -sizeof(hl_vec4), numbers = 2 * dims;
    if (HL_UNLIKELY(!hl_writer_has_room(&thread->writer, hl_access_size(dims * lanes, value_bytes))))
        return hl_access_slowly(event, parent);
    uint64_t head = thread->writer.head;
    hl_ring *ring = thread->writer.ring;
    uint32_t word = site->word, *record = hl_writer_cursor(&thread->writer), *out = record + 2;
    const void *value = event->value;
    const __m256i_u *eights = (const __m256i_u *)event->coords;
    __m256i wrong = _mm256_setzero_si256();
#pragma GCC unroll 4
    for (size_t d = 0; d < dims; d++) {
        const __m256i_u *row = eights + d * (lanes / 8);
        const int32_t *coords = (const int32_t *)row;
        __m256i first = _mm256_set1_epi32(coords[0]), stride = _mm256_sub_epi32(_mm256_set1_epi32(coords[1]), first);
        __m256i expected =
            _mm256_add_epi32(first, _mm256_mullo_epi32(stride, _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)));
#pragma GCC unroll 4
        for (size_t i = 0; i < lanes / 8; i++, expected = _mm256_add_epi32(expected, _mm256_slli_epi32(stride, 3)))
            wrong |= row[i] ^ expected;
        out[d] = (uint32_t)_mm256_cvtsi256_si32(first);
        out[dims + d] = (uint32_t)_mm256_cvtsi256_si32(stride);
    }
    if (!_mm256_testz_si256(wrong, wrong)) {
        hl_vec4_copy(out, eights, (numbers = dims * lanes) * sizeof *out);
        word = hl_record_word(HL_RECORD_SCATTERED + hl_record_type(word), hl_access_size(numbers, value_bytes));
    }
    prefetch_ahead(record);
    *(volatile uint32_t *)record = word;
    record[1] = parent;
    hl_vec4_copy(out + numbers, value, value_bytes);
    hl_writer_publish_to(&thread->writer, ring, head + hl_record_size(word));
    return 0;
}

WIDE static int32_t access_any_wide(const hl_halide_event *event, uint32_t parent, hl_shim_thread *thread,
                                    const hl_site *site) {
    return access_wide(event, parent, thread, site, site->dims, site->lanes);
}

#define COMMON_VECTORS(X) X(2, 8) X(2, 16) X(2, 32) X(3, 8) X(3, 16) X(3, 32)
#define DEFINE_WIDE(dims, lanes)                                                                                       \
    WIDE static int32_t access_wide_##dims##_##lanes(const hl_halide_event *event, uint32_t parent,                    \
                                                     hl_shim_thread *thread, const hl_site *site) {                    \
        return access_wide(event, parent, thread, site, dims, lanes);                                                  \
    }
COMMON_VECTORS(DEFINE_WIDE)

static hl_put *choose_wide(const hl_site *site) {
#define LIST_WIDE(dims, lanes) [dims][(lanes) / 16] = access_wide_##dims##_##lanes,
    static hl_put *const common[4][3] = {COMMON_VECTORS(LIST_WIDE)};
    hl_put *special = site->dims <= 3 && site->lanes <= 32 ? common[site->dims][site->lanes / 16] : NULL;
    return special ? special : access_any_wide;
}
#endif

HL_INLINE int32_t access_scalar(const hl_halide_event *event, uint32_t parent, hl_shim_thread *thread,
                                const hl_site *site, uint32_t dims, uint32_t bytes) {
    if (HL_UNLIKELY(!hl_writer_has_room(&thread->writer, hl_access_size(dims, bytes))))
        return hl_access_slowly(event, parent);
    put_scalar(&thread->writer, site, event, parent, dims, bytes);
    return 0;
}

static int32_t access_any_scalar(const hl_halide_event *event, uint32_t parent, hl_shim_thread *thread,
                                 const hl_site *site) {
    return access_scalar(event, parent, thread, site, site->dims, site->value_bytes);
}

#define DEFINE_SCALAR(dims, bytes)                                                                                     \
    static int32_t access_##dims##_##bytes(const hl_halide_event *event, uint32_t parent, hl_shim_thread *thread,      \
                                           const hl_site *site) {                                                      \
        return access_scalar(event, parent, thread, site, dims, bytes);                                                \
    }
HL_COMMON_SCALARS(DEFINE_SCALAR)

hl_put *hl_site_choose_put(const hl_site *site) {
#define LIST_SCALAR(dims, bytes) [dims][bytes] = access_##dims##_##bytes,
    static hl_put *const scalars[5][5] = {HL_COMMON_SCALARS(LIST_SCALAR)};
    if (is_scalar(site))
        return site->dims && site->dims <= 4 && site->value_bytes <= 4 ? scalars[site->dims][site->value_bytes]
                                                                       : access_any_scalar;
#ifdef __x86_64__
    __builtin_cpu_init(); /* A pipeline can run before the shim's constructors. */
    if (site->lanes >= 8 && site->lanes == hl_lane_pitch(site->lanes) && site->value_bytes % sizeof(hl_vec4) == 0 &&
        __builtin_cpu_supports("avx2"))
        return choose_wide(site);
#endif
    return access_vector;
}

void hl_site_copy(hl_writer *writer, const hl_site *site, const hl_halide_event *event, uint32_t parent) {
    if (is_scalar(site))
        put_scalar(writer, site, event, parent, site->dims, site->value_bytes);
    else
        put_vector(writer, site, event, parent);
}
