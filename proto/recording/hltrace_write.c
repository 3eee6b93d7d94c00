#include "proto/recording/hltrace_write.h"

#include "proto/base/strided.h"
#include "proto/trace/hltrace.h"
#include "proto/trace/span.h"
#include "proto/trace/value.h"

#include <inttypes.h>
#include <stdlib.h>

/* A name and the NULs after it are copied as one piece of this size, where they fit. */
enum { TAIL = 32 };
enum { PIECE = 16 << 10 };   /* Of a group's packets: they stay in the nearest cache until their values are in. */
enum { MAX_TROUBLE = 2048 }; /* Halide's own reader takes no packet over 4 KiB. */

/* What the packets of one name end in, and the parent that they had last. */
typedef struct tail {
    char bytes[TAIL];
    uint32_t length; /* Of the name, plus two; 0 until it is first met. */
    int32_t given_parent, parent;
    uint64_t serial;
} tail;

typedef enum parents {
    AS_GIVEN,   /* The stream came from a file of this layout. */
    CALL_STACK, /* The innermost scope. */
    CHECKED,    /* As given, where that is a scope that this file has open. */
} parents;

typedef struct writer {
    hl_sink sink;
    hl_output output;
    int layout;
    bool begun; /* A packet has been put, so the layout is settled. */
    parents parents;
    uint64_t packets, packets_at_run_end;
    const hl_stream *stream;
    bool met_gap;
    HL_ARRAY(tail) tails; /* By name. */
    /* Of a group: one round's packets, what the next adds to each word, and where each span's coordinates are. */
    hl_bytes round;
    HL_ARRAY(uint32_t) deltas;
    uint32_t coords_at[HL_MAX_SPANS];
    hl_group_cursor cursor;
} writer;

static size_t whole_packets(const uint8_t *bytes, size_t size) {
    size_t whole = 0;
    for (uint32_t packet; size - whole >= sizeof packet; whole += packet) {
        memcpy(&packet, bytes + whole, sizeof packet);
        if (packet > size - whole)
            break;
    }
    return whole;
}

static HL_NOINLINE tail *learn_tail(writer *self, const hl_stream *stream, uint32_t name) {
    HL_RESERVE(self->tails, (size_t)name + 1);
    tail *known = &self->tails.items[name];
    size_t length = strlen(hl_stream_name(stream, name));
    memcpy(known->bytes, hl_stream_name(stream, name), HL_MIN(length, TAIL));
    known->length = (uint32_t)length + 2;
    return known;
}

HL_INLINE tail *tail_of(writer *self, const hl_stream *stream, uint32_t name) {
    bool known = name < self->tails.capacity && self->tails.items[name].length;
    return HL_LIKELY(known) ? &self->tails.items[name] : learn_tail(self, stream, name);
}

/* Tasks are not in a 28-byte file, and neither are scopes that began before hlive was there. */
static int32_t checked_parent(const hl_scope *scope, int32_t parent) {
    if (!parent)
        return 0;
    const hl_scope *named = scope;
    while (named && named->id != parent)
        named = named->outer;
    for (named = named ? named : scope; named && named->kind == HL_BEGIN_TASK;)
        named = named->outer;
    return named ? named->id : 0;
}

HL_INLINE int32_t parent_of_access(const writer *self, tail *known, const hl_event *access) {
    if (self->parents == AS_GIVEN)
        return access->parent;
    if (!access->scope)
        return 0;
    if (self->parents == CALL_STACK)
        return access->scope->id;
    if (known->serial != access->scope->serial || known->given_parent != access->parent) {
        known->serial = access->scope->serial;
        known->given_parent = access->parent;
        known->parent = checked_parent(access->scope, access->parent);
    }
    return known->parent;
}

