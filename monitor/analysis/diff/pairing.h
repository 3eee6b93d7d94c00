/* Two analysed recordings side by side, and which of their Funcs are the same one. */
#pragma once

#include "monitor/analysis/diff/compared.h"

typedef struct hl_pair {
    const hl_row *rows[2]; /* One is NULL where the other recording has no such Func. */
    bool by_place;         /* Their names differ, but they feed the same Func in the same way. */
} hl_pair;

/* In the first recording's dataflow order, then those that only the second has. */
typedef HL_ARRAY(hl_pair) hl_pairs;

hl_pairs hl_pair_funcs(const hl_compared sides[2]);

/* The pairs whose values are compared. Workers that each build a pipeline give its Funcs names such as f, f$1 and f$2
 * by chance, and one program may rebuild what the other builds once. So all such copies are in one pair, which has the
 * rows of the first. */
typedef struct hl_value_pairs {
    hl_pairs pairs;
    uint32_t *keys[2]; /* By side and Func: the index of its pair. */
} hl_value_pairs;

hl_value_pairs hl_pair_values(const hl_compared sides[2], hl_pairs by_name);
void hl_value_pairs_fini(hl_value_pairs *pairs);

static inline const hl_func *hl_compared_func(const hl_compared *side, const hl_row *row) {
    return side->analysis.model.funcs.items[row->func];
}
