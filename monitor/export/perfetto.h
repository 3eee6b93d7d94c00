/* A sink that writes the JSON trace format that Perfetto and chrome://tracing open: a track a thread, a slice a scope,
 * marks and gaps as instants, and a counter of realized bytes. Without times, a packet counts as a microsecond. The
 * file is made at the first `put`. The stream must have no past. */
#pragma once

#include "proto/trace/sink.h"

hl_sink *hl_perfetto_new(const char *path);
