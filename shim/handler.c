/* The trace handler, and the whole way of a load or store. The fast path has no lock, shared write, system call,
 * allocation or strlen: it finds the event's site and copies its coordinates and value. */
#include "shim/handler.h"

#include "proto/clock.h"
#include "proto/quad.h"
#include "shim/scopes.h"

#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE static __attribute__((noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

enum { DROP_BATCH = 256, SITE_BITS = 9, PREFETCH_BYTES = 1024 };
_Static_assert(HL_SITES == 1 << SITE_BITS, "the hash must cover the table");

INLINE uint32_t first_site(const char *func, const hl_fields *fields) {
    uint32_t bits = (uint32_t)(uintptr_t)func * 2 + fields->kind + ((uint32_t)fields->value_index << 20);
    return bits * 0x9e3779b1U >> (32 - SITE_BITS);
}

/* Whether a site of the event's Func is its own. One comparison a field is less work than packing them. */
INLINE bool fits(const hl_site *site, const hl_halide_event *event, const hl_fields *fields) {
    return LIKELY(site->kind == fields->kind) && LIKELY(site->value_index == fields->value_index) &&
           LIKELY(site->lanes == fields->lanes) && LIKELY(site->dimensions == fields->dimensions) &&
           LIKELY(site->type.bits == *(const volatile uint8_t *)&event->bits) && LIKELY(site->type.code == event->code);
}

/* The relay read these lines last, so its core must give them up before they can be written. */
INLINE void prefetch_ahead(const void *record) {
#ifdef __x86_64__
    __asm__("prefetchw %c1(%0)" : : "r"(record), "i"(PREFETCH_BYTES)); /* The builtin needs a newer -march. */
#else
    __builtin_prefetch((const char *)record + PREFETCH_BYTES, 1);
#endif
}

INLINE void put_scalar(hl_writer *writer, const hl_site *site, const hl_halide_event *event, uint32_t parent,
                       uint32_t dims, uint32_t bytes) {
    uint64_t head = writer->head;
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
    hl_writer_publish_to(writer, head + hl_access_size(dims, bytes));
}

/* Writes each dimension's first coordinate and stride, and says whether they give all the lanes. */
INLINE bool put_strides(uint32_t *out, const hl_site *site, const int32_t *coords, uint32_t pitch) {
    uint32_t dims = site->dims, lanes = site->lanes, odd = 0;
    hl_quad wrong = {0};
    for (uint32_t d = 0; d < dims; d++, coords += pitch) {
        uint32_t first = (uint32_t)coords[0], stride = (uint32_t)coords[1] - first, lane = 0;
        out[d] = first;
        out[dims + d] = stride;
        hl_quad step = {stride, stride, stride, stride};
        hl_quad expected = first + (step & (hl_quad){0, ~0U, 0, ~0U}) + ((step + step) & (hl_quad){0, 0, ~0U, ~0U});
        for (step <<= 2; lane + 4 <= lanes; lane += 4, expected += step)
            wrong |= *(const hl_quad *)(coords + lane) ^ expected;
        for (; lane < lanes; lane++)
            odd |= (uint32_t)coords[lane] ^ (first + lane * stride);
    }
    return !odd && hl_quad_is_zero(wrong);
}

/* Of the site's larger form of record. */
INLINE size_t largest_size(const hl_site *site) {
    return hl_access_size((size_t)site->dims * site->lanes, site->value_bytes);
}

INLINE uint32_t pitch_of(const hl_site *site, const hl_halide_event *event) {
    return site->pitch ? site->pitch : hl_guess_pitch(event->coords, site->dims, site->lanes);
}

