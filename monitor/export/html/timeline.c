/* The threads' timeline: a row for each thread, over one run. */
#include "monitor/export/html/sections.h"

#include <math.h>
#include <stdlib.h>

/* Stints that are shorter than a column are merged. */
enum { MOST_COLUMNS = 2000, ALL_COLUMNS = 8000, LEAST_COLUMNS = 30, MOST_ROWS = 128 };

/* One stint, or neighbours that have been merged. */
typedef struct block {
    uint64_t begin, end, busy, longest;
    size_t count;
    const char *func; /* Of the longest. */
} block;

static void put_block(hl_page *page, const block *it, uint64_t span) {
    if (!it->count)
        return;
    const char *name = it->func ? it->func : "(no known Func)";
    double width = hl_share_of(it->end - it->begin, span), cover = hl_share_of(it->busy, it->end - it->begin);
    hl_html(page->out, "<i style=\"left:%.3f%%;width:%.3f%%;background:#%06x", 100 * hl_share_of(it->begin, span),
            100 * width, hl_page_colour(page, it->func));
    if (cover < 0.9)
        hl_html(page->out, ";opacity:%.2f", HL_MAX(cover, 0.15));
    hl_html(page->out, "\" title=\"%s: %s", name, hl_duration_text((double)it->busy).text);
    if (it->count > 1)
        hl_html(page->out, " in %zu pieces, perhaps of other Funcs too", it->count);
    hl_html(page->out, "\">%s</i>", width > 0.008 * (double)strlen(name) ? name : "");
}

static void put_row(hl_page *page, const hl_run_stints *run, uint32_t thread, uint64_t span, uint64_t column) {
    block pending = {0};
    hl_html(page->out, "<div class=\"row\"><u style=\"width:%.3f%%\"></u>", 100 * hl_share_of(run->duration, span));
    for (const hl_stint *stint = run->stints.items; stint < run->stints.items + run->stints.count; stint++) {
        if (stint->thread != thread)
            continue;
        uint64_t length = stint->end - stint->begin;
        bool is_small = pending.end - pending.begin < column, is_near = stint->begin - pending.end < column;
        bool continues = stint->func == pending.func && stint->begin - pending.end < column / 4;
        if (!pending.count || !(continues || (is_near && (is_small || length < column / 4)))) {
            put_block(page, &pending, span);
            pending = (block){.begin = stint->begin};
        }
        pending.func = length > pending.longest ? stint->func : pending.func;
        pending.longest = HL_MAX(pending.longest, length);
        pending.end = stint->end;
        pending.busy += length;
        pending.count++;
    }
    put_block(page, &pending, span);
    hl_html(page->out, "</div>\n");
}

/* The step is 1, 2 or 5 times a power of ten. */
static void put_axis(hl_page *page, double span) {
    double step = pow(10, floor(log10(span / 5)));
    step *= span / step > 25 ? 5 : span / step > 10 ? 2 : 1;
    hl_html(page->out, "<div class=\"axis\">");
    for (int i = 0; i * step < 0.95 * span; i++)
        hl_html(page->out, "<span style=\"left:%.3f%%\">%s</span>", 100 * i * step / span,
                i ? hl_duration_text(i * step).text : "0");
    hl_html(page->out, "</div>");
}

static void put_caption(hl_page *page, const hl_typical_run *run, size_t threads) {
    static const char *const sorts[] = {
        [HL_RANK_TRACED] = "A traced run", [HL_RANK_COLD] = "The first run", [HL_RANK_WARM] = "A typical warm run"};
    hl_html(page->out, "<p>%s, %s %s. Dark red is idle time. %s", sorts[run->kept.rank],
            run->kept.cut_short ? "for its first" : "which took", hl_duration_text((double)run->kept.duration).text,
            run->kept.rank == HL_RANK_TRACED
                ? "Colours are the Funcs being produced."
                : "A colour is the Func of a sample, or else of the parallel loop; grey has neither.");
    if (threads > MOST_ROWS)
        hl_html(page->out, " These are the first %d of %zu threads.", MOST_ROWS, threads);
    hl_html(page->out, "</p>\n");
}

void hl_put_timeline(hl_page *page, const hl_shown_pipeline *pipeline, uint64_t span) {
    const hl_typical_run *run = pipeline->run;
    if (!run) {
        hl_page_missing(page, "A timeline needs a whole run with its times. To get one:", HL_TO_SAMPLE);
        return;
    }
    size_t threads = 0;
    hl_html(page->out, "<div>");
    hl_page_switch(page, (const char *const[]){"Whole", "4×", "16×", NULL});
    hl_html(page->out, "<div class=\"timeline\"><div class=\"names\">");
    for (size_t i = 0; i < run->busy.count; i++)
        if (run->busy.items[i] && ++threads <= MOST_ROWS)
            hl_html(page->out, "<div>thread %zu</div>", threads);
    hl_html(page->out, "</div><div class=\"scroll\"><div class=\"rows\">");
    size_t columns = ALL_COLUMNS / page->views / HL_MAX(threads, 1);
    columns = HL_MAX(HL_MIN(columns, MOST_COLUMNS), LEAST_COLUMNS);
    put_axis(page, (double)span);
    for (size_t i = 0, rows = 0; i < run->busy.count; i++)
        if (run->busy.items[i] && ++rows <= MOST_ROWS)
            put_row(page, &run->kept, (uint32_t)i, span, run->kept.duration / columns);
    hl_html(page->out, "</div></div></div></div>");
    put_caption(page, run, threads);
}
