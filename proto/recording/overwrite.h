/* The rule for writing over a file: only an empty one, or one of the kind that is being written, unless the user says
 * --force. A file's kind is told from its bytes, never from its name. */
#pragma once

#include "proto/base/error.h"

typedef enum hl_file_kind {
    HL_FILE_RECORDING, /* .hlive or .hltrace */
    HL_FILE_PROFILE,
    HL_FILE_PERFETTO,
    HL_FILE_JSON_ARRAY, /* The two that `snapshot` writes. */
    HL_FILE_JSON_POINTS,
    HL_FILE_NPY,
    HL_FILE_PNG,
    HL_FILE_GIF,
    HL_FILE_MP4,
    HL_FILE_DOT,
    HL_FILE_PAGE,
} hl_file_kind;

#define HL_PAGE_START "<!doctype html><html lang=\"en\"><meta name=\"generator\" content=\"hlive\">"

/* Whether `path` stands for a file that this process has open, as /dev/stdout and /dev/fd/63 do. */
bool hl_names_a_descriptor(const char *path);

/* Whether `path` is a regular file of that kind. */
bool hl_file_is(const char *path, hl_file_kind kind);

/* Call it before writing `path`. What is missing, empty, a pipe or a device may always be written. */
bool hl_may_overwrite(const char *path, hl_file_kind kind, bool force, hl_error *error);
