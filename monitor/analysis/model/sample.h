/* With the option `by_run`: picks the touches of the elements whose reuse distance is followed (reuse.h), puts them
 * back into the stream's order, and has a second thread measure them. For the files of this folder only.
 *
 * An element is picked by a hash of its number, which is its offset plus its tile's `base`. Tiles are numbered in the
 * order of their first touches, so the sample is the same however the accesses were grouped. */
#pragma once

#include "monitor/analysis/model/cells.h"
#include "monitor/analysis/model/rows.h"

typedef struct hl_sampler hl_sampler;

hl_sampler *hl_sample_new(hl_caches caches);
void hl_sample_free(hl_sampler *sampler);

/* Where a lane comes among all of its event's. */
static inline uint32_t hl_sample_order(uint32_t packet, uint32_t lane) {
    return packet << 16 | lane;
}

/* Whether touched elements with any of those marks need to be noted. */
static inline bool hl_sample_may_follow(const hl_tile *tile, unsigned marks) {
    return HL_UNLIKELY(marks & HL_FOLLOWED || !tile->facts.marked_followed);
}

/* Of an event's touches, in any order: one element, or `count` of a row's from `coords` on. */
void hl_sample_note_one(hl_sampler *sampler, const hl_target *target, hl_tile *tile, const int32_t *coords,
                        uint32_t order);
void hl_sample_note_row(hl_sampler *sampler, const hl_row_touches *row, hl_tile *tile, const int32_t *coords,
                        size_t count);
void hl_sample_end_event(hl_sampler *sampler);

/* No touch from now on is a reuse of one before. */
void hl_sample_forget(hl_sampler *sampler);
/* Completes the Funcs' `in_runs.locality`, which is the second thread's until then. */
void hl_sample_finish(hl_sampler *sampler);
unsigned hl_sample_level(const hl_sampler *sampler);
