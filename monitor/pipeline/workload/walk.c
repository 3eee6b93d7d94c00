/* Goes through the blocks as a run would, but takes a few trips of each loop to stand for all: the middle one where
 * nothing inside depends on the counter, and else the first, the last, and some in between. */
#include "monitor/pipeline/workload/blocks.h"

#include "proto/base/map.h"

#include <math.h>
#include <stdlib.h>

/* The visits that any one block gets; and the trips over which an address is followed. */
enum { MOST_VISITS = 600, MOST_TRIPS = 64, FOLLOWED_TRIPS = 16 };

typedef struct loop_visit {
    int line;
    double min, extent;
} loop_visit;

typedef struct block_walker {
    hl_work_blocks *blocks;
    hl_exprs *exprs;
    hl_workload *workload;
    loop_visit loops[HL_EXPR_MAX_LEVELS + 1]; /* By level. */
    int *accesses;                            /* By node: an index into the workload's, plus one. */
} block_walker;

/* `weight` is how many executions a visit stands for, and `budget` how many visits it may lead to. */
typedef struct block_visit {
    double weight, budget;
    bool is_guessed;
} block_visit;

static double index_at(block_walker *self, int index, int level, double trip) {
    hl_exprs_set_counter(self->exprs, level, self->loops[level].min + trip);
    return hl_expr_evaluate(self->exprs, index, 0);
}

/* It stays clear of the last trip, which a split may shift inwards. */
static hl_work_step step_over_loop(block_walker *self, int index, int level) {
    const hl_expr *node = &self->exprs->nodes.items[index];
    double extent = self->loops[level].extent, counter = self->exprs->counters[level];
    if (!(node->counters >> level & 1) || extent < 2)
        return (hl_work_step){HL_MOVES_NOT, 0};
    if (node->data_counters >> level & 1)
        return (hl_work_step){HL_MOVES_WITH_DATA, 0};
    double trips = HL_MAX(HL_MIN(FOLLOWED_TRIPS, extent - 2), 1), from = floor((extent - 1 - trips) / 2);
    double start = index_at(self, index, level, from), first = index_at(self, index, level, from + 1) - start;
    double mean = (index_at(self, index, level, from + trips) - start) / trips;
    hl_exprs_set_counter(self->exprs, level, counter);
    if (first == mean)
        return (hl_work_step){first != 0 ? HL_MOVES_EVENLY : HL_MOVES_NOT, first};
    /* A mean under 1 is an upsampling. Any other is spoilt by a wrap or an edge. */
    return (hl_work_step){HL_MOVES_OTHERWISE, fabs(first) > 1 || (first != 0 && fabs(mean) > 1) ? first : mean};
}

static void measure_access(block_walker *self, const hl_work_block *block, int node, hl_work_access *access) {
    hl_exprs *exprs = self->exprs;
    int index = hl_expr_operand(exprs, node, 0);
    const hl_expr *address = &exprs->nodes.items[index];
    access->across_lanes.movement = address->movement;
    if (address->lanes > 1 && address->movement != HL_MOVES_WITH_DATA) {
        double span = hl_expr_evaluate(exprs, index, address->lanes - 1) - hl_expr_evaluate(exprs, index, 0);
        access->across_lanes.stride = span / (address->lanes - 1);
    }
    access->has_constant_stride =
        address->op == HL_OP_RAMP && exprs->nodes.items[hl_expr_operand(exprs, index, 1)].op == HL_OP_CONSTANT;
    access->cause = address->cause;
    access->index_buffer = address->movement == HL_MOVES_WITH_DATA ? address->buffer : -1;
    for (int i = 0; i < HL_WORK_DEPTH; i++) {
        int level = block->level - i;
        access->loops[i] = level > 0 ? self->loops[level].line : -1;
        access->steps[i] = level > 0 ? step_over_loop(self, index, level) : (hl_work_step){0};
    }
}

static void count_access(block_walker *self, const hl_work_block *block, int index, double weight, bool measures) {
    const hl_expr *node = &self->exprs->nodes.items[index];
    if (!self->accesses[index]) {
        HL_PUSH(self->workload->accesses, (hl_work_access){.line = node->line,
                                                           .buffer = node->buffer,
                                                           .is_store = node->op == HL_OP_STORE,
                                                           .is_predicated = node->is_predicated,
                                                           .lanes = node->lanes});
        self->accesses[index] = (int)self->workload->accesses.count;
    }
    hl_work_access *access = &self->workload->accesses.items[self->accesses[index] - 1];
    access->executions += weight;
    if (measures)
        measure_access(self, block, index, access);
}

/* Until the walk is over, `bytes` is a sum. */
static void count_allocation(block_walker *self, int index, double weight, bool measures) {
    const hl_expr *node = &self->exprs->nodes.items[index];
    hl_work_buffer *buffer = &self->workload->buffers.items[node->buffer];
    double elements = 1;
    buffer->dim_count = HL_MIN(node->operand_count, HL_ARGUMENT_DIMS);
    for (int d = 0; d < node->operand_count; d++) {
        double extent = hl_expr_evaluate(self->exprs, hl_expr_operand(self->exprs, index, d), 0);
        extent = HL_MIN(HL_MAX(extent, 0), INT32_MAX);
        if (measures && d < HL_ARGUMENT_DIMS)
            buffer->extents[d] = (int64_t)extent;
        elements = HL_MIN(elements * extent, 1e15);
    }
    buffer->bytes += weight * elements * buffer->element_bytes;
    buffer->allocations += weight;
}

