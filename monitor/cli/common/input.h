/* How a text command reads `-t FILE`, or any other source:
 *
 *     hl_input input;
 *     int status = hl_input_from_args(&input, args, error);
 *     if (status != HL_EXIT_OK)
 *         return status;
 *     for (const hl_event *event; (event = hl_input_next(&input));)
 *         ... input.source->stream is the state just after it ...
 *     if (hl_input_finish(&input, error))
 *         ... print ...
 *     hl_input_close(&input);
 */
#pragma once

#include "monitor/analysis/model/model.h"
#include "monitor/export/html/digest.h"
#include "monitor/options/command.h"
#include "monitor/source/source.h"
#include "monitor/text/progress.h"
#include "proto/trace/probe.h"

#include <stdatomic.h>

/* -t/--trace FILE and --follow. */
extern const hl_option hl_input_options[];

typedef struct hl_input {
    hl_source *source;
    const atomic_bool *stop; /* Unless NULL: once it is set, the input ends where it is, and is `stopped`. */
    hl_digest *digest;       /* Unless NULL: it takes every event too, and ends with hl_input_finish. */
    hl_progress progress;
    unsigned until_progress;
    size_t warnings_said;
    bool failed, stopped;
    hl_error failure;
} hl_input;

/* Returns an exit status; there is nothing to close unless it is HL_EXIT_OK. */
int hl_input_from_args(hl_input *input, const hl_args *args, hl_error *error);
/* For an operand that the command has no use for. Returns HL_EXIT_USAGE. */
int hl_input_refuse_operand(const char *operand, hl_error *error);
bool hl_input_open(hl_input *input, const char *path, hl_error *error);
/* Takes over any source, such as a program. */
void hl_input_adopt(hl_input *input, hl_source *source);

/* Before the first event: asks for groups of spans, and for only the values that the model reads. */
void hl_input_feed(hl_input *input, const hl_model *model);

/* Whether the event shows that its stream is a profile, or has one besides a trace. */
static inline bool hl_is_profiled(const hl_event *event) {
    return hl_is_timing_probe(event) || (event->kind == HL_BEGIN_PIPELINE && event->count & HL_RUN_UNTRACED);
}

/* For hl_input_next. */
const hl_event *hl_input_attend(hl_input *input, hl_next next, const hl_event *event);

static inline bool hl_input_stops(hl_input *input) {
    return HL_UNLIKELY(input->stop && *input->stop) && (input->stopped = true);
}

/* The next event, or NULL at the end or on a failure. Waits while the source is idle, and shows progress. */
static inline const hl_event *hl_input_next(hl_input *input) {
    if (hl_input_stops(input))
        return NULL;
    const hl_event *event = NULL;
    hl_next next = input->source->next(input->source, &event, &input->failure);
    return next == HL_NEXT_EVENT && !input->digest && --input->until_progress ? event
                                                                              : hl_input_attend(input, next, event);
}

/* Erases the progress and prints the source's warnings. False if reading failed. It is fine to stop before the end. */
bool hl_input_finish(hl_input *input, hl_error *error);
void hl_input_close(hl_input *input);
