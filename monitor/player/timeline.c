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
    pthread_mutex_unlock(&timeline->lock);
    if (value >= high[from])
        return high[to];
    double share = (double)(value - low[from]) / (double)(high[from] - low[from]);
    return low[to] + (uint64_t)((long double)share * (high[to] - low[to]));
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
        if (entry.kind == HL_GAP || entry.kind == HL_PROBE)
            bar->amount = hl_series_summary(series, at, next).sum;
    }
}

void hl_timeline_bars(hl_timeline *timeline, size_t track, uint32_t row, hl_stretch stretch, hl_track_bars *bars) {
    bars->count = 0;
    pthread_mutex_lock(&timeline->lock);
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
    pthread_mutex_unlock(&timeline->lock);
}

void hl_timeline_bytes(hl_timeline *timeline, hl_stretch stretch, size_t columns, uint64_t *least, uint64_t *most) {
    pthread_mutex_lock(&timeline->lock);
    hl_series_levels(&timeline->points, stretch, timeline->extent.to[stretch.axis], columns, least, most);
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
