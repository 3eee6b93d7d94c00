#include "proto/recording/batch_code.h"

#include "proto/recording/batch_regroup.h"
#include "proto/trace/value.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct site {
    hl_event event;
    uint32_t value_size;
    uint32_t row; /* How many coordinates each dimension has in the code. */
    hl_placing placing;
    uint32_t coords[HL_MAX_DIMS];
    int32_t strides[HL_MAX_DIMS];
} site;

struct hl_decoder {
    hl_wanted_values wanted;
    bool is_v1; /* Then one column has all the values, and there are no groups. */
    hl_stream *stream;
    hl_cursor code, times, columns[2];
    hl_cursor *values[2]; /* By kind: one of `columns`, or NULL if they are not wanted. */
    uint32_t memory_mask;
    uint64_t end_packet;
    HL_ARRAY(site) sites;
    hl_event event;
    hl_batch_state state;
    hl_group_cursor group;
    hl_regrouper regrouper;

    hl_memory memory;
    /* The latest group's spans, and what they point at. A single event may use the coordinates' room too. */
    hl_span spans[HL_MAX_SPANS];
    int32_t strides[HL_MAX_SPANS][HL_MAX_DIMS], steps[HL_MAX_SPANS][HL_MAX_DIMS];
    uint32_t coords[HL_MAX_GROUP_LANES * HL_MAX_DIMS];
    uint8_t loaded[HL_MAX_GROUP_BYTES];
};

_Static_assert(HL_MAX_GROUP_LANES >= (int)HL_MAX_LANES && HL_MAX_GROUP_LANES * HL_MAX_DIMS >= HL_MAX_PACKET / 4,
               "a group's room holds the coordinates of any other event");

hl_decoder *hl_decoder_new(void) {
    /* The rest is large, and written before it is read. */
    return memset(hl_realloc(NULL, 1, sizeof(hl_decoder)), 0, offsetof(hl_decoder, memory));
}

void hl_decoder_free(hl_decoder *decoder) {
    if (!decoder)
        return;
    free(decoder->sites.items);
    hl_group_cursor_fini(&decoder->group);
    hl_regrouper_fini(&decoder->regrouper);
    free(decoder);
}

void hl_decoder_want_values(hl_decoder *decoder, hl_wanted_values wanted) {
    decoder->wanted = wanted;
}

void hl_decoder_set_version(hl_decoder *decoder, uint32_t version) {
    decoder->is_v1 = version < 2;
}

static bool malformed(hl_error *error) {
    return hl_fail(error, "a batch of events is malformed");
}

bool hl_decoder_open(hl_decoder *decoder, hl_stream *stream, const void *bytes, size_t size, hl_error *error) {
    hl_cursor in = hl_cursor_over(bytes, size);
    hl_cursor *columns[] = {&decoder->code, &decoder->times, &decoder->columns[HL_STORE], &decoder->columns[HL_LOAD]};
    uint64_t first_packet = hl_cursor_varint(&in), packets = hl_cursor_varint(&in);
    uint64_t first_scope = hl_cursor_varint(&in), sizes[HL_COUNT(columns)];
    size_t count = HL_COUNT(columns) - decoder->is_v1, needed = count - (decoder->is_v1 ? 0 : decoder->wanted);
    for (size_t i = 0; i < count; i++)
        sizes[i] = hl_cursor_varint(&in);
    for (size_t i = 0; i < HL_COUNT(columns); i++) {
        const uint8_t *column = i < needed ? hl_cursor_take(&in, sizes[i]) : NULL;
        *columns[i] = hl_cursor_over(column, column ? sizes[i] : 0);
    }
    decoder->values[HL_STORE] = needed > 2 ? columns[2] : NULL;
    decoder->values[HL_LOAD] = needed == count ? columns[count - 1] : NULL;
    decoder->memory_mask = (1U << (decoder->is_v1 ? HL_MEMORY_BITS_V1 : HL_MEMORY_BITS)) - 1;
    hl_group_cursor_start(&decoder->group, &(hl_span_group){0});
    decoder->regrouper.left = (hl_cursor){0};
    bool is_sound = !in.bad && size <= HL_MAX_BATCH && first_packet <= INT64_MAX;
    bool follows = !sizes[0] || (first_packet == stream->packets && first_scope == stream->scopes_begun);
    decoder->stream = is_sound && follows && sizes[0] ? stream : NULL;
    if (!decoder->stream)
        decoder->code = (hl_cursor){0};
    decoder->end_packet = first_packet + packets;
    decoder->sites.count = 0;
    memset(&decoder->state, 0, sizeof decoder->state);
    if (!is_sound)
        return malformed(error);
    return follows ||
           hl_fail(error, "a batch that starts at packet %" PRIu64 " does not follow on from packet %" PRIu64,
                   first_packet, stream->packets);
}

