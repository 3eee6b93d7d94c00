#include "proto/hltrace_read.h"

#include "proto/hltrace_nest.h"

#include <stdlib.h>

enum { SITES = 1024, SHORT_NAME = 16 };

/* Loads or stores that differ only in id, parent, coordinates and value. Nearly every packet is of one of the two sites
 * that followed the previous packet's before, and so is checked by a few comparisons and never parsed. */
typedef struct site {
    uint32_t size; /* 0 while unused. */
    uint32_t type, index, coord_count, kind;
    uint32_t value_at, name_at, name_size; /* The last counts the NULs of the name and of the empty tag. */
    uint64_t name_words[2], name_masks[2];
    const char *name;
    struct site *next[2];
    uint64_t epoch;
    hl_event event;
} site;

struct hl_hltrace_reader {
    hl_stream *stream;
    int layout;
    bool announce;
    int32_t id;
    site *latest; /* `none` while something other than a packet is due. */
    hl_nest nest;
    hl_event event;
    int32_t bases[HL_MAX_DIMS], strides[HL_MAX_DIMS];
    site none;
    site sites[SITES];
};

hl_hltrace_reader *hl_hltrace_reader_new(hl_stream *stream) {
    hl_hltrace_reader *reader = hl_alloc(1, sizeof *reader);
    reader->stream = stream;
    reader->latest = reader->none.next[0] = reader->none.next[1] = &reader->none;
    hl_nest_init(&reader->nest, stream);
    return reader;
}

void hl_hltrace_reader_free(hl_hltrace_reader *reader) {
    if (reader)
        hl_nest_fini(&reader->nest);
    free(reader);
}

void hl_hltrace_set_layout(hl_hltrace_reader *reader, int layout) {
    if (reader->layout == layout)
        return;
    for (size_t i = 0; reader->layout && i < SITES; i++)
        reader->sites[i].size = 0;
    reader->layout = layout;
    reader->announce = true;
    reader->latest = &reader->none;
}

bool hl_hltrace_at_rest(const hl_hltrace_reader *reader) {
    return hl_nest_at_rest(&reader->nest);
}

typedef uint32_t four_lanes __attribute__((vector_size(16), aligned(4), may_alias));

static void find_strides(hl_hltrace_reader *reader, hl_event *access) {
    const uint32_t *row = (const uint32_t *)access->coords;
    unsigned lanes = access->lanes;
    four_lanes off = {0};
    for (unsigned dim = 0; dim < access->dims; dim++, row += lanes) {
        uint32_t base = row[0], stride = row[1] - base;
        four_lanes expected = {base, base + stride, base + 2 * stride, base + 3 * stride};
        unsigned lane = 0;
        for (; lane + 4 <= lanes; lane += 4, expected += 4 * stride)
            off |= *(const four_lanes *)(row + lane) ^ expected;
        for (; lane < lanes; lane++)
            off[0] |= row[lane] ^ (base + lane * stride);
        reader->bases[dim] = (int32_t)base;
        reader->strides[dim] = (int32_t)stride;
    }
    access->strides = off[0] | off[1] | off[2] | off[3] ? NULL : reader->strides;
    if (access->strides)
        access->coords = reader->bases;
}

HL_INLINE bool is_of_site(const site *known, const hl_cursor *in, int layout) {
    const uint32_t *words = (const uint32_t *)in->at;
    if (words[0] != known->size || words[layout == 28 ? HL_28_KIND : HL_24_KIND] != known->kind ||
        (size_t)known->size - 1 >= hl_cursor_left(in))
        return false;
    uint64_t name[2];
    memcpy(name, in->at + known->name_at, sizeof name);
    uint64_t off = ((name[0] ^ known->name_words[0]) & known->name_masks[0]) |
                   ((name[1] ^ known->name_words[1]) & known->name_masks[1]) |
                   (words[layout == 28 ? HL_28_TYPE : HL_24_TYPE] ^ known->type) |
                   (words[layout == 28 ? HL_28_INDEX : HL_24_INDEX] ^ known->index) |
                   (words[layout == 28 ? HL_28_COORDS : HL_24_COORDS] ^ known->coord_count);
    if (off)
        return false;
    return HL_LIKELY(known->name_size <= SHORT_NAME) ||
           (memcmp(in->at + known->name_at, known->name, known->name_size - 1) == 0 &&
            !in->at[known->name_at + known->name_size - 1]);
}

