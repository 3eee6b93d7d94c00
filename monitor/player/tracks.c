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
    seat of_thread, of_func, of_run;
    bool is_active; /* It is in the activity index. */
    bool is_whole;  /* The stream has its begin. */
    int pipeline;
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
    hl_activity_fini(timeline);
    hl_model_fini(&timeline->sizes);
    hl_implied_nest_free(timeline->nest);
    hl_map_fini(&timeline->track_index);
    hl_map_fini(&timeline->capturing);
    pthread_mutex_destroy(&timeline->lock);
    free(timeline->names.items);
    free(timeline->tracks.items);
    free(timeline->seats.items);
    free(timeline->holds.items);
    free(timeline);
}

void hl_timeline_append(hl_timeline *timeline, hl_series *series, const hl_series_entry *entry) {
    if (!hl_series_add(series, entry))
        return;
    /* A busy disk must not hold up a frame. */
    pthread_mutex_unlock(&timeline->lock);
    hl_kept kept = hl_temp_store_put(timeline->temp_store, series->tail.items, series->tail.count);
    pthread_mutex_lock(&timeline->lock);
    hl_series_seal(series, kept);
}

static uint32_t find_track(hl_timeline *timeline, hl_track track) {
    uint64_t key = (uint64_t)track.kind << 60 | (uint64_t)track.pipeline << 30 | track.name | track.thread;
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
    hl_timeline_append(timeline, &row->ended, &row->open);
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
    struct hl_seats *seats = &timeline->seats.items[scope->slot];

    hl_track of_thread = {HL_TRACK_THREAD, .thread = scope->thread, .ids = stream->threads.items[scope->thread]};
    uint32_t track = find_track(timeline, of_thread), row = 0;
    const seat *outer = scope->outer ? &timeline->seats.items[scope->outer->slot].of_thread : NULL;
    if (outer && outer->track == track)
        row = outer->row == NO_ROW ? NO_ROW : outer->row + 1;
    seats->of_thread = take_seat(timeline, track, row, entry);

    if (is_realization) {
        track = find_track(timeline, (hl_track){HL_TRACK_FUNC, .name = scope->name, .pipeline = entry->pipeline});
        seats->of_func = take_seat(timeline, track, 0, entry);
    }
}

static hl_run_sort sort_of(const hl_scope *run) {
    return !(run->count & HL_RUN_UNTRACED) ? HL_SORT_TRACED
           : run->count & HL_RUN_REPEAT    ? HL_SORT_REPEAT
                                           : HL_SORT_WARM;
}

static void note_run(hl_timeline *timeline, const hl_scope *run) {
    bool was_announced = hl_map_get(&timeline->capturing, run->thread);
    hl_map_set(&timeline->capturing, run->thread, 0);
    if (sort_of(run) != HL_SORT_TRACED)
        timeline->content.sampled = true;
    else if (!was_announced && !timeline->open_runs)
        timeline->content.traced = true;
}

static void begin_run(hl_timeline *timeline, const hl_scope *scope, hl_series_entry entry) {
    struct hl_seats *seats = &timeline->seats.items[scope->slot];
    hl_run_sort sort = sort_of(scope);
    note_run(timeline, scope);
    if (sort == HL_SORT_TRACED && !timeline->open_runs++)
        timeline->open_run =
            (hl_series_entry){.begin = {entry.begin[HL_AXIS_PACKETS], entry.begin[HL_AXIS_TIME]}, .end = {UINT64_MAX}};
    entry.amount = 0;
    entry.pipeline = (uint32_t)seats->pipeline;
    entry.detail = (uint8_t)sort;
    if (timeline->content.sampled)
        seats->of_run = take_seat(timeline, find_track(timeline, (hl_track){.kind = HL_TRACK_RUNS}), 0, &entry);
}

