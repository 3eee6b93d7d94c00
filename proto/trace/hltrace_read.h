/* Turns the packets of an .hltrace into events. The caller owns the bytes, and deals with damage. */
#pragma once

#include "proto/base/bytes.h"
#include "proto/trace/hltrace.h"
#include "proto/trace/hltrace_nest.h"

/* So many bytes past the cursor's end must be readable. */
enum { HL_HLTRACE_SLACK = 32 };

typedef enum hl_read {
    HL_READ_EVENT,
    HL_READ_SHORT,   /* More bytes are needed. */
    HL_READ_DAMAGED, /* There is no packet at the cursor. */
    HL_READ_FAILED,  /* A limit was passed. */
} hl_read;

/* Loads or stores that differ only in id, parent, coordinates and value. Nearly every packet is of one of the two sites
 * that followed the previous packet's before, and so is checked by three comparisons and never parsed. */
typedef struct hl_packet_site {
    /* The header's first and last 16 bytes, and the name's first, where the masks have bits. */
    hl_vec4 expected[3], masks[3];
    uint32_t size;                         /* 0 while unused. */
    uint32_t value_at, name_at, name_size; /* The last counts the NULs of the name and of the empty tag. */
    struct hl_packet_site *next[2];
    uint64_t epoch;
    hl_event event;
} hl_packet_site;

typedef struct hl_hltrace_reader {
    hl_stream *stream;
    int layout;
    bool announce;
    int32_t id;
    hl_packet_site *latest; /* `none` while something other than a packet is due. */
    hl_nest nest;
    hl_event event;
    int32_t bases[HL_MAX_DIMS], strides[HL_MAX_DIMS];
    hl_packet_site none, sites[1024];
} hl_hltrace_reader;

hl_hltrace_reader *hl_hltrace_reader_new(hl_stream *stream);
void hl_hltrace_reader_free(hl_hltrace_reader *reader);

/* Call before the first packet, and wherever the layout may have changed. If it has, the next event is a note. */
void hl_hltrace_set_layout(hl_hltrace_reader *reader, int layout);
/* The cursor is at a multiple of four in memory. The event is applied to the stream, and points into the bytes. */
hl_read hl_hltrace_read(hl_hltrace_reader *reader, hl_cursor *in, const hl_event **event, hl_error *error);
/* Whether a whole file could end here. */
bool hl_hltrace_at_rest(const hl_hltrace_reader *reader);

/* The rest is the quick path, which is here so that it can be the whole of its caller. */

HL_INLINE bool hl_site_fits(const hl_packet_site *site, const hl_cursor *in, int layout) {
    if (*(const uint32_t *)in->at != site->size || (size_t)site->size - 1 >= hl_cursor_left(in))
        return false;
    hl_vec4 head, tail, name;
    memcpy(&head, in->at, sizeof head);
    memcpy(&tail, in->at + layout - sizeof tail, sizeof tail);
    memcpy(&name, in->at + site->name_at, sizeof name);
    return hl_vec4_is_zero(((head ^ site->expected[0]) & site->masks[0]) |
                           ((tail ^ site->expected[1]) & site->masks[1]) |
                           ((name ^ site->expected[2]) & site->masks[2]));
}

HL_INLINE void hl_site_take(hl_hltrace_reader *reader, hl_packet_site *site, hl_cursor *in, int layout) {
    const uint8_t *at = in->at;
    const int32_t *words = (const int32_t *)at;
    site->event.id = reader->id = layout == 28 ? words[HL_28_ID] : (int32_t)((uint32_t)reader->id + 1);
    site->event.coords = words + layout / 4;
    site->event.value = at + site->value_at;
    in->at = at + site->size;
    reader->latest = site;
    reader->stream->packets++;
}

HL_INLINE int32_t hl_packet_parent(const hl_cursor *in, int layout) {
    return ((const int32_t *)in->at)[layout == 28 ? HL_28_PARENT : HL_24_PARENT];
}

/* Reads an access that holds no surprise, or returns NULL and leaves it to hl_hltrace_read. `layout` is the reader's.
 * A vector must then go through hl_hltrace_find_strides. */
HL_INLINE hl_event *hl_hltrace_read_quickly(hl_hltrace_reader *reader, hl_cursor *in, int layout) {
    hl_packet_site *site = reader->latest->next[0];
    if (!hl_site_fits(site, in, layout) && !hl_site_fits(site = reader->latest->next[1], in, layout))
        return NULL;
    if (HL_UNLIKELY(site->epoch != reader->nest.epoch || site->event.parent != hl_packet_parent(in, layout) ||
                    site->name_size > sizeof(hl_vec4)))
        return NULL;
    hl_site_take(reader, site, in, layout);
    return &site->event;
}

void hl_hltrace_find_strides(hl_hltrace_reader *reader, hl_event *vector);
