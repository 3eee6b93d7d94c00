/* Fixes as prose, Python and C++. Directives that follow each other on one stage make one statement. */
#include "monitor/pipeline/schedule/print.h"

#include "monitor/pipeline/schedule/replay.h"
#include "monitor/pipeline/schedule/variables.h"

#include <stdlib.h>

static const char *func_text(hl_sched_variables *names, int64_t func, const char *unknown) {
    return func >= 0 ? hl_sched_func_variable(names, (int)func) : hl_sched_unknown_variable(names, unknown);
}

static const char *arg_text(hl_sched_variables *names, const hl_sched_arg *arg) {
    static const char *const ENUM_FORMS[] = {
        [HL_SCHED_PROSE] = "%s::%s", [HL_SCHED_PYTHON] = "hl.%s.%s", [HL_SCHED_CPP] = "Halide::%s::%s"};
    if (arg->kind == 'f')
        return func_text(names, arg->number, arg->text);
    if (arg->kind == 'v' || arg->kind == 'r')
        return hl_sched_var_variable(names, arg->kind, arg->text);
    if (arg->kind == 'n')
        return arg->text;
    return hl_sched_format(names->after, ENUM_FORMS[names->language], arg->kind == 't' ? "TailStrategy" : "MemoryType",
                           hl_sched_unknown_variable(names, arg->text));
}

/* rfactor takes several RVars as a list of pairs. */
static void append_args(hl_sched_variables *names, const hl_sched_step *step, char **text) {
    bool has_pairs = !strcmp(step->method, "rfactor") && step->count > 2;
    const char *brackets = names->language == HL_SCHED_PYTHON ? "[()]" : "{{}}";
    hl_append(text, "(%.*s", has_pairs, brackets);
    for (int i = 0; i < step->count; i++)
        hl_append(text, "%s%.*s%s%.*s", i ? ", " : "", has_pairs && i % 2 == 0, brackets + 1,
                  arg_text(names, &step->args[i]), has_pairs && i % 2, brackets + 2);
    hl_append(text, "%.*s)", has_pairs, brackets + 3);
}

static bool continues(const hl_sched_replayed *earlier, const hl_sched_replayed *next) {
    return !earlier->step.result && strcmp(next->step.method, "in") != 0 && next->step.func >= 0 &&
           earlier->step.func == next->step.func && earlier->step.stage == next->step.stage;
}

/* Returns the step after the statement's last. */
static const hl_sched_replayed *append_statement(hl_sched_variables *names, const hl_sched_replayed *at,
                                                 const hl_sched_replayed *end, char **text) {
    char *chain = hl_strdup(func_text(names, at->step.func, at->unknown_func));
    if (at->step.stage > 0)
        hl_append(&chain, ".update(%d)", at->step.stage - 1);
    do {
        bool is_in = !strcmp(at->step.method, "in");
        hl_append(&chain, ".%s",
                  is_in ? hl_sched_in_method(names->language) : hl_sched_unknown_variable(names, at->step.method));
        append_args(names, &at->step, &chain);
        at++;
    } while (at < end && continues(at - 1, at));
    if (at[-1].step.result)
        hl_append(text, "%s%s = ", names->language == HL_SCHED_CPP ? "Halide::Func " : "",
                  func_text(names, at[-1].made, at[-1].step.result));
    hl_append(text, "%s", chain);
    free(chain);
    return at;
}

static char *print_fix(const hl_schedule *schedule, const hl_fix *fix, hl_sched_language language) {
    static const char *const ENDINGS[] = {[HL_SCHED_PROSE] = "; ", [HL_SCHED_PYTHON] = "\n", [HL_SCHED_CPP] = ";\n"};
    hl_sched_replay replay = hl_sched_replay_fix(schedule, fix, false);
    hl_sched_variables names = {schedule, replay.schedule, language, .definitions = hl_strdup("")};
    char *statements = hl_strdup("");
    for (size_t i = 0; i < replay.steps.count;) {
        const hl_sched_replayed *steps = replay.steps.items;
        i = (size_t)(append_statement(&names, steps + i, steps + replay.steps.count, &statements) - steps);
        if (i < replay.steps.count || language != HL_SCHED_PROSE)
            hl_append(&statements, "%s", ENDINGS[language]);
    }
    char *text = hl_sched_variables_finish(&names);
    hl_append(&text, "%s", statements);
    free(statements);
    hl_sched_replay_fini(&replay);
    return text;
}

char *hl_fix_text(const hl_schedule *schedule, const hl_fix *fix) {
    return print_fix(schedule, fix, HL_SCHED_PROSE);
}

static bool names_var(const hl_fix *fix, const char *var) {
    HL_SCHED_EACH (directive, *fix)
        HL_SCHED_EACH (arg, directive->args)
            if (!strcmp(*arg, var))
                return true;
    return false;
}

char *hl_fix_numbered_loops(const hl_schedule *schedule, const hl_fix *fix) {
    char *text = hl_strdup("");
    HL_SCHED_EACH (func, schedule->funcs)
        HL_SCHED_EACH (stage, func->stages)
            HL_SCHED_EACH (loop, stage->loops)
                if (hl_sched_is_numbered_var(loop->var) && strcmp(loop->var, loop->origin) != 0 &&
                    names_var(fix, loop->var))
                    hl_append(&text, *text ? ", %s from %s of %s" : "%s comes from splitting %s of %s", loop->var,
                              loop->origin, func->name);
    return text;
}

char *hl_fix_python(const hl_schedule *schedule, const hl_fix *fix) {
    return print_fix(schedule, fix, HL_SCHED_PYTHON);
}

/* In a block, its definitions cannot clash with the program's. */
char *hl_fix_cpp(const hl_schedule *schedule, const hl_fix *fix) {
    char *lines = print_fix(schedule, fix, HL_SCHED_CPP), *rest = lines;
    if (strncmp(lines, "Halide::", strlen("Halide::")) != 0 && !strstr(lines, "\nHalide::"))
        return lines;
    char *block = hl_strdup("{\n");
    for (const char *line; *(line = strsep(&rest, "\n"));)
        hl_append(&block, "    %s\n", line);
    hl_append(&block, "}\n");
    free(lines);
    return block;
}