static int32_t parent_of_other(const writer *self, const hl_event *event) {
    if (self->parents == AS_GIVEN && !(event->flags & HL_IMPLIED))
        return event->parent;
    const hl_scope *around = hl_is_begin(event->kind) ? event->scope->outer : event->scope;
    if (self->layout == 24 || hl_is_end(event->kind))
        return around ? around->id : 0;
    /* A restated scope or tag may have lost its parent, and only a pipeline has none. */
    bool lost = (event->flags & HL_IMPLIED) && !event->parent && event->kind != HL_BEGIN_PIPELINE && around;
    return checked_parent(around, lost ? around->id : event->parent);
}

/* `extra` is the thread of a 24-byte packet that is no access. Returns where the coordinates go. */
HL_INLINE uint32_t *write_header(int layout, uint8_t *at, size_t size, const hl_event *event, int32_t parent,
                                 uint32_t coord_count, int32_t extra) {
    uint32_t *words = (uint32_t *)at, type = hl_packet_type_word(event->type, event->lanes);
    words[0] = (uint32_t)size;
    if (layout == 28) {
        words[HL_28_ID] = (uint32_t)event->id;
        words[HL_28_TYPE] = type;
        words[HL_28_KIND] = event->kind;
        words[HL_28_PARENT] = (uint32_t)parent;
        words[HL_28_INDEX] = (uint32_t)event->value_index;
        words[HL_28_COORDS] = coord_count;
        return words + 7;
    }
    words[HL_24_KIND] = event->kind;
    words[HL_24_PARENT] = (uint32_t)parent;
    words[HL_24_ID] = (uint32_t)(hl_is_access(event->kind) ? event->value_index : event->id);
    words[HL_24_THREAD] = hl_is_access(event->kind) ? type : (uint32_t)extra;
    words[HL_24_COORDS] = coord_count;
    return words + 6;
}

/* May write three words too many, which what follows covers. */
static void write_lanes(uint32_t *coords, const hl_event *access) {
    if (!access->strides) {
        if (access->dims)
            memcpy(coords, access->coords, (size_t)access->dims * access->lanes * sizeof *coords);
        return;
    }
    for (unsigned dim = 0, lanes = access->lanes; dim < access->dims; dim++, coords += lanes) {
        uint32_t base = (uint32_t)access->coords[dim], stride = (uint32_t)access->strides[dim];
        hl_vec4 four = {base, base + stride, base + 2 * stride, base + 3 * stride};
        for (unsigned lane = 0; lane < lanes; lane += 4, four += 4 * stride)
            memcpy(coords + lane, &four, sizeof four);
    }
}

static size_t round_to_word(size_t size) {
    return (size + 3) & ~(size_t)3;
}

HL_INLINE bool send_if_full(writer *self, hl_error *error) {
    return HL_LIKELY(self->output.buffer.count < HL_OUTPUT_CHUNK) || hl_output_send(&self->output, error);
}

static bool add_packet(writer *self, hl_bytes *bytes, const hl_stream *stream, const hl_event *event, hl_error *error) {
    bool access = hl_is_access(event->kind);
    tail *known = tail_of(self, stream, event->name);
    uint32_t coord_count = access ? (uint32_t)event->dims * event->lanes : event->coord_count;
    size_t value_size = access || self->layout == 28 ? event->lanes * hl_type_bytes(event->type) : 0;
    size_t tag_length = event->text ? strlen(event->text) : 0;
    size_t size =
        round_to_word((size_t)self->layout + coord_count * sizeof(int32_t) + value_size + known->length + tag_length);
    if (size > HL_MAX_PACKET)
        return hl_fail(error, "%s ends before a packet of %zu bytes; the limit of .hltrace is %d", self->output.path,
                       size, HL_MAX_PACKET);
    uint8_t *at = hl_bytes_room(bytes, size + TAIL);
    int32_t parent = access ? parent_of_access(self, known, event) : parent_of_other(self, event);
    int32_t tid = event->kind == HL_BEGIN_TASK ? stream->threads.items[event->thread].tid : 0;
    uint32_t *coords = write_header(self->layout, at, size, event, parent, coord_count, tid);
    /* Halide gives a packet with no value the type handle, of no bits. */
    if (self->parents == CHECKED && !event->lanes)
        ((uint32_t *)at)[HL_28_TYPE] = HL_HANDLE;
    if (access)
        write_lanes(coords, event);
    else if (coord_count)
        memcpy(coords, event->coords, coord_count * sizeof *coords);
    uint8_t *value = (uint8_t *)(coords + coord_count), *name = value + value_size;
    if (event->value)
        memcpy(value, event->value, value_size);
    else
        memset(value, 0, value_size);
    if (known->length <= TAIL)
        memcpy(name, known->bytes, TAIL);
    else
        memcpy(name, hl_stream_name(stream, event->name), known->length - 1);
    if (tag_length)
        memcpy(name + known->length - 1, event->text, tag_length);
    memset(name + known->length - 1 + tag_length, 0, 4);
    bytes->count += size;
    return true;
}

