/* Offers JIT pipelines, and that of a generator, to `hlive tune`. */
#include "proto/base/map.h"
#include "proto/os/clock.h"
#include "shim/hook/jit_pipeline.h"
#include "shim/hook/jit_twin.h"
#include "shim/trial/subject.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

typedef struct source {
    const hl_compiler *compiler;
    const hl_jit_lowering *lowering;
    const hl_cxx_vector *dependencies;
} source;

static hl_argv_function *compile(const hl_trial_subject *subject, hl_argv_function **seen) {
    const source *from = subject->context;
    const hl_jit_pipeline *made = hl_jit_compile(from->compiler, from->lowering, from->dependencies);
    if (!made)
        return NULL;
    *seen = HL_JIT_CALL(from->compiler, ARGV_FUNCTION, hl_argv_function *, const void *)(&made->code);
    return (hl_argv_function *)made->argv;
}

static void offer(hl_jit_pipeline *pipeline, const hl_trial_table *table, hl_trial_slot *slot, void **arguments) {
    source from = {.compiler = pipeline->compiler};
    if (!(from.lowering = hl_jit_twin_source(&pipeline->callee, &from.dependencies, &slot->refusal)))
        return;
    if (!pipeline->callee.metadata) {
        hl_fail(&slot->refusal, "its metadata was not found, which tells what its arguments are");
        return;
    }
    hl_error effect;
    hl_trial_subject subject = {.metadata = pipeline->callee.metadata,
                                .outputs = from.lowering->outputs,
                                .target = from.lowering->target,
                                .library = from.compiler->module.path,
                                .has_old_strings = !strstr(from.compiler->names[HL_JIT_LOWER], "cxx11"),
                                .is_pure = hl_jit_is_pure(&pipeline->callee, arguments, &effect),
                                .compile = compile,
                                .context = &from};
    hl_trial_offer(table, slot, &subject, arguments);
}

/* Of the letters alone, and of the lines in any order. A program that defines its pipeline again and again gets other
 * numbers in the names, and often has other constants. */
static void hash_letters(const char *text, size_t length, void *sum) {
    uint64_t line = 0;
    for (const char *at = text; at < text + length; at++) {
        line = isalpha((unsigned char)*at) ? hl_mix(line + (unsigned char)*at) : line;
        if (*at == '\n') {
            *(uint64_t *)sum += line;
            line = 0;
        }
    }
}

static uint64_t key_of(const hl_jit_pipeline *pipeline) {
    uint64_t key = 0;
    if (pipeline->lowered && pipeline->compiler->symbols[HL_JIT_PRINT_MODULE])
        hl_cxx_print(HL_JIT_CALL(pipeline->compiler, PRINT_MODULE, void *, void *, const void *), &pipeline->lowered,
                     hash_letters, &key);
    return key ? key : hl_hash(pipeline->name, strlen(pipeline->name));
}

static int call_in_slot(hl_trial_table *table, hl_jit_pipeline *pipeline, void **arguments) {
    int saved = errno;
    if (!pipeline->trial_key)
        pipeline->trial_key = key_of(pipeline);
    hl_trial_slot *slot = hl_trial_slot_for(table, pipeline->trial_key, pipeline->name);
    if (slot && hl_trial_claim_call(slot, pipeline->callee.metadata, arguments))
        offer(pipeline, table, slot, arguments);
    errno = saved;
    uint64_t start = hl_now();
    int result = hl_call_pipeline(&pipeline->callee, arguments);
    if (slot) {
        slot->calls++;
        slot->total_ns += hl_now() - start;
    }
    return result;
}

int hl_jit_call_and_offer(hl_jit_pipeline *pipeline, void **arguments) {
    hl_trial_table *table = hl_trial_table_of_process();
    /* What a generator runs by itself, such as to fill a table, is not what is being tuned. */
    if (!table || *table->saved_call || hl_is_bounds_query(pipeline->callee.metadata, arguments))
        return hl_call_pipeline(&pipeline->callee, arguments);
    return call_in_slot(table, pipeline, arguments);
}

void hl_jit_offer_generated(const hl_compiler *compiler, const hl_jit_lowering *given) {
    static const hl_cxx_vector NO_DEPENDENCIES;
    hl_trial_table *table = hl_trial_table_of_process();
    if (!table || !*table->saved_call || hl_jit_is_for_host(compiler, given->target))
        return;
    hl_jit_target target;
    hl_jit_with_features(compiler, given->target, "jit", &target);
    hl_jit_lowering lowering = *given;
    lowering.target = &target;
    hl_error error = {"its code could not be made for this machine"};
    bool is_for_host = hl_jit_is_for_host(compiler, &target);
    hl_jit_pipeline *pipeline = is_for_host ? hl_jit_compile(compiler, &lowering, &NO_DEPENDENCIES) : NULL;
    const hl_metadata *metadata = pipeline ? pipeline->callee.metadata : NULL;
    void **arguments = metadata ? hl_trial_load_call(table->saved_call, metadata, &error) : NULL;
    hl_trial_slot *slot = arguments ? NULL : hl_trial_slot_for(table, 0, hl_cxx_string_text(given->name));
    if (arguments)
        call_in_slot(table, pipeline, arguments);
    else if (slot)
        slot->refusal = error;
    hl_trial_free_call(arguments, metadata);
}
