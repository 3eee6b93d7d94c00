/* Halide aborts a program whose HL_TRACE_FILE cannot be written, so hlive must not be the reader of that pipe. The
 * reader is the drain, a small detached process that passes the bytes on, and throws them away once hlive has gone, has
 * closed its end, or has been silent for too long. It ends when the program has, and no process has the pipe open. */
#pragma once

#include "proto/base/error.h"

#include <stdatomic.h>
#include <stdint.h>

/* In memory that both share. */
typedef struct hl_pipe_drain {
    _Atomic int32_t program;    /* hlive sets it once the program has started, */
    _Atomic uint64_t heartbeat; /* and this to hl_now() several times a second. */
    atomic_bool has_bytes;      /* The program has written something. */
    atomic_bool gave_up;        /* On a silent hlive. */
    atomic_bool outlived;       /* Another process still had the pipe open when the program ended. */
} hl_pipe_drain;

/* Makes a named pipe at `path`, and gives the descriptor from which to read what comes through it. That ends with the
 * program. `copy` is NULL, or a file to which all is appended too. When the program has ended, `path` becomes a link to
 * /dev/null for the sake of its descendants; the caller removes it if there are none. */
hl_pipe_drain *hl_pipe_drain_start(const char *path, const char *copy, uint64_t timeout, int *output, hl_error *error);
void hl_pipe_drain_free(hl_pipe_drain *drain);
