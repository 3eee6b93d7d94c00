#include "proto/trace/hltrace_read.h"

#include "proto/trace/hltrace_nest.h"
#include "proto/trace/span_find.h"

#include <stdlib.h>

enum { SHORT_NAME = sizeof(hl_vec4) };

/* Loads or stores that differ only in id, parent, coordinates and value. Nearly every packet is of one of the two sites
 * that followed the previous packet's before, and so is checked by three comparisons and never parsed. */
typedef struct site {
    /* The header's first and last 16 bytes, and the name's first, where the masks have bits. */
    hl_vec4 expected[3], masks[3];
    uint32_t size;                         /* 0 while unused. */
    uint32_t value_at, name_at, name_size; /* The last counts the NULs of the name and of the empty tag. */
    struct site *next[2];
    uint64_t epoch; /* The nest's, when the event's scope was found. */
    hl_event event;
} site;

struct hl_hltrace_reader {
    hl_stream *stream;
    int layout;
    bool announce;
    int32_t id;
    site *latest; /* `none` while something other than a packet is due. */
    site *ahead;  /* The latest that the finder has read. */
    hl_span_finder finder;
    hl_nest nest;
    hl_event event;
    int32_t numbers[2 * HL_MAX_DIMS];
    site none, sites[1024];
};

static hl_record_reader read_ahead;

hl_hltrace_reader *hl_hltrace_reader_new(hl_stream *stream, hl_wanted_values wanted_values) {
    hl_hltrace_reader *reader = hl_alloc(1, sizeof *reader);
    reader->stream = stream;
    reader->latest = reader->none.next[0] = reader->none.next[1] = &reader->none;
    reader->finder = (hl_span_finder){.read = read_ahead, .context = reader, .wanted_values = wanted_values};
    hl_nest_init(&reader->nest, stream);
    return reader;
}

void hl_hltrace_reader_free(hl_hltrace_reader *reader) {
    if (!reader)
        return;
    hl_span_finder_fini(&reader->finder);
    hl_nest_fini(&reader->nest);
    free(reader);
}

void hl_hltrace_set_layout(hl_hltrace_reader *reader, int layout) {
    if (reader->layout == layout)
        return;
    for (size_t i = 0; reader->layout && i < HL_COUNT(reader->sites); i++)
        reader->sites[i].size = 0;
    reader->layout = layout;
    reader->finder.id_at = layout == 28 ? HL_28_ID * sizeof(int32_t) : 0;
    reader->announce = true;
    reader->latest = &reader->none;
}

bool hl_hltrace_at_rest(const hl_hltrace_reader *reader) {
    return hl_nest_at_rest(&reader->nest);
}

/* As far as the start of the name tells. */
HL_INLINE bool looks_like(const site *known, const hl_cursor *in, int layout) {
    if (*(const uint32_t *)in->at != known->size || (size_t)known->size - 1 >= hl_cursor_left(in))
        return false;
    const uint8_t *tail = in->at + layout - sizeof(hl_vec4), *name = in->at + known->name_at;
    return hl_vec4_is_zero(((*(const hl_vec4 *)in->at ^ known->expected[0]) & known->masks[0]) |
                           ((*(const hl_vec4 *)tail ^ known->expected[1]) & known->masks[1]) |
                           ((*(const hl_vec4 *)name ^ known->expected[2]) & known->masks[2]));
}

HL_INLINE bool is_of_site(const hl_hltrace_reader *reader, const site *known, const hl_cursor *in) {
    if (!looks_like(known, in, reader->layout))
        return false;
    const uint8_t *name = in->at + known->name_at;
    return known->name_size <= SHORT_NAME ||
           (memcmp(name, hl_stream_name(reader->stream, known->event.name), known->name_size - 1) == 0 &&
            !name[known->name_size - 1]);
}

HL_INLINE site *expected_site(const hl_hltrace_reader *reader, const site *before, const hl_cursor *in) {
    if (is_of_site(reader, before->next[0], in))
        return before->next[0];
    return is_of_site(reader, before->next[1], in) ? before->next[1] : NULL;
}

/* The packet's site, or the one to make way for it. Each has two places, so busy ones seldom push each other out. */
static site *look_up_site(hl_hltrace_reader *reader, const hl_cursor *in, const hl_packet *packet) {
    uint64_t traits = (uint64_t)packet->size << 40 ^ (uint64_t)packet->value_index << 8 ^ packet->kind;
    size_t at = hl_mix(hl_hash(in->at + packet->name_at, packet->name_length) ^ traits) % HL_COUNT(reader->sites);
    site *one = &reader->sites[at], *other = &reader->sites[at ^ 1];
    if (is_of_site(reader, one, in))
        return one;
    return is_of_site(reader, other, in) || (one->size && (!other->size || other->epoch < one->epoch)) ? other : one;
}

static void link_sites(hl_hltrace_reader *reader, site *before, site *known) {
    if (before != &reader->none) {
        before->next[1] = before->next[0];
        before->next[0] = known;
    }
}

HL_INLINE int32_t parent_of(const uint8_t *packet, int layout) {
    return ((const int32_t *)packet)[layout == 28 ? HL_28_PARENT : HL_24_PARENT];
}

/* Whether the site's event has the packet's scope already. */
HL_INLINE bool is_placed(const hl_hltrace_reader *reader, const site *known, const uint8_t *packet, int layout) {
    return known->event.parent == parent_of(packet, layout) && known->epoch == reader->nest.epoch;
}

