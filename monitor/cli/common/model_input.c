#include "monitor/cli/common/model_input.h"

#include "monitor/source/file.h"
#include "monitor/text/text.h"
#include "proto/trace/value.h"

#include <inttypes.h>
#include <stdlib.h>

const hl_option hl_model_input_options[] = {
    {"run", 0, "N", "Only the Nth run of a pipeline in the recording, from 1 (default: all runs)"},
    {"memory", 0, "SIZE", "Coarsen past this much memory, such as 500M (default: half of the machine's)"},
    {0},
};

const hl_option hl_pick_options[] = {
    {"func", 'f', "NAME", "Only this Func"},
    {"pipeline", 0, "NAME", "Only the Funcs of this pipeline"},
    {0},
};

typedef struct run_picker {
    uint64_t wanted, begun;
    uint64_t serial; /* Of the wanted run's scope, once it has begun. */
    uint64_t packet; /* The first in that run. */
    uint32_t slot;
} run_picker;

static bool belongs(run_picker *run, const hl_event *event) {
    if (event->kind == HL_BEGIN_PIPELINE && ++run->begun == run->wanted) {
        run->serial = event->scope->serial;
        run->packet = event->scope->packet;
        run->slot = event->scope->slot;
    }
    bool placed = event->kind != HL_GAP && event->scope && event->scope->run;
    return run->serial && (!placed || event->scope->run->serial == run->serial);
}

static bool is_over(const run_picker *run, const hl_stream *stream) {
    const hl_scope *scope = run->serial ? stream->slots.items[run->slot] : NULL;
    return run->serial && (!scope || scope->serial != run->serial);
}

static bool read_all(hl_model_input *input, const hl_model_input_plan *plan, uint64_t wanted_run, hl_error *error) {
    const hl_stream *stream = &input->file.source->stream;
    run_picker run = {.wanted = wanted_run};
    hl_input_feed(&input->file, &input->model);
    if (plan->stops)
        input->file.source->groups_until = plan->last + 1;
    for (const hl_event *event; (event = hl_input_next(&input->file));) {
        if (HL_UNLIKELY(plan->stops) && stream->packets == plan->last + 2) {
            hl_model_freeze(&input->model);
            input->file.source->groups_until = UINT64_MAX;
        }
        if (wanted_run && !belongs(&run, event))
            continue;
        input->profiled |= hl_is_profiled(event);
        if (!hl_model_apply(&input->model, stream, event, error))
            return hl_fail_within(error, "%s: packet %" PRIu64, input->file.source->label, stream->packets - 1);
        if (wanted_run && is_over(&run, stream) && (!plan->stops || stream->packets > plan->last))
            break;
    }
    if (!hl_input_finish(&input->file, error))
        return false;
    if (wanted_run && !run.serial)
        return hl_fail(error, "there is no run %" PRIu64 ": the recording has %" PRIu64 ", numbered from 1", wanted_run,
                       run.begun);
    if (plan->stops && plan->last >= stream->packets)
        return hl_fail(error, "there is no packet %" PRIu64 ": the recording has %" PRIu64 ", numbered from 0",
                       plan->last, stream->packets);
    if (plan->stops && plan->last < run.packet)
        return hl_fail(error, "packet %" PRIu64 " is before run %" PRIu64 ", which begins at packet %" PRIu64,
                       plan->last, wanted_run, run.packet);
    return true;
}

char *hl_func_size_text(const hl_func *func) {
    char text[HL_MAX_DIMS * 12 + 1] = "scalar", *at = text;
    for (unsigned d = 0; d < func->dims; d++) {
        int64_t extent = hl_func_extent(func, d);
        at += extent ? sprintf(at, "%s%" PRId64, d ? "x" : "", extent) : sprintf(at, "%s?", d ? "x" : "");
    }
    return hl_strdup(text);
}

