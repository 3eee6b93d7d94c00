/* Records a running program, for the relay and for a launch through a pipe.
 *
 * The first event that is written replaces an older recording, so none is until there is more than notes to record, or
 * the program has succeeded. The sink finds the notes that it has missed in the stream. Failures go in the reply; after
 * one, call only hl_recorder_close. */
#pragma once

#include "proto/wire/control.h"

typedef struct hl_recorder {
    hl_sink *sink; /* NULL with no recording, and once it is closed. The calls then do nothing. */
    hl_reply *reply;
    bool started;
} hl_recorder;

static inline bool hl_recorder_put(hl_recorder *recorder, const hl_stream *stream, const hl_event *event) {
    hl_sink *sink = recorder->sink;
    hl_error *error = &recorder->reply->error;
    if (!sink || !(recorder->started |= event->kind != HL_NOTE))
        return true;
    return sink->put(sink, stream, event, error);
}

static inline bool hl_recorder_flush(hl_recorder *recorder) {
    return !recorder->sink || !recorder->started || recorder->sink->flush(recorder->sink, &recorder->reply->error);
}

/* `status` is as from waitpid. */
static inline void hl_recorder_program_ended(hl_recorder *recorder, int status) {
    recorder->started |= status == 0;
}

/* Sets the reply's `untouched`. The first failure stays in the reply. */
static inline void hl_recorder_close(hl_recorder *recorder) {
    hl_reply *reply = recorder->reply;
    hl_error later;
    if (!recorder->sink)
        return;
    reply->untouched = !recorder->started;
    recorder->sink->close(recorder->sink, *reply->error.message ? &later : &reply->error);
    recorder->sink = NULL;
}
