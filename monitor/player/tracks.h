/* The timeline from within: tracks.c builds it, on the thread that reads the source, and timeline.c answers. */
#pragma once

#include "monitor/player/series.h"

#include <pthread.h>

typedef struct hl_track_row {
    hl_series ended;
    bool is_open;
    hl_series_entry open;
    uint64_t free_since; /* The time at which its last entry ended. */
} hl_track_row;

typedef struct hl_track_rows {
    hl_track track;
    HL_ARRAY(hl_track_row) rows;
} hl_track_rows;

struct hl_timeline {
    pthread_mutex_t lock; /* The builder, being the only writer, reads without it. */
    hl_extent extent;
    HL_ARRAY(char *) names;
    HL_ARRAY(hl_track_rows) tracks;
    struct hl_implied_nest *nest;
    hl_series points; /* One for each begin and end, with the bytes realized after it. */
    hl_series runs;   /* The stretches in which any pipeline ran. */

    /* The builder's own. */
    hl_temp_store *temp_store;
    hl_model sizes; /* Sees scopes and types but no elements: it knows what is realized. */
    hl_map track_index;
    HL_ARRAY(struct hl_seats) seats; /* By scope slot. */
    size_t open_runs;
    uint64_t run_begin;
};

hl_timeline *hl_timeline_new(hl_temp_store *temp_store);
void hl_timeline_free(hl_timeline *timeline);

/* Takes every event that is no load or store. */
bool hl_timeline_put(hl_timeline *timeline, const hl_stream *stream, const hl_event *event, hl_error *error);
/* Takes the first access to each Func in a run, which tells its type. It needs no value, and may lie in the group that
 * was applied last. */
bool hl_timeline_put_access(hl_timeline *timeline, const hl_stream *stream, const hl_event *access, uint64_t packet,
                            hl_error *error);
/* Extends it to the stream's end, and forgets what lies before the packet `start`. */
void hl_timeline_cover(hl_timeline *timeline, const hl_stream *stream, uint64_t start);

/* The first packet of one of those kinds (a bit for each) from `packet` on, or the last before it; else UINT64_MAX. */
uint64_t hl_timeline_find(hl_timeline *timeline, uint64_t packet, uint32_t kinds, bool forwards);
/* The packets in the run that holds the packet, or in the next; 0 if that has not ended. */
uint64_t hl_timeline_run_length(hl_timeline *timeline, uint64_t packet);
