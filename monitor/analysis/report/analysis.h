/* Counts what a schedule costs, in one pass over a stream. A model by run has the elements; this adds whom each load
 * was made for, and how the work is shared among tasks. */
#pragma once

#include "monitor/analysis/advice/advice.h"
#include "monitor/analysis/model/runs.h"
#include "monitor/analysis/report/tally.h"
#include "monitor/analysis/times/times.h"
#include "monitor/pipeline/profile/profile.h"

typedef struct hl_analysis_options {
    uint64_t budget; /* Bytes for elements; 0 for hl_default_budget(). */
    bool run_values; /* As in hl_model_options. */
} hl_analysis_options;

typedef struct hl_analysis {
    hl_model model;
    HL_ARRAY(hl_tally *) tallies; /* By the model's index; NULL for a Func with neither accesses nor scopes. */
    uint64_t runs, tasks;
    uint64_t runs_joined, runs_ended; /* Those that began before the stream did, and those seen to end. */
    bool tasks_visible;               /* The source would show parallel tasks if there were any. */
    bool partial;                     /* Events were lost or filtered out. */
    bool interrupted;                 /* The user stopped it before the stream's end. */
    bool guessed;                     /* Threads interleave, and the source does not say which made a load. */
    HL_ARRAY(char *) missing;         /* What the stream says that its processes could not give. */
    hl_times times;                   /* Of the runs that were not traced. */
    hl_profile profile;               /* After the end: the stream's HL_NOTE_MEASURED, or else those times; or empty. */
    /* From hl_analysis_advise, or NULL: what the stream's compiled pipelines show (advice/stored.h), and their models.
     */
    char *findings;
    hl_evidence_cache *evidence;

    HL_ARRAY(struct hl_scope_tally) frames; /* By slot plus one; the first is for events outside all scopes. */
    size_t pool_threads;
} hl_analysis;

/* The analysis must not move after this. */
void hl_analysis_init(hl_analysis *analysis, hl_analysis_options options);
void hl_analysis_fini(hl_analysis *analysis);

bool hl_analysis_apply(hl_analysis *analysis, const hl_stream *stream, const hl_event *event, hl_error *error);
/* After the last event: closes what is still open, which completes the tallies. */
void hl_analysis_end(hl_analysis *analysis, const hl_stream *stream);
/* After that, for a report whose findings are to be read: looks at the compiled pipelines too. */
void hl_analysis_advise(hl_analysis *analysis);
