#include "proto/recording/batch_code.h"

#include "proto/base/vec4.h"
#include "proto/trace/value.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct site site;
/* The cursor is at the access's op. */
typedef bool access_reader(hl_decoder *decoder, const hl_event **event, hl_error *error, site *known);

struct site {
    hl_event event;
    access_reader *read;
    uint32_t value_size, salt;
    uint32_t steps;   /* In an access's code. */
    uint32_t skipped; /* Accesses that have been passed over, and not yet told of. */
    bool gathered;
    uint32_t coords[HL_MAX_DIMS], pitches[HL_MAX_DIMS];
    int32_t strides[HL_MAX_DIMS];
};

struct hl_decoder {
    hl_stream *stream;
    hl_cursor code, times, values;
    uint64_t end_packet;
    HL_ARRAY(site) sites;
    site *by_op[256]; /* The sites whose op is their number, or NULL. */
    site *skipped[HL_OP_FAR_SITE];
    size_t skipped_count;
    HL_ARRAY(uint32_t) coords;
    hl_event event;
    hl_batch_state state;
};

hl_decoder *hl_decoder_new(void) {
    return hl_alloc(1, sizeof(hl_decoder));
}

void hl_decoder_free(hl_decoder *decoder) {
    if (!decoder)
        return;
    free(decoder->sites.items);
    free(decoder->coords.items);
    free(decoder);
}

static bool malformed(hl_error *error) {
    return hl_fail(error, "a batch of events is malformed");
}

static hl_batch_info read_info(hl_cursor *in) {
    hl_batch_info info = {.first_packet = hl_cursor_varint(in)};
    info.packets = hl_cursor_varint(in);
    in->bad |= info.packets > hl_cursor_left(in) || info.first_packet > INT64_MAX;
    return info;
}

bool hl_batch_peek(const void *bytes, size_t size, hl_batch_info *info, hl_error *error) {
    hl_cursor in = hl_cursor_over(bytes, size);
    *info = read_info(&in);
    return !in.bad || malformed(error);
}

void hl_batch_move(const void *bytes, size_t size, const hl_stream *stream, hl_bytes *out) {
    hl_cursor in = hl_cursor_over(bytes, size);
    hl_batch_info info = read_info(&in);
    hl_cursor_varint(&in);
    hl_bytes_varint(out, stream->packets);
    hl_bytes_varint(out, info.packets);
    hl_bytes_varint(out, stream->scopes_begun);
    hl_bytes_add(out, in.at, hl_cursor_left(&in));
}

