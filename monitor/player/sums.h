/* The player's hl_times. The reader's thread feeds it, which may take a while where it makes a code map, and now and
 * then hands over a copy: so a frame never waits for it. The codes themselves are kept too, for a save that starts
 * after them. */
#pragma once

#include "monitor/analysis/times/copy.h"
#include "proto/trace/code_set.h"
#include "proto/trace/sink.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct hl_player_sums {
    /* The reader's own. */
    hl_times times;
    bool changed;
    uint64_t copy_due;
    hl_code_reader code_reader;
    uint64_t code_segment; /* In which the code that is coming began. */

    _Atomic(hl_times_copy *) fresh; /* That the drawing thread has not taken yet. */
    hl_times_copy *shown;

    pthread_mutex_t codes_lock;
    hl_code_set codes; /* Each is marked with its segment. */
} hl_player_sums;

void hl_sums_init(hl_player_sums *sums);
void hl_sums_fini(hl_player_sums *sums);

/* As hl_times_put. `segment` is the spool's, and matters for HL_CODE alone. */
hl_attribution hl_sums_put(hl_player_sums *sums, const hl_stream *stream, const hl_event *event, uint64_t segment);
/* Hands over a copy if there is news, and it is time to or nothing more will come for `now`. Returns whether it did. */
bool hl_sums_publish(hl_player_sums *sums, bool now);
const hl_times *hl_sums_latest(hl_player_sums *sums);

/* Gives the sink the codes that began before that segment. `stream` is at its start. */
bool hl_sums_restate_codes(hl_player_sums *sums, uint64_t segment, hl_stream *stream, hl_sink *sink, hl_error *error);
