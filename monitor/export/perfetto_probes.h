/* What probes add to Perfetto's export: each thread's stretches in one Func and loop, intervals such as compilations
 * and GPU work, and the heap's bytes. They get lanes beside their thread's track, since a sample's time is only near
 * that of the scopes around it, and Perfetto drops a slice that does not nest. */
#pragma once

#include "monitor/analysis/times/times.h"
#include "monitor/text/json.h"

typedef struct hl_perfetto_probes {
    hl_times times;
    hl_json *entries;
    uint64_t *origin; /* The time that is shown as 0, or 0 until something is shown. */
    HL_ARRAY(struct hl_perfetto_held) held;
    uint64_t heap_bytes;
    int32_t counter_pid;
    bool saw_traced, saw_untraced;
    HL_ARRAY(struct hl_perfetto_lanes) threads;
    HL_ARRAY(hl_attribution) tasks; /* By slot: the parallel loop, if it is known. */
} hl_perfetto_probes;

void hl_perfetto_probes_init(hl_perfetto_probes *self, hl_json *entries, uint64_t *origin);
void hl_perfetto_probes_fini(hl_perfetto_probes *self);
/* Takes every event that is no load or store. */
void hl_perfetto_probes_put(hl_perfetto_probes *self, const hl_stream *stream, const hl_event *event);
/* Writes the last stretches, and the lanes' names. */
void hl_perfetto_probes_end(hl_perfetto_probes *self, const hl_stream *stream);
/* The name of the parallel loop that an untraced task is of, or NULL. */
const char *hl_perfetto_task_loop(const hl_perfetto_probes *self, const hl_scope *task);

hl_short_text hl_perfetto_microseconds(uint64_t nanoseconds);