HL_INLINE uint32_t short_step(uint8_t byte) {
    return (uint32_t)(int8_t)byte;
}

HL_INLINE uint32_t read_step(hl_cursor *in) {
    uint8_t byte = hl_cursor_byte(in);
    if (HL_LIKELY(byte != HL_LONG_STEP))
        return short_step(byte);
    const uint8_t *step = hl_cursor_take(in, sizeof(uint32_t));
    return step ? (uint32_t)hl_value_read(step, sizeof(uint32_t)) : 0;
}

/* The rest of a gathered dimension, whose first lane is at `coords`. */
static void read_row(hl_cursor *in, uint32_t *coords, size_t row) {
    uint32_t coord = coords[0];
    const uint8_t *steps = in->at;
    if (row - 1 <= hl_cursor_left(in) && !memchr(steps, HL_LONG_STEP, row - 1)) {
#pragma GCC unroll 4
        for (size_t lane = 1; lane < row; lane++)
            coords[lane] = coord += short_step(steps[lane - 1]);
        in->at += row - 1;
    } else {
        for (size_t lane = 1; lane < row && !in->bad; lane++)
            coords[lane] = coord += read_step(in);
    }
}

/* Returns the place of the first lane's element. */
HL_INLINE uint32_t read_coords(hl_cursor *in, site *known, uint32_t *coords) {
    uint32_t place = known->placing.salt;
    size_t dim = 0, dims = known->event.dims, row = known->row;
    const uint8_t *steps = in->at;
    /* Short steps, with no check on each. */
    if (HL_LIKELY(row == 1 && dims <= hl_cursor_left(in))) {
        for (; dim < dims && HL_LIKELY(steps[dim] != HL_LONG_STEP); dim++)
            place += (*coords++ = known->coords[dim] += short_step(steps[dim])) * known->placing.pitches[dim];
        in->at = steps + dim;
    }
    for (; HL_UNLIKELY(dim < dims); dim++, coords += row) {
        place += (coords[0] = known->coords[dim] += read_step(in)) * known->placing.pitches[dim];
        if (row > 1)
            read_row(in, coords, row);
    }
    return place;
}

/* NULL if there is none such. */
HL_INLINE site *read_site_number(hl_decoder *decoder, unsigned op) {
    size_t number = op % HL_OP_REMEMBERED;
    if (HL_UNLIKELY(number == HL_OP_FAR_SITE)) {
        const uint8_t *far = hl_cursor_take(&decoder->code, 2);
        number = far ? hl_value_read(far, 2) : SIZE_MAX;
    }
    return number < decoder->sites.count ? &decoder->sites.items[number] : NULL;
}

/* A constant size needs no call. */
HL_INLINE void copy_value(void *to, const void *from, size_t size) {
    size == 4 ? memcpy(to, from, 4) : size == 2 ? memcpy(to, from, 2) : memcpy(to, from, size);
}