static HL_NOINLINE bool write_any(writer *self, const hl_stream *stream, const hl_event *event, hl_error *error) {
    if (!add_packet(self, &self->output.buffer, stream, event, error))
        return false;
    self->packets++;
    return send_if_full(self, error);
}

/* Whether `round` is now the group's first. It is not if that is too large. */
static bool start_rounds(writer *self, const hl_stream *stream, const hl_span_group *group) {
    hl_error too_large;
    self->round.count = 0;
    for (uint32_t s = 0; s < group->span_count; s++) {
        self->coords_at[s] = (uint32_t)self->round.count + (uint32_t)self->layout;
        if (!add_packet(self, &self->round, stream, &group->spans[s].first, &too_large) ||
            self->round.count > HL_OUTPUT_CHUNK)
            return false;
    }
    uint32_t *deltas = memset(HL_RESERVE(self->deltas, self->round.count / 4 + 4), 0, self->round.count);
    for (uint32_t s = 0; s < group->span_count; s++) {
        const hl_span *span = &group->spans[s];
        uint32_t *delta = deltas + self->coords_at[s] / 4;
        if (self->layout == 28)
            delta[HL_28_ID - 28 / 4] = group->span_count;
        for (size_t dim = 0; span->steps && dim < span->first.dims; dim++)
            for (size_t lane = 0; lane < span->first.lanes; lane++)
                *delta++ = (uint32_t)span->steps[dim];
    }
    return true;
}

/* Writes what no step gives, the values and a gather's coordinates, into the packets of `count` rounds from `round`. */
static void fill_span(const hl_span *span, uint8_t *out, size_t pitch, size_t round, size_t count) {
    hl_event access = span->first;
    size_t value_bytes = hl_access_value_bytes(&access), numbers = hl_access_coord_count(&access);
    size_t coord_bytes = sizeof(int32_t) * access.dims * access.lanes;
    if (access.value)
        hl_copy_strided(out + coord_bytes, pitch, (const uint8_t *)access.value + round * value_bytes, value_bytes,
                        value_bytes, count);
    if (span->steps)
        return;
    access.coords += round * numbers;
    if (!access.strides)
        hl_copy_strided(out, pitch, access.coords, coord_bytes, coord_bytes, count);
    for (; access.strides && count--; out += pitch, access.coords += numbers)
        for (unsigned dim = 0; dim < access.dims; dim++)
            for (unsigned lane = 0; lane < access.lanes; lane++)
                ((int32_t *)out)[dim * access.lanes + lane] = hl_event_coord(&access, dim, lane);
}

