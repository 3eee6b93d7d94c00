/* How long the run that is being read will be, for the auto speed. A run's tags say how many elements each Func has,
 * so the share of those that have been stored says how much of the run has passed.
 *
 * The auto speed uses a run's true length once that has been read. Until then it goes by the run before, or by this
 * forecast. With nothing to go by, as when only realizations are traced, it starts slowly and speeds up. */
#pragma once

#include "proto/trace/stream.h"

typedef struct hl_func_progress {
    uint64_t declared, stored; /* Elements, and lanes. */
    bool loaded;
} hl_func_progress;

/* Ready when zeroed. */
typedef struct hl_forecast {
    HL_ARRAY(hl_func_progress) by_name;
    HL_ARRAY(uint32_t) declared; /* The names that this run's tags gave a size. */
    size_t open_runs;
    uint32_t pipeline, last_pipeline;
    uint64_t begin, last_length; /* In packets. */
} hl_forecast;

void hl_forecast_fini(hl_forecast *forecast);

/* The first takes every event that is no load or store, and the second the rest, a span at a time. */
void hl_forecast_put(hl_forecast *forecast, const hl_stream *stream, const hl_event *event);

static inline void hl_forecast_count(hl_forecast *forecast, const hl_event *access, uint32_t rounds) {
    if (access->name >= forecast->by_name.capacity)
        return;
    hl_func_progress *func = &forecast->by_name.items[access->name];
    if (access->kind == HL_STORE)
        func->stored += (uint64_t)access->lanes * rounds;
    else
        func->loaded = true;
}

/* The packets that the open run will have had at its end. `read` is the share of the source that has been, or 0. */
double hl_forecast_length(const hl_forecast *forecast, const hl_stream *stream, double read);
