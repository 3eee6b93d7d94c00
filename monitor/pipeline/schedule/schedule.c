#include "monitor/pipeline/schedule/internal.h"
#include "monitor/text/name.h"

#include <ctype.h>
#include <stdatomic.h>
#include <stdlib.h>

/* A copy adds to a pool of its own, so that threads may make copies of one schedule at once. */
typedef struct hl_sched_pool {
    atomic_int references;
    struct hl_sched_pool *parent;
    HL_ARRAY(void *) blocks;
} hl_sched_pool;

static hl_sched_pool *new_pool(hl_sched_pool *parent) {
    hl_sched_pool *pool = hl_alloc(1, sizeof *pool);
    pool->references = 1;
    pool->parent = parent;
    if (parent)
        parent->references++;
    return pool;
}

static void release_pool(hl_sched_pool *pool) {
    for (hl_sched_pool *parent; pool && --pool->references == 0; pool = parent) {
        parent = pool->parent;
        HL_SCHED_EACH (block, pool->blocks)
            free(*block);
        free(pool->blocks.items);
        free(pool);
    }
}

void *hl_sched_keep(hl_schedule *schedule, void *memory) {
    HL_PUSH(schedule->pool->blocks, memory);
    return memory;
}

char *hl_sched_format(hl_schedule *schedule, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = hl_vformat(format, args);
    va_end(args);
    return hl_sched_keep(schedule, text);
}

#define EACH_STAGE_ARRAY(X, stage)                                                                                     \
    X((stage)->args), X((stage)->values), X((stage)->rvars), X((stage)->loops), X((stage)->splits), X((stage)->calls), \
        X((stage)->loads), X((stage)->inlined), X((stage)->arg_exprs), X((stage)->value_exprs),                        \
        X((stage)->stated_loops), X((stage)->unshared_vars)
#define EACH_FUNC_ARRAY(X, func)                                                                                       \
    X((func)->dims), X((func)->storage), X((func)->stages), X((func)->callers), X((func)->consumers),                  \
        X((func)->wrappers), X((func)->sites), X((func)->around), X((func)->stored_around)
#define EACH_SCHEDULE_ARRAY(X, schedule) X((schedule)->funcs), X((schedule)->order), X((schedule)->outputs)
#define FREE_ARRAY(array) free((array).items)
#define UNSHARE_ARRAY(array)                                                                                           \
    ((array).items = (array).count ? hl_memdup((array).items, (array).count * sizeof *(array).items) : NULL,           \
     (array).capacity = (array).count)

void hl_sched_stage_unshare(hl_sched_stage *stage) {
    EACH_STAGE_ARRAY(UNSHARE_ARRAY, stage);
}

void hl_sched_stage_fini(hl_sched_stage *stage) {
    EACH_STAGE_ARRAY(FREE_ARRAY, stage);
}

hl_schedule *hl_schedule_copy(const hl_schedule *schedule) {
    hl_schedule *copy = hl_memdup(schedule, sizeof *schedule);
    copy->pool = new_pool(schedule->pool);
    EACH_SCHEDULE_ARRAY(UNSHARE_ARRAY, copy);
    HL_SCHED_EACH (func, copy->funcs) {
        EACH_FUNC_ARRAY(UNSHARE_ARRAY, func);
        HL_SCHED_EACH (stage, func->stages)
            hl_sched_stage_unshare(stage);
    }
    return copy;
}

void hl_schedule_free(hl_schedule *schedule) {
    if (!schedule)
        return;
    HL_SCHED_EACH (func, schedule->funcs) {
        HL_SCHED_EACH (stage, func->stages)
            hl_sched_stage_fini(stage);
        EACH_FUNC_ARRAY(FREE_ARRAY, func);
    }
    EACH_SCHEDULE_ARRAY(FREE_ARRAY, schedule);
    release_pool(schedule->pool);
    free(schedule);
}

int hl_sched_add_func(hl_schedule *schedule, char *name, hl_func_origin origin) {
    const hl_sched_level inlined = {HL_LEVEL_INLINE, -1, -1, ""};
    HL_PUSH(schedule->funcs, (hl_sched_func){.name = name,
                                             .type = "",
                                             .value_count = 1,
                                             .origin = origin,
                                             .compute = inlined,
                                             .store = inlined,
                                             .hoist = inlined,
                                             .wraps = -1,
                                             .pipeline_index = -1,
                                             .code_func = -1});
    return (int)schedule->funcs.count - 1;
}

int hl_sched_add_like(hl_schedule *schedule, int func, char *name, hl_func_origin origin) {
    int index = hl_sched_add_func(schedule, name, origin);
    const hl_sched_func *model = &schedule->funcs.items[func];
    hl_sched_func *made = &schedule->funcs.items[index];
    made->type = model->type;
    made->bytes = model->bytes;
    made->value_count = model->value_count;
    made->wraps = func;
    HL_SCHED_EACH (dim, model->dims)
        hl_sched_add_dim(made, dim->var);
    return index;
}

void hl_sched_add_dim(hl_sched_func *func, char *var) {
    HL_PUSH(func->storage, (int)func->dims.count);
    HL_PUSH(func->dims, (hl_sched_dim){.var = var});
}

hl_sched_loop hl_sched_loop_named(char *name, hl_var_kind kind, hl_for_type type) {
    char *dot = strrchr(name, '.');
    return (hl_sched_loop){name, dot ? dot + 1 : name, kind, type, .origin = name, .dim = -1};
}

