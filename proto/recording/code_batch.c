#include "proto/recording/code_batch.h"

#include "proto/recording/batch.h"

typedef struct destination {
    hl_encoder *encoder;
    const hl_stream *stream;
    uint32_t thread;
} destination;

static void encode_piece(void *context, const hl_event *piece) {
    const destination *to = context;
    hl_event event = *piece;
    event.thread = to->thread;
    event.time = to->stream->time;
    hl_encoder_put(to->encoder, to->stream, &event);
}

void hl_encode_code(const hl_stream *stream, const hl_code *code, uint32_t thread, hl_bytes *out) {
    destination to = {hl_encoder_new(), stream, thread};
    hl_code_split(code, encode_piece, &to);
    hl_encoder_finish(to.encoder, out);
    hl_encoder_free(to.encoder);
}
