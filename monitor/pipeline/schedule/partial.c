/* What the lowered statement alone tells of a schedule: the Funcs that are stored, who loads which, their levels, and
 * the loops that lowering has left. A Func's dimensions are guessed from its loops, innermost first. */
#include "monitor/pipeline/schedule/internal.h"

#include <ctype.h>
#include <stdlib.h>

enum { MAX_STAGES = 256 };

/* The last number in "for (f.s0.c, 0, 3) {", or 0. */
static int64_t stated_extent(const hl_code_map *map, const hl_place *place) {
    const char *text = place->line >= 0 ? map->stmt.lines.items[place->line].text : "", *comma = strrchr(text, ',');
    char *end;
    int64_t extent = comma ? strtoll(comma + 1, &end, 10) : 0;
    return extent > 0 && extent <= INT32_MAX && !strcmp(end, ") {") ? extent : 0;
}

static int func_of_place(const hl_schedule *schedule, const hl_place *place) {
    char *name =
        hl_format("%.*s", (int)(place->stage < 0 ? strlen(place->name) : hl_stmt_loop_func(place->name)), place->name);
    int func = hl_schedule_find(schedule, name);
    free(name);
    return func >= 0 && schedule->funcs.items[func].origin != HL_MADE_INPUT ? func : -1;
}

static int find_loop_named(const hl_sched_stage *stage, const char *name) {
    for (int i = 0; i < (int)stage->loops.count; i++)
        if (!strcmp(stage->loops.items[i].name, name))
            return i;
    return -1;
}

/* By compute_with. */
static bool is_shared(const hl_place *place) {
    return strstr(place->name, ".fused.");
}

/* Loops come outermost first, so a new one goes inside the others. Partitioning repeats a loop with other extents. */
static void add_loop(hl_schedule *schedule, const hl_code_map *map, const hl_place *place) {
    int index = func_of_place(schedule, place);
    if (index < 0 || place->stage >= MAX_STAGES)
        return;
    hl_sched_func *func = &schedule->funcs.items[index];
    while ((int)func->stages.count <= place->stage)
        HL_PUSH(func->stages, (hl_sched_stage){0});
    hl_sched_stage *stage = &func->stages.items[place->stage];
    char *name = hl_sched_keep(schedule, hl_sched_scheduled_name(place->name));
    stage->is_computed_with |= is_shared(place);
    int known = find_loop_named(stage, name);
    if (known >= 0 && stage->loops.items[known].constant_extent != stated_extent(map, place))
        stage->loops.items[known].constant_extent = 0;
    if (known >= 0 || !*name || stage->loops.count == HL_SCHED_MAX_LOOPS)
        return;
    char *origin = hl_sched_format(schedule, "%.*s", (int)strcspn(name, "."), name);
    hl_sched_loop loop = hl_sched_loop_named(name, place->stage && strchr(origin, '$') ? HL_VAR_RVAR : HL_VAR_PURE,
                                             place->kind == HL_STMT_PARALLEL ? HL_FOR_PARALLEL : HL_FOR_SERIAL);
    loop.origin = origin;
    loop.step = !strchr(name, '.');
    loop.constant_extent = stated_extent(map, place);
    HL_PUSH(stage->loops, loop);
    memmove(stage->loops.items + 1, stage->loops.items, (stage->loops.count - 1) * sizeof loop);
    stage->loops.items[0] = loop;
}

static void add_vars(hl_schedule *schedule, hl_sched_func *func, hl_sched_stage *stage) {
    HL_SCHED_EACH (loop, stage->loops) {
        bool is_known = loop->kind == HL_VAR_PURE && hl_sched_find_dim(func, loop->origin) >= 0;
        HL_SCHED_EACH (rvar, stage->rvars)
            is_known |= !strcmp(rvar->name, loop->origin);
        if (!is_known && loop->kind == HL_VAR_PURE && func->dims.count < HL_SCHED_MAX_DIMS)
            hl_sched_add_dim(func, loop->origin);
        else if (!is_known && loop->kind != HL_VAR_PURE && stage->rvars.count < HL_SCHED_MAX_RVARS)
            HL_PUSH(stage->rvars,
                    (hl_sched_rvar){loop->origin, .extent_expr = loop->step && loop->constant_extent
                                                                     ? hl_sched_number(schedule, loop->constant_extent)
                                                                     : NULL});
        loop->dim = hl_sched_find_dim(func, loop->origin);
        HL_PUSH(stage->stated_loops, *loop);
    }
}

/* The innermost loop at or around a place. */
static hl_sched_level level_at(const hl_schedule *schedule, const hl_code_map *map, int place, int func) {
    for (; place > 0; place = map->places.items[place].outer) {
        hl_loop_ref loop = hl_schedule_loop_at(schedule, map, place);
        if (loop.loop >= 0 && loop.func != func)
            return (hl_sched_level){HL_LEVEL_AT, loop.func, loop.stage,
                                    hl_sched_stage_at(schedule, loop)->loops.items[loop.loop].var};
    }
    return (hl_sched_level){HL_LEVEL_ROOT, -1, -1, ""};
}

/* For each line of the statement, the place that it opens or lies in. */
static int *place_lines(const hl_code_map *map) {
    int *places = hl_alloc(map->stmt.lines.count, sizeof *places);
    for (int i = 1; i < (int)map->places.count; i++)
        if (map->places.items[i].line >= 0)
            places[map->places.items[i].line] = i;
    HL_SCHED_EACH (row, map->stmt.outline) {
        int outer = map->stmt.lines.items[row->line].outer;
        while (outer >= 0 && !places[outer])
            outer = map->stmt.lines.items[outer].outer;
        if (!places[row->line] && outer >= 0)
            places[row->line] = places[outer];
    }
    return places;
}

