/* One batch, on an empty stream. */
#include "monitor/analysis/model/model.h"
#include "proto/recording/batch.h"
#include "tests/unit/support/consume.h"

typedef struct batch_source {
    hl_source source;
    hl_decoder *decoder;
} batch_source;

static hl_next next(hl_source *source, const hl_event **event, hl_error *error) {
    if (!hl_decoder_next(((batch_source *)source)->decoder, source->groups_until, event, error))
        return HL_NEXT_ERROR;
    return *event ? HL_NEXT_EVENT : HL_NEXT_END;
}

/* As the player does with a program's batches. */
static void skip_accesses(hl_decoder *decoder, const uint8_t *bytes, size_t size) {
    hl_stream stream;
    hl_model model;
    hl_error error;
    hl_stream_init(&stream);
    hl_model_init(&model, (hl_model_options){.budget = 1 << 20});
    hl_model_freeze(&model);
    const hl_event *event;
    bool ok = hl_decoder_open(decoder, &stream, bytes, size, &error);
    while (ok && hl_decoder_skip_accesses(decoder, &event, &error) && event)
        ok = hl_model_apply(&model, &stream, event, &error);
    hl_model_fini(&model);
    hl_stream_fini(&stream);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    batch_source batch = {.decoder = hl_decoder_new()};
    hl_error error;
    hl_source_init(&batch.source, "batch");
    batch.source.next = next;
    batch.source.close = hl_source_fini;
    if (hl_decoder_open(batch.decoder, &batch.source.stream, bytes, size, &error))
        consume_source(&batch.source);
    else
        hl_source_fini(&batch.source);
    skip_accesses(batch.decoder, bytes, size);
    hl_decoder_free(batch.decoder);
    return 0;
}
