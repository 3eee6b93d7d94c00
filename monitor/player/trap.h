/* Hits in words, and breakpoints with no player, as `record --break` has them. Names are as the program gave them, so
 * print these texts with hl_say or hl_printable. */
#pragma once

#include "monitor/player/breakpoint.h"

/* A line such as "NaN stored to f(3, 4)", which the caller frees. */
char *hl_hit_summary(const hl_hit *hit, const hl_stream *stream);

typedef struct hl_trap hl_trap;

/* Fails, as bad usage, on a condition that does not parse. */
hl_trap *hl_trap_new(const char *const *conditions, size_t count, hl_error *error);
void hl_trap_free(hl_trap *trap);
/* Takes every event, groups too, with the stream just after it. A hit returns the report, which the caller frees. */
char *hl_trap_put(hl_trap *trap, const hl_stream *stream, const hl_event *event);
/* After a stream with no hit: a sentence on why a condition was never even tested, or was tested only on what a filter
 * kept; or else NULL. The caller frees it. */
char *hl_trap_untried(const hl_trap *trap, const hl_stream *stream);
