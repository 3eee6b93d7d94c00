/* Finds, for each Func of one recording, the same Func in the other. */
#include "monitor/analysis/diff/pairing.h"

#include "monitor/analysis/diff/queues.h"
#include "monitor/text/name.h"

#include <string.h>

typedef struct matching {
    const hl_compared *sides;
    /* By side and by the index of the Func in that side's model. */
    const hl_row **partner[2];
    bool *by_place;
} matching;

/* Rows are alike if this gives the same for both, other than 0. */
typedef uint64_t likeness(const matching *m, int side, const hl_row *row);

static uint64_t hash_text(const char *text) {
    return hl_hash(text, strlen(text));
}

static uint64_t names(const matching *m, int side, const hl_row *row) {
    (void)m, (void)side;
    return hl_join_keys(hash_text(row->name), hash_text(row->pipeline));
}

static uint64_t func_stem(const matching *m, int side, const hl_row *row) {
    (void)m, (void)side;
    return hl_join_keys(hl_hash(row->name, hl_func_stem_length(row->name)), 0);
}

static uint64_t stems(const matching *m, int side, const hl_row *row) {
    return hl_join_keys(func_stem(m, side, row), hl_hash(row->pipeline, hl_pipeline_stem_length(row->pipeline)));
}

/* Of one shape, and either both outputs or both feeding one pair. */
static uint64_t place(const matching *m, int side, const hl_row *row) {
    const hl_tally *tally = m->sides[side].analysis.tallies.items[row->func];
    uint64_t shape = hl_join_keys(row->role, tally->func->dims);
    if (row->role == HL_ROLE_OUTPUT)
        return shape;
    const hl_row *consumer = tally->consumer ? m->partner[side][tally->consumer->func->index] : NULL;
    if (!consumer)
        return 0;
    char *type = hl_func_type_text(tally->func);
    shape = hl_join_keys(shape, hash_text(type));
    free(type);
    return hl_join_keys(shape, side ? tally->consumer->func->index : consumer->func);
}

/* Pairs the rows that are still single and alike, in order. Returns whether there were any. */
static bool match(matching *m, likeness *key_of) {
    const hl_report *first = &m->sides[0].report, *second = &m->sides[1].report;
    hl_queues singles = hl_queues_make(second->rows.count);
    for (size_t j = second->rows.count; j-- > 0;)
        if (!m->partner[1][second->rows.items[j].func])
            hl_queues_push_front(&singles, key_of(m, 1, &second->rows.items[j]), j);
    bool any = false;
    for (size_t i = 0, j; i < first->rows.count; i++) {
        const hl_row *a = &first->rows.items[i];
        uint64_t key = m->partner[0][a->func] ? 0 : key_of(m, 0, a);
        if (key && hl_queues_pop_front(&singles, key, &j)) {
            m->partner[0][a->func] = &second->rows.items[j];
            m->partner[1][second->rows.items[j].func] = a;
            m->by_place[a->func] = key_of == place;
            any = true;
        }
    }
    hl_queues_fini(&singles);
    return any;
}

hl_pairs hl_pair_funcs(const hl_compared sides[2]) {
    matching m = {.sides = sides};
    for (int side = 0; side < 2; side++)
        m.partner[side] = hl_alloc(sides[side].analysis.tallies.count, sizeof *m.partner[side]);
    m.by_place = hl_alloc(sides[0].analysis.tallies.count, sizeof *m.by_place);
    match(&m, names);
    match(&m, stems);
    match(&m, func_stem);
    while (match(&m, place)) /* Each round reaches one step further up from the outputs. */
        ;
    hl_pairs pairs = {0};
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < sides[side].report.rows.count; i++) {
            const hl_row *row = &sides[side].report.rows.items[i], *partner = m.partner[side][row->func];
            if (side == 0)
                HL_PUSH(pairs, (hl_pair){{row, partner}, m.by_place[row->func]});
            else if (!partner)
                HL_PUSH(pairs, (hl_pair){{NULL, row}, false});
        }
    }
    free(m.partner[0]);
    free(m.partner[1]);
    free(m.by_place);
    return pairs;
}
