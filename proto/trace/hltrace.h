/* One packet of Halide's own trace files, in either layout. A layout is named for the size of its header, 24 or 28. */
#pragma once

#include "proto/base/vec4.h"
#include "proto/trace/event.h"

/* Where each field is, in 32-bit words. The size is word 0. */
enum { HL_28_ID = 1, HL_28_TYPE, HL_28_KIND, HL_28_PARENT, HL_28_INDEX, HL_28_COORDS };
enum { HL_24_KIND = 1, HL_24_PARENT, HL_24_ID, HL_24_THREAD, HL_24_COORDS };
/* A 24-byte load or store has these in place of the id and the thread. */
enum { HL_24_INDEX = HL_24_ID, HL_24_TYPE = HL_24_THREAD };

/* The format has no ending, so a file that is not whole, yet ends with a run, gets one more packet: a tag with this
 * name, whose text is the stream's HL_NOTE_TROUBLE. No Func has a space in its name. */
#define HL_TROUBLE_TAG_NAME "hlive: incomplete"

typedef struct hl_packet {
    uint32_t size;
    uint8_t kind;
    hl_type type;
    uint16_t lanes;
    int32_t id, parent, thread, value_index; /* 0 where the layout has none. */
    uint32_t coord_count;
    uint32_t value_at, name_at, name_length, tag_at; /* From the packet's start. The coordinates follow the header. */
} hl_packet;

typedef enum hl_parse {
    HL_PARSE_OK,
    HL_PARSE_SHORT,     /* It may be a packet, once there are more bytes. */
    HL_PARSE_BAD,       /* It is no packet. */
    HL_PARSE_TOO_LARGE, /* It looks like one, beyond HL_MAX_PACKET. */
    HL_PARSE_TOO_WIDE,  /* It is one, beyond HL_MAX_DIMS. */
} hl_parse;

/* Strict, since a file has no other structure by which to tell packets from damage, or one layout from the other. */
hl_parse hl_packet_parse(int layout, const uint8_t *bytes, size_t available, hl_packet *packet);

/* Whether a packet that parses is more likely the wreck of one with text spliced into it: it has strings that Halide
 * would not write, and what follows it is no packet. */
bool hl_packet_is_wreck(int layout, const uint8_t *bytes, size_t available, const hl_packet *packet);

/* Finds the first place where packets start: one that is followed by another or, if `ended`, by the end of the bytes.
 * Returns its layout, or 0 if there is none yet; either way `*skip` bytes are no packets. */
int hl_packet_find(const uint8_t *bytes, size_t available, bool ended, size_t *skip);

static inline uint32_t hl_packet_type_word(hl_type type, uint16_t lanes) {
    return type.code | (uint32_t)type.bits << 8 | (uint32_t)lanes << 16;
}
