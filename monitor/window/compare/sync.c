/* The one cursor, and where it puts each pane. */
#include "monitor/window/compare/compare_state.h"
#include "proto/os/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PLAYING_SECONDS 10.0
#define LONGEST_LEAD 0.4
#define LONGEST_STEP (HL_SECOND / 4)

enum { RUN_COLUMNS = 256, LEAST_OUTPUT_COLUMNS = 8, MOST_RUNS_TRIED = 1000 };

static uint64_t part_of(uint64_t first, uint64_t last, double share) {
    return first + (uint64_t)llround((double)(last - first) * fmin(share, 1));
}

static void cover_traced_runs(hl_pane *pane) {
    const hl_run_log *log = &pane->side->recording.log;
    pane->first = UINT64_MAX;
    for (const hl_run *run = log->runs.items; run < log->runs.items + log->runs.count; run++) {
        if (!run->has_stores)
            continue;
        pane->first = HL_MIN(pane->first, run->begin + 1);
        pane->last = HL_MAX(pane->last, run->finished ? run->end + 1 : pane->side->packets);
    }
    if (pane->first >= pane->last || log->has_stray_stores) {
        pane->first = 1;
        pane->last = pane->side->packets;
    }
    hl_timeline *timeline = hl_player_timeline(pane->app->player);
    pane->clock[0] = hl_timeline_convert(timeline, HL_AXIS_PACKETS, pane->first - 1);
    pane->clock[1] = hl_timeline_convert(timeline, HL_AXIS_PACKETS, pane->last - 1);
    for (size_t i = 0; i < pane->side->progress.count; i++)
        HL_PUSH(pane->progress, pane->side->progress.items[i]);
}

static bool is_output(const hl_timed_pipeline *pipeline, int func) {
    const hl_code_map *map = hl_compared_code(pipeline);
    for (size_t i = 0; map && (size_t)func < pipeline->funcs.count && i < map->funcs.count; i++)
        if (map->funcs.items[i].role == HL_FUNC_OUTPUT &&
            strcmp(map->funcs.items[i].name, pipeline->funcs.items[func].name) == 0)
            return true;
    return false;
}

/* An untraced run shows no stores, so the samples in its outputs' loops stand for them, if there are enough. */
static void estimate_progress(hl_pane *pane, const hl_times *times, int pipeline) {
    hl_columns columns = hl_activity_columns(pane->first, pane->last, RUN_COLUMNS);
    hl_owner_times owners = {0};
    hl_activity_owners(hl_player_timeline(pane->app->player), 0, columns, &owners);
    size_t sampled = 0;
    for (size_t i = 0; i < owners.owners.count; i++) {
        hl_owner owner = owners.owners.items[i];
        if (owner.pipeline != pipeline || !is_output(times->pipelines.items[pipeline], owner.func))
            continue;
        for (size_t c = 0; c < columns.count; c++) {
            uint64_t time = owners.times.items[i * columns.count + c], from = columns.from + c * columns.step;
            if (!time)
                continue;
            HL_PUSH(pane->progress, (hl_milestone){HL_MIN(HL_MAX(from, pane->first), pane->last), 0});
            HL_PUSH(pane->progress, (hl_milestone){HL_MIN(from + columns.step - 1, pane->last), (double)time});
            sampled++;
        }
    }
    pane->progress.count = sampled >= LEAST_OUTPUT_COLUMNS ? pane->progress.count : 0;
    hl_milestones_sum(&pane->progress);
    free(owners.owners.items);
    free(owners.times.items);
}

