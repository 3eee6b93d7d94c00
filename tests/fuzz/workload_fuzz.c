#include "monitor/pipeline/workload/workload.h"

#include <math.h>
#include <stdlib.h>

static void check(const hl_workload *workload) {
    for (size_t i = 0; i < workload->lines.count; i++) {
        const hl_work_line *line = &workload->lines.items[i];
        if (!isfinite(line->executions + line->trips + line->ops.count) || line->executions < 0 ||
            line->loop >= (int)workload->lines.count)
            abort();
    }
    for (size_t i = 0; i < workload->accesses.count; i++) {
        const hl_work_access *access = &workload->accesses.items[i];
        if ((size_t)access->buffer >= workload->buffers.count || access->index_buffer >= (int)workload->buffers.count ||
            (size_t)access->line >= workload->lines.count || access->lanes < 1 ||
            !isfinite(access->across_lanes.stride + access->steps[0].stride))
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    hl_stmt stmt;
    hl_error error;
    if (!hl_stmt_parse(&stmt, (const char *)bytes, size, &error))
        return 0;
    hl_call_argument given = {
        "src", {.role = HL_ARGUMENT_INPUT, .type_bits = 32, .dim_count = 2, .dims = {{0, 99, 1}, {-1, 9, 99}}}, false};
    int root = -1;
    for (int i = 0; (size_t)i < stmt.lines.count; i++)
        root = stmt.lines.items[i].kind == HL_STMT_PIPELINE ? i : root;
    hl_workload workload;
    hl_workload_init(&workload, &stmt, root, &(hl_call_arguments){&given, 1, 1});
    check(&workload);
    hl_workload_fini(&workload);
    hl_stmt_fini(&stmt);
    return 0;
}
