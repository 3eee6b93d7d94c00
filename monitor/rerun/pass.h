/* A pass: one run of a version. The first is untraced, for the time and the outputs; a second traces it, if the command
 * asks for that.
 *
 * Each is a process of its own, since a launch and a build take over the signals and cannot be called off. It is the
 * very command that is watching, which finds out from its environment that it is to make one pass instead. This is that
 * side; rerun.h is the other. */
#pragma once

#include "monitor/capture/launch/launch.h"
#include "monitor/rerun/version.h"

/* "time" or "trace", the version's number, the bytes of --keep, and the history's folder, with a space between each. */
#define HL_PASS_VARIABLE "HLIVE_SESSION_PASS"
/* In the version's folder: what the first pass found, as a version; and the recording of the second. */
#define HL_RESULT_FILE "result.json"
#define HL_TRACE_FILE_NAME "trace.hlive"

/* A recording, and the outputs, may each take these parts of --keep. */
enum { HL_RECORDING_SHARE = 8, HL_OUTPUTS_SHARE = 16 };

typedef struct hl_pass {
    bool traces;
    unsigned number;
    uint64_t keep;
    char history[4096];
} hl_pass;

/* Whether this process is to make one. What it starts will not think so too. */
bool hl_pass_take(hl_pass *pass);
/* Tells the watcher of the user's own headers that preprocessed C++ came from. */
void hl_pass_name_headers(const char *preprocessed);
/* Runs the program of these options. Returns the exit status, and says why if that is a failure. */
int hl_pass_run(const hl_pass *pass, const hl_launch_options *options, hl_error *error);
