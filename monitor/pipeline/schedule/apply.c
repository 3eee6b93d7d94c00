/* Applies a fix. Whether a split needs a guard, or a level has lost its loop, shows only once all directives have run,
 * so the fix is amended and applied afresh until nothing is left to amend. */
#include "monitor/pipeline/schedule/step.h"

#include <stdlib.h>

static hl_schedule *run_directives(const hl_schedule *before, const hl_fix *fix, hl_error *error) {
    hl_schedule *schedule = hl_schedule_copy(before);
    for (size_t i = 0; i < fix->count; i++) {
        const hl_directive *directive = &fix->items[i];
        hl_sched_step step, parts[HL_SCHED_MAX_PARTS];
        bool ok = hl_sched_resolve(schedule, directive, &step, error);
        for (int part = 0, count = ok ? hl_sched_expand(schedule, &step, parts) : 0; ok && part < count; part++)
            ok = hl_sched_run(schedule, &parts[part], (int)i + 1, error);
        if (ok)
            continue;
        hl_schedule_free(schedule);
        if (directive->stage > 0)
            hl_fail_within(error, "%s.update(%d).%s", directive->func, directive->stage - 1, directive->method);
        else
            hl_fail_within(error, "%s.%s", directive->func, directive->method);
        return NULL;
    }
    hl_sched_derive(schedule, false);
    return schedule;
}

static bool has_directive(const hl_schedule *schedule, const hl_fix *fix, int func, const char *start) {
    HL_SCHED_EACH (directive, *fix)
        if (!strncmp(directive->method, start, strlen(start)) && strcmp(directive->method, "store_in") != 0 &&
            hl_schedule_find(schedule, directive->func) == func)
            return true;
    return false;
}

static void add_level(const hl_schedule *schedule, hl_fix *fix, int func, const char *verb,
                      const hl_sched_level *level) {
    char *method = hl_format("%s_%s", verb, level->kind == HL_LEVEL_AT ? "at" : "root");
    hl_directive *directive = hl_fix_add(fix, schedule->funcs.items[func].name, 0, "%s", method);
    if (level->kind == HL_LEVEL_AT) {
        hl_directive_add_arg(directive, schedule->funcs.items[level->func].name);
        hl_directive_add_arg(directive, level->var);
    }
    free(method);
}

/* What a split has made of a loop: its innermost part that is no vector, which does as much at a time as the loop
 * did. After a fuse it is the fused loop. */
static const hl_sched_loop *heir_of(const hl_sched_stage *stage, const char *name) {
    HL_SCHED_EACH (split, stage->splits)
        if (split->kind == HL_SPLIT_FUSE && !strcmp(split->outer, name))
            name = split->old;
    HL_SCHED_EACH (loop, stage->loops)
        if (!strncmp(loop->name, name, strlen(name)) &&
            (!loop->name[strlen(name)] || loop->name[strlen(name)] == '.') && loop->type != HL_FOR_VECTORIZED)
            return loop;
    return NULL;
}

static bool follow_loop(const hl_schedule *before, const hl_schedule *after, hl_fix *fix, int func, const char *verb,
                        const hl_sched_level *level) {
    if (level->kind != HL_LEVEL_AT || has_directive(after, fix, func, verb) ||
        (size_t)level->stage >= before->funcs.items[level->func].stages.count)
        return false;
    hl_loop_ref host = {level->func, level->stage, -1};
    host.loop = hl_sched_find_loop(hl_sched_stage_at(before, host), level->var);
    if (host.loop < 0 || hl_sched_find_loop(hl_sched_stage_at(after, host), level->var) >= 0)
        return false;
    const hl_sched_loop *heir =
        heir_of(hl_sched_stage_at(after, host), hl_sched_stage_at(before, host)->loops.items[host.loop].name);
    if (heir)
        add_level(after, fix, func, verb, &(hl_sched_level){HL_LEVEL_AT, host.func, host.stage, heir->var});
    return heir;
}

static bool move_store_level(const hl_schedule *after, hl_fix *fix, int index) {
    const hl_sched_func *func = &after->funcs.items[index];
    int compute = hl_sched_site_of(after, func, &func->compute), store = hl_sched_site_of(after, func, &func->store);
    if (!func->has_store_level || func->compute.kind == HL_LEVEL_INLINE || compute == -2 ||
        (store != -2 && store <= compute) || !has_directive(after, fix, index, "compute") ||
        has_directive(after, fix, index, "store"))
        return false;
    add_level(after, fix, index, "store", &func->compute);
    return true;
}

