/* The trace handler, and the whole way of a load or store. The fast path has no lock, shared write, system call,
 * allocation or strlen: it finds the event's site and copies its coordinates and value. */
#include "shim/handler.h"

#include "proto/clock.h"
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

typedef uint32_t quad __attribute__((vector_size(16), aligned(1), may_alias));

INLINE uint32_t first_site(const char *func, const hl_fields *fields) {
    uint32_t bits = (uint32_t)(uintptr_t)func * 2 + fields->kind + ((uint32_t)fields->value_index << 20);
    return bits * 0x9e3779b1U >> (32 - SITE_BITS);
}

/* Never 0 for an event with lanes. */
INLINE uint64_t site_key(const hl_halide_event *event, const hl_fields *fields) {
    return (fields->lanes * 2 + fields->kind) + ((uint64_t)event->bits << 18) + ((uint64_t)event->code << 26) +
           ((uint64_t)fields->dimensions << 29) + ((uint64_t)(uint32_t)fields->value_index << 49);
}

/* The relay read these lines last, so its core must give them up before they can be written. */
INLINE void prefetch_ahead(const void *record) {
#ifdef __x86_64__
    __asm__("prefetchw %c1(%0)" : : "r"(record), "i"(PREFETCH_BYTES)); /* The builtin needs a newer -march. */
#else
    __builtin_prefetch((const char *)record + PREFETCH_BYTES, 1);
#endif
}

INLINE void put_scalar(hl_writer *writer, const hl_site *site, const hl_halide_event *event, uint32_t parent) {
    uint32_t *record = hl_writer_cursor(writer), word = site->word, dims = site->dims, bytes = site->value_bytes;
    /* Volatile keeps these from becoming wide loads, which would stall on Halide's narrow stores. */
    const volatile int32_t *coords = event->coords;
    const void *value = event->value;
    prefetch_ahead(record);
    record[0] = word;
    record[1] = parent;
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
    hl_writer_publish(writer, hl_record_size(word));
}

/* Writes each dimension's first coordinate and stride, and says whether they give all the lanes. */
INLINE bool put_strides(uint32_t *out, const hl_site *site, const int32_t *coords, uint32_t pitch) {
    uint32_t dims = site->dims, lanes = site->lanes, odd = 0;
    quad wrong = {0};
    for (uint32_t d = 0; d < dims; d++, coords += pitch) {
        uint32_t first = (uint32_t)coords[0], stride = (uint32_t)coords[1] - first, lane = 0;
        out[d] = first;
        out[dims + d] = stride;
        quad step = {stride, stride, stride, stride};
        quad expected = first + (step & (quad){0, ~0U, 0, ~0U}) + ((step + step) & (quad){0, 0, ~0U, ~0U});
        for (step <<= 2; lane + 4 <= lanes; lane += 4, expected += step)
            wrong |= *(const quad *)(coords + lane) ^ expected;
        for (; lane < lanes; lane++)
            odd |= (uint32_t)coords[lane] ^ (first + lane * stride);
    }
    return !(odd | wrong[0] | wrong[1] | wrong[2] | wrong[3]);
}

/* A call to memcpy, which volatile keeps this from becoming, would cost as much as all the rest. */
INLINE void put_quads(void *out, const void *value, size_t bytes) {
    for (size_t i = 0; i < bytes / sizeof(quad); i++)
        ((volatile quad *)out)[i] = ((const quad *)value)[i];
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
    if (site->value_bytes % sizeof(quad) == 0)
        put_quads(out, event->value, site->value_bytes);
    else
        memcpy(out, event->value, site->value_bytes);
    hl_writer_publish(writer, hl_record_size(word));
}

static bool is_scalar(const hl_site *site) {
    return site->lanes == 1;
}

INLINE bool is_outside(const hl_guest *thread, const hl_site *site, const hl_halide_event *event) {
    return site->clipped &&
           !hl_region_keeps(&thread->filter.region, event->coords, site->dims, site->lanes, pitch_of(site, event));
}

static bool has_wide_vectors(void) {
#ifdef __x86_64__
    __builtin_cpu_init(); /* A pipeline can run before the shim's constructors. */
    return __builtin_cpu_supports("avx2");
#else
    return false;
#endif
}

