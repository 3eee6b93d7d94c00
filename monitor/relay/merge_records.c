/* From records to events. Whatever decides a size or an index is copied out of the ring before it is checked. */
#include "monitor/relay/merge_parts.h"

#include "proto/trace/probe.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

uint32_t hl_merge_name(hl_merge *merge, const char *text, size_t limit) {
    uint32_t name = 0;
    hl_error error;
    if (!hl_stream_add_name(&merge->stream, text, strnlen(text, limit), &name, &error) && !merge->trouble)
        merge->trouble = hl_strdup(error.message);
    return name;
}

uint32_t hl_merge_thread(hl_merge *merge, int32_t pid, int32_t tid) {
    uint32_t thread = 0;
    hl_error error;
    if (!hl_stream_add_thread(&merge->stream, (hl_thread){pid, tid}, &thread, &error) && !merge->trouble)
        merge->trouble = hl_strdup(error.message);
    return thread;
}

const hl_scope *hl_member_scope(const hl_merge *merge, const hl_member *member, uint32_t uid) {
    uint64_t found = uid ? hl_map_get(&member->scopes, uid) : 0;
    return found ? merge->stream.slots.items[found - 1] : NULL;
}

bool hl_merge_apply(hl_merge *merge) {
    hl_error error;
    if (!hl_stream_apply(&merge->stream, &merge->event, &error)) {
        hl_merge_add_trouble(merge, merge->stream.threads.items[merge->event.thread].pid, error.message);
        return false;
    }
    merge->epoch++;
    for (size_t i = 0; hl_is_end(merge->event.kind) && i < merge->stream.closed.count; i++) {
        const hl_scope_origin *origin = &merge->origins.items[merge->stream.closed.items[i]->slot];
        if (origin->member)
            hl_map_set(&origin->member->scopes, origin->uid, 0);
    }
    return true;
}

/* A copy that cannot change under the checks, with a NUL after it. */
static void *copy_record(hl_merge *merge, const void *record, size_t size) {
    HL_RESERVE(merge->record, size / 4 + 1);
    merge->record.items[size / 4] = 0;
    return memcpy(merge->record.items, record, size);
}

/* A process with two Halides keeps the layout of the first. */
static bool note_layout(hl_merge *merge, hl_member *member, uint32_t layout) {
    if (member->layout || (layout != 24 && layout != 28))
        return false;
    member->layout = (uint8_t)layout;
    hl_merge_note(merge, member->pid, HL_NOTE_LAYOUT, layout == 24 ? "24" : "28");
    return true;
}

void hl_reader_keep_last_access(hl_reader *reader) {
    const hl_event *last = reader->last;
    if (!last)
        return;
    size_t numbers = hl_access_coord_count(last), value_bytes = hl_access_value_bytes(last);
    int32_t *room = HL_RESERVE(reader->last_bytes, numbers + last->dims + value_bytes / 4 + 1);
    hl_event *kept = &reader->last_access;
    *kept = *last;
    kept->coords = memcpy(room, last->coords, numbers * sizeof *room);
    kept->strides = last->strides ? memcpy(room + numbers, last->strides, last->dims * sizeof *room) : NULL;
    kept->value = memcpy(room + numbers + last->dims, last->value, value_bytes);
    kept->scope = NULL;
    reader->last = NULL;
}

static bool is_type(hl_type type) {
    return type.code <= HL_BFLOAT &&
           (type.bits == 1 || (type.bits >= 8 && type.bits <= 64 && !(type.bits & (type.bits - 1))));
}

bool hl_read_site_record(hl_merge *merge, hl_reader *reader, const void *bytes, size_t size) {
    if (size < sizeof(hl_site_record))
        return false;
    const hl_site_record *record = copy_record(merge, bytes, size);
    size_t value_bytes = record->lanes * hl_type_bytes(record->type);
    size_t scattered_size = hl_access_size((size_t)record->dims * record->lanes, value_bytes);
    if (record->site >= HL_SITES || !record->lanes || record->dims > HL_MAX_DIMS || !hl_is_access(record->kind) ||
        !is_type(record->type) || scattered_size > HL_MAX_RECORD)
        return false;
    if (!reader->sites)
        reader->sites = hl_alloc(HL_SITES, sizeof *reader->sites);
    hl_ring_site *site = &reader->sites[record->site];
    if (&site->event == reader->last)
        hl_reader_keep_last_access(reader);
    uint32_t numbers = record->dims * (record->lanes > 1 ? 2U : 1U);
    *site = (hl_ring_site){
        .event = {.kind = record->kind,
                  .type = record->type,
                  .lanes = record->lanes,
                  .dims = record->dims,
                  .name = hl_merge_name(merge, record->name, size - sizeof *record),
                  .value_index = record->value_index},
        .word = hl_record_word(record->site, hl_access_size(numbers, value_bytes)),
        .scattered_word = hl_record_word(HL_RECORD_SCATTERED + record->site, scattered_size),
        .layout = (uint8_t)record->layout,
    };
    note_layout(merge, reader->member, record->layout);
    return true;
}

