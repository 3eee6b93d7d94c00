#include "tests/unit/support/consume.h"

#include "monitor/analysis/advice/print.h"
#include "monitor/export/halide_text.h"
#include "monitor/export/perfetto.h"
#include "monitor/source/file.h"
#include "proto/recording/batch.h"
#include "proto/recording/hlive.h"
#include "proto/recording/recording.h"
#include "tests/unit/support/grouped_file.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A few bytes can stand for very many lanes, which take time and show nothing new. */
enum { MOST_LANES = 1 << 18 };

static void check_decodes(hl_encoder *encoder) {
    hl_bytes batch = {0};
    hl_stream stream;
    hl_error error;
    hl_decoder *decoder = hl_decoder_new();
    hl_encoder_finish(encoder, &batch);
    for (hl_wanted_values wanted = HL_ALL_VALUES; wanted <= HL_NO_VALUES; wanted++) {
        hl_decoder_want_values(decoder, wanted);
        hl_stream_init(&stream);
        const hl_event *event = NULL;
        if (!hl_decoder_open(decoder, &stream, batch.items, batch.count, &error))
            abort();
        do {
            if (!hl_decoder_next(decoder, UINT64_MAX, &event, &error))
                abort();
        } while (event);
        hl_stream_fini(&stream);
    }
    hl_decoder_free(decoder);
    free(batch.items);
}

static void print_times(hl_times *times, const hl_stream *stream, FILE *out) {
    hl_times_summary summary;
    hl_times_end(times, stream);
    hl_times_summarize(&summary, times);
    hl_times_print(&summary, out);
    hl_print_profile_json(&summary, out);
    hl_times_summary_fini(&summary);
    hl_times_fini(times);
}

void consume_source(hl_source *source) {
    hl_error error;
    hl_encoder *encoder = hl_encoder_new();
    FILE *nowhere = fopen("/dev/null", "we");
    hl_sink *sinks[] = {
        hl_recording_open("/dev/null", &(hl_recording_options){.format = HL_FORMAT_HLTRACE, .layout = 24}, &error),
        hl_recording_open("/dev/null", &(hl_recording_options){.format = HL_FORMAT_HLTRACE, .layout = 28}, &error),
        hl_perfetto_new("/dev/null"),
    };
    bool failed[HL_COUNT(sinks)] = {false};
    const hl_event *event;
    hl_group_cursor cursor = {0};
    hl_times times;
    hl_times_init(&times);
    source->groups_until = UINT64_MAX;
    for (size_t lanes = 0; lanes < MOST_LANES && source->next(source, &event, &error) == HL_NEXT_EVENT;) {
        lanes += event->lanes + 1U;
        hl_encoder_put(encoder, &source->stream, event);
        if (event->kind == HL_SPAN_GROUP)
            hl_group_cursor_start(&cursor, event->group);
        else if (event->kind != HL_NOTE && event->kind != HL_CODE)
            hl_print_event(nowhere, &source->stream, event);
        if (event->kind != HL_SPAN_GROUP && !hl_is_access(event->kind))
            hl_times_put(&times, &source->stream, event);
        for (const hl_event *access; (access = hl_group_cursor_next(&cursor, 0)); lanes += access->lanes)
            hl_print_event(nowhere, &source->stream, access);
        for (size_t i = 0; i < HL_COUNT(sinks); i++)
            failed[i] = failed[i] || !sinks[i]->put(sinks[i], &source->stream, event, &error);
    }
    hl_group_cursor_fini(&cursor);
    print_times(&times, &source->stream, nowhere);
    check_decodes(encoder);
    for (size_t i = 0; i < HL_COUNT(sinks); i++)
        sinks[i]->close(sinks[i], &error);
    fclose(nowhere);
    hl_encoder_free(encoder);
    source->close(source);
}

void consume_file(const uint8_t *bytes, size_t size) {
    int fd = memfd_create("input", MFD_CLOEXEC);
    char *path = hl_format("/proc/self/fd/%d", fd);
    hl_error error;
    hl_source *source = write(fd, bytes, size) == (ssize_t)size ? hl_file_open(path, false, &error) : NULL;
    if (!source)
        abort();
    consume_source(source);
    /* An .hltrace has no more lanes than bytes, so this is quick. */
    if (size && *bytes != (uint8_t)*HL_HLIVE_MAGIC)
        assert_groups_are_exact(path, UINT64_MAX, HL_ALL_VALUES);
    free(path);
    close(fd);
}
