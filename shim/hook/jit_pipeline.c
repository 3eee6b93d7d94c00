#include "shim/hook/jit_pipeline.h"

#include "shim/hook/cxx.h"
#include "shim/hook/device.h"
#include "shim/hook/jit_memory.h"
#include "shim/hook/jit_twin.h"
#include "shim/hook/report.h"
#include "shim/hook/thunk.h"
#include "shim/identity.h"
#include "shim/metadata.h"
#include "shim/probe.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FUNCTION, ARGV };
enum { MAX_WORDS_BEFORE_ENTRIES = 16, MAX_EXTERN_ARGUMENTS = 1024 };

/* The end of Halide's JITModuleContents. */
typedef struct entries {
    uintptr_t addresses[2];
    const char *name;
} entries;

static hl_jit_pipeline *pipelines; /* Under hl_jit_lock. */

static int invoke(const hl_callee *callee, void **arguments) {
    return ((int (*)(void **))((const hl_jit_pipeline *)callee)->argv)(arguments);
}

static int call(hl_jit_pipeline *pipeline, void **arguments) {
    hl_jit_send_code(pipeline);
    return hl_jit_call_and_offer(pipeline, arguments);
}

static int call_with_array(void **arguments) {
    return call(hl_thunk_context, arguments);
}

static bool is_float(const hl_argument *argument) {
    return argument->kind == HL_ARGUMENT_SCALAR && argument->type.code >= HL_FLOAT && argument->type.code != HL_HANDLE;
}

/* On x86-64 a narrower number lies in the low bytes of the register or word in which a variadic function looks. */
static int call_with_list(uint64_t first_word, ...) {
    hl_jit_pipeline *pipeline = hl_thunk_context;
    const hl_metadata *metadata = pipeline->callee.metadata;
    union {
        uint64_t word;
        double real;
    } values[metadata->argument_count];
    void *arguments[metadata->argument_count];
    va_list list;
    va_start(list, first_word);
    for (int32_t i = 0, words = 0; i < metadata->argument_count; i++) {
        if (is_float(&metadata->arguments[i]))
            values[i].real = va_arg(list, double);
        else
            values[i].word = words++ ? va_arg(list, uint64_t) : first_word;
        arguments[i] = metadata->arguments[i].kind == HL_ARGUMENT_SCALAR ? &values[i] : (void *)values[i].word;
    }
    va_end(list);
    return call(pipeline, arguments);
}

/* Where a 16-bit float is passed depends on the target. */
static bool takes_list(const hl_metadata *metadata) {
    if (!metadata || metadata->argument_count < 1 || metadata->argument_count > MAX_EXTERN_ARGUMENTS)
        return false;
    for (int32_t i = 0; i < metadata->argument_count; i++)
        if (is_float(&metadata->arguments[i]) && metadata->arguments[i].type.bits < 32)
            return false;
    return true;
}

static entries *find_entries(const hl_compiler *compiler, const hl_jit_module *code) {
    uintptr_t function = HL_JIT_CALL(compiler, MAIN_FUNCTION, uintptr_t, const void *)(code);
    uintptr_t argv = HL_JIT_CALL(compiler, ARGV_FUNCTION, uintptr_t, const void *)(code);
    uintptr_t *words = code->contents;
    for (size_t i = 0; function && argv && i <= MAX_WORDS_BEFORE_ENTRIES; i++)
        if (words[i] == function && words[i + 1] == argv)
            return (entries *)&words[i];
    return NULL;
}

typedef struct symbol_search {
    const char *name;
    uintptr_t address;
} symbol_search;

static void match_symbol(void *context, uintptr_t address, size_t size, const char *name) {
    (void)size;
    symbol_search *search = context;
    if (strcmp(name, search->name) == 0)
        search->address = address;
}

/* In a mapping, the metadata's function follows the wrapper, and is just "movabs $metadata, %rax; ret". */
static const hl_metadata *scan_for_metadata(uintptr_t argv) {
    uintptr_t start, end;
    if (!hl_jit_find_mapping(argv, &start, &end))
        return NULL;
    for (const uint8_t *at = (const uint8_t *)argv; (uintptr_t)at + 16 <= end; at += 16) {
        uintptr_t address;
        hl_metadata copy;
        memcpy(&address, at + 2, sizeof address);
        if (at[0] == 0x48 && at[1] == 0xb8 && at[10] == 0xc3 && hl_copy_safely(&copy, address, sizeof copy))
            return (const hl_metadata *)address;
    }
    return NULL;
}

static const hl_metadata *find_metadata(const hl_jit_pipeline *pipeline) {
    char *name;
    if (asprintf(&name, "%s_metadata", pipeline->name) < 0)
        return NULL;
    /* Only a module that was compiled under the shim exports it. */
    symbol_search search = {name, hl_jit_export(pipeline->compiler, &pipeline->code, name)};
    bool has_symbols = search.address || hl_jit_each_function(pipeline->argv, match_symbol, &search);
    free(name);
    const hl_metadata *metadata = search.address ? ((const hl_metadata *(*)(void))search.address)()
                                  : has_symbols  ? NULL
                                                 : scan_for_metadata(pipeline->argv);
    return metadata && metadata->version == HL_METADATA_VERSION ? metadata : NULL;
}

static atomic_int *canary_references(const hl_jit_pipeline *pipeline) {
    return HL_JIT_CALL(pipeline->compiler, REFERENCES, atomic_int *, void *)(pipeline->canary.contents);
}