hl_sched_stage *hl_sched_add_pure_stage(hl_schedule *schedule, hl_sched_func *func) {
    hl_sched_stage stage = {0};
    HL_SCHED_EACH (dim, func->dims) {
        HL_PUSH(stage.arg_exprs, hl_sched_var(schedule, dim->var));
        HL_PUSH(stage.loops, hl_sched_loop_named(dim->var, HL_VAR_PURE, HL_FOR_SERIAL));
    }
    HL_PUSH(func->stages, stage);
    return &func->stages.items[func->stages.count - 1];
}

static hl_schedule *new_empty(void) {
    hl_schedule *schedule = hl_alloc(1, sizeof *schedule);
    schedule->pool = new_pool(NULL);
    return schedule;
}

hl_schedule *hl_schedule_new(const hl_code_map *map) {
    hl_schedule *schedule = new_empty();
    const char *description = map->code->sections[HL_CODE_FUNCS];
    if (description && hl_sched_read_description(schedule, description) && hl_sched_derive(schedule, true)) {
        hl_sched_find_origins(schedule);
    } else {
        hl_schedule_free(schedule);
        schedule = new_empty();
        schedule->is_partial = true;
        hl_sched_read_statement(schedule, map);
        hl_sched_derive(schedule, true);
    }
    HL_SCHED_EACH (func, schedule->funcs)
        for (int i = 0; i < (int)map->funcs.count && func->code_func < 0; i++)
            if (!strcmp(map->funcs.items[i].name, func->name))
                func->code_func = i;
    return schedule;
}

static int64_t plausible(int64_t extent) {
    return extent > 0 && extent <= INT32_MAX ? extent : 0;
}

void hl_schedule_set_extent(hl_schedule *schedule, int func, int dim, int64_t extent) {
    if ((size_t)func >= schedule->funcs.count || (size_t)dim >= schedule->funcs.items[func].dims.count)
        return;
    schedule->funcs.items[func].dims.items[dim].given_extent = plausible(extent);
    /* Definitions can name an input's shape, but not an output's. */
    hl_sched_derive(schedule, schedule->funcs.items[func].origin == HL_MADE_INPUT);
}

void hl_schedule_set_rvar_extent(hl_schedule *schedule, int func, int stage, int rvar, int64_t extent) {
    if ((size_t)func >= schedule->funcs.count || (size_t)stage >= schedule->funcs.items[func].stages.count)
        return;
    hl_sched_stage *found = &schedule->funcs.items[func].stages.items[stage];
    if ((size_t)rvar >= found->rvars.count)
        return;
    found->rvars.items[rvar].given_extent = plausible(extent);
    hl_sched_derive(schedule, true);
}

/* From the end, so that a name which a fix gives again means the latest Func. */
int hl_schedule_find(const hl_schedule *schedule, const char *name) {
    int namesake = -1;
    for (int i = (int)schedule->funcs.count; i-- > 0;) {
        if (!strcmp(schedule->funcs.items[i].name, name))
            return i;
        if (namesake < 0 && hl_same_func_name(schedule->funcs.items[i].name, name))
            namesake = i;
    }
    return namesake;
}

int hl_sched_find_dim(const hl_sched_func *func, const char *var) {
    for (int d = 0; d < (int)func->dims.count; d++)
        if (!strcmp(func->dims.items[d].var, var))
            return d;
    return -1;
}

int hl_sched_find_loop(const hl_sched_stage *stage, const char *var) {
    for (int i = 0; i < (int)stage->loops.count; i++)
        if (!strcmp(stage->loops.items[i].var, var))
            return i;
    return -1;
}

const hl_sched_call *hl_sched_find_call(const hl_sched_calls *calls, int func) {
    HL_SCHED_EACH (call, *calls)
        if (call->func == func)
            return call;
    return NULL;
}

bool hl_sched_is_race_free(const hl_sched_stage *stage, int loop) {
    return stage->loops.items[loop].kind != HL_VAR_RVAR || stage->allows_races ||
           (stage->is_atomic && (stage->is_constant_store || (stage->is_associative && stage->is_commutative)));
}

/* Whether it is one of the dotted parts of a loop's name. */
static bool has_part(const char *name, const char *var) {
    for (size_t length; *name; name += length + (name[length] == '.'))
        if ((length = strcspn(name, ".")) == strlen(var) && !memcmp(name, var, length))
            return true;
    return false;
}

static bool is_taken(const hl_schedule *schedule, const hl_sched_func *func, const char *name) {
    bool found = hl_schedule_find(schedule, name) >= 0 || hl_sched_find_dim(func, name) >= 0;
    HL_SCHED_EACH (stage, func->stages) {
        HL_SCHED_EACH (loop, stage->loops)
            found |= has_part(loop->name, name);
        HL_SCHED_EACH (split, stage->splits)
            found |= has_part(split->outer, name);
    }
    return found;
}

char *hl_schedule_new_var(const hl_schedule *schedule, int func, const char *var, const char *suffix) {
    char *stem = hl_format("v%s%s", var, suffix), *end = stem + 1;
    for (const char *at = end; *at; at++)
        if (isalnum((unsigned char)*at) || *at == '_')
            *end++ = *at;
    *end = 0;
    const char *start = isalpha((unsigned char)stem[1]) ? stem + 1 : stem;
    char *name = hl_strdup(start);
    for (int number = 2; is_taken(schedule, &schedule->funcs.items[func], name); number++) {
        free(name);
        name = hl_format("%s%d", start, number);
    }
    free(stem);
    return name;
}
