/* Matches the schedule's loops with the places of a code map, by their names in the statement. */
#include "monitor/pipeline/schedule/internal.h"

#include <ctype.h>
#include <stdlib.h>

/* Lowering adds ".rebased" to a loop that it makes start at 0, and "$n" for each window that it slides; and it puts
 * "fused." before the Var of a loop that Funcs share. */
char *hl_sched_scheduled_name(const char *stated) {
    size_t func = hl_stmt_loop_func(stated);
    const char *dot = func ? strchr(stated + func + 1, '.') : NULL;
    char *parts = hl_strdup(dot ? dot + 1 : ""), *rest = parts, *name = hl_strdup("");
    for (const char *part; (part = strsep(&rest, "."));) {
        bool is_suffix = *name && (!strcmp(part, "rebased") || *part == '$' || isdigit((unsigned char)*part));
        bool is_shared = !strcmp(part, "fused") && rest && !*name;
        if (!is_suffix && !is_shared)
            hl_append(&name, "%s%s", *name ? "." : "", part);
    }
    free(parts);
    return name;
}

static int func_named(const hl_schedule *schedule, const char *name, size_t length) {
    for (int i = 0; i < (int)schedule->funcs.count; i++)
        if (!strncmp(schedule->funcs.items[i].name, name, length) && !schedule->funcs.items[i].name[length])
            return i;
    return -1;
}

static int loop_named(const hl_sched_stage *stage, const char *stated) {
    char *name = hl_sched_scheduled_name(stated);
    int loop = (int)stage->loops.count - 1;
    while (loop >= 0 && strcmp(stage->loops.items[loop].name, name) != 0)
        loop--;
    if (loop < 0)
        loop = hl_sched_find_loop(stage, strrchr(name, '.') ? strrchr(name, '.') + 1 : name);
    free(name);
    return loop;
}

hl_loop_ref hl_schedule_loop_at(const hl_schedule *schedule, const hl_code_map *map, int place) {
    hl_loop_ref found = {-1, -1, -1};
    if (place <= 0 || place >= (int)map->places.count)
        return found;
    const hl_place *at = &map->places.items[place];
    found.func = func_named(schedule, at->name, at->stage < 0 ? strlen(at->name) : hl_stmt_loop_func(at->name));
    if (found.func < 0 || (size_t)at->stage >= schedule->funcs.items[found.func].stages.count)
        return found;
    found.stage = at->stage;
    found.loop = loop_named(hl_sched_stage_at(schedule, found), at->name);
    return found;
}

int hl_schedule_place_of(const hl_schedule *schedule, const hl_code_map *map, hl_loop_ref loop, int after) {
    for (int place = HL_MAX(after, 0) + 1; place < (int)map->places.count; place++) {
        if (map->places.items[place].stage != loop.stage)
            continue;
        hl_loop_ref found = hl_schedule_loop_at(schedule, map, place);
        if (found.func == loop.func && found.stage == loop.stage && found.loop == loop.loop)
            return place;
    }
    return -1;
}
