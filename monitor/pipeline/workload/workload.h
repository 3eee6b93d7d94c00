/* What one run of a lowered statement does: how often each line runs, how much it computes, and how its loads and
 * stores move through memory. It comes from evaluating the statement's bounds and indices on a real call's arguments,
 * at some dozens of points in each loop nest; so counts are exact for rectangular loops, and else estimates.
 *
 * Lines are indices into the statement's. Counts are for one run. Strides and steps are in elements. */
#pragma once

#include "monitor/pipeline/stmt/stmt.h"
#include "monitor/pipeline/workload/arguments.h"

typedef struct hl_work_buffer {
    char *name; /* A Tuple's components are "f.0", "f.1", and so on. */
    int line;   /* Of its allocation, which lowering may have copied; -1 for an argument. */
    int element_bytes;
    bool is_float;
    double bytes, allocations; /* Its mean size, or 0 if unknown; how often it is made, which is 1 for an argument. */
    int dim_count;
    int64_t extents[HL_ARGUMENT_DIMS];
    int64_t strides[HL_ARGUMENT_DIMS]; /* Of an argument only: an allocation does not tell its storage order. */
} hl_work_buffer;

/* How an address moves, from lane to lane or from trip to trip. */
typedef enum hl_movement {
    HL_MOVES_NOT,
    HL_MOVES_EVENLY,    /* By `stride`. Over lanes, it is a ramp. */
    HL_MOVES_CLAMPED,   /* Over lanes only: through min or max, so by `stride` but for the edges. */
    HL_MOVES_OTHERWISE, /* By a division, remainder, abs or select; `stride` is the usual distance. */
    HL_MOVES_WITH_DATA,
} hl_movement;

typedef struct hl_work_step {
    hl_movement movement;
    double stride;
} hl_work_step;

enum { HL_WORK_DEPTH = 8 };

typedef struct hl_work_access {
    int line, buffer;
    bool is_store, is_predicated;
    bool reads_own_store; /* A load of the element that its line stores, as in a sum. */
    int lanes;
    double executions;
    hl_work_step across_lanes;
    bool has_constant_stride; /* The compiler knew the lanes' stride. If it did not, even a stride of 1 is a gather. */
    const char *cause; /* Where the lanes move unevenly, the operation to blame: "clamp", "abs", "a division", ... */
    int index_buffer;  /* Where it moves with data, the buffer that the index is loaded from. Else -1. */
    /* For the loops around it, innermost first: `loops` are their lines, and -1 after the last. */
    int loops[HL_WORK_DEPTH];
    hl_work_step steps[HL_WORK_DEPTH];
} hl_work_access;

/* Arithmetic on values, as against on coordinates. */
typedef struct hl_work_ops {
    double count;        /* For each lane. A multiply-add is two. */
    double instructions; /* For each of the target's vectors. */
    double bytes;        /* `count`, weighted by the size of the type. */
    double floats;       /* The instructions that are on floating-point numbers. */
    double calls;        /* Of libm, such as sin and pow: for each lane, since it has no vectors. */
} hl_work_ops;

static inline void hl_work_ops_add(hl_work_ops *sum, const hl_work_ops *more) {
    *sum = (hl_work_ops){sum->count + more->count, sum->instructions + more->instructions, sum->bytes + more->bytes,
                         sum->floats + more->floats, sum->calls + more->calls};
}

typedef struct hl_work_line {
    double executions; /* For a loop, how often it is entered. */
    double trips;      /* Of a loop, over all its executions. */
    int loop;          /* The line of the innermost loop around it, or -1. */
    int production;    /* The line of the innermost `produce` around it, or -1. */
    bool is_guessed;   /* Its counts rest on something unknown: an argument, loaded data, an extern stage's bounds. */
    bool has_constant_extent;
    double selections; /* Of a loop: the executions of the selects and branches that depend on its counter alone. */
    hl_work_ops ops;   /* Of this line alone, over all its executions. */
} hl_work_line;

typedef struct hl_workload {
    HL_ARRAY(hl_work_line) lines; /* One for each of the statement's. */
    HL_ARRAY(hl_work_buffer) buffers;
    HL_ARRAY(hl_work_access) accesses; /* Those that run. */
    int vector_bytes;                  /* Of the target's vector registers, */
    int vector_registers;              /* and how many it has. */
} hl_workload;

/* `root` is the line of the pipeline's function, or -1. Never fails: what it cannot read does no work. Where
 * `arguments` lack a buffer, it is taken to be dense and about a thousand elements each way. It keeps nothing of
 * either. */
void hl_workload_init(hl_workload *workload, const hl_stmt *stmt, int root, const hl_call_arguments *arguments);
void hl_workload_fini(hl_workload *workload);
