#include "monitor/player/tracks.h"

#include <string.h>

hl_extent hl_timeline_extent(hl_timeline *timeline) {
    pthread_mutex_lock(&timeline->lock);
    hl_extent extent = timeline->extent;
    pthread_mutex_unlock(&timeline->lock);
    return extent;
}

uint64_t hl_timeline_convert(hl_timeline *timeline, hl_axis from, uint64_t value) {
    hl_axis to = from == HL_AXIS_TIME ? HL_AXIS_PACKETS : HL_AXIS_TIME;
    pthread_mutex_lock(&timeline->lock);
    const hl_series *points = &timeline->points;
    hl_extent extent = timeline->extent;
    value = HL_MIN(HL_MAX(value, extent.from[from]), extent.to[from]);
    size_t next = hl_series_find(points, 0, from, value);
    uint64_t low[HL_AXIS_COUNT], high[HL_AXIS_COUNT];
    for (hl_axis axis = 0; axis < HL_AXIS_COUNT; axis++) {
        low[axis] = HL_MAX(next ? hl_series_end(points, next - 1, axis) : 0, extent.from[axis]);
        high[axis] = next < points->count ? hl_series_end(points, next, axis) : extent.to[axis];
        high[axis] = HL_MAX(high[axis], low[axis]);
    }
    uint64_t earliest = low[to], result = high[to];
    low[HL_AXIS_TIME] = hl_holds_running_time(timeline, low[HL_AXIS_TIME]);
    high[HL_AXIS_TIME] = hl_holds_running_time(timeline, high[HL_AXIS_TIME]);
    value = from == HL_AXIS_TIME ? hl_holds_running_time(timeline, value) : value;
    if (value < high[from]) {
        double share = (double)(value - low[from]) / (double)(high[from] - low[from]);
        result = low[to] + (uint64_t)((long double)share * (high[to] - low[to]));
        result = to == HL_AXIS_TIME ? HL_MAX(hl_holds_stream_time(timeline, result), earliest) : result;
    }
    pthread_mutex_unlock(&timeline->lock);
    return result;
}

uint64_t hl_timeline_position_at(hl_timeline *timeline, uint64_t time) {
    pthread_mutex_lock(&timeline->lock);
    const hl_series *points = &timeline->points;
    size_t later = hl_series_find(points, 0, HL_AXIS_TIME, hl_add_within_range(time, 1));
    uint64_t position = later ? hl_series_end(points, later - 1, HL_AXIS_PACKETS) + 1 : 0;
    position = HL_MIN(position, timeline->extent.to[HL_AXIS_PACKETS]);
    pthread_mutex_unlock(&timeline->lock);
    return position;
}

const char *hl_timeline_name(hl_timeline *timeline, uint32_t name) {
    pthread_mutex_lock(&timeline->lock);
    const char *text = name < timeline->names.count ? timeline->names.items[name] : "";
    pthread_mutex_unlock(&timeline->lock);
    return text;
}

struct hl_implied_nest *hl_timeline_nest(hl_timeline *timeline) {
    return timeline->nest;
}

void hl_timeline_tracks(hl_timeline *timeline, hl_tracks *tracks) {
    pthread_mutex_lock(&timeline->lock);
    HL_RESERVE(*tracks, timeline->tracks.count);
    for (tracks->count = 0; tracks->count < timeline->tracks.count; tracks->count++)
        tracks->items[tracks->count] = timeline->tracks.items[tracks->count].track;
    pthread_mutex_unlock(&timeline->lock);
}

static hl_track_bar *add_bar(hl_track_bars *bars, const hl_series_entry *entry) {
    HL_RESERVE(*bars, bars->count + 1);
    hl_track_bar *bar = &bars->items[bars->count++];
    *bar = (hl_track_bar){
        .begin = {entry->begin[HL_AXIS_PACKETS], entry->begin[HL_AXIS_TIME]},
        .end = {entry->end[HL_AXIS_PACKETS], entry->end[HL_AXIS_TIME]},
        .amount = entry->amount,
        .name = entry->name,
        .pipeline = entry->pipeline,
        .thread = entry->thread,
        .kind = entry->kind,
        .unfinished = entry->unfinished,
        .detail = entry->detail,
        .count = 1,
        .only_tasks = entry->kind == HL_BEGIN_TASK,
    };
    memcpy(bar->text, entry->text, sizeof bar->text);
    return bar;
}

