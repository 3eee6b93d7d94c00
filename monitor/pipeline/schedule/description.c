/* Reads the shim's description of a JIT pipeline (proto/trace/funcs_section.h), and trusts nothing in it. */
#include "monitor/pipeline/schedule/internal.h"
#include "proto/base/map.h"
#include "proto/trace/funcs_section.h"

#include <ctype.h>
#include <stdlib.h>

enum { MAX_OPERANDS = 4096, MAX_STAGES = 4096 };

typedef struct description {
    hl_schedule *schedule;
    char *rest; /* Of the line. */
    bool is_bad, has_order;
    size_t nodes;
    hl_map by_name; /* From a name's hash to 1 + the Func's index. */
    int func;
    HL_ARRAY(bool) is_described;
    hl_loop_refs fused_with;
    size_t stored_dims;
} description;

static bool expect(description *in, bool condition) {
    in->is_bad |= !condition;
    return !in->is_bad;
}

static hl_sched_func *func_of(const description *in) {
    return &in->schedule->funcs.items[in->func];
}

static hl_sched_stage *stage_of(const description *in) {
    return &func_of(in)->stages.items[func_of(in)->stages.count - 1];
}

static char *take_word(description *in) {
    return expect(in, in->rest) ? strsep(&in->rest, " ") : "";
}

static bool has_more(const description *in) {
    return in->rest && !in->is_bad;
}

static int64_t take_number(description *in, int64_t least, int64_t most) {
    char *word = take_word(in), *end;
    int64_t number = strtoll(word, &end, 10);
    return expect(in, end > word && !*end && number >= least && number <= most) ? number : least;
}

/* Names are unescaped in place, in the copy of the text that the schedule keeps. */
static char *take_name(description *in) {
    char *word = take_word(in);
    return expect(in, *word == '\'' && hl_sched_unescape(word + 1)) ? word + 1 : "";
}

static hl_sched_type take_type(description *in) {
    char *word = take_word(in);
    if (!expect(in, *word && strchr("iufhb", *word) && isdigit((unsigned char)word[1])))
        return (hl_sched_type){'i', 32};
    return (hl_sched_type){*word, (uint8_t)HL_MIN(strtoul(word + 1, NULL, 10), 64)};
}

/* A Func may be named before it is described. */
static int func_named(description *in, char *name) {
    uint64_t key = hl_hash(name, strlen(name));
    if (!hl_map_get(&in->by_name, key) && in->schedule->funcs.count < HL_SCHED_MAX_FUNCS) {
        hl_map_set(&in->by_name, key, (uint64_t)hl_sched_add_func(in->schedule, name, HL_MADE_BY_USER) + 1);
        HL_PUSH(in->is_described, false);
    }
    return expect(in, hl_map_get(&in->by_name, key)) ? (int)hl_map_get(&in->by_name, key) - 1 : 0;
}

/* Where it need not be in the pipeline; or -1. */
static int known_func(const description *in, const char *name) {
    return (int)hl_map_get(&in->by_name, hl_hash(name, strlen(name))) - 1;
}

static void set_type(description *in, hl_sched_func *func, hl_sched_type type) {
    func->type = hl_sched_type_name(in->schedule, type);
    func->bytes = (type.bits + 7) / 8;
}

static int input_named(description *in, char *name, int dim_count, hl_sched_type type) {
    int index = func_named(in, name);
    hl_sched_func *func = &in->schedule->funcs.items[index];
    if (expect(in, dim_count <= HL_SCHED_MAX_DIMS) && !in->is_described.items[index]) {
        in->is_described.items[index] = true;
        func->origin = HL_MADE_INPUT;
        set_type(in, func, type);
        for (int d = 0; d < dim_count; d++)
            hl_sched_add_dim(func, hl_sched_format(in->schedule, "_%d", d));
    }
    return index;
}

static double take_value(description *in, hl_sched_type type) {
    int64_t bits = take_number(in, INT64_MIN, INT64_MAX);
    double real;
    memcpy(&real, &bits, sizeof real);
    return hl_sched_is_float(type) ? real : type.code == 'u' ? (double)(uint64_t)bits : (double)bits;
}

/* Or -1 for any number. */
static int operands_of(hl_sched_op op) {
    static const int COUNTS[] = {
        [HL_SCHED_LET] = 2,         [HL_SCHED_FUNC] = -1, [HL_SCHED_CALL] = -1, [HL_SCHED_CAST] = 1,
        [HL_SCHED_REINTERPRET] = 1, [HL_SCHED_NOT] = 1,   [HL_SCHED_SELECT] = 3};
    return op < HL_COUNT(COUNTS) ? COUNTS[op] : 2;
}

