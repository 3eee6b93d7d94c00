/* Keeps the arguments of one call of each pipeline: the first of those whose outputs are the largest. */
#include "monitor/analysis/times/inner.h"

enum { MOST_ARGUMENTS = 4096 };

static double output_elements(const hl_call_arguments *arguments) {
    double elements = 0;
    for (size_t i = 0; i < arguments->count; i++)
        if (arguments->items[i].given.role == HL_ARGUMENT_OUTPUT)
            elements += hl_argument_elements(&arguments->items[i].given);
    return elements;
}

/* A window that moves over an image does the same work, so the mins do not count. */
static bool is_alike(const hl_argument_probe *a, const hl_argument_probe *b) {
    bool alike = a->value == b->value && a->dim_count == b->dim_count;
    for (int d = 0; alike && d < a->dim_count; d++)
        alike = a->dims[d].extent == b->dims[d].extent;
    return alike;
}

/* By position, since a pipeline that is defined anew has other names. The first call's are those of the first code. */
static void merge(hl_call_arguments *kept, const hl_call_arguments *call) {
    if (!kept->count)
        hl_call_arguments_append(kept, call);
    bool is_larger = output_elements(call) > output_elements(kept);
    for (size_t i = 0; kept->count == call->count && i < kept->count; i++) {
        kept->items[i].varies |= !is_alike(&kept->items[i].given, &call->items[i].given);
        if (is_larger)
            kept->items[i].given = call->items[i].given;
    }
}

void hl_times_put_argument(hl_times *times, const hl_stream *stream, const hl_event *event) {
    hl_thread_state *thread = hl_times_thread(times, stream, event->thread);
    hl_argument_probe given = hl_argument_probe_of(event);
    if (!given.position)
        hl_call_arguments_fini(&thread->arguments);
    /* One that is out of turn follows a loss. */
    if ((size_t)given.position != thread->arguments.count || given.count > MOST_ARGUMENTS ||
        given.position >= given.count)
        return;
    HL_PUSH(thread->arguments, (hl_call_argument){hl_strdup(hl_stream_name(stream, event->name)), given, false});
    if (given.position + 1 == given.count && thread->ended_pipeline)
        merge(&times->pipelines.items[thread->ended_pipeline - 1]->arguments, &thread->arguments);
}
