#include "monitor/analysis/times/copy.h"

#include "monitor/analysis/times/inner.h"

#include <stdlib.h>

static void *own(hl_times_copy *copy, const void *bytes, size_t size) {
    if (!size)
        return NULL;
    void *block = hl_memdup(bytes, size);
    HL_PUSH(copy->blocks, block);
    return block;
}

#define OWN_ARRAY(array)                                                                                               \
    ((array).capacity = (array).count, (array).items = own(copy, (array).items, (array).count * sizeof *(array).items))

static hl_timed_pipeline *own_pipeline(hl_times_copy *copy, const hl_timed_pipeline *original) {
    hl_timed_pipeline *pipeline = own(copy, original, sizeof *original);
    pipeline->state = NULL;
    OWN_ARRAY(pipeline->warm.kept);
    OWN_ARRAY(pipeline->compiles.kept);
    OWN_ARRAY(pipeline->funcs);
    OWN_ARRAY(pipeline->codes);
    OWN_ARRAY(pipeline->calls);
    OWN_ARRAY(pipeline->gpu);
    OWN_ARRAY(pipeline->arguments);
    for (size_t i = 0; i < pipeline->codes.count; i++) {
        hl_timed_code *code = &pipeline->codes.items[i];
        if (!code->map)
            continue;
        code->places = own(copy, code->places, code->map->places.count * sizeof *code->places);
        code->tasks = own(copy, code->tasks, code->map->places.count * sizeof *code->tasks);
        code->instructions = own(copy, code->instructions, code->map->instructions.count * sizeof *code->instructions);
    }
    return pipeline;
}

hl_times_copy *hl_times_copy_new(const hl_times *original) {
    hl_times_copy *copy = hl_alloc(1, sizeof *copy);
    hl_times *times = &copy->times;
    *times = *original;
    times->state = NULL;
    OWN_ARRAY(times->pipelines);
    OWN_ARRAY(times->threads);
    OWN_ARRAY(times->notes);
    for (size_t i = 0; original->state && i < times->threads.count; i++)
        times->threads.items[i] = hl_times_thread_so_far(original, i);
    for (size_t i = 0; i < times->pipelines.count; i++)
        times->pipelines.items[i] = own_pipeline(copy, original->pipelines.items[i]);
    return copy;
}

void hl_times_copy_free(hl_times_copy *copy) {
    if (!copy)
        return;
    for (size_t i = 0; i < copy->blocks.count; i++)
        free(copy->blocks.items[i]);
    free((void *)copy->blocks.items);
    free(copy);
}

static void clear(hl_sampled *sums, size_t count) {
    for (size_t i = 0; i < count; i++)
        sums[i] = (hl_sampled){0};
}

static void forget_in_pipeline(hl_timed_pipeline *pipeline) {
    pipeline->work = pipeline->setup = pipeline->unattributed = pipeline->cold_work = (hl_sampled){0};
    pipeline->cold_left_out = false;
    pipeline->calls.count = 0;
    clear(pipeline->by_kind, HL_SAMPLE_KINDS);
    clear(pipeline->setup_by_kind, HL_SAMPLE_KINDS);
    for (size_t i = 0; i < pipeline->funcs.count; i++) {
        clear(&pipeline->funcs.items[i].own, 1);
        clear(pipeline->funcs.items[i].by_kind, HL_SAMPLE_KINDS);
    }
    for (size_t i = 0; i < pipeline->codes.count; i++) {
        hl_timed_code *code = &pipeline->codes.items[i];
        clear(&code->work, 1);
        clear(code->places, code->map ? code->map->places.count : 0);
        clear(code->instructions, code->map ? code->map->instructions.count : 0);
    }
}

void hl_times_copy_forget_samples(hl_times_copy *copy) {
    hl_times *times = &copy->times;
    times->all = times->work = times->unattributed = times->outside = (hl_sampled){0};
    for (size_t i = 0; i < times->pipelines.count; i++)
        forget_in_pipeline(times->pipelines.items[i]);
    for (size_t i = 0; i < times->threads.count; i++)
        clear(&times->threads.items[i].work, 1);
}

static bool knows_of(const hl_times *times, hl_attribution to, uint32_t thread) {
    if ((size_t)to.pipeline >= times->pipelines.count || thread >= times->threads.count)
        return false;
    const hl_timed_pipeline *pipeline = times->pipelines.items[to.pipeline];
    return to.func < (int)pipeline->funcs.count && to.code < (int)pipeline->codes.count &&
           (to.code < 0 || pipeline->codes.items[to.code].map);
}

void hl_times_copy_add_sample(hl_times_copy *copy, hl_attribution to, hl_probe_kind kind, uint32_t thread,
                              hl_sampled amount) {
    hl_times *times = &copy->times;
    if (!knows_of(times, to, thread))
        return;
    uint64_t before = times->work.samples;
    hl_times_add_charge(times, &(hl_charge){to, to.waiting ? HL_SAMPLE_POOL : kind, -1, amount});
    hl_sampled_add(&times->all, amount);
    if (times->work.samples != before)
        hl_sampled_add(&times->threads.items[thread].work, amount);
}
