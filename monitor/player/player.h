/* The player: a source of events, and a cursor in it with the model at that cursor. It treats a live program and a file
 * alike. Its own threads read the source, keep the past in a bounded temporary file and move the cursor, so that no
 * call here waits for them unless it says so. One thread, the one that draws, makes these calls.
 *
 * A *position* is a number of packets applied: at position N + 1 the model shows the state after packet N, and at 0 it
 * is empty. timeline.h and inspect.h have the rest of what a player offers. */
#pragma once

#include "monitor/analysis/model/model.h"
#include "monitor/source/source.h"
#include "proto/trace/sink.h"

/* A lossless source is read this many packets past the furthest that the cursor has been, give or take one of its own
 * batches; or as many as the cursor plays in 20 ms, if that is more. */
enum { HL_PLAYER_LEAD = 1 << 17 };

typedef struct hl_player hl_player;

/* Zeroed, it asks for the defaults. */
typedef struct hl_player_options {
    double speed;           /* Packets a second; 0 for auto, INFINITY for max. */
    bool paused;            /* Add breakpoints to a paused player, and then play: else it may be past them already. */
    uint64_t memory, spool; /* Limits in bytes, of the model's elements and of the temporary file. */
    uint64_t interval;      /* The least work between checkpoints, in scalar events. */
    /* Called on another thread when there is something new to draw, once until the next hl_player_get_status. It must
     * not call the player. */
    void (*wake)(void *context);
    void *context;
} hl_player_options;

/* The player owns the source, and closes it even on failure. */
hl_player *hl_player_open(hl_source *source, const hl_player_options *options, hl_error *error);
/* Finishes a save that is under way. */
void hl_player_close(hl_player *player);

/* ---- Looking ---- */

typedef struct hl_look {
    /* The same object at every look. Its Funcs only grow and its clock only rises, seeks included. */
    hl_model *model;
    const hl_stream *stream; /* Names, threads, notes and open scopes; `packets` is the position. */
    const hl_event *event;   /* The latest applied, or NULL. It is no group, and an end has no scope. */
    uint64_t jumps;          /* Rises when the cursor moves other than by playing or by a step forwards. */
} hl_look;

/* Gives the view, which stays as it is until hl_player_release, while the cursor plays on. It trails a moving cursor by
 * about a frame. All other calls but hl_player_wait* and hl_player_close may be made meanwhile, and tell of the view's
 * position. */
hl_look hl_player_look(hl_player *player);
void hl_player_release(hl_player *player);

typedef enum hl_player_state {
    HL_PLAYER_PAUSED,
    HL_PLAYER_BREAK, /* Paused by a breakpoint, and not moved since. */
    HL_PLAYER_PLAYING,
    HL_PLAYER_SEEKING, /* On its way to `target`, or making a step. */
    HL_PLAYER_WAITING, /* Playing, but it has applied all that has come so far. */
    HL_PLAYER_ENDED,   /* At the end of a source that has no more. */
} hl_player_state;

typedef struct hl_player_status {
    hl_player_state state;
    uint64_t changes; /* Rises whenever a frame could look different. */
    bool playing;     /* What the play/pause button shows. */
    double speed;     /* As asked for. */
    double pace;      /* The packets a second that this comes to now; INFINITY if there is no limit. */
    double rate;      /* Packets a second that the cursor really made, lately. */
    double read_rate; /* Likewise for the source. */

    uint64_t position, target;
    uint64_t oldest, newest; /* The positions that can be reached. `oldest` rises when the past is given up. */
    uint64_t length;         /* As `newest`, but a file with an index has its last position here at once. */
    uint64_t time;           /* The stream's, at the cursor; 0 where it has none. */
    uint64_t lost;           /* Up to `newest`. */

    /* Untraced code (activity.h) is played by the clock, and the cursor may stop at any time in it. A program of that
     * kind never waits for the cursor, which at the auto speed stays at the present. */
    bool sampled;       /* The stream has some. */
    bool untraced;      /* And no other, but for captured runs. Playing pauses at the end of each of those. */
    bool in_traced_run; /* The cursor is in one, or at its end. */
    bool following;     /* The cursor is kept at the present. */
    double clock_speed; /* As asked for, */
    double clock_pace;  /* and what that comes to now: seconds of the stream's time a second. */
    bool capturing;     /* A run has been asked for, and has neither begun nor been declined. */

    const char *label; /* The source's, as are these four. */
    bool live, lossless, can_filter, can_capture;
    bool reading;    /* More may come. */
    double progress; /* Of reading and indexing a file, from 0 to 1; negative where unknown. */
    bool complete;   /* Once `reading` is false: neither cut short nor damaged. */
    char ended[32];  /* How the first process ended (HL_NOTE_ENDED), once that has been read; else "". */
    uint64_t spool_bytes, spool_limit;
    bool saving;    /* Or feeding. */
    bool analysing; /* What is saving is a sink of hl_player_feed, not a file. */
    double save_progress;

    size_t message_count; /* For hl_player_message; only rises. */
    const char *error;    /* Why reading or playing stopped short, or NULL. Good until the player is closed. */
} hl_player_status;

