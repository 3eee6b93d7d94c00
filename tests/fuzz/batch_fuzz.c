/* One batch, on an empty stream. */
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
    hl_decoder_free(batch.decoder);
    return 0;
}
