/* For evidence.c. */
#pragma once

#include "monitor/analysis/advice/evidence.h"

typedef struct hl_cached_evidence {
    const hl_code_map *map;
    uint64_t arguments_hash;
    hl_workload workload;
    hl_schedule *schedule;
} hl_cached_evidence;

const hl_cached_evidence *hl_evidence_cached(hl_evidence_cache *cache, const hl_code_map *map,
                                             const hl_call_arguments *arguments);
