/* The page of `diff`. */
#include "monitor/analysis/diff/compare_print.h"
#include "monitor/analysis/diff/nest_diff.h"
#include "monitor/export/html/sections.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_FUNCS = 4, CONTEXT = 3, MOST_ROWS = 600 };

static void put_change(hl_page *page, const char *name, hl_colour colour, const double times[2], double longest) {
    for (int side = 0; side < 2; side++) {
        bool has_time = !isnan(times[side]);
        char *figure = hl_format("%s in %c", has_time ? hl_duration_text(times[side]).text : "none", "AB"[side]);
        hl_page_bar(page, side ? "" : name, colour, has_time ? times[side] / longest : 0, figure);
        free(figure);
    }
}

static void put_time_card(hl_page *page, const hl_timing *timing) {
    hl_html(page->out, "<article><h2>Where the time changed</h2>");
    if (!timing->known) {
        hl_html(page->out, "<p class=\"answer\"><b>Not timed</b></p>");
        hl_page_missing(page, "To compare times, make both recordings with:", "hlive profile -o FILE.hlive -- PROGRAM");
        hl_html(page->out, "</article>\n");
        return;
    }
    double a = timing->sides[0]->time, b = timing->sides[1]->time;
    if (timing->within_noise)
        hl_html(page->out, "<p class=\"answer\"><b>No change</b> beyond the noise of %.0f%%</p>",
                100 * (timing->noise - 1));
    else
        hl_html(page->out, "<p class=\"answer\"><b class=\"%s\">B is %.2f×</b> %s</p>", b > a ? "bad" : "good",
                b > a ? b / a : a / b, b > a ? "slower" : "as fast");
    hl_html(page->out, "<div class=\"bars\">");
    put_change(page, "(a run)", HL_COLOUR_NO_FUNC, (double[]){a, b}, fmax(a, b));
    for (size_t i = 0; i < HL_MIN(timing->funcs.count, MOST_FUNCS); i++) {
        const hl_func_timing *func = &timing->funcs.items[i];
        put_change(page, func->name, hl_page_colour(page, func->name), func->time, fmax(a, b));
    }
    hl_html(page->out, "</div></article>\n");
}

static void put_verdict(hl_page *page, const hl_comparison *comparison, const hl_gate *gates, size_t gate_count) {
    static const char *const classes[] = {
        [HL_OUTPUTS_AGREE] = "good", [HL_OUTPUTS_DIFFER] = "bad", [HL_OUTPUTS_UNKNOWN] = ""};
    hl_html(page->out, "<p class=\"verdict %s\">%s</p>", classes[comparison->verdict], comparison->summary);
    for (size_t i = 0; i < gate_count; i++) {
        char *text = hl_gate_text(&gates[i]);
        hl_html(page->out, "<p class=\"verdict %s\">%s</p>", gates[i].passed ? "good" : "bad", text);
        free(text);
    }
}

static bool differs(const hl_nest_diff_row *row) {
    return row->changed || !row->text[0] || !row->text[1];
}

static bool is_near_difference(const hl_nest_diff *diff, size_t index) {
    for (size_t i = index - HL_MIN(index, CONTEXT); i <= index + CONTEXT && i < diff->rows.count; i++)
        if (differs(&diff->rows.items[i]))
            return true;
    return false;
}

static void put_changed_rows(hl_page *page, const hl_nest_diff *diff) {
    size_t shown = 0, next = 0;
    hl_html(page->out, "<div class=\"changes\"><h3>A</h3><h3>B</h3>");
    for (size_t i = 0; i < diff->rows.count; i++) {
        const hl_nest_diff_row *row = &diff->rows.items[i];
        if (!is_near_difference(diff, i) || ++shown > MOST_ROWS)
            continue;
        if (i > next)
            hl_html(page->out, "<code>⋮</code><code>⋮</code>");
        for (int side = 0; side < 2; side++) {
            bool is_marked = row->text[side] && differs(row);
            hl_html(page->out, "<code class=\"%s\" style=\"--depth:%d\">%s</code>",
                    !is_marked ? ""
                    : side     ? "added"
                               : "removed",
                    HL_MIN(row->depth[side], 30), row->text[side] ? row->text[side] : "");
        }
        next = i + 1;
    }
    hl_html(page->out, "</div>");
    if (shown > MOST_ROWS)
        hl_html(page->out, "<p>%zu more rows are left out.</p>", shown - MOST_ROWS);
}

static void put_nest_diff(hl_page *page, const hl_compared sides[2]) {
    hl_nest_diff diff;
    hl_nest_diff_init(&diff, &sides[0], &sides[1]);
    hl_page_section(page, "What changed");
    hl_html(page->out, "<div class=\"view\">");
    if (diff.differences)
        put_changed_rows(page, &diff);
    else
        hl_html(page->out, "<p>The loop nests are the same.</p>");
    if (diff.implied)
        hl_html(page->out, "<p>They are as the traces imply them, with no serial loops.</p>");
    hl_html(page->out, "</div>\n");
    hl_nest_diff_fini(&diff);
}

void hl_page_of_diff(hl_page *page, const hl_comparison *comparison, const hl_gate *gates, size_t gate_count) {
    if (!page)
        return;
    const hl_compared *sides = comparison->sides;
    page->to_trace = "hlive record --measure -o FILE.hlive -- PROGRAM";
    hl_subject subjects[2];
    for (int i = 0; i < 2; i++)
        hl_subject_init(&subjects[i], i ? "B" : "A", page->digests[i], NULL, &sides[i].report);
    char *title = hl_format("%s (A) against %s (B)", sides[0].label, sides[1].label);
    hl_page_heading(page, "diff", title, NULL);
    free(title);
    put_verdict(page, comparison, gates, gate_count);
    hl_html(page->out, "<div class=\"cards\">");
    put_time_card(page, &comparison->timing);
    hl_card_of_threads(page, &subjects[1]);
    hl_card_of_advice(page, &subjects[1]);
    hl_html(page->out, "</div>\n");
    hl_put_mismatch(page, comparison);
    hl_put_findings(page, subjects, 2);
    put_nest_diff(page, sides);
    hl_put_views(page, subjects, 2, 2);
    hl_page_section(page, "Details");
    for (int i = 0; i < 2; i++) {
        hl_put_notes(page, &subjects[i]);
        hl_subject_fini(&subjects[i]);
    }
    hl_printout printout;
    hl_comparison_print(comparison, gates, gate_count, true, hl_printout_begin(&printout));
    hl_printout_end(&printout, page);
}
