#include "monitor/analysis/advice/levels/cost_model.h"

#include <stdlib.h>

/* In operations on one point: starting a row, which also stands for its last vector being part empty; and reading a
 * value back from beyond the first cache. */
static const double ROW_COST = 24, SECOND_CACHE_COST = 0.5;
static const double LEAST_BYTE_NS = 0.005; /* Beyond the second cache, whatever a busy machine measures. */
enum { ALWAYS_MAPPED = 32 << 20 };         /* The bytes from which glibc never keeps a freed block. */
static const double GUESSED_INSTRUCTION_NS = 0.2, GUESSED_CALL_NS = 10;

double hl_times_computed(const hl_sched_func *func) {
    double needed = 1;
    for (size_t i = 0; i < func->dims.count; i++)
        needed *= (double)func->dims.items[i].total_extent;
    return needed > 0 ? func->evaluations / needed : 0;
}

hl_short_text hl_times_text(double times) {
    return times < 10 ? hl_brief_number(times, 2) : hl_count_text((uint64_t)HL_MIN(times + 0.5, 1e18));
}

static double points_at_a_time(const hl_sched_func *func) {
    double points = 1;
    for (size_t i = 0; i < func->dims.count; i++)
        points *= (double)func->dims.items[i].extent;
    return points;
}

double hl_footprint_bytes(const hl_sched_func *func) {
    return func->is_inlined ? 0 : points_at_a_time(func) * func->bytes * HL_MAX(func->value_count, 1);
}

int hl_root_of(const hl_schedule *schedule, int func) {
    if (hl_is_root(&schedule->funcs.items[func]))
        return func;
    hl_loop_ref loops[HL_MOST_SITES];
    const hl_sched_func *inner = &schedule->funcs.items[func];
    int count = inner->compute.kind == HL_LEVEL_AT ? hl_schedule_loops_around(schedule, func, loops, HL_MOST_SITES)
                                                   : hl_schedule_compute_sites(schedule, func, loops, HL_MOST_SITES);
    return count ? loops[HL_MIN(count, HL_MOST_SITES) - 1].func : -1;
}

int hl_place_of_func(const hl_evidence *evidence, int func) {
    const hl_stage_evidence *costliest = NULL;
    for (size_t i = 0; i < evidence->stages.count; i++) {
        const hl_stage_evidence *stage = &evidence->stages.items[i];
        if (stage->func == func && (!costliest || stage->share > costliest->share))
            costliest = stage;
    }
    if (costliest)
        return costliest->place;
    int code_func = evidence->schedule->funcs.items[func].code_func;
    for (int i = 0; code_func >= 0 && (size_t)i < evidence->map->places.count; i++)
        if (evidence->map->places.items[i].func == code_func)
            return i;
    return -1;
}

/* Whether the call is the same in all trips of the stage's innermost real loop, so that it is made before that loop. */
static bool is_hoisted(const hl_sched_stage *stage, const hl_sched_call *call) {
    const hl_sched_loop *loop = stage->loops.items, *end = loop + stage->loops.count;
    while (loop < end && (loop->type == HL_FOR_VECTORIZED || loop->type == HL_FOR_UNROLLED || loop->extent == 1))
        loop++;
    if (loop == end || loop->is_fused)
        return false;
    uint32_t rvar = 0;
    for (size_t i = 0; i < HL_MIN(stage->rvars.count, 32); i++)
        rvar |= (uint32_t)!strcmp(stage->rvars.items[i].name, loop->origin) << i;
    for (int i = 0; i < call->dim_count; i++) {
        const hl_sched_index *index = &call->index[i];
        if (index->kind == HL_INDEX_OTHER || index->kind == HL_INDEX_DATA || (index->rvars & rvar) ||
            (index->kind == HL_INDEX_AFFINE && index->dim == loop->dim))
            return false;
    }
    return true;
}

static double point_cost(const hl_schedule *schedule, const hl_sched_stage *stage) {
    double cost = stage->inlined_cost;
    for (size_t i = 0; i < stage->calls.count; i++) {
        const hl_sched_call *call = &stage->calls.items[i];
        const hl_sched_func *callee = &schedule->funcs.items[call->func];
        if (callee->is_inlined && callee->stages.count && is_hoisted(stage, call))
            cost -= call->count * callee->stages.items[0].inlined_cost;
    }
    cost = HL_MAX(cost, stage->cost) + 1;
    for (size_t i = 0; i < stage->loads.count; i++)
        cost += stage->loads.items[i].count;
    return cost;
}

