#include "monitor/cli/common/stats_json.h"

#include "monitor/text/text.h"
#include "proto/trace/value.h"

#include <inttypes.h>
#include <stdlib.h>

static void key(const char *name) {
    printf(",\n    \"%s\": ", name);
}

static void json_count(const char *name, uint64_t count) {
    key(name);
    printf("%" PRIu64, count);
}

static void json_coords(const char *name, const int64_t *coords, unsigned dims, int64_t plus) {
    key(name);
    fputs("[", stdout);
    for (unsigned d = 0; d < dims; d++)
        printf("%s%" PRId64, d ? ", " : "", coords[d] + plus);
    fputs("]", stdout);
}

static void json_values(const hl_func *func) {
    hl_sample ends[2];
    bool any = hl_func_range(func, &ends[0], &ends[1]);
    for (int i = 0; i < 2; i++) {
        key(i ? "max_value" : "min_value");
        if (any)
            hl_json_sample(stdout, ends[i]);
        else
            fputs("null", stdout);
    }
}

static void json_range(hl_range range) {
    printf("{\"start\": %" PRIu64 ", \"end\": %" PRIu64 "}", range.start, range.end);
}

static void json_ranges(const hl_model_input *input, const char *name, const hl_ranges *ranges) {
    key(name);
    fputs("[", stdout);
    for (size_t i = 0; i < ranges->count; i++) {
        fputs(i ? ", " : "", stdout);
        json_range(hl_model_input_closed_range(input, ranges->items[i]));
    }
    fputs("]", stdout);
}

static int ascending(const void *a, const void *b) {
    return (*(const int32_t *)a > *(const int32_t *)b) - (*(const int32_t *)a < *(const int32_t *)b);
}

static void json_threads(const hl_stream *stream, const hl_func *func) {
    int32_t *ids = hl_alloc(hl_func_thread_count(func), sizeof *ids);
    size_t count = 0;
    for (uint32_t thread = 0; thread < func->threads.count * 64; thread++)
        if (hl_func_has_thread(func, thread))
            ids[count++] = stream->threads.items[thread].tid;
    qsort(ids, count, sizeof *ids, ascending);
    json_count("threads", count);
    json_count("thread_count", HL_MAX(count, 1));
    key("thread_ids");
    fputs("[", stdout);
    for (size_t i = 0; i < count; i++)
        printf("%s\"%" PRId32 "\"", i ? ", " : "", ids[i]);
    fputs("]", stdout);
    free(ids);
}

static void json_geometry(const hl_func *func) {
    const hl_figures *figures = &func->figures;
    key("types");
    fputs("[", stdout);
    for (size_t i = 0; i < func->parts.count; i++)
        printf("%s\"%s\"", i ? ", " : "", hl_type_text(func->parts.items[i]->type).text);
    fputs("]", stdout);
    hl_box bounds = hl_func_bounds(func);
    json_coords("min_coords", bounds.min, func->dims, 0);
    json_coords("max_coords", bounds.max, func->dims, 0);
    json_count("width", (uint64_t)hl_func_extent(func, 0));
    json_count("height", (uint64_t)hl_func_extent(func, 1));
    json_count("channels", (uint64_t)hl_func_extent(func, 2));
    unsigned touched_dims = figures->loads || figures->stores ? func->dims : 0;
    json_coords("touched_min", figures->touched.min, touched_dims, 0);
    json_coords("touched_max", figures->touched.max, touched_dims, -1);
}

static void json_func(const hl_model_input *input, const hl_func *func) {
    const hl_figures *figures = &func->figures;
    hl_peaks peaks = hl_func_peaks(func);
    fputs("  {\n    \"name\": ", stdout);
    hl_json_string(stdout, func->name);
    key("pipeline");
    hl_json_string(stdout, func->pipeline);
    json_geometry(func);
    json_values(func);
    json_count("loads", figures->loads);
    json_count("stores", figures->stores);
    json_count("elements_loaded", figures->elements_loaded);
    json_count("elements_stored", figures->elements_stored);
    json_count("elements_never_loaded", figures->elements_never_loaded);
    json_count("redundant_stores", figures->redundant_stores);
    json_count("nan_stores", figures->nan_stores);
    json_count("inf_stores", figures->inf_stores);
    json_count("max_store_count", peaks.stores);
    json_count("max_load_count", peaks.loads);
    json_count("max_redundant_store_count", peaks.redundant_stores);
    json_count("max_reuse_distance", hl_func_reuse_distance(func));
    json_count("realizations", figures->realizations);
    json_count("peak_live_points", figures->peak_live_points);
    key("buffer_liveness");
    json_range(figures->liveness);
    json_threads(&input->file.source->stream, func);
    if (input->model.options.ranges) {
        json_ranges(input, "produce_ranges", &func->produce_ranges);
        json_ranges(input, "consume_ranges", &func->consume_ranges);
    }
    printf(",\n    \"partial\": %s,\n    \"coarse\": %s\n  }", figures->partial ? "true" : "false",
           hl_func_is_coarse(func) ? "true" : "false");
}

void hl_stats_print_json(const hl_model_input *input) {
    fputs("[", stdout);
    for (hl_func **func = input->funcs; *func; func++) {
        fputs(func == input->funcs ? "\n" : ",\n", stdout);
        json_func(input, *func);
    }
    puts(input->func_count ? "\n]" : "]");
}
