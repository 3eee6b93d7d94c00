/* Hands each event to the file that deals with it, and knows which pipeline a name means. */
#include "monitor/analysis/times/inner.h"
#include "monitor/text/text.h"

#include <stdio.h>
#include <stdlib.h>

void hl_times_init(hl_times *times) {
    *times = (hl_times){.state = hl_alloc(1, sizeof *times->state)};
}

static void free_pipeline(hl_timed_pipeline *pipeline) {
    for (size_t i = 0; i < pipeline->funcs.count; i++)
        free(pipeline->funcs.items[i].name);
    for (size_t i = 0; i < pipeline->calls.count; i++)
        free(pipeline->calls.items[i].name);
    for (size_t i = 0; i < pipeline->gpu.count; i++)
        free(pipeline->gpu.items[i].name);
    for (size_t i = 0; i < pipeline->codes.count; i++) {
        free(pipeline->codes.items[i].places);
        free(pipeline->codes.items[i].instructions);
        free(pipeline->codes.items[i].tasks);
        free(pipeline->codes.items[i].funcs);
    }
    hl_durations_fini(&pipeline->warm);
    hl_durations_fini(&pipeline->compiles);
    free(pipeline->funcs.items);
    free(pipeline->calls.items);
    free(pipeline->gpu.items);
    free(pipeline->codes.items);
    hl_call_arguments_fini(&pipeline->arguments);
    free(pipeline->state->provisional.items);
    hl_map_fini(&pipeline->state->provisional_index);
    hl_map_fini(&pipeline->state->func_index);
    hl_map_fini(&pipeline->state->call_index);
    hl_map_fini(&pipeline->state->gpu_index);
    free(pipeline->state);
    free(pipeline->name);
    free(pipeline);
}

static void free_process(hl_process_state *process) {
    free(process->mappings.items);
    free(process->workers.items);
    free(process->runs.items);
    hl_map_fini(&process->block_bytes);
    hl_map_fini(&process->block_owners);
    hl_map_fini(&process->copied_to_host);
    free(process);
}

void hl_times_fini(hl_times *times) {
    hl_times_state *state = times->state;
    if (!state)
        return;
    for (size_t i = 0; i < times->pipelines.count; i++)
        free_pipeline(times->pipelines.items[i]);
    for (size_t i = 0; i < state->compiled.count; i++)
        hl_compiled_free(state->compiled.items[i]);
    for (size_t i = 0; i < state->names.count; i++)
        free(state->names.items[i].text);
    for (size_t i = 0; i < state->processes.count; i++)
        free_process(state->processes.items[i]);
    for (size_t i = 0; i < state->scopes.capacity; i++)
        hl_map_fini(&state->scopes.items[i].threads);
    hl_code_reader_fini(&state->reader);
    hl_map_fini(&state->compiled_index);
    hl_map_fini(&state->name_index);
    hl_map_fini(&state->stream_names);
    hl_map_fini(&state->shapes);
    hl_map_fini(&state->process_index);
    free(state->compiled.items);
    free(state->names.items);
    free(state->processes.items);
    for (size_t i = 0; i < state->threads.count; i++)
        hl_call_arguments_fini(&state->threads.items[i].arguments);
    free(state->threads.items);
    free(state->scopes.items);
    free(state);
    for (size_t i = 0; i < times->notes.count; i++)
        free(times->notes.items[i]);
    free(times->notes.items);
    free(times->pipelines.items);
    free(times->threads.items);
    *times = (hl_times){0};
}

static uint32_t find_name(hl_times_state *state, const char *text, size_t length) {
    uint64_t key = hl_hash(text, length), found = hl_map_get(&state->name_index, key);
    if (found)
        return (uint32_t)found - 1;
    uint32_t index = (uint32_t)state->names.count;
    HL_PUSH(state->names, (hl_run_name){.text = hl_format("%.*s", (int)length, text), .pipeline = -1, .plain = index});
    hl_map_set(&state->name_index, key, index + 1);
    return index;
}

uint32_t hl_times_name(hl_times *times, const char *text) {
    uint32_t plain = find_name(times->state, text, strcspn(text, "#")),
             name = find_name(times->state, text, strlen(text));
    times->state->names.items[name].plain = plain;
    return name;
}

uint32_t hl_times_stream_name(hl_times *times, const hl_stream *stream, uint32_t name) {
    uint64_t found = hl_map_get(&times->state->stream_names, name);
    if (!found) {
        found = hl_times_name(times, hl_stream_name(stream, name)) + 1;
        hl_map_set(&times->state->stream_names, name, found);
    }
    return (uint32_t)found - 1;
}

/* Takes the time, unless it is 0. */
static void add_compilation(hl_timed_pipeline *pipeline, uint64_t *time) {
    if (!*time)
        return;
    pipeline->compilations++;
    pipeline->compile_time += *time;
    hl_durations_add(&pipeline->compiles, *time);
    *time = 0;
}

