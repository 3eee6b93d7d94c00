/* A schedule's figures and findings, made from a finished analysis. It owns all its text. docs/report.md defines the
 * figures. */
#pragma once

#include "monitor/analysis/report/analysis.h"
#include "monitor/analysis/report/measured.h"
#include "monitor/text/text.h"

typedef enum hl_figure {
    HL_FIGURE_STORES,
    HL_FIGURE_LOADS,
    HL_FIGURE_ELEMENTS,
    HL_FIGURE_WORK_SHARE,
    HL_FIGURE_RECOMPUTE,
    HL_FIGURE_LOADS_PER_STORE,
    HL_FIGURE_NEVER_LOADED,
    HL_FIGURE_REDUNDANT,
    HL_FIGURE_SCALAR_SHARE,
    HL_FIGURE_VECTOR_SHARE,
    HL_FIGURE_NAN,
    HL_FIGURE_INF,
    HL_FIGURE_BYTES_IN_USE,
    HL_FIGURE_MEDIAN_REUSE,
    HL_FIGURE_L1_SHARE,
    HL_FIGURE_L2_SHARE,
    HL_FIGURE_L3_SHARE,
    HL_FIGURE_MEMORY_SHARE,
    HL_FIGURE_FIRST_TOUCH_SHARE,
    HL_FIGURE_TASKS,
    HL_FIGURE_THREADS,
    HL_FIGURE_IMBALANCE,
    HL_FIGURE_IDLE_SHARE,
    HL_FIGURE_SERIAL_SHARE,
    HL_FIGURE_TIME,
    HL_FIGURE_TIME_SHARE,
    HL_FIGURE_ALLOCATIONS,
    HL_FIGURE_ALLOCATED,
    HL_FIGURE_COUNT,
} hl_figure;

typedef enum hl_figure_unit { HL_UNIT_COUNT, HL_UNIT_RATIO, HL_UNIT_SHARE, HL_UNIT_BYTES, HL_UNIT_TIME } hl_figure_unit;

typedef struct hl_figure_info {
    const char *name;    /* In JSON and on the command line. */
    const char *heading; /* Of its column. */
    hl_figure_unit unit;
    const char *help;
} hl_figure_info;

extern const hl_figure_info hl_figure_infos[HL_FIGURE_COUNT];

/* For people; "-" if the value is NaN. */
hl_short_text hl_figure_text(hl_figure figure, double value);

/* The figures that are shown together. */
typedef struct hl_figure_group {
    const char *title;
    size_t count;
    hl_figure figures[8];
} hl_figure_group;

enum { HL_FIGURE_GROUPS = 4 };
extern const hl_figure_group hl_figure_groups[HL_FIGURE_GROUPS];

typedef enum hl_role { HL_ROLE_INPUT, HL_ROLE_STAGE, HL_ROLE_OUTPUT } hl_role;

typedef struct hl_row {
    char *name, *pipeline;
    char *label;   /* "name", or "pipeline/name" where two Funcs have that name. */
    uint32_t func; /* Its index in the analysis's model. */
    hl_role role;
    double figures[HL_FIGURE_COUNT]; /* NaN where the trace lacks the events, or the figure does not apply. */
    uint64_t distances[HL_DISTANCE_BINS];
} hl_row;

typedef struct hl_report {
    HL_ARRAY(hl_row) rows;          /* In dataflow order: inputs, then each Func after those it reads. */
    double totals[HL_FIGURE_COUNT]; /* Of all Funcs together; NaN where that has no meaning. */
    hl_advice findings;             /* The most important first. */
    HL_ARRAY(char *) notes;         /* What the trace cannot tell, and why. */
    hl_measured measured;
    hl_caches caches;
    uint64_t runs;
    bool repeated;       /* Some Func was accessed in more than one run. */
    bool ranked_by_time; /* There is a profile, with samples enough. */
    double sample_rate;  /* The share of the elements whose reuse was followed, at its lowest. */
} hl_report;

/* Where `profile` is NULL or empty, the times are the analysis's own, if it has any. */
void hl_report_init(hl_report *report, const hl_analysis *analysis, const hl_profile *profile);
void hl_report_fini(hl_report *report);

/* Whether any Func has any of the group's figures. */
bool hl_report_has_group(const hl_report *report, const hl_figure_group *group);

/* For hl_report_init. */
void hl_report_find(hl_report *report, const hl_analysis *analysis, const hl_profile *profile);