bool hl_decoder_open(hl_decoder *decoder, hl_stream *stream, const void *bytes, size_t size, hl_error *error) {
    hl_cursor in = hl_cursor_over(bytes, size), columns[3];
    hl_batch_info info = read_info(&in);
    uint64_t first_scope = hl_cursor_varint(&in), sizes[HL_COUNT(columns)];
    for (size_t i = 0; i < HL_COUNT(columns); i++)
        sizes[i] = hl_cursor_varint(&in);
    for (size_t i = 0; i < HL_COUNT(columns); i++) {
        const uint8_t *column = hl_cursor_take(&in, sizes[i]);
        columns[i] = hl_cursor_over(column, column ? sizes[i] : 0);
    }
    decoder->stream = NULL;
    decoder->code = (hl_cursor){0};
    decoder->skipped_count = 0;
    if (in.bad || size > HL_MAX_BATCH)
        return malformed(error);
    if (!sizes[0])
        return true;
    if (info.first_packet != stream->packets || first_scope != stream->scopes_begun)
        return hl_fail(error, "a batch that starts at packet %" PRIu64 " does not follow on from packet %" PRIu64,
                       info.first_packet, stream->packets);
    decoder->stream = stream;
    decoder->code = columns[0];
    decoder->times = columns[1];
    decoder->values = columns[2];
    decoder->end_packet = info.first_packet + info.packets;
    decoder->sites.count = 0;
    memset(decoder->by_op, 0, sizeof decoder->by_op);
    memset(&decoder->state, 0, sizeof decoder->state);
    return true;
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

/* Whether so many steps come next, all short. */
HL_INLINE bool are_short(const hl_cursor *in, size_t steps) {
    if (steps > hl_cursor_left(in))
        return false;
    if (steps > 4)
        return !memchr(in->at, HL_LONG_STEP, steps);
    for (size_t i = 0; i < steps; i++)
        if (HL_UNLIKELY(in->at[i] == HL_LONG_STEP))
            return false;
    return true;
}

static HL_NOINLINE uint32_t read_gathered(hl_decoder *decoder, site *known) {
    hl_cursor in = decoder->code;
    size_t lanes = known->event.lanes;
    uint32_t place = known->salt;
    in.bad |= known->steps > hl_cursor_left(&in);
    if (HL_UNLIKELY(decoder->coords.capacity <= known->steps))
        HL_RESERVE(decoder->coords, in.bad ? 1 : (size_t)known->steps + 1);
    uint32_t *coords = decoder->coords.items;
    known->event.coords = (const int32_t *)coords;
    bool all_short = are_short(&in, known->steps);
    for (size_t dim = 0; dim < known->event.dims && !in.bad; dim++, coords += lanes) {
        uint32_t coord = known->coords[dim];
        if (all_short) {
#pragma GCC unroll 4
            for (size_t lane = 0; lane < lanes; lane++)
                coords[lane] = coord += short_step(in.at[lane]);
            in.at += lanes;
        } else {
            for (size_t lane = 0; lane < lanes; lane++)
                coords[lane] = coord += read_step(&in);
        }
        place += (known->coords[dim] = coords[0]) * known->pitches[dim];
    }
    decoder->code = in;
    return place;
}

HL_INLINE bool hand_over(hl_decoder *decoder, const hl_event **event, site *known, const uint8_t *value) {
    hl_event *access = &known->event;
    access->value = value;
    access->id = (int32_t)++decoder->state.id;
    access->thread = decoder->state.thread;
    access->scope = decoder->state.scope;
    decoder->stream->packets++;
    *event = access;
    return true;
}

static HL_NOINLINE bool read_any_access(hl_decoder *decoder, const hl_event **event, hl_error *error, site *known) {
    unsigned op = hl_cursor_byte(&decoder->code);
    if (op % HL_OP_REMEMBERED == HL_OP_FAR_SITE)
        hl_cursor_take(&decoder->code, 2);
    uint32_t place = known->gathered ? read_gathered(decoder, known) : known->salt;
    hl_cursor in = {decoder->code.at, decoder->code.end, decoder->code.bad};
    for (size_t dim = 0, dims = known->gathered ? 0 : known->event.dims; dim < dims; dim++)
        place += (known->coords[dim] += read_step(&in)) * known->pitches[dim];
    decoder->code.at = in.at;
    bool remembered = op & HL_OP_REMEMBERED, fits = known->value_size <= HL_MAX_REMEMBERED;
    uint8_t *memory = decoder->state.memory + place % HL_MEMORY;
    const uint8_t *value = remembered ? memory : hl_cursor_take(&decoder->values, known->value_size);
    if (HL_UNLIKELY(!value || in.bad || (remembered && !fits)))
        return malformed(error);
    if (!remembered && fits)
        hl_vec4_copy(memory, value, known->value_size);
    return hand_over(decoder, event, known, value);
}

HL_INLINE bool read_scalar(hl_decoder *decoder, const hl_event **event, hl_error *error, site *known, uint32_t dims,
                           uint32_t size) {
    const uint8_t *op = decoder->code.at, *news = decoder->values.at;
    if (HL_UNLIKELY(hl_cursor_left(&decoder->code) <= dims || hl_cursor_left(&decoder->values) < size))
        return read_any_access(decoder, event, error, known);
#pragma GCC unroll 4
    for (uint32_t dim = 0; dim < dims; dim++)
        if (HL_UNLIKELY(op[1 + dim] == HL_LONG_STEP))
            return read_any_access(decoder, event, error, known);
    uint32_t place = known->salt;
#pragma GCC unroll 4
    for (uint32_t dim = 0; dim < dims; dim++) {
        uint32_t coord = known->coords[dim] + short_step(op[1 + dim]);
        known->coords[dim] = coord;
        place += coord * hl_memory_pitch(dim, size);
    }
    uint8_t *memory = decoder->state.memory + place % HL_MEMORY;
    decoder->code.at = op + 1 + dims;
    if (!(*op & HL_OP_REMEMBERED)) {
        decoder->values.at = news + size;
        memcpy(memory, news, size);
    }
    return hand_over(decoder, event, known, memory);
}

#define DEFINE_READER(dims, size)                                                                                      \
    static bool read_##dims##_##size(hl_decoder *decoder, const hl_event **event, hl_error *error, site *known) {      \
        return read_scalar(decoder, event, error, known, dims, size);                                                  \
    }
HL_COMMON_SCALARS(DEFINE_READER)

static access_reader *reader_for(const site *known) {
#define LIST_READER(dims, size) [dims][size] = read_##dims##_##size,
    static access_reader *const readers[HL_MAX_DIMS + 1][9] = {HL_COMMON_SCALARS(LIST_READER)};
    access_reader *special = known->event.lanes == 1 ? readers[known->event.dims][known->value_size] : NULL;
    return special ? special : read_any_access;
}

