#include "monitor/player/tracks.h"

#include "monitor/pipeline/stmt/implied.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NO_ROW UINT32_MAX

typedef struct seat {
    uint32_t track, row;
} seat;

/* Where an open scope is shown. */
struct hl_seats {
    seat of_thread, of_func;
};

hl_timeline *hl_timeline_new(hl_temp_store *temp_store) {
    hl_timeline *timeline = hl_alloc(1, sizeof *timeline);
    pthread_mutex_init(&timeline->lock, NULL);
    timeline->temp_store = temp_store;
    timeline->nest = hl_implied_nest_new();
    timeline->points.entry_size = HL_POINT_SIZE;
    timeline->runs.entry_size = HL_INTERVAL_SIZE;
    hl_model_init(&timeline->sizes, (hl_model_options){0});
    hl_model_freeze(&timeline->sizes);
    return timeline;
}

void hl_timeline_free(hl_timeline *timeline) {
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        hl_track_rows *track = &timeline->tracks.items[i];
        for (size_t row = 0; row < track->rows.count; row++)
            hl_series_fini(&track->rows.items[row].ended, timeline->temp_store);
        free(track->rows.items);
    }
    for (size_t i = 0; i < timeline->names.count; i++)
        free(timeline->names.items[i]);
    hl_series_fini(&timeline->points, timeline->temp_store);
    hl_series_fini(&timeline->runs, timeline->temp_store);
    hl_model_fini(&timeline->sizes);
    hl_implied_nest_free(timeline->nest);
    hl_map_fini(&timeline->track_index);
    pthread_mutex_destroy(&timeline->lock);
    free(timeline->names.items);
    free(timeline->tracks.items);
    free(timeline->seats.items);
    free(timeline);
}

static void append(hl_timeline *timeline, hl_series *series, const hl_series_entry *entry) {
    if (!hl_series_add(series, entry))
        return;
    /* A busy disk must not hold up a frame. */
    pthread_mutex_unlock(&timeline->lock);
    hl_kept kept = hl_temp_store_put(timeline->temp_store, series->tail.items, series->tail.count);
    pthread_mutex_lock(&timeline->lock);
    hl_series_seal(series, kept);
}

static uint32_t find_track(hl_timeline *timeline, hl_track track) {
    uint64_t key = (uint64_t)track.kind << 62 | (uint64_t)track.pipeline << 31 | track.name | track.thread;
    uint64_t found = hl_map_get(&timeline->track_index, key);
    if (!found) {
        HL_PUSH(timeline->tracks, (hl_track_rows){.track = track});
        hl_map_set(&timeline->track_index, key, found = timeline->tracks.count);
    }
    return (uint32_t)(found - 1);
}

/* Opens the entry in the track's first free row from `row` on. */
static seat take_seat(hl_timeline *timeline, uint32_t track_index, uint32_t row, const hl_series_entry *entry) {
    hl_track_rows *track = &timeline->tracks.items[track_index];
    while (row < track->rows.count && track->rows.items[row].is_open)
        row++;
    if (row >= HL_MAX_TRACK_ROWS) {
        track->track.left_out++;
        return (seat){track_index, NO_ROW};
    }
    if (row == track->rows.count) {
        size_t entry_size = track->track.kind == HL_TRACK_MARKS ? sizeof *entry : HL_INTERVAL_SIZE;
        HL_PUSH(track->rows, (hl_track_row){.ended.entry_size = entry_size});
        track->track.rows++;
    }
    hl_track_row *taken = &track->rows.items[row];
    taken->is_open = true;
    taken->open = *entry;
    /* Threads' clocks are read a little out of the merged order, and a row must be in order on both axes. */
    taken->open.begin[HL_AXIS_TIME] = HL_MAX(entry->begin[HL_AXIS_TIME], taken->free_since);
    return (seat){track_index, row};
}