static bool pick(hl_model_input *input, const char *wanted, bool pipeline, hl_error *error) {
    if (!wanted)
        return true;
    size_t kept = 0;
    for (hl_func **func = input->funcs; *func; func++)
        if (strcmp(pipeline ? (*func)->pipeline : (*func)->name, wanted) == 0)
            input->funcs[kept++] = *func;
    if (!kept) {
        char *known = hl_func_names(input->funcs, pipeline);
        hl_fail(error, "no %s is called %s; the recording has: %s", pipeline ? "pipeline" : "Func", wanted, known);
        free(known);
        return false;
    }
    input->funcs[kept] = NULL;
    return true;
}

static bool any_partial(hl_func *const *funcs) {
    while (*funcs && !(*funcs)->figures.partial)
        funcs++;
    return *funcs;
}

static void say_what_is_missing(const hl_model_input *input) {
    const hl_model *model = &input->model;
    if (model->lost)
        hl_say("warning: %s packets were lost in gaps, so the figures that they touch are partial",
               hl_count_text(model->lost).text);
    else if (hl_stream_note(&input->file.source->stream, -1, HL_NOTE_TROUBLE))
        hl_say("warning: the recording is incomplete, so all figures are partial");
    else if (any_partial(input->funcs))
        hl_say("warning: the start of a run is not in the recording, so the figures of its pipeline are partial");
    uint64_t earlier = hl_file_describe(input->file.source).earlier;
    if (earlier)
        hl_say("note: this is the newest part of a recording; %s earlier packets were let go",
               hl_count_text(earlier).text);
    char *coarse = hl_model_coarse_text(model);
    if (coarse)
        hl_say("warning: %s", coarse);
    free(coarse);
    const char *filter = hl_stream_note(&input->file.source->stream, -1, HL_NOTE_FILTER);
    if (filter && *filter)
        hl_say("note: loads and stores were filtered when this was recorded: %s", filter);
    if (!input->funcs[0] && input->profiled)
        hl_say("note: " HL_PROFILE_NOT_TRACE);
    else if (!input->funcs[0])
        hl_say("note: no Func was traced. Record with --trace all, or compile with the target feature trace_all");
}

static int answer(hl_model_input *input, const hl_model_input_plan *plan, const hl_args *args, hl_error *error) {
    input->funcs = hl_model_sorted(&input->model);
    say_what_is_missing(input);
    if (plan->picks && (!pick(input, hl_args_get(args, "pipeline"), true, error) ||
                        !pick(input, hl_args_get(args, "func"), false, error)))
        return HL_EXIT_FAILED;
    for (hl_func **func = input->funcs; *func; func++, input->func_count++)
        input->many_pipelines |= (*func)->pipeline_id != input->funcs[0]->pipeline_id;
    return plan->then(input, args, error);
}

int hl_model_input_run(hl_model_input_plan plan, const hl_args *args, hl_error *error) {
    int64_t run = 0;
    if (!hl_args_integer(args, "run", 1, INT64_MAX, &run, error) ||
        !hl_args_size(args, "memory", &plan.model.budget, error))
        return HL_EXIT_USAGE;
    hl_model_input input = {0};
    int status = hl_input_from_args(&input.file, args, error);
    if (status != HL_EXIT_OK)
        return status;
    plan.model.whole_runs = true;
    hl_model_init(&input.model, plan.model);
    status = read_all(&input, &plan, (uint64_t)run, error) ? answer(&input, &plan, args, error) : HL_EXIT_FAILED;
    free(input.funcs);
    hl_model_fini(&input.model);
    hl_input_close(&input.file);
    return status;
}

hl_range hl_model_input_closed_range(const hl_model_input *input, hl_range range) {
    return (hl_range){range.start, HL_MIN(range.end, input->file.source->stream.packets - 1)};
}

hl_json_member hl_json_sample(const char *key, hl_sample sample) {
    return hl_type_is_float(sample.type) ? HL_JSON_DOUBLE(key, hl_value_double(sample.type, sample.bits))
           : sample.type.code == HL_INT  ? HL_JSON_INT(key, hl_value_signed(sample.type, sample.bits))
                                         : HL_JSON_UINT(key, sample.bits);
}
