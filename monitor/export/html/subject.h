/* What a page shows of one program or schedule: its samples, its trace and its report, joined Func by Func. Any of the
 * three may be missing. For the files of this folder only. */
#pragma once

#include "monitor/analysis/report/report.h"
#include "monitor/analysis/times/summary.h"
#include "monitor/export/html/digest.h"

typedef struct hl_shown_func {
    const char *name;
    double share; /* Its own, by the pipeline's `basis`. */
    bool is_input;
    const hl_func *traced;      /* Or NULL. */
    HL_ARRAY(size_t) producers; /* Among the pipeline's Funcs. */
} hl_shown_func;

typedef enum hl_share_basis {
    HL_BY_NOTHING,
    HL_BY_WORK,          /* Traced loads and stores. */
    HL_BY_MEASURED_TIME, /* A profile that has Funcs, but no loops. */
    HL_BY_SAMPLES,       /* Time on the clock. */
} hl_share_basis;

typedef struct hl_shown_pipeline {
    const char *name;
    hl_share_basis basis;
    double time;                        /* Of an untraced run, or 0. */
    const hl_pipeline_summary *summary; /* Or NULL. Its samples count only with HL_BY_SAMPLES. */
    const hl_typical_run *run;          /* Or NULL. */
    HL_ARRAY(hl_shown_func) funcs;      /* Producers before their consumers. */
} hl_shown_pipeline;

typedef struct hl_subject {
    const char *label; /* Such as "A" or "Before", on a page that has several; else NULL. */
    hl_digest *digest;
    const hl_report *report; /* Or NULL. */
    hl_times_summary summary;
    hl_stmt implied;
    const hl_advice *findings;
    hl_advice own_findings;
    HL_ARRAY(hl_shown_pipeline) pipelines; /* The costliest first. */
    size_t left_out;                       /* The pipelines beyond those. */
} hl_subject;

/* `measured` is NULL, or of another run of the same program, untraced. The subject must not move after this. */
void hl_subject_init(hl_subject *subject, const char *label, hl_digest *digest, hl_digest *measured,
                     const hl_report *report);
void hl_subject_fini(hl_subject *subject);

/* By its name, or else by that less Halide's suffix. NULL if there is none. */
hl_shown_func *hl_shown_func_named(const hl_shown_pipeline *pipeline, const char *name);
/* Or NULL. */
const hl_stmt *hl_shown_statement(const hl_shown_pipeline *pipeline);