static hl_site *add_site(hl_guest *thread, uint32_t index, const char *func, const hl_halide_event *event,
                         const hl_fields *fields) {
    uint32_t lanes = fields->lanes, bytes = (event->bits + 7U) / 8;
    if (!lanes || lanes > HL_MAX_LANES / 2 + 1 || fields->dimensions % lanes ||
        fields->dimensions / lanes > HL_MAX_DIMS || !bytes || bytes > 8 || bytes & (bytes - 1))
        return NULL;
    thread->used_sites[thread->site_count++] = (uint16_t)index;
    thread->sites[index] = (hl_site){
        .func = func,
        .key = site_key(event, fields),
        .value_bytes = lanes * bytes,
        .lanes = (uint16_t)lanes,
        .pitch = hl_may_be_packed(event, lanes) ? 0 : (uint16_t)hl_lane_pitch(lanes),
        .dims = (uint8_t)(fields->dimensions / lanes),
        .wide = lanes >= 8 && lanes == hl_lane_pitch(lanes) && lanes * bytes % sizeof(quad) == 0 && has_wide_vectors(),
        .skipped = !hl_filter_keeps_func(&thread->filter, func),
        .clipped = thread->filter.region.dims,
    };
    return &thread->sites[index];
}

/* NULL if the event is beyond the limits. */
static hl_site *find_site(hl_guest *thread, const hl_halide_event *event, const hl_fields *fields) {
    if (thread->site_count >= HL_SITES / 2)
        hl_thread_forget_sites(thread);
    const char *func = event->func ? event->func : "";
    uint32_t index = first_site(func, fields);
    for (; thread->sites[index].func; index = (index + 1) % HL_SITES)
        if (thread->sites[index].func == func && thread->sites[index].key == site_key(event, fields))
            return &thread->sites[index];
    return add_site(thread, index, func, event, fields);
}

static void put_site(hl_guest *thread, hl_site *site, const hl_halide_event *event, const hl_fields *fields,
                     size_t size) {
    uint32_t index = (uint32_t)(site - thread->sites);
    hl_site_record *record = hl_writer_cursor(&thread->writer);
    *record = (hl_site_record){.word = hl_record_word(HL_RECORD_SITE, size),
                               .site = (uint16_t)index,
                               .lanes = site->lanes,
                               .value_index = fields->value_index,
                               .type = {event->code, event->bits},
                               .kind = (uint8_t)fields->kind,
                               .dims = site->dims,
                               .layout = fields->layout};
    strncpy(record->name, site->func, size - sizeof *record);
    hl_writer_publish(&thread->writer, size);
    site->word =
        hl_record_word(index, hl_access_size((size_t)site->dims * (site->lanes > 1 ? 2 : 1), site->value_bytes));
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
        put_scalar(writer, site, event, fields->parent);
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
        thread->counting = thread->dropping && !hl_view_waits(&thread->writer.view);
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
        thread->counting = false;
    return 0;
}

OUT_OF_LINE int32_t access_vector(const hl_halide_event *event, uint32_t parent, hl_guest *thread,
                                  const hl_site *site) {
    if (UNLIKELY(!site->word || !hl_writer_has_room(&thread->writer, largest_size(site))))
        return access_slowly(event, parent);
    put_vector(&thread->writer, site, event, parent);
    return 0;
}

#ifdef __x86_64__
/* The common vector, in a third of the instructions: lanes in eights, evenly spaced, and a value of whole quads. */
OUT_OF_LINE __attribute__((target("avx2"))) int32_t access_wide(const hl_halide_event *event, uint32_t parent,
                                                                hl_guest *thread, const hl_site *site) {
    uint32_t word = site->word, *record = hl_writer_cursor(&thread->writer), *out = record + 2;
    if (UNLIKELY(!word || !hl_writer_has_room(&thread->writer, hl_record_size(word))))
        return access_slowly(event, parent);
    size_t dims = site->dims, lanes = site->lanes;
    const int32_t *coords = event->coords;
    __m256i wrong = _mm256_setzero_si256();
    for (const uint32_t *end = out + dims; out < end; out++) {
        uint32_t first = (uint32_t)coords[0], stride = (uint32_t)coords[1] - first;
        out[0] = first;
        out[dims] = stride;
        __m256i step = _mm256_set1_epi32((int32_t)stride);
        __m256i expected = _mm256_add_epi32(_mm256_set1_epi32((int32_t)first),
                                            _mm256_mullo_epi32(step, _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)));
        step = _mm256_slli_epi32(step, 3);
        const int32_t *last = coords + lanes;
        do {
            wrong |= expected ^ _mm256_loadu_si256((const void *)coords);
            expected = _mm256_add_epi32(expected, step);
        } while ((coords += 8) < last);
    }
    if (UNLIKELY(!_mm256_testz_si256(wrong, wrong)))
        return access_vector(event, parent, thread, site);
    prefetch_ahead(record);
    record[0] = word;
    record[1] = parent;
    put_quads(out + dims, event->value, site->value_bytes);
    hl_writer_publish(&thread->writer, hl_record_size(word));
    return 0;
}
#endif

