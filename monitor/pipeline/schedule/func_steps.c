/* The directives on a Func as a whole: its levels, storage, bounds and wrappers. */
#include "monitor/pipeline/schedule/step.h"

static bool shares_loops(const hl_sched_func *func) {
    HL_SCHED_EACH (stage, func->stages)
        if (stage->is_computed_with)
            return true;
    return false;
}

static bool set_level(hl_sched_func *func, const hl_sched_step *step, hl_error *error) {
    hl_sched_level level = {strstr(step->method, "_root") ? HL_LEVEL_ROOT : HL_LEVEL_INLINE, -1, -1, ""};
    if (step->count)
        level = (hl_sched_level){HL_LEVEL_AT, (int)step->args[0].number, 0, step->args[1].text};
    if (func->is_output && level.kind != HL_LEVEL_ROOT)
        return hl_fail(error, "an output is computed and stored at the root");
    if (shares_loops(func))
        return hl_fail(error, "it shares its loops with another Func, by compute_with");
    if (!strncmp(step->method, "store", strlen("store"))) {
        func->store = level;
        func->has_store_level = true;
    } else {
        func->compute = level;
    }
    return true;
}

/* As in Halide, each pair that is out of order is swapped. */
static bool reorder_storage(hl_sched_func *func, const hl_sched_step *step, hl_error *error) {
    int *storage = func->storage.items;
    for (int i = 0; i < step->count; i++) {
        for (int j = i + 1; j < step->count; j++) {
            int inner = 0, outer = 0;
            while (storage[inner] != step->args[i].number)
                inner++;
            while (storage[outer] != step->args[j].number)
                outer++;
            if (inner == outer)
                return hl_fail(error, "it names %s twice", step->args[i].text);
            if (inner > outer) {
                storage[inner] = (int)step->args[j].number;
                storage[outer] = (int)step->args[i].number;
            }
        }
    }
    return true;
}

static bool set_storage(hl_sched_func *func, const hl_sched_step *step, hl_error *error) {
    if (func->is_output)
        return hl_fail(error, "an output's storage is the caller's buffer");
    if (!strcmp(step->method, "reorder_storage"))
        return reorder_storage(func, step, error);
    if (!strcmp(step->method, "store_in")) {
        func->memory = (enum hl_memory)step->args[0].number;
        return true;
    }
    hl_sched_dim *dim = &func->dims.items[step->args[0].number];
    *(!strcmp(step->method, "fold_storage") ? &dim->fold : &dim->alignment) = step->args[1].number;
    return step->args[1].number > 0 || hl_fail(error, "its number must be positive");
}

static bool set_bound(hl_schedule *schedule, hl_sched_func *func, const hl_sched_step *step, hl_error *error) {
    hl_sched_dim *dim = &func->dims.items[step->args[0].number];
    bool has_min = !strcmp(step->method, "bound");
    int64_t number = step->args[has_min ? 2 : 1].number;
    if (number < 1)
        return hl_fail(error, "its extent or modulus must be positive");
    if (dim->bound_extent_expr || dim->modulus)
        return hl_fail(error, "%s has a bound already, and Halide would apply both", dim->var);
    if (!strcmp(step->method, "align_bounds")) {
        dim->modulus = number;
        dim->remainder = step->count > 2 ? step->args[2].number % number : 0;
        return true;
    }
    dim->bound_min_expr = has_min ? hl_sched_number(schedule, step->args[1].number) : NULL;
    dim->bound_extent_expr = hl_sched_number(schedule, number);
    return true;
}

static bool calls(const hl_sched_func *caller, int func) {
    HL_SCHED_EACH (stage, caller->stages)
        if (hl_sched_find_call(&stage->calls, func))
            return true;
    return false;
}

static bool may_wrap(const hl_schedule *schedule, int func, int consumer, hl_error *error) {
    if (schedule->is_partial)
        return hl_fail(error, "the statement does not tell which Funcs call it");
    HL_SCHED_EACH (wrapper, schedule->funcs.items[func].wrappers)
        if (wrapper->consumer == consumer)
            return hl_fail(error, "it has that wrapper already");
    if (consumer >= 0 && (consumer == func || schedule->funcs.items[consumer].wraps == func ||
                          !calls(&schedule->funcs.items[consumer], hl_sched_wrapper_for(schedule, consumer, func))))
        return hl_fail(error, "%s does not call it directly", schedule->funcs.items[consumer].name);
    return schedule->funcs.count < HL_SCHED_MAX_FUNCS || hl_fail(error, "there are too many Funcs");
}

static bool wrap(hl_schedule *schedule, const hl_sched_step *step, hl_error *error) {
    int consumer = step->count ? (int)step->args[0].number : -1;
    if (!may_wrap(schedule, step->func, consumer, error))
        return false;
    int index = hl_sched_add_like(schedule, step->func, step->result, HL_MADE_WRAPPER);
    hl_sched_func *wrapper = &schedule->funcs.items[index], *func = &schedule->funcs.items[step->func];
    hl_sched_stage *stage = hl_sched_add_pure_stage(schedule, wrapper);
    for (int value = 0; value < func->value_count; value++) {
        hl_sched_type type =
            func->is_extern ? (hl_sched_type){'i', 32} : func->stages.items[0].value_exprs.items[value]->type;
        HL_PUSH(stage->value_exprs, hl_sched_call_at_vars(schedule, step->func, type, value));
    }
    HL_PUSH(func->wrappers, (hl_sched_wrapper){consumer, index});
    hl_sched_read_definition(schedule, index, 0);
    return hl_sched_derive(schedule, true) || hl_fail(error, "the Funcs would call each other in a cycle");
}

bool hl_sched_run_on_func(hl_schedule *schedule, const hl_sched_step *step, hl_error *error) {
    hl_sched_func *func = &schedule->funcs.items[step->func];
    if (!strcmp(step->method, "in"))
        return wrap(schedule, step, error);
    if (strstr(step->method, "bound"))
        return set_bound(schedule, func, step, error);
    if (strstr(step->method, "_storage") || !strcmp(step->method, "store_in"))
        return set_storage(func, step, error);
    return set_level(func, step, error);
}
