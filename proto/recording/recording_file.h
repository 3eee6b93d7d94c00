/* The file that a recording is written to, and the recording that was there before.
 *
 * The writer holds a lock on the file, so that there is only one. An earlier recording that has events becomes
 * FILE.old, and its FILE.profile goes with it. */
#pragma once

#include "proto/base/error.h"

#include <stdint.h>

#define HL_OLD_ENDING ".old"
/* A recording's profile may lie beside it, under its name and this ending. */
#define HL_PROFILE_ENDING ".profile"

typedef enum hl_write_mode {
    HL_WRITE_REPLACE, /* By the rule of proto/recording/overwrite.h. */
    HL_WRITE_FORCE,
    HL_WRITE_APPEND, /* As several processes may at once, so with no lock. */
} hl_write_mode;

typedef struct hl_recording_file {
    int fd;
    char *path;
    bool regular; /* Neither a pipe nor a device. */

    hl_write_mode mode;
    bool by_name; /* It was opened by a name of its own, unlike /dev/stdout. */
    bool created; /* And not started yet. */
} hl_recording_file;

/* Leaves what the file holds. `fd` is a descriptor to take over, even on failure, or -1 to open `path`. */
bool hl_recording_file_open(hl_recording_file *file, int fd, const char *path, hl_write_mode mode, hl_error *error);
/* Makes the file empty, unless it is appended to. That may change `fd`. */
bool hl_recording_file_start(hl_recording_file *file, hl_error *error);
/* Fails if somebody has deleted the file, or it no longer has the `size` bytes that were written. */
bool hl_recording_file_check(const hl_recording_file *file, uint64_t size, hl_error *error);
/* Whatever it returns. A file that was made but never started is removed. */
bool hl_recording_file_close(hl_recording_file *file, hl_error *error);

/* Whether `path` is a recording with packets in it, as far as its start and end tell. */
bool hl_recording_has_events(const char *path);
/* Whether a profile may be written beside it. */
bool hl_recording_may_have_profile(const char *path, bool force, hl_error *error);
/* The name under which the recording at `path` would be kept. The caller frees it. */
char *hl_recording_old_path(const char *path);
