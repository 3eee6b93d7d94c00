/* Picks from rows the touches of the elements whose reuse distance is followed (reuse.h), puts them back into the
 * stream's order, and counts their distances in their Funcs. For the files of this folder only.
 *
 * An element is picked by a hash of its number. Elements are numbered a tile at a time, in the order of the tiles'
 * first touches, so the sample is the same however the accesses were grouped. */
#pragma once

#include "monitor/analysis/model/rows.h"

typedef struct hl_picker hl_picker;
typedef struct hl_sampled_part hl_sampled_part; /* One part in one run. */

hl_picker *hl_picker_new(hl_caches caches);
void hl_picker_free(hl_picker *picker);
hl_sampled_part *hl_sampled_part_new(hl_func *func, hl_type type);
void hl_sampled_part_free(hl_sampled_part *part);

typedef struct hl_picked_row {
    hl_sampled_part *part;
    const hl_strand *strands;
    uint32_t length;
    uint32_t order; /* If there are no strands, its elements are the lanes from this one on. */
    uint16_t strand_count;
    bool store;
} hl_picked_row;

/* The row must stay until its event has ended. */
void hl_picker_take_row(hl_picker *picker, const hl_picked_row *row, const int32_t *coords);
void hl_picker_end_event(hl_picker *picker);
void hl_picker_forget(hl_picker *picker);
unsigned hl_picker_level(const hl_picker *picker);
