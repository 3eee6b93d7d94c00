/* The arguments of a real call of a pipeline: its buffers' shapes and its scalars' values. Empty when zeroed. */
#pragma once

#include "proto/base/alloc.h"
#include "proto/trace/probe.h"

typedef struct hl_call_argument {
    char *name;
    hl_argument_probe given;
    bool varies; /* Another call had another shape or value. */
} hl_call_argument;

typedef HL_ARRAY(hl_call_argument) hl_call_arguments;

/* Or NULL. */
const hl_call_argument *hl_find_argument(const hl_call_arguments *arguments, const char *name);
/* Of a buffer, without its padding. */
double hl_argument_elements(const hl_argument_probe *buffer);
/* Adds copies. */
void hl_call_arguments_append(hl_call_arguments *arguments, const hl_call_arguments *more);
void hl_call_arguments_fini(hl_call_arguments *arguments);
