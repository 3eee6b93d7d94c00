#include "monitor/analysis/advice/cost.h"
#include "monitor/analysis/advice/evidence_cache.h"

#include <stdlib.h>

/* With fewer samples than the first, the counts of operations weigh as much as the second's number of samples. */
enum { FEW_SAMPLES = 20, PRIOR_SAMPLES = 6 };

static const hl_timed_code *busiest_code(const hl_timed_pipeline *timed) {
    const hl_timed_code *codes = timed->codes.items, *best = NULL;
    uint64_t *samples = hl_alloc(timed->codes.count + 1, sizeof *samples);
    for (size_t i = 0; i < timed->codes.count; i++)
        samples[codes[i].like] += codes[i].work.samples;
    for (size_t i = 0; i < timed->codes.count; i++)
        if (codes[i].map && (!best || samples[i] > samples[best - codes]))
            best = &codes[i];
    free(samples);
    return best;
}

static void find_line_places(hl_evidence *evidence) {
    const hl_code_map *map = evidence->map;
    int count = (int)map->stmt.lines.count, *places = evidence->line_places = hl_alloc((size_t)count + 1, sizeof(int));
    for (int line = 0; line < count; line++)
        places[line] = -1;
    for (size_t place = map->places.count; place-- > 0;)
        if (map->places.items[place].line >= 0)
            places[map->places.items[place].line] = (int)place;
    /* A task's function comes before the line that launches it, and is a place itself. */
    for (int line = 0; line < count; line++)
        if (places[line] < 0 && map->stmt.lines.items[line].outer >= 0)
            places[line] = places[map->stmt.lines.items[line].outer];
}

static int stage_index(hl_evidence *evidence, const char *name, int stage, int place) {
    for (size_t i = evidence->stages.count; i-- > 0;)
        if (evidence->stages.items[i].stage == stage && !strcmp(evidence->stages.items[i].name, name))
            return (int)i;
    int func = hl_schedule_find(evidence->schedule, name);
    if (func >= 0 && (size_t)stage >= evidence->schedule->funcs.items[func].stages.count)
        func = -1;
    HL_PUSH(evidence->stages, (hl_stage_evidence){name, func, stage, place, .share = 0});
    return (int)evidence->stages.count - 1;
}

/* That of the Func's loop around the line. With none, a store that follows a load of its element is the first update.
 */
static int stage_of_store(hl_evidence *evidence, int line, bool updates) {
    const hl_code_map *map = evidence->map;
    const char *name = map->stmt.lines.items[line].own_func;
    int own_place = evidence->line_places[line];
    for (int place = own_place; place > 0; place = map->places.items[place].outer) {
        const hl_place *around = &map->places.items[place];
        if (around->stage >= 0 && around->func >= 0 && !strcmp(map->funcs.items[around->func].name, name))
            return stage_index(evidence, name, around->stage, place);
    }
    return stage_index(evidence, name, updates, own_place);
}

/* A let belongs to the store or loop that follows it, and else to the loop that it is in. */
static void find_line_stages(hl_evidence *evidence) {
    const hl_code_map *map = evidence->map;
    const hl_stmt_line *lines = map->stmt.lines.items;
    size_t count = map->stmt.lines.count;
    int *stages = evidence->line_stages = hl_alloc(count + 1, sizeof(int)), *next = hl_alloc(count + 1, sizeof(int));
    bool *updates = hl_alloc(count + 1, sizeof *updates);
    for (size_t i = 0; i < evidence->workload->accesses.count; i++)
        updates[evidence->workload->accesses.items[i].line] |= evidence->workload->accesses.items[i].reads_own_store;
    for (size_t line = 0; line < count; line++) {
        int place = evidence->line_places[line];
        const hl_place *in = place < 0 ? NULL : &map->places.items[place];
        bool in_loop = in && in->stage >= 0 && in->func >= 0;
        stages[line] = in && lines[line].kind == HL_STMT_STORE ? stage_of_store(evidence, (int)line, updates[line])
                       : in_loop ? stage_index(evidence, map->funcs.items[in->func].name, in->stage, place)
                                 : -1;
    }
    for (size_t line = count; line-- > 0;) {
        int *following = lines[line].outer < 0 ? &next[count] : &next[lines[line].outer]; /* Plus one. */
        if (lines[line].kind == HL_STMT_STORE || lines[line].kind == HL_STMT_LOOP)
            *following = stages[line] + 1;
        else if (*following && lines[line].kind == HL_STMT_DETAIL && evidence->line_places[line] >= 0)
            stages[line] = *following - 1;
    }
    free(updates);
    free(next);
}

