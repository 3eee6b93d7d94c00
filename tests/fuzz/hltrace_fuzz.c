/* Any file: the seeds are of both packet layouts, and compressed. */
#include "tests/unit/support/consume.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    consume_file(bytes, size);
    return 0;
}
