#include "monitor/analysis/report/job.h"

#include <stdatomic.h>
#include <stdlib.h>

struct hl_report_job {
    hl_sink sink;
    hl_analysis analysis;
    const hl_stream *stream;
    atomic_int holders; /* The sink's user and the owner. */
};

void hl_report_job_release(hl_report_job *job) {
    if (job && atomic_fetch_sub(&job->holders, 1) == 1) {
        hl_analysis_fini(&job->analysis);
        free(job);
    }
}

static bool put(hl_sink *sink, const hl_stream *stream, const hl_event *event, hl_error *error) {
    hl_report_job *job = (hl_report_job *)sink;
    if (!job->stream)
        job->analysis.partial = stream->packets > 1; /* The oldest past has been given up. */
    job->stream = stream;
    return hl_analysis_apply(&job->analysis, stream, event, error);
}

static bool flush(hl_sink *sink, hl_error *error) {
    (void)sink, (void)error;
    return true;
}

static bool finish(hl_sink *sink, hl_error *error) {
    (void)error;
    hl_report_job *job = (hl_report_job *)sink;
    if (job->stream) {
        hl_analysis_end(&job->analysis, job->stream);
        hl_analysis_advise(&job->analysis);
    }
    hl_report_job_release(job);
    return true;
}

hl_report_job *hl_report_job_new(hl_sink **sink) {
    hl_report_job *job = hl_alloc(1, sizeof *job);
    job->sink = (hl_sink){.put = put, .flush = flush, .close = finish};
    atomic_init(&job->holders, 2);
    hl_analysis_init(&job->analysis, (hl_analysis_options){0});
    *sink = &job->sink;
    return job;
}

bool hl_report_job_take(hl_report_job *job, const hl_profile *profile, hl_report *report, uint64_t *packets) {
    if (atomic_load(&job->holders) > 1)
        return false;
    hl_report_init(report, &job->analysis, profile);
    *packets = job->analysis.model.packets;
    return true;
}
