#include "proto/trace/hltrace_read.h"

#include <stdlib.h>

typedef hl_packet_site site;

enum { SHORT_NAME = sizeof(hl_vec4) };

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
    for (size_t i = 0; reader->layout && i < HL_COUNT(reader->sites); i++)
        reader->sites[i].size = 0;
    reader->layout = layout;
    reader->announce = true;
    reader->latest = &reader->none;
}

bool hl_hltrace_at_rest(const hl_hltrace_reader *reader) {
    return hl_nest_at_rest(&reader->nest);
}

void hl_hltrace_find_strides(hl_hltrace_reader *reader, hl_event *vector) {
    const uint32_t *row = (const uint32_t *)vector->coords;
    unsigned lanes = vector->lanes, dims = vector->dims;
    hl_vec4 off = {0};
    uint32_t odd_off = 0;
    for (unsigned dim = 0; dim < dims; dim++, row += lanes) {
        uint32_t base = row[0], stride = row[1] - base;
        hl_vec4 expected = {base, base + stride, base + 2 * stride, base + 3 * stride}, four;
        unsigned lane = 0;
        for (; lane + 4 <= lanes; lane += 4, expected += 4 * stride) {
            memcpy(&four, row + lane, sizeof four);
            off |= four ^ expected;
        }
        for (; lane < lanes; lane++)
            odd_off |= row[lane] ^ (base + lane * stride);
        reader->bases[dim] = (int32_t)base;
        reader->strides[dim] = (int32_t)stride;
    }
    vector->strides = odd_off || !hl_vec4_is_zero(off) ? NULL : reader->strides;
    if (vector->strides)
        vector->coords = reader->bases;
}

static bool is_of_site(const hl_hltrace_reader *reader, const site *known, const hl_cursor *in) {
    if (!hl_site_fits(known, in, reader->layout))
        return false;
    const uint8_t *name = in->at + known->name_at;
    return known->name_size <= SHORT_NAME ||
           (memcmp(name, hl_stream_name(reader->stream, known->event.name), known->name_size - 1) == 0 &&
            !name[known->name_size - 1]);
}

static hl_read take_access(hl_hltrace_reader *reader, site *known, hl_cursor *in, const hl_event **event) {
    hl_event *access = &known->event;
    int32_t parent = hl_packet_parent(in, reader->layout);
    if (parent != access->parent || known->epoch != reader->nest.epoch) {
        access->parent = parent;
        hl_nest_place(&reader->nest, reader->layout, access);
        known->epoch = reader->nest.epoch;
    }
    hl_site_take(reader, known, in, reader->layout);
    if (access->lanes > 1)
        hl_hltrace_find_strides(reader, access);
    *event = access;
    return HL_READ_EVENT;
}

static void set_pattern(site *known, const uint8_t *bytes, int layout) {
    uint32_t mask[7];
    memset(mask, 0xff, sizeof mask);
    mask[layout == 28 ? HL_28_PARENT : HL_24_PARENT] = 0;
    if (layout == 28)
        mask[HL_28_ID] = 0;
    size_t piece = sizeof(hl_vec4), tail_at = (size_t)layout - piece;
    memcpy(&known->expected[0], bytes, piece);
    memcpy(&known->masks[0], mask, piece);
    memcpy(&known->expected[1], bytes + tail_at, piece);
    memcpy(&known->masks[1], (const uint8_t *)mask + tail_at, piece);
    memcpy(&known->expected[2], bytes + known->name_at, HL_MIN(known->name_size, piece));
    memset(&known->masks[2], 0xff, HL_MIN(known->name_size, piece));
}

static bool learn_site(hl_hltrace_reader *reader, site *known, const uint8_t *bytes, const hl_packet *packet,
                       hl_error *error) {
    uint32_t name;
    if (!hl_stream_add_name(reader->stream, (const char *)bytes + packet->name_at, packet->name_length, &name, error))
        return false;
    *known = (site){
        .size = packet->size,
        .value_at = packet->value_at,
        .name_at = packet->name_at,
        .name_size = packet->name_length + 2,
        .next = {&reader->none, &reader->none},
        .event = {.kind = packet->kind,
                  .type = packet->type,
                  .lanes = packet->lanes,
                  .dims = (uint16_t)(packet->coord_count / packet->lanes),
                  .name = name,
                  .value_index = packet->value_index},
    };
    set_pattern(known, bytes, reader->layout);
    return true;
}

static hl_read read_access(hl_hltrace_reader *reader, hl_cursor *in, const hl_packet *packet, const hl_event **event,
                           hl_error *error) {
    uint64_t traits = (uint64_t)packet->size << 40 ^ (uint64_t)packet->value_index << 8 ^ packet->kind;
    size_t at = hl_mix(hl_hash(in->at + packet->name_at, packet->name_length) ^ traits) % HL_COUNT(reader->sites);
    /* Two places for each, so that two busy sites seldom push each other out. */
    site *known = &reader->sites[at], *other = &reader->sites[at ^ 1];
    if (!is_of_site(reader, known, in)) {
        bool found = is_of_site(reader, other, in);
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
    take_access(reader, known, in, event);
    if (*tag) {
        known->event.text = tag;
        known->size = 0;
    }
    return HL_READ_EVENT;
}

static hl_read read_other(hl_hltrace_reader *reader, hl_cursor *in, const hl_packet *packet, hl_error *error) {
    const char *tag = (const char *)in->at + packet->tag_at;
    const char *name = (const char *)in->at + packet->name_at;
    hl_event *event = &reader->event;
    if (packet->kind == HL_TAG && strcmp(name, HL_TROUBLE_TAG_NAME) == 0) {
        in->at += packet->size;
        return hl_stream_add_note(reader->stream, HL_NOTE_TROUBLE, tag, event, error) ? HL_READ_EVENT : HL_READ_FAILED;
    }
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
    return hl_stream_add_note(reader->stream, HL_NOTE_LAYOUT, reader->layout == 28 ? "28" : "24", &reader->event,
                              error);
}

hl_read hl_hltrace_read(hl_hltrace_reader *reader, hl_cursor *in, const hl_event **event, hl_error *error) {
    for (size_t i = 0; i < HL_COUNT(reader->latest->next); i++)
        if (is_of_site(reader, reader->latest->next[i], in))
            return take_access(reader, reader->latest->next[i], in, event);
    *event = &reader->event;
    if (reader->announce)
        return announce_layout(reader, error) ? HL_READ_EVENT : HL_READ_FAILED;
    if (reader->nest.reopening.count)
        return hl_nest_reopen(&reader->nest, &reader->event, error) ? HL_READ_EVENT : HL_READ_FAILED;
    hl_packet packet;
    switch (hl_packet_parse(reader->layout, in->at, hl_cursor_left(in), &packet)) {
    case HL_PARSE_OK:
        if (hl_packet_is_wreck(reader->layout, in->at, hl_cursor_left(in), &packet))
            return HL_READ_DAMAGED;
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
