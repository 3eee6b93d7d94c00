/* Runs and tasks: how long they take, and which threads work and which wait. A thread works while it has a run or task
 * open that has no task open inside it. So a thread that sleeps in the pool, which no sample shows, counts as waiting.
 */
#include "monitor/analysis/times/inner.h"

static hl_open_scope *linked(const hl_times *times, uint32_t link) {
    return link ? &times->state->scopes.items[link - 1] : NULL;
}

static uint32_t link_to(const hl_times *times, const hl_scope *scope) {
    const hl_times_state *state = times->state;
    bool known =
        scope && scope->slot < state->scopes.capacity && state->scopes.items[scope->slot].serial == scope->serial;
    return known ? scope->slot + 1 : 0;
}

hl_open_scope *hl_times_open_run(const hl_times *times, const hl_scope *scope) {
    return linked(times, link_to(times, scope ? scope->run : NULL));
}

static hl_open_scope *run_around(const hl_times *times, const hl_open_scope *run) {
    return run->outer ? linked(times, linked(times, run->outer)->run) : NULL;
}

/* Adds what the thread has worked since it was last asked, and notes what it does from now on. */
static void update_thread(hl_times *times, uint32_t index, uint64_t now) {
    hl_thread_state *thread = &times->state->threads.items[index];
    uint64_t worked = now - HL_MIN(thread->since, now);
    if (thread->is_busy)
        times->threads.items[index].busy += worked;
    if (thread->busy_in)
        linked(times, thread->busy_in)->working--;
    for (hl_open_scope *run = linked(times, thread->busy_in); run; run = run_around(times, run))
        run->busy += worked;
    const hl_open_scope *top = linked(times, thread->top);
    thread->since = now;
    thread->is_busy = top && !top->open_inner;
    thread->busy_in = thread->is_busy ? top->run : 0;
    if (thread->busy_in)
        linked(times, thread->busy_in)->working++;
}

static void begin_run(hl_times *times, const hl_stream *stream, const hl_event *begin, hl_open_scope *run) {
    hl_times_state *state = times->state;
    uint32_t index = hl_times_stream_name(times, stream, begin->name);
    run->pipeline = hl_times_resolve(times, index);
    run->is_partial = begin->flags & HL_IMPLIED;
    hl_timed_pipeline *pipeline = times->pipelines.items[run->pipeline];
    hl_run_name *name = &state->names.items[state->names.items[index].plain];
    hl_process_state *process = state->threads.items[run->thread].process;
    if (process->namesake.compiled && process->namesake.name == name->plain) {
        hl_times_settle_namesake(times, process, index);
    } else if (name->compiled && name->process == process) {
        hl_times_code_index(pipeline, name->compiled);
        name->compiled = NULL;
    }

    run->role = !(begin->count & HL_RUN_UNTRACED) ? HL_RUN_IS_TRACED
                : begin->count & HL_RUN_REPEAT    ? HL_RUN_IS_REPEAT
                                                  : HL_RUN_IS_WARM;
    if (run->role != HL_RUN_IS_TRACED && !pipeline->state->saw_untraced) {
        pipeline->state->saw_untraced = true;
        hl_times_drop_provisional(times, pipeline);
        if (run->role == HL_RUN_IS_WARM && (state->from_start || pipeline->compilations))
            run->role = HL_RUN_IS_COLD;
    }
    pipeline->repeats += run->role == HL_RUN_IS_REPEAT;
    pipeline->runs += run->role != HL_RUN_IS_REPEAT;
    pipeline->traced += run->role == HL_RUN_IS_TRACED;

    pipeline->nested += run->outer != 0;
    if (!run->outer && process->runs.count) {
        pipeline->overlapped++;
        times->pipelines.items[state->scopes.items[process->runs.items[0]].pipeline]->overlapped++;
    }
    if (!process->runs.count)
        process->running_since = run->began;
    HL_PUSH(process->runs, begin->scope->slot);
    process->latest_pipeline = run->pipeline + 1;
}

