#include "monitor/relay/merge_parts.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    hl_code *code = hl_code_file_parse((const char *)bytes, size);
    size_t used = 0;
    for (size_t i = 0; i < HL_CODE_SECTION_COUNT; i++)
        used += code->sections[i] ? strlen(code->sections[i]) + 2 : 0;
    if (used > size || code->sections[HL_CODE_PIPELINE])
        abort();
    hl_code_free(code);
    return 0;
}