static void put_begin(hl_timeline *timeline, const hl_stream *stream, const hl_event *event, hl_attribution at,
                      hl_series_entry *entry) {
    const hl_scope *scope = event->scope;
    const seat none = {UINT32_MAX, NO_ROW};
    bool is_untraced = scope->run && sort_of(scope->run) != HL_SORT_TRACED;
    bool is_work = scope->kind == HL_BEGIN_PIPELINE || scope->kind == HL_BEGIN_TASK;
    struct hl_seats *seats = &HL_RESERVE(timeline->seats, (size_t)scope->slot + 1)[scope->slot];
    *seats = (struct hl_seats){none, none, none, .is_whole = hl_is_packet(event), .pipeline = at.pipeline};
    seats->is_active = is_work && (is_untraced || (!scope->run && timeline->content.sampled));
    if (scope->kind == HL_BEGIN_PIPELINE)
        begin_run(timeline, scope, *entry);
    if (seats->is_active)
        hl_activity_begin(timeline, stream, scope, at);
    if (!is_untraced) {
        begin_scope(timeline, stream, scope, entry);
        hl_implied_nest_put(timeline->nest, stream, scope);
    }
}

static void end_run(hl_timeline *timeline, const hl_stream *stream, const hl_scope *scope, const hl_times *times,
                    const uint64_t *end, bool unfinished) {
    const struct hl_seats *seats = &timeline->seats.items[scope->slot];
    hl_past_run run = {.begin = {scope->packet, scope->time},
                       .end = {end[HL_AXIS_PACKETS], stream->time},
                       .pipeline = seats->pipeline,
                       .thread = scope->thread,
                       .sort = sort_of(scope)};
    if (!unfinished && seats->is_whole && run.pipeline >= 0)
        hl_activity_add_run(timeline, times, &run);
    hl_track_row *row = row_of(timeline, seats->of_run);
    if (row) {
        row->open.amount = run.number;
        row->open.detail = (uint8_t)run.sort;
    }
    leave_seat(timeline, seats->of_run, end, unfinished);
    if (run.sort == HL_SORT_TRACED && !--timeline->open_runs) {
        hl_series_entry stretch = timeline->open_run;
        stretch.end[HL_AXIS_PACKETS] = end[HL_AXIS_PACKETS];
        hl_timeline_append(timeline, &timeline->runs, &stretch);
    }
}

static void end_scope(hl_timeline *timeline, const hl_scope *scope, const uint64_t *end, bool unfinished) {
    struct hl_seats seats = timeline->seats.items[scope->slot];
    hl_track_row *of_func = row_of(timeline, seats.of_func), *of_thread = row_of(timeline, seats.of_thread);
    /* Without a tag, its type was not known when it began. */
    if (of_func && of_thread && !of_func->open.amount)
        of_func->open.amount = of_thread->open.amount = realized_bytes(timeline, scope);
    leave_seat(timeline, seats.of_thread, end, unfinished);
    leave_seat(timeline, seats.of_func, end, unfinished);
}

static void put_end(hl_timeline *timeline, const hl_stream *stream, const hl_event *event, const hl_times *times,
                    const uint64_t *end) {
    for (size_t i = 0; i < stream->closed.count; i++) {
        const hl_scope *scope = stream->closed.items[i];
        bool unfinished = scope != event->scope || !hl_is_packet(event);
        end_scope(timeline, scope, end, unfinished);
        if (timeline->seats.items[scope->slot].is_active)
            hl_activity_end(timeline, stream, scope);
        if (scope->kind == HL_BEGIN_PIPELINE)
            end_run(timeline, stream, scope, times, end, unfinished);
    }
}

/* It is told of as it ends, so it takes the first row that was free all the while. */
static void add_interval(hl_timeline *timeline, const hl_event *event, hl_series_entry *entry) {
    hl_probe probe = hl_probe_of(event);
    const uint64_t end[] = {entry->begin[HL_AXIS_PACKETS], entry->begin[HL_AXIS_TIME]};
    uint64_t begin = entry->begin[HL_AXIS_TIME] -= HL_MIN(probe.duration, end[HL_AXIS_TIME]);
    entry->amount = probe.bytes;
    entry->detail = (uint8_t)probe.kind;
    hl_track_kind kind = probe.kind >= HL_INTERVAL_KERNEL ? HL_TRACK_DEVICE : HL_TRACK_HOST;
    uint32_t track = find_track(timeline, (hl_track){.kind = kind}), row = 0;
    const hl_track_rows *rows = &timeline->tracks.items[track];
    while (row < rows->rows.count && rows->rows.items[row].free_since > begin)
        row++;
    leave_seat(timeline, take_seat(timeline, track, row, entry), end, false);
    if (probe.kind == HL_INTERVAL_HLIVE && strcmp(timeline->names.items[event->name], HL_CAPTURE_WORK) == 0)
        hl_map_set(&timeline->capturing, event->thread, 1);
    /* A program's first compilation began before its first event. */
    if (!timeline->has_dropped && begin)
        timeline->extent.from[HL_AXIS_TIME] = HL_MIN(timeline->extent.from[HL_AXIS_TIME], begin);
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
    hl_timeline_append(timeline, &timeline->points, &point);
}

