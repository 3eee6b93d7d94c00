/* A sink that writes the JSON trace format that Perfetto and chrome://tracing open: a track a thread, a slice a scope,
 * marks and gaps as instants, and a counter of realized bytes. Without times, a packet counts as a microsecond. The
 * file is made at the first `put`. The stream must have no past.
 *
 * Times start at 0. Scopes that overlap without nesting, as in a parallel run of unnamed threads, are spread over
 * further tracks. The export is tested against the rules of Perfetto's importer, not in its trace processor, which
 * Perfetto's Python package has to download. */
#pragma once

#include "proto/trace/sink.h"

hl_sink *hl_perfetto_new(const char *path);
