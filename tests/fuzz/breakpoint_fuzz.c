/* Any text is refused with a message, or is a condition that can be tested against a store and reported. */
#include "monitor/player/trap.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = hl_alloc(size + 1, 1);
    if (size)
        memcpy(text, data, size);
    hl_error error = {{0}};
    hl_trap *trap = hl_trap_new((const char *const[]){text}, 1, &error);
    if (!trap && !error.message[0])
        abort();
    hl_stream stream;
    hl_stream_init(&stream);
    const uint32_t values[] = {0, 0x7fc00000};
    hl_event store = {HL_STORE, .type = {HL_FLOAT, 32}, .lanes = 2, .dims = 2, .value = values};
    store.coords = (const int32_t[]){3, 4, 4, 4};
    if (trap && hl_stream_add_name(&stream, "f", 1, &store.name, &error) && hl_stream_apply(&stream, &store, &error)) {
        free(hl_trap_put(trap, &stream, &store));
        free(hl_trap_untried(trap, &stream));
    }
    hl_stream_fini(&stream);
    hl_trap_free(trap);
    free(text);
    return 0;
}