static void add_ended(const hl_series *series, hl_stretch stretch, hl_track_bars *bars) {
    for (size_t at = hl_series_find(series, 0, stretch.axis, stretch.from), next; at < series->count; at = next) {
        hl_series_entry entry = hl_series_get(series, at);
        uint64_t begin = entry.begin[stretch.axis];
        if (begin > stretch.to)
            break;
        hl_track_bar *bar = add_bar(bars, &entry);
        next = at + 1;
        if (entry.end[stretch.axis] - begin >= stretch.grain)
            continue;
        /* Grains lie on a fixed grid, so that what is merged stays the same while the view pans. */
        uint64_t grain_end = hl_add_within_range(begin - begin % stretch.grain, stretch.grain);
        next = hl_series_find(series, next, stretch.axis, grain_end);
        bar->count = next - at;
        for (hl_axis axis = 0; axis < HL_AXIS_COUNT; axis++)
            bar->end[axis] = hl_series_end(series, next - 1, axis);
        if (bar->only_tasks && bar->count > 1)
            bar->only_tasks = hl_series_summary(series, at, next).kinds == 1U << HL_BEGIN_TASK;
        if (entry.kind == HL_GAP || entry.kind == HL_PROBE)
            bar->amount = hl_series_summary(series, at, next).sum;
    }
}

static hl_stretch in_stream_time(const hl_timeline *timeline, hl_stretch stretch) {
    if (stretch.running && stretch.axis == HL_AXIS_TIME) {
        stretch.from = hl_holds_stream_time(timeline, stretch.from);
        stretch.to = hl_holds_stream_time(timeline, stretch.to);
    }
    return stretch;
}

void hl_timeline_bars(hl_timeline *timeline, size_t track, uint32_t row, hl_stretch stretch, hl_track_bars *bars) {
    bars->count = 0;
    pthread_mutex_lock(&timeline->lock);
    stretch = in_stream_time(timeline, stretch);
    if (track < timeline->tracks.count && row < timeline->tracks.items[track].rows.count) {
        const hl_track_row *found = &timeline->tracks.items[track].rows.items[row];
        add_ended(&found->ended, stretch, bars);
        if (found->is_open && found->open.begin[stretch.axis] <= stretch.to &&
            timeline->extent.to[stretch.axis] >= stretch.from) {
            hl_track_bar *bar = add_bar(bars, &found->open);
            bar->open = true;
            bar->unfinished = false;
            memcpy(bar->end, timeline->extent.to, sizeof bar->end);
        }
    }
    for (size_t i = 0; stretch.running && timeline->holds.count && i < bars->count; i++) {
        hl_track_bar *bar = &bars->items[i];
        bar->begin[HL_AXIS_TIME] = hl_holds_running_time(timeline, bar->begin[HL_AXIS_TIME]);
        bar->end[HL_AXIS_TIME] = hl_holds_running_time(timeline, bar->end[HL_AXIS_TIME]);
    }
    pthread_mutex_unlock(&timeline->lock);
}

void hl_timeline_bytes(hl_timeline *timeline, hl_stretch stretch, size_t columns, uint64_t *least, uint64_t *most) {
    pthread_mutex_lock(&timeline->lock);
    uint64_t last = timeline->extent.to[stretch.axis];
    hl_stretch whole = in_stream_time(timeline, stretch);
    if (whole.to - whole.from == stretch.to - stretch.from) {
        hl_series_levels(&timeline->points, whole, last, columns, least, most);
    } else {
        /* With holds in them, the columns are not of one length. */
        double each = (double)(stretch.to - stretch.from) / (double)columns;
        for (size_t i = 0; i < columns; i++) {
            hl_stretch column = {stretch.axis, stretch.from + (uint64_t)((double)i * each),
                                 stretch.from + (uint64_t)((double)(i + 1) * each), .running = true};
            hl_series_levels(&timeline->points, in_stream_time(timeline, column), last, 1, least + i, most + i);
        }
    }
    pthread_mutex_unlock(&timeline->lock);
}

uint64_t hl_timeline_find(hl_timeline *timeline, uint64_t packet, uint32_t kinds, bool forwards) {
    pthread_mutex_lock(&timeline->lock);
    const hl_series *points = &timeline->points;
    size_t index = hl_series_find_kind(points, hl_series_find(points, 0, HL_AXIS_PACKETS, packet), kinds, forwards);
    uint64_t found = index == SIZE_MAX ? UINT64_MAX : hl_series_end(points, index, HL_AXIS_PACKETS);
    pthread_mutex_unlock(&timeline->lock);
    return found;
}

hl_traced_stretch hl_timeline_traced(hl_timeline *timeline, uint64_t packet) {
    pthread_mutex_lock(&timeline->lock);
    size_t index = hl_series_find(&timeline->runs, 0, HL_AXIS_PACKETS, packet);
    hl_series_entry run = index < timeline->runs.count ? hl_series_get(&timeline->runs, index)
                          : timeline->open_runs        ? timeline->open_run
                                                       : (hl_series_entry){{UINT64_MAX}, .end = {UINT64_MAX}};
    pthread_mutex_unlock(&timeline->lock);
    return (hl_traced_stretch){run.begin[HL_AXIS_PACKETS], run.end[HL_AXIS_PACKETS], run.begin[HL_AXIS_TIME]};
}
