/* The trace handler, and the way of a load or store to its site. The fast path has no lock, shared write, system call,
 * allocation or strlen: it finds the event's site, and jumps to the code of copy.c that suits that. */
#include "shim/handler.h"

#include "proto/os/clock.h"
#include "shim/copy.h"
#include "shim/scopes.h"

#include <string.h>

enum { DROP_BATCH = 1024, SITE_BITS = 9 };
_Static_assert(HL_SITES == 1 << SITE_BITS, "the hash must cover the table");

HL_INLINE uint32_t first_site(const char *func, const hl_fields *fields) {
    uint32_t bits = (uint32_t)(uintptr_t)func * 2 + fields->kind + ((uint32_t)fields->value_index << 20);
    return bits * 0x9e3779b1U >> (32 - SITE_BITS);
}

/* Whether a site of the event's Func is its own. One comparison a field is less work than packing them. */
HL_INLINE bool fits(const hl_site *site, const hl_halide_event *event, const hl_fields *fields) {
    return HL_LIKELY(site->kind == fields->kind) && HL_LIKELY(site->value_index == fields->value_index) &&
           HL_LIKELY(site->lanes == fields->lanes) && HL_LIKELY(site->dimensions == fields->dimensions) &&
           HL_LIKELY(site->type.bits == *(const volatile uint8_t *)&event->bits) &&
           HL_LIKELY(site->type.code == event->code);
}

HL_INLINE bool is_outside(const hl_shim_thread *thread, const hl_site *site, const hl_halide_event *event) {
    return thread->cares & HL_CARE_REGION &&
           !hl_region_keeps(&thread->filter.region, event->coords, site->dims, site->lanes, hl_site_pitch(site, event));
}

static int32_t access_unannounced(const hl_halide_event *event, uint32_t parent, hl_shim_thread *thread,
                                  const hl_site *site) {
    (void)thread, (void)site;
    return hl_access_slowly(event, parent);
}

static hl_site *add_site(hl_shim_thread *thread, uint32_t index, const char *func, const hl_halide_event *event,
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
HL_INLINE hl_site *probe(hl_shim_thread *thread, const char *func, const hl_halide_event *event,
                         const hl_fields *fields) {
    for (uint32_t index = first_site(func, fields);; index = (index + 1) % HL_SITES) {
        hl_site *site = &thread->sites[index];
        if (!site->func || (site->func == func && fits(site, event, fields)))
            return site;
    }
}

/* NULL if the event is beyond the limits. */
static hl_site *find_site(hl_shim_thread *thread, const hl_halide_event *event, const hl_fields *fields) {
    if (thread->site_count >= HL_SITES / 2)
        hl_thread_forget_sites(thread);
    const char *func = event->func ? event->func : "";
    hl_site *site = probe(thread, func, event, fields);
    return site->func ? site : add_site(thread, (uint32_t)(site - thread->sites), func, event, fields);
}

static void put_site(hl_shim_thread *thread, hl_site *site, const hl_halide_event *event, const hl_fields *fields,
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
    site->put = hl_site_choose_put(site);
}

static bool put_stamped(hl_shim_thread *thread, hl_site *site, const hl_halide_event *event, const hl_fields *fields) {
    hl_writer *writer = &thread->writer;
    if (!hl_thread_sync(thread))
        return false;
    size_t site_size = site->word ? 0 : hl_record_round(sizeof(hl_site_record) + strlen(site->func));
    hl_stamp *stamp = hl_writer_reserve(writer, sizeof *stamp + site_size + hl_site_largest_record(site),
                                        thread->dropping ? HL_SPARE_HALF : HL_SPARE_QUARTER);
    if (!stamp)
        return false;
    *stamp = (hl_stamp){hl_record_word(HL_RECORD_STAMP, sizeof *stamp), hl_now(), writer->lost};
    hl_writer_publish(writer, sizeof *stamp);
    if (site_size)
        put_site(thread, site, event, fields, site_size);
    hl_site_copy(writer, site, event, fields->parent);
    return true;
}

static void record_access(hl_shim_thread *thread, const hl_halide_event *event, const hl_fields *fields) {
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

HL_NOINLINE int32_t hl_access_slowly(const hl_halide_event *event, uint32_t parent) {
    hl_shim_thread *thread = hl_thread_enter();
    if (!thread)
        return 0;
    hl_fields fields = hl_fields_of(event, hl_access_layout(event));
    fields.parent = parent;
    if (hl_thread_records(thread))
        record_access(thread, event, &fields);
    hl_thread_leave(thread);
    return 0;
}

HL_INLINE int32_t drop(hl_shim_thread *thread) {
    if (HL_UNLIKELY(hl_writer_count_loss(&thread->writer) % DROP_BATCH == 0))
        thread->cares &= HL_CARE_REGION;
    return 0;
}

/* For an event that is not of the first site that it could be, or that may be outside the region or only counted. */
static HL_NOINLINE int32_t access_carefully(const hl_halide_event *event, uint32_t parent, hl_shim_thread *thread) {
    hl_fields fields = hl_fields_of(event, event->old_lanes ? HL_LAYOUT_OLD : HL_LAYOUT_NEW);
    const hl_site *site = probe(thread, event->func, event, &fields);
    if (!site->func)
        return hl_access_slowly(event, parent);
    if (site->skipped || is_outside(thread, site, event))
        return 0;
    return thread->cares & HL_CARE_COUNTING ? drop(thread) : site->put(event, parent, thread, site);
}

/* Of a scalar, which needs no site for it. False where it would take a third dimension to tell. */
HL_INLINE bool is_plainly_outside(const hl_region *region, const hl_halide_event *event, const hl_fields *fields) {
    const volatile int32_t *coords = event->coords;
    if (HL_UNLIKELY(fields->lanes != 1 || fields->dimensions < 2))
        return false;
    int32_t x = coords[0], y = coords[1];
    return x > region->last[0] || x < region->first[0] ||
           (region->dims > 1 && (y > region->last[1] || y < region->first[1]));
}

static HL_NOINLINE int32_t access_at_new_gate(const hl_halide_event *event, uint32_t parent, uint64_t gate) {
    return hl_gate_records(gate) ? hl_access_slowly(event, parent) : 0;
}

/* Left to itself, the compiler reads all fields first, and saves registers to hold them. */
HL_INLINE hl_fields read_again(const hl_halide_event *event, uint32_t layout) {
    __asm__ volatile("" : : : "memory");
    return hl_fields_of(event, layout);
}

HL_INLINE int32_t on_access(const hl_halide_event *event, uint32_t layout, uint32_t parent, uint64_t gate) {
    if (HL_UNLIKELY(gate != hl_this.gate))
        return access_at_new_gate(event, parent, gate);
    hl_shim_thread *thread = hl_this.thread;
    if (!thread)
        __builtin_unreachable(); /* Only a thread opens the fast path. */
    hl_fields fields;
    if (HL_UNLIKELY(thread->cares)) {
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
    if (HL_LIKELY(site->func == event->func)) {
        if (site->skipped) /* The name alone decides this. */
            return 0;
        fields = read_again(event, layout);
        if (HL_LIKELY(fits(site, event, &fields)))
            return site->put(event, parent, thread, site);
    }
    return access_carefully(event, parent, thread);
}

__attribute__((aligned(64))) int32_t hl_trace_watched(const hl_halide_event *event, uint64_t gate) {
    if (hl_is_old_access(event))
        return on_access(event, HL_LAYOUT_OLD, event->old.parent, gate);
    if (HL_LIKELY(hl_is_new_access(event)))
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
