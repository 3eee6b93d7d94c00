#include "proto/trace/hltrace.h"

#include "proto/trace/value.h"

static bool read_header(int layout, const uint8_t *bytes, hl_packet *packet) {
    uint32_t words[7], type;
    memcpy(words, bytes, (size_t)layout);
    uint32_t kind = words[layout == 28 ? HL_28_KIND : HL_24_KIND];
    *packet = (hl_packet){.size = words[0], .kind = (uint8_t)kind};
    if (layout == 28) {
        type = words[HL_28_TYPE];
        packet->id = (int32_t)words[HL_28_ID];
        packet->parent = (int32_t)words[HL_28_PARENT];
        packet->value_index = (int32_t)words[HL_28_INDEX];
        packet->coord_count = words[HL_28_COORDS];
    } else {
        bool access = hl_is_access(kind);
        type = access ? words[HL_24_TYPE] : 0;
        packet->id = access ? 0 : (int32_t)words[HL_24_ID];
        packet->parent = (int32_t)words[HL_24_PARENT];
        packet->thread = kind == HL_BEGIN_TASK ? (int32_t)words[HL_24_THREAD] : 0;
        packet->value_index = access ? (int32_t)words[HL_24_INDEX] : 0;
        packet->coord_count = words[HL_24_COORDS];
    }
    packet->type = (hl_type){(uint8_t)type, (uint8_t)(type >> 8)};
    packet->lanes = (uint16_t)(type >> 16);
    if (kind > (layout == 28 ? HL_TAG : HL_END_TASK) || packet->size % 4 || packet->type.code > HL_BFLOAT)
        return false;
    return !hl_is_access(kind) || (hl_type_is_valid(packet->type) && packet->lanes && packet->value_index >= 0 &&
                                   packet->coord_count % packet->lanes == 0);
}

/* A few bytes of the program's output before a packet can pass for a huge size, with the rest of a header after it. */
static bool may_be_text(const uint8_t word[4]) {
    return !memchr(word, 0, 4) && !memchr(word, 0xff, 4);
}

hl_parse hl_packet_parse(int layout, const uint8_t *bytes, size_t available, hl_packet *packet) {
    if (available < (size_t)layout)
        return available && bytes[0] % 4 ? HL_PARSE_BAD : HL_PARSE_SHORT;
    if (!read_header(layout, bytes, packet))
        return HL_PARSE_BAD;
    uint64_t value_at = (uint64_t)layout + UINT64_C(4) * packet->coord_count;
    uint64_t name_at = value_at + packet->lanes * hl_type_bytes(packet->type);
    if (name_at + 2 > packet->size)
        return HL_PARSE_BAD;
    if (packet->size > HL_MAX_PACKET)
        return may_be_text(bytes) ? HL_PARSE_BAD : HL_PARSE_TOO_LARGE;
    if (packet->size > available)
        return HL_PARSE_SHORT;
    const uint8_t *end = bytes + packet->size;
    const uint8_t *name_end = memchr(bytes + name_at, 0, packet->size - name_at);
    const uint8_t *tag_end = name_end ? memchr(name_end + 1, 0, (size_t)(end - name_end - 1)) : NULL;
    if (!tag_end || end - tag_end > 4)
        return HL_PARSE_BAD;
    packet->value_at = (uint32_t)value_at;
    packet->name_at = (uint32_t)name_at;
    packet->tag_at = (uint32_t)(name_end + 1 - bytes);
    packet->name_length = packet->tag_at - 1 - packet->name_at;
    bool wide = hl_is_access(packet->kind) && packet->coord_count > (uint32_t)packet->lanes * HL_MAX_DIMS;
    return wide ? HL_PARSE_TOO_WIDE : HL_PARSE_OK;
}

bool hl_packet_is_wreck(int layout, const uint8_t *bytes, size_t available, const hl_packet *packet) {
    bool odd = !packet->name_length || (packet->kind != HL_TAG && bytes[packet->tag_at]);
    for (uint32_t i = 0; i < packet->name_length; i++)
        odd |= bytes[packet->name_at + i] < ' ';
    hl_packet next;
    return odd && hl_packet_parse(layout, bytes + packet->size, available - packet->size, &next) == HL_PARSE_BAD;
}

static hl_parse starts_packets(int layout, const uint8_t *bytes, size_t available, bool ended) {
    hl_packet first, second;
    hl_parse parse = hl_packet_parse(layout, bytes, available, &first);
    if (parse != HL_PARSE_OK || !first.name_length || hl_packet_is_wreck(layout, bytes, available, &first))
        return parse == HL_PARSE_SHORT && !ended ? HL_PARSE_SHORT : HL_PARSE_BAD;
    /* These two have so little freedom that they prove themselves, and text may well come after either. */
    if ((first.kind == HL_BEGIN_PIPELINE || first.kind == HL_END_PIPELINE) && !first.coord_count)
        return HL_PARSE_OK;
    parse = hl_packet_parse(layout, bytes + first.size, available - first.size, &second);
    return parse == HL_PARSE_SHORT ? (ended ? HL_PARSE_OK : parse) : parse == HL_PARSE_OK ? parse : HL_PARSE_BAD;
}

int hl_packet_find(const uint8_t *bytes, size_t available, bool ended, size_t *skip) {
    for (*skip = 0; *skip < available; ++*skip) {
        const uint8_t *at = bytes + *skip;
        size_t left = available - *skip;
        if (left >= 4 && (at[3] || at[0] % 4 || hl_value_read(at, 4) <= 24))
            continue;
        hl_parse new = starts_packets(24, at, left, ended), old = starts_packets(28, at, left, ended);
        if (new == HL_PARSE_OK || old == HL_PARSE_OK)
            return new == HL_PARSE_OK ? 24 : 28;
        if (new == HL_PARSE_SHORT || old == HL_PARSE_SHORT)
            break;
    }
    return 0;
}
