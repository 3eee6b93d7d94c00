#include "monitor/export/tracks.h"

#include <stdlib.h>

/* Past this, a thread's scopes share its last track. */
enum { MAX_RANK = 1024 };

void hl_perfetto_tracks_fini(hl_perfetto_tracks *tracks) {
    free(tracks->tracks.items);
    free(tracks->first.items);
    free(tracks->open.items);
}

uint32_t hl_perfetto_tracks_first(hl_perfetto_tracks *tracks, uint32_t thread) {
    HL_RESERVE(tracks->first, (size_t)thread + 1);
    if (!tracks->first.items[thread]) {
        HL_PUSH(tracks->tracks, (hl_perfetto_track){.thread = thread});
        tracks->first.items[thread] = (uint32_t)tracks->tracks.count;
    }
    return tracks->first.items[thread] - 1;
}

/* The thread's first track that is spare and free at `start`, or that is neither spare nor in use. */
static uint32_t free_track(hl_perfetto_tracks *tracks, uint32_t thread, bool spare, uint64_t start) {
    for (uint32_t at = hl_perfetto_tracks_first(tracks, thread);; at = tracks->tracks.items[at].next - 1) {
        hl_perfetto_track track = tracks->tracks.items[at];
        if (track.rank == MAX_RANK || (track.spare == spare && !track.top && track.free_at <= start))
            return at;
        if (!track.next) {
            HL_PUSH(tracks->tracks, (hl_perfetto_track){.thread = thread, .rank = track.rank + 1, .spare = spare});
            tracks->tracks.items[at].next = (uint32_t)tracks->tracks.count;
        }
    }
}

static uint32_t choose(hl_perfetto_tracks *tracks, const hl_stream *stream, const hl_scope *scope, uint64_t time) {
    if (scope->thread)
        return hl_perfetto_tracks_first(tracks, scope->thread);
    if (scope->outer && !scope->outer->thread) {
        uint32_t track = tracks->open.items[scope->outer->slot].track;
        const hl_scope *top = stream->slots.items[tracks->tracks.items[track].top - 1];
        /* A sliding window leaves consume scopes open. */
        while (top && top != scope->outer && top->kind == HL_CONSUME)
            top = top->outer;
        if (top == scope->outer)
            return track;
    }
    if (tracks->crowded)
        return tracks->crowded - 1;
    uint32_t track = free_track(tracks, 0, false, time);
    tracks->crowded = tracks->tracks.items[track].rank == MAX_RANK ? track + 1 : 0;
    return track;
}

void hl_perfetto_tracks_begin(hl_perfetto_tracks *tracks, const hl_stream *stream, const hl_scope *scope,
                              uint64_t time) {
    uint32_t at = choose(tracks, stream, scope, time);
    hl_perfetto_track *track = &tracks->tracks.items[at];
    HL_RESERVE(tracks->open, (size_t)scope->slot + 1);
    tracks->open.items[scope->slot] = (hl_perfetto_tracked){.track = at, .below = track->top, .start = time};
    if (track->top)
        tracks->open.items[track->top - 1].above = scope->slot + 1;
    track->top = scope->slot + 1;
}

uint32_t hl_perfetto_tracks_end(hl_perfetto_tracks *tracks, const hl_scope *scope, uint64_t time) {
    hl_perfetto_tracked ended = tracks->open.items[scope->slot];
    if (ended.below)
        tracks->open.items[ended.below - 1].above = ended.above;
    if (!ended.above) {
        tracks->tracks.items[ended.track].top = ended.below;
        if (!ended.below)
            tracks->crowded = 0;
        return ended.track;
    }
    tracks->open.items[ended.above - 1].below = ended.below;
    uint32_t spare = free_track(tracks, scope->thread, true, ended.start);
    tracks->tracks.items[spare].free_at = time;
    return spare;
}
