/* Findings: what looks wrong with a pipeline, and what to write instead. `profile`, `report`, `tune` and the window all
 * get theirs here. Each rule (rules.h) reads one pipeline's evidence (evidence.h); docs/findings.md describes them. */
#pragma once

#include "monitor/analysis/advice/evidence.h"

/* What would save less than this share of the time is no finding. */
#define HL_LEAST_SAVING 0.05

/* It owns its texts, but for `kind` and `hides`. */
typedef struct hl_advice_finding {
    const char *kind;
    char *pipeline;
    char *func;    /* Or NULL. */
    int stage;     /* 0 for the pure definition, n for update n - 1; or -1. */
    char *loop;    /* As in the .stmt, or NULL. */
    int stmt_line; /* From 1, or 0. */
    int place;     /* In the map of the evidence's code, or -1. */
    char *message;
    double time_share; /* Of the pipeline's time, what is at stake; */
    double saving;     /* and what the fix should save. Above 1 for wrong results, which come before any slowness. */
    double score;      /* `saving`, weighted by the pipeline's time against that of the costliest. */
    /* Valid fixes, any one of which should mend it. The first is the finding's, and the rest are for `tune` to try. */
    HL_ARRAY(hl_fix) fixes;
    char *fix_text;    /* Of the first, or NULL where no directive would help. */
    char *fix_python;  /* The same as statements to paste, or NULL. */
    const char *hides; /* A kind that, for the same Func, is only a symptom of this finding; or NULL. */
} hl_advice_finding;

/* Empty when zeroed. */
typedef HL_ARRAY(hl_advice_finding) hl_advice;

/* Adds what all the rules find in one pipeline, however little it would save. `weight` is from 0 to 1. */
void hl_advise_pipeline(hl_advice *advice, const hl_evidence *evidence, double weight);
/* A pipeline's time, its compilations included, against that of the costliest. */
double hl_pipeline_weight(const hl_times *times, const hl_timed_pipeline *timed);
/* Puts the best first, and drops symptoms and those that score under `least`. */
void hl_advice_rank(hl_advice *advice, double least);
/* Ranks them for people: with HL_LEAST_SAVING, and no more than a few of a kind. */
void hl_advice_shorten(hl_advice *advice);
/* All of the above, for every pipeline. */
void hl_advise(hl_advice *advice, hl_evidence_cache *cache, const hl_times *times);
void hl_advice_fini(hl_advice *advice);
