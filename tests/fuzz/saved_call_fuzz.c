#include "proto/os/linux.h"
#include "proto/os/pid.h"
#include "shim/trial/subject.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const hl_argument ARGUMENTS[] = {
        {.name = "gain", .kind = HL_ARGUMENT_SCALAR, .type = {HL_INT, 32}},
        {.name = "in", .kind = HL_ARGUMENT_INPUT, .dimensions = 2, .type = {HL_UINT, 8}},
        {.name = "sum", .kind = HL_ARGUMENT_OUTPUT, .type = {HL_FLOAT, 32}},
    };
    static const hl_metadata METADATA = {.argument_count = 3, .arguments = ARGUMENTS};
    int file = hl_memory_file();
    if (write(file, bytes, size) != (ssize_t)size)
        abort();
    hl_error error = {""};
    void **arguments = hl_trial_load_call(hl_descriptor_path(0, file).text, &METADATA, &error);
    if (!arguments == !*error.message)
        abort();
    hl_trial_free_call(arguments, &METADATA);
    close(file);
    return 0;
}
