/* Follows a stage's splits: forwards, from its Vars' extents to its loops'; and backwards, from the loops inside some
 * loop to how much of each Var one trip of that covers. */
#include "monitor/pipeline/schedule/internal.h"
#include "proto/base/map.h"

#include <stdlib.h>

/* A Var, a loop, or a step on the way from one to the other. */
typedef struct split_node {
    hl_sched_loop loop;
    hl_sched_range range, span;
    bool is_whole; /* The span is all of the range. */
    bool is_outside_shift;
} split_node;

typedef struct split_tree {
    hl_schedule *schedule;
    const hl_sched_func *func;
    hl_sched_stage *stage;
    HL_ARRAY(split_node) nodes;
} split_tree;

static enum hl_certainty least(enum hl_certainty a, enum hl_certainty b) {
    return a < b ? a : b;
}

static int64_t product(int64_t a, int64_t b) {
    return (double)a * (double)b > INT32_MAX ? INT32_MAX : a * b;
}

static void add_root(split_tree *tree, char *name, int dim, hl_sched_range range) {
    HL_PUSH(tree->nodes, (split_node){{name, .origin = name, .dim = dim, .step = 1}, range, .is_whole = false});
}

/* A statement has loops whose splits it does not tell. */
static split_node *node_named(split_tree *tree, char *name) {
    for (size_t i = tree->nodes.count; i-- > 0;)
        if (!strcmp(tree->nodes.items[i].loop.name, name))
            return &tree->nodes.items[i];
    add_root(tree, name, -1, (hl_sched_range){0});
    return &tree->nodes.items[tree->nodes.count - 1];
}

static void add_roots(split_tree *tree) {
    for (int d = 0; d < (int)tree->func->dims.count; d++)
        add_root(tree, tree->func->dims.items[d].var, d, tree->func->dims.items[d].computed);
    HL_SCHED_EACH (rvar, tree->stage->rvars) {
        int dim = (int)tree->stage->arg_exprs.count - 1;
        while (dim >= 0 && !hl_sched_is_var(tree->stage->arg_exprs.items[dim], rvar->name))
            dim--;
        add_root(tree, rvar->name, dim, rvar->range);
    }
    HL_SCHED_EACH (loop, tree->stage->stated_loops) {
        split_node *node = node_named(tree, loop->name);
        node->loop = *loop;
        node->range.certainty = loop->constant_extent ? HL_EXTENT_CONSTANT : HL_EXTENT_ABOUT;
        node->range.extent = loop->constant_extent ? loop->constant_extent : node->range.extent;
    }
}

static void add_child(split_tree *tree, split_node node, char *name, int64_t extent, enum hl_certainty certainty) {
    node.loop.name = name;
    node.range = (hl_sched_range){.extent = extent, .certainty = extent ? certainty : HL_EXTENT_ABOUT};
    HL_PUSH(tree->nodes, node);
}

static void follow_split(split_tree *tree, hl_sched_split *split) {
    split_node old = *node_named(tree, split->old), inner = old, outer = old;
    enum hl_certainty certainty = hl_sched_evaluate(tree->schedule, split->factor_expr, &split->factor);
    split->factor = HL_MAX(split->factor, 0);
    split->whole = old.range;
    split->dim = old.loop.is_fused ? -1 : old.loop.dim;
    split->is_outside_shift = old.is_outside_shift;
    outer.is_outside_shift |= split->tail == HL_TAIL_SHIFT;
    inner.loop.factor = split->factor;
    outer.loop.factor = 0;
    outer.loop.step = product(old.loop.step, split->factor);
    add_child(tree, inner, split->inner, split->factor, certainty);
    add_child(tree, outer, split->outer, split->factor ? (old.range.extent + split->factor - 1) / split->factor : 0,
              least(certainty, old.range.certainty));
}

static void follow_fuse(split_tree *tree, hl_sched_split *split) {
    split_node outer = *node_named(tree, split->outer), fused = *node_named(tree, split->inner);
    split->whole.certainty = least(fused.range.certainty, outer.range.certainty);
    fused.loop.is_fused = true;
    fused.loop.factor = 0;

    add_child(tree, fused, split->old, product(fused.range.extent, outer.range.extent),
              least(fused.range.certainty, outer.range.certainty));
}

static split_tree grow_tree(hl_schedule *schedule, int func, int stage) {
    split_tree tree = {schedule, &schedule->funcs.items[func], &schedule->funcs.items[func].stages.items[stage], {0}};
    add_roots(&tree);
    HL_SCHED_EACH (split, tree.stage->splits) {
        if (split->kind == HL_SPLIT) {
            follow_split(&tree, split);
        } else if (split->kind == HL_SPLIT_FUSE) {
            follow_fuse(&tree, split);
        } else {
            split_node old = *node_named(&tree, split->old);
            add_child(&tree, old, split->outer, old.range.extent, old.range.certainty);
        }
    }
    return tree;
}

