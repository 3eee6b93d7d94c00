/* What Halide::Internal::lower was given, kept so that the pipeline can be lowered again. The Funcs are deep copies, so
 * the program may change or free its own. */
#pragma once

#include "shim/hook/cxx.h"
#include "shim/hook/jit.h"

/* Halide::Internal::Function, which shares the ownership of a group of Funcs. */
typedef struct hl_jit_function {
    void *group, *weak_group;
    int index;
} hl_jit_function;

/* A std::map from names to Functions. */
typedef struct hl_jit_map_node {
    int colour;
    struct hl_jit_map_node *parent, *left, *right;
    char key[]; /* The value follows. */
} hl_jit_map_node;

typedef struct hl_jit_function_map {
    void *comparison;
    int colour;
    hl_jit_map_node *root, *first, *last;
    size_t count;
} hl_jit_function_map;

/* Destroys one that Halide has made. */
void hl_jit_function_map_fini(const hl_compiler *compiler, hl_jit_function_map *map);

/* The arguments of `lower`, as the program gave them or as a recipe holds them. */
typedef struct hl_jit_lowering {
    const hl_cxx_vector *outputs;
    const void *name;
    const hl_jit_target *target;
    const hl_cxx_vector *arguments;
    int linkage;
    const hl_cxx_vector *requirements;
    bool trace_pipeline;
    const hl_cxx_vector *passes;
} hl_jit_lowering;

typedef struct hl_jit_recipe hl_jit_recipe;

/* After Halide has lowered them without an error. On failure, `*why_not` is a constant. */
hl_jit_recipe *hl_jit_recipe_copy(const hl_compiler *compiler, const hl_jit_lowering *given, const char **why_not);
const hl_jit_lowering *hl_jit_recipe_lowering(const hl_jit_recipe *recipe);
void hl_jit_recipe_free(const hl_compiler *compiler, hl_jit_recipe *recipe);
