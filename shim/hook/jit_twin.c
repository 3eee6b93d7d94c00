#include "shim/hook/jit_twin.h"

#include "proto/base/alloc.h"
#include "proto/base/map.h"
#include "shim/hook/jit_pipeline.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A pipeline's extern stages are compiled between its lowering and its code, so several twins may wait at once. */
enum { MAX_PREPARED = 16 };

struct hl_jit_twin {
    const hl_compiler *compiler;
    hl_jit_twin *earlier; /* While it waits to be taken, */
    const void *lowered;  /* and the contents of the Module for which. */
    hl_jit_recipe *recipe;
    const char *lack; /* Why there is no recipe. */
    bool has_externs;
    hl_cxx_vector dependencies;
    pthread_mutex_t lock; /* Of the rest. */
    hl_jit_module code[HL_CAPTURE_LEVEL_COUNT];
    char *failures[HL_CAPTURE_LEVEL_COUNT]; /* What has failed once is not tried again. */
};

static _Thread_local hl_jit_twin *prepared __attribute__((tls_model("initial-exec")));

void hl_jit_twin_prepare(const hl_compiler *compiler, const void *module, const hl_jit_lowering *given) {
    hl_jit_twin *twin = calloc(1, sizeof *twin);
    if (!twin)
        return;
    *twin = (hl_jit_twin){compiler, prepared, *(void *const *)module, .lock = PTHREAD_MUTEX_INITIALIZER};
    twin->recipe = hl_jit_recipe_copy(compiler, given, &twin->lack);
    prepared = twin;
    for (int kept = 1; twin && kept < MAX_PREPARED; kept++)
        twin = twin->earlier;
    if (twin) {
        hl_jit_twin_free(twin->earlier);
        twin->earlier = NULL;
    }
}

static atomic_int *references_to(const hl_compiler *compiler, hl_jit_module code) {
    return HL_JIT_CALL(compiler, REFERENCES, atomic_int *, void *)(code.contents);
}

static void release(const hl_compiler *compiler, hl_jit_module code) {
    if (code.contents && --*references_to(compiler, code) == 0)
        HL_JIT_CALL(compiler, DESTROY, void, void *)(code.contents);
}

static bool copy_dependencies(hl_jit_twin *twin, const hl_cxx_vector *dependencies) {
    size_t size = hl_cxx_vector_bytes(dependencies);
    char *copy = malloc(size);
    if (!copy)
        return false;
    twin->dependencies = (hl_cxx_vector){memcpy(copy, dependencies->begin, size), copy + size, copy + size};
    for (size_t at = 0; at < size; at += sizeof(hl_jit_module))
        ++*references_to(twin->compiler, *(hl_jit_module *)(copy + at));
    return true;
}

hl_jit_twin *hl_jit_twin_take(const void *module, const hl_cxx_vector *dependencies) {
    hl_jit_twin **link = &prepared;
    while (*link && (*link)->lowered != *(void *const *)module)
        link = &(*link)->earlier;
    hl_jit_twin *twin = *link;
    if (!twin)
        return NULL;
    *link = twin->earlier;
    twin->has_externs = hl_cxx_vector_bytes(dependencies);
    if (!twin->has_externs || !twin->recipe || copy_dependencies(twin, dependencies))
        return twin;
    hl_jit_twin_free(twin);
    return NULL;
}

const hl_jit_lowering *hl_jit_twin_lowering(const hl_jit_twin *twin) {
    return twin && twin->recipe ? hl_jit_recipe_lowering(twin->recipe) : NULL;
}

bool hl_jit_twin_has_externs(const hl_jit_twin *twin) {
    return !twin || twin->has_externs;
}

void hl_jit_twin_free(hl_jit_twin *twin) {
    if (!twin)
        return;
    for (size_t level = 0; level < HL_CAPTURE_LEVEL_COUNT; level++) {
        release(twin->compiler, twin->code[level]);
        free(twin->failures[level]);
    }
    for (const char *at = twin->dependencies.begin; at != twin->dependencies.end; at += sizeof(hl_jit_module))
        release(twin->compiler, *(const hl_jit_module *)at);
    free(twin->dependencies.begin);
    hl_jit_recipe_free(twin->compiler, twin->recipe);
    free(twin);
}