static void visit_lines(block_walker *self, int index, block_visit visit);

static void visit_trip(block_walker *self, int index, block_visit visit, double trip, double trips) {
    int level = self->blocks->all.items[index].level;
    hl_exprs_set_counter(self->exprs, level, self->loops[level].min + trip);
    visit.weight = HL_MIN(visit.weight * trips, 1e30);
    visit_lines(self, index, visit);
}

static void visit_loop(block_walker *self, int index, block_visit visit) {
    const hl_work_block *block = &self->blocks->all.items[index];
    double min = hl_expr_evaluate(self->exprs, block->min, 0), extent = hl_expr_evaluate(self->exprs, block->extent, 0);
    extent = floor(self->blocks->loops_give_max && !block->is_launched ? extent - min + 1 : extent);
    visit.is_guessed |= self->exprs->nodes.items[block->extent].is_guessed;
    self->loops[block->level] = (loop_visit){block->line, min, extent};
    if (extent < 1)
        return;
    bool steers = block->steering >> block->level & 1;
    double count = steers ? floor(HL_MIN(pow(visit.budget, 1.0 / block->steered_depth), MOST_TRIPS)) : 1;
    visit.budget /= HL_MAX(HL_MIN(count, extent), 1);
    if (count >= extent) {
        for (int trip = 0; trip < (int)extent; trip++)
            visit_trip(self, index, visit, trip, 1);
    } else if (count < 3) {
        visit_trip(self, index, visit, floor((extent - 1) / 2), extent);
    } else {
        /* The golden ratio spreads the picks over odd and even trips, and over any other period. */
        double width = (extent - 2) / (count - 2);
        for (int i = 0; i < (int)count - 2; i++)
            visit_trip(self, index, visit, 1 + floor((i + fmod(0.5 + 0.618034 * i, 1)) * width), width);
        visit_trip(self, index, visit, 0, 1);
        visit_trip(self, index, visit, extent - 1, 1);
    }
}

/* Returns the share of the visit that is left for an `else`. A condition on loaded data is taken half the time. */
static double visit_branch(block_walker *self, int index, block_visit visit, double left) {
    int condition = self->blocks->all.items[index].condition;
    const hl_expr *node = condition < 0 ? NULL : &self->exprs->nodes.items[condition];
    double taken = !node ? 1 : node->uses_data ? 0.5 : hl_expr_evaluate(self->exprs, condition, 0) != 0;
    visit.is_guessed |= (node && node->is_guessed) || (left > 0 && left < 1);
    visit.weight *= left * taken;
    if (visit.weight > 0)
        visit_lines(self, index, visit);
    return left * (1 - taken);
}

static void visit_lines(block_walker *self, int index, block_visit visit) {
    hl_work_block *all = self->blocks->all.items, *block = &all[index];
    bool measures = visit.weight > 1.5 * block->heaviest_visit;
    block->heaviest_visit = measures ? visit.weight : block->heaviest_visit;
    block->executions += visit.weight;
    block->is_guessed |= visit.is_guessed;
    self->exprs->steps += block->nodes.count + 1;
    for (size_t i = 0; i < block->nodes.count; i++) {
        int node = block->nodes.items[i];
        if (self->exprs->nodes.items[node].op == HL_OP_BUFFER)
            count_allocation(self, node, visit.weight, measures);
        else
            count_access(self, block, node, visit.weight, measures);
    }
    double left = 0;
    for (int inner = index + 1; inner < block->end && !hl_exprs_are_spent(self->exprs); inner = all[inner].end) {
        self->exprs->steps++;
        if (all[inner].kind == HL_RUNS_IN_LOOP)
            visit_loop(self, inner, visit);
        else
            left = visit_branch(self, inner, visit, all[inner].kind == HL_RUNS_ELSE ? left : 1);
    }
}

static void mark_updates(const block_walker *self, const hl_work_block *block) {
    const hl_exprs *exprs = self->exprs;
    hl_map stored = {0};
    for (int loads = 0; loads < 2; loads++) {
        for (size_t i = 0; i < block->nodes.count; i++) {
            int index = block->nodes.items[i];
            const hl_expr *node = &exprs->nodes.items[index];
            if (!self->accesses[index] || (node->op == HL_OP_LOAD) != loads)
                continue;
            uint64_t key = exprs->nodes.items[hl_expr_operand(exprs, index, 0)].hash + (uint64_t)node->buffer;
            if (loads)
                self->workload->accesses.items[self->accesses[index] - 1].reads_own_store = hl_map_get(&stored, key);
            else
                hl_map_set(&stored, key, 1);
        }
    }
    hl_map_fini(&stored);
}

void hl_work_blocks_walk(hl_work_blocks *blocks, hl_workload *workload) {
    if (!blocks->all.count)
        return;
    block_walker self = {blocks, &blocks->exprs, workload,
                         .accesses = hl_alloc(blocks->exprs.nodes.count + 1, sizeof *self.accesses)};
    visit_lines(&self, 0, (block_visit){1, MOST_VISITS, false});
    for (size_t i = 0; i < blocks->all.count; i++) {
        mark_updates(&self, &blocks->all.items[i]);
        blocks->all.items[i].is_guessed |= hl_exprs_are_spent(&blocks->exprs);
    }
    for (size_t i = 0; i < workload->buffers.count; i++)
        if (workload->buffers.items[i].allocations > 0)
            workload->buffers.items[i].bytes /= workload->buffers.items[i].allocations;
    free(self.accesses);
}
