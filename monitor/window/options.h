/* The options that all commands with a window share. */
#pragma once

#include "monitor/options/command.h"

#include <stdatomic.h>

enum { HL_MAX_WINDOW_BREAKS = 32 };

#define HL_LEAST_SCALE 0.5
#define HL_MOST_SCALE 8.0

enum { HL_MAX_COMPARED = 8 };

/* What several recordings' one cursor keeps equal among them. */
typedef enum hl_sync { HL_SYNC_AUTO = -1, HL_SYNC_OUTPUT, HL_SYNC_TIME, HL_SYNC_PACKETS, HL_SYNC_COUNT } hl_sync;

/* What the history has found of two versions' outputs, which untraced recordings do not hold. */
typedef enum hl_known_outputs { HL_KNOWN_NOTHING, HL_KNOWN_SAME, HL_KNOWN_CLOSE, HL_KNOWN_DIFFERENT } hl_known_outputs;

/* Recordings to show side by side. */
typedef struct hl_compare_options {
    const char *paths[HL_MAX_COMPARED], *labels[HL_MAX_COMPARED]; /* With no label, a path is its own. */
    size_t count;
    hl_sync sync;
    double tolerance;
    hl_known_outputs known;
} hl_compare_options;

/* Zeroed, it asks for nothing special. It borrows its strings. */
typedef struct hl_window_options {
    double speed;        /* Packets a second; 0 for auto, INFINITY for max. */
    bool paused;         /* Start so. */
    const char *mode;    /* A mode's name, or NULL for each Func's values, in colour if it has colour. */
    const char *stmt;    /* Paths, or NULL. */
    const char *profile; /* JSON or text. */
    const char *breaks[HL_MAX_WINDOW_BREAKS];
    size_t break_count;
    uint64_t memory, spool;      /* Limits in bytes; 0 for the default. */
    double scale;                /* Pixels a point; 0 to ask HLIVE_SCALE, then the display. */
    const atomic_bool *stop;     /* Closes the window once set, as by a signal that came before it opened; or NULL. */
    hl_compare_options compared; /* If it has any, they take the place of a source. */
    struct hl_rerun *rerun;      /* Of --watch, which the window then polls and whose versions it shows; or NULL. */
} hl_window_options;

/* For hl_command.options: --speed, --paused, --mode, --stmt, --profile, --break, --memory, --spool, --scale. */
extern const hl_option hl_window_option_list[];

/* Zeroes `options` and fills in what was given. A failure is bad usage. */
bool hl_window_options_parse(hl_window_options *options, const hl_args *args, hl_error *error);
