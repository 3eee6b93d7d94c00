/* The values of some Funcs' elements, and how two such sets differ. */
#pragma once

#include "monitor/analysis/model/func.h"

/* Of one Tuple component. Its value is the latest stored or, if there is none, the latest loaded. */
typedef struct hl_part_values {
    uint32_t key; /* The user's number for the Func. */
    const hl_part *part;
    hl_tiles tiles;
} hl_part_values;

/* Empty when zeroed. It must not move while it has parts. */
typedef struct hl_values {
    HL_ARRAY(hl_part_values *) parts;
    hl_map index;
    size_t bytes;
} hl_values;

/* Finds or makes a part. Keys are below 2^20, and the Funcs of one key have the same dimensions. */
hl_part_values *hl_values_part(hl_values *values, uint32_t key, const hl_func *func, const hl_part *part);
/* The part with the key and component of `like`, and its type if there is a choice; or NULL. */
const hl_part_values *hl_values_twin(const hl_values *values, const hl_part_values *like);
/* Leaves them empty and usable. */
void hl_values_fini(hl_values *values);

/* Lays so many elements, from `coords` along dimension 0, over those that are there. */
void hl_part_values_put(hl_part_values *values, int32_t *coords, size_t count, const uint8_t *marks,
                        const uint8_t *bits);
/* Returns the element's marks. `values` may be NULL. */
unsigned hl_part_values_get(const hl_part_values *values, const int32_t *coords, hl_sample *value);

/* for (hl_value_cursor at = {.of = part}; hl_value_next(&at);) visits each element that was touched. */
typedef struct hl_value_cursor {
    const hl_part_values *of;
    size_t tile;
    uint32_t next_cell;
    unsigned marks;
    int32_t coords[HL_MAX_DIMS];
    hl_sample value;
} hl_value_cursor;

bool hl_value_next(hl_value_cursor *at);

/* NaN agrees with NaN, and values of two types agree if they are the same number. */
bool hl_samples_agree(hl_sample a, hl_sample b, double tolerance);

/* The first element, in the order of coordinates, in which one Func differs. */
typedef struct hl_difference {
    uint64_t count; /* Of all that do. */
    int32_t value_index;
    unsigned dims;
    int32_t coords[HL_MAX_DIMS];
    bool present[2];
    hl_sample values[2];
} hl_difference;

/* Compares the Func of that key in the elements that have `mark` on both sides or, with `everywhere`, on either. */
hl_difference hl_values_compare(const hl_values sides[2], uint32_t key, unsigned mark, bool everywhere,
                                double tolerance);
