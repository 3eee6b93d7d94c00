/* Stands in for Halide and for the relay, around the real shim and the real merge. */
#pragma once

#include "monitor/relay/merge.h"
#include "shim/halide_event.h"

/* cmocka's group set-up and tear-down: a private run directory, and the smallest rings, or those of the
 * HLIVE_RING_KB in `*state`. */
int rig_set_up(void **state);
int rig_tear_down(void **state);

/* Attaches to this process. */
hl_merge *rig_attach(hl_merge_options options);

hl_halide_event rig_event(const hl_fields *fields, const char *func);
/* These emit the old struct. A pipeline's place on the machine's stack is always the same. */
uint32_t rig_scope(hl_kind kind, const char *func, uint32_t parent);
void rig_tag(const char *func, const char *text, uint32_t parent);
void rig_access(hl_kind kind, const char *func, uint32_t parent, int32_t x, int32_t value);

/* Compares all that is waiting, but for notes, samples and arguments, with words such as "+p", "-f", "S/p/f" and
 * "(+p)" for an implied one. */
void rig_assert_next(hl_merge *merge, const char *expected);