static bool is_in_name(const char *text, const char *digit) {
    while (digit > text && isdigit((unsigned char)*digit))
        digit--;
    return isalpha((unsigned char)*digit) || *digit == '$';
}

/* Sums what a statement demands of its arguments: the quoted sides of each constraint, and each parameter's limits. */
static void hash_demands(const char *text, size_t length, void *sum) {
    static const char *const ERRORS[] = {"halide_error_constraint_violated(", "halide_error_param_too_",
                                         "halide_error_unaligned_host_ptr("};
    const char *end = text + length;
    for (size_t kind = 0; kind < HL_COUNT(ERRORS); kind++) {
        for (const char *at = text; (at = memmem(at, (size_t)(end - at), ERRORS[kind], strlen(ERRORS[kind])));) {
            uint64_t hash = kind;
            for (bool is_quoted = false; at < end && *at != '\n'; at++) {
                is_quoted ^= *at == '"';
                /* Elsewhere the number in a name such as t12 differs from one lowering to the next. */
                bool is_limit = kind && isdigit((unsigned char)*at) && !is_in_name(text, at);
                hash = is_quoted || is_limit ? hl_mix(hash + (unsigned char)*at) : hash;
            }
            *(uint64_t *)sum += hash;
        }
    }
}

static uint64_t demands_of(const hl_compiler *compiler, void *const *lowered) {
    uint64_t sum = 0;
    hl_cxx_print(HL_JIT_CALL(compiler, PRINT_MODULE, void *, void *, const void *), lowered, hash_demands, &sum);
    return sum;
}

typedef struct compilation {
    const hl_jit_pipeline *pipeline;
    hl_capture_level level;
    void *lowered; /* A Halide::Module. */
} compilation;

static void compile(void *context) {
    static const char *const FEATURES[HL_CAPTURE_LEVEL_COUNT] = {
        [HL_CAPTURE_ALL] = "trace_all",
        [HL_CAPTURE_STORES] = "trace_stores-trace_realizations",
        [HL_CAPTURE_REALIZATIONS] = "trace_realizations",
    };
    compilation *job = context;
    hl_jit_twin *twin = job->pipeline->twin;
    const hl_compiler *compiler = twin->compiler;
    const hl_jit_lowering *given = hl_jit_recipe_lowering(twin->recipe);
    hl_jit_target target;
    hl_jit_with_features(compiler, given->target, FEATURES[job->level], &target);
    void *lowered; /* Not the job's yet: a lowering that fails destroys what it has put here. */
    HL_JIT_CALL(compiler, LOWER, void *, void *, const void *, const void *, const void *, const void *, int,
                const void *, bool, const void *)
    (&lowered, given->outputs, given->name, &target, given->arguments, given->linkage, given->requirements,
     given->trace_pipeline, given->passes);
    job->lowered = lowered;
    /* The copied Funcs share their parameters with the program, which may have constrained them further. */
    if (job->pipeline->lowered && compiler->symbols[HL_JIT_PRINT_MODULE] &&
        demands_of(compiler, &job->lowered) != demands_of(compiler, &job->pipeline->lowered))
        return;
    /* Of the LoweredFunc that it is given, a JITModule reads only the name, which comes first. */
    uint64_t function[64] = {0};
    memcpy(function, given->name, HL_CXX_STRING_BYTES);
    hl_jit_module code;
    HL_JIT_CALL(compiler, MAKE_MODULE, void, void *, const void *, const void *, const void *)
    (&code, &job->lowered, function, &twin->dependencies);
    twin->code[job->level] = code;
}

