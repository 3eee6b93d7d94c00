/* A stage together with the inline reductions that run in its innermost loop. Only a change to its loops changes
 * theirs, and the compiler mixes their code, so they are measured and judged as one. */
#pragma once

#include "monitor/analysis/advice/evidence.h"

typedef struct hl_stage_group {
    const hl_stage_evidence *host;    /* Whose loops they are in. */
    const hl_stage_evidence *hottest; /* That does the most work. */
    hl_stage_evidence all;            /* The sums, under the hottest's name, stage and place. */
} hl_stage_group;

typedef HL_ARRAY(hl_stage_group) hl_stage_groups;

/* Those that have at least that share, the largest first. */
hl_stage_groups hl_stage_groups_of(const hl_evidence *evidence, double least_share);
void hl_stage_groups_fini(hl_stage_groups *groups);
