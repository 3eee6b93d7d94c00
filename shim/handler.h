/* What the hooks call: the shim's start, and Halide's events. Every function may be called from any thread, keeps
 * errno, prints nothing and cannot fail; what goes wrong is told to the viewer. Tasks are in tasks.h. */
#pragma once

#include "shim/halide_event.h"
#include "shim/process.h"

/* Once, before all else. It only sets a flag; until then the functions of hlive.h do nothing. */
void hl_shim_init(void);
/* In its place, if a copy of the shim whose rings have that other version is in charge of the process. Tells the
 * session that the environment names if that copy cannot join it, since the copy may be too old to say so itself. */
void hl_shim_displaced(uint32_t version);

/* A Halide runtime has been found: makes the process visible to `hlive ps`, and joins the session that the environment
 * names. Later calls, and the first event if there was no call, do the same at no cost. False if the program asks for
 * HL_TRACE_FILE and the shim cannot write it; Halide's own trace handler should then be left in place. */
bool hl_shim_start(void);
/* Whether HL_TRACE_FILE is the shim's to write. If it is set and this is false, a session has the events, and the file
 * is written only if Halide's own handler is called too. */
bool hl_shim_writes_trace_file(void);
/* For the viewer: how the events are got, and what that cannot give. The texts are copied. */
void hl_shim_describe(const char *mechanism, const char *missing);
/* Whether Halide is in the middle of compiling a pipeline, so that a failure there can be explained. */
void hl_shim_compiling(bool compiling);
/* Some pipelines of this process will run unseen, so a recording of it is incomplete. */
void hl_shim_untraced(void);

/* For hl_trace alone, with what it read of the gate. */
int32_t hl_trace_watched(const hl_halide_event *event, uint64_t gate);

/* The trace handler for every runtime and both event structs. It is inline, since even a jump costs an idle program a
 * twentieth. */
static inline int32_t hl_trace(void *user_context, const void *event) {
    (void)user_context;
    uint64_t gate = hl_gate_peek();
    if (__builtin_expect(!(gate & HL_GATE_WATCHED), 1) && __builtin_expect(hl_access_layout(event) != 0, 1))
        return 0;
    return hl_trace_watched(event, gate);
}

/* The same beside another handler, which has returned `id` for this event and whose ids are the event's parents. */
void hl_trace_beside(const void *event, int32_t id);
/* The calling thread's pipeline has reported an error and will emit no ends. Without this call, the next run is told
 * from a nested one by its name and its place on the stack alone. */
void hl_trace_failed(void);