static hl_sched_expr *take_node(description *in) {
    const char *word = take_word(in);
    bool is_image = !strcmp(word, "image");
    hl_sched_op op = is_image ? HL_SCHED_FUNC : 0;
    while (!is_image && op < HL_SCHED_OP_COUNT && strcmp(word, hl_sched_op_word(op)) != 0)
        op++;
    hl_sched_type type = take_type(in);
    int count = (int)take_number(in, 0, op == HL_SCHED_FUNC ? HL_SCHED_MAX_DIMS : MAX_OPERANDS);
    /* Each operand takes several bytes of the line, which bounds the memory. */
    if (!expect(in, op < HL_SCHED_OP_COUNT && (operands_of(op) < 0 || operands_of(op) == count) &&
                        (!count || (in->rest && strnlen(in->rest, (size_t)count) == (size_t)count))))
        return NULL;
    hl_sched_expr *expr = hl_sched_expr_new(in->schedule, op, type, count);
    char *name = op > HL_SCHED_NUMBER && op <= HL_SCHED_CALL ? take_name(in) : "";
    expr->name = name;
    if (op == HL_SCHED_NUMBER)
        expr->number = take_value(in, type);
    else if (op == HL_SCHED_FUNC && !in->is_bad)
        expr->func = is_image ? input_named(in, name, count, type) : func_named(in, name);
    if (op == HL_SCHED_FUNC && !is_image)
        expr->value_index = (int)take_number(in, 0, INT16_MAX);
    return expr;
}

static const hl_sched_expr *take_tree(description *in, int depth) {
    hl_sched_expr *expr =
        expect(in, depth < HL_FUNCS_MAX_DEPTH && ++in->nodes <= HL_FUNCS_MAX_NODES) ? take_node(in) : NULL;
    for (int i = 0; expr && i < expr->count && !in->is_bad; i++)
        expr->operands[i] = take_tree(in, depth + 1);
    return in->is_bad ? NULL : expr;
}

static const hl_sched_expr *take_optional(description *in) {
    if (!in->rest || strncmp(in->rest, "none", strlen("none")) != 0)
        return take_tree(in, 0);
    take_word(in);
    return NULL;
}

static void read_func(description *in) {
    in->func = func_named(in, take_name(in));
    if (in->is_bad || !expect(in, !in->is_described.items[in->func]))
        return;
    in->is_described.items[in->func] = true;
    in->stored_dims = 0;
    hl_sched_func *func = func_of(in);
    int64_t memory = take_number(in, 0, INT32_MAX);
    func->memory = memory < HL_MEMORY_OTHER ? (enum hl_memory)memory : HL_MEMORY_OTHER;
    func->is_memoized = take_number(in, 0, 1);
    func->is_async = take_number(in, 0, 1);
    func->is_extern = take_number(in, 0, 1);
}

static void read_dims(description *in) {
    while (has_more(in) && expect(in, func_of(in)->dims.count < HL_SCHED_MAX_DIMS))
        hl_sched_add_dim(func_of(in), take_name(in));
}

static void read_types(description *in) {
    set_type(in, func_of(in), take_type(in));
    for (func_of(in)->value_count = 1; has_more(in); func_of(in)->value_count++)
        take_type(in);
}

/* A Func that is not used may be computed in one that is not in the pipeline. */
static hl_sched_level take_level(description *in) {
    char *host = take_name(in);
    int stage = (int)take_number(in, -1, MAX_STAGES);
    char *var = take_name(in);
    if (!*var)
        return (hl_sched_level){HL_LEVEL_INLINE, -1, -1, ""};
    if (!strcmp(var, "__root") || known_func(in, host) < 0)
        return (hl_sched_level){HL_LEVEL_ROOT, -1, -1, ""};
    return (hl_sched_level){HL_LEVEL_AT, known_func(in, host), stage, strrchr(var, '.') ? strrchr(var, '.') + 1 : var};
}

static void read_compute(description *in) {
    func_of(in)->compute = take_level(in);
}

static void read_store(description *in) {
    func_of(in)->store = take_level(in);
    func_of(in)->has_store_level = func_of(in)->store.kind != HL_LEVEL_INLINE;
}

static void read_hoist(description *in) {
    func_of(in)->hoist = take_level(in);
}

static void read_storage(description *in) {
    int dim = hl_sched_find_dim(func_of(in), take_name(in));
    int64_t fold = hl_sched_positive(take_optional(in));
    hl_sched_func *func = func_of(in);
    size_t from = in->stored_dims;
    while (from < func->storage.count && func->storage.items[from] != dim)
        from++;
    if (!expect(in, from < func->storage.count))
        return;
    func->storage.items[from] = func->storage.items[in->stored_dims];
    func->storage.items[in->stored_dims++] = dim;
    func->dims.items[dim].fold = fold;
}