/* All but its id. NULL if it is malformed. */
HL_INLINE hl_event *read_access(hl_decoder *decoder, unsigned op) {
    site *known = read_site_number(decoder, op);
    if (HL_UNLIKELY(!known))
        return NULL;
    hl_event *access = &known->event;
    uint32_t size = known->value_size, place = read_coords(&decoder->code, known, decoder->coords);
    uint8_t *remembered = decoder->memory.bytes + (place & decoder->memory_mask);
    hl_cursor *column = decoder->values[access->kind];
    if (op & HL_OP_REMEMBERED) {
        decoder->code.bad |= size > HL_MAX_REMEMBERED || (access->kind == HL_STORE && !decoder->is_v1);
        access->value = column ? remembered : NULL;
    } else if (column) {
        if (HL_UNLIKELY(!(access->value = hl_cursor_take(column, size))))
            return NULL;
        if (decoder->values[HL_LOAD] && size <= HL_MAX_REMEMBERED)
            copy_value(remembered, access->value, size);
    }
    access->thread = decoder->state.thread;
    access->scope = decoder->state.scope;
    access->strides = known->row < access->lanes ? known->strides : NULL;
    return HL_UNLIKELY(decoder->code.bad) ? NULL : access;
}

static int32_t read_parent(hl_decoder *decoder) {
    uint64_t back = hl_cursor_varint(&decoder->code);
    if (back)
        return (int32_t)(decoder->state.id + 1 - (uint32_t)(back - 1));
    return decoder->state.scope ? decoder->state.scope->id : 0;
}

static void read_type(hl_cursor *in, hl_event *event) {
    event->type.code = hl_cursor_byte(in);
    event->type.bits = hl_cursor_byte(in);
    event->lanes = (uint16_t)hl_cursor_below(in, HL_MAX_LANES + 1);
}

static void read_site(hl_decoder *decoder) {
    hl_cursor *in = &decoder->code;
    unsigned form = hl_cursor_below(in, 8);
    site fresh = {.event.kind = form & 1};
    hl_event *access = &fresh.event;
    access->flags = hl_cursor_byte(in);
    access->name = hl_cursor_below(in, decoder->stream->names.count);
    read_type(in, access);
    access->dims = (uint16_t)hl_cursor_below(in, HL_MAX_DIMS + 1);
    access->value_index = (int32_t)hl_cursor_signed(in);
    access->text = form & 4 ? hl_cursor_text(in) : NULL;
    in->bad |=
        !hl_type_is_valid(access->type) || !access->lanes || access->value_index < 0 || (access->flags & HL_IMPLIED);
    if (in->bad)
        return;
    access->coords = (const int32_t *)decoder->coords;
    fresh.row = form & 2 ? access->lanes : 1;
    fresh.value_size = (uint32_t)hl_access_value_bytes(access);
    fresh.placing = hl_placing_of(access, decoder->is_v1 ? HL_MEMORY_BITS_V1 : HL_MEMORY_BITS);
    /* The memory is large, so a batch clears it only if it comes to need it. */
    if (!decoder->sites.count && decoder->values[HL_LOAD])
        memset(decoder->memory.bytes, 0, decoder->memory_mask + 1 + HL_MAX_REMEMBERED);
    decoder->sites.count %= HL_BATCH_SITES;
    HL_PUSH(decoder->sites, fresh);
}

static void read_site_field(hl_decoder *decoder, unsigned op) {
    uint32_t number = hl_cursor_below(&decoder->code, decoder->sites.count);
    if (decoder->code.bad)
        return;
    site *known = &decoder->sites.items[number];
    if (op == HL_OP_PARENT)
        known->event.parent = read_parent(decoder);
    for (unsigned dim = 0; op == HL_OP_STRIDES && dim < known->event.dims; dim++)
        known->strides[dim] = (int32_t)hl_cursor_signed(&decoder->code);
}

/* A snapshot may have brought it already. */
static bool read_name(hl_decoder *decoder, hl_error *error) {
    uint32_t index = hl_cursor_below(&decoder->code, decoder->stream->names.count + 1), added;
    const char *text = hl_cursor_text(&decoder->code);
    if (decoder->code.bad || index < decoder->stream->names.count)
        return true;
    return hl_stream_add_name(decoder->stream, text, strlen(text), &added, error) &&
           (added == index || malformed(error));
}

