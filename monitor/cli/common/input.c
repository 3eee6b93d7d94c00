#include "monitor/cli/common/input.h"

#include "monitor/source/file.h"
#include "monitor/text/text.h"

enum { EVENTS_BETWEEN_UPDATES = 1 << 10 };

const hl_option hl_input_options[] = {
    {"trace", 't', "FILE", "The recording: .hlive or .hltrace, plain, gzip or zstd; - is stdin"},
    {"follow", 0, NULL, "Keep reading a file that is still being written, until its writer is done"},
    {0},
};

void hl_input_adopt(hl_input *input, hl_source *source) {
    *input = (hl_input){.source = source, .until_progress = EVENTS_BETWEEN_UPDATES};
    hl_progress_init(&input->progress, source->live ? "Tracing" : "Reading");
}

void hl_input_feed(hl_input *input, const hl_model *model) {
    input->source->groups_until = UINT64_MAX;
    input->source->wanted_values = input->digest ? HL_ALL_VALUES : hl_model_wanted_values(model);
}

static bool open_file(hl_input *input, const char *path, bool follow, hl_error *error) {
    hl_source *source = hl_file_open(path, follow, error);
    if (source)
        hl_input_adopt(input, source);
    return source;
}

bool hl_input_open(hl_input *input, const char *path, hl_error *error) {
    return open_file(input, path, false, error);
}

int hl_input_from_args(hl_input *input, const hl_args *args, hl_error *error) {
    const char *path = hl_args_get(args, "trace");
    if (!path) {
        hl_fail(error, "name the recording with -t FILE");
        return HL_EXIT_USAGE;
    }
    return open_file(input, path, hl_args_get(args, "follow"), error) ? HL_EXIT_OK : HL_EXIT_FAILED;
}

int hl_input_refuse_operand(const char *operand, hl_error *error) {
    hl_fail(error, "unexpected %s; name the recording with -t FILE", operand);
    return HL_EXIT_USAGE;
}

static const hl_event *await_event(hl_input *input, hl_next next, const hl_event *event) {
    hl_source *source = input->source;
    input->until_progress = EVENTS_BETWEEN_UPDATES;
    while (next == HL_NEXT_EVENT || (next == HL_NEXT_IDLE && !hl_input_stops(input))) {
        hl_progress_update(&input->progress, source->bytes_read, source->bytes_total, source->stream.packets);
        if (next == HL_NEXT_EVENT)
            return event;
        fflush(stdout); /* So that what a command prints as it goes is seen while it waits. */
        next = source->next(source, &event, &input->failure);
    }
    input->failed = next == HL_NEXT_ERROR;
    return NULL;
}

const hl_event *hl_input_attend(hl_input *input, hl_next next, const hl_event *event) {
    if (next != HL_NEXT_EVENT || !input->digest || !--input->until_progress)
        event = await_event(input, next, event);
    if (event && input->digest)
        hl_digest_put(input->digest, &input->source->stream, event);
    return event;
}

bool hl_input_finish(hl_input *input, hl_error *error) {
    if (input->digest)
        hl_digest_end(input->digest, &input->source->stream);
    hl_progress_clear(&input->progress);
    while (input->warnings_said < input->source->warnings.count)
        hl_say("warning: %s", input->source->warnings.items[input->warnings_said++]);
    if (input->failed)
        *error = input->failure;
    return !input->failed;
}

void hl_input_close(hl_input *input) {
    hl_progress_clear(&input->progress);
    input->source->close(input->source);
    input->source = NULL;
}
