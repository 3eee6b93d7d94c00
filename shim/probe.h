/* Emits probes (proto/trace/probe.h) from the calling thread. All of this keeps errno. */
#pragma once

#include "proto/base/error.h"
#include "proto/ring/ring.h"
#include "proto/trace/probe.h"

/* Whether somebody is watching who wants all of these HL_WANT_* (proto/ring/ring.h). Idle, it costs two loads. */
bool hl_shim_wants(uint32_t wants);
/* Does nothing unless probes are wanted. `name` may be NULL. */
void hl_probe_emit(const hl_probe *probe, const char *name);
/* For whoever is watching. `size` is in bytes, up to the end of its last dimension. */
void hl_probe_emit_argument(const hl_argument_probe *argument, size_t size, const char *name);
/* The process's segment if probes are wanted, or else NULL. */
hl_segment *hl_shim_probed_segment(void);
/* Tells the user, in one sentence for HL_NOTE_DECLINED, why something that was asked for is not done. */
HL_PRINTF(1, 2) void hl_shim_decline(const char *format, ...);