static double operations(const hl_schedule *schedule, const hl_sched_func *func) {
    if (func->is_inlined || func->origin == HL_MADE_INPUT)
        return 0;
    if (func->is_extern || !func->stages.count)
        return func->evaluations;
    double sum = 0;
    for (size_t i = 0; i < func->stages.count; i++)
        sum += func->stages.items[i].iterations * point_cost(schedule, &func->stages.items[i]);
    return sum;
}

/* An accumulator or a few values are in registers, and have no rows. */
static double overhead(const hl_cost_model *model, const hl_sched_func *func) {
    if (func->is_inlined || func->is_extern || func->compute.kind == HL_LEVEL_INLINE || !func->storage.count)
        return 0;
    double width = (double)HL_MAX(func->dims.items[func->storage.items[0]].extent, 1);
    double caches = hl_footprint_bytes(func) / (double)hl_limit_caches(model->evidence->limits)->bytes[0];
    return func->evaluations * (ROW_COST / width + (caches > 1 ? SECOND_CACHE_COST * (1 - 1 / caches) : 0));
}

/* What writing a buffer and reading it back takes beyond what it would in the second cache. */
static double traffic_time(const hl_evidence *evidence, const hl_sched_func *func) {
    double footprint = hl_footprint_bytes(func), cache = (double)hl_limit_caches(evidence->limits)->bytes[1];
    if (func->is_output || func->origin == HL_MADE_INPUT || footprint <= cache)
        return 0;
    double bytes = 2 * func->evaluations * func->bytes * HL_MAX(func->value_count, 1);
    double slower =
        1 / hl_limit_bandwidth(evidence->limits, 2 * footprint) - 1 / hl_limit_bandwidth(evidence->limits, cache / 4);
    return bytes * HL_MAX(1e9 * slower, LEAST_BYTE_NS);
}

double hl_run_time(const hl_evidence *evidence) {
    const hl_timed_pipeline *timed = evidence->timed;
    /* The threads' clocks include hlive's own work, which is much where tasks or allocations are many. Samples do not,
     * but a few of them may be short by a few. */
    if (timed && (timed->warm.count || timed->cold)) {
        double clocked = (double)timed->busy / (double)HL_MAX(timed->warm.count, 1),
               samples = (double)timed->work.samples;
        if (samples < 1 || evidence->sampled_runs <= 0)
            return clocked;
        return HL_MIN(clocked, (double)timed->work.time / evidence->sampled_runs * (1 + 2 / samples));
    }
    double time = 0;
    for (size_t i = 0; i < evidence->stages.count; i++) {
        const hl_stage_evidence *stage = &evidence->stages.items[i];
        time += GUESSED_INSTRUCTION_NS * stage->ops.instructions + GUESSED_CALL_NS * stage->ops.calls;
        for (size_t j = 0; j < stage->accesses.count; j++)
            time += GUESSED_INSTRUCTION_NS * stage->accesses.items[j]->executions;
    }
    for (size_t i = 0; i < evidence->schedule->funcs.count; i++)
        time += traffic_time(evidence, &evidence->schedule->funcs.items[i]);
    return time;
}

/* Runs inside this pipeline's have their own samples. Which extern stage made each is not known, so they share them. */
static void add_nested_runs(hl_cost_model *model) {
    const hl_evidence *evidence = model->evidence;
    const hl_schedule *schedule = evidence->schedule;
    double externs = 0, nested = 0;
    for (size_t i = 0; i < schedule->funcs.count; i++)
        externs += schedule->funcs.items[i].is_extern;
    for (size_t i = 0; externs > 0 && evidence->times && i < evidence->times->pipelines.count; i++) {
        const hl_timed_pipeline *other = evidence->times->pipelines.items[i];
        if (other != evidence->timed && other->nested)
            nested += (double)other->work.time * (double)other->nested / (double)(other->runs + other->repeats);
    }
    double share = nested > 0 ? nested / (nested + (double)evidence->timed->work.time) : 0;
    for (size_t i = 0; share > 0 && i < schedule->funcs.count; i++)
        model->shares[i] = model->shares[i] * (1 - share) + (schedule->funcs.items[i].is_extern ? share / externs : 0);
}

