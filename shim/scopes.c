#include "shim/scopes.h"

#include "shim/handler.h"
#include "shim/identity.h"

#include <string.h>

static uint32_t uid_of(const hl_frame *frame) {
    return frame ? frame->record.uid : 0;
}

uint32_t hl_scope_by_alias(const hl_shim_thread *thread, uint32_t alias) {
    const hl_frame *frame = alias ? thread->stack.top : NULL;
    while (frame && frame->alias != alias)
        frame = frame->outer;
    return uid_of(frame);
}

void hl_scope_announce(hl_shim_thread *thread) {
    hl_frame *top = thread->stack.top;
    if (!top || !top->pending)
        return;
    if (hl_thread_records(thread)) {
        hl_draft draft = hl_draft_of(&top->record);
        top->stated = hl_thread_emit(thread, &draft);
    }
    top->pending = false;
}

static void emit_end(hl_shim_thread *thread, hl_frame *frame, hl_draft *end) {
    end->record.uid = frame->record.uid;
    end->record.outer = uid_of(frame->below);
    /* A pause does not hold back the end of what was recorded, which would look like a failure. */
    if (hl_thread_records(thread) || (thread->writer.view.session && frame->stated && !thread->stale))
        hl_thread_emit(thread, end);
    hl_thread_unwind(thread, frame->below);
}

void hl_scope_close(hl_shim_thread *thread, hl_frame *frame, uint8_t flags) {
    hl_draft end = hl_draft_of(&frame->record);
    end.record.kind++;
    end.record.flags = flags;
    end.record.count = 0;
    if (hl_frame_is_call(frame))
        end.record.value_index = 0;
    emit_end(thread, frame, &end);
}

void hl_scope_drop_failed_run(hl_shim_thread *thread) {
    hl_frame *frame = thread->failed ? thread->stack.top : NULL;
    thread->failed = false;
    while (frame && !frame->bracket && frame->record.kind != HL_BEGIN_PIPELINE)
        frame = frame->below;
    if (frame && !frame->bracket)
        hl_scope_close(thread, frame, HL_SCOPE_GIVEN_UP);
}

void hl_trace_failed(void) {
    /* The scopes stay open for now: if the program aborts, they are its backtrace. */
    if (hl_this.thread)
        hl_this.thread->failed = true;
}

/* A pipeline that is no deeper on the machine's stack than an open one, or is that one, cannot be inside it. */
static void drop_abandoned_runs(hl_shim_thread *thread, uintptr_t place, const void *func) {
    hl_frame *abandoned = NULL;
    for (hl_frame *frame = thread->stack.top; frame; frame = frame->below) {
        if (frame->record.kind == HL_BEGIN_PIPELINE && (place >= frame->place || (func && func == frame->func)))
            abandoned = frame;
        else if (frame->bracket)
            break;
    }
    if (abandoned)
        hl_scope_close(thread, abandoned, HL_SCOPE_GIVEN_UP);
}

/* What is still open may be a failed run all the same, so a pipeline is put inside it only if it looks like an extern
 * stage: a task, an untraced run, or a produce scope in which nothing else has happened. */
static const hl_frame *around_pipeline(hl_shim_thread *thread, uintptr_t place, const void *func) {
    bool accessed = thread->writer.head != thread->scope_head;
    if (accessed && thread->stack.top && !thread->stack.top->bracket)
        thread->stack.top->busy = true;
    hl_scope_drop_failed_run(thread);
    drop_abandoned_runs(thread, place, func);
    const hl_frame *top = thread->stack.top;
    return top && (top->bracket || (top->record.kind == HL_PRODUCE && !top->busy)) ? top : NULL;
}

hl_frame *hl_scope_push_call(hl_shim_thread *thread, hl_draft *begin, uintptr_t place) {
    hl_scope_announce(thread);
    const hl_frame *outer = around_pipeline(thread, place, NULL);
    begin->record.uid = hl_thread_new_uid(thread);
    begin->record.outer = begin->record.parent = uid_of(outer);
    hl_frame *frame = hl_stack_push(&thread->stack, begin);
    if (frame) {
        frame->outer = outer;
        frame->place = place;
        frame->bracket = true;
    }
    return frame;
}

/* Whether this is the begin of the very pipeline whose call the hooks have just seen. One that was compiled for several
 * targets adds a suffix to its name for each. */
static bool is_own_begin(const hl_frame *call, const hl_draft *begin) {
    if (!call || !call->pending || !hl_frame_is_call(call) || begin->record.kind != HL_BEGIN_PIPELINE || !begin->name)
        return false;
    return memmem(begin->name, begin->record.name_bytes, hl_draft_of(&call->record).name, call->record.name_bytes);
}

