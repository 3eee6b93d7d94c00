/* Matches the Funcs of all sides: as `diff` pairs them with the first side's, or else by name. */
#include "monitor/analysis/diff/lineup.h"
#include "monitor/analysis/diff/queues.h"
#include "monitor/text/name.h"

#include <math.h>
#include <string.h>

typedef HL_ARRAY(hl_lined_func) func_list;

/* The Funcs of all sides so far, as a list in dataflow order. Links are indices plus one. */
typedef struct merged_func {
    const char *name;
    size_t next;
    size_t taken_by; /* The latest side that has it, plus one. */
} merged_func;

typedef struct merger {
    HL_ARRAY(merged_func) funcs;
    size_t first;
} merger;

static uint64_t key_of(const char *pipeline, const char *name) {
    return hl_join_keys(pipeline ? hl_hash(pipeline, strlen(pipeline)) : 0, hl_hash(name, strlen(name)));
}

static void add_sampled(func_list *funcs, hl_map *known, const char *name) {
    if (hl_map_get(known, key_of(NULL, name)))
        return;
    HL_PUSH(*funcs, (hl_lined_func){name, NULL, NAN, NAN});
    hl_map_set(known, key_of(NULL, name), funcs->count);
}

/* The report's rows, in its order, and then the Funcs that were only sampled. */
static func_list list_funcs(const hl_compared *side) {
    func_list funcs = {0};
    hl_map known = {0};
    HL_RESERVE(funcs, 1);
    for (size_t i = 0; i < side->report.rows.count; i++) {
        const hl_row *row = &side->report.rows.items[i];
        HL_PUSH(funcs, (hl_lined_func){row->name, row->pipeline, row->figures[HL_FIGURE_TIME],
                                       row->role == HL_ROLE_INPUT ? NAN : row->figures[HL_FIGURE_STORES]});
        hl_map_set(&known, key_of(NULL, row->name), funcs.count);
    }
    size_t traced = funcs.count;
    for (size_t p = 0; p < side->analysis.times.pipelines.count; p++) {
        const hl_timed_pipeline *pipeline = side->analysis.times.pipelines.items[p];
        for (size_t f = 0; pipeline->runs > pipeline->traced && f < pipeline->funcs.count; f++)
            add_sampled(&funcs, &known, pipeline->funcs.items[f].name);
    }
    for (size_t i = 0; i < side->report.measured.funcs.count; i++) {
        const hl_measured_func *measured = &side->report.measured.funcs.items[i];
        size_t found = hl_map_get(&known, key_of(NULL, measured->name));
        if (found > traced)
            funcs.items[found - 1].time = fmax(funcs.items[found - 1].time, 0) + measured->time;
    }
    /* A run that no sample met has a time, but its Funcs have none. */
    double billed = 0;
    for (size_t i = 0; i < funcs.count; i++)
        billed += fmax(funcs.items[i].time, 0);
    for (size_t i = 0; billed == 0 && i < funcs.count; i++)
        funcs.items[i].time = NAN;
    hl_map_fini(&known);
    return funcs;
}

static uint64_t name_key(const char *name, bool stem) {
    return hl_hash(name, stem ? hl_func_stem_length(name) : strlen(name));
}

/* `links` has, for each of the side's Funcs, the merged one plus one, or 0. */
static void link_by_name(merger *all, size_t side, func_list funcs, size_t *links, bool stem) {
    hl_queues free_funcs = hl_queues_make(all->funcs.count);
    for (size_t i = all->funcs.count; i-- > 0;)
        if (all->funcs.items[i].taken_by != side + 1)
            hl_queues_push_front(&free_funcs, name_key(all->funcs.items[i].name, stem), i);
    for (size_t i = 0, found; i < funcs.count; i++) {
        if (!links[i] && hl_queues_pop_front(&free_funcs, name_key(funcs.items[i].name, stem), &found)) {
            links[i] = found + 1;
            all->funcs.items[found].taken_by = side + 1;
        }
    }
    hl_queues_fini(&free_funcs);
}

static size_t *merge_side(merger *all, const hl_lineup *lineup, size_t side, func_list funcs) {
    size_t *links = hl_alloc(funcs.count, sizeof *links);
    hl_pairs pairs = lineup->sides[side].comparison.pairs;
    /* The first side's rows are the first of the merged Funcs. */
    for (const hl_pair *pair = pairs.items; pair < pairs.items + pairs.count; pair++) {
        if (!pair->rows[0] || !pair->rows[1])
            continue;
        size_t first = (size_t)(pair->rows[0] - lineup->sides[0].recording.report.rows.items);
        links[pair->rows[1] - lineup->sides[side].recording.report.rows.items] = first + 1;
        all->funcs.items[first].taken_by = side + 1;
    }
    link_by_name(all, side, funcs, links, false);
    link_by_name(all, side, funcs, links, true);
    for (size_t i = 0; i < funcs.count; i++) {
        if (links[i])
            continue;
        HL_PUSH(all->funcs, (merged_func){.name = funcs.items[i].name});
        size_t *before = i ? &all->funcs.items[links[i - 1] - 1].next : &all->first;
        all->funcs.items[all->funcs.count - 1].next = *before;
        *before = links[i] = all->funcs.count;
    }
    return links;
}

static void fill_side(hl_lined_side *side, size_t count, func_list funcs, const size_t *links, const size_t *ranks) {
    side->funcs = hl_alloc(count, sizeof *side->funcs);
    for (size_t i = 0; i < count; i++)
        side->funcs[i] = (hl_lined_func){.time = NAN, .stores = NAN};
    for (size_t i = funcs.count; i-- > 0;) {
        size_t rank = ranks[links[i] - 1];
        side->funcs[rank] = funcs.items[i];
        side->has_func_times |= !isnan(funcs.items[i].time);
        hl_map_set(&side->by_name, key_of(funcs.items[i].pipeline, funcs.items[i].name), rank + 1);
        hl_map_set(&side->by_name, key_of(NULL, funcs.items[i].name), rank + 1);
    }
}

void hl_lineup_match_funcs(hl_lineup *lineup) {
    merger all = {0};
    func_list *funcs = hl_alloc(lineup->count, sizeof *funcs);
    size_t **links = hl_alloc(lineup->count, sizeof *links);
    HL_RESERVE(all.funcs, 1);
    for (size_t side = 0; side < lineup->count; side++) {
        funcs[side] = list_funcs(&lineup->sides[side].recording);
        links[side] = merge_side(&all, lineup, side, funcs[side]);
    }
    size_t *ranks = hl_alloc(all.funcs.count, sizeof *ranks);
    for (size_t at = all.first; at; at = all.funcs.items[at - 1].next)
        ranks[at - 1] = lineup->func_count++;
    for (size_t side = 0; side < lineup->count; side++) {
        fill_side(&lineup->sides[side], lineup->func_count, funcs[side], links[side], ranks);
        free(funcs[side].items);
        free(links[side]);
    }
    free(ranks);
    free((void *)links);
    free(funcs);
    free(all.funcs.items);
}

int hl_lineup_find(const hl_lined_side *side, const char *pipeline, const char *name) {
    uint64_t found = hl_map_get(&side->by_name, key_of(pipeline, name));
    return (int)(found ? found : hl_map_get(&side->by_name, key_of(NULL, name))) - 1;
}

const char *hl_lineup_name(const hl_lineup *lineup, size_t func) {
    const hl_lined_side *side = lineup->sides;
    while (!side->funcs[func].name)
        side++;
    return side->funcs[func].name;
}
