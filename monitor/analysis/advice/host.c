/* What the program does around a pipeline's loops: `compile_time` and `transfer`. No loop is to blame for either. */
#include "monitor/analysis/advice/levels/placing.h"
#include "monitor/text/text.h"

#include <stdlib.h>

/* A program that compiles, runs once and ends may well mean to, so the finding on that comes after all others. */
static const double AFTERTHOUGHT = HL_LEAST_SAVING;

static double own_runs_time(const hl_timed_pipeline *timed) {
    double warm = timed->warm.count ? (double)hl_durations_quantile(&timed->warm, 0.5) : 0;
    return (double)timed->cold + warm * (double)(timed->runs - timed->traced - (timed->cold && timed->runs));
}

static void name_output(hl_advice_finding *finding, const hl_evidence *evidence) {
    for (size_t i = 0; i < evidence->schedule->funcs.count; i++)
        if (evidence->schedule->funcs.items[i].is_output)
            hl_finding_set_func(finding, evidence->schedule->funcs.items[i].name, -1);
}

void hl_advise_compile_time(hl_advice *advice, const hl_evidence *evidence) {
    const hl_timed_pipeline *timed = evidence->timed;
    if (!timed || !timed->compilations || !timed->runs)
        return;
    /* Each process has to compile for itself. */
    uint64_t needed = HL_MIN(evidence->times->processes, timed->compilations);
    double compiling = (double)timed->compile_time, running = own_runs_time(timed);
    bool is_repeated = timed->compilations > needed;
    if (!is_repeated && !(timed->compiled_in_call && timed->runs == 1 && !timed->traced && compiling > running))
        return;
    hl_advice_finding *finding = hl_advice_add(advice, evidence, "compile_time", -1);
    name_output(finding, evidence);
    finding->time_share = compiling / (compiling + running);
    if (is_repeated) {
        finding->saving = finding->time_share * (1 - (double)needed / (double)timed->compilations);
        finding->message = hl_format(
            "%s is compiled %s times for %s run%s, which takes %s. Define and schedule it once, and keep it: pass what "
            "changes as a Param or an ImageParam.",
            timed->name, hl_count_text(timed->compilations).text, hl_count_text(timed->runs).text,
            timed->runs > 1 ? "s" : "", hl_duration_text(compiling).text);
    } else {
        finding->saving = AFTERTHOUGHT;
        finding->message = hl_format("The only call of %s spends %s compiling and %s running, so a clock around it "
                                     "times the compiler. Call compile_jit() first, or compile ahead of time.",
                                     timed->name, hl_duration_text(compiling).text, hl_duration_text(running).text);
    }
}

/* A Func inside another's loops runs where that one does. */
static bool is_on_device(const hl_schedule *schedule, int func, int stage) {
    int root = hl_root_of(schedule, func);
    const hl_sched_func *host = &schedule->funcs.items[root < 0 ? func : root];
    for (int i = 0; (size_t)i < host->stages.count; i++)
        if ((root != func || stage < 0 || i == stage) && hl_stage_has_loop(&host->stages.items[i], HL_FOR_GPU))
            return true;
    return false;
}

/* Whether a kernel has made something that the stage reads. */
static bool follows_kernel(const hl_schedule *schedule, int func, int stage) {
    bool follows = stage > 0 && is_on_device(schedule, func, stage - 1);
    for (int i = 0; (size_t)i < schedule->funcs.count; i++)
        for (size_t j = 0; j < schedule->funcs.items[i].consumers.count; j++)
            follows |= schedule->funcs.items[i].consumers.items[j] == func && !schedule->funcs.items[i].is_inlined &&
                       i != func && is_on_device(schedule, i, -1);
    return follows;
}

/* The first stage on the host that reads what a kernel made. Its Func is -1 if there is none. */
static hl_loop_ref find_host_stage(const hl_schedule *schedule) {
    for (size_t i = 0; i < schedule->order.count; i++) {
        int index = schedule->order.items[i];
        const hl_sched_func *func = &schedule->funcs.items[index];
        int stages = HL_MAX((int)func->stages.count, func->is_extern);
        for (int stage = 0; hl_is_root(func) && stage < stages; stage++)
            if (!is_on_device(schedule, index, stage) && follows_kernel(schedule, index, stage))
                return (hl_loop_ref){index, stage, -1};
    }
    return (hl_loop_ref){-1, -1, -1};
}

