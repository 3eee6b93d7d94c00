/* The three answers that a page leads with, and the list of findings. */
#include "monitor/analysis/advice/print.h"
#include "monitor/export/html/sections.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_BARS = 7 };

static void begin_card(hl_page *page, const hl_subject *subject, const char *question) {
    hl_html(page->out, "<article><h2>%s%s%s</h2>", question, subject->label ? " · " : "",
            subject->label ? subject->label : "");
}

static int largest_share_first(const void *left, const void *right) {
    const hl_shown_func *a = left, *b = right;
    return a->share != b->share ? (a->share < b->share ? 1 : -1) : strcmp(a->name, b->name);
}

static void put_func_bars(hl_page *page, const hl_shown_pipeline *pipeline) {
    size_t count = pipeline->funcs.count, shown = 0;
    hl_shown_func *funcs = hl_memdup(pipeline->funcs.items, count * sizeof *funcs);
    qsort(funcs, count, sizeof *funcs, largest_share_first);
    double rest = 0, outside = pipeline->basis == HL_BY_SAMPLES;
    for (size_t i = 0; i < count; i++) {
        rest += i < MOST_BARS ? 0 : funcs[i].share;
        outside -= funcs[i].share;
    }
    double longest = fmax(count ? funcs[0].share : 0, fmax(rest, outside));
    hl_html(page->out, "<div class=\"bars\">");
    for (; shown < HL_MIN(count, MOST_BARS) && funcs[shown].share > 0; shown++)
        hl_page_bar(page, funcs[shown].name, hl_page_colour(page, funcs[shown].name), funcs[shown].share / longest,
                    hl_share_text(funcs[shown].share).text);
    if (rest > 0)
        hl_page_bar(page, "(other Funcs)", HL_COLOUR_NO_FUNC, rest / longest, hl_share_text(rest).text);
    if (outside >= 0.005)
        hl_page_bar(page, "(in no Func)", HL_COLOUR_NO_FUNC, outside / longest, hl_share_text(outside).text);
    hl_html(page->out, "</div>");
    free(funcs);
}

static void put_sampling(hl_page *page, const hl_timed_pipeline *timed) {
    hl_html(page->out, "<p>");
    if (timed->warm.count)
        hl_html(page->out, "The median of %s warm run%s.", hl_count_text(timed->warm.count).text,
                timed->warm.count == 1 ? "" : "s");
    else if (timed->cold)
        hl_html(page->out, "One cold run; <code>--repeat</code> times warm ones.");
    hl_html(page->out, " Shares of the time on the clock, from %s sample%s%s.</p>",
            hl_count_text(timed->work.samples).text, timed->work.samples == 1 ? "" : "s",
            timed->work.samples < HL_ENOUGH_SAMPLES ? ": too few to rely on" : "");
}

void hl_card_of_time(hl_page *page, const hl_subject *subject) {
    const hl_shown_pipeline *pipeline = subject->pipelines.items;
    begin_card(page, subject, "Where the time goes");
    if (pipeline && pipeline->time > 0)
        hl_html(page->out, "<p class=\"answer\"><b>%s</b> a run</p>", hl_duration_text(pipeline->time).text);
    else
        hl_html(page->out, "<p class=\"answer\"><b>Not timed</b></p>");
    if (pipeline && pipeline->basis)
        put_func_bars(page, pipeline);
    if (pipeline && pipeline->basis == HL_BY_SAMPLES)
        put_sampling(page, pipeline->summary->timed);
    else if (pipeline && pipeline->basis == HL_BY_WORK)
        hl_page_missing(page, "These are shares of the loads and stores. For shares of the time:", page->to_trace);
    else if (!pipeline || !pipeline->basis)
        hl_page_missing(page, "There are no samples. To get them:", HL_TO_SAMPLE);
    if (pipeline && subject->pipelines.count > 1)
        hl_html(page->out, "<p>This is <code>%s</code>, of %zu pipelines.</p>", pipeline->name,
                subject->pipelines.count + subject->left_out);
    hl_html(page->out, "</article>\n");
}

typedef struct thread_load {
    size_t number; /* As in the timeline. */
    double idle;
} thread_load;

static int idlest_first(const void *left, const void *right) {
    const thread_load *a = left, *b = right;
    return a->idle != b->idle ? (a->idle < b->idle ? 1 : -1) : (a->number > b->number) - (a->number < b->number);
}

static void put_thread_bars(hl_page *page, thread_load *threads, size_t count) {
    if (count > MOST_BARS + 1)
        qsort(threads, count, sizeof *threads, idlest_first);
    hl_html(page->out, "<div class=\"bars threads\">");
    for (size_t i = 0; i < HL_MIN(count, MOST_BARS + 1); i++) {
        char *name = hl_format("thread %zu", threads[i].number);
        char *figure = hl_format("%s idle", hl_share_text(threads[i].idle).text);
        hl_page_bar(page, name, HL_COLOUR_USED, 1 - threads[i].idle, figure);
        free(figure);
        free(name);
    }
    hl_html(page->out, "</div>");
    if (count > MOST_BARS + 1)
        hl_html(page->out, "<p>These are the idlest.</p>");
}