/* The new struct's parent is the innermost scope, but for tasks that only the hooks know of. */
static const hl_scope *scope_of_access(const hl_merge *merge, const hl_scope *current, const hl_scope *parent,
                                       uint8_t layout) {
    if (!current || !parent)
        return current ? current : parent;
    if (layout != 24)
        return current;
    const hl_scope *task = current->task;
    return task && merge->origins.items[task->slot].hooked && parent->depth < task->depth ? current : parent;
}

/* The site of the record at `at`, and its word. NULL if it is no load or store, or is not whole before `end`. */
HL_INLINE hl_ring_site *site_at(const hl_merge *merge, const uint8_t *at, const uint8_t *end, uint32_t *word) {
    if (at == end || !merge->reader->sites)
        return NULL;
    /* The writer is on another core, so each line is a miss that the hardware foresees only within a page. */
    __builtin_prefetch(at + 1024);
    *word = *(const volatile uint32_t *)at;
    hl_ring_site *site = &merge->reader->sites[*word % HL_SITES];
    bool known = *word && (*word == site->word || *word == site->scattered_word);
    return known && hl_record_size(*word) <= (size_t)(end - at) ? site : NULL;
}

/* Whether the site's event has the record's scope already. */
HL_INLINE bool is_placed(const hl_merge *merge, const hl_ring_site *site, const uint8_t *record) {
    return site->epoch == merge->epoch && site->parent_uid == ((const uint32_t *)record)[1];
}

static void place(const hl_merge *merge, hl_ring_site *site, const uint8_t *record) {
    const hl_reader *reader = merge->reader;
    site->parent_uid = ((const uint32_t *)record)[1];
    site->epoch = merge->epoch;
    const hl_scope *current = hl_member_scope(merge, reader->member, reader->current);
    const hl_scope *parent =
        site->parent_uid == reader->current ? current : hl_member_scope(merge, reader->member, site->parent_uid);
    site->event.scope = scope_of_access(merge, current, parent, site->layout);
    site->event.parent = parent ? parent->id : 0;
    site->event.thread = reader->thread;
}

/* Makes the site's event that of a record with one of its two words. */
HL_INLINE hl_event *point_at(const hl_merge *merge, hl_ring_site *site, const uint8_t *record, uint32_t word) {
    hl_event *access = &site->event;
    bool strided = word == site->word && access->lanes > 1;
    access->id = (int32_t)(merge->stream.packets + 1);
    access->coords = (const int32_t *)record + 2;
    access->strides = strided ? access->coords + access->dims : NULL;
    access->value = access->coords + (size_t)access->dims * (strided ? 2 : access->lanes);
    return access;
}

hl_access_record hl_read_ahead(void *merge, const uint8_t *at, const uint8_t *end) {
    uint32_t word;
    hl_ring_site *site = site_at(merge, at, end, &word);
    if (!site)
        return (hl_access_record){0};
    if (!is_placed(merge, site, at))
        place(merge, site, at);
    const hl_event *access = point_at(merge, site, at, word);
    const uint8_t *value_end = (const uint8_t *)access->value + hl_access_value_bytes(access);
    return (hl_access_record){access, hl_record_size(word), (uint32_t)(value_end - at)};
}

HL_INLINE const hl_event *take_access(hl_merge *merge, hl_ring_site *site, uint32_t word) {
    merge->reader->last = point_at(merge, site, merge->stretch.at, word);
    merge->stretch.at += hl_record_size(word);
    merge->stream.packets++;
    hl_span_finder_pass(&merge->finder);
    return &site->event;
}

static void keep_last_of_group(hl_merge *merge, const hl_span_group *group) {
    uint32_t span = group->span_count - 1;
    hl_event last;
    HL_RESERVE(merge->record, hl_access_coord_count(&group->spans[span].first));
    hl_span_access(group, span, group->rounds - 1, &last, (int32_t *)merge->record.items);
    merge->reader->last = &last;
    hl_reader_keep_last_access(merge->reader);
}

static HL_NOINLINE const hl_event *take_group_or_access(hl_merge *merge, hl_ring_site *site, uint32_t word,
                                                        uint64_t groups_until) {
    if (!is_placed(merge, site, merge->stretch.at))
        place(merge, site, merge->stretch.at);
    const hl_event *group = NULL;
    if (hl_span_finder_is_due(&merge->finder, groups_until))
        group = hl_find_group(&merge->finder, &merge->stretch, point_at(merge, site, merge->stretch.at, word),
                              merge->stream.packets, groups_until);
    if (!group)
        return take_access(merge, site, word);
    merge->stream.packets += group->count;
    keep_last_of_group(merge, group->group);
    return group;
}

