/* One batch, on an empty stream. */
#include "proto/recording/batch.h"
#include "tests/unit/support/consume.h"
#include "tests/unit/support/grouped_file.h"

typedef struct batch_source {
    hl_source source;
    hl_decoder *decoder;
} batch_source;

static hl_next next(hl_source *source, const hl_event **event, hl_error *error) {
    if (!hl_decoder_next(((batch_source *)source)->decoder, source->groups_until, event, error))
        return HL_NEXT_ERROR;
    return *event ? HL_NEXT_EVENT : HL_NEXT_END;
}

/* The sinks need all values, so a reading with fewer is only looked at. */
static void decode_without(hl_decoder *decoder, hl_wanted_values wanted, const uint8_t *bytes, size_t size) {
    hl_stream stream;
    hl_error error;
    group_counts counts = {0};
    hl_stream_init(&stream);
    hl_decoder_want_values(decoder, wanted);
    bool ok = hl_decoder_open(decoder, &stream, bytes, size, &error);
    for (const hl_event *event; ok && hl_decoder_next(decoder, UINT64_MAX, &event, &error) && event;)
        count_groups(&counts, event);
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
    decode_without(batch.decoder, HL_STORED_VALUES, bytes, size);
    decode_without(batch.decoder, HL_NO_VALUES, bytes, size);
    hl_decoder_free(batch.decoder);
    return 0;
}
