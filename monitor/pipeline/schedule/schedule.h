/* A pipeline as its author wrote it: the Funcs, inlined ones included, with their definitions and schedules. It comes
 * from the shim's description of JIT code, or else, in part, from the lowered statement.
 *
 * Funcs are known by their index, which applying a fix never changes. Lists of loops and dimensions start with the
 * innermost. Extents of 0 are unknown. Only the functions here may change a schedule. */
#pragma once

#include "monitor/pipeline/code/code_map.h"
#include "monitor/pipeline/schedule/fix.h"

/* The members that are marked as private are for this folder alone, and internal.h explains their types. */
typedef struct hl_sched_expr hl_sched_expr;

typedef struct hl_sched_range {
    int64_t min, extent;
    uint64_t base; /* 0 if `min` is a coordinate. Else it is an offset from an unknown, which this stands for. */
    enum hl_certainty {
        HL_EXTENT_ABOUT,
        HL_EXTENT_FIRST,    /* At least that, but perhaps in the last tile of a split. */
        HL_EXTENT_EXACT,    /* Always that, with buffers of the given shapes. */
        HL_EXTENT_CONSTANT, /* Known to the compiler. */
    } certainty;
} hl_sched_range;

typedef struct hl_loop_ref {
    int func, stage, loop;
} hl_loop_ref;

typedef HL_ARRAY(hl_loop_ref) hl_loop_refs;

typedef enum hl_for_type { HL_FOR_SERIAL, HL_FOR_PARALLEL, HL_FOR_VECTORIZED, HL_FOR_UNROLLED, HL_FOR_GPU } hl_for_type;

typedef enum hl_var_kind {
    HL_VAR_PURE,
    HL_VAR_PURE_RVAR, /* An RVar whose steps touch different elements, so it may run in any order. */
    HL_VAR_RVAR,      /* To vectorize or parallelize it is a race, but for atomic or rfactor. */
} hl_var_kind;

typedef struct hl_sched_loop {
    char *name; /* As in the .stmt after "f.s0.", such as "y.yo". */
    char *var;  /* What a directive calls it: "yo". */
    hl_var_kind kind;
    hl_for_type type;
    char *origin;   /* The pure Var or RVar that it comes from; after a fuse, the inner one's. */
    int dim;        /* The Func's dimension of which `origin` is the Var, or the whole index; else -1. */
    int64_t step;   /* How far `origin` moves with each trip: the factors split off inside it. */
    int64_t factor; /* If it is the inner loop of a split, its extent. Else 0. */
    bool is_fused;
    /* Its trips: where the compiler knows them, as it must to vectorize or unroll; and about how many at run time. */
    int64_t constant_extent, extent;
} hl_sched_loop;

typedef struct hl_sched_split {
    enum { HL_SPLIT, HL_SPLIT_RENAME, HL_SPLIT_FUSE } kind;
    char *old, *outer, *inner; /* Loops' full names. A rename makes `outer` of `old`, and a fuse `old` of the two. */
    int64_t factor;
    enum hl_tail { HL_TAIL_AUTO, HL_TAIL_ROUND_UP, HL_TAIL_GUARD, HL_TAIL_SHIFT } tail;
    /* Private. */
    const hl_sched_expr *factor_expr;
    hl_sched_range whole; /* Of `old`. */
    int dim;              /* As in a loop, but -1 after a fuse. */
    bool is_default_tail;
    bool is_outside_shift; /* `old` comes from the outer loop of a split with ShiftInwards. */
    int directive;         /* While a fix is applied: which of its directives made it, from 1. */
} hl_sched_split;

typedef struct hl_sched_rvar {
    char *name;                      /* Such as "r$x". */
    int64_t constant_extent, extent; /* As in a loop. */
    /* Private. */
    const hl_sched_expr *min_expr, *extent_expr;
    int64_t given_extent;
    hl_sched_range range;
} hl_sched_rvar;

/* How a stage indexes one dimension of a producer, over all its calls of it. */
typedef struct hl_sched_index {
    enum {
        HL_INDEX_CONSTANT, /* It uses no pure Var. It may use RVars. */
        HL_INDEX_AFFINE,   /* `scale` times one pure Var, plus offsets. */
        HL_INDEX_OTHER,    /* Several Vars, a remainder, a mirror: known before the run, but no stencil. */
        HL_INDEX_DATA,     /* It depends on a value that is loaded. */
    } kind;
    int dim;          /* If affine: the consumer's dimension whose Var it uses. Else -1. */
    double scale;     /* 1 for a stencil, 2 to downsample, 0.5 to upsample. */
    int64_t min, max; /* The offsets, RVars' ranges included: the footprint is max - min + 1 wide, */
    bool is_open;     /* unless they depend on a parameter, or on an RVar of unknown extent. */
    bool is_clamped;  /* It passes through min, max or clamp. */
    uint32_t rvars;   /* A bit for each of the stage's RVars that it uses. */
    uint32_t vars;    /* A bit for each of the consumer's dimensions whose Var it depends on. */
    int64_t range;    /* How many values a clamp, a remainder or a narrow type leaves it, or 0. */
    /* Private. */
    int64_t low, rvar_span; /* Where `range` starts; how much of max - min is the RVars'. */
    bool is_bounded, has_parameter;
} hl_sched_index;

