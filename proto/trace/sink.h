/* Where a stream goes: a writer of one of the file formats. An implementation has this struct as its first member. */
#pragma once

#include "proto/trace/stream.h"

typedef struct hl_sink hl_sink;

struct hl_sink {
    /* `stream` is the state just after `event`, and the same object at every call. It may have a past (a late viewer's
     * does), which the sink restates as its format allows. `event` may be an HL_SPAN_GROUP. After a failure only
     * `close` may be called. */
    bool (*put)(hl_sink *sink, const hl_stream *stream, const hl_event *event, hl_error *error);
    /* Hands all that was put to the operating system, so that a reader of the growing file sees it. */
    bool (*flush)(hl_sink *sink, hl_error *error);
    /* Finishes the file and frees the sink, whatever it returns. The stream must still exist. */
    bool (*close)(hl_sink *sink, hl_error *error);
};

/* Has the file say that it is incomplete, and why, unless the stream has said so already. */
static inline bool hl_sink_put_trouble(hl_sink *sink, hl_stream *stream, const char *reason, hl_error *error) {
    hl_event note;
    return hl_stream_note(stream, -1, HL_NOTE_TROUBLE) ||
           (hl_stream_add_note(stream, HL_NOTE_TROUBLE, reason, &note, error) && sink->put(sink, stream, &note, error));
}
