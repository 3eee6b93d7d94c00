#include "monitor/analysis/times/summary.h"

static const char *const kind_names[HL_SAMPLE_KINDS] = {
    [HL_SAMPLE_PIPELINE] = "pipeline", [HL_SAMPLE_KERNEL] = "kernel", [HL_SAMPLE_ALLOCATOR] = "allocator",
    [HL_SAMPLE_LIBM] = "libm",         [HL_SAMPLE_OTHER] = "other",   [HL_SAMPLE_UNKNOWN] = "unknown",
};

static hl_json_member known(const char *key, uint64_t value, bool is_known) {
    return is_known ? HL_JSON_UINT(key, value) : HL_JSON_NULL(key);
}

static hl_json_member share(const char *key, hl_sampled part, hl_sampled whole) {
    return HL_JSON_DOUBLE(key, hl_share_of(part.time, whole.time));
}

/* `only` stands in where there are no durations, unless it is 0. */
static void put_spread(hl_json *parent, const char *key, const hl_durations *durations, uint64_t only) {
    static const char *const names[] = {"min", "lower_quartile", "median", "upper_quartile", "max"};
    hl_json json = hl_json_object(parent, key, HL_JSON_INLINE);
    for (size_t i = 0; i < HL_COUNT(names); i++) {
        uint64_t value = durations->count ? hl_durations_quantile(durations, (double)i / 4) : only;
        HL_JSON_PUT(&json, known(names[i], value, durations->count || only));
    }
    hl_json_end(&json);
}

static void put_kinds(hl_json *parent, const hl_sampled *by_kind, hl_sampled whole) {
    hl_json json = hl_json_object(parent, "shares_by_kind", HL_JSON_INLINE);
    for (size_t kind = 0; kind < HL_SAMPLE_KINDS; kind++)
        if (kind_names[kind])
            HL_JSON_PUT(&json, share(kind_names[kind], by_kind[kind], whole));
    hl_json_end(&json);
}

static void put_calls_and_gpu(hl_json *parent, const hl_pipeline_summary *summary) {
    const hl_timed_pipeline *pipeline = summary->timed;
    hl_json calls = hl_json_array(parent, "calls", HL_JSON_INLINE);
    for (size_t i = 0; i < summary->calls.count; i++) {
        const hl_timed_call *call = summary->calls.items[i];
        HL_JSON_PUT(&calls, HL_JSON_OBJECT(NULL, HL_JSON_STRING("name", call->name),
                                           HL_JSON_STRING("kind", kind_names[call->kind]),
                                           share("time_share", call->own, pipeline->work)));
    }
    hl_json_end(&calls);
    hl_json gpu = hl_json_array(parent, "gpu", HL_JSON_INLINE);
    for (size_t i = 0; i < pipeline->gpu.count; i++) {
        const hl_timed_gpu *sum = &pipeline->gpu.items[i];
        const char *kind = sum->kind == HL_INTERVAL_KERNEL      ? "kernel"
                           : sum->kind == HL_INTERVAL_TO_DEVICE ? "copy_to_device"
                           : sum->kind == HL_INTERVAL_TO_HOST   ? "copy_to_host"
                                                                : "wait";
        HL_JSON_PUT(&gpu, HL_JSON_OBJECT(NULL, HL_JSON_STRING("kind", kind),
                                         HL_JSON_STRING("name", *sum->name ? sum->name : NULL),
                                         HL_JSON_UINT("count", sum->count), HL_JSON_UINT("bytes", sum->bytes),
                                         HL_JSON_UINT("time_ns", sum->time)));
    }
    hl_json_end(&gpu);
}

static void put_pipeline(hl_json *list, const hl_pipeline_summary *summary) {
    const hl_timed_pipeline *pipeline = summary->timed;
    uint64_t waiting = hl_timed_waiting(pipeline);
    hl_json json = hl_json_object(list, NULL, HL_JSON_INLINE);
    HL_JSON_PUT(&json, HL_JSON_STRING("name", pipeline->name), HL_JSON_UINT("runs", pipeline->runs));
    put_spread(&json, "run_ns", &pipeline->warm, pipeline->cold);
    HL_JSON_PUT(&json, HL_JSON_UINT("compilations", pipeline->compilations),
                HL_JSON_UINT("compile_ns", pipeline->compile_time), known("cold_ns", pipeline->cold, pipeline->cold),
                HL_JSON_UINT("warm_runs", pipeline->warm.count), HL_JSON_UINT("repeats", pipeline->repeats),
                HL_JSON_UINT("traced_runs", pipeline->traced), HL_JSON_UINT("unfinished_runs", pipeline->unfinished),
                HL_JSON_UINT("samples", pipeline->work.samples), HL_JSON_UINT("sampled_ns", pipeline->work.time),
                HL_JSON_BOOL("too_few_samples", pipeline->work.samples < HL_ENOUGH_SAMPLES),
                HL_JSON_UINT("cold_samples", pipeline->cold_left_out ? 0 : pipeline->cold_work.samples),
                share("setup_share", pipeline->setup, pipeline->work),
                share("unattributed_share", pipeline->unattributed, pipeline->work));
    put_kinds(&json, pipeline->by_kind, pipeline->work);
    HL_JSON_PUT(&json, HL_JSON_UINT("threads", pipeline->threads), HL_JSON_UINT("tasks", pipeline->tasks),
                HL_JSON_UINT("waiting_ns", waiting),
                HL_JSON_DOUBLE("waiting_share", hl_share_of(waiting, waiting + pipeline->busy)),
                HL_JSON_UINT("pool_ns", pipeline->by_kind[HL_SAMPLE_POOL].time),
                HL_JSON_UINT("allocations", pipeline->allocations),
                HL_JSON_UINT("allocated_bytes", pipeline->allocated_bytes),
                HL_JSON_UINT("peak_bytes", pipeline->peak_bytes));
    put_calls_and_gpu(&json, summary);
    hl_json_end(&json);
}