INLINE void put_vector(hl_writer *writer, const hl_site *site, const hl_halide_event *event, uint32_t parent) {
    uint32_t *record = hl_writer_cursor(writer), *out = record + 2, word = site->word;
    uint32_t pitch = pitch_of(site, event);
    if (LIKELY(put_strides(out, site, event->coords, pitch))) {
        out += 2 * site->dims;
    } else {
        for (size_t d = 0; d < site->dims; d++, out += site->lanes)
            memcpy(out, event->coords + d * pitch, site->lanes * sizeof *out);
        word = hl_record_word(HL_RECORD_SCATTERED + hl_record_type(word), largest_size(site));
    }
    prefetch_ahead(record);
    record[0] = word;
    record[1] = parent;
    hl_quad_copy(out, event->value, site->value_bytes);
    hl_writer_publish(writer, hl_record_size(word));
}

static bool is_scalar(const hl_site *site) {
    return site->lanes == 1;
}

INLINE bool is_outside(const hl_guest *thread, const hl_site *site, const hl_halide_event *event) {
    return thread->cares & HL_CARE_REGION &&
           !hl_region_keeps(&thread->filter.region, event->coords, site->dims, site->lanes, pitch_of(site, event));
}

static hl_put access_unannounced;
static hl_put *choose_put(const hl_site *site);

static hl_site *add_site(hl_guest *thread, uint32_t index, const char *func, const hl_halide_event *event,
                         const hl_fields *fields) {
    uint32_t lanes = fields->lanes, bytes = (event->bits + 7U) / 8;
    if (!lanes || lanes > HL_MAX_LANES / 2 + 1 || fields->dimensions % lanes ||
        fields->dimensions / lanes > HL_MAX_DIMS || !bytes || bytes > 8 || bytes & (bytes - 1))
        return NULL;
    thread->used_sites[thread->site_count++] = (uint16_t)index;
    thread->sites[index] = (hl_site){
        .func = func,
        .put = access_unannounced,
        .value_index = fields->value_index,
        .kind = fields->kind,
        .dimensions = fields->dimensions,
        .type = {event->code, event->bits},
        .value_bytes = lanes * bytes,
        .lanes = lanes,
        .pitch = hl_may_be_packed(event, lanes) ? 0 : (uint16_t)hl_lane_pitch(lanes),
        .dims = (uint8_t)(fields->dimensions / lanes),
        .skipped = !hl_filter_keeps_func(&thread->filter, func),
    };
    return &thread->sites[index];
}

/* The event's site, or the free entry where that belongs. */
INLINE hl_site *probe(hl_guest *thread, const char *func, const hl_halide_event *event, const hl_fields *fields) {
    for (uint32_t index = first_site(func, fields);; index = (index + 1) % HL_SITES) {
        hl_site *site = &thread->sites[index];
        if (!site->func || (site->func == func && fits(site, event, fields)))
            return site;
    }
}

/* NULL if the event is beyond the limits. */
static hl_site *find_site(hl_guest *thread, const hl_halide_event *event, const hl_fields *fields) {
    if (thread->site_count >= HL_SITES / 2)
        hl_thread_forget_sites(thread);
    const char *func = event->func ? event->func : "";
    hl_site *site = probe(thread, func, event, fields);
    return site->func ? site : add_site(thread, (uint32_t)(site - thread->sites), func, event, fields);
}

static void put_site(hl_guest *thread, hl_site *site, const hl_halide_event *event, const hl_fields *fields,
                     size_t size) {
    uint32_t index = (uint32_t)(site - thread->sites);
    hl_site_record *record = hl_writer_cursor(&thread->writer);
    *record = (hl_site_record){.word = hl_record_word(HL_RECORD_SITE, size),
                               .site = (uint16_t)index,
                               .lanes = (uint16_t)site->lanes,
                               .value_index = fields->value_index,
                               .type = {event->code, event->bits},
                               .kind = (uint8_t)fields->kind,
                               .dims = site->dims,
                               .layout = fields->layout};
    strncpy(record->name, site->func, size - sizeof *record);
    hl_writer_publish(&thread->writer, size);
    site->word =
        hl_record_word(index, hl_access_size((size_t)site->dims * (site->lanes > 1 ? 2 : 1), site->value_bytes));
    site->put = choose_put(site);
}