static bool compile_once(const hl_jit_pipeline *pipeline, hl_capture_level level, hl_error *error) {
    hl_jit_twin *twin = pipeline->twin;
    if (twin->code[level].contents)
        return true;
    if (twin->failures[level])
        return hl_fail(error, "%s", twin->failures[level]);
    hl_compiler *compiler = &hl_compilers[twin->compiler - hl_compilers];
    compilation job = {pipeline, level, NULL};
    hl_error cause;
    bool compiled = hl_jit_attempt(compiler, compile, &job, &cause);
    if (job.lowered && --*HL_JIT_CALL(compiler, MODULE_REFERENCES, atomic_int *, void *)(job.lowered) == 0)
        HL_JIT_CALL(compiler, DESTROY_MODULE, void, void *)(job.lowered);
    if (twin->code[level].contents) {
        hl_jit_hook(compiler, false); /* The program may have released the runtime, in which case there is a new one. */
        return true;
    }
    if (compiled)
        hl_fail(error, "the program has changed the constraints on its buffers or parameters since it was compiled");
    else if (level == HL_CAPTURE_ALL && strstr(cause.message, "Repeated name"))
        hl_fail(error, "Halide cannot trace the loads of an atomic() parallel update; '--trace stores' works");
    else
        hl_fail(error, "it could not be compiled with tracing (%s)", cause.message);
    twin->failures[level] = strdup(error->message);
    return false;
}

static void find_device(const char *text, size_t length, void *found) {
    static const char INTERFACE[] = "_device_interface(";
    *(bool *)found = memmem(text, length, INTERFACE, strlen(INTERFACE));
}

/* A target may name a device that the schedule does not use. */
static bool uses_device(const hl_jit_pipeline *pipeline) {
    const hl_compiler *compiler = pipeline->compiler;
    bool found = hl_jit_has_device(compiler, hl_jit_recipe_lowering(pipeline->twin->recipe)->target);
    if (found && pipeline->lowered && compiler->symbols[HL_JIT_PRINT_MODULE])
        hl_cxx_print(HL_JIT_CALL(compiler, PRINT_MODULE, void *, void *, const void *), &pipeline->lowered, find_device,
                     &found);
    return found;
}

static bool has_recipe(const hl_jit_pipeline *pipeline, hl_error *why_not) {
    if (!pipeline->twin)
        return hl_fail(why_not, "hlive did not see it compiled. Start the program under hlive, or with its "
                                "libhlive.so preloaded");
    return pipeline->twin->recipe || hl_fail(why_not, "%s", pipeline->twin->lack);
}

static bool can_make_twin(const hl_jit_pipeline *pipeline, hl_error *why_not) {
    return has_recipe(pipeline, why_not) &&
           (!uses_device(pipeline) || hl_fail(why_not, "Halide cannot trace the elements of a schedule for a GPU"));
}

const hl_jit_lowering *hl_jit_twin_source(const hl_callee *callee, const hl_cxx_vector **dependencies,
                                          hl_error *why_not) {
    const hl_jit_pipeline *pipeline = (const hl_jit_pipeline *)callee;
    if (!has_recipe(pipeline, why_not))
        return NULL;
    if (uses_device(pipeline)) {
        hl_fail(why_not, "it is scheduled for a GPU, which a fork of the program cannot use");
        return NULL;
    }
    *dependencies = &pipeline->twin->dependencies;
    return hl_jit_recipe_lowering(pipeline->twin->recipe);
}

hl_argv_function *hl_jit_make_twin(hl_callee *callee, hl_capture_level level, hl_error *why_not) {
    const hl_jit_pipeline *pipeline = (const hl_jit_pipeline *)callee;
    hl_jit_twin *twin = pipeline->twin;
    if (!can_make_twin(pipeline, why_not))
        return NULL;
    pthread_mutex_lock(&twin->lock);
    bool compiled = compile_once(pipeline, level, why_not);
    pthread_mutex_unlock(&twin->lock);
    return compiled ? HL_JIT_CALL(twin->compiler, ARGV_FUNCTION, hl_argv_function *, const void *)(&twin->code[level])
                    : NULL;
}
