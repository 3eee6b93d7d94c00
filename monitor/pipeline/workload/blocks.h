/* A lowered statement as a tree of blocks, with their expressions read. A task's function is a block inside the one
 * that launches it. A block's lines all run equally often. */
#pragma once

#include "monitor/pipeline/workload/expr.h"

typedef struct hl_work_block {
    enum { HL_RUNS_ONCE, HL_RUNS_IN_LOOP, HL_RUNS_IF, HL_RUNS_ELSE } kind;
    int line;
    int outer, end;   /* The blocks inside it are those before `end`. */
    int level;        /* The loops around its lines, itself included. */
    int min, extent;  /* The nodes of a loop's bounds. */
    bool is_launched; /* It is a parallel loop whose bounds are arguments of the launch. */
    int condition;    /* A node; or -1, as for a plain `else`. */
    /* The levels on whose counters the bounds, conditions and allocations inside it depend; and how deep the loops of
     * that kind are nested in it, itself included. */
    uint64_t steering;
    int steered_depth;
    HL_ARRAY(int) nodes; /* Its own loads and stores, and for each allocation a node whose operands are the extents. */

    double executions; /* Of its lines. */
    bool is_guessed;
    double heaviest_visit;
} hl_work_block;

typedef struct hl_work_blocks {
    hl_exprs exprs;
    HL_ARRAY(hl_work_block) all; /* Each before those inside it. */
    int *of_lines;               /* For each line, the block that it is in, or -1. */
    bool loops_give_max;         /* Halide 22 prints a loop's last value where others print its extent. */
} hl_work_blocks;

/* Adds the buffers to `workload`. */
void hl_work_blocks_init(hl_work_blocks *blocks, hl_workload *workload, const hl_stmt *stmt, int root,
                         const hl_call_arguments *arguments);
void hl_work_blocks_fini(hl_work_blocks *blocks);

/* walk.c: counts each block's executions, sizes the allocations, and adds the accesses. */
void hl_work_blocks_walk(hl_work_blocks *blocks, hl_workload *workload);