int hl_times_begin_scope(hl_times *times, const hl_stream *stream, const hl_event *begin) {
    hl_times_state *state = times->state;
    const hl_scope *scope = begin->scope, *around = scope->outer;
    /* The relay numbers packets from 1, and a late viewer or a flight recording keeps those ids. Only a program that
     * hlive started has its command in a note on the whole stream. */
    if (!state->begun)
        state->from_start = scope->id == 1 && hl_stream_note(stream, 0, HL_NOTE_COMMAND);
    state->begun = true;
    uint32_t in_run = link_to(times, around ? around->run : NULL),
             in_task = link_to(times, around ? around->task : NULL);
    uint32_t outer = in_task && (!in_run || around->task->depth > around->run->depth) ? in_task : in_run;
    uint32_t self = scope->slot + 1;
    bool is_run = begin->kind == HL_BEGIN_PIPELINE;

    hl_thread_state *thread = hl_times_thread(times, stream, scope->thread);
    hl_open_scope *open = &HL_RESERVE(state->scopes, self)[scope->slot];
    hl_map_fini(&open->threads);
    *open = (hl_open_scope){.serial = scope->serial,
                            .thread = scope->thread,
                            .outer = outer,
                            .run = is_run ? self : in_run,
                            .below = thread->top,
                            .began = scope->time};
    if (is_run) {
        begin_run(times, stream, begin, open);
    } else if (!thread->top && !thread->is_worker) {
        thread->is_worker = true;
        HL_PUSH(thread->process->workers, scope->thread);
    }
    hl_open_scope *run = linked(times, open->run);
    if (run)
        run->tasks += !is_run;
    for (hl_open_scope *at = run; at; at = run_around(times, at))
        hl_map_set(&at->threads, scope->thread, 1);
    thread->top = self;
    if (outer && !linked(times, outer)->open_inner++)
        update_thread(times, linked(times, outer)->thread, stream->time);
    update_thread(times, scope->thread, stream->time);
    return run ? run->pipeline : -1;
}

static void time_run(hl_timed_pipeline *pipeline, const hl_open_scope *run, uint64_t duration) {
    if (run->role == HL_RUN_IS_COLD) {
        pipeline->cold = HL_MAX(duration, 1);
        if (pipeline->warm.count)
            return;
    } else {
        if (!pipeline->warm.count)
            pipeline->threads = pipeline->busy = pipeline->tasks = 0;
        hl_durations_add(&pipeline->warm, duration);
    }
    pipeline->threads = HL_MAX(pipeline->threads, run->threads.count);
    pipeline->busy += run->busy;
    pipeline->tasks += run->tasks;
}

static void end_run(hl_times *times, hl_open_scope *run, uint32_t slot, uint64_t now, bool finished) {
    hl_timed_pipeline *pipeline = times->pipelines.items[run->pipeline];
    uint64_t duration = now - HL_MIN(run->began, now);
    if (run->role != HL_RUN_IS_TRACED && finished && !run->is_partial)
        time_run(pipeline, run, duration);
    else if (run->role == HL_RUN_IS_WARM || run->role == HL_RUN_IS_COLD)
        pipeline->unfinished++;

    hl_thread_state *thread = &times->state->threads.items[run->thread];
    thread->ended_pipeline = run->pipeline + 1;
    hl_process_state *process = thread->process;
    if (!thread->is_worker && !thread->top)
        times->threads.items[run->thread].present += duration;
    size_t kept = 0;
    for (size_t i = 0; i < process->runs.count; i++)
        if (process->runs.items[i] != slot)
            process->runs.items[kept++] = process->runs.items[i];
    process->runs.count = kept;
    for (size_t i = 0; i < process->workers.count; i++)
        times->threads.items[process->workers.items[i]].present += now - HL_MIN(process->running_since, now);
    process->running_since = now;
}

int hl_times_close_scope(hl_times *times, const hl_scope *scope, uint64_t time, bool finished) {
    uint32_t self = link_to(times, scope);
    hl_open_scope *open = linked(times, self);
    if (!open)
        return -1;
    /* After a failure, a thread's scopes may close in any order. */
    uint32_t *link = &times->state->threads.items[open->thread].top;
    while (*link && *link != self)
        link = &linked(times, *link)->below;
    *link = open->below;
    hl_open_scope *outer = linked(times, open->outer);
    if (outer && !--outer->open_inner)
        update_thread(times, outer->thread, time);
    update_thread(times, open->thread, time);
    if (open->run == self)
        end_run(times, open, scope->slot, time, finished);
    open->serial = 0;
    return open->run ? linked(times, open->run)->pipeline : -1;
}

hl_timed_thread hl_times_thread_so_far(const hl_times *times, size_t index) {
    hl_timed_thread sums = times->threads.items[index];
    const hl_thread_state *thread = &times->state->threads.items[index];
    uint64_t now = times->state->now, present_since = now;
    if (thread->is_busy)
        sums.busy += now - HL_MIN(thread->since, now);
    if (thread->is_worker && thread->process->runs.count)
        present_since = thread->process->running_since;
    for (uint32_t link = thread->is_worker ? 0 : thread->top; link; link = linked(times, link)->below)
        present_since = linked(times, link)->began;
    sums.present += now - HL_MIN(present_since, now);
    return sums;
}

uint64_t hl_timed_waiting(const hl_timed_pipeline *pipeline) {
    uint64_t offered = pipeline->threads * (pipeline->warm.count ? pipeline->warm.sum : pipeline->cold);
    return offered - HL_MIN(pipeline->busy, offered);
}