/* Sliding windows and async() leave a Func's produce and consume scopes open; its next one shows that they are over. */
static void drop_dangling(hl_shim_thread *thread, const void *func) {
    for (const hl_frame *frame = thread->stack.top; frame && !frame->bracket; frame = frame->below) {
        unsigned kind = frame->record.kind;
        if (kind == HL_BEGIN_PIPELINE || (kind == HL_BEGIN_REALIZATION && frame->func == func))
            return;
        if (frame->func == func) {
            hl_thread_unwind(thread, frame->below);
            return;
        }
    }
}

/* The new struct's parents follow the call stack. False if the parent is another thread's, with no task between. */
static bool return_to_parent(hl_shim_thread *thread, uint32_t parent) {
    const hl_frame *frame = thread->stack.top;
    while (frame && !frame->bracket && frame->record.uid != parent)
        frame = frame->below;
    if (frame)
        hl_thread_unwind(thread, frame);
    return frame;
}

static const hl_frame *around_scope(hl_shim_thread *thread, const hl_halide_event *begin, const hl_draft *draft,
                                    bool own_ids) {
    const hl_scope_record *record = &draft->record;
    if (own_ids && record->layout == HL_LAYOUT_NEW && record->parent) {
        if (!return_to_parent(thread, record->parent))
            return NULL;
    } else if (record->kind == HL_PRODUCE || record->kind == HL_CONSUME) {
        drop_dangling(thread, begin->func);
    }
    hl_frame *top = thread->stack.top;
    /* A task with no parent is in no other task: its thread has only taken it up while waiting. */
    while (own_ids && record->kind == HL_BEGIN_TASK && !record->parent && top && top->record.kind == HL_BEGIN_TASK)
        top = top->below;
    if (top && top->record.kind == HL_PRODUCE)
        top->busy = true;
    return top;
}

static hl_frame *push(hl_shim_thread *thread, const hl_halide_event *event, hl_draft *draft, const hl_frame *outer,
                      const int32_t *alias) {
    draft->record.uid = hl_thread_new_uid(thread);
    draft->record.outer = outer ? outer->record.uid : draft->record.parent;
    hl_frame *frame = hl_stack_push(&thread->stack, draft);
    if (!frame) {
        if (hl_thread_records(thread))
            hl_thread_emit(thread, draft);
        return NULL;
    }
    frame->outer = outer;
    frame->func = event->func;
    frame->place = (uintptr_t)event;
    frame->alias = alias ? (uint32_t)*alias : draft->record.uid;
    frame->tagged = outer && outer->tagged && draft->record.kind != HL_BEGIN_PIPELINE;
    if (draft->record.kind == HL_BEGIN_PIPELINE) {
        hl_shim_compiling(false);
        hl_thread_begin_run(thread);
    }
    return frame;
}

/* Halide's event for a task that the hooks have just begun. It takes the place of theirs if that is still pending. */
static uint32_t join_task(hl_shim_thread *thread, const hl_halide_event *event, hl_draft *draft, const int32_t *alias) {
    hl_frame *hooked = thread->stack.top;
    if (!hooked->pending) {
        hooked->alias = alias ? (uint32_t)*alias : hooked->record.uid;
        return hooked->record.uid;
    }
    draft->record.count = hooked->record.count;
    hl_thread_unwind(thread, hooked->below);
    bool joined = hooked->joined;
    hl_frame *frame = push(thread, event, draft, hooked->outer, alias);
    if (frame) {
        frame->bracket = true;
        frame->joined = joined;
    }
    hl_scope_announce(thread);
    return draft->record.uid;
}

static uint32_t begin(hl_shim_thread *thread, const hl_halide_event *event, hl_draft *draft, const int32_t *alias) {
    unsigned kind = draft->record.kind;
    if (kind == HL_BEGIN_PIPELINE)
        draft->record.count = hl_identity_of(event->func);
    const hl_frame *outer = kind == HL_BEGIN_PIPELINE ? around_pipeline(thread, (uintptr_t)event, event->func)
                                                      : around_scope(thread, event, draft, !alias);
    if (kind == HL_BEGIN_TASK || (!outer && kind != HL_BEGIN_PIPELINE))
        hl_stamp_everything();
    push(thread, event, draft, outer, alias);
    hl_scope_announce(thread);
    return draft->record.uid;
}

static bool is_hooked_task(const hl_frame *frame) {
    return frame && frame->record.flags & HL_SCOPE_HOOKED && !hl_frame_is_call(frame);
}

/* Beside another handler, whose ids may be anything, an end is known by its name. */
static bool ends(const hl_halide_event *event, const hl_scope_record *end, const hl_frame *frame, bool own_ids) {
    return frame->record.kind + 1 == end->kind &&
           (own_ids ? frame->record.uid == end->parent : frame->func == event->func || frame->bracket);
}

/* async() ends a realization from within one of the two tasks inside it, while the other may still run. Such an end
 * is left for the thread that began the scope to emit, once the tasks have been joined. */
