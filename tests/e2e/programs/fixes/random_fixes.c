/* random-fixes FUNCS SEED COUNT [BUFFER=EXTENT,EXTENT...]...
 *
 * Makes up fixes for the pipeline that the file FUNCS describes, and prints a line of JSON for each. A fix grows by
 * random directives for as long as the schedule model allows them. */
#include "monitor/pipeline/schedule/print.h"
#include "monitor/text/lines.h"
#include "proto/base/map.h"

#include <cjson/cJSON.h>
#include <stdio.h>
#include <stdlib.h>

enum { ATTEMPTS = 24, MAX_SITES = 64 };

static uint64_t state;

static int below(size_t limit) {
    return (int)(hl_mix(++state) % limit);
}

static int any_factor(void) {
    static const int FACTORS[] = {2, 3, 4, 4, 8, 8, 16};
    return FACTORS[below(HL_COUNT(FACTORS))];
}

static void add_loop_directive(const hl_schedule *schedule, int index, hl_fix *fix) {
    const hl_sched_func *func = &schedule->funcs.items[index];
    int s = below(func->stages.count);
    const hl_sched_stage *stage = &func->stages.items[s];
    if (!stage->loops.count)
        return;
    const char *f = func->name, *a = stage->loops.items[below(stage->loops.count)].var;
    const char *b = stage->loops.items[below(stage->loops.count)].var;
    static const char *const TYPES[] = {"vectorize", "unroll", "parallel"};
    char *ao = hl_schedule_new_var(schedule, index, a, "o"), *ai = hl_schedule_new_var(schedule, index, a, "i");
    char *bi = hl_schedule_new_var(schedule, index, b, "j");
    int choice = below(s ? 13 : 10);
    if (choice < 2)
        hl_fix_add(fix, f, s, "split(%s, %s, %s, %d)", a, below(2) ? a : ao, ai, any_factor());
    else if (choice < 5)
        hl_fix_add(fix, f, s, "%s(%s, %d)", TYPES[choice - 2], a, choice == 3 ? 2 : any_factor());
    else if (choice < 7)
        hl_fix_add(fix, f, s, "%s(%s)", TYPES[below(HL_COUNT(TYPES))], a);
    else if (choice == 7)
        hl_fix_add(fix, f, s, "reorder(%s, %s)", a, b);
    else if (choice == 8)
        hl_fix_add(fix, f, s, "tile(%s, %s, %s, %s, %d, %d)", a, b, ai, bi, any_factor(), any_factor());
    else if (choice == 9)
        hl_fix_add(fix, f, s, "fuse(%s, %s, %s)", a, b, ao);
    else if (choice == 10)
        hl_fix_add(fix, f, s, "atomic()");
    else
        hl_fix_add(fix, f, s, "rfactor(%s, %s)", a, ao);
    free(ao);
    free(ai);
    free(bi);
}

static void add_level(const hl_schedule *schedule, int index, hl_fix *fix) {
    hl_loop_ref sites[MAX_SITES];
    const char *f = schedule->funcs.items[index].name;
    int count = hl_schedule_compute_sites(schedule, index, sites, MAX_SITES), choice = below(8);
    if (choice < 3 || !count) {
        hl_fix_add(fix, f, 0, "%s()", choice == 0 ? "compute_inline" : choice == 1 ? "store_root" : "compute_root");
        return;
    }
    hl_loop_ref site = sites[below((size_t)count)];
    const hl_sched_func *host = &schedule->funcs.items[site.func];
    hl_fix_add(fix, f, 0, "%s(%s, %s)", choice == 3 ? "store_at" : "compute_at", host->name,
               host->stages.items[site.stage].loops.items[site.loop].var);
}

