/* The timeline from within: tracks.c builds it, on the thread that reads the source, and timeline.c answers. */
#pragma once

#include "monitor/player/activity_index.h"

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

/* What the stream has had so far. */
typedef struct hl_content {
    bool sampled; /* A sampler, probes, or runs that were not traced. */
    bool stray;   /* Loads or stores with no run. */
    bool traced;  /* Those, or a traced run that was not captured. */
} hl_content;

/* Then any traced run is a captured one. */
static inline bool hl_content_is_untraced(hl_content content) {
    return content.sampled && !content.traced;
}

/* A time in which hlive held the program, and the running time at which it did. */
typedef struct hl_program_hold {
    uint64_t begin, end, running;
} hl_program_hold;

struct hl_timeline {
    pthread_mutex_t lock; /* The builder, being the only writer, reads without it. */
    hl_extent extent;
    HL_ARRAY(char *) names;
    HL_ARRAY(hl_track_rows) tracks;
    struct hl_implied_nest *nest;
    hl_series points; /* One for each begin and end, with the bytes realized after it. */
    hl_series runs;   /* The stretches in which any pipeline ran traced. */
    size_t open_runs;
    hl_series_entry open_run;
    HL_ARRAY(hl_program_hold) holds;
    hl_content content;
    hl_activity_index activity;

    /* The builder's own. */
    hl_temp_store *temp_store;
    hl_model sizes; /* Sees scopes and types but no elements: it knows what is realized. */
    hl_map track_index;
    hl_map capturing; /* The threads whose next run is a captured one. */
    bool has_dropped;
    HL_ARRAY(struct hl_seats) seats; /* By scope slot. */
};

hl_timeline *hl_timeline_new(hl_temp_store *temp_store);
void hl_timeline_free(hl_timeline *timeline);

/* Takes every event that is no load or store, just after `times` has, which attributed it to `at`. */
bool hl_timeline_put(hl_timeline *timeline, const hl_stream *stream, const hl_event *event, const hl_times *times,
                     hl_attribution at, hl_error *error);
/* Takes the first access to each Func in a run, which tells its type. It needs no value, and may lie in the group that
 * was applied last. */
bool hl_timeline_put_access(hl_timeline *timeline, const hl_stream *stream, const hl_event *access, uint64_t packet,
                            hl_error *error);
/* Extends it to the stream's end, and forgets what lies before the packet `start`, which came after that time. */
void hl_timeline_cover(hl_timeline *timeline, const hl_stream *stream, uint64_t start, uint64_t start_time);
/* For the builder, which holds the lock. It lets go of it while it writes. */
void hl_timeline_append(hl_timeline *timeline, hl_series *series, const hl_series_entry *entry);

/* holds.c. These need the lock. The first takes the text of an HL_NOTE_HELD. */
void hl_timeline_put_hold(hl_timeline *timeline, const char *note);
void hl_timeline_drop_holds(hl_timeline *timeline, uint64_t time); /* Those before it. */
uint64_t hl_holds_running_time(const hl_timeline *timeline, uint64_t time);
uint64_t hl_holds_stream_time(const hl_timeline *timeline, uint64_t running);

/* The first packet of one of those kinds (a bit for each) from `packet` on, or the last before it; else UINT64_MAX. */
uint64_t hl_timeline_find(hl_timeline *timeline, uint64_t packet, uint32_t kinds, bool forwards);
