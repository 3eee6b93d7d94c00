/* A copy of a call's arguments, on which the pipeline can be run again and again. The buffers keep their shapes,
 * strides and places within a page, and overlap as the program's do. */
#pragma once

#include "proto/base/error.h"
#include "shim/metadata.h"

typedef struct hl_arguments hl_arguments;

/* NULL if a buffer is on a device, or there is not memory enough to spare. */
hl_arguments *hl_arguments_copy(const hl_metadata *metadata, void *const *arguments, hl_error *error);
/* Undoes what a run has written, and returns the arguments for the next. */
void **hl_arguments_reset(hl_arguments *copy);
void hl_arguments_free(hl_arguments *copy);
