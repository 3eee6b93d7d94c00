#include "shim/tasks.h"

#include "proto/os/clock.h"
#include "proto/trace/probe.h"
#include "shim/denormal.h"
#include "shim/probe.h"
#include "shim/scopes.h"

#include <string.h>

void hl_loop_begin(hl_loop *loop) {
    *loop = (hl_loop){0};
    hl_shim_thread *thread = hl_thread_enter();
    if (!thread)
        return;
    hl_scope_drop_failed_run(thread);
    hl_scope_announce(thread);
    loop->outer = thread->stack.top;
    if (hl_thread_records(thread) && hl_thread_sync(thread))
        loop->generation = hl_thread_generation(thread);
    hl_thread_leave(thread);
}

void hl_loop_end(hl_loop *loop, int result) {
    hl_shim_thread *thread = hl_this.thread;
    if (!thread)
        return;
    if (loop->outer && loop->outer == thread->stack.top && loop->outer->holds_ended) {
        hl_scope_emit_deferred_ends(hl_thread_enter());
        hl_thread_leave(thread);
    }
    /* The join: this thread's next load takes the slow path, whose stamp puts it after the tasks' stores. */
    thread->writer.limit = 0;
    thread->failed = result != 0;
}

static void name_task(hl_draft *draft, const char *name, const hl_frame *outer) {
    while (outer && (outer->record.kind == HL_BEGIN_REALIZATION || outer->record.kind == HL_CONSUME))
        outer = outer->outer;
    if (name || !outer) {
        draft->name = name ? name : "task";
        draft->record.name_bytes = (uint32_t)strlen(draft->name);
    } else {
        draft->name = hl_draft_of(&outer->record).name;
        draft->record.name_bytes = outer->record.name_bytes;
    }
}

static hl_frame *push_task(hl_shim_thread *thread, const hl_frame *outer, const hl_task_info *info) {
    uint64_t function = info->function;
    int32_t words[HL_TASK_WORDS] = {info->min, info->extent, (int32_t)function, (int32_t)(function >> 32)};
    hl_draft draft = {.record = {.kind = HL_BEGIN_TASK,
                                 .flags = HL_SCOPE_HOOKED,
                                 .layout = outer ? outer->record.layout : 0,
                                 .tid = thread->tid,
                                 .uid = hl_thread_new_uid(thread),
                                 .outer = outer ? outer->record.uid : 0,
                                 .parent = outer ? outer->record.uid : 0,
                                 .count = (uint64_t)(uint32_t)info->index + 1,
                                 .coord_count = hl_frame_is_in_call(outer) ? HL_TASK_WORDS
                                                : info->extent             ? 2
                                                                           : 0},
                      .coords = words};
    name_task(&draft, info->name, outer);
    hl_frame *frame = hl_stack_push(&thread->stack, &draft);
    if (frame) {
        frame->outer = outer;
        frame->bracket = true;
        frame->tagged = outer && outer->tagged;
    }
    return frame;
}

void hl_task_begin(hl_task *task, const hl_loop *loop, const hl_task_info *info) {
    *task = (hl_task){0};
    hl_shim_thread *thread = hl_thread_enter();
    if (!thread)
        return;
    hl_scope_announce(thread);
    if (!loop)
        hl_stamp_everything();
    else if (loop->outer && loop->generation != hl_thread_generation(thread))
        thread->stale = true;
    hl_frame *frame = task->frame = push_task(thread, loop ? loop->outer : thread->stack.top, info);
    if (frame)
        frame->joined = loop;
    if (!frame) {
        hl_stamp_everything();
    } else if (frame->record.layout != HL_LAYOUT_NEW || !frame->tagged || info->async) {
        hl_scope_announce(thread);
    } else if (hl_thread_records(thread)) {
        /* Halide's own event, which has the better name, follows at once if anything in the loop is traced. */
        frame->record.flags |= HL_SCOPE_LATE;
        frame->record.stamp.time = hl_now();
    }
    if (frame && frame->record.coord_count == HL_TASK_WORDS && info->function && hl_thread_records(thread)) {
        task->function = info->function;
        task->had_denormals = hl_denormal_begin();
    }
    hl_thread_leave(thread);
}

void hl_task_end(hl_task *task) {
    hl_tally_hand_in();
    if (task->function && hl_denormal_end(task->had_denormals))
        hl_probe_emit(&(hl_probe){.kind = HL_PROBE_DENORMAL, .caller = task->function + 1}, NULL);
    hl_shim_thread *thread = task->frame ? hl_thread_enter() : NULL;
    if (!thread)
        return;
    /* Halide's own end has popped the frame, unless the task is the hooks' alone or has failed. */
    if (thread->stack.top && thread->stack.top >= task->frame) {
        hl_scope_announce(thread);
        hl_scope_close(thread, task->frame, task->frame->record.flags & HL_SCOPE_HOOKED ? 0 : HL_SCOPE_GIVEN_UP);
    }
    thread->failed = false;
    hl_thread_leave(thread);
}