HL_INLINE hl_read take_access(hl_hltrace_reader *reader, site *known, hl_cursor *in, int layout, const hl_event **out) {
    const int32_t *words = (const int32_t *)in->at;
    hl_event *access = &known->event;
    int32_t parent = words[layout == 28 ? HL_28_PARENT : HL_24_PARENT];
    access->id = reader->id = layout == 28 ? words[HL_28_ID] : (int32_t)((uint32_t)reader->id + 1);
    access->coords = words + layout / 4;
    access->value = in->at + known->value_at;
    in->at += known->size;
    reader->latest = known;
    *out = access;
    if (HL_UNLIKELY(parent != access->parent || known->epoch != reader->nest.epoch)) {
        access->parent = parent;
        hl_nest_place(&reader->nest, layout, access);
        known->epoch = reader->nest.epoch;
    }
    reader->stream->packets++;
    if (access->lanes > 1)
        find_strides(reader, access);
    return HL_READ_EVENT;
}

static bool learn_site(hl_hltrace_reader *reader, site *known, const uint8_t *bytes, const hl_packet *packet,
                       hl_error *error) {
    uint32_t name;
    if (!hl_stream_add_name(reader->stream, (const char *)bytes + packet->name_at, packet->name_length, &name, error))
        return false;
    *known = (site){
        .size = packet->size,
        .type = hl_packet_type_word(packet->type, packet->lanes),
        .index = (uint32_t)packet->value_index,
        .coord_count = packet->coord_count,
        .kind = packet->kind,
        .value_at = packet->value_at,
        .name_at = packet->name_at,
        .name_size = packet->name_length + 2,
        .name = hl_stream_name(reader->stream, name),
        .next = {&reader->none, &reader->none},
        .event = {.kind = packet->kind,
                  .type = packet->type,
                  .lanes = packet->lanes,
                  .dims = (uint16_t)(packet->coord_count / packet->lanes),
                  .name = name,
                  .value_index = packet->value_index},
    };
    memcpy(known->name_words, bytes + packet->name_at, HL_MIN(known->name_size, SHORT_NAME));
    memset(known->name_masks, 0xff, HL_MIN(known->name_size, SHORT_NAME));
    return true;
}

static hl_read read_access(hl_hltrace_reader *reader, hl_cursor *in, const hl_packet *packet, const hl_event **event,
                           hl_error *error) {
    uint64_t traits = (uint64_t)packet->size << 40 ^ (uint64_t)packet->value_index << 8 ^ packet->kind;
    size_t at = hl_mix(hl_hash(in->at + packet->name_at, packet->name_length) ^ traits) % SITES;
    /* Two places for each, so that two busy sites seldom push each other out. */
    site *known = &reader->sites[at], *other = &reader->sites[at ^ 1];
    if (!is_of_site(known, in, reader->layout)) {
        bool found = is_of_site(other, in, reader->layout);
        if (found || (known->size && (!other->size || other->epoch < known->epoch)))
            known = other;
        if (!found && !learn_site(reader, known, in->at, packet, error))
            return HL_READ_FAILED;
    }
    if (reader->latest != &reader->none) {
        reader->latest->next[1] = reader->latest->next[0];
        reader->latest->next[0] = known;
    }
    const char *tag = (const char *)in->at + packet->tag_at;
    take_access(reader, known, in, reader->layout, event);
    if (*tag) {
        known->event.text = tag;
        known->size = 0;
    }
    return HL_READ_EVENT;
}

