/* The parts that pages are made of. */
#pragma once

#include "monitor/analysis/model/read.h"
#include "monitor/export/html/markup.h"
#include "monitor/export/html/page.h"
#include "monitor/export/html/subject.h"
#include "monitor/export/image/colour.h"

struct hl_page {
    FILE *out; /* The body so far. */
    const char *path;
    hl_digest *digests[2];
    char *title, *style, *body;
    size_t body_size;
    HL_ARRAY(const char *) sections; /* Their titles. */
    hl_map colours;                  /* From a Func's name to its index among the colours, plus one. */
    const char *to_trace;            /* The command that would get a trace for this kind of page. */
    int switches;
    size_t views; /* How many pipelines and schedules share the page, and so its limits on size. */
};

/* ---- page.c ---- */

/* Begins the body. `detail` may be NULL. */
void hl_page_heading(hl_page *page, const char *command, const char *title, const char *detail);
/* Ends the section before it. The title is a constant. */
void hl_page_section(hl_page *page, const char *title);
/* A Func has one colour all over the page. NULL is no Func. */
hl_colour hl_page_colour(hl_page *page, const char *func);
/* Buttons, one of which is on. The style sheet acts on the siblings that follow them. `labels` ends in NULL. */
void hl_page_switch(hl_page *page, const char *const *labels);
/* A row of a chart: a name, a bar that is `length` of the whole width, and a figure. */
void hl_page_bar(hl_page *page, const char *name, hl_colour colour, double length, const char *figure);
/* Schedule directives, each stage's on a line of its own. */
void hl_page_fix(hl_page *page, const char *fix);
/* Says what the evidence lacks, and the command that would get it. */
void hl_page_missing(hl_page *page, const char *what, const char *command);
/* Folded away: what the command prints, which has every figure. Print to the result between the two calls. */
typedef struct hl_printout {
    FILE *out;
    char *text;
    size_t size;
} hl_printout;
FILE *hl_printout_begin(hl_printout *printout);
void hl_printout_end(hl_printout *printout, hl_page *page);

#define HL_TO_SAMPLE "hlive profile --repeat -o page.html -- PROGRAM"

/* ---- answers.c. Each is a card at the top. ---- */

void hl_card_of_time(hl_page *page, const hl_subject *subject);
void hl_card_of_threads(hl_page *page, const hl_subject *subject);
void hl_card_of_advice(hl_page *page, const hl_subject *subject);
/* The section of all findings, if there are any, with the subjects side by side. */
void hl_put_findings(hl_page *page, const hl_subject *subjects, size_t count);

/* ---- One view of one pipeline, a file each ---- */

/* `span` is the time across the page, so that runs can be compared. */
void hl_put_timeline(hl_page *page, const hl_shown_pipeline *pipeline, uint64_t span);
void hl_put_nest(hl_page *page, const hl_subject *subject, const hl_shown_pipeline *pipeline);
void hl_put_statement(hl_page *page, const hl_shown_pipeline *pipeline);
/* The hottest of the instructions that a place has to itself, at most `most`. */
void hl_put_assembly(hl_page *page, const hl_timed_pipeline *timed, const hl_timed_code *code, int place, size_t most);
void hl_put_graph(hl_page *page, const hl_shown_pipeline *pipeline);
void hl_put_pictures(hl_page *page, const hl_subject *subject, const hl_shown_pipeline *pipeline);

/* pictures.c. An image of that area, whose pixels this frees. */
void hl_put_image(hl_page *page, const char *name, hl_colour *pixels, hl_area area);
/* The area of a picture of the slice, with about so many pixels at the most. */
hl_area hl_picture_area(const hl_box *box, const hl_slice *slice, double pixels);
/* mismatch.c. The section that shows which elements differ, if the digests hold the runs in which they first do. */
void hl_put_mismatch(hl_page *page, const struct hl_comparison *comparison);

/* ---- sections.c ---- */

/* The sections of all those views. So many subjects in a row are shown side by side. */
void hl_put_views(hl_page *page, const hl_subject *subjects, size_t count, size_t side_by_side);
void hl_put_notes(hl_page *page, const hl_subject *subject);
