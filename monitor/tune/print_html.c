/* The result of `tune`, as a page to share. */
#include "monitor/export/html/sections.h"
#include "monitor/tune/tune.h"

#include <stdlib.h>

static void put_time(hl_page *page, const char *name, hl_colour colour, uint64_t time, uint64_t longest) {
    hl_page_bar(page, name, colour, hl_share_of(time, longest), hl_duration_text((double)time).text);
}

static void put_gain(hl_page *page, const hl_tuned *tuned) {
    uint64_t longest = HL_MAX(tuned->before_ns, tuned->after_ns);
    for (size_t i = 0; i < tuned->yardsticks.count; i++)
        longest = HL_MAX(longest, tuned->yardsticks.items[i].ns);
    hl_html(page->out, "<article><h2>What tuning gains</h2>");
    if (*tuned->python)
        hl_html(page->out, "<p class=\"answer\"><b class=\"good\">%s×</b> as fast</p>",
                hl_brief_number(hl_share_of(tuned->before_ns, tuned->after_ns), 3).text);
    else
        hl_html(page->out, "<p class=\"answer\"><b>Nothing</b> that was tried is faster</p>");
    hl_html(page->out, "<div class=\"bars\">");
    put_time(page, "before", HL_COLOUR_NO_FUNC, tuned->before_ns, longest);
    put_time(page, "after", HL_COLOUR_UNUSED, tuned->after_ns, longest);
    for (size_t i = 0; i < tuned->yardsticks.count; i++)
        if (!tuned->yardsticks.items[i].failure)
            put_time(page, tuned->yardsticks.items[i].name, HL_COLOUR_USED, tuned->yardsticks.items[i].ns, longest);
    hl_html(page->out, "</div>");
    if (*tuned->python)
        hl_html(page->out, "<p>The noise allows %s× to %s×. The outputs %s.</p>", hl_brief_number(tuned->low, 3).text,
                hl_brief_number(tuned->high, 3).text,
                tuned->is_exact ? "are the same, bit for bit" : "agree but for rounding");
    hl_html(page->out, "</article>\n");
}

static void put_schedule(hl_page *page, const hl_tuned *tuned) {
    hl_html(page->out, "<article><h2>What to paste after the program's own schedule</h2><div>");
    hl_page_switch(page, (const char *const[]){"Python", "C++", NULL});
    hl_html(page->out,
            "<div><pre class=\"fix mode0\">%s</pre><pre class=\"fix mode1\">%s</pre></div></div></article>\n",
            tuned->python, tuned->cpp);
}

static void put_step(hl_page *page, const hl_tuned_step *step) {
    hl_html(page->out, "<li style=\"border-color:#%06x\"><p><b>%s</b> ", hl_page_colour(page, step->func), step->kind);
    if (step->failure)
        hl_html(page->out, "%s", step->failure);
    else
        hl_html(page->out, "%s× as fast", hl_brief_number(step->speedup, 3).text);
    hl_html(page->out, "</p><p class=\"message\">%s</p>", step->reason);
    hl_page_fix(page, step->fix);
    hl_html(page->out, "</li>\n");
}

static void put_steps(hl_page *page, const hl_tuned *tuned) {
    size_t i = 0;
    hl_html(page->out, "<ol class=\"findings\">");
    for (; i < tuned->steps.count && tuned->steps.items[i].kept; i++)
        put_step(page, &tuned->steps.items[i]);
    hl_html(page->out,
            "</ol><details class=\"more\"><summary>%zu that were tried and not kept</summary>"
            "<ol class=\"findings\">",
            tuned->steps.count - i);
    for (; i < tuned->steps.count; i++)
        put_step(page, &tuned->steps.items[i]);
    hl_html(page->out, "</ol></details>\n");
}

/* `subjects` are before and after. */
static void put_cards(hl_page *page, const hl_tuned *tuned, const hl_subject subjects[2]) {
    const hl_subject *latest = &subjects[subjects[1].digest != NULL];
    hl_html(page->out, "<div class=\"cards\">");
    put_gain(page, tuned);
    if (latest->digest)
        hl_card_of_threads(page, latest);
    if (*tuned->python)
        put_schedule(page, tuned);
    else if (latest->digest)
        hl_card_of_advice(page, latest);
    hl_html(page->out, "</div>\n");
}

static void put_pipeline_name(hl_page *page, const hl_tuning *tuning, const hl_tuned *tuned) {
    if (tuning->count > 1)
        hl_html(page->out, "<h3><code>%s</code></h3>", tuned->name);
}

static void put_details(hl_page *page, const hl_tuning *tuning) {
    hl_page_section(page, "Details");
    for (const hl_tuned *tuned = tuning->items; tuned < tuning->items + tuning->count; tuned++) {
        if (tuned->failure)
            hl_html(page->out, "<p class=\"note\"><code>%s</code> was not tuned: %s</p>", tuned->name, tuned->failure);
        for (size_t i = 0; i < tuned->notes.count; i++)
            hl_html(page->out, "<p class=\"note\">%s</p>", tuned->notes.items[i]);
    }
    hl_printout printout;
    hl_tuning_print(tuning, hl_printout_begin(&printout));
    hl_printout_end(&printout, page);
}

void hl_page_of_tuning(hl_page *page, const hl_tuning *tuning) {
    hl_subject *subjects = hl_alloc(2 * tuning->count, sizeof *subjects);
    for (size_t i = 0; i < 2 * tuning->count; i++)
        if (tuning->items[i / 2].profiles[i % 2])
            hl_subject_init(&subjects[i], i % 2 ? "After" : "Before", tuning->items[i / 2].profiles[i % 2], NULL, NULL);
    hl_page_heading(page, "tune", tuning->items[0].name, NULL);
    for (size_t i = 0; i < tuning->count; i++) {
        if (!tuning->items[i].failure) {
            put_pipeline_name(page, tuning, &tuning->items[i]);
            put_cards(page, &tuning->items[i], &subjects[2 * i]);
        }
    }
    hl_page_section(page, "Steps");
    for (size_t i = 0; i < tuning->count; i++) {
        if (!tuning->items[i].failure) {
            put_pipeline_name(page, tuning, &tuning->items[i]);
            put_steps(page, &tuning->items[i]);
        }
    }
    hl_put_findings(page, subjects, 2 * tuning->count);
    hl_put_views(page, subjects, 2 * tuning->count, 2);
    put_details(page, tuning);
    for (size_t i = 0; i < 2 * tuning->count; i++)
        if (subjects[i].digest)
            hl_subject_fini(&subjects[i]);
    free(subjects);
}