static bool read_thread(hl_decoder *decoder, hl_error *error) {
    uint32_t index = hl_cursor_below(&decoder->code, decoder->stream->threads.count + 1), added;
    hl_thread ids = {.pid = (int32_t)hl_cursor_signed(&decoder->code)};
    ids.tid = (int32_t)hl_cursor_signed(&decoder->code);
    if (decoder->code.bad || index < decoder->stream->threads.count)
        return true;
    return hl_stream_add_thread(decoder->stream, ids, &added, error) && (added == index || malformed(error));
}

static void read_scope(hl_decoder *decoder) {
    uint32_t slot = hl_cursor_below(&decoder->code, decoder->stream->slots.count + 1);
    decoder->state.scope = slot ? decoder->stream->slots.items[slot - 1] : NULL;
    decoder->code.bad |= slot && !decoder->state.scope;
}

static void read_bounds(hl_decoder *decoder, hl_event *event) {
    event->coord_count = hl_cursor_below(&decoder->code, HL_MIN(hl_cursor_left(&decoder->code), HL_MAX_PACKET / 4));
    uint32_t *last = hl_bounds_row(&decoder->state, event);
    for (uint32_t i = 0; i < event->coord_count; i++)
        decoder->coords[i] = last[i % HL_BOUNDS_COLUMNS] += read_step(&decoder->code);
    event->coords = (const int32_t *)decoder->coords;
}

static HL_NOINLINE bool read_other(hl_decoder *decoder, hl_error *error) {
    hl_cursor *in = &decoder->code;
    hl_batch_state *state = &decoder->state;
    hl_event *event = &decoder->event;
    *event = (hl_event){.thread = state->thread, .id = (int32_t)(state->id + 1), .scope = state->scope};
    event->kind = (uint8_t)hl_cursor_below(in, HL_KIND_COUNT);
    event->flags = hl_cursor_byte(in);
    unsigned has = hl_cursor_below(in, (size_t)2 * HL_HAS_TIME);
    event->name = hl_cursor_below(in, decoder->stream->names.count);
    event->parent = read_parent(decoder);
    read_bounds(decoder, event);
    if (has & HL_HAS_TYPE)
        read_type(in, event);
    if (has & HL_HAS_INDEX)
        event->value_index = (int32_t)hl_cursor_signed(in);
    if (has & HL_HAS_TEXT)
        event->text = hl_cursor_text(in);
    else if (event->kind == HL_TAG || event->kind == HL_MARK || event->kind == HL_NOTE)
        event->text = "";
    if (has & HL_HAS_COUNT)
        event->count = hl_cursor_varint(in);
    hl_cursor *values = decoder->is_v1 ? decoder->values[HL_STORE] : in;
    if (has & HL_HAS_VALUE)
        event->value = hl_cursor_take(values, hl_access_value_bytes(event));
    if (has & HL_HAS_TIME)
        event->time = state->time += (uint64_t)hl_cursor_signed(&decoder->times);
    if (in->bad || decoder->times.bad || values->bad || hl_is_access(event->kind) ||
        (hl_is_end(event->kind) && event->scope && event->scope->kind + 1 != event->kind))
        return malformed(error);
    if (!hl_stream_apply(decoder->stream, event, error))
        return false;
    state->id++;
    state->scope = hl_scope_after(event);
    return true;
}

static HL_NOINLINE bool read_setting(hl_decoder *decoder, unsigned op, hl_error *error) {
    hl_cursor *in = &decoder->code;
    switch (op) {
    case HL_OP_SITE:
        read_site(decoder);
        return true;
    case HL_OP_PARENT:
    case HL_OP_STRIDES:
        read_site_field(decoder, op);
        return true;
    case HL_OP_THREAD:
        decoder->state.thread = hl_cursor_below(in, decoder->stream->threads.count);
        return true;
    case HL_OP_SCOPE:
        read_scope(decoder);
        return true;
    case HL_OP_ID:
        decoder->state.id += (uint32_t)hl_cursor_signed(in);
        return true;
    case HL_OP_NEW_NAME:
        return read_name(decoder, error);
    case HL_OP_NEW_THREAD:
        return read_thread(decoder, error);
    case HL_OP_EXTENSION:
        hl_cursor_take(in, hl_cursor_varint(in));
        return true;
    default:
        return malformed(error);
    }
}