const hl_event *hl_read_access(hl_merge *merge, uint64_t groups_until) {
    uint32_t word;
    hl_ring_site *site = site_at(merge, merge->stretch.at, merge->stretch.end, &word);
    if (!site)
        return NULL;
    if (hl_span_finder_is_due(&merge->finder, groups_until) || !is_placed(merge, site, merge->stretch.at))
        return take_group_or_access(merge, site, word, groups_until);
    return take_access(merge, site, word);
}

void hl_read_sync(hl_merge *merge, hl_reader *reader, const void *bytes, size_t size) {
    const hl_sync_record *record = copy_record(merge, bytes, size);
    reader->synced = record->session == merge->id;
    if (!reader->synced)
        return;
    uint32_t thread = hl_merge_thread(merge, reader->member->pid, record->tid);
    if (thread != reader->thread) {
        reader->last = NULL;
        reader->last_access.lanes = 0;
        reader->is_worker = false;
    }
    reader->thread = thread;
    reader->current = 0;
    merge->epoch++;
    hl_map open = {0};
    for (size_t i = 0; i < (size - sizeof *record) / sizeof(uint32_t); i++)
        hl_map_set(&open, record->open[i], 1);
    for (size_t slot = 0; slot < merge->stream.slots.count; slot++) {
        const hl_scope *scope = merge->stream.slots.items[slot];
        if (scope && scope->thread == thread && merge->origins.items[slot].member == reader->member &&
            !hl_map_get(&open, merge->origins.items[slot].uid))
            hl_merge_queue_end(merge, scope);
    }
    hl_map_fini(&open);
}

/* The second different pipeline of a name is shown as "name#2", and so on. */
uint32_t hl_merge_pipeline_name(hl_merge *merge, uint32_t name, uint64_t identity) {
    if (!identity || !name)
        return name;
    uint64_t key = hl_mix(identity) + name, shown = hl_map_get(&merge->pipeline_names, key);
    if (shown)
        return (uint32_t)shown;
    uint64_t number = hl_map_get(&merge->namesakes, name) + 1;
    hl_map_set(&merge->namesakes, name, number);
    shown = name;
    if (number > 1) {
        char *text = hl_format("%s#%" PRIu64, hl_stream_name(&merge->stream, name), number);
        shown = hl_merge_name(merge, text, strlen(text));
        free(text);
    }
    hl_map_set(&merge->pipeline_names, key, shown);
    return (uint32_t)shown;
}

static hl_read_result read_begin(hl_merge *merge, hl_reader *reader, const hl_scope_record *record) {
    hl_event *event = &merge->event;
    hl_member *member = reader->member;
    const hl_scope *namesake = hl_member_scope(merge, member, record->uid);
    reader->current = record->uid;
    if (record->flags & HL_SCOPE_RESTATED) {
        if (namesake) {
            merge->epoch++;
            return HL_READ_NOTHING;
        }
        event->id = (int32_t)--merge->implied_ids; /* From -1 down, while packets count from 1 up. */
        event->thread = hl_merge_thread(merge, member->pid, record->tid);
    } else if (record->flags & HL_SCOPE_LATE && record->stamp.time) {
        event->time = HL_MIN(record->stamp.time, event->time);
    }
    if (event->kind == HL_BEGIN_PIPELINE) {
        uint32_t name = event->name;
        event->name = hl_merge_pipeline_name(merge, name, record->count);
        hl_member_note_run(merge, member, name, event->name, record->count);
    } else {
        event->count = record->count;
    }
    if (event->kind == HL_BEGIN_PIPELINE && record->flags & HL_SCOPE_HOOKED)
        event->count = HL_RUN_UNTRACED | (record->value_index & HL_RUN_REPEAT);
    if (event->kind == HL_BEGIN_PIPELINE)
        member->latest_run = event->count ? HL_LATEST_UNTRACED : HL_LATEST_TRACED;
    if (!hl_merge_apply(merge)) {
        if (hl_is_packet(event))
            hl_merge_queue_gap(merge, reader->thread, 1);
        return HL_READ_NOTHING;
    }
    /* Uids come round after 2^30 scopes. The older scope of the two then ends with the one around it. */
    if (namesake)
        merge->origins.items[namesake->slot].uid = 0;
    uint32_t slot = event->scope->slot;
    HL_RESERVE(merge->origins, slot + 1);
    merge->origins.items[slot] = (hl_scope_origin){member, record->uid, record->flags & HL_SCOPE_HOOKED};
    hl_map_set(&member->scopes, record->uid, slot + 1);
    return HL_READ_EVENT;
}