double hl_page_fault_share(const hl_evidence *evidence, const hl_sched_func *func) {
    const hl_timed_pipeline *timed = evidence->timed;
    if (!timed || !timed->warm.count || !evidence->code || func->code_func < 0)
        return 0;
    const hl_timed_func *sampled = &timed->funcs.items[evidence->code->funcs[func->code_func]];
    double share = (double)sampled->by_kind[HL_SAMPLE_KERNEL].time / (double)HL_MAX(timed->work.time, 1);
    /* Any buffer's pages fault in the first run. If that is among the samples, it may account for them all. */
    bool all_fault = timed->cold_left_out || hl_footprint_bytes(func) >= ALWAYS_MAPPED;
    double cold = all_fault ? 0 : (double)timed->cold_work.time / (double)HL_MAX(timed->work.time, 1);
    return HL_MAX(share - cold, 0);
}

/* Takes a buffer's traffic out of the shares of its writer and readers, which leaves them with their arithmetic. Most
 * of a Func's time may be traffic, but never all. */
static double take_traffic(const hl_cost_model *model, int index, double *arithmetic) {
    const hl_sched_func *func = &model->evidence->schedule->funcs.items[index];
    double time = model->run_time > 0 ? traffic_time(model->evidence, func) / model->run_time : 0;
    if (time <= 0)
        return 0;
    double taken = HL_MIN(time / 2 + hl_page_fault_share(model->evidence, func), 0.8 * arithmetic[index]);
    arithmetic[index] -= taken;
    for (size_t i = 0; i < func->consumers.count; i++) {
        double *left = &arithmetic[func->consumers.items[i]];
        double part = HL_MIN(time / 2 / (double)func->consumers.count, 0.5 * *left);
        *left -= part;
        taken += part;
    }
    return taken;
}

static void set_prices(hl_cost_model *model, const double *arithmetic) {
    const hl_schedule *schedule = model->evidence->schedule;
    for (size_t i = schedule->order.count; i-- > 0;) {
        int index = schedule->order.items[i];
        const hl_sched_func *func = &schedule->funcs.items[index];
        double count = operations(schedule, func) + overhead(model, func), most = 0;
        model->prices[index] = count > 0 ? arithmetic[index] / count : 0;
        /* Given loops of its own, an inlined Func will run as fast as it does in its costliest consumer. */
        for (size_t j = 0; func->is_inlined && j < func->consumers.count; j++) {
            int consumer = func->consumers.items[j];
            if (arithmetic[consumer] > most) {
                most = arithmetic[consumer];
                model->prices[index] = model->prices[consumer];
            }
        }
    }
}

void hl_cost_model_init(hl_cost_model *model, const hl_evidence *evidence) {
    size_t count = evidence->schedule->funcs.count;
    *model = (hl_cost_model){.evidence = evidence,
                             .run_time = hl_run_time(evidence),
                             .shares = hl_alloc(count + 1, sizeof(double)),
                             .traffic = hl_alloc(count + 1, sizeof(double)),
                             .prices = hl_alloc(count + 1, sizeof(double))};
    for (size_t i = 0; i < count; i++)
        model->shares[i] = evidence->func_shares[i];
    add_nested_runs(model);
    double *arithmetic = hl_memdup(model->shares, (count + 1) * sizeof(double));
    for (int i = 0; (size_t)i < count; i++)
        model->traffic[i] = take_traffic(model, i, arithmetic);
    set_prices(model, arithmetic);
    free(arithmetic);
}

void hl_cost_model_fini(hl_cost_model *model) {
    free(model->shares);
    free(model->traffic);
    free(model->prices);
}

/* The Funcs that a fix adds are left out. */
double hl_work_of(const hl_cost_model *model, const hl_schedule *schedule) {
    double sum = 0;
    for (size_t i = 0; i < model->evidence->schedule->funcs.count; i++) {
        const hl_sched_func *func = &schedule->funcs.items[i];
        sum += model->prices[i] * (operations(schedule, func) + overhead(model, func));
    }
    return sum;
}

double hl_cost_of(const hl_cost_model *model, const hl_schedule *schedule) {
    const hl_evidence *evidence = model->evidence;
    double sum = hl_work_of(model, schedule);
    for (size_t i = 0; model->run_time > 0 && i < evidence->schedule->funcs.count; i++) {
        double before = traffic_time(evidence, &evidence->schedule->funcs.items[i]);
        double after = traffic_time(evidence, &schedule->funcs.items[i]);
        /* A buffer that is new to memory is counted twice over, for its page faults and what it pushes out of the
         * cache. */
        sum += before > 0 ? model->traffic[i] * after / before : 2 * after / model->run_time;
    }
    return sum;
}
