/* The overview's answers. Samples of untraced code are the best evidence, then a profile, then the report of a trace,
 * and until that is made the figures at the cursor. */
#include "monitor/analysis/advice/print.h"
#include "monitor/window/panels/overview.h"

#include <math.h>
#include <stdlib.h>

#define LITTLE 0.05 /* A share that is not worth the user's attention. */
#define SET_TEXT(buffer, ...) snprintf(buffer, sizeof(buffer), __VA_ARGS__)

/* Keeps the `most` longest bars. */
static void rank(hl_answer *answer, size_t most, hl_ranked bar) {
    if (!(bar.share > 0))
        return;
    size_t at = answer->bar_count;
    answer->bar_count = HL_MIN(at + 1, most);
    for (; at && answer->bars[at - 1].share < bar.share; at--)
        if (at < most)
            answer->bars[at] = answer->bars[at - 1];
    if (at < most)
        answer->bars[at] = bar;
}

static hl_ranked func_bar(const char *pipeline, const char *func, double share) {
    hl_ranked bar = {.pipeline = pipeline, .func = func, .share = share, .colour = HL_COLOUR_ACCENT};
    bar.figure = hl_share_text(isfinite(share) ? share : 0);
    SET_TEXT(bar.label, "%s", func);
    return bar;
}

/* The one that the Profile panel shows, or NULL. */
static const hl_profile_pipeline *profiled(const hl_app *app) {
    const hl_panels *panels = app->panels;
    return hl_panels_has_profile(panels) ? &panels->profile.pipelines.items[panels->profile_panel.pipeline] : NULL;
}

static const hl_report *reported(const hl_app *app) {
    return app->panels->report.packets ? &app->panels->report.report : NULL;
}

/* Why there is no report of a trace. */
static const char *report_excuse(const hl_app *app) {
    if (app->panels->report.job)
        return "Analysing the trace…";
    return hl_report_is_quick(app) ? "This shows once a run is over. Click to analyse what has come so far."
                                   : "The trace is large, so it is analysed only on request. Click to begin.";
}

/* ---- Where the time goes ---- */

static void rank_sampled(hl_answer *answer, const hl_sampled_pipeline *pipeline, hl_ranked bar, hl_sampled part) {
    hl_shown_share share = hl_sampled_share(part, pipeline->work);
    bar.share = share.fraction;
    bar.figure = share.text;
    rank(answer, HL_OVERVIEW_LINES, bar);
}

static void time_by_samples(const hl_app *app, const hl_sampled_pipeline *pipeline, hl_answer *answer) {
    answer->tip = "The Funcs with the most processor time, each with those inlined into it.";
    if (pipeline->run_time)
        SET_TEXT(answer->note, "%s %s%s%s", hl_duration_text((double)pipeline->run_time).text,
                 pipeline->of_one_run ? "in the picked run" : "a run", app->sampled->untraced > 1 ? " of " : "",
                 app->sampled->untraced > 1 ? pipeline->name : "");
    for (size_t i = 0; i < pipeline->funcs.count; i++) {
        const hl_sampled_func *func = &app->sampled->funcs.items[pipeline->funcs.items[i]];
        hl_ranked bar = func_bar(pipeline->name, func->name, 0);
        bar.colour = hl_app_func_colour(app, func->name);
        rank_sampled(answer, pipeline, bar, func->own);
    }
    rank_sampled(answer, pipeline, (hl_ranked){"set-up and freeing", .colour = HL_COLOUR_NO_FUNC},
                 pipeline->times->setup);
    rank_sampled(answer, pipeline, (hl_ranked){"no known Func", .colour = HL_COLOUR_NO_FUNC},
                 pipeline->times->unattributed);
    if (!answer->bar_count)
        SET_TEXT(answer->words, "No sample fell in it. Run the pipeline more often, or on more data.");
}