/* Returns each line's cost. */
static double *add_work(hl_evidence *evidence) {
    const hl_workload *workload = evidence->workload;
    double *costs = hl_alloc(workload->lines.count + 1, sizeof *costs);
    for (size_t line = 0; line < workload->lines.count; line++) {
        if (evidence->line_stages[line] < 0)
            continue;
        const hl_work_line *work = &workload->lines.items[line];
        hl_work_ops_add(&evidence->stages.items[evidence->line_stages[line]].ops, &work->ops);
        costs[line] = hl_cost_of_ops(&work->ops);
    }
    for (size_t i = 0; i < workload->accesses.count; i++) {
        const hl_work_access *access = &workload->accesses.items[i];
        if (evidence->line_stages[access->line] < 0)
            continue;
        hl_stage_evidence *stage = &evidence->stages.items[evidence->line_stages[access->line]];
        HL_PUSH(stage->accesses, access);
        stage->points += access->is_store ? access->executions * access->lanes : 0;
        stage->is_guessed |= workload->lines.items[access->line].is_guessed;
        costs[access->line] += hl_whole_cost(hl_cost_of_access(evidence, access));
    }
    return costs;
}

/* A place with no code of its own has its samples in one around it, and gets its part of those by its cost. So it is
 * with a loop that LLVM has unrolled; and, without a listing, with all but the parallel ones. */
static void spread_over_loops(const hl_code_map *map, const double *costs, double *shares) {
    size_t count = map->places.count;
    int *anchors = hl_alloc(count, sizeof *anchors);
    double *sums = hl_alloc(count, sizeof *sums), *measured = hl_alloc(count, sizeof *measured);
    bool *has_code = hl_alloc(count, sizeof *has_code);
    for (size_t i = 0; map->detail >= HL_KNOWS_LOOPS && i < map->instructions.count; i++)
        has_code[HL_MAX(map->instructions.items[i].place, 0)] = true;
    for (size_t i = 0; i < count; i++) {
        const hl_place *place = &map->places.items[i];
        anchors[i] =
            has_code[i] || place->kind == HL_STMT_PARALLEL || place->outer < 0 ? (int)i : anchors[place->outer];
        sums[anchors[i]] += costs[i];
        measured[anchors[i]] += shares[i];
    }
    for (size_t i = 0; i < count; i++)
        if (sums[anchors[i]] > 0)
            shares[i] = measured[anchors[i]] * costs[i] / sums[anchors[i]];
    free(has_code);
    free(measured);
    free(sums);
    free(anchors);
}

static uint64_t time_of(hl_sampled sampled, bool on_clock) {
    return on_clock ? sampled.elapsed : sampled.time;
}

static bool has_own_samples(const hl_timed_pipeline *timed) {
    return timed->work.time && timed->work.elapsed && (!timed->traced || timed->runs > timed->traced);
}

/* By place: of the time on the clock, or of processor time. */
static double *find_shares(const hl_evidence *evidence, const double *costs, bool on_clock) {
    const hl_timed_pipeline *timed = evidence->timed;
    size_t count = evidence->map->places.count;
    double *shares = hl_alloc(count, sizeof *shares), whole = (double)time_of(timed->work, on_clock), all_costs = 0;
    double samples = has_own_samples(timed) ? (double)timed->work.samples : 0;
    for (size_t i = 0; samples > 0 && i < timed->codes.count; i++)
        for (size_t place = 0; timed->codes.items[i].like == evidence->code->like && place < count; place++)
            shares[place] += (double)time_of(timed->codes.items[i].places[place], on_clock) / whole;
    if (samples > 0 && evidence->map->detail < HL_KNOWS_LOOPS)
        shares[0] += (double)time_of(timed->unattributed, on_clock) / whole;
    spread_over_loops(evidence->map, costs, shares);
    for (size_t place = 0; place < count; place++)
        all_costs += costs[place];
    for (size_t place = 0; samples < FEW_SAMPLES && all_costs > 0 && place < count; place++)
        shares[place] =
            (shares[place] * samples + costs[place] / all_costs * PRIOR_SAMPLES) / (samples + PRIOR_SAMPLES);
    return shares;
}

/* The processor time of one run. Few samples tell it less well than the threads' own clocks; but those also run
 * while it calls another pipeline. */
static double time_of_run(const hl_evidence *evidence) {
    const hl_timed_pipeline *timed = evidence->timed;
    bool may_call = false;
    for (size_t i = 0; i < evidence->times->pipelines.count; i++)
        may_call |= evidence->times->pipelines.items[i] != timed && evidence->times->pipelines.items[i]->nested;
    if (evidence->sampled_runs > 0 && has_own_samples(timed) && timed->work.samples >= FEW_SAMPLES)
        return (double)timed->work.time / evidence->sampled_runs;
    return may_call ? 0 : (double)timed->busy / (double)HL_MAX(timed->warm.count, 1);
}

