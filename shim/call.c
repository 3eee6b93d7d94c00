#include "shim/call.h"

#include "proto/os/clock.h"
#include "proto/trace/probe.h"
#include "shim/arguments.h"
#include "shim/capture.h"
#include "shim/denormal.h"
#include "shim/metadata.h"
#include "shim/outputs.h"
#include "shim/probe.h"
#include "shim/repeat.h"
#include "shim/scopes.h"
#include "shim/unwind.h"

#include <string.h>

bool hl_is_bounds_query(const void *described, void *const *arguments) {
    const hl_metadata *metadata = described;
    for (int32_t i = 0; metadata && i < metadata->argument_count; i++) {
        const hl_buffer *buffer = metadata->arguments[i].kind == HL_ARGUMENT_SCALAR ? NULL : arguments[i];
        if (buffer && !buffer->host && !buffer->device)
            return true;
    }
    return false;
}

/* Returns the run's uid, or 0 if there is none. A run is kept while nobody watches, for whoever attaches during it. */
static uint32_t begin_run(const hl_callee *callee, uint32_t flags, uintptr_t place) {
    hl_shim_thread *thread = hl_guest_may_probe() ? hl_thread_enter() : NULL;
    if (!thread)
        return 0;
    const hl_view *view = &thread->writer.view;
    hl_draft draft = {.record = {.kind = HL_BEGIN_PIPELINE,
                                 .flags = HL_SCOPE_HOOKED,
                                 .tid = thread->tid,
                                 .value_index = (int32_t)flags,
                                 .count = callee->identity,
                                 .name_bytes = (uint32_t)strlen(callee->name)},
                      .name = callee->name};
    bool is_wanted = !view->session || view->segment->wants & HL_WANT_PROBES;
    hl_frame *frame = is_wanted ? hl_scope_push_call(thread, &draft, place) : NULL;
    if (frame && callee->traces == HL_TRACES_NOTHING) {
        hl_scope_announce(thread);
    } else if (frame && hl_thread_records(thread)) {
        /* If the pipeline traces itself, its own begin comes next and takes this one's place. */
        frame->record.flags |= HL_SCOPE_LATE;
        frame->record.stamp.time = hl_now();
    }
    hl_thread_leave(thread);
    return frame ? frame->record.uid : 0;
}

/* Ends the thread's innermost untraced run, or with a `uid` that one. False if it is not open. */
static bool end_run(uint32_t uid, bool failed) {
    hl_shim_thread *thread = hl_thread_enter();
    if (!thread)
        return false;
    hl_frame *frame = thread->stack.top;
    while (frame && !(hl_frame_is_call(frame) && (!uid || frame->record.uid == uid)))
        frame = frame->below;
    if (frame) {
        hl_scope_announce(thread);
        hl_scope_close(thread, frame, failed ? HL_SCOPE_GIVEN_UP : 0);
        thread->failed = false;
    }
    hl_thread_leave(thread);
    return frame;
}

HL_PERSONALITY(hl_call_unwound) {
    if (actions & _UA_CLEANUP_PHASE)
        end_run(0, true);
    return _URC_CONTINUE_UNWIND;
}

static HL_UNWIND_FRAME int invoke_in_run(const hl_callee *callee, void **arguments) {
    HL_SET_PERSONALITY(hl_call_unwound);
    int result = callee->invoke(callee, arguments);
    HL_KEEP_FRAME();
    return result;
}

/* `flags` are HL_RUN_*. */
static int run_untraced(hl_callee *callee, void **arguments, uint32_t flags) {
    uint32_t uid = begin_run(callee, flags, (uintptr_t)__builtin_frame_address(0));
    if (!uid)
        return callee->invoke(callee, arguments);
    bool had_denormals = hl_denormal_begin();
    int result = invoke_in_run(callee, arguments);
    bool met_denormals = hl_denormal_end(had_denormals);
    hl_tally_flush();
    bool was_replaced = !end_run(uid, result != 0);
    if (met_denormals && !was_replaced && !result)
        hl_probe_emit(&(hl_probe){.kind = HL_PROBE_DENORMAL}, NULL);
    /* A call that fails may not get as far as its first event, and one with no metadata may be a bounds query. */
    if (callee->traces == HL_TRACES_UNKNOWN && (was_replaced || (!result && callee->metadata)))
        callee->traces = was_replaced ? HL_TRACES_ITSELF : HL_TRACES_NOTHING;
    return result;
}

static int run_once(hl_callee *callee, void **arguments, uint32_t flags) {
    int result;
    if (!(flags & HL_RUN_REPEAT) && hl_capture_run(callee, arguments, &result))
        return result;
    if (callee->traces == HL_TRACES_ITSELF)
        return callee->invoke(callee, arguments);
    return run_untraced(callee, arguments, flags);
}

int hl_call_pipeline(hl_callee *callee, void **arguments) {
    if (hl_is_bounds_query(callee->metadata, arguments))
        return callee->invoke(callee, arguments);
    int result = callee->traces == HL_TRACES_ITSELF ? run_once(callee, arguments, 0)
                                                    : hl_run_and_repeat(run_once, callee, arguments);
    if (!result) {
        hl_describe_arguments(callee, arguments);
        hl_save_outputs(callee, arguments);
    }
    return result;
}
