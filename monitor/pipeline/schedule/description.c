/* Reads the shim's description of a JIT pipeline (proto/trace/funcs_section.h), and trusts nothing in it. */
#include "monitor/pipeline/schedule/words.h"

#include <stdlib.h>

enum { MAX_STAGES = 4096 };

static hl_sched_func *func_of(const hl_sched_words *in) {
    return &in->schedule->funcs.items[in->func];
}

static hl_sched_stage *stage_of(const hl_sched_words *in) {
    return &func_of(in)->stages.items[func_of(in)->stages.count - 1];
}

static void read_func(hl_sched_words *in) {
    in->func = hl_words_func_named(in, hl_words_name(in));
    if (in->is_bad || !hl_words_expect(in, !in->is_described.items[in->func]))
        return;
    in->is_described.items[in->func] = true;
    in->stored_dims = 0;
    hl_sched_func *func = func_of(in);
    int64_t memory = hl_words_number(in, 0, INT32_MAX);
    func->memory = memory < HL_MEMORY_OTHER ? (enum hl_memory)memory : HL_MEMORY_OTHER;
    func->is_memoized = hl_words_number(in, 0, 1);
    func->is_async = hl_words_number(in, 0, 1);
    func->is_extern = hl_words_number(in, 0, 1);
}

static void read_dims(hl_sched_words *in) {
    while (hl_words_has_more(in) && hl_words_expect(in, func_of(in)->dims.count < HL_SCHED_MAX_DIMS))
        hl_sched_add_dim(func_of(in), hl_words_name(in));
}

static void read_types(hl_sched_words *in) {
    hl_words_set_type(in, func_of(in), hl_words_type(in));
    for (func_of(in)->value_count = 1; hl_words_has_more(in); func_of(in)->value_count++)
        hl_words_type(in);
}

/* A Func that is not used may be computed in one that is not in the pipeline. */
static hl_sched_level take_level(hl_sched_words *in) {
    char *host = hl_words_name(in);
    int stage = (int)hl_words_number(in, -1, MAX_STAGES);
    char *var = hl_words_name(in);
    if (!*var)
        return (hl_sched_level){HL_LEVEL_INLINE, -1, -1, ""};
    if (!strcmp(var, "__root") || hl_words_known_func(in, host) < 0)
        return (hl_sched_level){HL_LEVEL_ROOT, -1, -1, ""};
    return (hl_sched_level){HL_LEVEL_AT, hl_words_known_func(in, host), stage,
                            strrchr(var, '.') ? strrchr(var, '.') + 1 : var};
}

static void read_compute(hl_sched_words *in) {
    func_of(in)->compute = take_level(in);
}

static void read_store(hl_sched_words *in) {
    func_of(in)->store = take_level(in);
    func_of(in)->has_store_level = func_of(in)->store.kind != HL_LEVEL_INLINE;
}

static void read_hoist(hl_sched_words *in) {
    func_of(in)->hoist = take_level(in);
}

static void read_storage(hl_sched_words *in) {
    int dim = hl_sched_find_dim(func_of(in), hl_words_name(in));
    int64_t fold = hl_sched_positive(hl_words_optional(in));
    hl_sched_func *func = func_of(in);
    size_t from = in->stored_dims;
    while (from < func->storage.count && func->storage.items[from] != dim)
        from++;
    if (!hl_words_expect(in, from < func->storage.count))
        return;
    func->storage.items[from] = func->storage.items[in->stored_dims];
    func->storage.items[in->stored_dims++] = dim;
    func->dims.items[dim].fold = fold;
}

static void read_bound(hl_sched_words *in) {
    int index = hl_sched_find_dim(func_of(in), hl_words_name(in));
    const hl_sched_expr *min = hl_words_optional(in), *extent = hl_words_optional(in), *modulus = hl_words_optional(in);
    if (!hl_words_expect(in, index >= 0))
        return;
    hl_sched_dim *dim = &func_of(in)->dims.items[index];
    dim->bound_min_expr = min ? min : dim->bound_min_expr;
    dim->bound_extent_expr = extent ? extent : dim->bound_extent_expr;
    dim->modulus = modulus ? hl_sched_positive(modulus) : dim->modulus;
}

static void read_wrapper(hl_sched_words *in) {
    const char *consumer = hl_words_name(in);
    hl_sched_wrapper wrapper = {hl_words_known_func(in, consumer), hl_words_known_func(in, hl_words_name(in))};
    if (wrapper.wrapper < 0 || !hl_words_expect(in, wrapper.wrapper != in->func))
        return;
    in->schedule->funcs.items[wrapper.wrapper].origin = HL_MADE_WRAPPER;
    in->schedule->funcs.items[wrapper.wrapper].wraps = in->func;
    if (wrapper.consumer >= 0 || !*consumer)
        HL_PUSH(func_of(in)->wrappers, wrapper);
}

