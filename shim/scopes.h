/* Begins, ends and tags: keeps each thread's stack true to the call stack, whichever Halide emits them.
 *
 * A task takes its outer scope from the thread that launched its loop, so an event's scope follows the call stack on
 * every Halide, although Halide's own parent ids do so only from 22. The awkward cases:
 *
 * - A sliding window leaves a consume scope open. Nothing more is put in it once the Func's next produce or consume
 *   begins, and it closes with the scope around it.
 * - async() ends a realization from inside one of its tasks. That end is emitted once the tasks have been joined.
 * - A run fails. Its scopes stay open, as a backtrace, until the thread's next run or its end; it is then marked
 *   unfinished.
 * - A pipeline begins inside another. It nests only in a task, or in a produce scope that has done nothing else, as
 *   an extern stage's has. Otherwise it is at the top, since the other may have failed. */
#pragma once

#include "shim/halide_event.h"
#include "shim/thread.h"

/* Handles an event that is no load or store, and returns its id. `alias` is NULL, or the id that another handler has
 * given it. */
int32_t hl_scope_event(const hl_halide_event *event, const int32_t *alias);
/* The uid of the scope around this thread's place that another handler calls `alias`, or 0. */
uint32_t hl_scope_by_alias(const hl_shim_thread *thread, uint32_t alias);

/* Pushes an untraced run, pending. `place` is how deep the machine's stack is. NULL if there is no room. */
hl_frame *hl_scope_push_call(hl_shim_thread *thread, hl_draft *begin, uintptr_t place);
/* Emits the top frame's begin, if it is pending. */
void hl_scope_announce(hl_shim_thread *thread);
/* Emits an end for the frame that Halide did not, and pops it. */
void hl_scope_close(hl_shim_thread *thread, hl_frame *frame, uint8_t flags);
/* After a loop, if the top frame `holds_ended`. */
void hl_scope_emit_deferred_ends(hl_shim_thread *thread);
/* Gives up on the innermost run if it has reported an error. */
void hl_scope_drop_failed_run(hl_shim_thread *thread);