static void place(hl_hltrace_reader *reader, site *known, const uint8_t *packet) {
    known->event.parent = parent_of(packet, reader->layout);
    hl_nest_place(&reader->nest, reader->layout, &known->event);
    known->epoch = reader->nest.epoch;
}

/* Makes the site's event that of the packet, with its lanes listed. */
HL_INLINE hl_event *point_at(const hl_hltrace_reader *reader, site *known, const uint8_t *packet, int layout) {
    hl_event *access = &known->event;
    access->id = layout == 28 ? ((const int32_t *)packet)[HL_28_ID] : (int32_t)((uint32_t)reader->id + 1);
    access->coords = (const int32_t *)(packet + layout);
    access->strides = NULL;
    access->value = packet + known->value_at;
    return access;
}

static hl_access_record read_ahead(void *context, const uint8_t *at, const uint8_t *end) {
    hl_hltrace_reader *reader = context;
    hl_cursor in = hl_cursor_over(at, (size_t)(end - at));
    site *known = is_of_site(reader, reader->latest, &in) ? reader->latest : expected_site(reader, reader->ahead, &in);
    if (!known) {
        hl_packet packet;
        if (hl_packet_parse(reader->layout, at, hl_cursor_left(&in), &packet) != HL_PARSE_OK ||
            !hl_is_access(packet.kind) || hl_packet_is_wreck(reader->layout, at, hl_cursor_left(&in), &packet) ||
            !is_of_site(reader, known = look_up_site(reader, &in, &packet), &in))
            return (hl_access_record){0};
        link_sites(reader, reader->ahead, known);
    }
    if (!is_placed(reader, known, at, reader->layout)) {
        if (reader->layout == 28 && !hl_nest_is_settled(&reader->nest, known->event.name, parent_of(at, 28)))
            return (hl_access_record){0};
        place(reader, known, at);
    }
    reader->ahead = known;
    return (hl_access_record){point_at(reader, known, at, reader->layout), known->size,
                              known->name_at + known->name_size};
}

static HL_NOINLINE hl_read give_strides(hl_hltrace_reader *reader, hl_event *vector) {
    if (hl_find_strides(vector->coords, vector->dims, vector->lanes, reader->numbers)) {
        vector->coords = reader->numbers;
        vector->strides = reader->numbers + vector->dims;
    }
    return HL_READ_EVENT;
}

HL_INLINE hl_read take_access(hl_hltrace_reader *reader, site *known, hl_cursor *in, int layout,
                              const hl_event **event) {
    hl_event *access = point_at(reader, known, in->at, layout);
    *event = access;
    in->at += known->size;
    reader->latest = known;
    reader->id = access->id;
    reader->stream->packets++;
    hl_span_finder_pass(&reader->finder);
    return access->lanes > 1 ? give_strides(reader, access) : HL_READ_EVENT;
}

static hl_read take_group_or_access(hl_hltrace_reader *reader, site *known, hl_cursor *in, uint64_t groups_until,
                                    const hl_event **event) {
    uint64_t packets = reader->stream->packets;
    if (!is_placed(reader, known, in->at, reader->layout))
        place(reader, known, in->at);
    reader->latest = reader->ahead = known;
    const hl_event *group = NULL;
    if (hl_span_finder_is_due(&reader->finder, groups_until))
        group =
            hl_find_group(&reader->finder, in, point_at(reader, known, in->at, reader->layout), packets, groups_until);
    if (!group)
        return take_access(reader, known, in, reader->layout, event);
    reader->latest = reader->ahead;
    reader->id = (int32_t)((uint32_t)group->id + (uint32_t)group->count - 1);
    reader->stream->packets += group->count;
    *event = group;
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

static hl_read read_access(hl_hltrace_reader *reader, hl_cursor *in, const hl_packet *packet, uint64_t groups_until,
                           const hl_event **event, hl_error *error) {
    site *known = look_up_site(reader, in, packet);
    if (!is_of_site(reader, known, in) && !learn_site(reader, known, in->at, packet, error))
        return HL_READ_FAILED;
    link_sites(reader, reader->latest, known);
    const char *tag = (const char *)in->at + packet->tag_at;
    take_group_or_access(reader, known, in, *tag ? 0 : groups_until, event);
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
    reader->finder.pause = 0;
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

static HL_NOINLINE hl_read read_any(hl_hltrace_reader *reader, hl_cursor *in, uint64_t groups_until,
                                    const hl_event **event, hl_error *error) {
    site *known = expected_site(reader, reader->latest, in);
    if (known)
        return take_group_or_access(reader, known, in, groups_until, event);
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
        return hl_is_access(packet.kind) ? read_access(reader, in, &packet, groups_until, event, error)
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

/* A single access that holds no surprise takes no call. */
HL_INLINE hl_read read_layout(hl_hltrace_reader *reader, hl_cursor *in, uint64_t groups_until, const hl_event **event,
                              hl_error *error, int layout) {
    site *known = reader->latest->next[0];
    if (!hl_span_finder_is_due(&reader->finder, groups_until) &&
        (looks_like(known, in, layout) || looks_like(known = reader->latest->next[1], in, layout)) &&
        known->name_size <= SHORT_NAME && is_placed(reader, known, in->at, layout))
        return take_access(reader, known, in, layout, event);
    return read_any(reader, in, groups_until, event, error);
}

hl_read hl_hltrace_read(hl_hltrace_reader *reader, hl_cursor *in, uint64_t groups_until, const hl_event **event,
                        hl_error *error) {
    return reader->layout == 28 ? read_layout(reader, in, groups_until, event, error, 28)
                                : read_layout(reader, in, groups_until, event, error, 24);
}
