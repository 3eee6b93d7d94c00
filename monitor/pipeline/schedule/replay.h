/* A fix, run for the sake of printing it. */
#pragma once

#include "monitor/pipeline/schedule/step.h"

typedef struct hl_sched_replayed {
    hl_sched_step step;
    int made;                 /* The Func that it makes, or -1. */
    const char *unknown_func; /* Where the directive could not be looked up: its Func's name. Else NULL. */
} hl_sched_replayed;

typedef struct hl_sched_replay {
    hl_schedule *schedule; /* After the fix, but with nothing derived. */
    HL_ARRAY(hl_sched_replayed) steps;
} hl_sched_replay;

/* A step is spelled out if `spells_out` is set, or if a later directive names the loop that it makes unasked. A fix
 * that is not valid is replayed all the same, with the kinds of arguments guessed from their texts. */
hl_sched_replay hl_sched_replay_fix(const hl_schedule *schedule, const hl_fix *fix, bool spells_out);
void hl_sched_replay_fini(hl_sched_replay *replay);
