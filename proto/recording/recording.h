/* Opens a sink that writes a recording.
 *
 * Opening proves that the path can be written, but a file that is there stays as it is until the first `put`, when
 * proto/recording/recording_file.h says what becomes of it. Closing a sink that never had one leaves that file, or
 * removes the one that opening made. So put nothing until the program has really started. After any failure, `close`
 * leaves a file that is valid up to there. Ignore SIGPIPE and SIGXFSZ to get errors in their place.
 *
 * An .hltrace cannot mark a gap: its `put` fails at the first, with a message that says so. Where the stream's
 * HL_NOTE_ORIGIN is "live", or its layout is another, the 24-byte layout gets call-stack parents; otherwise, and in
 * the 28-byte layout, `parent` is written as the event has it. Notes must come before the first packet to count. */
#pragma once

#include "proto/trace/sink.h"

typedef enum hl_format_id {
    HL_FORMAT_BY_NAME, /* .hltrace by that ending, else .hlive */
    HL_FORMAT_HLTRACE,
    HL_FORMAT_HLIVE,
} hl_format_id;

typedef struct hl_recording_options {
    hl_format_id format;
    int layout;    /* Of an .hltrace: 24, 28, or 0 for the stream's HL_NOTE_LAYOUT, and 24 without one. */
    bool append;   /* Of an .hltrace: add to the file's end, in whole packets, as Halide does for HL_TRACE_FILE. */
    bool force;    /* Replace even a file that is no recording. */
    bool small;    /* Of an .hlive: no program is waiting, so its size matters more than speed. */
    uint64_t last; /* Of an .hlive: keep only the newest part, in a file of at most this size; 0 keeps all. */
} hl_recording_options;

enum { HL_MIN_LAST = 64 << 10 };

/* The format that `path` and the options mean. Fails, as bad usage, if an option does not go with it. */
bool hl_recording_format(const char *path, const hl_recording_options *options, hl_format_id *format, hl_error *error);

/* `path` may be a pipe or a device. Opening a named pipe waits for its reader. */
hl_sink *hl_recording_open(const char *path, const hl_recording_options *options, hl_error *error);
/* The same on a descriptor that another process opened, without O_TRUNC. The sink owns it, even on failure. `path` is
 * for messages and the format. */
hl_sink *hl_recording_adopt(int fd, const char *path, const hl_recording_options *options, hl_error *error);
