/* Unless it was compiled with no_asserts, a pipeline starts by checking each of its buffers for NULL, and names the one
 * that fails to halide_error_buffer_argument_is_null. No other function does so. That is how a pipeline is known when
 * it has no symbols, and how its buffers are when the linker has dropped its metadata. x86-64 only. */
#pragma once

#include "proto/binary/image.h"
#include "proto/binary/x86.h"

/* An argument's *slot* is its place among the integer registers, 0 to 5, or else 6 plus its word on the stack. */
enum { HL_REGISTER_SLOTS = 6, HL_MAX_SLOTS = 512 };

typedef struct hl_checks {
    uint64_t buffers[HL_MAX_SLOTS / 64]; /* A bit for each slot. */
    unsigned count, last_slot;
    const char *last_name; /* Outputs come last. */
    uint64_t reach;        /* The highest address that was seen to be in the function. */
} hl_checks;

static inline bool hl_checks_has(const hl_checks *checks, unsigned slot) {
    return checks->buffers[slot / 64] >> slot % 64 & 1;
}

/* A function of Halide's runtime, as a module may call it. Either may be 0. */
typedef struct hl_callable {
    uint64_t address, slot;
} hl_callable;

hl_x86 hl_image_instruction(const hl_image *image, uint64_t address);
/* Whether the call or jump at `address` goes there, be it through the PLT. */
bool hl_goes_to(const hl_image *image, const hl_x86 *instruction, uint64_t address, hl_callable callable);
/* Those of a function that starts at `address`; none if it is no pipeline. `error_slot` is the image's for that error
 * function, or 0. */
hl_checks hl_read_checks(const hl_image *image, uint64_t address, uint64_t error_slot);

#define HL_NULL_BUFFER_ERROR "halide_error_buffer_argument_is_null"
