/* How the shim gives its relay a compiled pipeline (proto/trace/code.h), which is too large for a ring.
 *
 * It writes a file in the run directory, and then a scope record of kind HL_CODE, which the relay takes in its turn: it
 * reads the file and removes it. The record has the pipeline's name, its identity as `count`, an hl_code_file_kind as
 * `value_index`, and the file's token as two `coords`. If no file could be written it has no coords, and its text says
 * why. The file is sections, each of them a byte for its hl_code_section and then its text, with a NUL. */
#pragma once

#include "proto/ring/rundir.h"

#include <inttypes.h>
#include <stdio.h>

/* The name of the HL_INTERVAL_HLIVE for a pipeline that was compiled while nobody watched. It can take many seconds, so
 * one of no duration comes at its start. */
#define HL_WORK_RECOMPILING "generating code again"

typedef enum hl_code_file_kind {
    HL_CODE_FILE_PIPELINE,
    HL_CODE_FILE_RUNTIME, /* The JIT's shared runtime: only HL_CODE_SYMBOLS, in which a range may have no name. */
} hl_code_file_kind;

static inline void hl_code_file_path(const hl_rundir *dir, uint64_t session, uint64_t token, char path[HL_PATH_BYTES]) {
    char ending[32];
    snprintf(ending, sizeof ending, "%016" PRIx64 ".code", token);
    hl_session_path(dir, session, ending, path);
}