static hl_read_result read_end(hl_merge *merge, hl_reader *reader, const hl_scope_record *record) {
    hl_event *event = &merge->event;
    const hl_scope *scope = hl_member_scope(merge, reader->member, record->uid);
    event->scope = scope && scope->kind + 1 == event->kind ? scope : NULL;
    event->parent = event->scope ? event->scope->id : 0;
    if (event->scope && event->kind == HL_END_PIPELINE)
        event->name = event->scope->name;
    reader->current = record->outer;
    reader->is_worker |= event->kind == HL_END_TASK && !record->outer;
    merge->epoch++;
    if (!event->scope && event->flags & HL_IMPLIED)
        return HL_READ_NOTHING;
    hl_merge_apply(merge);
    return HL_READ_EVENT;
}

static hl_read_result read_label(hl_merge *merge, const hl_scope_record *record) {
    const hl_scope *run = merge->event.scope ? merge->event.scope->run : NULL;
    if (record->flags & HL_SCOPE_RESTATED && !(run && run->tags.count == record->uid))
        return HL_READ_NOTHING;
    hl_merge_apply(merge);
    return HL_READ_EVENT;
}

hl_read_result hl_read_scope(hl_merge *merge, hl_reader *reader, const void *bytes, size_t size) {
    if (size < sizeof(hl_scope_record))
        return HL_READ_RUBBISH;
    hl_scope_record *record = copy_record(merge, bytes, size);
    unsigned kind = record->kind;
    uint64_t needed = sizeof *record + UINT64_C(4) * record->coord_count + record->name_bytes + record->text_bytes;
    bool is_packet = kind <= HL_END_TASK;
    if (hl_record_round(needed) != size || hl_is_access(kind) ||
        !(is_packet || kind == HL_MARK || kind == HL_PROBE || kind == HL_NOTE || kind == HL_CODE))
        return HL_READ_RUBBISH;
    if (note_layout(merge, reader->member, record->layout))
        return HL_READ_AGAIN;
    const int32_t *coords = (const int32_t *)merge->record.items + sizeof *record / 4;
    const char *name = (const char *)(coords + record->coord_count);
    ((char *)record)[needed] = 0;
    if (kind == HL_NOTE) {
        hl_merge_decline(merge, name + record->name_bytes);
        return HL_READ_NOTHING;
    }
    bool implied = is_packet && record->flags & (hl_is_end(kind) ? HL_SCOPE_GIVEN_UP : HL_SCOPE_RESTATED);
    const hl_scope *outer = hl_is_end(kind) ? NULL : hl_member_scope(merge, reader->member, record->outer);
    const hl_scope *parent = hl_is_end(kind) || record->parent == record->outer
                                 ? outer
                                 : hl_member_scope(merge, reader->member, record->parent);
    merge->event = (hl_event){
        .kind = (uint8_t)kind,
        .flags = implied ? HL_IMPLIED : 0,
        .type = {record->type.code, 0}, /* With bits there would have to be a value. */
        .lanes = record->lanes,
        .name = hl_merge_name(merge, name, record->name_bytes),
        .thread = reader->thread,
        .value_index = is_packet && record->flags & HL_SCOPE_HOOKED ? 0 : record->value_index,
        .id = (int32_t)(merge->stream.packets + (!implied && is_packet)),
        .parent = parent ? parent->id : 0,
        .coord_count = record->coord_count,
        .coords = coords,
        .scope = outer ? outer : parent,
        .text = kind == HL_TAG || kind == HL_MARK || kind == HL_CODE ? name + record->name_bytes : NULL,
        /* A thread can be held up between taking a stamp and publishing it. */
        .time = HL_MAX(HL_MIN(record->stamp.time, merge->now), merge->stream.time),
        .count = kind == HL_PROBE ? record->count : 0,
    };
    /* These two have the pipeline's identity, so as to be named as its runs are. */
    if (kind == HL_CODE || (kind == HL_PROBE && record->value_index == HL_INTERVAL_COMPILE)) {
        merge->event.name = hl_merge_pipeline_name(merge, merge->event.name, record->count);
        merge->event.count = 0;
    }
    if (kind == HL_CODE) {
        hl_read_code(merge, reader->member, &merge->event);
        return HL_READ_NOTHING;
    }
    if (kind == HL_PROBE)
        reader->sampled_time = 0;
    reader->freeing = kind == HL_PROBE && record->value_index == HL_PROBE_FREE ? hl_probe_of(&merge->event).caller : 0;
    if (hl_is_begin(kind))
        return read_begin(merge, reader, record);
    return hl_is_end(kind) ? read_end(merge, reader, record) : read_label(merge, record);
}