static void read_bound(description *in) {
    int index = hl_sched_find_dim(func_of(in), take_name(in));
    const hl_sched_expr *min = take_optional(in), *extent = take_optional(in), *modulus = take_optional(in);
    if (!expect(in, index >= 0))
        return;
    hl_sched_dim *dim = &func_of(in)->dims.items[index];
    dim->bound_min_expr = min ? min : dim->bound_min_expr;
    dim->bound_extent_expr = extent ? extent : dim->bound_extent_expr;
    dim->modulus = modulus ? hl_sched_positive(modulus) : dim->modulus;
}

static void read_wrapper(description *in) {
    const char *consumer = take_name(in);
    hl_sched_wrapper wrapper = {known_func(in, consumer), known_func(in, take_name(in))};
    if (wrapper.wrapper < 0 || !expect(in, wrapper.wrapper != in->func))
        return;
    in->schedule->funcs.items[wrapper.wrapper].origin = HL_MADE_WRAPPER;
    in->schedule->funcs.items[wrapper.wrapper].wraps = in->func;
    if (wrapper.consumer >= 0 || !*consumer)
        HL_PUSH(func_of(in)->wrappers, wrapper);
}

static void read_stage(description *in) {
    hl_sched_stage stage = {.is_atomic = take_number(in, 0, 1)};
    stage.allows_races = take_number(in, 0, 1);
    if (expect(in, func_of(in)->stages.count < MAX_STAGES))
        HL_PUSH(func_of(in)->stages, stage);
}

static void read_with(description *in) {
    hl_sched_level level = take_level(in);
    stage_of(in)->is_computed_with |= level.kind == HL_LEVEL_AT;
    if (level.kind == HL_LEVEL_AT)
        HL_PUSH(in->fused_with, (hl_loop_ref){level.func, level.stage, -1});
}

static void read_arg(description *in) {
    const hl_sched_expr *expr = take_tree(in, 0);
    HL_PUSH(stage_of(in)->arg_exprs, expr);
}

static void read_value(description *in) {
    const hl_sched_expr *expr = take_tree(in, 0);
    HL_PUSH(stage_of(in)->value_exprs, expr);
}

static void read_where(description *in) {
    const hl_sched_expr *expr = take_optional(in);
    stage_of(in)->predicate = expr && expr->op != HL_SCHED_NUMBER ? expr : NULL;
    stage_of(in)->has_predicate = stage_of(in)->predicate;
}

/* What an extern stage is given counts among its values, as a call with no coordinates. */
static void add_whole_call(description *in, int func) {
    if (in->is_bad)
        return;
    hl_sched_expr *call = hl_sched_expr_new(in->schedule, HL_SCHED_FUNC, (hl_sched_type){'h', 64}, 0);
    call->name = in->schedule->funcs.items[func].name;
    call->func = func;
    HL_PUSH(stage_of(in)->value_exprs, call);
}

static void read_takes_func(description *in) {
    add_whole_call(in, func_named(in, take_name(in)));
}

static void read_takes_image(description *in) {
    char *name = take_name(in);
    int dim_count = (int)take_number(in, 0, HL_SCHED_MAX_DIMS);
    add_whole_call(in, input_named(in, name, dim_count, take_type(in)));
}

static void read_rvar(description *in) {
    hl_sched_rvar rvar = {.name = take_name(in)};
    rvar.min_expr = take_tree(in, 0);
    rvar.extent_expr = take_tree(in, 0);
    if (expect(in, stage_of(in)->rvars.count < HL_SCHED_MAX_RVARS))
        HL_PUSH(stage_of(in)->rvars, rvar);
}

/* Up to Halide 19, rfactor leaves a fourth kind, whose new Var is one of the Func's own anyway. */
static void read_split(description *in) {
    enum { ROUND_UP = 0, SHIFT_INWARDS = 5, SHIFT_INWARDS_AND_BLEND, ROUND_UP_AND_BLEND };
    int64_t kind = take_number(in, 0, INT32_MAX);
    hl_sched_split split = {.old = take_name(in)};
    split.outer = take_name(in);
    split.inner = take_name(in);
    int64_t tail = take_number(in, 0, INT32_MAX);
    split.tail = tail == SHIFT_INWARDS || tail == SHIFT_INWARDS_AND_BLEND ? HL_TAIL_SHIFT
                 : tail == ROUND_UP || tail == ROUND_UP_AND_BLEND         ? HL_TAIL_ROUND_UP
                                                                          : HL_TAIL_GUARD;
    split.factor_expr = take_optional(in);
    if (kind > HL_SPLIT_FUSE || !expect(in, stage_of(in)->splits.count < HL_SCHED_MAX_SPLITS))
        return;
    split.kind = (unsigned)kind;
    HL_PUSH(stage_of(in)->splits, split);
}

