/* The names that Halide gives to the functions and basic blocks of a pipeline.
 *
 * A parallel loop's function is "PIPELINE_par_for_LOOP", with "_" for "." and "__" for "$". One inside it has that for
 * its PIPELINE, and the second of one name ends in "__1". Before Halide 14 it was "par_for_PIPELINE_LOOP". */
#pragma once

#include "proto/base/map.h"

#include <stdbool.h>

static inline uint64_t hl_hash_name(const char *name) {
    return hl_hash(name, strlen(name));
}

/* Whether it is a function of Halide's runtime. */
bool hl_is_runtime_symbol(const char *symbol);
/* Where the last "par_for_" starts in a symbol, or NULL. */
const char *hl_task_loop(const char *symbol);
/* The other way: "par_for_f_s0_y" for "f.s0.y". The caller frees it. */
char *hl_task_symbol(const char *loop);
/* What to call the task that a function is: its loop, by a guess, since a "_" may have been one all along; "task 1" for
 * a stripped module's "PIPELINE_par_for_task1"; or else the symbol. The caller frees it. */
char *hl_task_name(const char *symbol, const char *pipeline);
/* Whether it is the pipeline's own function, perhaps with its name mangled for C++. */
bool hl_is_entry_symbol(const char *symbol, const char *pipeline);
/* Whether it is one of those that Halide adds beside that one, such as "PIPELINE_argv". */
bool hl_is_wrapper_symbol(const char *symbol);

typedef enum hl_block_kind {
    HL_BLOCK_PLAIN,
    HL_BLOCK_FOR,
    HL_BLOCK_END_FOR,
    HL_BLOCK_PRODUCE,
    HL_BLOCK_CONSUME,
} hl_block_kind;

/* "for f.s0.x12.preheader" in Halide 14, where LLVM adds the digits to tell it from an earlier loop of that name;
 * "3_for_f.s0.x.preheader" in later ones, for the module's third loop. */
typedef struct hl_block_name {
    hl_block_kind kind;
    int number;       /* The 3, or 0. */
    const char *rest; /* The loop's or Func's name, with all that LLVM has added. */
} hl_block_name;

hl_block_name hl_block_name_read(const char *name);
/* The length of a `rest` less the words that LLVM is known to add. It may still end in LLVM's digits. */
size_t hl_block_stem_length(const char *rest);
/* Whether those words say that the block comes before the loop, and not inside it. */
bool hl_block_is_before(const char *added);
