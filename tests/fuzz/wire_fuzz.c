/* Any bytes are refused, or are a message that is written and read again as the same. */
#include "proto/wire/wire.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    hl_message message, again;
    hl_error error;
    if (!hl_wire_read(data, size, &message, &error))
        return 0;
    hl_bytes bytes = {0};
    hl_wire_write(&message, &bytes);
    if (!hl_wire_read(bytes.items, bytes.count, &again, &error) || again.type != message.type ||
        again.lossless != message.lossless || strcmp(again.text, message.text) != 0 ||
        memcmp(&again.filter, &message.filter, sizeof again.filter) != 0 ||
        hl_cursor_left(&again.payload) != hl_cursor_left(&message.payload))
        abort();
    while (hl_cursor_left(&message.payload) && !message.payload.bad) {
        hl_cursor batch = hl_wire_next_batch(&message.payload);
        if (!batch.bad && batch.end > data + size)
            abort();
    }
    free(bytes.items);
    return 0;
}