static hl_track_row *row_of(hl_timeline *timeline, seat place) {
    return place.row == NO_ROW ? NULL : &timeline->tracks.items[place.track].rows.items[place.row];
}

static void leave_seat(hl_timeline *timeline, seat place, const uint64_t *end, bool unfinished) {
    hl_track_row *row = row_of(timeline, place);
    if (!row)
        return;
    row->is_open = false;
    row->open.unfinished = unfinished;
    for (int axis = 0; axis < HL_AXIS_COUNT; axis++)
        row->open.end[axis] = HL_MAX(end[axis], row->open.begin[axis]);
    row->free_since = row->open.end[HL_AXIS_TIME];
    append(timeline, &row->ended, &row->open);
}

static uint64_t realized_bytes(const hl_timeline *timeline, const hl_scope *scope) {
    const hl_func *func = hl_model_scope_func(&timeline->sizes, scope);
    for (size_t i = func ? func->live.count : 0; i--;)
        if (func->live.items[i].serial == scope->serial)
            return func->live.items[i].bytes;
    return 0;
}

static void begin_scope(hl_timeline *timeline, const hl_stream *stream, const hl_scope *scope, hl_series_entry *entry) {
    bool is_realization = scope->kind == HL_BEGIN_REALIZATION;
    entry->pipeline = hl_scope_pipeline(scope);
    entry->amount = is_realization ? realized_bytes(timeline, scope) : scope->count;
    HL_RESERVE(timeline->seats, (size_t)scope->slot + 1);
    struct hl_seats *seats = &timeline->seats.items[scope->slot];

    hl_track of_thread = {HL_TRACK_THREAD, .thread = scope->thread, .ids = stream->threads.items[scope->thread]};
    uint32_t track = find_track(timeline, of_thread), row = 0;
    const seat *outer = scope->outer ? &timeline->seats.items[scope->outer->slot].of_thread : NULL;
    if (outer && outer->track == track)
        row = outer->row == NO_ROW ? NO_ROW : outer->row + 1;
    seats->of_thread = take_seat(timeline, track, row, entry);

    seats->of_func = (seat){0, NO_ROW};
    if (is_realization) {
        track = find_track(timeline, (hl_track){HL_TRACK_FUNC, .name = scope->name, .pipeline = entry->pipeline});
        seats->of_func = take_seat(timeline, track, 0, entry);
    }
    if (scope->kind == HL_BEGIN_PIPELINE && !timeline->open_runs++)
        timeline->run_begin = entry->begin[HL_AXIS_PACKETS];
}

static void end_scope(hl_timeline *timeline, const hl_scope *scope, const uint64_t *end, bool unfinished) {
    struct hl_seats seats = timeline->seats.items[scope->slot];
    hl_track_row *of_func = row_of(timeline, seats.of_func), *of_thread = row_of(timeline, seats.of_thread);
    /* Without a tag, its type was not known when it began. */
    if (of_func && of_thread && !of_func->open.amount)
        of_func->open.amount = of_thread->open.amount = realized_bytes(timeline, scope);
    leave_seat(timeline, seats.of_thread, end, unfinished);
    leave_seat(timeline, seats.of_func, end, unfinished);
    if (scope->kind == HL_BEGIN_PIPELINE && !--timeline->open_runs)
        append(timeline, &timeline->runs,
               &(hl_series_entry){.begin = {timeline->run_begin}, .end = {end[HL_AXIS_PACKETS]}});
}

static void add_moment(hl_timeline *timeline, const hl_event *event, hl_series_entry *entry) {
    entry->amount = event->count;
    if (event->text)
        snprintf(entry->text, sizeof entry->text, "%s", event->text);
    uint32_t track = find_track(timeline, (hl_track){.kind = event->kind == HL_GAP ? HL_TRACK_GAPS : HL_TRACK_MARKS});
    leave_seat(timeline, take_seat(timeline, track, 0, entry), entry->begin, false);
}