static void time_by_profile(const hl_profile_pipeline *pipeline, hl_answer *answer) {
    answer->tip = "The Funcs with the most time in an untraced run, from the profile.";
    SET_TEXT(answer->note, "%s a run, untraced", hl_duration_text(pipeline->cost.time).text);
    for (size_t i = 0; i < pipeline->entries.count; i++) {
        const hl_profile_entry *entry = &pipeline->entries.items[i];
        hl_ranked bar = func_bar(pipeline->name, entry->name, hl_profile_share(pipeline, entry->cost.time));
        bar.func = hl_profile_is_func(entry) ? bar.func : NULL;
        rank(answer, HL_OVERVIEW_LINES, bar);
    }
    if (!answer->bar_count)
        SET_TEXT(answer->words, "No Func was sampled. Run the pipeline more often, or on more data.");
}

static void work_by_trace(const hl_app *app, hl_answer *answer) {
    const hl_report *report = reported(app);
    answer->title = "Where the work goes";
    answer->tip = "A trace has no true times, so this is each Func's share of the stores and of the loads made for "
                  "them. For times, add --measure to hlive run.";
    for (size_t i = 0; report && i < report->rows.count; i++) {
        const hl_row *row = &report->rows.items[i];
        rank(answer, HL_OVERVIEW_LINES, func_bar(row->pipeline, row->name, row->figures[HL_FIGURE_WORK_SHARE]));
    }
    SET_TEXT(answer->note, "by %s", answer->bar_count ? "loads and stores" : "stores so far");
    if (answer->bar_count)
        return;
    uint64_t stores = 0;
    for (size_t i = 0; i < app->model->funcs.count; i++)
        stores += app->model->funcs.items[i]->figures.stores;
    for (size_t i = 0; stores && i < app->model->funcs.count; i++) {
        const hl_func *func = app->model->funcs.items[i];
        rank(answer, HL_OVERVIEW_LINES,
             func_bar(func->pipeline, func->name, (double)func->figures.stores / (double)stores));
    }
    if (!stores)
        SET_TEXT(answer->words, "%s",
                 report ? "No store was traced. Use --trace all." : "Nothing has been stored yet.");
}

void hl_answer_time(const hl_app *app, hl_answer *answer) {
    answer->title = "Where the time goes";
    if (hl_chosen_untraced(app))
        time_by_samples(app, hl_chosen_untraced(app), answer);
    else if (profiled(app))
        time_by_profile(profiled(app), answer);
    else
        work_by_trace(app, answer);
}

/* ---- Which threads idle ---- */

/* Names the Func during which the other threads lose the most time. */
static void blame_func(const hl_app *app, const hl_sampled_pipeline *pipeline, hl_answer *answer) {
    const hl_sampled_func *worst = NULL;
    double most = 0, threads = (double)pipeline->all->threads;
    for (size_t i = 0; i < pipeline->funcs.count; i++) {
        const hl_sampled_func *func = &app->sampled->funcs.items[pipeline->funcs.items[i]];
        double lost = fmax((double)func->own.elapsed * threads - (double)func->own.time, 0);
        if (lost > most) {
            most = lost;
            worst = func;
        }
    }
    double all = (double)pipeline->work.elapsed * threads - (double)pipeline->work.time;
    if (worst && all > 0 && most >= LITTLE * threads * (double)pipeline->work.elapsed)
        SET_TEXT(answer->words, "%s of that is while %s is computed.", hl_share_text(fmin(most / all, 1)).text,
                 worst->name);
}