enum { HL_SCHED_MAX_DIMS = 16 };

/* All of a stage's calls of one Func. */
typedef struct hl_sched_call {
    int func;
    double count;      /* Distinct calls each time that the stage's definition is evaluated. */
    bool is_pointwise; /* One call, at the stage's own Vars in any order. */
    int dim_count;
    hl_sched_index index[HL_SCHED_MAX_DIMS];
} hl_sched_call;

typedef HL_ARRAY(hl_sched_call) hl_sched_calls;

typedef struct hl_sched_stage {
    HL_ARRAY(char *) args, values; /* The definition's two sides, as Halide prints them. */
    HL_ARRAY(hl_sched_rvar) rvars;
    HL_ARRAY(hl_sched_loop) loops;
    HL_ARRAY(hl_sched_split) splits;
    /* What it calls, itself apart: as written; and with inlined Funcs replaced by what they call. Inline reductions
     * and other inlined Funcs with updates have loops and storage, so they are not looked through. */
    hl_sched_calls calls, loads;
    hl_sched_calls inlined; /* The Funcs that were looked through, at any depth. */
    double iterations;      /* About how often it is evaluated in a run; 0 if unknown. */
    /* Rough operations for one evaluation, with a division or a transcendental as several: as written, and with
     * those of the inlined Funcs. */
    double cost, inlined_cost;
    bool is_associative, is_commutative; /* Of an update: rfactor and atomic need the first. */
    bool scatters;                       /* Where it stores depends on a loaded value, as in a histogram. */
    bool is_scan;                        /* It reads its own Func elsewhere than it stores. */
    bool has_predicate;                  /* RDom::where. */
    bool is_atomic, allows_races;
    bool is_specialized, is_computed_with; /* Directives on the loops of such a stage are refused. */
    /* Private. */
    HL_ARRAY(const hl_sched_expr *) arg_exprs, value_exprs;
    const hl_sched_expr *predicate;
    hl_sched_call own; /* Where it stores and loads its own Func. */
    bool is_constant_store;
    HL_ARRAY(hl_sched_loop) stated_loops; /* In a partial model: as the statement has them. */
    HL_ARRAY(char *) unshared_vars;       /* Of the loops that some specialization lacks. */
} hl_sched_stage;

typedef struct hl_sched_level {
    enum { HL_LEVEL_INLINE, HL_LEVEL_ROOT, HL_LEVEL_AT } kind;
    int func, stage; /* The stage is the one in which Halide finds the loop. */
    char *var;       /* As a directive calls it. */
} hl_sched_level;

typedef struct hl_sched_dim {
    char *var;
    bool is_bounded;      /* By bound or bound_extent. */
    int64_t bound_extent; /* What to, if that is a constant. */
    int64_t fold;         /* From fold_storage. */
    int64_t given_extent; /* From hl_schedule_set_extent. */
    /* Of the region that is computed at a time, as in a loop; and about how much is needed in a whole run. */
    int64_t constant_extent, extent, total_extent;
    /* Private. */
    const hl_sched_expr *bound_min_expr, *bound_extent_expr;
    int64_t modulus, remainder, alignment;
    hl_sched_range needed, total; /* At a time, and in a run, before any bound. */
    hl_sched_range computed, stored;
} hl_sched_dim;

typedef enum hl_func_origin {
    HL_MADE_BY_USER,
    HL_MADE_INPUT,     /* A Buffer or an ImageParam. It has no stages. */
    HL_MADE_IMAGE,     /* The Func "NAME_im" through which an ImageParam is called. Only in() applies to it. */
    HL_MADE_BOUNDARY,  /* By BoundaryConditions, or the lambda around a Buffer. */
    HL_MADE_REDUCTION, /* By sum, product, maximum, argmin and the like. */
    HL_MADE_WRAPPER,   /* By in or clone_in. */
    HL_MADE_RFACTOR,
} hl_func_origin;

typedef struct hl_sched_wrapper {
    int consumer, wrapper; /* The first is -1 for all. */
} hl_sched_wrapper;

