/* With the option `by_run`: hands the rows' shapes to a second thread, which measures reuse distances (pick.h). For the
 * files of this folder only. */
#pragma once

#include "monitor/analysis/model/rows.h"

typedef struct hl_sampler hl_sampler;

hl_sampler *hl_sample_new(hl_caches caches);
/* After hl_sample_finish. */
void hl_sample_free(hl_sampler *sampler);

/* An event's touches, in any order, and then its end. `order` is the first lane's, from hl_lane_order. */
void hl_sample_take_short(hl_sampler *sampler, const hl_target *target, const int32_t *coords, size_t count,
                          uint32_t order);
void hl_sample_take_row(hl_sampler *sampler, const hl_row_touches *row);
void hl_sample_end_event(hl_sampler *sampler);

/* Frees the part, once its rows have been taken. */
void hl_sample_drop_part(hl_sampler *sampler, struct hl_sampled_part *part);
/* No touch from now on is a reuse of one before. */
void hl_sample_forget(hl_sampler *sampler);
/* Completes the Funcs' `in_runs.locality`, which is the second thread's until then, and returns the sample's level. */
unsigned hl_sample_finish(hl_sampler *sampler);