static void put_funcs(hl_json *list, const hl_pipeline_summary *summary) {
    hl_sampled work = summary->timed->work;
    for (size_t i = 0; i < summary->funcs.count; i++) {
        const hl_timed_func *func = summary->funcs.items[i];
        hl_json json = hl_json_object(list, NULL, HL_JSON_INLINE);
        HL_JSON_PUT(&json, HL_JSON_STRING("name", func->name), HL_JSON_STRING("pipeline", summary->timed->name),
                    share("time_share", func->own, work), HL_JSON_UINT("allocations", func->allocations),
                    HL_JSON_UINT("peak_bytes", func->peak_bytes),
                    HL_JSON_UINT("allocated_bytes", func->allocated_bytes), HL_JSON_UINT("samples", func->own.samples),
                    HL_JSON_DOUBLE("margin", hl_share_margin(hl_share_of(func->own.time, work.time), work.samples)),
                    HL_JSON_DOUBLE("elapsed_share", hl_share_of(func->own.elapsed, work.elapsed)),
                    HL_JSON_STRING("counted_under", hl_counted_under(summary, func)));
        put_kinds(&json, func->by_kind, work);
        hl_json_end(&json);
    }
}

static void put_loops(hl_json *list, const hl_timed_pipeline *pipeline, const hl_timed_nest *nest) {
    const hl_code_map *map = nest->code->map;
    for (size_t i = 0; i < map->places.count; i++) {
        const hl_place *place = &map->places.items[i];
        if (place->kind != HL_STMT_LOOP && place->kind != HL_STMT_PARALLEL)
            continue;
        const char *func = place->func < 0 ? NULL : pipeline->funcs.items[nest->code->funcs[place->func]].name;
        HL_JSON_PUT(list, HL_JSON_OBJECT(NULL, HL_JSON_STRING("name", place->name), HL_JSON_STRING("func", func),
                                         HL_JSON_STRING("pipeline", pipeline->name),
                                         known("stmt_line", (uint64_t)place->line + 1, place->line >= 0),
                                         share("time_share", nest->own[i], pipeline->work),
                                         share("total_share", nest->total[i], pipeline->work),
                                         HL_JSON_UINT("samples", nest->own[i].samples),
                                         known("stage", (uint64_t)place->stage, place->stage >= 0),
                                         HL_JSON_BOOL("parallel", place->kind == HL_STMT_PARALLEL),
                                         HL_JSON_INT("depth", place->depth)));
    }
}

static void put_threads(hl_json *parent, const hl_times *times) {
    hl_json list = hl_json_array(parent, "threads", HL_JSON_ROWS);
    for (size_t i = 0; i < times->threads.count; i++) {
        const hl_timed_thread *thread = &times->threads.items[i];
        if (thread->present || thread->work.samples)
            HL_JSON_PUT(
                &list,
                HL_JSON_OBJECT(NULL, HL_JSON_INT("pid", thread->ids.pid), HL_JSON_INT("tid", thread->ids.tid),
                               HL_JSON_UINT("samples", thread->work.samples), HL_JSON_UINT("busy_ns", thread->busy),
                               HL_JSON_UINT("waiting_ns", thread->present - HL_MIN(thread->busy, thread->present))));
    }
    hl_json_end(&list);
}

void hl_times_put_json(const hl_times_summary *summary, hl_json *json) {
    const hl_times *times = summary->times;
    const hl_pipeline_summary *pipelines = summary->pipelines.items;
    hl_json list = hl_json_array(json, "pipelines", HL_JSON_ROWS);
    for (size_t i = 0; i < summary->pipelines.count; i++)
        put_pipeline(&list, &pipelines[i]);
    hl_json_end(&list);
    list = hl_json_array(json, "funcs", HL_JSON_ROWS);
    for (size_t i = 0; i < summary->pipelines.count; i++)
        put_funcs(&list, &pipelines[i]);
    hl_json_end(&list);
    list = hl_json_array(json, "loops", HL_JSON_ROWS);
    for (size_t i = 0; i < summary->pipelines.count; i++)
        for (size_t j = 0; j < pipelines[i].nests.count; j++)
            put_loops(&list, pipelines[i].timed, &pipelines[i].nests.items[j]);
    hl_json_end(&list);
    put_threads(json, times);
    HL_JSON_PUT(json, HL_JSON_UINT("samples", times->all.samples),
                share("unattributed_share", times->unattributed, times->work),
                HL_JSON_UINT("peak_bytes", times->peak_bytes));
    hl_json_strings(json, "notes", summary->notes.items, summary->notes.count);
}
