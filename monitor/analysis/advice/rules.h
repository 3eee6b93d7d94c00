/* The rules, and what they make findings with. To add one, declare it here and list it in advice.c. */
#pragma once

#include "monitor/analysis/advice/advice.h"

typedef void hl_rule(hl_advice *advice, const hl_evidence *evidence);

/* loops/: storage_order, gather, scalar, narrow_vectors, register_reuse, unroll and denormal. */
hl_rule hl_advise_loops;
/* levels/: where Funcs are computed and stored. */
hl_rule hl_advise_inlining, hl_advise_recompute, hl_advise_windows, hl_advise_buffers, hl_advise_allocation;
/* threads.c and host.c. */
hl_rule hl_advise_serial, hl_advise_tasks, hl_advise_compile_time, hl_advise_transfer;

/* Adds a finding at a place of the code map, which gives it its Func, stage, loop and line. For -1, it has none of
 * them. The rule sets `message`, `time_share` and `saving`. The pointer is good until the next is added. */
hl_advice_finding *hl_advice_add(hl_advice *advice, const hl_evidence *evidence, const char *kind, int place);
/* For a finding that is about another Func than its place's, such as one that is inlined there. */
void hl_finding_set_func(hl_advice_finding *finding, const char *func, int stage);
/* Adds the fix to the finding's, if Halide would take it and it is new; returns whether. It leaves `fix` empty. */
bool hl_finding_offer(hl_advice_finding *finding, const hl_evidence *evidence, hl_fix *fix);
/* Takes back the latest finding. */
void hl_advice_retract(hl_advice *advice);

/* Adds to `fix` what vectorizes a stage of `schedule`, which may have had other fixes, along a loop that moves through
 * its storage. False if it is vectorized already, or has no such loop. */
bool hl_fix_vectorize(const hl_evidence *evidence, const hl_schedule *schedule, int func, int stage, hl_fix *fix);
