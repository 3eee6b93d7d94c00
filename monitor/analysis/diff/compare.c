#include "monitor/analysis/diff/compare.h"

#include "monitor/analysis/diff/queues.h"

/* One of hl_value_pairs' pairs, with the runs that compute it if it is an output. */
typedef struct output {
    bool claimed[2]; /* That side has it as an output. */
    hl_run_list runs[2];
    bool as_stage[2]; /* Some runs were left out, as extern stages of others. */
    bool has_stores[2], left_out;
} output;

typedef struct judge {
    hl_comparison *comparison;
    hl_compared *sides;
    hl_value_pairs funcs;
    output *outputs; /* By key. */
} judge;

static bool is_output(const hl_row *row) {
    return row && row->role == HL_ROLE_OUTPUT;
}

static void list_runs(judge *j, int side) {
    const hl_compared *recording = &j->sides[side];
    hl_queues by_pipeline = hl_queues_make(recording->report.rows.count); /* Of rows. */
    for (size_t i = 0; i < recording->report.rows.count; i++) {
        const hl_row *row = &recording->report.rows.items[i];
        uint32_t key = j->funcs.keys[side][row->func];
        const hl_pair *pair = &j->funcs.pairs.items[key];
        if (!is_output(pair->rows[0]) && !is_output(pair->rows[1]))
            continue;
        j->outputs[key].claimed[side] |= is_output(row);
        j->outputs[key].has_stores[side] |= recording->analysis.tallies.items[row->func]->stores > 0;
        j->outputs[key].left_out |= hl_compared_func(recording, row)->in_runs.left_out;
        hl_queues_push_front(&by_pipeline, hl_compared_func(recording, row)->pipeline_id, i);
    }
    for (uint32_t run = 0; run < recording->log.runs.count; run++) {
        size_t row = hl_map_get(&by_pipeline.heads, recording->log.runs.items[run].pipeline);
        for (; row; row = by_pipeline.next[row - 1]) {
            output *its = &j->outputs[j->funcs.keys[side][recording->report.rows.items[row - 1].func]];
            if (hl_run_is_stage(&recording->log, run))
                its->as_stage[side] = true;
            else
                HL_PUSH(its->runs[side], run);
        }
    }
    hl_queues_fini(&by_pipeline);
}

/* Whether the program got it from a pipeline. Where one recording cannot show that a pipeline is another's extern
 * stage, the other recording's word is taken. */
static bool is_program_output(const judge *j, const output *o) {
    for (int side = 0; side < 2; side++) {
        bool only_a_stage = !j->sides[side].log.shows_nesting && o->as_stage[!side] && !o->runs[!side].count;
        if (o->claimed[side] && o->runs[side].count && !only_a_stage)
            return true;
    }
    return false;
}

static bool fail_no_stores(const hl_compared *side, const char *func, hl_error *reason) {
    if (side->log.filter)
        return hl_fail(reason, "%s has no stores of %s, and was recorded with %s: leave that filter out, or widen it",
                       side->label, func, side->log.filter);
    return hl_fail(reason, "%s has no stores of %s: trace with --trace all or stores", side->label, func);
}

static bool check_recording(const hl_compared *side, hl_error *reason) {
    bool has_output = false;
    for (size_t i = 0; i < side->report.rows.count; i++)
        has_output |= is_output(&side->report.rows.items[i]);
    if (!side->whole)
        return hl_fail(reason, "%s is cut short, or lacks some events", side->label);
    if (side->analysis.runs_joined || side->log.has_stray_stores)
        return hl_fail(reason, "%s begins in mid-run", side->label);
    if (!has_output)
        return fail_no_stores(side, "an output", reason);
    if (side->log.mixed)
        return hl_fail(reason,
                       "runs overlap in %s, which does not say whose each store is: record to an .hlive file, or add "
                       "trace_realizations",
                       side->label);
    return true;
}

static bool has_finished_run(const judge *j, const output *o, int side) {
    for (size_t i = 0; i < o->runs[side].count; i++)
        if (j->sides[side].log.runs.items[o->runs[side].items[i]].finished)
            return true;
    return false;
}

static bool check_output(const judge *j, uint32_t key, hl_error *reason) {
    const hl_pair *pair = &j->funcs.pairs.items[key];
    const output *o = &j->outputs[key];
    for (int side = 0; side < 2; side++)
        if (pair->rows[side] && !o->has_stores[side] && has_finished_run(j, o, side))
            return fail_no_stores(&j->sides[side], pair->rows[side]->name, reason);
    return !o->left_out ||
           hl_fail(reason, "%s does not fit the memory budget: raise it with --memory", hl_pair_name(pair));
}

/* Schedules compute different margins of a stage, and of those that are never read the values mean nothing. So a stage
 * is compared where both runs read it. Only an extern stage's own pipeline has an output that nothing is seen to read.
 * If the values do not fit in memory, the output is named. */
static void find_first_stage(const judge *j, const hl_results results[2], hl_mismatch *mismatch) {
    hl_values values[2] = {0};
    hl_error unneeded;
    bool ok = hl_result_load(&results[0], mismatch->match.first[0], HL_ALL_FUNCS, &values[0], &unneeded) &&
              hl_result_load(&results[1], mismatch->match.first[1], HL_ALL_FUNCS, &values[1], &unneeded);
    uint32_t first = results[0].key;
    for (size_t i = 0; ok && i < values[0].parts.count; i++) {
        uint32_t key = values[0].parts.items[i]->key;
        if (key >= first)
            continue;
        const hl_pair *pair = &j->funcs.pairs.items[key];
        unsigned mark = is_output(pair->rows[0]) && is_output(pair->rows[1]) ? HL_STORED : HL_LOADED;
        hl_difference difference = hl_values_compare(values, key, mark, false, j->comparison->options.tolerance);
        if (difference.count) {
            first = key;
            mismatch->func = *pair;
            mismatch->difference = difference;
        }
    }
    hl_values_fini(&values[0]);
    hl_values_fini(&values[1]);
}

