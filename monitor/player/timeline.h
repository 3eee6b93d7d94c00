/* The timeline's data: tracks of scopes, gaps and marks, and the realized-bytes curve, over all that the player has
 * read and not given up. A query costs about as much as the pixels that it is for, however many scopes they cover. Any
 * thread may ask, at any time; results are copies. */
#pragma once

#include "monitor/player/player.h"

typedef struct hl_timeline hl_timeline;

hl_timeline *hl_player_timeline(hl_player *player);

/* On the first axis, packet N lies at N, so seek to N + 1 to see its effect. The second is the stream's time. */
typedef enum hl_axis { HL_AXIS_PACKETS, HL_AXIS_TIME, HL_AXIS_COUNT } hl_axis;

/* What the timeline covers, and the most bytes that were ever realized. Times are 0 where the source has none. */
typedef struct hl_extent {
    uint64_t from[HL_AXIS_COUNT], to[HL_AXIS_COUNT];
    uint64_t peak_bytes;
} hl_extent;

hl_extent hl_timeline_extent(hl_timeline *timeline);
/* From one axis to the other. Loads and stores have no times, so those are spread over the running time between scope
 * events. */
uint64_t hl_timeline_convert(hl_timeline *timeline, hl_axis from, uint64_t value);
/* A traced program stands still while hlive takes none of its events, as at a breakpoint. *Running time* is the
 * stream's time less all such holds before it. These go from the one to the other. */
uint64_t hl_timeline_running_time(hl_timeline *timeline, uint64_t time);
uint64_t hl_timeline_stream_time(hl_timeline *timeline, uint64_t running);
/* The position just after the last scope event up to that time. */
uint64_t hl_timeline_position_at(hl_timeline *timeline, uint64_t time);
/* The stream's name of that index, also where the cursor has not yet come to it. Good until the player is closed. */
const char *hl_timeline_name(hl_timeline *timeline, uint32_t name);

typedef enum hl_track_kind {
    HL_TRACK_THREAD, /* The scopes that one thread began, outer ones in lower rows. */
    HL_TRACK_FUNC,   /* One Func's realizations, in several rows where they overlap. */
    HL_TRACK_GAPS,
    HL_TRACK_MARKS,
    /* Of untraced code, by time alone. activity.h has the rest. */
    HL_TRACK_RUNS,
    HL_TRACK_HOST,   /* Compilations, and hlive's own work. */
    HL_TRACK_DEVICE, /* GPU kernels, copies and waits. */
} hl_track_kind;

enum { HL_MAX_TRACK_ROWS = 256 }; /* Scopes that would need more rows are left out, and counted. */

typedef struct hl_track {
    hl_track_kind kind;
    uint32_t thread; /* Of a thread's track: the stream's index, and the OS's ids. */
    hl_thread ids;
    uint32_t name, pipeline; /* Of a Func's track: as its hl_func's name_id and pipeline_id. */
    uint32_t rows;
    uint64_t left_out;
} hl_track;
typedef HL_ARRAY(hl_track) hl_tracks;

static inline bool hl_track_is_sampled(const hl_track *track) {
    return track->kind >= HL_TRACK_RUNS;
}

/* Replaces `tracks` with all of them, in the order that they appeared. A track keeps its index. */
void hl_timeline_tracks(hl_timeline *timeline, hl_tracks *tracks);

typedef struct hl_track_bar {
    uint64_t begin[HL_AXIS_COUNT], end[HL_AXIS_COUNT]; /* The same for a gap or a mark. */
    /* Of a realization or an interval: its bytes. Of a task: its loop index, zero-extended, plus one, or 0. Of a gap:
     * packets lost. On the track of runs: the run's number, once it has ended; `pipeline` is then hl_times's. */
    uint64_t amount;
    uint32_t name, pipeline, thread;
    uint8_t kind;    /* Of its begin, or HL_GAP, HL_MARK or HL_PROBE. */
    uint8_t detail;  /* Of a probe: its hl_probe_kind. On the track of runs: an hl_run_sort. */
    bool open;       /* It has not ended yet; `end` is the end of what has been read. */
    bool unfinished; /* It had no end of its own: an outer scope's end closed it, or its run failed. */
    /* If above 1, this stands for that many small neighbours. `begin` and `end` cover them all, as does a gap's
     * or an interval's `amount`; the rest is the first's. */
    uint64_t count;
    bool only_tasks; /* It is a task, and so are all that it stands for. */
    char text[64];   /* Of a mark, cut to fit. */
} hl_track_bar;
typedef HL_ARRAY(hl_track_bar) hl_track_bars;

/* From `from` to `to` inclusive, for a view in which `grain` is about a pixel or two. */
typedef struct hl_stretch {
    hl_axis axis;
    uint64_t from, to, grain;
    bool running; /* The times that are given, and those of the result, are running times. */
} hl_stretch;

/* Replaces `bars` with those of one row that touch the stretch, in order. Bars that begin and end within one grain
 * come as one; with a grain of 0 none do. */
void hl_timeline_bars(hl_timeline *timeline, size_t track, uint32_t row, hl_stretch stretch, hl_track_bars *bars);

/* Cuts the stretch into `columns` equal parts and gives the least and most bytes realized in each. Ignores `grain`. */
void hl_timeline_bytes(hl_timeline *timeline, hl_stretch stretch, size_t columns, uint64_t *least, uint64_t *most);

/* Packets in which some pipeline ran traced. */
typedef struct hl_traced_stretch {
    uint64_t begin, end; /* The first and the last, or UINT64_MAX for what has not come. */
    uint64_t begin_time;
} hl_traced_stretch;

/* The one that holds the packet, or else the next. */
hl_traced_stretch hl_timeline_traced(hl_timeline *timeline, uint64_t packet);

/* The loop nest that the scopes read so far imply: see monitor/pipeline/stmt/implied.h. */
struct hl_implied_nest *hl_timeline_nest(hl_timeline *timeline);