/* After `done` values that the memory has: runs of new ones and of such, in turn. They are put together at `room`,
 * unless all are new. */
static const uint8_t *read_runs(hl_decoder *decoder, size_t count, size_t done, uint8_t *room) {
    hl_cursor *in = decoder->values[HL_LOAD];
    size_t size = decoder->memory.value_bytes;
    for (bool is_first = true;; is_first = false) {
        size_t fresh = done < count ? hl_cursor_below(in, count - done + 1) : 0;
        const uint8_t *values = hl_cursor_take(in, fresh * size);
        if (in->bad || (done < count && !fresh))
            return NULL;
        const uint8_t *recalled = is_first && fresh < count ? hl_memory_recall(&decoder->memory, count, room) : room;
        if (recalled != room)
            memcpy(room, recalled, count * size);
        hl_memory_store(&decoder->memory, done, fresh, values);
        if (fresh == count)
            return values;
        memcpy(room + done * size, values, fresh * size);
        if ((done += fresh) == count)
            return room;
        done += hl_cursor_below(in, count - done + 1);
    }
}

static const uint8_t *read_loaded(hl_decoder *decoder, size_t count, size_t round_size, uint8_t *room) {
    uint64_t number = hl_cursor_varint(decoder->values[HL_LOAD]);
    if (number <= count)
        return read_runs(decoder, count, number, room);
    /* Each round after the first has what a later span stores in the round before. */
    hl_cursor stores = *decoder->values[HL_STORE];
    size_t rest = count * decoder->memory.value_bytes - round_size;
    hl_cursor_take(&stores, number - count - 1);
    const uint8_t *first = hl_cursor_take(decoder->values[HL_LOAD], round_size), *later = hl_cursor_take(&stores, rest);
    if (!first || !later || stores.bad)
        return NULL;
    memcpy(room + round_size, later, rest);
    return memcpy(room, first, round_size);
}

static bool read_span_values(hl_decoder *decoder, const site *known, hl_span *span, uint32_t rounds, uint8_t *room) {
    hl_event *first = &span->first;
    size_t count = (size_t)first->lanes * rounds;
    hl_memory *memory = decoder->values[HL_LOAD] ? &decoder->memory : NULL;
    if (memory)
        hl_memory_aim(memory, &known->placing, span, rounds);
    if (first->kind == HL_LOAD)
        first->value = memory ? read_loaded(decoder, count, known->value_size, room) : NULL;
    else if ((first->value = hl_cursor_take(decoder->values[HL_STORE], (size_t)known->value_size * rounds)) && memory)
        hl_memory_store(memory, 0, count, first->value);
    return first->value;
}

/* `*lanes` is how many the group's earlier spans have in all, which says where this one's room starts. */
static bool read_span(hl_decoder *decoder, uint32_t index, uint32_t rounds, size_t *lanes, uint32_t **coords) {
    hl_cursor *in = &decoder->code;
    unsigned op;
    while ((op = hl_cursor_byte(in)) >= HL_OP_SITE && op <= HL_OP_STRIDES && !in->bad)
        op == HL_OP_SITE ? read_site(decoder) : read_site_field(decoder, op);
    site *known = op % HL_OP_LISTED <= HL_OP_FAR_SITE ? read_site_number(decoder, op) : NULL;
    uint8_t *room = decoder->loaded + *lanes * 8;
    if (in->bad || !known || known->event.text || (*lanes += (size_t)known->event.lanes * rounds) > HL_MAX_GROUP_LANES)
        return false;
    hl_span *span = &decoder->spans[index];
    hl_event *first = &span->first;
    *span = (hl_span){known->event, op & HL_OP_LISTED ? NULL : decoder->steps[index]};
    first->id = (int32_t)(decoder->state.id + 1 + index);
    first->thread = decoder->state.thread;
    first->scope = decoder->state.scope;
    first->coords = (const int32_t *)*coords;
    first->strides =
        known->row < first->lanes ? memcpy(decoder->strides[index], known->strides, sizeof known->strides) : NULL;
    first->value = NULL;
    size_t numbers = hl_access_coord_count(first);
    for (uint32_t round = 0; numbers && round < (span->steps ? 1 : rounds) && !in->bad; round++, *coords += numbers)
        read_coords(in, known, *coords);
    for (size_t dim = 0; span->steps && dim < first->dims; dim++)
        decoder->steps[index][dim] = (int32_t)read_step(in);
    return !in->bad && (!decoder->values[first->kind] || read_span_values(decoder, known, span, rounds, room));
}