static void put_idleness(hl_page *page, const hl_typical_run *run) {
    thread_load *threads = hl_alloc(run->busy.count, sizeof *threads);
    size_t count = 0;
    double idle = 0, share;
    for (size_t i = 0; i < run->busy.count; i++) {
        if (!run->busy.items[i])
            continue;
        threads[count] = (thread_load){count + 1, 1 - HL_MIN(hl_share_of(run->busy.items[i], run->total_time), 1)};
        idle += threads[count++].idle;
    }
    if (count > 1) {
        hl_html(page->out, "<p class=\"answer\"><b>%s idle</b> over %zu threads</p>",
                hl_share_text(idle / (double)count).text, count);
        put_thread_bars(page, threads, count);
        const char *cause = hl_idle_cause(&run->idle, &share);
        if (cause && idle / (double)count >= HL_LEAST_SAVING)
            hl_html(page->out, "<p>%s of the idling is while <code>%s</code> is being computed.</p>",
                    hl_share_text(share).text, cause);
    } else {
        hl_html(page->out, "<p class=\"answer\"><b>One thread</b> does it all</p>"
                           "<p>No other thread had any work, so all other processors idle.</p>");
    }
    if (run->kept.rank == HL_RANK_TRACED)
        hl_page_missing(page, "This is a traced run, which is far slower. For the real thing:", HL_TO_SAMPLE);
    free(threads);
}

void hl_card_of_threads(hl_page *page, const hl_subject *subject) {
    begin_card(page, subject, "Which threads idle");
    if (subject->pipelines.count && subject->pipelines.items[0].run) {
        const hl_shown_pipeline *pipeline = subject->pipelines.items;
        put_idleness(page, pipeline->run);
        if (pipeline->summary->timed->tallied_tasks)
            hl_html(page->out, "<p>%s tasks came too fast to follow. They count for the thread that launched them.</p>",
                    hl_count_text(pipeline->summary->timed->tallied_tasks).text);
    } else {
        hl_html(page->out, "<p class=\"answer\"><b>Not known</b></p>");
        hl_page_missing(page, "No whole run was seen with its times. To get one:", HL_TO_SAMPLE);
    }
    hl_html(page->out, "</article>\n");
}

static void put_advice(hl_page *page, const hl_advice_finding *finding) {
    hl_html(page->out, "<p class=\"message\">%s</p>", finding->message);
    if (finding->fix_text)
        hl_page_fix(page, finding->fix_text);
}

static bool has_evidence(const hl_subject *subject) {
    return (subject->report && subject->report->rows.count) ||
           (subject->pipelines.count && hl_shown_statement(subject->pipelines.items));
}

void hl_card_of_advice(hl_page *page, const hl_subject *subject) {
    const hl_advice_finding *first = subject->findings->count ? subject->findings->items : NULL;
    begin_card(page, subject, "What to try first");
    if (first) {
        hl_html(page->out, "<p class=\"answer\"><b>%s</b> %s%s</p>", first->func ? first->func : first->pipeline,
                first->saving > 1 ? "has wrong values" : hl_share_text(first->time_share).text,
                first->saving > 1 ? "" : " at stake");
        put_advice(page, first);
    } else {
        hl_html(page->out, "<p class=\"answer\"><b>No findings</b></p>");
        if (has_evidence(subject))
            hl_page_missing(page, "Nothing that hlive looks for stands out. To try other schedules:",
                            "hlive tune -o page.html -- PROGRAM");
        else
            hl_page_missing(page, "They need the pipeline's statement, or a trace:", page->to_trace);
    }
    hl_html(page->out, "</article>\n");
}

static void put_list(hl_page *page, const hl_subject *subject) {
    hl_html(page->out, "<ol class=\"findings\">");
    for (size_t i = 0; i < subject->findings->count; i++) {
        const hl_advice_finding *finding = &subject->findings->items[i];
        char *where = hl_finding_where(finding);
        if (subject->pipelines.count > 1)
            hl_append(&where, ", of the pipeline %s", finding->pipeline);
        hl_html(page->out, "<li style=\"border-color:#%06x\"><p><b>%s</b> %s</p>", hl_page_colour(page, finding->func),
                finding->kind, where);
        put_advice(page, finding);
        if (finding->fix_python)
            hl_html(page->out, "<details><summary>As Python to paste</summary><pre class=\"fix\">%s</pre></details>",
                    finding->fix_python);
        hl_html(page->out, "</li>\n");
        free(where);
    }
    hl_html(page->out, "</ol>\n");
}

void hl_put_findings(hl_page *page, const hl_subject *subjects, size_t count) {
    size_t findings = 0;
    for (size_t i = 0; i < count; i++)
        findings += subjects[i].findings ? subjects[i].findings->count : 0;
    if (!findings)
        return;
    hl_page_section(page, "Findings");
    hl_html(page->out, "<div class=\"beside\">");
    for (const hl_subject *subject = subjects; subject < subjects + count; subject++) {
        if (!subject->findings)
            continue;
        hl_html(page->out, "<div>");
        if (subject->label)
            hl_html(page->out, "<h3>%s%s</h3>", subject->label, subject->findings->count ? "" : ": none");
        put_list(page, subject);
        hl_html(page->out, "</div>");
    }
    hl_html(page->out, "</div>\n");
}
