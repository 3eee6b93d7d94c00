/* The player from within. Its threads, a file each:
 *
 *   reader.c        source -> spool, timeline and sums
 *   cursor.c        spool -> a model, at the pace or to the place that was asked for -> the view
 *   checkpointer.c  writes the checkpoints ahead of the cursor, unless the cursor is writing them itself
 *   checkpoints.c   writes the cursor's latest checkpoint, while that plays on
 *   query.c         histories and footprints
 *   feed.c          spool -> a sink, while saving
 *
 * `lock` guards the plain members below, is held briefly, and is taken before any other lock. Whoever
 * changes what another may be waiting for, the spool included, then calls hl_player_signal. */
#pragma once

#include "monitor/player/inspect.h"
#include "monitor/player/layout_tags.h"
#include "monitor/player/sums.h"
#include "monitor/player/tracks.h"
#include "monitor/player/view.h"
#include "proto/os/thread_start.h"

typedef struct hl_meter {
    uint64_t since, count;
    double rate;
} hl_meter;

/* Where the cursor is going, whether it is playing or not. */
typedef struct hl_goal {
    bool is_set;
    bool is_step;  /* Forwards: breakpoints count, */
    uint64_t seen; /* but only past this position. */
    uint64_t position;
    uint32_t kinds;  /* Or to the next packet of one of these, which has not been read yet. */
    uint64_t serial; /* Rises with each request. */
} hl_goal;

struct hl_player {
    hl_source *source;
    hl_player_options options;
    hl_past past;
    hl_timeline *timeline;
    hl_player_sums sums;
    hl_layout_tags layout_tags;
    struct hl_query *query;
    pthread_t threads[4];
    size_t thread_count;
    atomic_bool closing;

    hl_replica cursor; /* Its thread's own. */
    hl_player_view view;
    _Atomic uint64_t position, time; /* The view's. */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    _Atomic uint64_t signals; /* Their count, for a thread that looks at the spool without the lock. */
    uint64_t changes;
    bool woken; /* The wake callback has been called since the status was last asked for. */
    HL_ARRAY(hl_player_notice) messages;
    const char *error;

    /* What the user asked for. */
    bool playing;
    bool following; /* A program that never waits sets the auto pace, until the user leaves the present. */
    double speed, clock_speed;
    hl_goal goal;
    uint64_t moment; /* The cursor's time, if it lies between events; else 0. Playing by the clock moves it too. */
    bool capturing;
    HL_ARRAY(hl_condition) breaks;
    uint64_t breaks_serial;

    /* The cursor's. */
    uint64_t reached; /* Position. */
    bool unpublished; /* It has moved since it last gave the view an update. */
    bool moving;      /* It is not waiting. */
    bool drained;     /* It has applied all that has been read. */
    bool has_hit;
    hl_hit hit;
    double pace, clock_pace;
    bool detached;     /* Its place has been given up, but it still shows it. */
    uint64_t furthest; /* Position. */
    uint64_t played;
    bool leading; /* It is going at full speed from the newest checkpoint. */
    hl_meter rate;

    /* The reader's. */
    bool reading, complete;
    hl_content content;
    bool in_traced_run;
    uint64_t run_time; /* The sum of the untraced runs' durations. */
    bool held;         /* It waits for the cursor, */
    bool crowded;      /* and for room that the cursor's segment takes. */
    uint64_t length, lost;
    double read_share; /* Negative where unknown. */
    double forecast;
    char ended[32];
    hl_meter read_rate;

    bool checkpointing;

    HL_ARRAY(struct hl_feed *) feeds; /* Of the thread that draws. */
    size_t feeding;                   /* Those that are under way, */
    bool saving;                      /* of which one may be a save. */
    double feed_share;                /* The save's, if there is one. */
};

void *hl_reader_run(void *context);
void *hl_cursor_run(void *context);
void *hl_checkpointer_run(void *context);
void *hl_query_run(void *context);

struct hl_query *hl_query_new(void);
void hl_query_free(struct hl_query *query);
/* Waits for the feeds' threads. */
void hl_feed_finish(hl_player *player);

/* These need `lock`. */
bool hl_query_is_busy(const hl_player *player);
/* The last position that is known of: the status's `length`. */
uint64_t hl_player_length(const hl_player *player);
/* Whether the source is a program that is to wait for the cursor. */
bool hl_player_paces_program(const hl_player *player);
/* Wakes the player's threads. */
void hl_player_signal(hl_player *player);
/* Tells the user that a frame could look different. */
void hl_player_redraw(hl_player *player);
/* Both. */
void hl_player_announce(hl_player *player);
/* Waits for a signal, but no longer than that, unless it is 0. */
void hl_player_sleep(hl_player *player, uint64_t nanoseconds);
void hl_player_say(hl_player *player, hl_severity severity, const char *format, ...) HL_PRINTF(3, 4);
/* Says so, and makes it the status's error if there is none yet. */
void hl_player_fail(hl_player *player, const hl_error *error);
/* Brings both rates up to date, and returns whether they changed. */
bool hl_player_measure(hl_player *player);
