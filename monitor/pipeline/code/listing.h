/* Halide's `assembly` output, read as functions, basic blocks and instructions. LLVM's comments tell each block's name
 * and the loop that it is in. The runtime's functions are left out. */
#pragma once

#include "monitor/pipeline/code/machine.h"

typedef struct hl_listed_instruction {
    const char *mnemonic, *operands;
    const char *symbol; /* Starts with the function that it calls, or whose address it takes; or is NULL. */
    int block;
    int target; /* The block that it branches to, or -1. */
    hl_token token;
    uint16_t traits; /* HL_INSTRUCTION_SPILL and _RELOAD. */
    uint8_t flow;
    bool on_stack, is_simd;

    int line; /* For a call: the statement's line that makes it, or -1. */
} hl_listed_instruction;

typedef struct hl_listing_block {
    const char *name, *label; /* Either may be "". */
    int first, end;           /* Its instructions. */
    int loop;                 /* The header of the innermost loop that it is in, which may be itself; or -1. */
    int outer_loop;           /* For a header: that of the next loop out, or -1. */

    int place; /* Or -1. */
} hl_listing_block;

typedef struct hl_listed_function {
    const char *name;
    int first_block, end_block, first, end;
    bool has_halide_names; /* Some block is named for a loop, production or consumption. */
} hl_listed_function;

typedef struct hl_listing {
    char *text; /* The strings are in it. */
    HL_ARRAY(hl_listed_function) functions;
    HL_ARRAY(hl_listing_block) blocks;
    HL_ARRAY(hl_listed_instruction) instructions;
} hl_listing;

/* A line that it does not know is passed over, so any text gives a listing, if an empty one. */
void hl_listing_read(hl_listing *listing, const char *text, const hl_isa *isa);
void hl_listing_fini(hl_listing *listing);

static inline size_t hl_listed_symbol_length(const char *symbol) {
    return strcspn(symbol, "@(,+-");
}
