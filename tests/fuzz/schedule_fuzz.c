/* An input is a description of Funcs, a statement and the lines of a fix, with a form feed between them. */
#include "monitor/pipeline/schedule/print.h"

#include <stdlib.h>

enum { MAX_DIRECTIVES = 32, MAX_LOOPS = 16 };

static bool is_loop(const hl_schedule *schedule, hl_loop_ref loop) {
    return (size_t)loop.func < schedule->funcs.count &&
           (size_t)loop.stage < schedule->funcs.items[loop.func].stages.count &&
           (size_t)loop.loop < schedule->funcs.items[loop.func].stages.items[loop.stage].loops.count;
}

static void check(const hl_schedule *schedule) {
    bool ok = schedule->order.count == schedule->funcs.count;
    for (int i = 0; i < (int)schedule->funcs.count; i++) {
        const hl_sched_func *func = &schedule->funcs.items[i];
        hl_loop_ref loops[MAX_LOOPS];
        for (int count = hl_schedule_loops_around(schedule, i, loops, MAX_LOOPS); count-- > 0;)
            ok &= is_loop(schedule, loops[count]);
        for (int count = hl_schedule_compute_sites(schedule, i, loops, MAX_LOOPS); count-- > 0;)
            ok &= is_loop(schedule, loops[count]);
        ok &= func->storage.count == func->dims.count && func->dims.count <= HL_SCHED_MAX_DIMS;
        for (size_t d = 0; d < func->dims.count; d++)
            ok &= func->dims.items[d].extent >= 0;
    }
    if (!ok)
        abort();
}

static void try_fix(const hl_schedule *schedule, const char *lines) {
    hl_fix fix = {0};
    hl_error error;
    if (hl_fix_parse_lines(&fix, lines, &error) && fix.count <= MAX_DIRECTIVES) {
        hl_schedule *after = hl_schedule_apply(schedule, &fix, &error);
        if (after)
            check(after);
        hl_schedule_free(after);
        free(hl_fix_text(schedule, &fix));
        free(hl_fix_python(schedule, &fix));
        free(hl_fix_cpp(schedule, &fix));
        free(hl_fix_lines(schedule, &fix));
    }
    hl_fix_fini(&fix);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *text = hl_format("%.*s", (int)size, size ? (const char *)bytes : ""), *rest = text;
    hl_code *code = hl_alloc(1, sizeof *code);
    code->sections[HL_CODE_PIPELINE] = hl_strdup("pipeline");
    code->sections[HL_CODE_FUNCS] = hl_strdup(strsep(&rest, "\f"));
    code->sections[HL_CODE_STMT] = rest ? hl_strdup(strsep(&rest, "\f")) : NULL;
    hl_code_map *map = hl_code_map_new(code);
    hl_schedule *schedule = hl_schedule_new(map);
    for (int func = 0; func < (int)schedule->funcs.count && func < MAX_LOOPS; func++)
        for (int dim = 0; dim < 2 && schedule->funcs.items[func].is_output; dim++)
            hl_schedule_set_extent(schedule, func, dim, 24);
    check(schedule);
    for (int place = 0; place < (int)map->places.count; place++)
        hl_schedule_loop_at(schedule, map, place);
    try_fix(schedule, rest ? rest : "");
    hl_schedule_free(schedule);
    hl_code_map_free(map);
    free(text);
    return 0;
}
