#include "monitor/pipeline/schedule/step.h"

#include <stdlib.h>

/* Each method's forms, with a letter for each argument:
 *
 *   l  a loop of the stage        0, 1  a new loop, of the kind of that argument     F  the fusion of the first two
 *   p  a new Var                  d     one of the Func's Vars                       a  a loop of the Func before it
 *   n  a number                   f     a Func        t  a tail strategy             m  a memory type
 *
 * A form that ends in + is repeated. */
static const struct method {
    const char *name;
    bool is_on_loops;
    const char *forms[4];
} METHODS[] = {
    {"split", true, {"l00n", "l00nt"}},
    {"tile", true, {"ll01nn", "ll01nnt", "ll0101nn", "ll0101nnt"}},
    {"fuse", true, {"llF"}},
    {"reorder", true, {"l+"}},
    {"vectorize", true, {"l", "ln", "lnt"}},
    {"unroll", true, {"l", "ln", "lnt"}},
    {"parallel", true, {"l", "ln", "lnt"}},
    {"serial", true, {"l"}},
    {"atomic", true, {""}},
    {"rfactor", true, {"lp+"}},
    {"compute_root", false, {""}},
    {"compute_inline", false, {""}},
    {"compute_at", false, {"fa"}},
    {"store_root", false, {""}},
    {"store_at", false, {"fa"}},
    {"store_in", false, {"m"}},
    {"reorder_storage", false, {"d+"}},
    {"bound", false, {"dnn"}},
    {"bound_extent", false, {"dn"}},
    {"align_bounds", false, {"dn", "dnn"}},
    {"align_storage", false, {"dn"}},
    {"fold_storage", false, {"dn"}},
    {"in", false, {"", "f"}},
};

static const char *find_form(const struct method *method, size_t count) {
    for (size_t i = 0; i < HL_COUNT(method->forms) && method->forms[i]; i++) {
        size_t length = strcspn(method->forms[i], "+");
        if (method->forms[i][length] ? count >= 2 && count <= HL_SCHED_MAX_LOOPS && count % length == 0
                                     : count == length)
            return method->forms[i];
    }
    return NULL;
}

static bool read_choice(hl_sched_arg *arg, const char *const *names, const char *what, hl_error *error) {
    for (arg->number = 0; names[arg->number]; arg->number++)
        if (!strcmp(arg->text, names[arg->number]))
            return true;
    return hl_fail(error, "'%s' is no %s", arg->text, what);
}

static bool read_number(hl_sched_arg *arg, hl_error *error) {
    char *end;
    arg->number = strtoll(arg->text, &end, 10);
    bool is_plain = *arg->text == '-' || (*arg->text >= '1' && *arg->text <= '9') || !strcmp(arg->text, "0");
    return (is_plain && end > arg->text && !*end && arg->number >= -INT32_MAX && arg->number <= INT32_MAX) ||
           hl_fail(error, "'%s' is no 32-bit number", arg->text);
}

static bool read_loop(const hl_schedule *schedule, const hl_sched_step *step, hl_sched_arg *arg, hl_error *error) {
    const hl_sched_stage *stage = &schedule->funcs.items[step->func].stages.items[step->stage];
    arg->number = hl_sched_find_loop(stage, arg->text);
    if (arg->number < 0)
        return hl_fail(error, "it has no loop over %s", arg->text);
    arg->kind = stage->loops.items[arg->number].kind == HL_VAR_PURE ? 'v' : 'r';
    return true;
}

/* The loop may yet be made by a later directive. Halide looks only at its name. */
static char kind_of_level(const hl_sched_func *host, const char *var) {
    HL_SCHED_EACH (stage, host->stages) {
        int loop = hl_sched_find_loop(stage, var);
        if (loop >= 0)
            return stage->loops.items[loop].kind == HL_VAR_PURE ? 'v' : 'r';
    }
    return 'v';
}

static bool read_arg(const hl_schedule *schedule, hl_sched_step *step, char letter, hl_sched_arg *arg,
                     hl_error *error) {
    static const char *const TAILS[] = {"Auto", "RoundUp", "GuardWithIf", "ShiftInwards", NULL};
    static const char *const MEMORIES[] = {"Auto", "Heap", "Stack", "Register", NULL};
    arg->kind = letter;
    switch (letter) {
    case 'l':
        return read_loop(schedule, step, arg, error);
    case 'n':
        return read_number(arg, error);
    case 't':
        return read_choice(arg, TAILS, "tail strategy", error);
    case 'm':
        return read_choice(arg, MEMORIES, "memory type", error);
    case 'f':
        return (arg->number = hl_schedule_find(schedule, arg->text)) >= 0 ||
               hl_fail(error, "there is no Func %s", arg->text);
    case 'd':
        arg->kind = 'v';
        return (arg->number = hl_sched_find_dim(&schedule->funcs.items[step->func], arg->text)) >= 0 ||
               hl_fail(error, "%s is none of its pure Vars", arg->text);
    case 'a':
        arg->kind = kind_of_level(&schedule->funcs.items[step->args[0].number], arg->text);
        break;
    case 'F':
        arg->kind = step->args[0].kind == 'r' || step->args[1].kind == 'r' ? 'r' : 'v';
        break;
    case 'p':
        arg->kind = 'v';
        break;
    default:
        arg->kind = step->args[letter - '0'].kind;
    }
    return (*arg->text && !strchr(arg->text, '.')) || hl_fail(error, "'%s' is no name for a Var", arg->text);
}