static void threads_by_samples(const hl_app *app, const hl_sampled_pipeline *pipeline, hl_answer *answer) {
    const hl_timed_pipeline *all = pipeline->all;
    answer->tip = "The threads that have no work, or wait for others, for the most of the time in which a run is "
                  "under way. The timeline has every thread.";
    if (all->threads <= 1) {
        SET_TEXT(answer->words, "%s",
                 !all->threads ? "This shows once a run has ended."
                 : all->tasks  ? "One thread does all the work, though there are parallel loops."
                               : "One thread does all the work: no parallel loop was seen.");
        return;
    }
    blame_func(app, pipeline, answer);
    double present = 0, busy = 0;
    size_t count = 0;
    for (uint32_t i = 0; i < app->times->threads.count; i++) {
        const hl_timed_thread *thread = &app->times->threads.items[i];
        if (!thread->present)
            continue;
        count++;
        present += (double)thread->present;
        busy += (double)HL_MIN(thread->busy, thread->present);
        hl_ranked bar = {.share = hl_thread_idle_share(thread), .colour = hl_colour_thread(i)};
        bar.figure = hl_share_text(bar.share);
        SET_TEXT(bar.label, "thread %d", thread->ids.tid);
        rank(answer, HL_OVERVIEW_LINES - (answer->words[0] != 0), bar);
    }
    if (count)
        SET_TEXT(answer->note, "%zu threads, idle %s of the time", count, hl_share_text(1 - busy / present).text);
    if (!answer->bar_count)
        SET_TEXT(answer->words, "No thread is ever idle.");
}

static void threads_by_profile(const hl_profile_pipeline *pipeline, hl_answer *answer) {
    double most = pipeline->cost.threads;
    for (size_t i = 0; i < pipeline->entries.count; i++)
        most = fmax(most, pipeline->entries.items[i].cost.threads);
    answer->tip = "A profile does not tell threads apart. These are the Funcs that take the most time with the fewest "
                  "threads, each with its average number.";
    if (most < 1.25) {
        SET_TEXT(answer->words, "%s",
                 most > 0 ? "In the profile, one thread does all or nearly all the work."
                          : "The profile has no samples to tell by.");
        return;
    }
    SET_TEXT(answer->note, "%.1f at work, on average", pipeline->cost.threads);
    for (size_t i = 0; i < pipeline->entries.count; i++) {
        const hl_profile_entry *entry = &pipeline->entries.items[i];
        double lost = hl_profile_share(pipeline, entry->cost.time) * (1 - entry->cost.threads / most);
        if (!hl_profile_is_func(entry) || !(entry->cost.threads > 0) || lost < LITTLE / 5)
            continue;
        hl_ranked bar = func_bar(pipeline->name, entry->name, lost);
        SET_TEXT(bar.figure.text, "%.1f threads", entry->cost.threads);
        rank(answer, HL_OVERVIEW_LINES, bar);
    }
    if (!answer->bar_count)
        SET_TEXT(answer->words, "All Funcs keep about as many threads at work.");
}

static void threads_by_report(const hl_report *report, hl_answer *answer) {
    answer->tip = "The Funcs that leave threads idle for the most work: those that are serial, and those whose tasks "
                  "are uneven. It goes by loads and stores, as a trace has no true times.";
    if (isnan(report->totals[HL_FIGURE_SERIAL_SHARE])) {
        SET_TEXT(answer->words, "This trace cannot tell. One that hlive records with --trace all can.");
        return;
    }
    if (report->totals[HL_FIGURE_SERIAL_SHARE] >= 1) {
        SET_TEXT(answer->words, "One thread does all the work: no parallel loop was seen.");
        return;
    }
    SET_TEXT(answer->note, "%.0f at work; %s of the work is serial", report->totals[HL_FIGURE_THREADS],
             hl_share_text(report->totals[HL_FIGURE_SERIAL_SHARE]).text);
    for (size_t i = 0; i < report->rows.count; i++) {
        const hl_row *row = &report->rows.items[i];
        double serial = row->figures[HL_FIGURE_SERIAL_SHARE], idle = row->figures[HL_FIGURE_IDLE_SHARE];
        double worse = fmax(serial, idle);
        hl_ranked bar = func_bar(row->pipeline, row->name, worse * row->figures[HL_FIGURE_WORK_SHARE]);
        if (!(worse >= LITTLE && bar.share >= LITTLE / 5))
            continue;
        SET_TEXT(bar.figure.text, "%.8s %s", hl_share_text(worse).text, worse == serial ? "serial" : "idle");
        rank(answer, HL_OVERVIEW_LINES, bar);
    }
    if (!answer->bar_count)
        SET_TEXT(answer->words, "%s",
                 report->totals[HL_FIGURE_THREADS] > 1
                     ? "Its parallel loops have enough tasks, of even size."
                     : "One thread does all the work, though there are parallel loops.");
}