typedef struct hl_sched_func {
    char *name;
    char *type; /* Such as "float32"; of a Tuple, the first. "" if unknown. */
    int bytes;  /* Of that type. */
    int value_count;
    hl_func_origin origin;
    bool is_output, is_extern, is_memoized, is_async;
    bool is_inlined; /* Its level is inline, and it has no update: it has no loops or storage. */
    HL_ARRAY(hl_sched_dim) dims;
    HL_ARRAY(int) storage; /* Indices of `dims`. */
    HL_ARRAY(hl_sched_stage) stages;
    hl_sched_level compute, store;
    bool has_store_level; /* Else `store` follows `compute`. */
    enum hl_memory { HL_MEMORY_AUTO, HL_MEMORY_HEAP, HL_MEMORY_STACK, HL_MEMORY_REGISTER, HL_MEMORY_OTHER } memory;
    /* The Funcs that have it among their `calls`, and those not inlined that have it among their `loads`. An inlined
     * Func's consumers are those in which it is evaluated. */
    HL_ARRAY(int) callers, consumers;
    double evaluations; /* About how often its pure definition is evaluated in a run; 0 if unknown. */
    int wraps;          /* The Func that a wrapper or an rfactor's intermediate was made from, or -1. */
    int pipeline_index; /* For Pipeline::get_func, or -1. */
    int code_func;      /* Its index in the code map's `funcs`, or -1. */
    /* Private. */
    HL_ARRAY(hl_sched_wrapper) wrappers;
    hl_sched_level hoist;
    hl_loop_refs sites, around, stored_around; /* Outermost first; see levels.c. */
    bool is_used;
} hl_sched_func;

typedef struct hl_schedule {
    /* From the statement alone: no inlined Funcs, definitions, footprints or costs, and loops only as far as lowering
     * has left them. */
    bool is_partial;
    HL_ARRAY(hl_sched_func) funcs;
    HL_ARRAY(int) order; /* Producers before their consumers. */
    /* Private. */
    HL_ARRAY(int) outputs;
    struct hl_sched_pool *pool;
} hl_schedule;

/* Never NULL, but it has no Funcs if the code has neither a description nor a statement. It keeps nothing of `map`. */
hl_schedule *hl_schedule_new(const hl_code_map *map);
hl_schedule *hl_schedule_copy(const hl_schedule *schedule);
void hl_schedule_free(hl_schedule *schedule);

/* Tell it the real shapes of the outputs and inputs, from which it works out every other extent. Without them, fixes
 * get GuardWithIf wherever a split might not fit. */
void hl_schedule_set_extent(hl_schedule *schedule, int func, int dim, int64_t extent);
/* The same for an RVar whose extent is no constant. */
void hl_schedule_set_rvar_extent(hl_schedule *schedule, int func, int stage, int rvar, int64_t extent);

/* These give an index, or -1. A Func is found by its name, or else by that without Halide's suffix. */
int hl_schedule_find(const hl_schedule *schedule, const char *name);
int hl_sched_find_loop(const hl_sched_stage *stage, const char *var);
/* Or NULL. */
const hl_sched_call *hl_sched_find_call(const hl_sched_calls *calls, int func);

/* The loop that a place of the code map is. What is not known is -1: a production has only a Func. */
hl_loop_ref hl_schedule_loop_at(const hl_schedule *schedule, const hl_code_map *map, int place);
/* The first place after `after` (-1 to start) that is this loop, or -1. Lowering leaves none of a vectorized or
 * unrolled loop, or one of a single trip, and several of one that it partitions. */
int hl_schedule_place_of(const hl_schedule *schedule, const hl_code_map *map, hl_loop_ref loop, int after);

/* Fills `loops` with those around a Func's production, innermost first, and returns how many there are. */
int hl_schedule_loops_around(const hl_schedule *schedule, int func, hl_loop_ref *loops, int capacity);
/* The same for the loops that enclose all uses of the Func: where it could be computed, beside the root. */
int hl_schedule_compute_sites(const hl_schedule *schedule, int func, hl_loop_ref *loops, int capacity);
/* Whether the loop may be vectorized or parallelized without a race. */
bool hl_sched_is_race_free(const hl_sched_stage *stage, int loop);
/* A name for a new Var of the Func: `var` made an identifier, then `suffix`, and a number if that is taken, by a Func
 * or by a Var of this one. "x" and "i" give "xi"; "r$x" and "o" give "rxo". The caller frees it. */
char *hl_schedule_new_var(const hl_schedule *schedule, int func, const char *var, const char *suffix);

/* Returns the schedule as it would be after the fix; or NULL, with the reason why Halide would refuse it or the
 * pipeline fail. Levels are judged after the last directive. It amends the fix: GuardWithIf is added to splits that
 * need it, and levels that name a loop which the fix splits are set anew. So is a store level that the fix would leave
 * inside the Func's compute level, and the loops of a Func that it inlines are made serial. */
hl_schedule *hl_schedule_apply(const hl_schedule *schedule, hl_fix *fix, hl_error *error);
/* The same, for the answer and the amendments alone. `error` may be NULL. */
bool hl_schedule_allows(const hl_schedule *schedule, hl_fix *fix, hl_error *error);