static void extend(hl_timeline *timeline, const hl_stream *stream) {
    while (timeline->names.count < stream->names.count) {
        char *name = hl_strdup(stream->names.items[timeline->names.count]);
        HL_PUSH(timeline->names, name);
    }
    hl_extent *extent = &timeline->extent;
    extent->to[HL_AXIS_PACKETS] = stream->packets;
    extent->to[HL_AXIS_TIME] = stream->time;
    if (!extent->from[HL_AXIS_TIME])
        extent->from[HL_AXIS_TIME] = stream->time;
}

static void add_point(hl_timeline *timeline, const hl_stream *stream, const hl_event *event) {
    /* A mark dates the packet before it: the next one may come much later. */
    bool after_packet = hl_is_packet(event) || (event->kind == HL_MARK && stream->packets > 0);
    hl_series_entry point = {
        .begin = {stream->packets - after_packet, stream->time},
        .amount = timeline->sizes.live_bytes,
        .kind = hl_is_packet(event) ? event->kind : HL_NOTE, /* No step stops on what is no packet. */
    };
    timeline->extent.peak_bytes = HL_MAX(timeline->extent.peak_bytes, point.amount);
    append(timeline, &timeline->points, &point);
}

bool hl_timeline_put(hl_timeline *timeline, const hl_stream *stream, const hl_event *event, hl_error *error) {
    hl_series_entry entry = {
        .begin = {stream->packets - hl_is_packet(event), event->time ? event->time : stream->time},
        .thread = event->thread,
        .kind = event->kind,
        .name = event->name,
    };
    pthread_mutex_lock(&timeline->lock);
    extend(timeline, stream);
    bool begins = hl_is_begin(event->kind), ends = hl_is_end(event->kind);
    for (size_t i = 0; ends && i < stream->closed.count; i++) {
        const hl_scope *scope = stream->closed.items[i];
        end_scope(timeline, scope, entry.begin, scope != event->scope || !hl_is_packet(event));
    }
    uint64_t bytes_before = timeline->sizes.live_bytes;
    bool applied = hl_model_apply(&timeline->sizes, stream, event, error);
    if (applied && begins)
        begin_scope(timeline, stream, event->scope, &entry);
    if (event->kind == HL_GAP || event->kind == HL_MARK)
        add_moment(timeline, event, &entry);
    if (begins || ends || event->kind == HL_MARK || timeline->sizes.live_bytes != bytes_before)
        add_point(timeline, stream, event);
    pthread_mutex_unlock(&timeline->lock);
    if (begins)
        hl_implied_nest_put(timeline->nest, stream, event->scope);
    return applied;
}

bool hl_timeline_put_access(hl_timeline *timeline, const hl_stream *stream, const hl_event *access, uint64_t packet,
                            hl_error *error) {
    /* Within a group, nothing else of the stream changes. */
    hl_stream then = *stream;
    then.packets = packet + 1;
    return hl_timeline_put(timeline, &then, access, error);
}

void hl_timeline_cover(hl_timeline *timeline, const hl_stream *stream, uint64_t start) {
    bool drops = start > timeline->extent.from[HL_AXIS_PACKETS];
    uint64_t start_time = drops ? hl_timeline_convert(timeline, HL_AXIS_PACKETS, start) : 0;
    pthread_mutex_lock(&timeline->lock);
    extend(timeline, stream);
    if (drops) {
        timeline->extent.from[HL_AXIS_PACKETS] = start;
        timeline->extent.from[HL_AXIS_TIME] = start_time;
        hl_series_drop(&timeline->points, timeline->temp_store, start);
        hl_series_drop(&timeline->runs, timeline->temp_store, start);
        for (size_t i = 0; i < timeline->tracks.count; i++)
            for (size_t row = 0; row < timeline->tracks.items[i].rows.count; row++)
                hl_series_drop(&timeline->tracks.items[i].rows.items[row].ended, timeline->temp_store, start);
    }
    pthread_mutex_unlock(&timeline->lock);
}
