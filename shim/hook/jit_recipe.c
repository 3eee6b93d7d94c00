#include "shim/hook/jit_recipe.h"

#include <stdlib.h>
#include <string.h>

/* Halide::Internal::IRNode, to which a Stmt points. */
typedef struct ir_node {
    const struct { void (*accept)(void), (*destroy)(void), (*delete)(struct ir_node *); } * methods;
    atomic_int references;
} ir_node;

typedef struct copied_funcs {
    hl_cxx_vector outputs;
    hl_jit_function_map all;
} copied_funcs;

/* A Halide::Argument is its name; its kind, dimensions and type, which are plain data; and its estimates, which only
 * an autoscheduler reads, and which are none when zero. */
enum { ARGUMENT_TYPE_BYTES = 24, ARGUMENT_ESTIMATE_BYTES = 56 };

struct hl_jit_recipe {
    hl_jit_lowering lowering;
    hl_cxx_vector outputs, arguments, requirements, passes;
    hl_cxx_string name;
    hl_jit_target target;
    /* The elements of `arguments` and `requirements` follow, and then the texts of the strings. */
};

static size_t string_size(const hl_compiler *compiler) {
    return strstr(compiler->names[HL_JIT_DEEP_COPY], "cxx11") ? HL_CXX_STRING_BYTES : HL_CXX_OLD_STRING_BYTES;
}

static size_t argument_size(const hl_compiler *compiler) {
    return string_size(compiler) + ARGUMENT_TYPE_BYTES + ARGUMENT_ESTIMATE_BYTES;
}

/* No mangled name vouches for the size of an Argument, so this has Halide make one, and sees how far it writes. */
static bool knows_arguments(const hl_compiler *compiler) {
    enum { UNTOUCHED = 0xaa };
    static const uint64_t ZEROS[32];
    _Alignas(uint64_t) uint8_t made[512];
    memset(made, UNTOUCHED, sizeof made);
    hl_cxx_string name;
    hl_cxx_string_init(&name, "a", 1);
    HL_JIT_CALL(compiler, MAKE_ARGUMENT, void, void *, const void *, int, const void *, int, const void *)
    (made, &name, 0, ZEROS, 0, ZEROS);
    hl_cxx_string_fini(made, string_size(compiler));
    size_t size = sizeof made;
    while (size && made[size - 1] == UNTOUCHED)
        size--;
    return size == argument_size(compiler);
}

static void release_function(const hl_compiler *compiler, const hl_jit_function *func) {
    if (func->group && --*HL_JIT_CALL(compiler, FUNCS_REFERENCES, atomic_int *, void *)(func->group) == 0)
        HL_JIT_CALL(compiler, DESTROY_FUNCS, void, void *)(func->group);
}

static void free_nodes(const hl_compiler *compiler, hl_jit_map_node *node) {
    if (!node)
        return;
    free_nodes(compiler, node->left);
    free_nodes(compiler, node->right);
    release_function(compiler, (const hl_jit_function *)(node->key + string_size(compiler)));
    hl_cxx_string_fini(node->key, string_size(compiler));
    hl_cxx_delete(node);
}

void hl_jit_function_map_fini(const hl_compiler *compiler, hl_jit_function_map *map) {
    free_nodes(compiler, map->root);
}

/* The results' places are given by hand, since a map points into itself and so must not be moved. */
static hl_cxx_vector copy_funcs(const hl_compiler *compiler, const hl_cxx_vector *outputs) {
    hl_jit_function_map all;
    copied_funcs copied;
    HL_JIT_CALL(compiler, FIND_FUNCS, void *, hl_jit_function_map *, const void *)(&all, outputs);
    HL_JIT_CALL(compiler, DEEP_COPY, void *, copied_funcs *, const void *, const void *)(&copied, outputs, &all);
    hl_jit_function_map_fini(compiler, &all);
    hl_jit_function_map_fini(compiler, &copied.all);
    return copied.outputs;
}