/* "allocate f[float32 * 8 * t3] in Stack" */
static void read_allocation(hl_schedule *schedule, hl_sched_func *func, const char *text) {
    const char *type = strchr(text, '[');
    if (type && !*func->type) {
        func->type = hl_sched_format(schedule, "%.*s", (int)strcspn(type + 1, " ]"), type + 1);
        func->bytes = (int)(HL_MIN(strtoul(func->type + strcspn(func->type, "0123456789"), NULL, 10), 64) + 7) / 8;
    }
    func->memory = strstr(text, "] in Stack")      ? HL_MEMORY_STACK
                   : strstr(text, "] in Heap")     ? HL_MEMORY_HEAP
                   : strstr(text, "] in Register") ? HL_MEMORY_REGISTER
                                                   : HL_MEMORY_AUTO;
}

/* Whether a store reads "f[i] = f[i] + g", or the like with *, min or max, and has no other load of f. */
static bool accumulates(const char *text) {
    const char *equals = strstr(text, "] = "), *bracket = strchr(text, '[');
    if (!equals || !bracket)
        return false;
    size_t length = (size_t)(equals + 1 - text), name = (size_t)(bracket + 1 - text);
    const char *value = equals + strlen("] = "), *old = NULL;
    for (const char *at = value; (at = memmem(at, strlen(at), text, name)); at++) {
        if (isalnum((unsigned char)at[-1]) || at[-1] == '_')
            continue;
        if (old || strncmp(at, text, length) != 0)
            return false;
        old = at;
    }
    if (!old)
        return false;
    const char *after = old + length;
    bool is_limit = !strncmp(value, "min(", 4) || !strncmp(value, "max(", 4);
    return (old == value && (!strncmp(after, " + ", 3) || *after == '*')) || (!*after && !strncmp(old - 3, " + ", 3)) ||
           (is_limit && (old == value + 4 || !strcmp(after, ")")));
}

static void read_lines(hl_schedule *schedule, const hl_code_map *map) {
    int *places = place_lines(map);
    for (size_t i = 0; i < map->stmt.lines.count; i++) {
        const hl_stmt_line *line = &map->stmt.lines.items[i];
        int index = places[i] || line->kind == HL_STMT_ALLOCATE
                        ? hl_schedule_find(schedule, line->own_func ? line->own_func : "")
                        : -1;
        if (index < 0 || schedule->funcs.items[index].origin == HL_MADE_INPUT)
            continue;
        hl_sched_func *func = &schedule->funcs.items[index];
        hl_loop_ref loop =
            line->kind == HL_STMT_STORE ? hl_schedule_loop_at(schedule, map, places[i]) : (hl_loop_ref){-1, -1, -1};
        if (line->kind == HL_STMT_ALLOCATE) {
            read_allocation(schedule, func, line->text);
            func->store = level_at(schedule, map, places[i], index);
            func->has_store_level = true;
        } else if (loop.func == index && loop.stage > 0) {
            hl_sched_stage *stage = hl_sched_stage_at(schedule, loop);
            stage->is_associative = stage->is_commutative = accumulates(line->text);
        } else if (loop.func >= 0 && is_shared(&map->places.items[places[i]])) {
            func->stages.items[0].is_computed_with = true;
        }
    }
    free(places);
}

/* Which stage loads what is not told, so each is taken to load all. */
static void add_loads(hl_schedule *schedule, hl_sched_func *func, const hl_code_func *stated) {
    HL_SCHED_EACH (stage, func->stages) {
        HL_SCHED_EACH (producer, stated->producers) {
            if (*producer >= (int)schedule->funcs.count)
                continue;
            HL_PUSH(stage->calls, (hl_sched_call){*producer, .count = 1});
            HL_PUSH(stage->loads, (hl_sched_call){*producer, .count = 1});
        }
    }
}

static void add_funcs(hl_schedule *schedule, const hl_code_map *map) {
    for (size_t i = 0; i < map->funcs.count && i < HL_SCHED_MAX_FUNCS; i++) {
        const hl_code_func *stated = &map->funcs.items[i];
        int index = hl_sched_add_func(schedule, hl_sched_format(schedule, "%s", stated->name),
                                      stated->role == HL_FUNC_INPUT ? HL_MADE_INPUT : HL_MADE_BY_USER);
        hl_sched_func *func = &schedule->funcs.items[index];
        func->compute = (hl_sched_level){HL_LEVEL_ROOT, -1, -1, ""};
        if ((func->is_output = stated->role == HL_FUNC_OUTPUT))
            HL_PUSH(schedule->outputs, index);
        if (stated->role != HL_FUNC_INPUT)
            HL_PUSH(func->stages, (hl_sched_stage){0});
    }
}

void hl_sched_read_statement(hl_schedule *schedule, const hl_code_map *map) {
    if (!map->stmt.lines.count)
        return;
    add_funcs(schedule, map);
    HL_SCHED_EACH (place, map->places)
        if (place->stage >= 0)
            add_loop(schedule, map, place);
    HL_SCHED_EACH (place, map->places) {
        int func = place->kind == HL_STMT_PRODUCE ? func_of_place(schedule, place) : -1;
        if (func >= 0)
            schedule->funcs.items[func].compute = level_at(schedule, map, place->outer, func);
    }
    read_lines(schedule, map);
    HL_SCHED_EACH (func, schedule->funcs) {
        HL_SCHED_EACH (stage, func->stages)
            add_vars(schedule, func, stage);
        add_loads(schedule, func, &map->funcs.items[func - schedule->funcs.items]);
        func->has_store_level &=
            func->store.func != func->compute.func || strcmp(func->store.var, func->compute.var) != 0;
    }
}
