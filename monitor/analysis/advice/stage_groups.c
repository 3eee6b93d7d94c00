#include "monitor/analysis/advice/stage_groups.h"

#include "monitor/analysis/advice/cost.h"

#include <stdlib.h>

/* Whether the Func is computed anew at each point of its consumer, as an inline reduction is. */
static bool is_computed_at_each_point(const hl_schedule *schedule, const hl_sched_func *func) {
    if (func->is_output || func->compute.kind != HL_LEVEL_AT)
        return !func->is_output && func->compute.kind == HL_LEVEL_INLINE;
    const hl_sched_func *host = &schedule->funcs.items[func->compute.func];
    return hl_sched_find_loop(&host->stages.items[func->compute.stage], func->compute.var) == 0;
}

/* The index of the stage whose loops carry this one's, which is often itself. */
static int find_host(const hl_evidence *evidence, int index) {
    const hl_code_map *map = evidence->map;
    for (int place = evidence->stages.items[index].place; place > 0; place = map->places.items[place].outer) {
        const hl_stage_evidence *stage = &evidence->stages.items[index];
        if (stage->func < 0 ||
            !is_computed_at_each_point(evidence->schedule, &evidence->schedule->funcs.items[stage->func]))
            break;
        const hl_place *around = &map->places.items[place];
        int func = around->func < 0 ? -1 : hl_schedule_find(evidence->schedule, map->funcs.items[around->func].name);
        const hl_stage_evidence *host = hl_evidence_stage(evidence, func, HL_MAX(around->stage, 0));
        if (host && func != stage->func)
            index = (int)(host - evidence->stages.items);
    }
    return index;
}

static void add_member(const hl_evidence *evidence, hl_stage_group *group, const hl_stage_evidence *member) {
    hl_stage_evidence *all = &group->all;
    all->share += member->share;
    all->time += member->time;
    all->is_guessed |= member->is_guessed;
    hl_work_ops_add(&all->ops, &member->ops);
    for (size_t i = 0; i < member->accesses.count; i++)
        HL_PUSH(all->accesses, member->accesses.items[i]);
    /* Not by their samples, which go too easily to a neighbour. */
    if (group->hottest && hl_cost_of_stage(evidence, member) <= hl_cost_of_stage(evidence, group->hottest))
        return;
    group->hottest = member;
    all->name = member->name;
    all->func = member->func;
    all->stage = member->stage;
    all->place = member->place;
    all->points = member->points;
}

static int largest_first(const void *left, const void *right) {
    const hl_stage_group *a = left, *b = right;
    if (a->all.share != b->all.share)
        return a->all.share > b->all.share ? -1 : 1;
    return (a->host > b->host) - (a->host < b->host);
}

hl_stage_groups hl_stage_groups_of(const hl_evidence *evidence, double least_share) {
    hl_stage_groups groups = {0};
    hl_stage_group *all = HL_RESERVE(groups, evidence->stages.count + 1);
    for (int i = 0; (size_t)i < evidence->stages.count; i++) {
        int host = find_host(evidence, i);
        all[host].host = &evidence->stages.items[host];
        add_member(evidence, &all[host], &evidence->stages.items[i]);
    }
    for (size_t i = 0; i < evidence->stages.count; i++) {
        if (all[i].host && all[i].all.share >= least_share)
            all[groups.count++] = all[i];
        else
            free((void *)all[i].all.accesses.items);
    }
    qsort(all, groups.count, sizeof *all, largest_first);
    return groups;
}

void hl_stage_groups_fini(hl_stage_groups *groups) {
    for (size_t i = 0; i < groups->count; i++)
        free((void *)groups->items[i].all.accesses.items);
    free(groups->items);
}
