#include "monitor/pipeline/schedule/replay.h"

#include <stdlib.h>

static char guess_kind(const hl_directive *directive, size_t index) {
    const char *text = directive->args.items[index], *method = directive->method;
    if (index == 0 && (!strcmp(method, "in") || strstr(method, "_at")))
        return 'f';
    if (!strcmp(method, "store_in"))
        return 'm';
    if (!strcmp(text, "GuardWithIf") || !strcmp(text, "ShiftInwards") || !strcmp(text, "RoundUp") ||
        !strcmp(text, "Auto"))
        return 't';
    if (*text && !text[strspn(text, "-0123456789")])
        return 'n';
    return strchr(text, '$') ? 'r' : 'v';
}

static hl_sched_replayed guess_step(hl_schedule *schedule, const hl_directive *directive) {
    hl_sched_replayed guess = {
        {-1, directive->stage, hl_sched_format(schedule, "%s", directive->method), .result = NULL},
        -1,
        hl_sched_format(schedule, "%s", directive->func)};
    guess.step.result = directive->result ? hl_sched_format(schedule, "%s", directive->result) : NULL;
    for (size_t i = 0; i < directive->args.count && i < HL_SCHED_MAX_LOOPS; i++)
        guess.step.args[guess.step.count++] =
            (hl_sched_arg){guess_kind(directive, i), hl_sched_format(schedule, "%s", directive->args.items[i]), -1};
    return guess;
}

static bool is_named_later(const hl_schedule *schedule, const hl_fix *fix, size_t after, int func, const char *var) {
    for (size_t i = 0; i < fix->count; i++) {
        const hl_directive *directive = &fix->items[i];
        bool is_level = directive->args.count == 2 && strstr(directive->method, "_at");
        /* rfactor hands the loops on to another Func. */
        int host = hl_schedule_find(schedule, is_level ? directive->args.items[0] : directive->func);
        if ((i <= after && !is_level) || (host != func && host >= 0))
            continue;
        HL_SCHED_EACH (arg, directive->args)
            if (!strcmp(*arg, var))
                return true;
    }
    return false;
}

static void replay_directive(hl_sched_replay *replay, const hl_fix *fix, size_t index, bool spells_out) {
    hl_schedule *schedule = replay->schedule;
    hl_sched_step step, parts[HL_SCHED_MAX_PARTS];
    hl_error ignored;
    if (!hl_sched_resolve(schedule, &fix->items[index], &step, &ignored)) {
        HL_PUSH(replay->steps, guess_step(schedule, &fix->items[index]));
        return;
    }
    int count = hl_sched_expand(schedule, &step, parts), next_func = (int)schedule->funcs.count;
    spells_out |= count == 2 && is_named_later(schedule, fix, index, step.func, parts[0].args[2].text);
    for (int i = 0; i < count; i++)
        hl_sched_run(schedule, &parts[i], 0, &ignored);
    for (int i = 0; i < (spells_out ? count : 1); i++)
        HL_PUSH(replay->steps, (hl_sched_replayed){spells_out ? parts[i] : step,
                                                   (int)schedule->funcs.count > next_func ? next_func : -1, NULL});
}

hl_sched_replay hl_sched_replay_fix(const hl_schedule *schedule, const hl_fix *fix, bool spells_out) {
    hl_sched_replay replay = {hl_schedule_copy(schedule), {0}};
    for (size_t i = 0; i < fix->count; i++)
        replay_directive(&replay, fix, i, spells_out);
    return replay;
}

void hl_sched_replay_fini(hl_sched_replay *replay) {
    hl_schedule_free(replay->schedule);
    free(replay->steps.items);
}