static bool write_group(writer *self, const hl_stream *stream, const hl_span_group *group, hl_error *error) {
    if (!start_rounds(self, stream, group)) {
        hl_group_cursor_start(&self->cursor, group);
        for (const hl_event *access; (access = hl_group_cursor_next(&self->cursor, 0));)
            if (!write_any(self, stream, access, error))
                return false;
        return true;
    }
    size_t pitch = self->round.count, vectors = (pitch + sizeof(hl_vec4) - 1) / sizeof(hl_vec4);
    hl_vec4 *words = (hl_vec4 *)self->round.items;
    const hl_vec4 *deltas = (const hl_vec4 *)self->deltas.items;
    for (size_t round = 0, count; round < group->rounds; round += count) {
        count = HL_MIN(group->rounds - round, PIECE / pitch + 1);
        uint8_t *out = hl_bytes_room(&self->output.buffer, count * pitch + sizeof(hl_vec4));
        /* The last vector comes first, since it may reach into the next round. */
        for (size_t i = vectors; i--;) {
            hl_vec4 four = words[i], delta = deltas[i];
#pragma GCC unroll 4
            for (size_t r = 0; r < count; r++, four += delta)
                ((hl_vec4 *)(out + r * pitch))[i] = four;
            words[i] = four;
        }
        for (uint32_t s = 0; s < group->span_count; s++)
            fill_span(&group->spans[s], out + self->coords_at[s], pitch, round, count);
        self->output.buffer.count += count * pitch;
        self->packets += count * group->span_count;
        if (!send_if_full(self, error))
            return false;
    }
    return true;
}

static void read_notes(writer *self, const hl_stream *stream) {
    const char *layout = hl_stream_note(stream, -1, HL_NOTE_LAYOUT);
    const char *origin = hl_stream_note(stream, -1, HL_NOTE_ORIGIN);
    int given = layout && strcmp(layout, "28") == 0 ? 28 : 24;
    self->layout = self->layout ? self->layout : given;
    if (self->layout == given && !(origin && strcmp(origin, "live") == 0))
        self->parents = AS_GIVEN;
    else
        self->parents = self->layout == 24 ? CALL_STACK : CHECKED;
}

static bool is_written(const writer *self, const hl_event *event) {
    if (event->kind > (self->layout == 28 ? HL_TAG : HL_END_TASK))
        return false;
    /* What is restated makes the file valid; a guess or an end that never came would be a packet too many. */
    if (event->flags & HL_IMPLIED)
        return !hl_is_end(event->kind) && !(event->flags & HL_GUESSED);
    return !hl_is_end(event->kind) || event->scope || self->parents == AS_GIVEN;
}

static bool restate_scope(writer *self, const hl_stream *stream, const hl_scope *scope, size_t tags, hl_error *error) {
    hl_event event = {.kind = scope->kind,
                      .flags = HL_IMPLIED,
                      .name = scope->name,
                      .thread = scope->thread,
                      .id = scope->id,
                      .parent = scope->parent,
                      .coord_count = scope->coord_count,
                      .coords = scope->coords,
                      .scope = scope};
    bool ok = !is_written(self, &event) || write_any(self, stream, &event, error);
    for (size_t i = 0; ok && i < tags; i++) {
        const hl_tag *tag = &scope->tags.items[i];
        event = (hl_event){.kind = HL_TAG, .flags = HL_IMPLIED, .name = tag->name, .scope = scope, .text = tag->text};
        ok = write_any(self, stream, &event, error);
    }
    return ok;
}

static bool put(hl_sink *sink, const hl_stream *stream, const hl_event *event, hl_error *error);

static bool begin(writer *self, const hl_stream *stream, const hl_event *first, hl_error *error) {
    self->begun = true;
    self->sink.put = put;
    read_notes(self, stream);
    const hl_scope **scopes = hl_stream_scopes(stream, first);
    bool ok = true;
    for (const hl_scope **scope = scopes; ok && *scope; scope++)
        ok = restate_scope(self, stream, *scope, hl_scope_tag_count(*scope, first), error);
    free(scopes);
    return ok;
}

