/* Runs build steps, with no shell, and keeps what they make in the user's cache under a hash of all that went in.
 * Several hlives may share the cache: a step works in a scratch folder, and its product is moved in whole. */
#pragma once

#include "proto/base/alloc.h"

#include <stdint.h>

/* A command line that borrows its words. */
typedef HL_ARRAY(const char *) hl_words;
/* Adds the words up to the first NULL. */
void hl_words_add(hl_words *words, ...) __attribute__((sentinel));

typedef struct hl_build_cache {
    char *folder, *scratch;
    uint64_t began; /* In nanoseconds, by the file system's clock. */
    HL_ARRAY(char *) texts;
} hl_build_cache;

/* Also clears out what has not been used for a month, or for less if the cache is large. Call hl_build_cache_fini
 * whatever this returns. */
bool hl_build_cache_init(hl_build_cache *cache, hl_error *error);
void hl_build_cache_fini(hl_build_cache *cache);

/* Keeps allocated text until the build cache ends, and returns it. All text that this file returns is kept so. */
const char *hl_build_cache_keep(hl_build_cache *cache, char *text);
#define HL_KEPT_TEXT(cache, ...) hl_build_cache_keep(cache, hl_format(__VA_ARGS__))
const char *hl_build_cache_scratch(hl_build_cache *cache, const char *name);

/* Each of these three runs the command with the user's stderr, and releases the words. */
bool hl_build_cache_run(hl_build_cache *cache, hl_words *command, hl_error *error);
/* Gives the command's stdout. If `quiet`, its stderr is dropped. */
const char *hl_build_cache_ask(hl_build_cache *cache, hl_words *command, bool quiet, hl_error *error);

typedef struct hl_step_plan {
    const char *doing;          /* Said when the step has to run; may be NULL. */
    const char *product;        /* The file that the command makes in the scratch folder. */
    const char *by_products[2]; /* Others that it makes there, which are kept too; or NULL. */
    const char *inputs;         /* Text that changes whenever an input does whose path in the command does not. */
    /* If only the command knows its inputs: the file in the scratch folder in which it lists them, one a line. */
    const char *dependencies;
} hl_step_plan;

/* Gives the path of the product in the cache, and runs the command only if it is not there yet. */
const char *hl_build_cache_make(hl_build_cache *cache, hl_words *command, hl_step_plan plan, hl_error *error);
/* The path of a by-product, from that of the product. */
const char *hl_build_cache_beside(hl_build_cache *cache, const char *product, const char *name);
