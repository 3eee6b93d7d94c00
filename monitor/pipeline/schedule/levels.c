/* Places the Funcs in the loop nest. A Func's sites are the loops that enclose all its uses, and the loops around it
 * are those of them down to its compute level. As in Halide, a site is a Func and a Var: where several stages have a
 * loop of that name, it is all of them. These lists start with the outermost, and include each HL_SCHED_OUTERMOST. */
#include "monitor/pipeline/schedule/internal.h"

#include <stdlib.h>

enum { MAX_NEST = 512 };

const char *hl_sched_site_var(const hl_schedule *schedule, hl_loop_ref site) {
    const hl_sched_stage *stage = hl_sched_stage_at(schedule, site);
    return (size_t)site.loop < stage->loops.count ? stage->loops.items[site.loop].var : HL_SCHED_OUTERMOST;
}

static int find_site(const hl_schedule *schedule, const hl_loop_refs *sites, int func, const char *var) {
    for (int i = (int)sites->count; i-- > 0;)
        if (sites->items[i].func == func && !strcmp(hl_sched_site_var(schedule, sites->items[i]), var))
            return i;
    return -1;
}

int hl_sched_site_of(const hl_schedule *schedule, const hl_sched_func *func, const hl_sched_level *level) {
    if (level->kind != HL_LEVEL_AT)
        return level->kind == HL_LEVEL_ROOT ? -1 : (int)func->sites.count - 1;
    int site = find_site(schedule, &func->sites, level->func, level->var);
    return site < 0 ? -2 : site;
}

static bool is_unshared(const hl_sched_stage *stage, int loop) {
    HL_SCHED_EACH (var, stage->unshared_vars)
        if ((size_t)loop < stage->loops.count && !strcmp(*var, stage->loops.items[loop].var))
            return true;
    return false;
}

/* Fills `nest` with the loops around that one, and itself. */
static void nest_down_to(const hl_schedule *schedule, hl_loop_ref inner, hl_loop_refs *nest) {
    const hl_sched_stage *stage = hl_sched_stage_at(schedule, inner);
    nest->count = 0;
    HL_SCHED_EACH (loop, schedule->funcs.items[inner.func].around)
        HL_PUSH(*nest, *loop);
    for (int loop = (int)stage->loops.count; loop >= inner.loop && nest->count < MAX_NEST; loop--)
        if (!is_unshared(stage, loop))
            HL_PUSH(*nest, (hl_loop_ref){inner.func, inner.stage, loop});
}

static void find_sites(const hl_schedule *schedule, hl_sched_func *producer) {
    int index = (int)(producer - schedule->funcs.items);
    hl_loop_refs *sites = &producer->sites;
    hl_loop_refs nest = {0};
    bool is_first = true;
    HL_SCHED_EACH (consumer, producer->consumers) {
        const hl_sched_func *func = &schedule->funcs.items[*consumer];
        for (int s = 0; s < (int)func->stages.count; s++) {
            const hl_sched_stage *stage = &func->stages.items[s];
            if (!hl_sched_find_call(&stage->loads, index) && !hl_sched_find_call(&stage->inlined, index))
                continue;
            nest_down_to(schedule, (hl_loop_ref){*consumer, s, 0}, &nest);
            size_t kept = 0;
            HL_SCHED_EACH (loop, nest)
                if (is_first || find_site(schedule, sites, loop->func, hl_sched_site_var(schedule, *loop)) >= 0)
                    nest.items[kept++] = *loop;
            hl_loop_refs spare = *sites;
            *sites = (hl_loop_refs){nest.items, kept, nest.capacity};
            nest = spare;
            is_first = false;
        }
    }
    free(nest.items);
}

/* A level may be none of the sites, and yet valid, as under compute_with. */
static void nest_at_stray_level(const hl_schedule *schedule, hl_sched_level *level, hl_loop_refs *nest) {
    const hl_sched_func *host = &schedule->funcs.items[level->func];
    for (int s = (int)host->stages.count; s-- > 0;) {
        int loop = hl_sched_find_loop(&host->stages.items[s], level->var);
        if (loop >= 0 && (!nest->count || s == level->stage))
            nest_down_to(schedule, (hl_loop_ref){level->func, s, loop}, nest);
    }
}

static void nest_at(const hl_schedule *schedule, const hl_sched_func *func, hl_sched_level *level, hl_loop_refs *nest) {
    int site = hl_sched_site_of(schedule, func, level);
    nest->count = 0;
    for (int i = 0; i <= site; i++)
        HL_PUSH(*nest, func->sites.items[i]);
    if (site == -2 && &schedule->funcs.items[level->func] != func)
        nest_at_stray_level(schedule, level, nest);
    if (level->kind == HL_LEVEL_AT)
        level->stage =
            nest->count && nest->items[nest->count - 1].func == level->func ? nest->items[nest->count - 1].stage : 0;
}

void hl_sched_place_funcs(hl_schedule *schedule) {
    HL_SCHED_EACH (func, schedule->funcs)
        func->around.count = 0;
    for (size_t i = schedule->order.count; i-- > 0;) {
        hl_sched_func *func = &schedule->funcs.items[schedule->order.items[i]];
        func->sites.count = 0;
        if (!func->is_output && func->origin != HL_MADE_INPUT)
            find_sites(schedule, func);
        nest_at(schedule, func, &func->compute, &func->around);
        nest_at(schedule, func, &func->store, &func->stored_around);
    }
}

static int list_loops(const hl_schedule *schedule, const hl_loop_refs *nest, hl_loop_ref *loops, int capacity) {
    int count = 0;
    for (size_t i = nest->count; i-- > 0 && count < capacity;)
        if ((size_t)nest->items[i].loop < hl_sched_stage_at(schedule, nest->items[i])->loops.count)
            loops[count++] = nest->items[i];
    return count;
}

int hl_schedule_loops_around(const hl_schedule *schedule, int func, hl_loop_ref *loops, int capacity) {
    return list_loops(schedule, &schedule->funcs.items[func].around, loops, capacity);
}

int hl_schedule_compute_sites(const hl_schedule *schedule, int func, hl_loop_ref *loops, int capacity) {
    return list_loops(schedule, &schedule->funcs.items[func].sites, loops, capacity);
}