/* Of the pipeline that did the most work, the run that came nearest to the median. */
static void cover_typical_run(hl_pane *pane) {
    const hl_times *times = &pane->side->recording.analysis.times;
    hl_timeline *timeline = hl_player_timeline(pane->app->player);
    int heaviest = 0;
    for (int i = 1; i < (int)times->pipelines.count; i++)
        if (times->pipelines.items[i]->work.time > times->pipelines.items[heaviest]->work.time)
            heaviest = i;
    const hl_timed_pipeline *pipeline = times->pipelines.items[heaviest];
    double median = (double)(pipeline->warm.count ? hl_durations_quantile(&pipeline->warm, 0.5) : pipeline->cold);
    double least = INFINITY;
    hl_extent extent = hl_timeline_extent(timeline);
    pane->first = extent.from[HL_AXIS_TIME];
    pane->last = extent.to[HL_AXIS_TIME];
    hl_run_numbers runs = hl_activity_runs(timeline, heaviest);
    hl_past_run run;
    for (uint64_t number = runs.first; number < runs.end; number += 1 + (runs.end - runs.first) / MOST_RUNS_TRIED) {
        if (!hl_activity_run(timeline, heaviest, number, &run))
            continue;
        double off = fabs((double)(run.end[HL_AXIS_TIME] - run.begin[HL_AXIS_TIME]) - median);
        if (off < least) {
            least = off;
            pane->first = run.begin[HL_AXIS_TIME];
            pane->last = run.end[HL_AXIS_TIME];
        }
    }
    pane->clock[0] = pane->first;
    pane->clock[1] = pane->last;
    estimate_progress(pane, times, heaviest);
}

static const hl_pane *find_pane(const hl_compare_view *view, bool (*is_wanted)(const hl_pane *)) {
    for (size_t i = 0; i < view->count; i++)
        if (is_wanted(&view->panes[i]))
            return &view->panes[i];
    return NULL;
}

static bool is_untraced(const hl_pane *pane) {
    return pane->untraced;
}

static bool is_unmeasured(const hl_pane *pane) {
    return pane->side->recording.report.measured.time <= 0;
}

static bool lacks_clock(const hl_pane *pane) {
    return pane->clock[1] <= pane->clock[0];
}

static bool lacks_output(const hl_pane *pane) {
    return !pane->knows_output;
}

bool hl_sync_is_possible(const hl_compare_view *view, hl_sync sync, hl_error *error) {
    const hl_pane *untraced = find_pane(view, is_untraced), *unmeasured = find_pane(view, is_unmeasured);
    if (sync == HL_SYNC_PACKETS && untraced)
        return hl_fail(error, "%s is not traced, so its packets say nothing of its work", untraced->label);
    /* The clock of a trace can be set against that of another, but not against a measured time. */
    if (sync == HL_SYNC_TIME && unmeasured && (untraced || find_pane(view, lacks_clock)))
        return hl_fail(error, "%s has no measured time: record it with --measure", unmeasured->label);
    return true;
}

bool hl_sync_prepare(hl_compare_view *view, hl_error *error) {
    for (hl_pane *pane = view->panes; pane < view->panes + view->count; pane++) {
        const hl_compared *recording = &pane->side->recording;
        pane->untraced = !recording->report.rows.count && recording->analysis.times.pipelines.count;
        (pane->untraced ? cover_typical_run : cover_traced_runs)(pane);
        pane->knows_output = pane->progress.count > 0;
    }
    /* A share of one's output is not to be set against a share of another's run. */
    bool evenly = find_pane(view, lacks_output);
    for (hl_pane *pane = view->panes; pane < view->panes + view->count; pane++) {
        if (evenly) {
            pane->knows_output = false;
            pane->progress.count = 0;
            HL_PUSH(pane->progress, (hl_milestone){pane->first, 0});
            HL_PUSH(pane->progress, (hl_milestone){pane->last, 1});
        }
        double before = (double)pane->progress.items[0].at - (double)pane->first;
        view->lead = fmax(view->lead, fmin(LONGEST_LEAD, before / (double)HL_MAX(pane->last - pane->first, 1)));
    }
    bool ok = hl_sync_is_possible(view, view->sync, error);
    if (!ok || view->sync == HL_SYNC_AUTO)
        view->sync = view->lineup.timed && find_pane(view, is_untraced) ? HL_SYNC_TIME : HL_SYNC_OUTPUT;
    hl_sync_move(view, isinf(view->packet_rate) && view->playing ? 1 : 0);
    return ok;
}

/* In nanoseconds or packets. A trace takes the measured time of its runs, if all have one. */
static double length_of(const hl_pane *pane, hl_sync sync) {
    const hl_report *report = &pane->side->recording.report;
    if (sync == HL_SYNC_PACKETS || pane->untraced)
        return (double)(pane->last - pane->first);
    if (!pane->view->lineup.timed)
        return (double)(pane->clock[1] - pane->clock[0]);
    const hl_run_log *log = &pane->side->recording.log;
    size_t runs = 0;
    for (size_t i = 0; i < log->runs.count; i++)
        runs += log->runs.items[i].has_stores;
    return report->measured.time * fmax(1, (double)runs / (double)report->measured.pipelines);
}