static HL_NOINLINE bool put_slowly(hl_sink *sink, const hl_stream *stream, const hl_event *event, hl_error *error) {
    writer *self = (writer *)sink;
    if (!self->output.started && !hl_output_start(&self->output, whole_packets, error))
        return false;
    self->stream = stream;
    self->met_gap = event->kind == HL_GAP && event->count;
    if (self->met_gap)
        return hl_fail(error,
                       "%s ends after %" PRIu64 " packets, where %" PRIu64 " were lost, because .hltrace cannot mark "
                       "a gap; .hlive can",
                       self->output.path, self->packets, event->count);
    if (event->kind == HL_NOTE && self->begun)
        read_notes(self, stream);
    if (event->kind > HL_END_TASK && event->kind != HL_SPAN_GROUP)
        return true;
    if (!self->begun && !begin(self, stream, event, error))
        return false;
    if (event->kind == HL_SPAN_GROUP)
        return write_group(self, stream, event->group, error);
    if (!is_written(self, event))
        return true;
    if (event->kind == HL_END_PIPELINE)
        self->packets_at_run_end = self->packets + 1;
    return write_any(self, stream, event, error);
}

static bool put(hl_sink *sink, const hl_stream *stream, const hl_event *event, hl_error *error) {
    writer *self = (writer *)sink;
    if (HL_UNLIKELY(!hl_is_access(event->kind) || event->text))
        return put_slowly(sink, stream, event, error);
    tail *known = tail_of(self, stream, event->name);
    if (event->lanes > 1 || known->length > TAIL - 3)
        return write_any(self, stream, event, error);
    size_t width = hl_type_bytes(event->type), dims = event->dims;
    size_t size = round_to_word((size_t)self->layout + dims * sizeof(int32_t) + width + known->length);
    uint64_t bits = hl_value_read(event->value, width);
    int32_t parent = parent_of_access(self, known, event);
    const int32_t *from = event->coords;
    uint32_t *coords = write_header(self->layout, hl_bytes_room(&self->output.buffer, size + TAIL), size, event, parent,
                                    (uint32_t)dims, 0);
    for (size_t dim = 0; dim < dims; dim++)
        coords[dim] = (uint32_t)from[dim];
    memcpy(coords + dims, &bits, sizeof bits);
    memcpy((uint8_t *)(coords + dims) + width, known->bytes, TAIL);
    self->packets++;
    self->output.buffer.count += size;
    return send_if_full(self, error);
}

static bool flush(hl_sink *sink, hl_error *error) {
    return hl_output_flush(&((writer *)sink)->output, error);
}

/* Only where the file would look whole without it. */
static void write_trouble(writer *self) {
    const char *trouble = hl_stream_note(self->stream, -1, HL_NOTE_TROUBLE);
    if (self->packets != self->packets_at_run_end || !(trouble || self->met_gap))
        return;
    read_notes(self, self->stream);
    hl_event tag = {.kind = HL_TAG, .type = {.code = HL_HANDLE}};
    const char *text = trouble ? trouble : "events were lost here, and those after them were not written";
    size_t length = strnlen(text, MAX_TROUBLE), name_at = (size_t)self->layout;
    size_t size = round_to_word(name_at + sizeof HL_TROUBLE_TAG_NAME + length + 1);
    uint8_t *at = memset(hl_bytes_room(&self->output.buffer, size), 0, size);
    write_header(self->layout, at, size, &tag, 0, 0, 0);
    memcpy(at + name_at, HL_TROUBLE_TAG_NAME, sizeof HL_TROUBLE_TAG_NAME);
    memcpy(at + name_at + sizeof HL_TROUBLE_TAG_NAME, text, length);
    self->output.buffer.count += size;
}

static bool close_writer(hl_sink *sink, hl_error *error) {
    writer *self = (writer *)sink;
    if (self->stream && !self->output.failed)
        write_trouble(self);
    bool ok = hl_output_fini(&self->output, error);
    hl_group_cursor_fini(&self->cursor);
    free(self->round.items);
    free(self->deltas.items);
    free(self->tails.items);
    free(self);
    return ok;
}

hl_sink *hl_hltrace_sink_new(const hl_output *output, int layout) {
    writer *self = hl_alloc(1, sizeof *self);
    self->sink = (hl_sink){put_slowly, flush, close_writer};
    self->output = *output;
    self->layout = layout;
    return &self->sink;
}