int hl_times_resolve(hl_times *times, uint32_t index) {
    hl_run_name *name = &times->state->names.items[index];
    if (name->pipeline < 0 && name->shape)
        name->pipeline = (int)hl_map_get(&times->state->shapes, name->shape) - 1;
    if (name->pipeline < 0) {
        hl_timed_pipeline *added = hl_alloc(1, sizeof *added);
        added->name = hl_strdup(name->text);
        added->state = hl_alloc(1, sizeof *added->state);
        name->pipeline = (int)times->pipelines.count;
        HL_PUSH(times->pipelines, added);
    }
    if (name->shape && !hl_map_get(&times->state->shapes, name->shape))
        hl_map_set(&times->state->shapes, name->shape, (uint64_t)name->pipeline + 1);
    if (name->compile_time)
        times->pipelines.items[name->pipeline]->compiled_in_call = name->compiled_in_call;
    add_compilation(times->pipelines.items[name->pipeline], &name->compile_time);
    return name->pipeline;
}

void hl_times_settle_namesake(hl_times *times, hl_process_state *process, uint32_t name) {
    if (!process->namesake.compiled)
        return;
    int index = hl_times_resolve(times, name);
    hl_times_code_index(times->pipelines.items[index], process->namesake.compiled);
    add_compilation(times->pipelines.items[index], &process->namesake.time);
    process->namesake.compiled = NULL;
}

hl_thread_state *hl_times_thread(hl_times *times, const hl_stream *stream, uint32_t index) {
    hl_times_state *state = times->state;
    if (index >= times->threads.count) {
        HL_RESERVE(times->threads, (size_t)index + 1);
        HL_RESERVE(state->threads, (size_t)index + 1);
        times->threads.count = state->threads.count = (size_t)index + 1;
    }
    hl_thread_state *thread = &state->threads.items[index];
    if (!thread->process) {
        times->threads.items[index].ids = stream->threads.items[index];
        uint32_t pid = (uint32_t)stream->threads.items[index].pid;
        if (!hl_map_get(&state->process_index, pid)) {
            HL_PUSH(state->processes, hl_alloc(1, sizeof(hl_process_state)));
            hl_map_set(&state->process_index, pid, ++times->processes);
        }
        thread->process = state->processes.items[hl_map_get(&state->process_index, pid) - 1];
    }
    return thread;
}

hl_attribution hl_times_put(hl_times *times, const hl_stream *stream, const hl_event *event) {
    hl_attribution result = HL_NO_ATTRIBUTION;
    times->state->now = stream->time;
    if (event->kind == HL_PROBE) {
        result = hl_times_put_probe(times, stream, event);
    } else if (event->kind == HL_BEGIN_PIPELINE || event->kind == HL_BEGIN_TASK) {
        result.pipeline = hl_times_begin_scope(times, stream, event);
        if (event->kind == HL_BEGIN_TASK && event->coord_count == HL_TASK_WORDS)
            result = hl_times_locate_task(times, stream, event, result.pipeline);
    } else if (hl_is_end(event->kind)) {
        for (size_t i = 0; i < stream->closed.count; i++) {
            const hl_scope *closed = stream->closed.items[i];
            bool finished = closed == event->scope && !(event->flags & HL_IMPLIED);
            result.pipeline = hl_times_close_scope(times, closed, stream->time, finished);
        }
    } else if (event->kind == HL_CODE) {
        hl_code *code = hl_code_reader_put(&times->state->reader, event);
        if (code)
            hl_times_add_code(times, hl_times_thread(times, stream, event->thread)->process, code);
    }
    return result;
}

/* One for each line. */
static void add_sentences(hl_times *times, const char *lead, const char *lines) {
    while (*(lines += strspn(lines, "\n"))) {
        int length = (int)strcspn(lines, "\n");
        HL_PUSH(times->notes, hl_format("%s%.*s%s", lead, length, lines, lines[length - 1] == '.' ? "" : "."));
        lines += length;
    }
}

static void add_notes(hl_times *times, const hl_stream *stream) {
    if (stream->lost)
        HL_PUSH(times->notes, hl_format("%s events were lost, so runs, tasks and allocations are missing.",
                                        hl_count_text(stream->lost).text));
    for (size_t i = 0; i < stream->notes.count; i++) {
        const hl_note *note = &stream->notes.items[i];
        const char *key = hl_stream_name(stream, note->key);
        if (strcmp(key, HL_NOTE_TROUBLE) == 0)
            add_sentences(times, "The profile is incomplete: ", note->text);
        else if (strcmp(key, HL_NOTE_SAMPLER_LIMITS) == 0 || strcmp(key, HL_NOTE_DECLINED) == 0)
            add_sentences(times, "", note->text);
    }
}

void hl_times_end(hl_times *times, const hl_stream *stream) {
    add_notes(times, stream);
    const char *limits = hl_stream_note(stream, 0, HL_NOTE_LIMITS);
    snprintf(times->limits, sizeof times->limits, "%s", limits ? limits : "");
    const hl_scope **open = hl_stream_scopes(stream, NULL);
    for (size_t i = stream->open_count; i-- > 0;)
        hl_times_close_scope(times, open[i], stream->time, false);
    free(open);
    for (size_t i = 0; i < times->state->processes.count; i++) {
        hl_process_state *process = times->state->processes.items[i];
        hl_times_settle_namesake(times, process, process->namesake.name);
    }
    for (uint32_t i = 0; i < times->state->names.count; i++)
        if (times->state->names.items[i].compile_time)
            hl_times_resolve(times, i);
}