static bool defer_end(const hl_shim_thread *thread, const hl_halide_event *event, const hl_scope_record *end,
                      bool own_ids) {
    hl_frame *launcher = NULL;
    for (hl_frame *frame = thread->stack.top; frame; frame = (hl_frame *)frame->outer) {
        if (launcher && !frame->bracket && ends(event, end, frame, own_ids)) {
            frame->ended = launcher->holds_ended = true;
            return true;
        }
        if (frame->bracket)
            launcher = frame->joined ? (hl_frame *)frame->outer : NULL;
    }
    return false;
}

void hl_scope_emit_deferred_ends(hl_shim_thread *thread) {
    thread->stack.top->holds_ended = false;
    for (hl_frame *frame = thread->stack.top; frame && !frame->bracket; frame = frame->below)
        if (frame->ended)
            hl_scope_close(thread, frame, 0);
}

static void end(hl_shim_thread *thread, const hl_halide_event *event, hl_draft *draft, bool own_ids) {
    hl_scope_record *record = &draft->record;
    hl_frame *frame = thread->stack.top;
    while (frame && !ends(event, record, frame, own_ids))
        frame = frame->bracket ? NULL : frame->below;
    if (frame && frame->record.flags & HL_SCOPE_HOOKED)
        return;
    if (frame) {
        emit_end(thread, frame, draft);
    } else if (!defer_end(thread, event, record, own_ids) && hl_thread_records(thread)) {
        record->uid = record->parent;
        record->outer = uid_of(thread->stack.top);
        hl_thread_emit(thread, draft);
    }
    if (record->kind == HL_END_PIPELINE) {
        hl_thread_forget_sites(thread);
        hl_guest_flush();
    }
}

static void tag(hl_shim_thread *thread, hl_draft *draft) {
    hl_frame *top = thread->stack.top;
    bool kept = top && top->record.kind == HL_BEGIN_PIPELINE;
    draft->record.outer = top ? top->record.uid : draft->record.parent;
    draft->record.uid = kept ? top->tags++ : 0;
    if (hl_thread_records(thread))
        hl_thread_emit(thread, draft);
    if (kept) {
        top->tagged = true;
        hl_stack_add_tag(&thread->stack, draft);
    }
}

static hl_draft draft_of(const hl_shim_thread *thread, const hl_halide_event *event, const hl_fields *fields) {
    const char *text = fields->kind == HL_TAG ? event->tag : NULL;
    uint32_t lanes = (uint16_t)fields->lanes, count = event->coords ? fields->dimensions : 0;
    return (hl_draft){
        .record = {.kind = (uint8_t)fields->kind,
                   .layout = (uint8_t)fields->layout,
                   .type = {event->code, event->bits},
                   .lanes = (uint16_t)lanes,
                   .tid = thread->tid,
                   .value_index = fields->value_index,
                   .parent = fields->parent,
                   .coord_count = count,
                   .name_bytes = event->func ? (uint32_t)strlen(event->func) : 0,
                   .text_bytes = text ? (uint32_t)strlen(text) : 0},
        .coords = event->coords,
        .padded = lanes & (lanes - 1) && count % lanes == 0 && fields->kind >= HL_PRODUCE,
        .name = event->func,
        .text = text,
    };
}

/* For a week, Halide's main branch had a thread id where the old struct has its value index. */
static bool is_unknown_struct(const hl_halide_event *event, const hl_fields *fields) {
    return fields->kind > HL_END_TASK || fields->kind <= HL_STORE ||
           (fields->layout == HL_LAYOUT_OLD && fields->kind == HL_BEGIN_REALIZATION && event->coords &&
            !fields->dimensions && fields->value_index);
}

static uint32_t handle(hl_shim_thread *thread, const hl_halide_event *event, const int32_t *alias) {
    const hl_frame *top = thread->stack.top;
    hl_fields fields = hl_fields_of(event, hl_scope_layout(event, top ? top->record.layout : 0));
    if (is_unknown_struct(event, &fields)) {
        if (hl_thread_records(thread)) {
            hl_view_trouble(&thread->writer.view, HL_TROUBLE_STRUCT);
            hl_thread_count_loss(thread);
        }
        return 0;
    }
    if (alias)
        fields.parent = hl_scope_by_alias(thread, fields.parent);
    hl_draft draft = draft_of(thread, event, &fields);
    if (fields.kind != HL_BEGIN_PIPELINE)
        thread->failed = false;
    if (fields.kind == HL_BEGIN_TASK && is_hooked_task(top))
        return join_task(thread, event, &draft, alias);
    if (is_own_begin(top, &draft))
        hl_thread_unwind(thread, top->below);
    hl_scope_announce(thread);
    if (hl_is_begin(fields.kind))
        return begin(thread, event, &draft, alias);
    if (fields.kind == HL_TAG)
        tag(thread, &draft);
    else
        end(thread, event, &draft, !alias);
    return 0;
}

int32_t hl_scope_event(const hl_halide_event *event, const int32_t *alias) {
    hl_shim_thread *thread = hl_thread_enter();
    if (!thread)
        return 0;
    uint32_t id = handle(thread, event, alias);
    hl_thread_leave(thread);
    return (int32_t)id;
}
