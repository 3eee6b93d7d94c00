#include "monitor/player/access.h"

#include "proto/base/bytes.h"
#include "proto/trace/value.h"

#include <stdlib.h>

hl_access hl_access_of(const hl_event *event, uint64_t packet, unsigned lane) {
    hl_access access = {
        .element = {event->name, hl_scope_pipeline(event->scope), event->value_index, event->dims, {0}},
        .packet = packet,
        .bits = hl_event_bits(event, lane),
        .type = event->type,
        .kind = event->kind,
        .lane = (uint16_t)lane,
        .lanes = event->lanes,
        .thread = event->thread,
    };
    for (unsigned d = 0; d < event->dims; d++)
        access.element.coords[d] = hl_event_coord(event, d, lane);
    return access;
}

int hl_element_lane(const hl_element_id *element, const hl_event *event, unsigned from_lane) {
    if (event->name != element->name || event->dims != element->dims || event->value_index != element->value_index)
        return -1;
    for (unsigned lane = from_lane; lane < event->lanes; lane++) {
        unsigned d = 0;
        while (d < event->dims && hl_event_coord(event, d, lane) == element->coords[d])
            d++;
        if (d < event->dims)
            continue;
        /* An access outside any known run may belong to whichever pipeline has that Func. */
        uint32_t pipeline = hl_scope_pipeline(event->scope);
        return !pipeline || !element->pipeline || pipeline == element->pipeline ? (int)lane : -1;
    }
    return -1;
}

hl_rounds hl_element_rounds(const hl_element_id *element, const hl_span *span, uint32_t rounds) {
    const hl_event *access = &span->first;
    if (access->name != element->name || access->dims != element->dims || access->value_index != element->value_index)
        return (hl_rounds){0};
    int64_t first = 0, end = rounds;
    for (unsigned d = 0; span->steps && d < access->dims; d++) {
        int64_t low = INT32_MAX, high = INT32_MIN, step = span->steps[d], travel = step * (rounds - 1);
        for (unsigned lane = 0; lane < access->lanes; lane++) {
            low = HL_MIN(low, (int64_t)hl_event_coord(access, d, lane));
            high = HL_MAX(high, (int64_t)hl_event_coord(access, d, lane));
        }
        if (low + travel < INT32_MIN || high + travel > INT32_MAX)
            continue; /* It wraps. */
        /* How far the span's leading and trailing lanes have to go. */
        int64_t near = step < 0 ? low - element->coords[d] : element->coords[d] - high, far = near + high - low;
        if (far < 0 || near > llabs(travel))
            return (hl_rounds){0};
        if (step) {
            first = HL_MAX(first, near / llabs(step));
            end = HL_MIN(end, far / llabs(step) + 1);
        }
    }
    return first < end ? (hl_rounds){(uint32_t)first, (uint32_t)end} : (hl_rounds){0};
}

/* In a log, its coordinates follow, then any strides, then its values, padded to 8 bytes. */
typedef struct kept_load {
    uint64_t packet;
    uint32_t size, name;
    int32_t value_index;
    hl_type type;
    uint16_t lanes, dims;
    bool strided;
} kept_load;

/* The loads of one thread in one scope. */
typedef struct load_log {
    uint32_t thread;
    hl_bytes bytes;
    size_t count;
    bool cut, guessed;
    bool stored; /* A store has followed them, which was of: */
    uint32_t name;
    int32_t value_index;
} load_log;

typedef struct scope_logs {
    uint64_t serial;
    size_t used; /* The logs beyond are spare. */
    HL_ARRAY(load_log) logs;
} scope_logs;

struct hl_operands {
    HL_ARRAY(scope_logs) scopes; /* By slot, plus one. */
    load_log *latest;
    HL_ARRAY(int32_t) coords; /* Of an access in a group. */
    bool has_begun;
    uint64_t first_packet; /* Loads before it were not seen. */
};

enum { MAX_LOG_BYTES = 4 << 20 };

hl_operands *hl_operands_new(void) {
    return hl_alloc(1, sizeof(hl_operands));
}

void hl_operands_free(hl_operands *operands) {
    if (!operands)
        return;
    for (size_t i = 0; i < operands->scopes.capacity; i++) {
        scope_logs *scope = &operands->scopes.items[i];
        for (size_t k = 0; k < scope->logs.capacity; k++)
            free(scope->logs.items[k].bytes.items);
        free(scope->logs.items);
    }
    free(operands->scopes.items);
    free(operands->coords.items);
    free(operands);
}

static void clear_log(load_log *log) {
    log->bytes.count = log->count = 0;
    log->cut = log->guessed = log->stored = false;
}

static load_log *find_log(hl_operands *operands, const hl_event *event) {
    size_t slot = event->scope ? (size_t)event->scope->slot + 1 : 0;
    uint64_t serial = event->scope ? event->scope->serial : 0;
    if (slot >= operands->scopes.capacity)
        HL_RESERVE(operands->scopes, slot + 1);
    scope_logs *scope = &operands->scopes.items[slot];
    if (scope->serial != serial) {
        scope->serial = serial;
        scope->used = 0;
    }
    for (size_t i = scope->used; i--;)
        if (scope->logs.items[i].thread == event->thread)
            return &scope->logs.items[i];
    HL_RESERVE(scope->logs, scope->used + 1);
    load_log *log = &scope->logs.items[scope->used++];
    log->thread = event->thread;
    clear_log(log);
    log->cut = (event->scope ? event->scope->packet : 0) < operands->first_packet;
    return log;
}

