/* The sections that every page has, and the pages of `profile` and `report`, which have little else. */
#include "monitor/export/html/sections.h"

#include "monitor/analysis/advice/print.h"
#include "monitor/analysis/report/print.h"

enum { MOST_RATIO = 16 }; /* That of the timeline's closest zoom. */

typedef enum view { THREADS, NEST, GRAPH, PICTURES, VIEW_COUNT } view;

static void put_view(hl_page *page, view which, const hl_subject *subject, const hl_shown_pipeline *pipeline,
                     uint64_t span) {
    hl_html(page->out, "<div class=\"view\">");
    if (subject->label || subject->pipelines.count > 1)
        hl_html(page->out, "<h3>%s <code>%s</code></h3>", subject->label ? subject->label : "", pipeline->name);
    if (which == THREADS) {
        uint64_t own = pipeline->run ? pipeline->run->kept.duration : span;
        hl_put_timeline(page, pipeline, span > MOST_RATIO * own ? own : span);
    } else if (which == NEST) {
        hl_put_nest(page, subject, pipeline);
        hl_put_statement(page, pipeline);
    } else if (which == GRAPH) {
        hl_put_graph(page, pipeline);
    } else {
        hl_put_pictures(page, subject, pipeline);
    }
    hl_html(page->out, "</div>\n");
}

/* The same view of each subject's pipeline of that rank. Timelines lie one above the other, on one scale unless
 * the shorter would then vanish. */
static void put_beside(hl_page *page, view which, const hl_subject *subjects, size_t count, size_t rank) {
    uint64_t span = 1;
    for (size_t i = 0; i < count; i++)
        if (rank < subjects[i].pipelines.count && subjects[i].pipelines.items[rank].run)
            span = HL_MAX(span, subjects[i].pipelines.items[rank].run->kept.duration);
    hl_html(page->out, "<div class=\"%s\">", which == THREADS ? "" : "beside");
    for (size_t i = 0; i < count; i++)
        if (rank < subjects[i].pipelines.count)
            put_view(page, which, &subjects[i], &subjects[i].pipelines.items[rank], span);
    hl_html(page->out, "</div>\n");
}

void hl_put_views(hl_page *page, const hl_subject *subjects, size_t count, size_t side_by_side) {
    static const char *const titles[VIEW_COUNT] = {"Threads", "Loop nest", "Graph", "Pictures"};
    size_t ranks = 0;
    page->views = 0;
    for (size_t i = 0; i < count; i++) {
        page->views += subjects[i].pipelines.count;
        ranks = HL_MAX(ranks, subjects[i].pipelines.count);
    }
    for (view which = THREADS; ranks && which < VIEW_COUNT; which++) {
        hl_page_section(page, titles[which]);
        for (size_t first = 0; first < count; first += side_by_side)
            for (size_t rank = 0; rank < ranks; rank++)
                put_beside(page, which, subjects + first, side_by_side, rank);
    }
}

static void put_note(hl_page *page, const hl_subject *subject, const char *note) {
    hl_html(page->out, "<p class=\"note\">%s%s%s</p>\n", subject->label ? subject->label : "",
            subject->label ? ": " : "", note);
}

void hl_put_notes(hl_page *page, const hl_subject *subject) {
    for (size_t i = 0; subject->report && i < subject->report->notes.count; i++)
        put_note(page, subject, subject->report->notes.items[i]);
    bool is_sampled = subject->pipelines.count && subject->pipelines.items[0].basis == HL_BY_SAMPLES;
    for (size_t i = 0; (is_sampled || !subject->report) && i < subject->summary.notes.count; i++)
        put_note(page, subject, subject->summary.notes.items[i]);
    if (subject->left_out)
        put_note(page, subject, "Only the costliest pipelines are drawn.");
}

static void put_single_page(hl_page *page, const char *command, const hl_report *report) {
    if (!page)
        return;
    hl_subject subject;
    hl_subject_init(&subject, NULL, page->digests[0], page->digests[1], report);
    const char *name = subject.pipelines.count ? subject.pipelines.items[0].name : "";
    hl_page_heading(page, command, *name ? name : "No named pipeline", subject.digest->command);
    hl_html(page->out, "<div class=\"cards\">");
    hl_card_of_time(page, &subject);
    hl_card_of_threads(page, &subject);
    hl_card_of_advice(page, &subject);
    hl_html(page->out, "</div>\n");
    hl_put_findings(page, &subject, 1);
    hl_put_views(page, &subject, 1, 1);
    hl_page_section(page, "Details");
    hl_put_notes(page, &subject);
    hl_printout printout;
    if (report && report->rows.count)
        hl_report_print(report, hl_printout_begin(&printout));
    else
        hl_print_profile(&subject.summary, hl_printout_begin(&printout));
    hl_printout_end(&printout, page);
    hl_subject_fini(&subject);
}

void hl_page_of_profile(hl_page *page) {
    put_single_page(page, "profile", NULL);
}

void hl_page_of_report(hl_page *page, const hl_report *report) {
    put_single_page(page, "report", report);
}
