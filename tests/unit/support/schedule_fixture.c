#include "tests/unit/support/schedule_fixture.h"

#include "monitor/text/lines.h"
#include "tests/unit/support/test.h"

#include <stdlib.h>

char *funcs_fixture_text(const char *folder, const char *name, const char *extension) {
    char *path = hl_format("%s/funcs/%s.%s", folder, name, extension);
    size_t size = 0;
    hl_error error;
    char *bytes = hl_read_whole(path, HL_CODE_MAX_SECTION, &size, &error);
    assert_non_null(bytes);
    char *text = hl_format("%.*s", (int)size, bytes);
    free(bytes);
    free(path);
    return text;
}

hl_code_map *funcs_fixture_map(char *funcs, char *stmt) {
    hl_code *code = hl_alloc(1, sizeof *code);
    code->sections[HL_CODE_PIPELINE] = hl_strdup("pipeline");
    code->sections[HL_CODE_FUNCS] = funcs;
    code->sections[HL_CODE_STMT] = stmt;
    return hl_code_map_new(code);
}

hl_schedule *funcs_fixture(const char *folder, const char *name, const char *shapes) {
    hl_code_map *map = funcs_fixture_map(funcs_fixture_text(folder, name, "funcs"), NULL);
    hl_schedule *schedule = hl_schedule_new(map);
    hl_code_map_free(map);
    assert_false(schedule->is_partial);
    char *copy = hl_strdup(shapes), *rest = copy;
    for (char *shape; *shapes && (shape = strsep(&rest, " "));) {
        int func = hl_schedule_find(schedule, strsep(&shape, "="));
        assert_true(func >= 0);
        for (int dim = 0; shape; dim++)
            hl_schedule_set_extent(schedule, func, dim, strtol(strsep(&shape, ","), NULL, 10));
    }
    free(copy);
    return schedule;
}

const hl_sched_func *fixture_func(const hl_schedule *schedule, const char *name) {
    int index = hl_schedule_find(schedule, name);
    assert_true(index >= 0);
    return &schedule->funcs.items[index];
}