/* The loops that an extern function runs itself are none of the pipeline's. */
static void read_loop(description *in) {
    enum { FOR_EXTERN = 4 };
    char *name = take_name(in);
    int64_t type = take_number(in, 0, INT32_MAX);
    hl_var_kind kind = (hl_var_kind)take_number(in, HL_VAR_PURE, HL_VAR_RVAR);
    if (type != FOR_EXTERN && strcmp(name, HL_SCHED_OUTERMOST) != 0 &&
        expect(in, stage_of(in)->loops.count < HL_SCHED_MAX_LOOPS))
        HL_PUSH(stage_of(in)->loops,
                hl_sched_loop_named(name, kind, type > FOR_EXTERN ? HL_FOR_GPU : (hl_for_type)type));
}

static void read_specialization(description *in) {
    hl_sched_stage *stage = stage_of(in);
    bool is_shared[HL_SCHED_MAX_LOOPS] = {0};
    while (has_more(in)) {
        int loop = hl_sched_find_loop(stage, hl_sched_loop_named(take_name(in), HL_VAR_PURE, HL_FOR_SERIAL).var);
        if (loop >= 0)
            is_shared[loop] = true;
    }
    stage->is_specialized = true;
    for (size_t i = 0; i < stage->loops.count; i++)
        if (!is_shared[i])
            HL_PUSH(stage->unshared_vars, stage->loops.items[i].var);
}

static void read_outputs(description *in) {
    while (has_more(in)) {
        int func = known_func(in, take_name(in));
        if (!expect(in, func >= 0))
            return;
        in->schedule->funcs.items[func].is_output = true;
        HL_PUSH(in->schedule->outputs, func);
    }
}

static void read_order(description *in) {
    for (int place = 0; has_more(in); place++) {
        int func = known_func(in, take_name(in));
        if (expect(in, func >= 0))
            in->schedule->funcs.items[func].pipeline_index = place;
    }
    in->has_order = true;
}

static void read_line(description *in) {
    static const struct {
        const char *word;
        void (*read)(description *in);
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
    const char *word = take_word(in);
    unsigned where = in->func < 0 ? ANYWHERE : func_of(in)->stages.count ? IN_STAGE : IN_FUNC;
    for (size_t i = 0; i < HL_COUNT(LINES); i++)
        if (!strcmp(word, LINES[i].word) && expect(in, where >= LINES[i].where))
            LINES[i].read(in);
}

/* Levels and wrappers may name Funcs that come later. */
static void declare_funcs(description *in, const char *text) {
    for (const char *at = text; (at = strstr(at, "\nfunc ")) && !in->is_bad; at++) {
        const char *name = at + strlen("\nfunc ");
        in->rest = hl_sched_format(in->schedule, "%.*s", (int)strcspn(name, " \n"), name);
        func_named(in, take_name(in));
    }
}

static bool is_complete(const description *in, const hl_sched_func *func) {
    bool is_sound = func->origin == HL_MADE_INPUT ? !func->stages.count && !func->is_output : func->stages.count;
    HL_SCHED_EACH (stage, func->stages)
        is_sound &= stage->arg_exprs.count == func->dims.count &&
                    (func->is_extern || stage->value_exprs.count == (size_t)func->value_count);
    return is_sound && in->is_described.items[func - in->schedule->funcs.items];
}

static void finish(description *in) {
    hl_schedule *schedule = in->schedule;
    expect(in, in->has_order && schedule->outputs.count);
    HL_SCHED_EACH (func, schedule->funcs)
        expect(in, is_complete(in, func));
    HL_SCHED_EACH (parent, in->fused_with)
        if ((size_t)parent->stage < schedule->funcs.items[parent->func].stages.count)
            hl_sched_stage_at(schedule, *parent)->is_computed_with = true;
    for (int func = 0; func < (int)schedule->funcs.count && !in->is_bad; func++)
        for (int stage = 0; stage < (int)schedule->funcs.items[func].stages.count; stage++)
            hl_sched_read_definition(schedule, func, stage);
}

bool hl_sched_read_description(hl_schedule *schedule, const char *text) {
    description in = {.schedule = schedule, .func = -1};
    declare_funcs(&in, text);
    for (char *lines = hl_sched_keep(schedule, hl_strdup(text)); !in.is_bad && (in.rest = strsep(&lines, "\n"));)
        read_line(&in);
    finish(&in);
    hl_map_fini(&in.by_name);
    free(in.is_described.items);
    free(in.fused_with.items);
    return !in.is_bad;
}
