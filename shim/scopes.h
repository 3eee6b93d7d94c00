/* Begins, ends and tags: keeps each thread's stack true to the call stack, whichever Halide emits them. */
#pragma once

#include "shim/halide_event.h"
#include "shim/thread.h"

/* Handles an event that is no load or store, and returns its id. `alias` is NULL, or the id that another handler has
 * given it. */
int32_t hl_scope_event(const hl_halide_event *event, const int32_t *alias);
/* The uid of the scope around this thread's place that another handler calls `alias`, or 0. */
uint32_t hl_scope_by_alias(const hl_shim_thread *thread, uint32_t alias);

/* Emits the top frame's begin, if it is pending. */
void hl_scope_announce(hl_shim_thread *thread);
/* Emits an end for the frame that Halide did not, and pops it. */
void hl_scope_close(hl_shim_thread *thread, hl_frame *frame, uint8_t flags);
/* After a loop, if the top frame `holds_ended`. */
void hl_scope_emit_deferred_ends(hl_shim_thread *thread);
/* Gives up on the innermost run if it has reported an error. */
void hl_scope_drop_failed_run(hl_shim_thread *thread);