static void add_func_directive(const hl_schedule *schedule, int index, hl_fix *fix) {
    const hl_sched_func *func = &schedule->funcs.items[index];
    if (!func->dims.count)
        return;
    const hl_sched_dim *dim = &func->dims.items[below(func->dims.count)];
    const char *f = func->name;
    int choice = below(9);
    if (choice == 0)
        hl_fix_add(fix, f, 0, "bound(%s, 0, %d)", dim->var, (int)dim->total_extent + below(3) - 1);
    else if (choice == 1)
        hl_fix_add(fix, f, 0, "bound_extent(%s, %d)", dim->var, (int)dim->extent + below(3) - 1);
    else if (choice == 2)
        hl_fix_add(fix, f, 0, "reorder_storage(%s, %s)", dim->var, func->dims.items[0].var);
    else if (choice == 3)
        hl_fix_add(fix, f, 0, "store_in(%s)", below(2) ? "Stack" : "Register");
    else if (choice < 7)
        hl_fix_add(fix, f, 0, "%s(%s, %d)",
                   (const char *[]){"align_bounds", "align_storage", "fold_storage"}[choice - 4], dim->var,
                   any_factor());
    else if (choice == 7 && func->callers.count)
        hl_fix_add(fix, f, 0, "in(%s)", schedule->funcs.items[func->callers.items[below(func->callers.count)]].name);
    else
        hl_fix_add(fix, f, 0, "in()");
}

static void add_directive(const hl_schedule *schedule, hl_fix *fix) {
    int index = below(schedule->funcs.count), choice = below(10);
    const hl_sched_func *func = &schedule->funcs.items[index];
    if (!func->stages.count)
        return;
    if (choice < 2)
        add_func_directive(schedule, index, fix);
    else if ((choice < 5 || func->is_inlined) && !func->is_output)
        add_level(schedule, index, fix);
    else
        add_loop_directive(schedule, index, fix);
}

static void print_random_fix(const hl_schedule *schedule) {
    cJSON *object = cJSON_CreateObject();
    hl_schedule *current = hl_schedule_copy(schedule);
    hl_fix fix = {0};
    for (int i = 0, attempts = 3 + below(ATTEMPTS); i < attempts || !fix.count; i++) {
        hl_fix longer = {0};
        hl_error error;
        hl_fix_append(&longer, &fix);
        add_directive(current, &longer);
        hl_schedule *next = hl_schedule_apply(schedule, &longer, &error);
        hl_schedule_free(next ? current : NULL);
        hl_fix_fini(next ? &fix : &longer);
        current = next ? next : current;
        fix = next ? longer : fix;
    }
    char *python = hl_fix_python(schedule, &fix);
    cJSON_AddStringToObject(object, "python", python);
    free(python);

    char *line = cJSON_PrintUnformatted(object);
    puts(line);
    free(line);
    cJSON_Delete(object);
    hl_fix_fini(&fix);
    hl_schedule_free(current);
}

static void set_shape(hl_schedule *schedule, char *shape) {
    int func = hl_schedule_find(schedule, strsep(&shape, "="));
    for (int dim = 0; shape; dim++)
        hl_schedule_set_extent(schedule, func, dim, strtol(strsep(&shape, ","), NULL, 10));
}

int main(int argc, char **argv) {
    hl_error error = {"usage: random-fixes FUNCS SEED COUNT [BUFFER=EXTENT,EXTENT...]..."};
    size_t size;
    char *bytes = argc >= 4 ? hl_read_whole(argv[1], HL_CODE_MAX_SECTION, &size, &error) : NULL;
    if (!bytes)
        return fprintf(stderr, "%s\n", error.message) > 0;
    hl_code *code = hl_alloc(1, sizeof *code);
    code->sections[HL_CODE_PIPELINE] = hl_strdup("pipeline");
    code->sections[HL_CODE_FUNCS] = hl_format("%.*s", (int)size, bytes);
    free(bytes);
    hl_code_map *map = hl_code_map_new(code);
    hl_schedule *schedule = hl_schedule_new(map);
    hl_code_map_free(map);
    for (int i = 4; i < argc; i++)
        set_shape(schedule, argv[i]);
    state = hl_mix(strtoull(argv[2], NULL, 10));
    for (long count = strtol(argv[3], NULL, 10); count > 0 && !schedule->is_partial; count--)
        print_random_fix(schedule);
    bool is_described = !schedule->is_partial;
    hl_schedule_free(schedule);
    return is_described ? 0 : fputs("the description is damaged\n", stderr) >= 0;
}
