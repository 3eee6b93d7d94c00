/* Finds the pipelines that are copies of one, built again and again, and pairs Funcs for comparing values. */
#include "monitor/analysis/diff/pairing.h"
#include "monitor/analysis/diff/queues.h"
#include "monitor/text/name.h"

#include <string.h>

/* The pipelines whose outputs have like names and dimensions. */
typedef struct family {
    size_t pipelines[2];
    const hl_run *latest[2]; /* To finish. */
    bool named_by_chance;    /* Its runs are on several threads, or overlap. */
} family;

typedef struct families {
    HL_ARRAY(family) all;
    hl_map by_outputs, by_pipeline[2]; /* Indices plus one. */
} families;

/* Halide calls Funcs that have no name f0, f1 and so on. */
static uint64_t likeness(const hl_compared *side, const hl_row *row) {
    const char *name = row->name;
    bool unnamed = name[0] == 'f' && name[1] && !name[1 + strspn(name + 1, "0123456789")];
    uint64_t stem = unnamed ? 0 : hl_hash(name, hl_func_stem_length(name));
    return hl_join_keys(hl_join_keys(stem, row->role), hl_compared_func(side, row)->dims);
}

static void add_side(families *found, const hl_compared *sides, int side) {
    hl_map outputs = {0}; /* By pipeline: the sum of their likenesses. */
    for (size_t i = 0; i < sides[side].report.rows.count; i++) {
        const hl_row *row = &sides[side].report.rows.items[i];
        uint32_t pipeline = hl_compared_func(&sides[side], row)->pipeline_id;
        if (row->role == HL_ROLE_OUTPUT)
            hl_map_set(&outputs, pipeline, hl_map_get(&outputs, pipeline) + likeness(&sides[side], row));
    }
    for (size_t i = 0; i < sides[side].log.runs.count; i++) {
        const hl_run *run = &sides[side].log.runs.items[i];
        uint64_t key = hl_map_get(&outputs, run->pipeline);
        if (!key)
            continue;
        if (!hl_map_get(&found->by_outputs, key)) {
            HL_PUSH(found->all, (family){0});
            hl_map_set(&found->by_outputs, key, found->all.count);
        }
        size_t number = hl_map_get(&found->by_outputs, key);
        family *its = &found->all.items[number - 1];
        its->pipelines[side] += !hl_map_get(&found->by_pipeline[side], run->pipeline);
        hl_map_set(&found->by_pipeline[side], run->pipeline, number);
        if (!run->finished) /* In Halide's own files it seems to go on for ever. */
            continue;
        const hl_run *latest = its->latest[side];
        its->named_by_chance |= latest && (run->thread != latest->thread || run->begin < latest->end);
        its->latest[side] = run;
    }
    hl_map_fini(&outputs);
}

/* Else their names can be trusted, and pair them better. */
static bool are_copies(const family *f) {
    return f->pipelines[0] && f->pipelines[1] && f->pipelines[0] + f->pipelines[1] > 2 &&
           (f->named_by_chance || f->pipelines[0] != f->pipelines[1]);
}

/* By Func: what it shares with its copies on both sides, or 0 if it has none. The caller frees it. */
static uint64_t *copy_keys(const families *found, const hl_compared *sides, int side) {
    uint64_t *keys = hl_alloc(sides[side].analysis.tallies.count, sizeof *keys);
    hl_map counts = {0}; /* Of the like Funcs so far in one pipeline. */
    for (size_t i = 0; i < sides[side].report.rows.count; i++) {
        const hl_row *row = &sides[side].report.rows.items[i];
        uint32_t pipeline = hl_compared_func(&sides[side], row)->pipeline_id;
        size_t number = hl_map_get(&found->by_pipeline[side], pipeline);
        if (!number || !are_copies(&found->all.items[number - 1]))
            continue;
        uint64_t like = likeness(&sides[side], row), here = hl_join_keys(pipeline, like);
        uint64_t earlier = hl_map_get(&counts, here);
        hl_map_set(&counts, here, earlier + 1);
        keys[row->func] = hl_join_keys(hl_join_keys(number, like), earlier);
    }
    hl_map_fini(&counts);
    return keys;
}

hl_value_pairs hl_pair_values(const hl_compared sides[2], hl_pairs by_name) {
    families found = {0};
    HL_RESERVE(found.all, 1);
    add_side(&found, sides, 0);
    add_side(&found, sides, 1);
    uint64_t *copies[2] = {copy_keys(&found, sides, 0), copy_keys(&found, sides, 1)};
    hl_value_pairs result = {0};
    HL_RESERVE(result.pairs, by_name.count);
    for (int side = 0; side < 2; side++)
        result.keys[side] = hl_alloc(sides[side].analysis.tallies.count, sizeof *result.keys[side]);
    hl_map made = {0}; /* Indices plus one. */
    for (size_t i = 0; i < by_name.count; i++) {
        for (int side = 0; side < 2; side++) {
            const hl_row *row = by_name.items[i].rows[side];
            if (!row)
                continue;
            uint64_t key = copies[side][row->func];
            key = key ? key : hl_join_keys(i, hl_compared_func(&sides[side], row)->dims);
            if (!hl_map_get(&made, key)) {
                HL_PUSH(result.pairs, (hl_pair){0});
                hl_map_set(&made, key, result.pairs.count);
            }
            hl_pair *pair = &result.pairs.items[result.keys[side][row->func] = (uint32_t)hl_map_get(&made, key) - 1];
            pair->rows[side] = pair->rows[side] ? pair->rows[side] : row;
        }
    }
    for (int side = 0; side < 2; side++) {
        free(copies[side]);
        hl_map_fini(&found.by_pipeline[side]);
    }
    hl_map_fini(&made);
    hl_map_fini(&found.by_outputs);
    free(found.all.items);
    return result;
}

void hl_value_pairs_fini(hl_value_pairs *pairs) {
    free(pairs->pairs.items);
    free(pairs->keys[0]);
    free(pairs->keys[1]);
}