static HL_NOINLINE bool read_group(hl_decoder *decoder, hl_error *error) {
    hl_span_group group = {decoder->spans, hl_cursor_below(&decoder->code, HL_MAX_SPANS + 1), 0};
    group.rounds = hl_cursor_below(&decoder->code, HL_MAX_GROUP_LANES + 1);
    size_t lanes = 0;
    uint32_t *coords = decoder->coords;
    bool ok = !decoder->is_v1 && group.span_count && group.rounds > 1;
    for (uint32_t s = 0; ok && s < group.span_count; s++)
        ok = read_span(decoder, s, group.rounds, &lanes, &coords);
    if (!ok)
        return malformed(error);
    decoder->state.id += group.span_count * group.rounds;
    hl_group_cursor_start(&decoder->group, &group);
    return true;
}

static bool is_access(unsigned op) {
    return op % HL_OP_REMEMBERED <= HL_OP_FAR_SITE;
}

/* Of version 1: the accesses that come next, or those that are left of them, as groups where they make any. */
static HL_NOINLINE bool regroup(hl_decoder *decoder, uint64_t groups_until, const hl_event **event, hl_error *error) {
    hl_cursor *in = &decoder->code;
    for (bool has_room = !hl_cursor_left(&decoder->regrouper.left);
         has_room && in->at < in->end && is_access(*in->at);) {
        const hl_event *access = read_access(decoder, *in->at++);
        if (!access)
            return malformed(error);
        has_room = hl_regrouper_add(&decoder->regrouper, access);
    }
    *event = hl_regrouper_take(&decoder->regrouper, decoder->state.id + 1, decoder->stream->packets, groups_until);
    decoder->state.id += (uint32_t)hl_event_packets(*event);
    decoder->stream->packets += hl_event_packets(*event);
    return true;
}

bool hl_decoder_next(hl_decoder *decoder, uint64_t groups_until, const hl_event **event, hl_error *error) {
    hl_cursor *in = &decoder->code;
    if (HL_UNLIKELY(hl_cursor_left(&decoder->regrouper.left)))
        return regroup(decoder, groups_until, event, error);
    while (hl_group_cursor_is_done(&decoder->group)) {
        if (HL_UNLIKELY(!hl_cursor_left(in) || in->bad)) {
            *event = NULL;
            bool ok = !in->bad && (!decoder->stream || decoder->stream->packets == decoder->end_packet);
            decoder->stream = NULL;
            return ok || malformed(error);
        }
        if (HL_UNLIKELY(decoder->is_v1) && groups_until && is_access(*in->at))
            return regroup(decoder, groups_until, event, error);
        unsigned op = *in->at++;
        if (is_access(op)) {
            hl_event *access = read_access(decoder, op);
            if (HL_UNLIKELY(!access))
                return malformed(error);
            access->id = (int32_t)++decoder->state.id;
            decoder->stream->packets++;
            *event = access;
            return true;
        }
        if (op == HL_OP_EVENT) {
            *event = &decoder->event;
            return read_other(decoder, error);
        }
        if (!(op == HL_OP_GROUP ? read_group(decoder, error) : read_setting(decoder, op, error)))
            return false;
    }
    *event = hl_group_cursor_next(&decoder->group, hl_packets_until(decoder->stream->packets, groups_until));
    decoder->stream->packets += hl_event_packets(*event);
    return true;
}