static bool amend_levels(const hl_schedule *before, const hl_schedule *after, hl_fix *fix) {
    bool is_amended = false;
    for (int i = 0; i < (int)before->funcs.count; i++) {
        const hl_sched_func *old = &before->funcs.items[i];
        bool has_followed = follow_loop(before, after, fix, i, "compute", &old->compute);
        has_followed |= old->has_store_level && follow_loop(before, after, fix, i, "store", &old->store);
        is_amended |= has_followed;
    }
    for (int i = 0; i < (int)before->funcs.count && !is_amended; i++)
        is_amended = move_store_level(after, fix, i);
    return is_amended;
}

/* Halide refuses to inline a Func that has a parallel, vectorized or unrolled loop. */
static bool amend_inlined(const hl_schedule *after, hl_fix *fix) {
    size_t count = fix->count;
    for (int i = 0; i < (int)after->funcs.count; i++) {
        const hl_sched_func *func = &after->funcs.items[i];
        if (!func->is_inlined || !has_directive(after, fix, i, "compute_inline"))
            continue;
        HL_SCHED_EACH (loop, func->stages.items[0].loops)
            if (loop->type != HL_FOR_SERIAL && hl_schedule_find(after, func->name) == i)
                hl_fix_add(fix, func->name, 0, "serial(%s)", loop->var);
    }
    return fix->count > count;
}

static void add_guard(hl_directive *directive) {
    char **last = &directive->args.items[directive->args.count - 1];
    if (!strcmp(*last, "Auto")) {
        free(*last);
        *last = hl_strdup("GuardWithIf");
    } else if (strcmp(*last, "GuardWithIf") != 0) {
        hl_directive_add_arg(directive, "GuardWithIf");
    }
}

static bool amend_tails(const hl_schedule *after, hl_fix *fix) {
    bool is_amended = false;
    for (int f = 0; f < (int)after->funcs.count; f++) {
        const hl_sched_func *func = &after->funcs.items[f];
        for (int s = 0; s < (int)func->stages.count && !func->is_inlined; s++) {
            HL_SCHED_EACH (split, func->stages.items[s].splits) {
                if (!split->directive || !split->is_default_tail ||
                    hl_sched_fit_of(after, f, s, split) == HL_SPLIT_FITS)
                    continue;
                add_guard(&fix->items[split->directive - 1]);
                is_amended = true;
            }
        }
    }
    return is_amended;
}

static void forget_directives(hl_sched_func *func) {
    HL_SCHED_EACH (stage, func->stages)
        HL_SCHED_EACH (split, stage->splits)
            split->directive = 0;
}

/* A fix may split a Func's loops, and later inline it after all. */
static bool check(const hl_schedule *before, hl_schedule *after, const hl_fix *fix, hl_error *error) {
    for (int i = 0; i < (int)after->funcs.count; i++)
        if (after->funcs.items[i].is_inlined && has_directive(after, fix, i, "compute_inline"))
            forget_directives(&after->funcs.items[i]);
    bool is_valid = hl_sched_check(before, after, error);
    HL_SCHED_EACH (func, after->funcs)
        forget_directives(func);
    return is_valid;
}

hl_schedule *hl_schedule_apply(const hl_schedule *schedule, hl_fix *fix, hl_error *error) {
    enum { MAX_ROUNDS = 200 };
    hl_schedule *after = run_directives(schedule, fix, error);
    for (int round = 0; after && round < MAX_ROUNDS &&
                        (amend_levels(schedule, after, fix) || amend_inlined(after, fix) || amend_tails(after, fix));
         round++) {
        hl_schedule_free(after);
        after = run_directives(schedule, fix, error);
    }
    if (after && check(schedule, after, fix, error))
        return after;
    hl_schedule_free(after);
    return NULL;
}

bool hl_schedule_allows(const hl_schedule *schedule, hl_fix *fix, hl_error *error) {
    hl_error ignored;
    hl_schedule *after = hl_schedule_apply(schedule, fix, error ? error : &ignored);
    bool is_allowed = after;
    hl_schedule_free(after);
    return is_allowed;
}
