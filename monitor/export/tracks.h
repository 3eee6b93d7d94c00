/* Deals scopes out to tracks, on each of which they nest properly in time: Perfetto drops those that do not. A thread
 * has one track, and more only where its scopes overlap, as when a file does not tell threads apart. */
#pragma once

#include "proto/trace/stream.h"

typedef struct hl_perfetto_track {
    uint32_t thread;
    uint32_t rank;    /* 0 for its thread's first. */
    uint32_t next;    /* Its thread's next, plus one. */
    uint32_t top;     /* The slot of its newest open scope, plus one. */
    bool spare;       /* It holds only scopes that ended out of turn, one after another, */
    uint64_t free_at; /* until this time. */
} hl_perfetto_track;

typedef struct hl_perfetto_tracked {
    uint32_t track, above, below; /* The last two are slots plus one. */
    uint64_t start;
} hl_perfetto_tracked;

/* Empty when zeroed. */
typedef struct hl_perfetto_tracks {
    HL_ARRAY(hl_perfetto_track) tracks;
    HL_ARRAY(uint32_t) first;           /* By thread: its first track, plus one. */
    HL_ARRAY(hl_perfetto_tracked) open; /* By slot. */
    uint32_t crowded;                   /* The unknown thread's last track plus one, while all before it are in use. */
} hl_perfetto_tracks;

void hl_perfetto_tracks_fini(hl_perfetto_tracks *tracks);
uint32_t hl_perfetto_tracks_first(hl_perfetto_tracks *tracks, uint32_t thread);
void hl_perfetto_tracks_begin(hl_perfetto_tracks *tracks, const hl_stream *stream, const hl_scope *scope,
                              uint64_t time);
/* Returns the scope's track. Scopes that end together must come newest first. */
uint32_t hl_perfetto_tracks_end(hl_perfetto_tracks *tracks, const hl_scope *scope, uint64_t time);
