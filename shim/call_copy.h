/* A copy of a call's arguments, on which the pipeline can be run again and again. The buffers keep their shapes,
 * strides and places within a page, and overlap as the program's do. */
#pragma once

#include "proto/base/error.h"
#include "shim/metadata.h"

typedef struct hl_call_copy hl_call_copy;

/* NULL if a buffer is on a device, or there is not memory enough to spare. */
hl_call_copy *hl_call_copy_make(const hl_metadata *metadata, void *const *arguments, hl_error *error);
/* Undoes what a run has written, and returns the arguments for the next. */
void **hl_call_copy_reset(hl_call_copy *copy);
/* Whether a run has written just past the end of a buffer. */
bool hl_call_copy_was_overrun(const hl_call_copy *copy);
void hl_call_copy_free(hl_call_copy *copy);
