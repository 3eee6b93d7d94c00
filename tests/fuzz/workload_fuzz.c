/* A statement's workload, and the rules that read it. */
#include "monitor/analysis/advice/rules.h"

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
    hl_code *sections = hl_alloc(1, sizeof *sections);
    sections->sections[HL_CODE_PIPELINE] = hl_strdup("o");
    sections->sections[HL_CODE_STMT] = hl_format("%.*s", (int)size, size ? (const char *)bytes : "");
    hl_code_map *map = hl_code_map_new(sections);
    hl_timed_code code = {.map = map,
                          .places = hl_alloc(map->places.count, sizeof *code.places),
                          .tasks = hl_alloc(map->places.count, sizeof *code.tasks),
                          .funcs = hl_alloc(map->funcs.count + 1, sizeof *code.funcs)};
    hl_call_argument given = {
        "src", {.role = HL_ARGUMENT_INPUT, .type_bits = 32, .dim_count = 2, .dims = {{0, 99, 1}, {-1, 9, 99}}}, false};
    hl_timed_pipeline pipeline = {
        .name = "o", .funcs = {&(hl_timed_func){0}, 1, 1}, .codes = {&code, 1, 1}, .arguments = {&given, 1, 1}};
    hl_evidence_cache cache = {.limits.caches = {{32 << 10, 1 << 20, 16 << 20}, false}};
    hl_times times = {0};
    hl_evidence evidence;
    hl_advice advice = {0};
    hl_evidence_init(&evidence, &cache, &times, &pipeline);
    check(evidence.workload);
    hl_advise_loops(&advice, &evidence);
    for (size_t i = 0; i < advice.count; i++)
        if (!advice.items[i].message || !(advice.items[i].saving >= 0 && advice.items[i].saving <= 1))
            abort();
    hl_advice_fini(&advice);
    hl_evidence_fini(&evidence);
    hl_evidence_cache_fini(&cache);
    free(code.funcs);
    free(code.tasks);
    free(code.places);
    hl_code_map_free(map);
    return 0;
}
