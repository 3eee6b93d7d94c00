/* Writes an .hlive with known times, threads, a mark and a gap, to the path that it is given. In milliseconds:
 *
 *   thread 101   pipeline 0..100, a realization of 100 bytes 0..50, task 0 0..10 with 100 stores, "frame 12" at 30
 *   thread 102   task 1 10..90, with 4 stores and then a gap of 77 packets at 60
 */
#include "proto/os/clock.h"
#include "proto/recording/recording.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static hl_stream stream;
static hl_sink *sink;
static hl_error error;

static void check(bool ok) {
    if (!ok) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static const hl_scope *put(hl_event event, const char *name, int32_t tid, uint64_t milliseconds) {
    check(hl_stream_add_name(&stream, name, strlen(name), &event.name, &error));
    check(hl_stream_add_thread(&stream, (hl_thread){101, tid}, &event.thread, &error));
    event.time = hl_is_access(event.kind) ? 0 : HL_SECOND + milliseconds * HL_MILLISECOND;
    event.id = (int32_t)stream.packets + 1;
    check(hl_stream_apply(&stream, &event, &error) && sink->put(sink, &stream, &event, &error));
    return event.scope;
}

static void store(const hl_scope *task, int32_t tid, int32_t count) {
    for (int32_t x = 0; x < count; x++) {
        hl_event event = {.kind = HL_STORE, .type = {HL_UINT, 8}, .lanes = 1, .dims = 1, .coords = &x, .value = &x};
        event.scope = task;
        put(event, "ramp", tid, 0);
    }
}

int main(int argc, char **argv) {
    static const int32_t box[] = {0, 100};
    hl_stream_init(&stream);
    sink = hl_recording_open(argv[argc - 1], &(hl_recording_options){0}, &error);
    check(sink != NULL);
    put((hl_event){.kind = HL_NOTE, .text = "live"}, HL_NOTE_ORIGIN, 101, 0);
    const hl_scope *run = put((hl_event){.kind = HL_BEGIN_PIPELINE}, "story", 101, 0);
    put((hl_event){.kind = HL_TAG, .scope = run, .text = "func_type_and_dim: 1 1 8 1 1 0 100"}, "ramp", 101, 0);
    const hl_scope *realization =
        put((hl_event){.kind = HL_BEGIN_REALIZATION, .scope = run, .coord_count = 2, .coords = box}, "ramp", 101, 0);
    const hl_scope *task = put((hl_event){.kind = HL_BEGIN_TASK, .scope = realization, .count = 1}, "rows", 101, 0);
    store(task, 101, 100);
    put((hl_event){.kind = HL_END_TASK, .scope = task}, "rows", 101, 10);
    task = put((hl_event){.kind = HL_BEGIN_TASK, .scope = run, .count = 2}, "rows", 102, 10);
    store(task, 102, 4);
    put((hl_event){.kind = HL_MARK, .text = "frame 12"}, "", 101, 30);
    put((hl_event){.kind = HL_END_REALIZATION, .scope = realization}, "ramp", 101, 50);
    put((hl_event){.kind = HL_GAP, .count = 77}, "", 102, 60);
    put((hl_event){.kind = HL_END_TASK, .scope = task}, "rows", 102, 90);
    put((hl_event){.kind = HL_END_PIPELINE, .scope = run}, "story", 101, 100);
    check(sink->close(sink, &error));
    hl_stream_fini(&stream);
    return 0;
}