static bool put_stamped(hl_guest *thread, hl_site *site, const hl_halide_event *event, const hl_fields *fields) {
    hl_writer *writer = &thread->writer;
    if (!hl_thread_sync(thread))
        return false;
    size_t site_size = site->word ? 0 : hl_record_round(sizeof(hl_site_record) + strlen(site->func));
    hl_stamp *stamp = hl_writer_reserve(writer, sizeof *stamp + site_size + largest_size(site),
                                        thread->dropping ? HL_SPARE_HALF : HL_SPARE_QUARTER);
    if (!stamp)
        return false;
    *stamp = (hl_stamp){hl_record_word(HL_RECORD_STAMP, sizeof *stamp), hl_now(), writer->lost};
    hl_writer_publish(writer, sizeof *stamp);
    if (site_size)
        put_site(thread, site, event, fields, site_size);
    if (is_scalar(site))
        put_scalar(writer, site, event, fields->parent, site->dims, site->value_bytes);
    else
        put_vector(writer, site, event, fields->parent);
    return true;
}

static void record_access(hl_guest *thread, const hl_halide_event *event, const hl_fields *fields) {
    hl_scope_announce(thread);
    if (!thread->stack.top)
        hl_stamp_everything();
    hl_site *site = find_site(thread, event, fields);
    if (!site) {
        hl_view_trouble(&thread->writer.view, HL_TROUBLE_STRUCT);
        hl_thread_count_loss(thread);
        thread->writer.limit = 0;
    } else if (!site->skipped && !is_outside(thread, site, event)) {
        thread->dropping = !put_stamped(thread, site, event, fields);
        if (thread->dropping)
            hl_thread_count_loss(thread);
        /* Where the program waits for room, a refusal is about this event alone. */
        thread->cares &= HL_CARE_REGION;
        if (thread->dropping && !hl_view_waits(&thread->writer.view))
            thread->cares |= HL_CARE_COUNTING | (*thread->filter.globs ? HL_CARE_FUNCS : 0);
    }
}

OUT_OF_LINE int32_t access_slowly(const hl_halide_event *event, uint32_t parent) {
    hl_guest *thread = hl_thread_enter();
    if (!thread)
        return 0;
    hl_fields fields = hl_fields_of(event, hl_access_layout(event));
    fields.parent = parent;
    if (hl_thread_records(thread))
        record_access(thread, event, &fields);
    hl_thread_leave(thread);
    return 0;
}

INLINE int32_t drop(hl_guest *thread) {
    if (UNLIKELY(hl_writer_count_loss(&thread->writer) % DROP_BATCH == 0))
        thread->cares &= HL_CARE_REGION;
    return 0;
}

static int32_t access_vector(const hl_halide_event *event, uint32_t parent, hl_guest *thread, const hl_site *site) {
    if (UNLIKELY(!hl_writer_has_room(&thread->writer, largest_size(site))))
        return access_slowly(event, parent);
    put_vector(&thread->writer, site, event, parent);
    return 0;
}

#ifdef __x86_64__
#define WIDE __attribute__((target("avx2")))

