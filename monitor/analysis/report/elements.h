/* The state of each element of one Func in one run, and the counts that need it. */
#pragma once

#include "monitor/analysis/report/reuse.h"
#include "monitor/analysis/report/tally.h"
#include "proto/trace/stream.h"

/* A touch of an element that is followed, waiting for its place in `reuse` to come from memory. */
typedef struct hl_late_touch {
    uint64_t element;
    hl_tally *loaded; /* NULL for a store. */
    unsigned bytes;   /* 0 if there is none. */
} hl_late_touch;

/* Shared by all Funcs and runs. */
typedef struct hl_element_pool {
    hl_reuse reuse;
    hl_late_touch late[8];
    size_t touches;
    hl_caches caches;
    uint64_t tiles_made;
    size_t bytes, budget;
    bool exhausted; /* Past the budget, elements that come later are left out. */
} hl_element_pool;

/* An open produce scope. */
typedef struct hl_production {
    uint64_t serial;
    uint32_t stamp;   /* What it leaves in the elements that it stores. */
    hl_map overtaken; /* Those of them that another thread's production has stamped since. */
} hl_production;

typedef struct hl_elements {
    hl_tally *tally;
    hl_element_pool *pool;
    HL_ARRAY(hl_production) productions;
    uint32_t stamps_used;
    /* Time is the count of the Func's own events. Summed from the start, `changes` gives the bytes in use at the end
     * of each span of 2^shift of them. */
    uint64_t now;
    unsigned shift;
    HL_ARRAY(int64_t) changes;
    HL_ARRAY(hl_tiles *) parts;
} hl_elements;

/* Completes the tallies' reuse distances, and forgets every touch. */
void hl_element_pool_forget(hl_element_pool *pool);

hl_elements *hl_elements_new(hl_tally *tally, hl_element_pool *pool);
/* The run is over: completes the tally. */
void hl_elements_free(hl_elements *elements);
/* Where the elements of one part are kept. Alone of these, it may be called while another thread is in the rest. */
hl_tiles *hl_elements_add_part(hl_elements *elements, const hl_func *func, const hl_part *part);

/* `row`: there are several lanes, and hl_event_is_row. */
void hl_elements_load(hl_elements *elements, hl_tiles *tiles, const hl_event *load, bool row);
/* `produce` is the serial of the Func's produce scope, or 0 if there is none. */
void hl_elements_store(hl_elements *elements, hl_tiles *tiles, const hl_event *store, bool row, uint64_t produce);
void hl_elements_end_production(hl_elements *elements, uint64_t produce);
