/* Saves a call's outputs if hlive has asked for them (proto/ring/outputs.h). */
#pragma once

#include "shim/call.h"

/* Just after a call has succeeded. It does nothing for any but a pipeline's first, and keeps errno. */
void hl_save_outputs(hl_callee *callee, void *const *arguments);