hl_player_status hl_player_get_status(hl_player *player);

typedef enum hl_severity { HL_NEWS, HL_WARNING, HL_FAILURE } hl_severity;

typedef struct hl_player_notice {
    hl_severity severity;
    const char *text; /* A sentence, good until the player is closed. */
} hl_player_notice;

/* The source's warnings, errors, that the oldest past was given up, and how each save ended. */
hl_player_notice hl_player_message(hl_player *player, size_t index);

/* ---- Moving. These return at once; a newer request takes the place of one under way. ---- */

/* At the end of a finished source, it starts again from the oldest position. In a running program's untraced code, at
 * the auto speed, it goes on from the next captured run, or else the present. */
void hl_player_play(hl_player *player);
void hl_player_pause(hl_player *player);
void hl_player_set_speed(hl_player *player, double speed);
/* For untraced code: 1 for real time, INFINITY for max, or 0 for auto, which passes over the time between runs and
 * slows a short recording down. */
void hl_player_set_clock_speed(hl_player *player, double speed);
/* Goes to the position, or as near as there is, waiting for the source if need be. It plays on from there if it was
 * playing. Breakpoints on the way do not stop it. */
void hl_player_seek(hl_player *player, uint64_t position);
/* The same, to a time that has been read. */
void hl_player_seek_time(hl_player *player, uint64_t time);
/* Goes to the status's `length` and plays. At the auto speed it then stays there, unless the program waits for it.
 * On the way, a program's packets past the furthest that the cursor has been can meet a breakpoint. */
void hl_player_go_present(hl_player *player);

typedef enum hl_step {
    HL_STEP_PACKET,
    HL_STEP_SCOPE, /* To the next packet that begins or ends any scope, */
    HL_STEP_TASK,  /* or a parallel task, */
    HL_STEP_RUN,   /* or a pipeline. */
} hl_step;

/* Pauses and makes one step. If there is no such packet it goes to that end of the stream. */
void hl_player_step(hl_player *player, hl_step step, bool forwards);

/* Writes all from `oldest` to `newest` as a recording, in the background: .hltrace by that ending, else .hlive. Fails
 * if the path cannot be written or another save is under way. A message tells how it ended. */
bool hl_player_save(hl_player *player, const char *path, hl_error *error);
/* The same into any sink, beside any others, with a message only if it fails. The sink is closed, even on failure, as a
 * rule on another thread. Closing the player cuts it short. */
bool hl_player_feed(hl_player *player, hl_sink *sink, hl_error *error);
/* As hl_source's. Only if `can_filter`. */
bool hl_player_set_filter(hl_player *player, const char *const *funcs, size_t func_count, const char *region,
                          hl_error *error);

/* Asks the program to trace its next run, and goes to the present to meet it. A message tells if it declines. */
bool hl_player_capture(hl_player *player, hl_error *error);

/* ---- Waiting, for pictures and tests. Each fails with the status's `error`, if there is one. ---- */

/* Until the source has ended, or can be read no further without the cursor moving. */
bool hl_player_wait_read(hl_player *player, hl_error *error);
/* Until the cursor is at rest (paused, at a breakpoint or ended), and no query or save is under way. */
bool hl_player_wait(hl_player *player, hl_error *error);