/* A statement has no loops of the device. But it copies to the host in the production that needs the data there. */
static hl_loop_ref find_copying_stage(const hl_evidence *evidence) {
    for (size_t line = 0; evidence->map && line < evidence->map->stmt.lines.count; line++) {
        int place = evidence->line_places[line];
        if (place <= 0 || !strstr(evidence->map->stmt.lines.items[line].text, "halide_copy_to_host("))
            continue;
        int func = hl_schedule_loop_at(evidence->schedule, evidence->map, place).func;
        if (func >= 0)
            return (hl_loop_ref){func, 0, -1};
    }
    return (hl_loop_ref){-1, -1, -1};
}

/* Fixes have no directives for GPUs, so this one is text alone, which tune does not try. */
static char *gpu_tile_text(const hl_schedule *schedule, hl_loop_ref at, const char *stage_name) {
    const hl_sched_stage *stage = &schedule->funcs.items[at.func].stages.items[at.stage];
    const hl_sched_loop *loop = stage->loops.items;
    if (!stage->loops.count || stage->splits.count || loop->kind != HL_VAR_PURE || loop->type != HL_FOR_SERIAL)
        return NULL;
    bool is_2d = stage->loops.count > 1 && loop[1].kind == HL_VAR_PURE && loop[1].type == HL_FOR_SERIAL;
    char *x = hl_schedule_new_var(schedule, at.func, loop[0].var, "i");
    char *y = is_2d ? hl_schedule_new_var(schedule, at.func, loop[1].var, "i") : NULL;
    char *text = is_2d ? hl_format("%s.gpu_tile(%s, %s, %s, %s, 16, 8, TailStrategy::GuardWithIf)", stage_name,
                                   loop[0].var, loop[1].var, x, y)
                       : hl_format("%s.gpu_tile(%s, %s, 64, TailStrategy::GuardWithIf)", stage_name, loop[0].var, x);
    free(x);
    free(y);
    return text;
}

void hl_advise_transfer(hl_advice *advice, const hl_evidence *evidence) {
    const hl_timed_pipeline *timed = evidence->timed;
    const hl_timed_gpu *trips = !timed ? NULL : timed->warm.count ? &timed->round_trips : &timed->cold_round_trips;
    if (!trips || !trips->count)
        return;
    double runs = (double)HL_MAX(timed->warm.count, 1), time = (double)trips->time / runs;
    double run = timed->warm.count ? (double)timed->warm.sum / (double)timed->warm.count : (double)timed->cold;
    hl_loop_ref at =
        evidence->schedule->is_partial ? find_copying_stage(evidence) : find_host_stage(evidence->schedule);
    const hl_stage_evidence *stage = at.func < 0 ? NULL : hl_evidence_stage(evidence, at.func, at.stage);
    hl_advice_finding *finding = hl_advice_add(advice, evidence, "transfer", stage ? stage->place : -1);
    finding->time_share = finding->saving = time / HL_MAX(run, HL_MAX(time, 1));
    hl_short_text bytes = hl_bytes_text((double)trips->bytes / runs), copying = hl_duration_text(time);
    if (at.func < 0) {
        name_output(finding, evidence);
        finding->message =
            hl_format("%s a run come to the host and go back to the device for %s, which takes %s. Keep "
                      "the buffer on the device: copy it to the host, or mark it dirty, only to change it.",
                      bytes.text, timed->name, copying.text);
        return;
    }
    const hl_sched_func *func = &evidence->schedule->funcs.items[at.func];
    char *name = at.stage ? hl_format("%s.update(%d)", func->name, at.stage - 1) : hl_strdup(func->name);
    hl_finding_set_func(finding, func->name, at.stage);
    finding->message = hl_format("%s runs on the host between kernels, so its input comes from the device and %s a run "
                                 "go back, which takes %s. Run it on the device too.",
                                 name, bytes.text, copying.text);
    if (!func->is_extern && func->stages.count)
        finding->fix_text = gpu_tile_text(evidence->schedule, at, name);
    free(name);
}