static atomic_int *lowered_references(const hl_jit_pipeline *pipeline) {
    return HL_JIT_CALL(pipeline->compiler, MODULE_REFERENCES, atomic_int *, void *)(pipeline->lowered);
}

static void release(hl_jit_pipeline *pipeline) {
    HL_JIT_CALL(pipeline->compiler, DESTROY, void, void *)(pipeline->canary.contents);
    if (pipeline->lowered && atomic_fetch_sub(lowered_references(pipeline), 1) == 1)
        HL_JIT_CALL(pipeline->compiler, DESTROY_MODULE, void, void *)(pipeline->lowered);
    hl_jit_twin_free(pipeline->twin);
    free(pipeline->listing.text);
    free(pipeline);
}

void hl_jit_pipelines_sweep(void) {
    int saved = errno;
    hl_jit_pipeline *dead = NULL;
    hl_jit_lock();
    for (hl_jit_pipeline **link = &pipelines, *pipeline; (pipeline = *link);) {
        if (*canary_references(pipeline) > 1) {
            link = &pipeline->next;
            continue;
        }
        *link = pipeline->next;
        hl_thunk_free(pipeline->thunks[FUNCTION]);
        hl_thunk_free(pipeline->thunks[ARGV]);
        pipeline->next = dead;
        dead = pipeline;
    }
    hl_jit_unlock();
    for (hl_jit_pipeline *next; dead; dead = next) {
        next = dead->next;
        release(dead);
    }
    errno = saved;
}

/* Under hl_jit_lock, since two threads may come upon one pipeline at once. */
static bool install(hl_jit_pipeline *pipeline, entries *found) {
    if (hl_is_thunk(found->addresses[ARGV]) ||
        !(pipeline->thunks[ARGV] = hl_thunk_make((uintptr_t)call_with_array, pipeline)))
        return false;
    if (takes_list(pipeline->callee.metadata))
        pipeline->thunks[FUNCTION] = hl_thunk_make((uintptr_t)call_with_list, pipeline);
    HL_JIT_CALL(pipeline->compiler, ADD_DEPENDENCY, void, void *, void *)(&pipeline->code, &pipeline->canary);
    pipeline->next = pipelines;
    pipelines = pipeline;
    for (size_t i = FUNCTION; i <= ARGV; i++)
        if (pipeline->thunks[i])
            __atomic_store_n(&found->addresses[i], pipeline->thunks[i], __ATOMIC_RELEASE);
    return true;
}

static hl_jit_pipeline *make(const hl_compiler *compiler, const hl_jit_module *code, const void *module,
                             const entries *found) {
    size_t name_size = strlen(found->name) + 1;
    hl_jit_pipeline *pipeline = calloc(1, sizeof *pipeline + name_size);
    if (!pipeline)
        return NULL;
    pipeline->compiler = compiler;
    pipeline->code = *code;
    pipeline->function = found->addresses[FUNCTION];
    pipeline->argv = found->addresses[ARGV];
    pipeline->callee.name = memcpy(pipeline->name, found->name, name_size);
    pipeline->callee.identity = hl_identity_of(pipeline->name);
    pipeline->callee.metadata = find_metadata(pipeline);
    pipeline->callee.invoke = invoke;
    pipeline->callee.make_twin = hl_jit_make_twin;
    pipeline->callee.is_pure = hl_jit_is_pure;
    HL_JIT_CALL(compiler, MAKE_EMPTY_MODULE, void, hl_jit_module *)(&pipeline->canary);
    if (module && hl_jit_has(compiler, HL_JIT_MODULE_REFERENCES, HL_JIT_DESTROY_MODULE)) {
        pipeline->lowered = *(void *const *)module;
        ++*lowered_references(pipeline);
    }
    return pipeline;
}

static void hook_device(const hl_compiler *compiler, const hl_jit_module *code) {
    uintptr_t addresses[HL_DEVICE_FUNCTIONS] = {0};
    for (size_t i = 0; i < HL_DEVICE_FUNCTIONS && (i < HL_DEVICE_LAUNCHERS || hl_device_has_launcher(addresses)); i++)
        addresses[i] = hl_jit_export(compiler, code, hl_device_names[i]);
    hl_jit_lock();
    hl_device_hook(addresses, true);
    hl_jit_unlock();
}

hl_jit_pipeline *hl_jit_pipeline_add(const hl_compiler *compiler, const hl_jit_module *code, const void *module) {
    bool is_known = hl_jit_has(compiler, HL_JIT_FIND_SYMBOL, HL_JIT_DESTROY) &&
                    hl_jit_has(compiler, HL_JIT_MAIN_FUNCTION, HL_JIT_ADD_DEPENDENCY);
    entries *found = is_known ? find_entries(compiler, code) : NULL;
    hl_jit_pipeline *pipeline = found ? make(compiler, code, module, found) : NULL;
    hl_jit_lock();
    bool is_installed = pipeline && install(pipeline, found);
    hl_jit_unlock();
    if (is_installed) {
        hook_device(compiler, code);
        return pipeline;
    }
    if (pipeline)
        release(pipeline);
    /* A traced run has no use for the calls. */
    bool is_missed = !hl_shim_wants(0) || hl_shim_wants(HL_WANT_PROBES);
    if (is_missed && (!found || !hl_is_thunk(found->addresses[ARGV])))
        hl_report(HL_LACKS_JIT_CALLS);
    return NULL;
}
