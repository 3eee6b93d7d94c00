#include "proto/wire/wire.h"

static const char magic[4] = {'H', 'L', 'W', 'P'};

static bool has_text(hl_message_type type) {
    return type == HL_MESSAGE_REFUSED || type == HL_MESSAGE_END || type == HL_MESSAGE_HELLO;
}

static bool has_filter(hl_message_type type) {
    return type == HL_MESSAGE_HELLO || type == HL_MESSAGE_FILTER;
}

static bool has_payload(hl_message_type type) {
    return type == HL_MESSAGE_SNAPSHOT || type == HL_MESSAGE_BATCHES;
}

static void write_filter(const hl_filter *filter, hl_bytes *out) {
    for (const char *glob = filter->globs; *glob; glob += strlen(glob) + 1)
        hl_bytes_text_add(out, glob);
    hl_bytes_text_add(out, "");
    hl_bytes_varint(out, filter->region.dims);
    for (uint32_t d = 0; d < filter->region.dims; d++) {
        hl_bytes_signed(out, filter->region.first[d]);
        hl_bytes_signed(out, filter->region.last[d]);
    }
}

static int32_t read_bound(hl_cursor *in) {
    int64_t bound = hl_cursor_signed(in);
    in->bad |= bound < INT32_MIN || bound > INT32_MAX;
    return in->bad ? 0 : (int32_t)bound;
}

static void read_filter(hl_cursor *in, hl_filter *filter) {
    hl_error unfit;
    for (const char *glob; *(glob = hl_cursor_text(in));)
        in->bad |= !hl_filter_add_func(filter, glob, &unfit);
    filter->region.dims = hl_cursor_below(in, HL_MAX_DIMS + 1);
    for (uint32_t d = 0; d < filter->region.dims; d++) {
        filter->region.first[d] = read_bound(in);
        filter->region.last[d] = read_bound(in);
    }
}

static void write_capture(const hl_capture *capture, hl_bytes *out) {
    hl_bytes_varint(out, capture->level);
    hl_bytes_varint(out, capture->count);
    for (uint32_t i = 0; i < capture->count; i++)
        hl_bytes_varint(out, capture->runs[i]);
}

static void read_capture(hl_cursor *in, hl_capture *capture) {
    capture->level = hl_cursor_below(in, HL_CAPTURE_LEVEL_COUNT);
    capture->count = hl_cursor_below(in, HL_MAX_CAPTURES + 1);
    for (uint32_t i = 0; i < capture->count; i++) {
        capture->runs[i] = hl_cursor_below(in, HL_MAX_CAPTURE_RUN + UINT32_C(1));
        in->bad |= !capture->runs[i];
    }
}

void hl_wire_write(const hl_message *message, hl_bytes *out) {
    out->count = 0;
    hl_bytes_add(out, magic, sizeof magic);
    hl_bytes_byte(out, HL_WIRE_VERSION);
    hl_bytes_byte(out, message->type);
    if (has_text(message->type))
        hl_bytes_text_add(out, message->text ? message->text : "");
    if (message->type == HL_MESSAGE_HELLO)
        hl_bytes_byte(out, message->lossless);
    if (message->type == HL_MESSAGE_SNAPSHOT)
        hl_bytes_varint(out, message->ping_ms);
    if (has_filter(message->type))
        write_filter(&message->filter, out);
    if (message->type == HL_MESSAGE_CAPTURE)
        write_capture(&message->capture, out);
    if (has_payload(message->type))
        hl_bytes_add(out, message->payload.at, hl_cursor_left(&message->payload));
}

bool hl_wire_read(const void *bytes, size_t size, hl_message *message, hl_error *error) {
    hl_cursor in = hl_cursor_over(bytes, size);
    const uint8_t *start = hl_cursor_take(&in, sizeof magic);
    unsigned version = hl_cursor_byte(&in), type = hl_cursor_byte(&in);
    if (in.bad || memcmp(start, magic, sizeof magic) != 0)
        return hl_fail(error, "the peer does not speak hlive's protocol");
    if (version != HL_WIRE_VERSION && type != HL_MESSAGE_REFUSED)
        return hl_fail(error,
                       "one end speaks version %u of hlive's protocol and the other version %d; use the same "
                       "release of hlive at both",
                       version, HL_WIRE_VERSION);
    if (type >= HL_MESSAGE_TYPE_COUNT)
        return hl_fail(error, "the peer sent a message of unknown type %u", type);
    *message = (hl_message){.type = type, .text = has_text(type) ? hl_cursor_text(&in) : ""};
    if (type == HL_MESSAGE_HELLO)
        message->lossless = hl_cursor_below(&in, 2);
    if (type == HL_MESSAGE_SNAPSHOT) {
        message->ping_ms = hl_cursor_below(&in, HL_MAX_PING_MS + 1);
        in.bad |= message->ping_ms < HL_PING_MS;
    }
    if (has_filter(type))
        read_filter(&in, &message->filter);
    if (type == HL_MESSAGE_CAPTURE)
        read_capture(&in, &message->capture);
    if (has_payload(type))
        message->payload = in;
    if (in.bad || (!has_payload(type) && hl_cursor_left(&in)))
        return hl_fail(error, "the peer sent a damaged message");
    return true;
}

void hl_wire_add_batch(hl_bytes *out, const hl_bytes *batch) {
    hl_bytes_varint(out, batch->count);
    hl_bytes_add(out, batch->items, batch->count);
}

hl_cursor hl_wire_next_batch(hl_cursor *payload) {
    uint64_t size = hl_cursor_varint(payload);
    const uint8_t *bytes = hl_cursor_take(payload, size);
    return payload->bad ? (hl_cursor){.bad = true} : hl_cursor_over(bytes, size);
}
