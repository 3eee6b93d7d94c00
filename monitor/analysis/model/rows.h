/* The element engine. Every load and store, alone or in a group of spans, reaches the elements as a *row*: what
 * happened to some neighbours along dimension 0. rows.c and touches.c make rows, cells.c applies them to tiles, and
 * pick.c picks from them the touches whose reuse distance is followed. For the files of this folder only. */
#pragma once

#include "monitor/analysis/model/model.h"
#include "proto/trace/span.h"

/* Where the accesses of one site go. */
struct hl_target {
    hl_func *func;
    hl_part *part;
    hl_tiles *tiles;                 /* The part's, or with the option `by_run` the run's. */
    struct hl_run_func *run;         /* NULL without that option. */
    struct hl_sampled_part *sampled; /* Likewise. */
    uint32_t stamp;                  /* With it, of a store: that of its production. */
    uint16_t thread;
    bool store;
};

/* A span, or a single access, whose elements lie in one row. */
typedef struct hl_strand {
    int32_t x, stride, step; /* Of the first lane; from lane to lane; from round to round. */
    const int32_t *pattern; /* Unless NULL, in place of the stride: lane i is pattern[i] - pattern[0] from the first. */
    uint32_t lanes, rounds;
    int64_t min, max; /* Of x, both included. */
    const uint8_t *values;
    uint16_t time, period;  /* Of round 0, after the row's own; from round to round. */
    uint16_t packet, width; /* The same in packets, after the event's first. */
} hl_strand;

static inline int64_t hl_strand_x(const hl_strand *strand, uint32_t lane) {
    return strand->x +
           (strand->pattern ? (int64_t)strand->pattern[lane] - strand->pattern[0] : (int64_t)lane * strand->stride);
}

/* Whether its lanes, round after round, are the row's elements in order, and a shift tells each one's round. */
static inline bool hl_strand_is_dense(const hl_strand *strand) {
    return !strand->pattern && (strand->stride == 1 || strand->lanes == 1) &&
           (strand->rounds == 1 || (strand->step == (int32_t)strand->lanes && !(strand->lanes & (strand->lanes - 1))));
}

/* Where a lane comes among all of its event's. */
static inline uint32_t hl_lane_order(uint32_t packet, uint32_t lane) {
    return packet << 16 | lane;
}

typedef struct hl_row_touches {
    const hl_target *target;
    int32_t coords[HL_MAX_DIMS]; /* Of its first element. */
    size_t length;
    uint64_t time;
    /* For each element: how often it was touched, which may be never, and at most once if by stores; and when first and
     * last, after `time`. */
    const uint16_t *counts;
    const uint32_t *first, *last;
    const uint8_t *mask;   /* 0xff if it was touched, else 0; NULL if all were. */
    const uint8_t *values; /* Each element's latest; NULL until hl_touches_gather_values. */
    const hl_strand *strands;
    size_t strand_count;
} hl_row_touches;

/* value_range.c: so many values, side by side. */
void hl_target_take_values(const hl_target *target, const void *values, size_t count);

/* rows.c. The stream's `packets` in the model is that after the event. */
void hl_rows_take_access(hl_model *model, const hl_target *target, const hl_event *access);
/* With a target for each span. */
void hl_rows_take_group(hl_model *model, const hl_target *targets, const hl_span_group *group);
struct hl_rows *hl_rows_new(void);
void hl_rows_free(struct hl_rows *rows);

/* touches.c. What these two put into the row is good until the next row. */
typedef struct hl_touch_cache hl_touch_cache;
void hl_touches_summarize(hl_touch_cache *cache, hl_row_touches *row);
void hl_touches_gather_values(hl_touch_cache *cache, hl_row_touches *row);
hl_touch_cache *hl_touch_cache_new(void);
void hl_touch_cache_free(hl_touch_cache *cache);

/* cells.c. The first is for a few elements side by side, each touched once at `time`. */
void hl_cells_take_short(hl_model *model, const hl_target *target, const int32_t *coords, const void *values,
                         size_t count, uint64_t time);
void hl_cells_take_row(hl_model *model, hl_row_touches *row);

/* `to` is volatile, or the compiler would make the loop a call of memcpy, which costs more for so few. */
static inline void hl_copy_coords(volatile int32_t *to, const int32_t *from, unsigned dims) {
    for (unsigned d = 0; d < dims; d++)
        to[d] = from[d];
}