static void add_site(hl_decoder *decoder, const site *fresh) {
    if (decoder->sites.count == HL_BATCH_SITES) {
        decoder->sites.count = 0;
        memset(decoder->by_op, 0, sizeof decoder->by_op);
    }
    bool moves = decoder->sites.count == decoder->sites.capacity;
    HL_PUSH(decoder->sites, *fresh);
    for (size_t i = moves ? 0 : decoder->sites.count - 1; i < decoder->sites.count; i++) {
        site *known = &decoder->sites.items[i];
        known->event.coords = (const int32_t *)known->coords;
        known->event.strides = known->event.lanes > 1 && !known->gathered ? known->strides : NULL;
        if (i < HL_OP_FAR_SITE)
            decoder->by_op[i] = decoder->by_op[i + HL_OP_REMEMBERED] = known;
    }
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
    /* One lane reads the same either way, and the scalars' readers count on the coordinates being the site's own. */
    fresh.gathered = form & 2 && access->lanes > 1;
    fresh.value_size = (uint32_t)(access->lanes * hl_type_bytes(access->type));
    fresh.steps = access->dims * (fresh.gathered ? access->lanes : 1U);
    fresh.salt = hl_memory_salt(access->name, access->value_index);
    for (uint32_t dim = 0; dim < access->dims; dim++)
        fresh.pitches[dim] = hl_memory_pitch(dim, (uint32_t)hl_type_bytes(access->type));
    fresh.read = reader_for(&fresh);
    add_site(decoder, &fresh);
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
    HL_RESERVE(decoder->coords, (size_t)event->coord_count + 1);
    uint32_t *last = hl_bounds_row(&decoder->state, event);
    for (uint32_t i = 0; i < event->coord_count; i++)
        decoder->coords.items[i] = last[i % HL_BOUNDS_COLUMNS] += read_step(&decoder->code);
    event->coords = (const int32_t *)decoder->coords.items;
}

static bool read_other(hl_decoder *decoder, hl_error *error) {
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
    if (has & HL_HAS_VALUE)
        event->value = hl_cursor_take(&decoder->values, event->lanes * hl_type_bytes(event->type));
    if (has & HL_HAS_TIME)
        event->time = state->time += (uint64_t)hl_cursor_signed(&decoder->times);
    if (in->bad || decoder->times.bad || decoder->values.bad || hl_is_access(event->kind) ||
        (hl_is_end(event->kind) && event->scope && event->scope->kind + 1 != event->kind))
        return malformed(error);
    if (!hl_stream_apply(decoder->stream, event, error))
        return false;
    state->id++;
    state->scope = hl_scope_after(event);
    return true;
}

static bool read_setting(hl_decoder *decoder, unsigned op, hl_error *error) {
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

static HL_NOINLINE bool next_slowly(hl_decoder *decoder, const hl_event **event, hl_error *error) {
    hl_cursor *in = &decoder->code;
    *event = NULL;
    while (hl_cursor_left(in) && !in->bad) {
        size_t number = *in->at % HL_OP_REMEMBERED;
        if (number <= HL_OP_FAR_SITE) {
            if (number == HL_OP_FAR_SITE)
                number = hl_cursor_left(in) > 2 ? hl_value_read(in->at + 1, 2) : SIZE_MAX;
            if (number >= decoder->sites.count)
                return malformed(error);
            return read_any_access(decoder, event, error, &decoder->sites.items[number]);
        }
        unsigned op = hl_cursor_byte(in);
        if (op == HL_OP_EVENT) {
            *event = &decoder->event;
            return read_other(decoder, error);
        }
        if (!read_setting(decoder, op, error))
            return false;
    }
    if (in->bad || (decoder->stream && decoder->stream->packets != decoder->end_packet))
        return malformed(error);
    decoder->stream = NULL;
    return true;
}

bool hl_decoder_next(hl_decoder *decoder, uint64_t groups_until, const hl_event **event, hl_error *error) {
    (void)groups_until;
    site *known = hl_cursor_left(&decoder->code) ? decoder->by_op[*decoder->code.at] : NULL;
    return HL_LIKELY(known) ? known->read(decoder, event, error, known) : next_slowly(decoder, event, error);
}

static void skip_accesses(hl_decoder *decoder) {
    hl_cursor in = decoder->code;
    size_t value_bytes = 0;
    for (site *known; in.at < in.end && (known = decoder->by_op[*in.at]);) {
        value_bytes += *in.at++ & HL_OP_REMEMBERED ? 0 : known->value_size;
        if (HL_LIKELY(are_short(&in, known->steps)))
            in.at += known->steps;
        else
            for (size_t i = 0; i < known->steps && !in.bad; i++)
                read_step(&in);
        if (HL_UNLIKELY(!known->skipped++))
            decoder->skipped[decoder->skipped_count++] = known;
    }
    in.bad |= !hl_cursor_take(&decoder->values, value_bytes) && value_bytes;
    decoder->code = in;
}

bool hl_decoder_skip_accesses(hl_decoder *decoder, const hl_event **event, hl_error *error) {
    if (!decoder->skipped_count)
        skip_accesses(decoder);
    if (decoder->code.bad || !decoder->skipped_count)
        return next_slowly(decoder, event, error);
    site *known = decoder->skipped[--decoder->skipped_count];
    uint32_t more = known->skipped - 1;
    known->skipped = 0;
    decoder->state.id += more;
    decoder->stream->packets += more;
    hand_over(decoder, event, known, NULL);
    decoder->event = known->event;
    decoder->event.coords = (const int32_t *)known->coords;
    decoder->event.strides = known->event.lanes > 1 ? known->strides : NULL;
    decoder->event.count = more;
    *event = &decoder->event;
    return true;
}
