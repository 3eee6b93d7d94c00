/* Tells a call's buffer shapes and scalars (HL_PROBE_ARGUMENT), from which the monitor works out loops' trip counts and
 * strides. No buffer's contents are read. */
#pragma once

#include "shim/call.h"

/* Just after a call has succeeded. It describes the first, the first few that differ, and else a few a second. */
void hl_describe_arguments(hl_callee *callee, void *const *arguments);