static void drop_older_half(load_log *log) {
    size_t at = 0;
    for (size_t keep = log->count / 2; log->count > keep; log->count--)
        at += ((const kept_load *)(log->bytes.items + at))->size;
    memmove(log->bytes.items, log->bytes.items + at, log->bytes.count -= at);
    log->cut = true;
}

static void keep_load(load_log *log, const hl_event *load, uint64_t packet) {
    if (log->stored)
        clear_log(log);
    if (log->count >= 2 * (size_t)HL_MAX_OPERANDS || log->bytes.count > MAX_LOG_BYTES)
        drop_older_half(log);
    size_t coords = hl_access_coord_count(load), strides = load->strides ? load->dims : 0;
    size_t value_bytes = hl_access_value_bytes(load);
    size_t size = (sizeof(kept_load) + (coords + strides) * sizeof(int32_t) + value_bytes + 7) / 8 * 8;
    kept_load *kept = (kept_load *)hl_bytes_room(&log->bytes, size);
    *kept = (kept_load){packet,     (uint32_t)size, load->name, load->value_index,
                        load->type, load->lanes,    load->dims, load->strides != NULL};
    int32_t *at = (int32_t *)(kept + 1);
    for (size_t i = 0; i < coords; i++)
        *at++ = load->coords[i];
    for (size_t i = 0; i < strides; i++)
        *at++ = load->strides[i];
    memcpy(at, load->value, value_bytes);
    log->bytes.count += size;
    log->count++;
    log->guessed |= (load->flags & HL_GUESSED) != 0;
}

static void put_access(hl_operands *operands, const hl_event *event, uint64_t packet) {
    load_log *log = operands->latest = find_log(operands, event);
    if (event->kind == HL_LOAD) {
        keep_load(log, event, packet);
        return;
    }
    if (log->stored && !(log->name == event->name && event->value_index > log->value_index))
        clear_log(log);
    log->stored = true;
    log->guessed |= (event->flags & HL_GUESSED) != 0;
    log->name = event->name;
    log->value_index = event->value_index;
}

/* Between a store and the same a round later the log starts afresh, so only the last two rounds leave anything. */
static void put_group(hl_operands *operands, const hl_span_group *group, uint64_t packet) {
    uint32_t round = 0;
    for (uint32_t s = 0; s < group->span_count; s++) {
        HL_RESERVE(operands->coords, hl_access_coord_count(&group->spans[s].first) + 1);
        if (group->spans[s].first.kind == HL_STORE)
            round = group->rounds - 2;
    }
    for (hl_event access; round < group->rounds; round++)
        for (uint32_t s = 0; s < group->span_count; s++) {
            hl_span_access(group, s, round, &access, operands->coords.items);
            put_access(operands, &access, packet + (uint64_t)round * group->span_count + s);
        }
}

void hl_operands_put(hl_operands *operands, const hl_stream *stream, const hl_event *event) {
    if (!operands->has_begun) {
        operands->has_begun = true;
        operands->first_packet = stream->packets - hl_event_packets(event);
    }
    if (event->kind == HL_GAP) {
        /* The store that the loads so far led to may be among the lost. */
        for (size_t i = 0; i < operands->scopes.capacity; i++)
            for (size_t k = 0; k < operands->scopes.items[i].used; k++) {
                load_log *log = &operands->scopes.items[i].logs.items[k];
                if (!event->thread || log->thread == event->thread) {
                    clear_log(log);
                    log->cut = true;
                }
            }
    }
    if (hl_is_access(event->kind))
        put_access(operands, event, stream->packets - 1);
    else if (event->kind == HL_SPAN_GROUP)
        put_group(operands, event->group, stream->packets - event->count);
}

bool hl_operands_get(const hl_operands *operands, const hl_event *store, unsigned lane, hl_accesses *loads) {
    const load_log *log = operands->latest;
    loads->count = 0;
    for (size_t at = 0; at < log->bytes.count;) {
        const kept_load *kept = (const kept_load *)(log->bytes.items + at);
        const int32_t *coords = (const int32_t *)(kept + 1);
        hl_event load = {
            .kind = HL_LOAD,
            .type = kept->type,
            .lanes = kept->lanes,
            .dims = kept->dims,
            .name = kept->name,
            .thread = log->thread,
            .value_index = kept->value_index,
            .coords = coords,
            .strides = kept->strided ? coords + kept->dims : NULL,
            .value = coords + (size_t)kept->dims * (kept->strided ? 2 : kept->lanes),
            .scope = store->scope,
        };
        bool in_step = load.lanes == store->lanes;
        for (unsigned i = in_step ? lane : 0; i < (in_step ? lane + 1 : load.lanes); i++)
            HL_PUSH(*loads, hl_access_of(&load, kept->packet, i));
        at += kept->size;
    }
    if (loads->count <= HL_MAX_OPERANDS)
        return !log->cut;
    memmove(loads->items, loads->items + loads->count - HL_MAX_OPERANDS, HL_MAX_OPERANDS * sizeof *loads->items);
    loads->count = HL_MAX_OPERANDS;
    return false;
}

bool hl_operands_are_guessed(const hl_operands *operands) {
    return operands->latest->guessed;
}
