/* One consumer's own filter, where the program emits more for the sake of others. The consumer gets a stream of its
 * own, which is as if the program had had that filter: packets are numbered without those left out, and the filter's
 * note is its own. A gap still counts all that was lost. */
#pragma once

#include "proto/trace/filter.h"
#include "proto/trace/resync.h"

typedef struct hl_sieve {
    hl_stream stream; /* The consumer's. */
    const hl_stream *from;
    hl_filter filter;
    HL_ARRAY(uint8_t) verdicts; /* On each name, once it has been tried. */
    hl_resync resync;

    bool has_new_filter; /* Its note is due. */
    char note[HL_FILTER_TEXT_BYTES];
    const hl_event *whole; /* What is to be given next, or NULL. */
    hl_group_cursor accesses;
    hl_event event;
    hl_span_group group; /* Of `event`. */
    HL_ARRAY(hl_span) spans;
} hl_sieve;

/* Its stream begins as `from` is now, which must have the name HL_NOTE_FILTER. */
hl_sieve *hl_sieve_new(const hl_stream *from, const hl_filter *filter);
void hl_sieve_free(hl_sieve *sieve);

/* After each of these two, and after hl_sieve_new, call hl_sieve_next until it gives NULL. */
void hl_sieve_set_filter(hl_sieve *sieve, const hl_filter *filter);
/* Takes every event, groups too, just after it was applied to `from`. */
void hl_sieve_put(hl_sieve *sieve, const hl_event *event);
/* The next event that is kept, which has just been applied to `stream`. */
const hl_event *hl_sieve_next(hl_sieve *sieve);