static bool find_target(const hl_schedule *schedule, const hl_directive *directive, hl_sched_step *step,
                        hl_error *error) {
    if ((step->func = hl_schedule_find(schedule, directive->func)) < 0)
        return hl_fail(error, "there is no such Func");
    const hl_sched_func *func = &schedule->funcs.items[step->func];
    if (func->origin == HL_MADE_INPUT)
        return hl_fail(error, "it is an input, which has no schedule");
    if (func->origin == HL_MADE_IMAGE && strcmp(step->method, "in") != 0)
        return hl_fail(error, "it stands for an ImageParam, to which only in() applies");
    step->stage = step->is_on_loops ? directive->stage : 0;
    return (size_t)step->stage < func->stages.count || hl_fail(error, "it has no such update");
}

bool hl_sched_resolve(hl_schedule *schedule, const hl_directive *directive, hl_sched_step *step, hl_error *error) {
    const struct method *method = METHODS;
    while (method < METHODS + HL_COUNT(METHODS) && strcmp(method->name, directive->method) != 0)
        method++;
    if (method == METHODS + HL_COUNT(METHODS))
        return hl_fail(error, "hlive knows no such directive");
    const char *form = find_form(method, directive->args.count);
    if (!form)
        return hl_fail(error, "it does not take %zu arguments", directive->args.count);
    *step = (hl_sched_step){
        .method = method->name, .is_on_loops = method->is_on_loops, .count = (int)directive->args.count};
    step->result = directive->result ? hl_sched_format(schedule, "%s", directive->result) : NULL;
    if (!find_target(schedule, directive, step, error))
        return false;
    for (int i = 0; i < step->count; i++) {
        step->args[i].text = hl_sched_format(schedule, "%s", directive->args.items[i]);
        if (!read_arg(schedule, step, form[(size_t)i % strcspn(form, "+")], &step->args[i], error))
            return false;
    }
    const hl_sched_arg *last = &step->args[HL_MAX(step->count - 1, 0)];
    step->has_default_tail =
        step->is_on_loops && (last->kind == 'n' || (last->kind == 't' && last->number == HL_TAIL_AUTO));
    return true;
}

/* A step on the same stage, with some of the arguments of `step`, listed as digits; its tail goes with a split. */
static hl_sched_step part_of(const hl_sched_step *step, const char *method, const char *picks) {
    hl_sched_step part = {step->func, step->stage, method, true, .count = 0};
    for (; *picks; picks++)
        part.args[part.count++] = step->args[*picks - '0'];
    if (!strcmp(method, "split")) {
        part.has_default_tail = step->has_default_tail;
        if (step->args[step->count - 1].kind == 't')
            part.args[part.count++] = step->args[step->count - 1];
    }
    return part;
}

int hl_sched_expand(hl_schedule *schedule, const hl_sched_step *step, hl_sched_step parts[HL_SCHED_MAX_PARTS]) {
    if (!strcmp(step->method, "tile")) {
        bool names_outers = step->count >= 8;
        parts[0] = part_of(step, "split", names_outers ? "0246" : "0024");
        parts[1] = part_of(step, "split", names_outers ? "1357" : "1135");
        parts[2] = part_of(step, "reorder", names_outers ? "4523" : "2301");
        return 3;
    }
    bool is_parallel = !strcmp(step->method, "parallel"), is_vectorize = !strcmp(step->method, "vectorize");
    if (step->count < 2 || !(is_parallel || is_vectorize || !strcmp(step->method, "unroll"))) {
        parts[0] = *step;
        return 1;
    }
    const char *suffix = is_parallel ? "_task" : is_vectorize ? "_vec" : "_unroll";
    parts[0] = part_of(step, "split", "0001");
    parts[0].args[2].text =
        hl_sched_keep(schedule, hl_schedule_new_var(schedule, step->func, step->args[0].text, suffix));
    parts[1] = part_of(&parts[0], step->method, is_parallel ? "1" : "2");
    return 2;
}

bool hl_sched_run(hl_schedule *schedule, const hl_sched_step *step, int directive, hl_error *error) {
    return step->is_on_loops ? hl_sched_run_on_loops(schedule, step, directive, error)
                             : hl_sched_run_on_func(schedule, step, error);
}
