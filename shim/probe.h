/* Emits probes (proto/trace/probe.h) from the calling thread. All of this keeps errno. */
#pragma once

#include "proto/trace/probe.h"

/* Whether somebody is watching who wants all of these HL_WANT_* (proto/ring/ring.h). Idle, it costs two loads. */
bool hl_shim_wants(uint32_t wants);
/* Does nothing unless probes are wanted. `name` may be NULL. */
void hl_probe_emit(const hl_probe *probe, const char *name);