static void read_stage(hl_sched_words *in) {
    hl_sched_stage stage = {.is_atomic = hl_words_number(in, 0, 1)};
    stage.allows_races = hl_words_number(in, 0, 1);
    if (hl_words_expect(in, func_of(in)->stages.count < MAX_STAGES))
        HL_PUSH(func_of(in)->stages, stage);
}

static void read_with(hl_sched_words *in) {
    hl_sched_level level = take_level(in);
    stage_of(in)->is_computed_with |= level.kind == HL_LEVEL_AT;
    if (level.kind == HL_LEVEL_AT)
        HL_PUSH(in->fused_with, (hl_loop_ref){level.func, level.stage, -1});
}

static void read_arg(hl_sched_words *in) {
    const hl_sched_expr *expr = hl_words_tree(in, 0);
    HL_PUSH(stage_of(in)->arg_exprs, expr);
}

static void read_value(hl_sched_words *in) {
    const hl_sched_expr *expr = hl_words_tree(in, 0);
    HL_PUSH(stage_of(in)->value_exprs, expr);
}

static void read_where(hl_sched_words *in) {
    const hl_sched_expr *expr = hl_words_optional(in);
    stage_of(in)->predicate = expr && expr->op != HL_SCHED_NUMBER ? expr : NULL;
    stage_of(in)->has_predicate = stage_of(in)->predicate;
}

/* What an extern stage is given counts among its values, as a call with no coordinates. */
static void add_whole_call(hl_sched_words *in, int func) {
    if (in->is_bad)
        return;
    hl_sched_expr *call = hl_sched_expr_new(in->schedule, HL_SCHED_FUNC, (hl_sched_type){'h', 64}, 0);
    call->name = in->schedule->funcs.items[func].name;
    call->func = func;
    HL_PUSH(stage_of(in)->value_exprs, call);
}

static void read_takes_func(hl_sched_words *in) {
    add_whole_call(in, hl_words_func_named(in, hl_words_name(in)));
}

static void read_takes_image(hl_sched_words *in) {
    char *name = hl_words_name(in);
    int dim_count = (int)hl_words_number(in, 0, HL_SCHED_MAX_DIMS);
    add_whole_call(in, hl_words_input_named(in, name, dim_count, hl_words_type(in)));
}

static void read_rvar(hl_sched_words *in) {
    hl_sched_rvar rvar = {.name = hl_words_name(in)};
    rvar.min_expr = hl_words_tree(in, 0);
    rvar.extent_expr = hl_words_tree(in, 0);
    if (hl_words_expect(in, stage_of(in)->rvars.count < HL_SCHED_MAX_RVARS))
        HL_PUSH(stage_of(in)->rvars, rvar);
}

/* Up to Halide 19, rfactor leaves a fourth kind, whose new Var is one of the Func's own anyway. */
static void read_split(hl_sched_words *in) {
    enum { ROUND_UP = 0, SHIFT_INWARDS = 5, SHIFT_INWARDS_AND_BLEND, ROUND_UP_AND_BLEND };
    int64_t kind = hl_words_number(in, 0, INT32_MAX);
    hl_sched_split split = {.old = hl_words_name(in)};
    split.outer = hl_words_name(in);
    split.inner = hl_words_name(in);
    int64_t tail = hl_words_number(in, 0, INT32_MAX);
    split.tail = tail == SHIFT_INWARDS || tail == SHIFT_INWARDS_AND_BLEND ? HL_TAIL_SHIFT
                 : tail == ROUND_UP || tail == ROUND_UP_AND_BLEND         ? HL_TAIL_ROUND_UP
                                                                          : HL_TAIL_GUARD;
    split.factor_expr = hl_words_optional(in);
    if (kind > HL_SPLIT_FUSE || !hl_words_expect(in, stage_of(in)->splits.count < HL_SCHED_MAX_SPLITS))
        return;
    split.kind = (unsigned)kind;
    HL_PUSH(stage_of(in)->splits, split);
}

/* The loops that an extern function runs itself are none of the pipeline's. */
static void read_loop(hl_sched_words *in) {
    enum { FOR_EXTERN = 4 };
    char *name = hl_words_name(in);
    int64_t type = hl_words_number(in, 0, INT32_MAX);
    hl_var_kind kind = (hl_var_kind)hl_words_number(in, HL_VAR_PURE, HL_VAR_RVAR);
    if (type != FOR_EXTERN && strcmp(name, HL_SCHED_OUTERMOST) != 0 &&
        hl_words_expect(in, stage_of(in)->loops.count < HL_SCHED_MAX_LOOPS))
        HL_PUSH(stage_of(in)->loops,
                hl_sched_loop_named(name, kind, type > FOR_EXTERN ? HL_FOR_GPU : (hl_for_type)type));
}

static void read_specialization(hl_sched_words *in) {
    hl_sched_stage *stage = stage_of(in);
    bool is_shared[HL_SCHED_MAX_LOOPS] = {0};
    while (hl_words_has_more(in)) {
        int loop = hl_sched_find_loop(stage, hl_sched_loop_named(hl_words_name(in), HL_VAR_PURE, HL_FOR_SERIAL).var);
        if (loop >= 0)
            is_shared[loop] = true;
    }
    stage->is_specialized = true;
    for (size_t i = 0; i < stage->loops.count; i++)
        if (!is_shared[i])
            HL_PUSH(stage->unshared_vars, stage->loops.items[i].var);
}