bool hl_timeline_put(hl_timeline *timeline, const hl_stream *stream, const hl_event *event, const hl_times *times,
                     hl_attribution at, hl_error *error) {
    hl_series_entry entry = {
        .begin = {stream->packets - hl_is_packet(event), event->time ? event->time : stream->time},
        .thread = event->thread,
        .kind = event->kind,
        .name = event->name,
    };
    pthread_mutex_lock(&timeline->lock);
    extend(timeline, stream);
    bool begins = hl_is_begin(event->kind), ends = hl_is_end(event->kind);
    if (ends)
        put_end(timeline, stream, event, times, entry.begin);
    uint64_t bytes_before = timeline->sizes.live_bytes;
    bool applied = hl_model_apply(&timeline->sizes, stream, event, error);
    if (applied && begins)
        put_begin(timeline, stream, event, at, &entry);
    if (event->kind == HL_GAP || event->kind == HL_MARK)
        add_moment(timeline, event, &entry);
    if (hl_is_note(stream, event, HL_NOTE_HELD) && event->text)
        hl_timeline_put_hold(timeline, event->text);
    if (event->kind == HL_PROBE) {
        hl_activity_probe(timeline, stream, event, times, at);
        if (hl_is_interval(hl_probe_of(event).kind))
            add_interval(timeline, event, &entry);
    }
    timeline->content.stray |= hl_is_access(event->kind) && !timeline->open_runs;
    timeline->content.traced |= timeline->content.stray;
    timeline->content.sampled |= hl_is_timing_probe(event) || hl_is_note(stream, event, HL_NOTE_SAMPLER);
    if (begins || ends || event->kind == HL_MARK || timeline->sizes.live_bytes != bytes_before)
        add_point(timeline, stream, event);
    pthread_mutex_unlock(&timeline->lock);
    return applied;
}

bool hl_timeline_put_access(hl_timeline *timeline, const hl_stream *stream, const hl_event *access, uint64_t packet,
                            hl_error *error) {
    /* Within a group, nothing else of the stream changes. */
    hl_stream then = *stream;
    then.packets = packet + 1;
    return hl_timeline_put(timeline, &then, access, NULL, (hl_attribution){0}, error);
}

void hl_timeline_cover(hl_timeline *timeline, const hl_stream *stream, uint64_t start, uint64_t start_time) {
    const uint64_t *from = timeline->extent.from;
    bool drops = start > from[HL_AXIS_PACKETS] || (timeline->content.sampled && start_time > from[HL_AXIS_TIME]);
    /* Samples go on where no packets come. */
    if (drops && !timeline->content.sampled)
        start_time = hl_timeline_convert(timeline, HL_AXIS_PACKETS, start);
    pthread_mutex_lock(&timeline->lock);
    extend(timeline, stream);
    if (drops) {
        hl_temp_store *store = timeline->temp_store;
        timeline->has_dropped = true;
        timeline->extent.from[HL_AXIS_PACKETS] = start;
        timeline->extent.from[HL_AXIS_TIME] = start_time;
        hl_series_drop(&timeline->points, store, HL_AXIS_PACKETS, start);
        hl_series_drop(&timeline->runs, store, HL_AXIS_PACKETS, start);
        for (size_t i = 0; i < timeline->tracks.count; i++) {
            const hl_track_rows *track = &timeline->tracks.items[i];
            hl_axis axis = hl_track_is_sampled(&track->track) ? HL_AXIS_TIME : HL_AXIS_PACKETS;
            for (size_t row = 0; row < track->rows.count; row++)
                hl_series_drop(&track->rows.items[row].ended, store, axis, from[axis]);
        }
        hl_activity_drop(timeline, start_time);
        hl_timeline_drop_holds(timeline, start_time);
    }
    pthread_mutex_unlock(&timeline->lock);
}
