/* Where a process was in its pipelines when it went, in Halide's terms. */
#pragma once

#include "monitor/relay/merge.h"

/* Lines for people: each thread's last access and open scopes, innermost first. Empty if no thread has either. The
 * caller frees it. */
char *hl_backtrace(const hl_stream *stream, const hl_last_words *threads, size_t count);