static void read_outputs(hl_sched_words *in) {
    while (hl_words_has_more(in)) {
        int func = hl_words_known_func(in, hl_words_name(in));
        if (!hl_words_expect(in, func >= 0))
            return;
        in->schedule->funcs.items[func].is_output = true;
        HL_PUSH(in->schedule->outputs, func);
    }
}

static void read_order(hl_sched_words *in) {
    for (int place = 0; hl_words_has_more(in); place++) {
        int func = hl_words_known_func(in, hl_words_name(in));
        if (hl_words_expect(in, func >= 0))
            in->schedule->funcs.items[func].pipeline_index = place;
    }
    in->has_order = true;
}

static void read_line(hl_sched_words *in) {
    static const struct {
        const char *word;
        void (*read)(hl_sched_words *in);
        enum { ANYWHERE, IN_FUNC, IN_STAGE } where;
    } LINES[] = {
        {"func", read_func, ANYWHERE},
        {"outputs", read_outputs, ANYWHERE},
        {"order", read_order, ANYWHERE},
        {"dims", read_dims, IN_FUNC},
        {"types", read_types, IN_FUNC},
        {"compute", read_compute, IN_FUNC},
        {"store", read_store, IN_FUNC},
        {"hoist", read_hoist, IN_FUNC},
        {"storage", read_storage, IN_FUNC},
        {"bound", read_bound, IN_FUNC},
        {"wrapper", read_wrapper, IN_FUNC},
        {"stage", read_stage, IN_FUNC},
        {"with", read_with, IN_STAGE},
        {"arg", read_arg, IN_STAGE},
        {"value", read_value, IN_STAGE},
        {"where", read_where, IN_STAGE},
        {"takes_func", read_takes_func, IN_STAGE},
        {"takes_image", read_takes_image, IN_STAGE},
        {"takes_expr", read_value, IN_STAGE},
        {"rvar", read_rvar, IN_STAGE},
        {"split", read_split, IN_STAGE},
        {"loop", read_loop, IN_STAGE},
        {"specialization", read_specialization, IN_STAGE},
    };
    const char *word = hl_words_word(in);
    unsigned where = in->func < 0 ? ANYWHERE : func_of(in)->stages.count ? IN_STAGE : IN_FUNC;
    for (size_t i = 0; i < HL_COUNT(LINES); i++)
        if (!strcmp(word, LINES[i].word) && hl_words_expect(in, where >= LINES[i].where))
            LINES[i].read(in);
}

/* Levels and wrappers may name Funcs that come later. */
static void declare_funcs(hl_sched_words *in, const char *text) {
    for (const char *at = text; (at = strstr(at, "\nfunc ")) && !in->is_bad; at++) {
        const char *name = at + strlen("\nfunc ");
        in->rest = hl_sched_format(in->schedule, "%.*s", (int)strcspn(name, " \n"), name);
        hl_words_func_named(in, hl_words_name(in));
    }
}

static bool is_complete(const hl_sched_words *in, const hl_sched_func *func) {
    bool is_sound = func->origin == HL_MADE_INPUT ? !func->stages.count && !func->is_output : func->stages.count;
    HL_SCHED_EACH (stage, func->stages)
        is_sound &= stage->arg_exprs.count == func->dims.count &&
                    (func->is_extern || stage->value_exprs.count == (size_t)func->value_count);
    return is_sound && in->is_described.items[func - in->schedule->funcs.items];
}

static void finish(hl_sched_words *in) {
    hl_schedule *schedule = in->schedule;
    hl_words_expect(in, in->has_order && schedule->outputs.count);
    HL_SCHED_EACH (func, schedule->funcs)
        hl_words_expect(in, is_complete(in, func));
    HL_SCHED_EACH (parent, in->fused_with)
        if ((size_t)parent->stage < schedule->funcs.items[parent->func].stages.count)
            hl_sched_stage_at(schedule, *parent)->is_computed_with = true;
    for (int func = 0; func < (int)schedule->funcs.count && !in->is_bad; func++)
        for (int stage = 0; stage < (int)schedule->funcs.items[func].stages.count; stage++)
            hl_sched_read_definition(schedule, func, stage);
}

bool hl_sched_read_description(hl_schedule *schedule, const char *text) {
    hl_sched_words in = {.schedule = schedule, .func = -1};
    declare_funcs(&in, text);
    for (char *lines = hl_sched_keep(schedule, hl_strdup(text)); !in.is_bad && (in.rest = strsep(&lines, "\n"));)
        read_line(&in);
    finish(&in);
    hl_map_fini(&in.by_name);
    free(in.is_described.items);
    free(in.fused_with.items);
    return !in.is_bad;
}
