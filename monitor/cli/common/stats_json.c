#include "monitor/cli/common/stats_json.h"

#include "proto/trace/value.h"

#include <stdlib.h>

static void put_coords(hl_json *json, const char *key, const int64_t *coords, unsigned dims, int64_t plus) {
    hl_json list = hl_json_array(json, key, HL_JSON_INLINE);
    for (unsigned d = 0; d < dims; d++)
        HL_JSON_PUT(&list, HL_JSON_INT(NULL, coords[d] + plus));
    hl_json_end(&list);
}

static void put_range(hl_json *parent, const char *key, hl_range range) {
    HL_JSON_PUT(parent, HL_JSON_OBJECT(key, HL_JSON_UINT("start", range.start), HL_JSON_UINT("end", range.end)));
}

static void put_ranges(hl_json *json, const char *key, const hl_model_input *input, const hl_ranges *ranges) {
    hl_json list = hl_json_array(json, key, HL_JSON_INLINE);
    for (size_t i = 0; i < ranges->count; i++)
        put_range(&list, NULL, hl_model_input_closed_range(input, ranges->items[i]));
    hl_json_end(&list);
}

static int ascending(const void *a, const void *b) {
    return (*(const int32_t *)a > *(const int32_t *)b) - (*(const int32_t *)a < *(const int32_t *)b);
}

static void put_threads(hl_json *json, const hl_stream *stream, const hl_func *func) {
    int32_t *ids = hl_alloc(hl_func_thread_count(func), sizeof *ids);
    size_t count = 0;
    for (uint32_t thread = 0; thread < func->threads.count * 64; thread++)
        if (hl_func_has_thread(func, thread))
            ids[count++] = stream->threads.items[thread].tid;
    qsort(ids, count, sizeof *ids, ascending);
    HL_JSON_PUT(json, HL_JSON_UINT("threads", count), HL_JSON_UINT("thread_count", HL_MAX(count, 1)));
    hl_json list = hl_json_array(json, "thread_ids", HL_JSON_INLINE);
    for (size_t i = 0; i < count; i++)
        HL_JSON_PUT(&list, HL_JSON_STRING(NULL, hl_number_text(ids[i]).text));
    hl_json_end(&list);
    free(ids);
}

static void put_geometry(hl_json *json, const hl_func *func) {
    const hl_figures *figures = &func->figures;
    hl_json types = hl_json_array(json, "types", HL_JSON_INLINE);
    for (size_t i = 0; i < func->parts.count; i++)
        HL_JSON_PUT(&types, HL_JSON_STRING(NULL, hl_type_text(func->parts.items[i]->type).text));
    hl_json_end(&types);
    hl_box bounds = hl_func_bounds(func);
    put_coords(json, "min_coords", bounds.min, func->dims, 0);
    put_coords(json, "max_coords", bounds.max, func->dims, 0);
    HL_JSON_PUT(json, HL_JSON_UINT("width", (uint64_t)hl_func_extent(func, 0)),
                HL_JSON_UINT("height", (uint64_t)hl_func_extent(func, 1)),
                HL_JSON_UINT("channels", (uint64_t)hl_func_extent(func, 2)));
    unsigned touched_dims = figures->loads || figures->stores ? func->dims : 0;
    put_coords(json, "touched_min", figures->touched.min, touched_dims, 0);
    put_coords(json, "touched_max", figures->touched.max, touched_dims, -1);
}

static void put_func(hl_json *list, const hl_model_input *input, const hl_func *func) {
    const hl_figures *figures = &func->figures;
    hl_peaks peaks = hl_func_peaks(func);
    hl_json json = hl_json_object(list, NULL, HL_JSON_BLOCK);
    HL_JSON_PUT(&json, HL_JSON_STRING("name", func->name), HL_JSON_STRING("pipeline", func->pipeline));
    put_geometry(&json, func);
    hl_sample low, high;
    if (hl_func_range(func, &low, &high))
        HL_JSON_PUT(&json, hl_json_sample("min_value", low), hl_json_sample("max_value", high));
    else
        HL_JSON_PUT(&json, HL_JSON_NULL("min_value"), HL_JSON_NULL("max_value"));
    HL_JSON_PUT(&json, HL_JSON_UINT("loads", figures->loads), HL_JSON_UINT("stores", figures->stores),
                HL_JSON_UINT("elements_loaded", figures->elements_loaded),
                HL_JSON_UINT("elements_stored", figures->elements_stored),
                HL_JSON_UINT("elements_never_loaded", figures->elements_never_loaded),
                HL_JSON_UINT("redundant_stores", figures->redundant_stores),
                HL_JSON_UINT("nan_stores", figures->nan_stores), HL_JSON_UINT("inf_stores", figures->inf_stores),
                HL_JSON_UINT("max_store_count", peaks.stores), HL_JSON_UINT("max_load_count", peaks.loads),
                HL_JSON_UINT("max_redundant_store_count", peaks.redundant_stores),
                HL_JSON_UINT("max_reuse_distance", hl_func_reuse_distance(func)),
                HL_JSON_UINT("realizations", figures->realizations),
                HL_JSON_UINT("peak_live_points", figures->peak_live_points));
    put_range(&json, "buffer_liveness", figures->liveness);
    put_threads(&json, &input->file.source->stream, func);
    if (input->model.options.ranges) {
        put_ranges(&json, "produce_ranges", input, &func->produce_ranges);
        put_ranges(&json, "consume_ranges", input, &func->consume_ranges);
    }
    HL_JSON_PUT(&json, HL_JSON_BOOL("partial", figures->partial), HL_JSON_BOOL("coarse", hl_func_is_coarse(func)));
    hl_json_end(&json);
}

void hl_stats_print_json(const hl_model_input *input) {
    hl_json list = hl_json_array(&(hl_json){.out = stdout}, NULL, HL_JSON_BLOCK);
    for (hl_func **func = input->funcs; *func; func++)
        put_func(&list, input, *func);
    hl_json_end(&list);
}