static hl_read read_other(hl_hltrace_reader *reader, hl_cursor *in, const hl_packet *packet, hl_error *error) {
    const char *tag = (const char *)in->at + packet->tag_at;
    hl_event *event = &reader->event;
    *event = (hl_event){
        .kind = packet->kind,
        .type = packet->type,
        .lanes = packet->lanes,
        .value_index = packet->value_index,
        .id = reader->id = packet->id,
        .parent = packet->parent,
        .coord_count = packet->coord_count,
        .coords = (const int32_t *)(in->at + reader->layout),
        .value = packet->name_at > packet->value_at ? in->at + packet->value_at : NULL,
        .text = *tag || packet->kind == HL_TAG ? tag : NULL,
    };
    const char *name = (const char *)in->at + packet->name_at;
    if (!hl_stream_add_name(reader->stream, name, packet->name_length, &event->name, error) ||
        (packet->thread &&
         !hl_stream_add_thread(reader->stream, (hl_thread){0, packet->thread}, &event->thread, error)) ||
        !hl_nest_apply(&reader->nest, reader->layout, event, error))
        return HL_READ_FAILED;
    in->at += packet->size;
    if (reader->nest.reopening.count)
        reader->latest = &reader->none;
    return HL_READ_EVENT;
}

static bool announce_layout(hl_hltrace_reader *reader, hl_error *error) {
    reader->announce = false;
    reader->event = (hl_event){.kind = HL_NOTE, .text = reader->layout == 28 ? "28" : "24"};
    return hl_stream_add_name(reader->stream, HL_NOTE_LAYOUT, strlen(HL_NOTE_LAYOUT), &reader->event.name, error) &&
           hl_stream_apply(reader->stream, &reader->event, error);
}

static HL_NOINLINE hl_read read_slowly(hl_hltrace_reader *reader, hl_cursor *in, const hl_event **event,
                                       hl_error *error) {
    *event = &reader->event;
    if (reader->announce)
        return announce_layout(reader, error) ? HL_READ_EVENT : HL_READ_FAILED;
    if (reader->nest.reopening.count)
        return hl_nest_reopen(&reader->nest, &reader->event, error) ? HL_READ_EVENT : HL_READ_FAILED;
    hl_packet packet;
    switch (hl_packet_parse(reader->layout, in->at, hl_cursor_left(in), &packet)) {
    case HL_PARSE_OK:
        return hl_is_access(packet.kind) ? read_access(reader, in, &packet, event, error)
                                         : read_other(reader, in, &packet, error);
    case HL_PARSE_SHORT:
        return HL_READ_SHORT;
    case HL_PARSE_TOO_LARGE:
        hl_fail(error, "a packet of %u bytes, and the limit is %d", packet.size, HL_MAX_PACKET);
        return HL_READ_FAILED;
    case HL_PARSE_TOO_WIDE:
        hl_fail(error, "a Func of %u dimensions, and the limit is %d", packet.coord_count / packet.lanes, HL_MAX_DIMS);
        return HL_READ_FAILED;
    default:
        return HL_READ_DAMAGED;
    }
}

HL_INLINE hl_read read_packet(hl_hltrace_reader *reader, hl_cursor *in, int layout, const hl_event **event,
                              hl_error *error) {
    site *known = reader->latest->next[0];
    if (!is_of_site(known, in, layout)) {
        known = reader->latest->next[1];
        if (HL_UNLIKELY(!is_of_site(known, in, layout)))
            return read_slowly(reader, in, event, error);
    }
    return take_access(reader, known, in, layout, event);
}

hl_read hl_hltrace_read(hl_hltrace_reader *reader, hl_cursor *in, const hl_event **event, hl_error *error) {
    return reader->layout == 28 ? read_packet(reader, in, 28, event, error) : read_packet(reader, in, 24, event, error);
}