void hl_answer_threads(const hl_app *app, hl_answer *answer) {
    const hl_report *report = reported(app);
    answer->title = "Idle threads";
    if (hl_chosen_untraced(app)) {
        threads_by_samples(app, hl_chosen_untraced(app), answer);
    } else if (profiled(app) && (!app->model || profiled(app)->cost.threads > 0)) {
        threads_by_profile(profiled(app), answer);
    } else if (report) {
        threads_by_report(report, answer);
    } else {
        answer->tip = "It comes from the report of the trace.";
        answer->lead = HL_LEADS_TO_REPORT;
        SET_TEXT(answer->words, "%s", report_excuse(app));
    }
}

/* ---- What to try first ---- */

static void point_at_hottest_loop(const hl_sampled_pipeline *pipeline, hl_answer *answer) {
    int hottest = 0;
    for (int i = 1; (size_t)i < pipeline->places.count; i++)
        hottest = pipeline->places.items[i].time > pipeline->places.items[hottest].time ? i : hottest;
    if (!hottest) {
        SET_TEXT(answer->words, "%s", hl_no_findings_text(pipeline));
        return;
    }
    answer->lead = HL_LEADS_TO_LOOP;
    answer->place = hottest;
    SET_TEXT(answer->words,
             "%s Read the assembly of the hottest loop, %.200s (%s), by clicking here; or let hlive tune try other "
             "schedules.",
             hl_no_findings_text(pipeline), pipeline->map->places.items[hottest].name,
             hl_sampled_share(pipeline->places.items[hottest], pipeline->work).text.text);
}

void hl_answer_advice(const hl_app *app, hl_answer *answer) {
    const hl_findings_panel *panel = &app->panels->findings;
    const hl_sampled_pipeline *pipeline = hl_chosen_untraced(app);
    const hl_report *report = reported(app);
    const hl_advice *advice = report ? &report->findings : panel->has_advice ? &panel->advice : NULL;
    advice = !advice && panel->measured.count ? &panel->measured : advice;
    answer->title = "Try first";
    answer->tip = "The finding whose fix should save the most. Wrong values come before any slowness.";
    answer->lead = app->model ? HL_LEADS_TO_REPORT : HL_LEADS_NOWHERE;
    if (advice && advice->count) {
        char *where = hl_finding_where(answer->finding = &advice->items[0]);
        if (advice->count > 1)
            SET_TEXT(answer->note, "of %zu findings: %s", advice->count, where);
        else
            SET_TEXT(answer->note, "%s", where);
        free(where);
    } else if (pipeline && advice) {
        point_at_hottest_loop(pipeline, answer);
    } else if (pipeline) {
        SET_TEXT(answer->words, "Looking for findings…");
    } else if (app->panels->profile.findings && (report || !app->model)) {
        SET_TEXT(answer->words, "No findings: nothing that hlive looks for would save 5%%. hlive tune tries other "
                                "schedules.");
    } else if (report) {
        SET_TEXT(answer->words, "No figure of this trace stands out. hlive profile looks at the program's loops and "
                                "machine code too, and hlive tune tries other schedules.");
    } else if (app->model) {
        SET_TEXT(answer->words, "%s", report_excuse(app));
    } else {
        SET_TEXT(answer->words, "This profile has no findings. Run the program under hlive profile, which looks at "
                                "its loops and machine code too.");
    }
}
