/* The overview: where the time goes, which threads idle, and what to try first. overview_answers.c takes each answer
 * from the best evidence at hand, and overview.c draws the three side by side. */
#pragma once

#include "monitor/window/panels/panel_state.h"

enum { HL_OVERVIEW_LINES = 3 };

/* A line with a bar. Its names last for the frame. */
typedef struct hl_ranked {
    char label[96];
    const char *pipeline, *func; /* What a click picks, if `func` is set. */
    double share;                /* The bar's length. */
    hl_short_text figure;
    hl_colour colour;
} hl_ranked;

typedef struct hl_answer {
    const char *title, *tip;
    char note[128];                    /* Beside the title. */
    hl_ranked bars[HL_OVERVIEW_LINES]; /* The longest first. */
    size_t bar_count;
    char words[512];                                                      /* In the lines that the bars leave. */
    const hl_advice_finding *finding;                                     /* In place of both. */
    enum { HL_LEADS_NOWHERE, HL_LEADS_TO_REPORT, HL_LEADS_TO_LOOP } lead; /* Of a click. */
    int place;                                                            /* The loop, in the chosen pipeline. */
} hl_answer;

/* Each fills in a zeroed answer. */
void hl_answer_time(const hl_app *app, hl_answer *answer);
void hl_answer_threads(const hl_app *app, hl_answer *answer);
void hl_answer_advice(const hl_app *app, hl_answer *answer);