static double longest(const hl_compare_view *view, hl_sync sync) {
    double most = 1;
    for (size_t i = 0; i < view->count; i++)
        most = fmax(most, length_of(&view->panes[i], sync));
    return most;
}

static double output_share(const hl_compare_view *view) {
    return fmax(0, (view->cursor - view->lead) / (1 - view->lead));
}

double hl_compare_cursor_for(const hl_compare_view *view, double share) {
    return view->sync == HL_SYNC_OUTPUT && share > 0 && share < 1 ? view->lead + share * (1 - view->lead) : share;
}

static uint64_t target_of(const hl_pane *pane) {
    const hl_compare_view *view = pane->view;
    if (view->cursor >= 1)
        return pane->last;
    if (view->sync == HL_SYNC_OUTPUT && view->cursor < view->lead)
        return part_of(pane->first, HL_MAX(pane->first, pane->progress.items[0].at), view->cursor / view->lead);
    if (view->sync == HL_SYNC_OUTPUT)
        return hl_milestones_reach(&pane->progress, output_share(view));
    double share = view->cursor * longest(view, view->sync) / fmax(1, length_of(pane, view->sync));
    if (view->sync == HL_SYNC_PACKETS || pane->untraced || view->lineup.timed || share >= 1)
        return part_of(pane->first, pane->last, share);
    uint64_t time = part_of(pane->clock[0], pane->clock[1], share);
    return hl_timeline_convert(hl_player_timeline(pane->app->player), HL_AXIS_TIME, time) + 1;
}

void hl_sync_move(hl_compare_view *view, double cursor) {
    view->cursor = fmax(0, fmin(1, cursor));
    view->playing &= view->cursor < 1;
    view->at_difference = false;
    for (hl_pane *pane = view->panes; pane < view->panes + view->count; pane++)
        (pane->untraced ? hl_player_seek_time : hl_player_seek)(pane->app->player, target_of(pane));
}

void hl_sync_toggle_play(hl_compare_view *view) {
    view->playing = !view->playing;
    hl_sync_move(view, view->playing && view->cursor >= 1 ? 0 : view->cursor);
}

void hl_compare_hold(hl_compare_view *view, bool held) {
    view->held = held;
}

void hl_sync_advance(hl_compare_view *view, uint64_t now) {
    uint64_t passed = view->played_at ? HL_MIN(now - view->played_at, LONGEST_STEP) : 0;
    view->played_at = view->playing && !view->held ? now : 0;
    if (!view->played_at)
        return;
    hl_ui_animate(view->ui);
    /* The panes keep together by going no faster than the slowest can. */
    for (size_t i = 0; i < view->count; i++) {
        if (hl_player_get_status(view->panes[i].app->player).state == HL_PLAYER_SEEKING) {
            view->played_at = now - passed;
            return;
        }
    }
    bool by_rate = view->packet_rate > 0 && isfinite(view->packet_rate) && !find_pane(view, is_untraced);
    double seconds = by_rate ? longest(view, HL_SYNC_PACKETS) / view->packet_rate : PLAYING_SECONDS;
    hl_sync_move(view, view->cursor + view->pace * (double)passed / (double)HL_SECOND / seconds);
}

char *hl_sync_text(const hl_compare_view *view) {
    double whole = longest(view, view->sync);
    if (view->held && view->playing)
        return hl_strdup("Held while a new version is timed");
    if (view->at_difference)
        return hl_strdup("At the end of the first run that differs");
    if (view->sync == HL_SYNC_PACKETS)
        return hl_format("%s of %s packets", hl_rounded_text(round(view->cursor * whole)).text,
                         hl_rounded_text(whole).text);
    if (view->sync == HL_SYNC_TIME)
        return hl_format("%s of %s%s", hl_duration_text(view->cursor * whole).text, hl_duration_text(whole).text,
                         view->lineup.timed ? "" : ", slowed by tracing");
    if (view->cursor < view->lead)
        return hl_strdup("Before any output");
    return hl_format("%s of the %s", hl_share_text(output_share(view)).text,
                     view->panes[0].knows_output ? "output" : "run");
}

double hl_pane_done(const hl_pane *pane) {
    return hl_milestones_done(&pane->progress, pane->untraced ? pane->app->status.time : pane->app->status.position);
}