static size_t text_room(const void *string) {
    return hl_cxx_text_room(strlen(hl_cxx_string_text(string)));
}

/* Returns the end of what it took of `room`. */
static char *copy_string(void *to, size_t size, const void *from, char *room) {
    hl_cxx_string_place(to, size, hl_cxx_string_text(from), room);
    return room + text_room(from);
}

static hl_jit_recipe *copy_all_but_funcs(const hl_compiler *compiler, const hl_jit_lowering *given) {
    size_t name_size = string_size(compiler), step = argument_size(compiler), texts = text_room(given->name);
    size_t arguments_size = hl_cxx_vector_bytes(given->arguments);
    size_t requirements_size = hl_cxx_vector_bytes(given->requirements);
    for (size_t at = 0; at < arguments_size; at += step)
        texts += text_room(given->arguments->begin + at);
    hl_jit_recipe *recipe = calloc(1, sizeof *recipe + arguments_size + requirements_size + texts);
    if (!recipe)
        return NULL;
    char *arguments = (char *)(recipe + 1), *requirements = arguments + arguments_size;
    char *text = requirements + requirements_size;
    recipe->arguments = (hl_cxx_vector){arguments, requirements, requirements};
    recipe->requirements = (hl_cxx_vector){requirements, text, text};
    for (size_t at = 0; at < requirements_size; at += sizeof(ir_node *))
        (*(ir_node **)(requirements + at) = *(ir_node **)(given->requirements->begin + at))->references++;
    text = copy_string(&recipe->name, name_size, given->name, text);
    for (size_t at = 0; at < arguments_size; at += step) {
        text = copy_string(arguments + at, name_size, given->arguments->begin + at, text);
        memcpy(arguments + at + name_size, given->arguments->begin + at + name_size, ARGUMENT_TYPE_BYTES);
    }
    hl_jit_with_features(compiler, given->target, "jit", &recipe->target);
    recipe->lowering =
        (hl_jit_lowering){&recipe->outputs, &recipe->name,         &recipe->target,       &recipe->arguments,
                          given->linkage,   &recipe->requirements, given->trace_pipeline, &recipe->passes};
    return recipe;
}

hl_jit_recipe *hl_jit_recipe_copy(const hl_compiler *compiler, const hl_jit_lowering *given, const char **why_not) {
    *why_not = "this Halide is one whose pipelines hlive cannot copy";
    if (!hl_jit_has(compiler, HL_JIT_FIND_FUNCS, HL_JIT_MAKE_ARGUMENT) ||
        !hl_jit_has(compiler, HL_JIT_MODULE_REFERENCES, HL_JIT_DESTROY_MODULE) || !knows_arguments(compiler))
        return NULL;
    /* They are the program's objects, which may have state, and may be gone by the time of a capture. */
    *why_not = "it has a custom lowering pass";
    if (hl_cxx_vector_bytes(given->passes))
        return NULL;
    *why_not = "there was no memory for a copy of its Funcs";
    hl_jit_recipe *recipe = copy_all_but_funcs(compiler, given);
    if (recipe)
        recipe->outputs = copy_funcs(compiler, given->outputs);
    return recipe;
}

const hl_jit_lowering *hl_jit_recipe_lowering(const hl_jit_recipe *recipe) {
    return &recipe->lowering;
}

void hl_jit_recipe_free(const hl_compiler *compiler, hl_jit_recipe *recipe) {
    if (!recipe)
        return;
    for (const char *at = recipe->outputs.begin; at < recipe->outputs.end; at += sizeof(hl_jit_function))
        release_function(compiler, (const hl_jit_function *)at);
    hl_cxx_delete(recipe->outputs.begin);
    for (const char *at = recipe->requirements.begin; at < recipe->requirements.end; at += sizeof(ir_node *)) {
        ir_node *node = *(ir_node *const *)at;
        if (--node->references == 0)
            node->methods->delete (node);
    }
    free(recipe);
}