/* The common vector, in a quarter of the instructions: lanes in eights, and a value of whole quads. */
WIDE INLINE int32_t access_wide(const hl_halide_event *event, uint32_t parent, hl_guest *thread, const hl_site *site,
                                size_t dims, size_t lanes) {
    size_t value_bytes = site->value_bytes & -sizeof(hl_quad), numbers = 2 * dims;
    if (UNLIKELY(!hl_writer_has_room(&thread->writer, hl_access_size(dims * lanes, value_bytes))))
        return access_slowly(event, parent);
    uint32_t word = site->word, *record = hl_writer_cursor(&thread->writer), *out = record + 2;
    const __m256i_u *eights = (const __m256i_u *)event->coords;
    __m256i wrong = _mm256_setzero_si256();
#pragma GCC unroll 4
    for (size_t d = 0; d < dims; d++) {
        const __m256i_u *row = eights + d * (lanes / 8);
        /* Each lane less the one before; the first stands in for the one that has none. */
        __m256i steps =
            _mm256_sub_epi32(_mm256_permutevar8x32_epi32(*row, _mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 1)),
                             _mm256_blend_epi32(*row, _mm256_broadcastd_epi32(*(const __m128i_u *)row), 128));
        __m256i stride = _mm256_broadcastd_epi32(_mm256_castsi256_si128(steps));
        wrong |= steps ^ stride;
        for (size_t i = 1; i < lanes / 8; i++)
            wrong |= _mm256_sub_epi32(row[i], row[i - 1]) ^ _mm256_slli_epi32(stride, 3);
        out[d] = (uint32_t)event->coords[d * lanes];
        out[dims + d] = (uint32_t)_mm256_cvtsi256_si32(stride);
    }
    if (!_mm256_testz_si256(wrong, wrong)) {
        hl_quad_copy(out, eights, (numbers = dims * lanes) * sizeof *out);
        word = hl_record_word(HL_RECORD_SCATTERED + hl_record_type(word), hl_access_size(numbers, value_bytes));
    }
    prefetch_ahead(record);
    *(volatile uint32_t *)record = word;
    record[1] = parent;
    hl_quad_copy(out + numbers, event->value, value_bytes);
    hl_writer_publish(&thread->writer, hl_record_size(word));
    return 0;
}

WIDE static int32_t access_any_wide(const hl_halide_event *event, uint32_t parent, hl_guest *thread,
                                    const hl_site *site) {
    return access_wide(event, parent, thread, site, site->dims, site->lanes);
}

#define COMMON_VECTORS(X) X(2, 8) X(2, 16) X(2, 32) X(3, 8) X(3, 16) X(3, 32)
#define DEFINE_WIDE(dims, lanes)                                                                                       \
    WIDE static int32_t access_wide_##dims##_##lanes(const hl_halide_event *event, uint32_t parent, hl_guest *thread,  \
                                                     const hl_site *site) {                                            \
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

static int32_t access_unannounced(const hl_halide_event *event, uint32_t parent, hl_guest *thread,
                                  const hl_site *site) {
    (void)thread, (void)site;
    return access_slowly(event, parent);
}

INLINE int32_t access_scalar(const hl_halide_event *event, uint32_t parent, hl_guest *thread, const hl_site *site,
                             uint32_t dims, uint32_t bytes) {
    if (UNLIKELY(!hl_writer_has_room(&thread->writer, hl_access_size(dims, bytes))))
        return access_slowly(event, parent);
    put_scalar(&thread->writer, site, event, parent, dims, bytes);
    return 0;
}

static int32_t access_any_scalar(const hl_halide_event *event, uint32_t parent, hl_guest *thread, const hl_site *site) {
    return access_scalar(event, parent, thread, site, site->dims, site->value_bytes);
}

#define DEFINE_SCALAR(dims, bytes)                                                                                     \
    static int32_t access_##dims##_##bytes(const hl_halide_event *event, uint32_t parent, hl_guest *thread,            \
                                           const hl_site *site) {                                                      \
        return access_scalar(event, parent, thread, site, dims, bytes);                                                \
    }
HL_COMMON_SCALARS(DEFINE_SCALAR)

static hl_put *choose_put(const hl_site *site) {
#define LIST_SCALAR(dims, bytes) [dims][bytes] = access_##dims##_##bytes,
    static hl_put *const scalars[5][5] = {HL_COMMON_SCALARS(LIST_SCALAR)};
    if (is_scalar(site))
        return site->dims && site->dims <= 4 && site->value_bytes <= 4 ? scalars[site->dims][site->value_bytes]
                                                                       : access_any_scalar;
#ifdef __x86_64__
    __builtin_cpu_init(); /* A pipeline can run before the shim's constructors. */
    if (site->lanes >= 8 && site->lanes == hl_lane_pitch(site->lanes) && site->value_bytes % sizeof(hl_quad) == 0 &&
        __builtin_cpu_supports("avx2"))
        return choose_wide(site);
#endif
    return access_vector;
}

