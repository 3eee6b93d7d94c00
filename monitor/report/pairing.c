/* Finds, for each Func of one run, the same Func in the other. */
#include "monitor/report/compare.h"
#include "monitor/text/name.h"

#include <stdlib.h>
#include <string.h>

typedef struct matching {
    const hl_compared *sides;
    /* By side and by the index of the Func in that side's model. */
    const hl_row **partner[2];
    bool *by_place;
} matching;

static const hl_tally *tally_of(const matching *m, int side, const hl_row *row) {
    return m->sides[side].analysis.tallies.items[row->func];
}

static bool equal_names(const matching *m, const hl_row *a, const hl_row *b) {
    (void)m;
    return strcmp(a->name, b->name) == 0 && strcmp(a->pipeline, b->pipeline) == 0;
}

static bool like_funcs(const matching *m, const hl_row *a, const hl_row *b) {
    (void)m;
    return hl_same_func_name(a->name, b->name);
}

static bool like_funcs_and_pipelines(const matching *m, const hl_row *a, const hl_row *b) {
    return like_funcs(m, a, b) && hl_same_pipeline_name(a->pipeline, b->pipeline);
}

/* Of one shape, and either both outputs or both feeding one pair. */
static bool same_place(const matching *m, const hl_row *a, const hl_row *b) {
    const hl_tally *first = tally_of(m, 0, a), *second = tally_of(m, 1, b);
    if (a->role != b->role || first->func->dims != second->func->dims)
        return false;
    if (a->role == HL_ROLE_OUTPUT)
        return true;
    const hl_row *consumer = first->consumer ? m->partner[0][first->consumer->func->index] : NULL;
    if (!consumer || !second->consumer || consumer->func != second->consumer->func->index)
        return false;
    char *types[] = {hl_func_type_text(first->func), hl_func_type_text(second->func)};
    bool same = strcmp(types[0], types[1]) == 0;
    free(types[0]);
    free(types[1]);
    return same;
}

/* Pairs the rows that are still single and alike, in order. Returns whether there were any. */
static bool match(matching *m, bool (*alike)(const matching *, const hl_row *, const hl_row *)) {
    const hl_report *first = &m->sides[0].report, *second = &m->sides[1].report;
    bool any = false;
    for (size_t i = 0; i < first->rows.count; i++) {
        const hl_row *a = &first->rows.items[i];
        for (size_t j = 0; j < second->rows.count && !m->partner[0][a->func]; j++) {
            const hl_row *b = &second->rows.items[j];
            if (!m->partner[1][b->func] && alike(m, a, b)) {
                m->partner[0][a->func] = b;
                m->partner[1][b->func] = a;
                m->by_place[a->func] = alike == same_place;
                any = true;
            }
        }
    }
    return any;
}

void hl_comparison_pair(hl_comparison *comparison) {
    matching m = {.sides = comparison->sides};
    for (int side = 0; side < 2; side++)
        m.partner[side] = hl_alloc(m.sides[side].analysis.tallies.count, sizeof *m.partner[side]);
    m.by_place = hl_alloc(m.sides[0].analysis.tallies.count, sizeof *m.by_place);
    match(&m, equal_names);
    match(&m, like_funcs_and_pipelines);
    match(&m, like_funcs);
    while (match(&m, same_place)) /* Each round reaches one step further up from the outputs. */
        ;
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < m.sides[side].report.rows.count; i++) {
            const hl_row *row = &m.sides[side].report.rows.items[i], *partner = m.partner[side][row->func];
            if (side == 0)
                HL_PUSH(comparison->pairs, (hl_pair){{row, partner}, m.by_place[row->func]});
            else if (!partner)
                HL_PUSH(comparison->pairs, (hl_pair){{NULL, row}, false});
        }
    }
    free(m.partner[0]);
    free(m.partner[1]);
    free(m.by_place);
}
