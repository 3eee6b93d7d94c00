/* Finds the Halide pipelines in an executable or library, with or without symbols. Needs libc alone.
 *
 * Most are found by their first instructions (checks.h). Those with no_asserts, of the C back end or of another
 * processor are found by their NAME_argv and NAME_metadata, or by the symbol of one of their parallel loops. */
#pragma once

#include "proto/binary/checks.h"

enum { HL_MAX_PIPELINES = 4096, HL_PIPELINE_NAME_BYTES = 256 };

typedef struct hl_found_pipeline {
    uint64_t entry, size; /* Of its own function. The size is 0 if nothing tells it. */
    uint64_t limit;       /* Its function ends no later than this. */
    uint64_t getter;      /* NAME_metadata, or 0. */
    hl_checks checks;
    char name[HL_PIPELINE_NAME_BYTES];
    bool is_named; /* Else its name is lost, and it has that of its output. */
} hl_found_pipeline;

/* Whether the module has Halide's runtime among its dynamic symbols, as it must if it holds pipelines but not that. */
bool hl_uses_runtime(const hl_image *image);

/* Whether a statement or a listing is linked into it, as an ELF note of this owner (shim/cmake/hlive-code.cpp). */
#define HL_TEXT_NOTE_OWNER "hlive.code"
bool hl_carries_texts(const hl_image *image);
/* Returns how many were found. `found` has room for HL_MAX_PIPELINES, which is also the most that this returns. */
size_t hl_find_pipelines(const hl_image *image, hl_found_pipeline *found);
/* Of a C++ symbol, as with the feature c_plus_plus_name_mangling, that is the name inside its namespaces. */
void hl_name_of_symbol(const char *symbol, char name[HL_PIPELINE_NAME_BYTES]);
/* Whether a function of that name is one of the pipeline's tasks. */
bool hl_is_task_of(const char *function, const char *pipeline);

typedef enum hl_tracing { HL_TRACING_UNKNOWN, HL_TRACING_OFF, HL_TRACING_ON } hl_tracing;
/* `helper` is halide_trace_helper. */
hl_tracing hl_pipeline_tracing(const hl_image *image, const hl_found_pipeline *pipeline, hl_callable helper);