void hl_sched_size_loops(hl_schedule *schedule, int func, int stage) {
    split_tree tree = grow_tree(schedule, func, stage);
    HL_SCHED_EACH (loop, tree.stage->loops) {
        const split_node *node = node_named(&tree, loop->name);
        loop->origin = node->loop.origin;
        loop->dim = node->loop.dim;
        loop->step = node->loop.step;
        loop->factor = node->loop.factor;
        loop->is_fused = node->loop.is_fused;
        loop->extent = node->range.extent;
        loop->constant_extent = node->range.certainty == HL_EXTENT_CONSTANT ? loop->extent : 0;
    }
    free(tree.nodes.items);
}

/* Spans have the same base if the same loops, standing still, fix where they start. */
static void set_span(split_node *node, uint64_t base, int64_t extent, enum hl_certainty certainty) {
    node->is_whole = !base;
    node->span = base ? (hl_sched_range){0, extent, base, extent ? certainty : HL_EXTENT_ABOUT} : node->range;
}

static uint64_t base_of(const split_node *node) {
    return node->is_whole ? 0 : node->span.base;
}

static void join_split(split_tree *tree, const hl_sched_split *split) {
    split_node outer = *node_named(tree, split->outer), inner = *node_named(tree, split->inner);
    split_node *old = node_named(tree, split->old);
    int64_t extent =
        outer.span.extent && inner.span.extent ? product(outer.span.extent - 1, split->factor) + inner.span.extent : 0;
    enum hl_certainty certainty = least(outer.span.certainty, inner.span.certainty);
    bool is_cut = split->tail == HL_TAIL_GUARD,
         is_even = old->range.extent && split->factor && old->range.extent % split->factor == 0;
    /* A guard cuts the last tile short, and so does a shift for a span of several tiles. */
    if (extent > 1 && (is_cut || (split->tail == HL_TAIL_SHIFT && outer.span.extent > 1)))
        certainty = least(least(certainty, old->range.certainty), is_even ? HL_EXTENT_CONSTANT : HL_EXTENT_FIRST);
    if (is_cut && old->range.extent)
        extent = HL_MIN(extent, old->range.extent);
    set_span(old, base_of(&outer) + base_of(&inner), HL_MIN(extent, INT32_MAX), certainty);
    /* Without a guard, what is covered may be more than the range. */
    if (old->is_whole && !is_cut && !is_even && (split->tail != HL_TAIL_SHIFT || old->range.extent < split->factor))
        old->span.certainty = least(old->span.certainty, HL_EXTENT_FIRST);
}

/* A part of a fused loop may wrap around, so Halide takes it for all of the inner one. */
static void part_fuse(split_tree *tree, const hl_sched_split *split) {
    split_node fused = *node_named(tree, split->old), *inner = node_named(tree, split->inner);
    bool is_point = fused.span.extent == 1 && !fused.is_whole;
    int64_t rows = inner->range.extent && fused.span.extent ? (fused.span.extent - 1) / inner->range.extent + 1 : 1;
    set_span(inner, is_point ? base_of(&fused) : 0, 1, HL_EXTENT_CONSTANT);
    if (!is_point && !fused.is_whole)
        inner->span.certainty = HL_EXTENT_ABOUT;
    set_span(node_named(tree, split->outer), base_of(&fused) * 3, rows,
             is_point ? HL_EXTENT_CONSTANT : HL_EXTENT_ABOUT);
}

void hl_sched_spans_inside(hl_schedule *schedule, hl_loop_ref loop, hl_sched_spans *spans) {
    split_tree tree = grow_tree(schedule, loop.func, loop.stage);
    HL_SCHED_EACH (node, tree.nodes)
        set_span(node, 0, 0, HL_EXTENT_ABOUT);
    for (int i = loop.loop; i < (int)tree.stage->loops.count; i++) {
        char *name = tree.stage->loops.items[i].name;
        set_span(node_named(&tree, name), hl_hash(name, strlen(name)) | 1, 1, HL_EXTENT_CONSTANT);
    }
    for (size_t i = tree.stage->splits.count; i-- > 0;) {
        const hl_sched_split *split = &tree.stage->splits.items[i];
        if (split->kind == HL_SPLIT) {
            join_split(&tree, split);
        } else if (split->kind == HL_SPLIT_FUSE) {
            part_fuse(&tree, split);
        } else {
            split_node renamed = *node_named(&tree, split->outer);
            set_span(node_named(&tree, split->old), base_of(&renamed), renamed.span.extent, renamed.span.certainty);
        }
    }
    size_t dim_count = tree.func->dims.count;
    for (size_t i = 0; i < dim_count + tree.stage->rvars.count && i < tree.nodes.count; i++)
        *(i < dim_count ? &spans->dims[i] : &spans->rvars[i - dim_count]) = tree.nodes.items[i].span;
    free(tree.nodes.items);
}
