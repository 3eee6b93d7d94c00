#include "proto/trace/code_set.h"

#include <stdlib.h>

/* The input is the HL_CODE_BYTES of several codes, with a NUL between each two. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *texts = memcpy(hl_alloc(size + 1, 1), bytes, size);
    hl_code_set set = {0};
    for (const char *text = texts; text < texts + size; text += strlen(text) + 1) {
        hl_code *code = hl_alloc(1, sizeof *code);
        code->sections[HL_CODE_BYTES] = hl_strdup(text);
        hl_code_set_add(&set, code, 1, 0);
    }
    for (size_t i = 0; i < set.ranges.count; i++) {
        const hl_code_range *range = &set.ranges.items[i];
        if ((i && range[-1].end > range->start) || hl_code_set_find(&set, 1, range->end - 1) != range->kept)
            abort();
        hl_code_set_follows_call(&set, 1, range->end);
    }
    hl_code_set_fini(&set);
    free(texts);
    return 0;
}