/* For an event that is not of the first site that it could be, or that may be outside the region or only counted. */
OUT_OF_LINE int32_t access_carefully(const hl_halide_event *event, uint32_t parent, hl_guest *thread) {
    hl_fields fields = hl_fields_of(event, event->old_lanes ? HL_LAYOUT_OLD : HL_LAYOUT_NEW);
    const hl_site *site = probe(thread, event->func, event, &fields);
    if (!site->func)
        return access_slowly(event, parent);
    if (site->skipped || is_outside(thread, site, event))
        return 0;
    return thread->cares & HL_CARE_COUNTING ? drop(thread) : site->put(event, parent, thread, site);
}

/* Of a scalar, which needs no site for it. False where it would take a third dimension to tell. */
INLINE bool is_plainly_outside(const hl_region *region, const hl_halide_event *event, const hl_fields *fields) {
    const volatile int32_t *coords = event->coords;
    if (UNLIKELY(fields->lanes != 1 || fields->dimensions < 2))
        return false;
    int32_t x = coords[0], y = coords[1];
    return x > region->last[0] || x < region->first[0] ||
           (region->dims > 1 && (y > region->last[1] || y < region->first[1]));
}

OUT_OF_LINE int32_t access_at_new_gate(const hl_halide_event *event, uint32_t parent, uint64_t gate) {
    return hl_gate_records(gate) ? access_slowly(event, parent) : 0;
}

/* Left to itself, the compiler reads all fields first, and saves registers to hold them. */
INLINE hl_fields read_again(const hl_halide_event *event, uint32_t layout) {
    __asm__ volatile("" : : : "memory");
    return hl_fields_of(event, layout);
}

INLINE int32_t on_access(const hl_halide_event *event, uint32_t layout, uint32_t parent, uint64_t gate) {
    if (UNLIKELY(gate != hl_this.gate))
        return access_at_new_gate(event, parent, gate);
    hl_guest *thread = hl_this.thread;
    if (!thread)
        __builtin_unreachable(); /* Only a thread opens the fast path. */
    hl_fields fields;
    if (UNLIKELY(thread->cares)) {
        if (thread->cares == HL_CARE_COUNTING)
            return drop(thread);
        fields = read_again(event, layout);
        if (thread->cares & HL_CARE_REGION && is_plainly_outside(&thread->filter.region, event, &fields))
            return 0;
        return access_carefully(event, parent, thread);
    }
    fields = read_again(event, layout);
    const hl_site *site = &thread->sites[first_site(event->func, &fields)];
    __asm__("" : "+r"(site)); /* Else it is worked out anew for each use. */
    if (LIKELY(site->func == event->func)) {
        if (site->skipped) /* The name alone decides this. */
            return 0;
        fields = read_again(event, layout);
        if (LIKELY(fits(site, event, &fields)))
            return site->put(event, parent, thread, site);
    }
    return access_carefully(event, parent, thread);
}

__attribute__((aligned(64))) int32_t hl_trace_watched(const hl_halide_event *event, uint64_t gate) {
    if (hl_is_old_access(event))
        return on_access(event, HL_LAYOUT_OLD, event->old.parent, gate);
    if (LIKELY(hl_is_new_access(event)))
        return on_access(event, HL_LAYOUT_NEW, event->new.parent, gate);
    return hl_scope_event(event, NULL);
}

void hl_trace_beside(const void *halide_event, int32_t id) {
    const hl_halide_event *event = halide_event;
    uint32_t layout = hl_access_layout(event);
    uint64_t gate = hl_gate_peek();
    if (!layout)
        hl_scope_event(event, &id);
    else if (hl_gate_records(gate))
        on_access(event, layout,
                  hl_this.thread ? hl_scope_by_alias(hl_this.thread, hl_fields_of(event, layout).parent) : 0, gate);
}
