/* What a command and the relay that it starts say to each other: plain structs, one a message, over a sequenced-packet
 * socket. Both come from one build. The command sends an order, and is told that the relay is ready or has failed. If
 * it starts a program, it then says how that ended, and gets the result. When it hangs up, a recording is finished. */
#pragma once

#include "proto/os/clock.h"
#include "proto/recording/recording.h"
#include "proto/ring/rundir.h"
#include "proto/trace/filter.h"

#include <limits.h>

/* The relay's descriptors. The second is the recording, if the order says so. */
enum { HL_CONTROL_FD = 3, HL_OUTPUT_FD = 4 };

/* A note on a process that went with scopes open: where each of its threads was, as lines for people. */
#define HL_NOTE_BACKTRACE "backtrace"

enum { HL_CODE_FILES_BYTES = 16 << 10 };

typedef struct hl_order {
    char version[16];
    int32_t pid;      /* To attach to; 0 if the command will start a program. */
    uint64_t timeout; /* Nanoseconds, for a silent viewer or relay. */
    bool lossless;
    bool viewer_comes;    /* Keep the events for the first viewer. */
    uint32_t wants;       /* HL_WANT_* */
    uint32_t sample_rate; /* From HLIVE_SAMPLE_RATE, or 0. */
    hl_filter filter;
    char command[HL_NOTE_BYTES];
    char limits[512];        /* For HL_NOTE_LIMITS; or empty. */
    char measured[64 << 10]; /* For HL_NOTE_MEASURED, which every block of a recording repeats; or empty. */
    /* The statements and listings that the user gave: for each a byte with its hl_code_section, its absolute path and a
     * NUL. Another NUL follows the last. */
    char code_files[HL_CODE_FILES_BYTES];
    char output[PATH_MAX]; /* Empty for no recording. */
    bool output_is_open;
    hl_recording_options recording;
} hl_order;

typedef struct hl_ending {
    int32_t pid;
    int status;                      /* As from waitpid. */
    char descendants[HL_NOTE_BYTES]; /* For HL_NOTE_OUTLIVED. */
} hl_ending;

/* The text of HL_NOTE_ENDED for a status from waitpid. */
enum { HL_ENDING_BYTES = 32 };
void hl_ending_describe(int status, char text[HL_ENDING_BYTES]);

typedef enum hl_reply_kind {
    HL_REPLY_READY,
    HL_REPLY_FAILED,
    HL_REPLY_BUSY, /* Sent regularly from the program's end to the result, as the first member alone. */
    HL_REPLY_RESULT,
} hl_reply_kind;

typedef struct hl_reply {
    hl_reply_kind kind;
    hl_error error; /* Why it failed; in the result, why the recording did, if it did. */
    /* When ready. */
    char session[HL_PATH_BYTES], socket[HL_PATH_BYTES];
    uint64_t key;
    /* In the result. */
    bool saw_end;        /* It was still watching when the program ended. */
    bool untouched;      /* There was no event and no success, so the recording's path was left as it was. */
    bool of_program;     /* The next is the program itself. */
    int32_t compiling;   /* The process whose end in the middle of a compilation may be why the program failed, or 0. */
    bool only_tasks;     /* There were packets, but of no traced pipeline. */
    char unmatched[256]; /* A --func pattern that no Func has matched, or empty. */
    bool no_accesses;    /* There were packets, but no load or store. */
    char missing[HL_NOTE_BYTES];      /* What the shim could not see (HL_NOTE_MISSING), or empty. */
    char declined[4 * HL_NOTE_BYTES]; /* HL_NOTE_DECLINED, or empty. */
    uint64_t packets, lost, processes;
    char trouble[HL_NOTE_BYTES];
    bool mid_pipeline; /* Some process went with scopes open. */
    char backtrace[16 << 10];
} hl_reply;

/* Sets `packets`, `lost`, `only_tasks`, `unmatched`, `no_accesses`, `missing` and `declined`. */
void hl_reply_summarize(hl_reply *reply, const hl_filter *filter, const hl_stream *stream);

/* Reads HLIVE_TIMEOUT, and gives the default where that is not set or fails. */
bool hl_read_timeout(uint64_t *nanoseconds, hl_error *error);
/* Reads HLIVE_SAMPLE_RATE, and gives 0 where that is not set. */
bool hl_read_sample_rate(uint32_t *rate, hl_error *error);