INLINE int32_t access_site(const hl_halide_event *event, uint32_t parent, hl_guest *thread, const hl_site *site) {
    if (!is_scalar(site)) {
#ifdef __x86_64__
        if (site->wide)
            return access_wide(event, parent, thread, site);
#endif
        return access_vector(event, parent, thread, site);
    }
    if (UNLIKELY(!site->word || !hl_writer_has_room(&thread->writer, hl_record_size(site->word))))
        return access_slowly(event, parent);
    put_scalar(&thread->writer, site, event, parent);
    return 0;
}

OUT_OF_LINE int32_t access_doubtful(const hl_halide_event *event, uint32_t parent, hl_guest *thread,
                                    const hl_site *site) {
    if (site->skipped || is_outside(thread, site, event))
        return 0;
    return thread->counting ? drop(thread) : access_site(event, parent, thread, site);
}

/* Goes on from the first site that the event could be. */
INLINE int32_t access_kept(const hl_halide_event *event, uint32_t parent, hl_guest *thread, const hl_site *site,
                           uint32_t layout) {
    hl_fields fields = hl_fields_of(event, layout);
    uint64_t key = site_key(event, &fields);
    while (UNLIKELY(site->func != event->func || site->key != key)) {
        if (!site->func)
            return access_slowly(event, parent);
        site = &thread->sites[(site + 1 - thread->sites) % HL_SITES];
    }
    if (UNLIKELY(site->skipped | site->clipped | thread->counting))
        return access_doubtful(event, parent, thread, site);
    return access_site(event, parent, thread, site);
}

/* Kept apart from hl_trace, so that an event that is not recorded saves no registers. */
OUT_OF_LINE int32_t access_old(const hl_halide_event *event, uint32_t parent, hl_guest *thread, const hl_site *site) {
    return access_kept(event, parent, thread, site, HL_LAYOUT_OLD);
}

OUT_OF_LINE int32_t access_new(const hl_halide_event *event, uint32_t parent, hl_guest *thread, const hl_site *site) {
    return access_kept(event, parent, thread, site, HL_LAYOUT_NEW);
}

INLINE int32_t on_access(const hl_halide_event *event, uint32_t layout, uint32_t parent) {
    uint64_t gate = hl_gate_peek();
    if (!hl_gate_records(gate))
        return 0;
    if (UNLIKELY(gate != hl_this.gate))
        return access_slowly(event, parent);
    hl_guest *thread = hl_this.thread;
    if (!thread)
        __builtin_unreachable(); /* Only a thread opens the fast path. */
    hl_fields fields = hl_fields_of(event, layout);
    const hl_site *site = &thread->sites[first_site(event->func, &fields)];
    /* The name alone decides these two, so they need not wait for the key. */
    if (LIKELY(site->func == event->func)) {
        if (site->skipped)
            return 0;
        if (LIKELY(thread->counting > site->clipped))
            return drop(thread);
    }
    return (layout == HL_LAYOUT_OLD ? access_old : access_new)(event, parent, thread, site);
}

__attribute__((aligned(64))) int32_t hl_trace(void *user_context, const void *halide_event) {
    (void)user_context;
    const hl_halide_event *event = halide_event;
    if (LIKELY(event->old_lanes) && LIKELY(hl_is_old_access(event)))
        return on_access(event, HL_LAYOUT_OLD, event->old.parent);
    if (LIKELY(hl_is_new_access(event)))
        return on_access(event, HL_LAYOUT_NEW, event->new.parent);
    return hl_scope_event(event, NULL);
}

void hl_trace_beside(const void *halide_event, int32_t id) {
    const hl_halide_event *event = halide_event;
    uint32_t layout = hl_access_layout(event);
    if (!layout)
        hl_scope_event(event, &id);
    else if (hl_gate_records(hl_gate_peek()))
        on_access(event, layout,
                  hl_this.thread ? hl_scope_by_alias(hl_this.thread, hl_fields_of(event, layout).parent) : 0);
}