/* A place's time goes to the stages of its lines, by their costs. */
static void share_out(hl_evidence *evidence, const double *line_costs) {
    const hl_code_map *map = evidence->map;
    double *costs = hl_alloc(map->places.count, sizeof *costs), run = time_of_run(evidence);
    for (size_t line = 0; line < map->stmt.lines.count; line++)
        if (line_costs[line] > 0)
            costs[evidence->line_places[line]] += line_costs[line];
    double *of_processors = find_shares(evidence, costs, false),
           *own = evidence->own = find_shares(evidence, costs, true);
    for (size_t line = 0; line < map->stmt.lines.count; line++) {
        int place = evidence->line_places[line];
        if (evidence->line_stages[line] < 0)
            continue;
        hl_stage_evidence *stage = &evidence->stages.items[evidence->line_stages[line]];
        double part = costs[place] > 0 ? line_costs[line] / costs[place] : map->places.items[place].line == (int)line;
        stage->share += own[place] * part;
        stage->time += of_processors[place] * part * run;
        if (part > 0 && own[place] > own[stage->place])
            stage->place = place;
    }
    free(of_processors);
    free(costs);
}

static void sum_shares(hl_evidence *evidence) {
    const hl_code_map *map = evidence->map;
    evidence->total = hl_alloc(map->places.count, sizeof *evidence->total);
    for (size_t i = map->places.count; i-- > 0;) {
        const hl_place *place = &map->places.items[i];
        int func = place->func < 0 ? -1 : hl_schedule_find(evidence->schedule, map->funcs.items[place->func].name);
        if (func >= 0)
            evidence->func_shares[func] += evidence->own[i];
        evidence->total[i] += evidence->own[i];
        if (place->outer >= 0)
            evidence->total[place->outer] += evidence->total[i];
    }
}

void hl_evidence_init(hl_evidence *evidence, hl_evidence_cache *cache, const hl_times *times,
                      const hl_timed_pipeline *timed) {
    static const hl_schedule no_schedule = {.is_partial = true};
    static const hl_workload no_workload = {.vector_bytes = 16, .vector_registers = 16};
    const hl_timed_code *code = busiest_code(timed);
    hl_limits_read(&cache->limits, times->limits);
    const hl_cached_evidence *cached = code ? hl_evidence_cached(cache, code->map, &timed->arguments) : NULL;
    *evidence = (hl_evidence){
        .name = timed->name,
        .times = times,
        .timed = timed,
        .code = code,
        .map = code ? code->map : NULL,
        .schedule = cached ? cached->schedule : &no_schedule,
        .workload = cached ? &cached->workload : &no_workload,
        .sampled_runs = (double)(timed->warm.count + (timed->cold && !timed->cold_left_out)),
        .processors = hl_limit_processors(&cache->limits),
        .limits = &cache->limits,
    };
    evidence->func_shares = hl_alloc(evidence->schedule->funcs.count + 1, sizeof(double));
    if (!code)
        return;
    find_line_places(evidence);
    find_line_stages(evidence);
    double *costs = add_work(evidence);
    share_out(evidence, costs);
    free(costs);
    sum_shares(evidence);
}

void hl_evidence_fini(hl_evidence *evidence) {
    for (size_t i = 0; i < evidence->stages.count; i++)
        free((void *)evidence->stages.items[i].accesses.items);
    free(evidence->stages.items);
    free(evidence->line_stages);
    free(evidence->line_places);
    free(evidence->func_shares);
    free(evidence->total);
    free(evidence->own);
}

const hl_stage_evidence *hl_evidence_stage(const hl_evidence *evidence, int func, int stage) {
    for (size_t i = 0; func >= 0 && i < evidence->stages.count; i++)
        if (evidence->stages.items[i].func == func && evidence->stages.items[i].stage == stage)
            return &evidence->stages.items[i];
    return NULL;
}

double hl_evidence_trips(const hl_evidence *evidence, int place) {
    const hl_place *at = &evidence->map->places.items[place];
    const hl_work_line *line = at->line < 0 ? NULL : &evidence->workload->lines.items[at->line];
    if (!line || line->is_guessed)
        return 0;
    return at->kind == HL_STMT_LOOP || at->kind == HL_STMT_PARALLEL ? line->trips : line->executions;
}

int hl_evidence_lanes(const hl_evidence *evidence, int element_bytes) {
    return HL_MAX(evidence->workload->vector_bytes / HL_MAX(element_bytes, 1), 1);
}
