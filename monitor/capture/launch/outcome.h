/* Tells the user, on stderr, what came of a launch: how the program ended and where, why it emitted nothing, and what
 * is missing from the recording. A launch that went well says nothing, except on a terminal. */
#pragma once

#include "monitor/capture/launch/launch.h"
#include "proto/wire/control.h"

typedef struct hl_outcome {
    hl_level level;          /* As it was used. */
    int status;              /* Of a started program, as from waitpid. */
    const char *descendants; /* Its descendants that still run, as text. */
    bool gone;               /* An attached program has ended. */
    hl_reply seen;           /* The relay's result, or the same facts as the viewer saw them. */
} hl_outcome;

/* Returns the command's exit status. */
int hl_outcome_tell(const hl_launch_options *options, const hl_outcome *outcome);
