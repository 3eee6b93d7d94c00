/* An analysis as a sink, which another thread feeds and closes while its owner goes on with other things. */
#pragma once

#include "monitor/analysis/report/report.h"
#include "proto/trace/sink.h"

typedef struct hl_report_job hl_report_job;

/* The job ends once its sink has been closed and its owner has released it, in either order. */
hl_report_job *hl_report_job_new(hl_sink **sink);
void hl_report_job_release(hl_report_job *job);
/* If the sink has been closed, makes the report, says how many packets it covers, and returns true. */
bool hl_report_job_take(hl_report_job *job, const hl_profile *profile, hl_report *report, uint64_t *packets);