/* In A's order, and then B's. A pair of runs tells more than a run with no partner. */
static bool comes_first(const hl_mismatch *one, const hl_mismatch *other) {
    if (!other->runs[0] && !other->runs[1])
        return true;
    if (!one->match.differing != !other->match.differing)
        return one->match.differing;
    return one->runs[0] != other->runs[0] ? one->runs[0] - 1 < other->runs[0] - 1 : one->runs[1] < other->runs[1];
}

static bool note_mismatch(const judge *j, const hl_results results[2], hl_match match, hl_error *error) {
    hl_pair pair = j->funcs.pairs.items[results[0].key];
    hl_mismatch found = {.output = pair, .match = match, .func = pair};
    for (int side = 0; side < 2; side++) {
        found.runs[side] = match.first[side] ? results[side].runs.items[match.first[side]->first] + 1 : 0;
        found.finished[side] = match.first[side] && match.first[side]->finished;
    }
    if (!comes_first(&found, &j->comparison->first))
        return true;
    if (found.finished[0] && found.finished[1]) {
        if (!hl_compare_results(results, match.first, j->comparison->options.tolerance, &found.difference, error))
            return false;
        for (int side = 0; side < 2; side++)
            if (!hl_result_find_run(&results[side], match.first[side], found.difference.coords, &found.runs[side],
                                    error))
                return false;
        find_first_stage(j, results, &found);
    }
    found.match.first[0] = found.match.first[1] = NULL;
    j->comparison->first = found;
    return true;
}

static bool compare_output(const judge *j, uint32_t key, hl_error *error) {
    hl_comparison *comparison = j->comparison;
    hl_results results[2];
    for (int side = 0; side < 2; side++)
        results[side] = (hl_results){&j->sides[side].log, j->funcs.keys[side], key, j->outputs[key].runs[side], {0}};
    hl_match match;
    bool ok = hl_match_results(results, comparison->options, &match, error);
    if (ok && (match.first[0] || match.first[1])) {
        comparison->verdict = HL_OUTPUTS_DIFFER;
        ok = note_mismatch(j, results, match, error);
    }
    comparison->elements += match.elements;
    if (match.first_failed && (!comparison->first_failed || match.first_failed < comparison->first_failed))
        comparison->first_failed = match.first_failed;
    comparison->shuffled |= match.shuffled;
    if (!comparison->uneven_output && match.runs[0] && match.runs[1] && match.runs[0] != match.runs[1]) {
        comparison->uneven_output = hl_pair_name(&j->funcs.pairs.items[key]);
        comparison->uneven_match = match;
    }
    free(results[0].all.items);
    free(results[1].all.items);
    return ok;
}

static bool compare_outputs(judge *j, hl_error *reason) {
    list_runs(j, 0);
    list_runs(j, 1);
    for (uint32_t key = 0; key < j->funcs.pairs.count; key++)
        if (is_program_output(j, &j->outputs[key]) && !check_output(j, key, reason))
            return false;
    for (uint32_t key = 0; key < j->funcs.pairs.count; key++)
        if (is_program_output(j, &j->outputs[key]) && !compare_output(j, key, reason))
            return false;
    return j->comparison->elements || j->comparison->verdict == HL_OUTPUTS_DIFFER ||
           hl_fail(reason, "no run that stores an output finishes in either");
}

void hl_comparison_init(hl_comparison *comparison, hl_compared sides[2], hl_diff_options options) {
    *comparison = (hl_comparison){.sides = sides, .options = options, .pairs = hl_pair_funcs(sides)};
    judge j = {.comparison = comparison, .sides = sides, .funcs = hl_pair_values(sides, comparison->pairs)};
    j.outputs = hl_alloc(j.funcs.pairs.count, sizeof *j.outputs);
    hl_timing_init(&comparison->timing, &sides[0].report, &sides[1].report);
    comparison->only_times = comparison->timing.known && !comparison->pairs.count && sides[0].whole && sides[1].whole;
    hl_error reason;
    if (comparison->only_times) {
        comparison->verdict = HL_OUTPUTS_UNKNOWN;
        comparison->summary =
            hl_strdup("The outputs were not compared, since no run was traced; --capture traces one.");
    } else if (check_recording(&sides[0], &reason) && check_recording(&sides[1], &reason) &&
               compare_outputs(&j, &reason)) {
        comparison->summary = hl_comparison_summary(comparison);
    } else {
        comparison->verdict = HL_OUTPUTS_UNKNOWN;
        comparison->first = (hl_mismatch){0};
        comparison->summary = hl_format("The outputs cannot be compared, since %s.", reason.message);
    }
    for (size_t key = 0; key < j.funcs.pairs.count; key++) {
        free(j.outputs[key].runs[0].items);
        free(j.outputs[key].runs[1].items);
    }
    free(j.outputs);
    hl_value_pairs_fini(&j.funcs);
}

void hl_comparison_fini(hl_comparison *comparison) {
    hl_timing_fini(&comparison->timing);
    free(comparison->pairs.items);
    free(comparison->summary);
}
