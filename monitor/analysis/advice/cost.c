#include "monitor/analysis/advice/cost.h"

#include <math.h>

/* In cycles, of a processor that overlaps several at once. */
static const double per_instruction = 0.4, per_access = 0.5, per_lane = 1, per_libm_call = 15;
static const double per_miss[HL_CACHE_LEVELS] = {2, 8, 16};
/* Halide makes a few dense loads and a shuffle of a constant stride up to this. */
enum { SHUFFLED_STRIDE = 4 };
/* Prefetchers follow steps up to about this; and the ways of a typical cache. */
enum { PREFETCHED_BYTES = 512, WAYS = 12 };
/* How far, among the statement's accesses, those of one unrolled body are looked for. */
enum { NEIGHBOURS = 64 };

static bool is_gather(const hl_work_access *access) {
    hl_work_step lanes = access->across_lanes;
    if (access->lanes == 1 || lanes.movement == HL_MOVES_NOT)
        return false;
    if (lanes.movement != HL_MOVES_EVENLY || !access->has_constant_stride)
        return true;
    return fabs(lanes.stride) > 1 && (access->is_store || lanes.stride < 0 || lanes.stride > SHUFFLED_STRIDE);
}

/* Lines that are a power of two apart compete for a few of a cache's sets. */
static bool fits(double lines, double jump, uint64_t cache_bytes) {
    double apart = HL_CACHE_LINE;
    while (apart < (double)cache_bytes / WAYS && fmod(jump, 2 * apart) == 0)
        apart *= 2;
    return lines <= fmax((double)cache_bytes / apart, WAYS);
}

/* The cache lines that the access passes through before a loop brings it back to their other bytes, or to the same. */
static double lines_in_flight(const hl_evidence *evidence, const hl_work_access *access, int jumping_loop) {
    const hl_work_buffer *buffer = hl_buffer_of(evidence, access);
    double lines = jumping_loop < 0 ? access->lanes : 1;
    for (int i = HL_MAX(jumping_loop, 0); i < HL_WORK_DEPTH && access->loops[i] >= 0; i++) {
        double trips = hl_mean_trips(evidence, access->loops[i]);
        if (trips >= 2 && fabs(access->steps[i].stride) * buffer->element_bytes <= HL_CACHE_LINE)
            break;
        lines *= trips;
    }
    return buffer->bytes > 0 ? fmin(lines, buffer->bytes / HL_CACHE_LINE) : lines;
}

/* Returns the lines that it starts on in a run; 0 if it covers more than a line before its first jump. */
static double find_jump(const hl_evidence *evidence, const hl_work_access *access, hl_access_cost *cost) {
    double size = hl_buffer_of(evidence, access)->element_bytes, count = access->executions;
    cost->jump = fabs(access->across_lanes.stride) * size;
    cost->jumping_loop = -1;
    if (access->across_lanes.movement == HL_MOVES_WITH_DATA)
        return 0;
    if (cost->jump >= HL_CACHE_LINE)
        return count * access->lanes;
    double covered = fmax(cost->jump * access->lanes, size);
    for (int i = 0; i < HL_WORK_DEPTH && access->loops[i] >= 0 && covered <= HL_CACHE_LINE; i++) {
        double trips = fmax(hl_mean_trips(evidence, access->loops[i]), 1);
        cost->jump = fabs(access->steps[i].stride) * size;
        cost->jumping_loop = i;
        if (access->steps[i].movement == HL_MOVES_WITH_DATA)
            return 0;
        bool leaves_gaps = cost->jump >= HL_CACHE_LINE && cost->jump > covered;
        /* A few channels or taps are so many streams, which an outer loop moves along. */
        if (leaves_gaps && trips > WAYS)
            return covered < HL_CACHE_LINE || cost->jump > PREFETCHED_BYTES ? count : 0;
        if (!leaves_gaps) {
            covered += cost->jump * (trips - 1);
            count /= trips;
        }
    }
    return 0;
}

/* Unrolled neighbours share their lines, and together may cover several. */
static double accesses_alike(const hl_evidence *evidence, const hl_work_access *access) {
    const hl_work_access *all = evidence->workload->accesses.items;
    size_t own = (size_t)(access - all), end = HL_MIN(own + NEIGHBOURS, evidence->workload->accesses.count);
    double count = 0;
    for (size_t i = own - HL_MIN(own, NEIGHBOURS); i < end; i++)
        count += all[i].buffer == access->buffer && all[i].loops[0] == access->loops[0];
    return count;
}

static double striding_cost(const hl_evidence *evidence, const hl_work_access *access, hl_access_cost *cost) {
    const hl_work_buffer *buffer = hl_buffer_of(evidence, access);
    const uint64_t *caches = hl_limit_caches(evidence->limits)->bytes;
    double starts = find_jump(evidence, access, cost);
    if (starts == 0)
        return 0;
    double lines = lines_in_flight(evidence, access, cost->jumping_loop);
    int level = 0;
    while (level < HL_CACHE_LEVELS && !fits(lines, cost->jump, caches[level]))
        level++;
    /* Whole lines are no waste, but from beyond L2 they come late unless they are prefetched. */
    if (cost->jumping_loop >= 0 && access->lanes * buffer->element_bytes >= HL_CACHE_LINE) {
        bool is_far = buffer->bytes == 0 || buffer->bytes > 2.0 * (double)caches[1];
        level = is_far && lines > 4 * WAYS ? HL_MAX(level, 2) : 0;
    }
    return level ? starts * per_miss[level - 1] / accesses_alike(evidence, access) : 0;
}

hl_access_cost hl_cost_of_access(const hl_evidence *evidence, const hl_work_access *access) {
    double bytes = access->lanes * hl_buffer_of(evidence, access)->element_bytes;
    double vectors = ceil(bytes / evidence->workload->vector_bytes);
    hl_access_cost cost = {.least = access->executions * vectors * per_access};
    if (is_gather(access))
        cost.gathering = access->executions * access->lanes * per_lane;
    cost.striding = striding_cost(evidence, access, &cost);
    return cost;
}

double hl_cost_of_ops(const hl_work_ops *ops) {
    return ops->instructions * per_instruction + ops->calls * per_libm_call;
}

double hl_cost_of_stage(const hl_evidence *evidence, const hl_stage_evidence *stage) {
    double cost = hl_cost_of_ops(&stage->ops);
    for (size_t i = 0; i < stage->accesses.count; i++)
        cost += hl_whole_cost(hl_cost_of_access(evidence, stage->accesses.items[i]));
    return cost;
}
