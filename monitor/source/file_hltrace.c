/* Reads an .hltrace past damage, and up to where it was cut. */
#include "monitor/source/file_parts.h"

#include "proto/trace/hltrace_read.h"

#include <inttypes.h>

static const char no_packets[] = "packets (the program's own output?)";

static hl_next finish(hl_file *file) {
    uint64_t packets = file->source.stream.packets;
    if (hl_cursor_left(&file->bytes.window))
        hl_file_warn(
            file, "is cut short: it ends within a packet that starts at byte %" PRIu64 ", after %" PRIu64 " whole ones",
            hl_file_bytes_offset(&file->bytes), packets);
    else if (packets && !hl_hltrace_at_rest(file->hltrace))
        hl_file_warn(file, "is cut short, or its program stopped: it ends within a run, after %" PRIu64 " packets",
                     packets);
    return hl_file_finish(file);
}

/* Whether packets go on at the window's start. */
static bool pass_damage(hl_file *file) {
    hl_cursor *window = &file->bytes.window;
    size_t skip;
    int layout = hl_packet_find(window->at, hl_cursor_left(window), file->bytes.ended, &skip);
    window->at += skip;
    if (layout || file->bytes.ended)
        hl_file_end_damage(file, no_packets);
    if (layout) {
        hl_hltrace_set_layout(file->hltrace, layout);
        if ((uintptr_t)window->at % 4)
            hl_file_bytes_align(&file->bytes);
    }
    return layout;
}

/* At the end of the file, what seemed the start of a long packet is damage if packets follow within it. */
static bool packets_follow(const hl_file *file) {
    const hl_cursor *window = &file->bytes.window;
    size_t skip, left = hl_cursor_left(window);
    return left && (hl_packet_find(window->at, left, true, &skip) || (left >= 4 && !memchr(window->at, 0, left)));
}

static hl_read read_packet(hl_file *file, const hl_event **event, hl_error *error) {
    if (file->skipping)
        return HL_READ_SHORT;
    return hl_hltrace_read(file->hltrace, &file->bytes.window, file->source.groups_until, event, error);
}

/* Goes on from a reading that gave no event. */
static HL_NOINLINE hl_next recover(hl_file *file, hl_read read, const hl_event **event, hl_error *error) {
    for (;; read = read_packet(file, event, error)) {
        if (read == HL_READ_EVENT)
            return HL_NEXT_EVENT;
        if (read == HL_READ_FAILED) {
            hl_fail_within(error, "%s, byte %" PRIu64, file->source.label, hl_file_bytes_offset(&file->bytes));
            return HL_NEXT_ERROR;
        }
        if (!file->skipping && (read == HL_READ_DAMAGED || (file->bytes.ended && packets_follow(file)))) {
            file->skipping = true;
            file->damage_start = hl_file_bytes_offset(&file->bytes);
        }
        if (!file->skipping || !pass_damage(file)) {
            if (file->bytes.ended)
                return finish(file);
            bool unfinished = hl_cursor_left(&file->bytes.window) || !hl_hltrace_at_rest(file->hltrace);
            hl_next next = hl_file_more(file, unfinished, error);
            if (next == HL_NEXT_IDLE || next == HL_NEXT_ERROR)
                return next;
        }
    }
}

static hl_next next_packet(hl_source *source, const hl_event **event, hl_error *error) {
    hl_file *file = (hl_file *)source;
    hl_read read = read_packet(file, event, error);
    return HL_LIKELY(read == HL_READ_EVENT) ? HL_NEXT_EVENT : recover(file, read, event, error);
}

hl_next hl_file_start_hltrace(hl_file *file, int layout, const hl_event **event, hl_error *error) {
    hl_file_end_damage(file, no_packets);
    hl_file_bytes_align(&file->bytes);
    file->hltrace = hl_hltrace_reader_new(&file->source.stream, file->source.wanted_values);
    hl_hltrace_set_layout(file->hltrace, layout);
    file->source.next = next_packet;
    return next_packet(&file->source, event, error);
}
