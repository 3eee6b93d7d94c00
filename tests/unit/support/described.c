#include "tests/unit/support/described.h"

#include "monitor/text/lines.h"
#include "tests/unit/support/test.h"

#include <stdlib.h>
#include <string.h>

static void add_buffer(described *pipeline, char *shape) {
    char *rest, *name = strtok_r(shape, " ", &rest);
    int func = hl_schedule_find(pipeline->schedule, name);
    assert_true(func >= 0);
    hl_argument_probe buffer = {0};
    bool is_interleaved = strchr(rest, '*');
    for (int32_t extent; (extent = (int32_t)strtol(rest, &rest, 10)); buffer.dim_count++) {
        buffer.dims[buffer.dim_count].extent = extent;
        hl_schedule_set_extent(pipeline->schedule, func, buffer.dim_count, extent);
    }
    for (int i = 0, stride = 1; i < buffer.dim_count; i++) {
        int d = is_interleaved ? (i + buffer.dim_count - 1) % buffer.dim_count : i;
        buffer.dims[d].stride = stride;
        stride *= buffer.dims[d].extent;
    }
    HL_PUSH(pipeline->arguments, (hl_call_argument){.name = hl_strdup(name), .given = buffer});
}

void described_init(described *pipeline, const char *fixture, const char *shapes) {
    size_t size;
    hl_error error;
    hl_code code = {1, {[HL_CODE_FUNCS] = hl_read_whole(fixture, 1 << 20, &size, &error)}};
    char *text = code.sections[HL_CODE_FUNCS];
    assert_non_null(text);
    code.sections[HL_CODE_FUNCS] = hl_text_copy(text, size, &error);
    *pipeline = (described){.schedule = hl_schedule_new(&(hl_code_map){.code = &code})};
    free(code.sections[HL_CODE_FUNCS]);
    free(text);
    assert_false(pipeline->schedule->is_partial);
    char *list = hl_strdup(shapes), *rest;
    for (char *shape = strtok_r(list, ";", &rest); shape; shape = strtok_r(NULL, ";", &rest))
        add_buffer(pipeline, shape);
    free(list);
    pipeline->subject = (hl_plan_subject){pipeline->schedule, &pipeline->arguments, 4, 32, 16};
}

void described_fini(described *pipeline) {
    hl_schedule_free(pipeline->schedule);
    hl_call_arguments_fini(&pipeline->arguments);
}
