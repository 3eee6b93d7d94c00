/* Gets the JIT's shared runtime from the compiler and calls its own setters, below the handlers that a program can set
 * on a pipeline. */
#include "shim/handler.h"
#include "shim/hook/cxx.h"
#include "shim/hook/jit.h"

#include <stdlib.h>
#include <string.h>

typedef struct module_vector {
    hl_jit_module *begin, *end, *capacity;
} module_vector;

typedef uintptr_t setter(uintptr_t handler);
typedef void runtime_setter(uintptr_t par_for, uintptr_t task, uintptr_t loop_task, uintptr_t parallel_tasks,
                            uintptr_t semaphore_init, uintptr_t semaphore_try_acquire, uintptr_t semaphore_release);

enum { SET_ALL = HL_ENTRY_PARALLEL_TASKS, STOCK_TRACE = HL_ENTRY_COUNT, STOCK_TASKS, INIT, TRY, RELEASE, EXPORT_COUNT };
static const char *const EXPORTS[EXPORT_COUNT] = {
    [HL_ENTRY_TASK] = "halide_set_custom_do_task",
    [HL_ENTRY_LOOP_TASK] = "halide_set_custom_do_loop_task",
    [HL_ENTRY_PAR_FOR] = "halide_set_custom_do_par_for",
    [SET_ALL] = "halide_set_custom_parallel_runtime",
    [HL_ENTRY_TRACE] = "halide_set_custom_trace",
    [HL_ENTRY_ERROR] = "halide_set_error_handler",
    [HL_ENTRY_MALLOC] = "halide_set_custom_malloc",
    [HL_ENTRY_FREE] = "halide_set_custom_free",
    [STOCK_TRACE] = "halide_default_trace",
    [STOCK_TASKS] = "halide_default_do_parallel_tasks",
    [INIT] = "halide_default_semaphore_init",
    [TRY] = "halide_default_semaphore_try_acquire",
    [RELEASE] = "halide_default_semaphore_release",
};

/* By the index of a runtime; NULL unless it is a JIT's. */
static const hl_compiler *owners[HL_MAX_RUNTIMES];

static int32_t trace_slowly(hl_jit_context *context, const void *event, size_t index) {
    uintptr_t handler = context ? context->handlers.trace : 0;
    if (!handler) {
        hl_jit_context filled = {0};
        const hl_jit_handlers none = {0};
        HL_JIT_CALL(owners[index], POPULATE, void, hl_jit_context *, const hl_jit_handlers *)(&filled, &none);
        handler = filled.handlers.trace;
    }
    /* A pipeline that has outlived JITSharedRuntime::release_all is given the next runtime's default handler. */
    for (size_t other = 0; handler != hl_runtimes[index].stock_trace && other < HL_MAX_RUNTIMES; other++)
        if (owners[other] && hl_runtimes[other].stock_trace == handler)
            index = other;
    return hl_runtime_trace(context, event, &hl_runtimes[index], handler);
}

static inline int32_t trace(hl_jit_context *context, const void *event, size_t index) {
    uintptr_t replaced = atomic_load_explicit(&hl_runtimes[index].replaced, memory_order_relaxed);
    if (__builtin_expect(context && context->handlers.trace == replaced, 1))
        return hl_trace(context, event);
    return trace_slowly(context, event, index);
}

#define DEFINE_TRAMPOLINE(n)                                                                                           \
    static int32_t trace_##n(hl_jit_context *context, const void *event) {                                             \
        return trace(context, event, n);                                                                               \
    }
HL_EACH_RUNTIME(DEFINE_TRAMPOLINE)
#define ADDRESS(n) (uintptr_t) trace_##n,
static const uintptr_t TRACE_TRAMPOLINES[HL_MAX_RUNTIMES] = {HL_EACH_RUNTIME(ADDRESS)};

/* A runtime at the address of a known one is that one, or has replaced it. */
static hl_runtime *runtime_at(const hl_compiler *compiler, uintptr_t stock_trace) {
    for (size_t i = 0; i < HL_MAX_RUNTIMES; i++)
        if (owners[i] == compiler && hl_runtimes[i].stock_trace == stock_trace)
            return &hl_runtimes[i];
    hl_runtime *runtime = hl_runtime_claim(stock_trace);
    if (runtime)
        owners[runtime - hl_runtimes] = compiler;
    return runtime;
}

/* Returns whether it was not in place before. */
static bool set(hl_runtime *runtime, const uintptr_t *exports, hl_entry entry) {
    uintptr_t ours =
        entry == HL_ENTRY_TRACE ? TRACE_TRAMPOLINES[runtime - hl_runtimes] : hl_runtime_trampoline(runtime, entry);
    uintptr_t old = ((setter *)exports[entry])(ours);
    if (old != ours)
        hl_runtime_keep(runtime, entry, old);
    return old != ours;
}

static void install(hl_runtime *runtime, const uintptr_t *exports) {
    if (!set(runtime, exports, HL_ENTRY_TRACE))
        return;
    set(runtime, exports, HL_ENTRY_ERROR);
    set(runtime, exports, HL_ENTRY_MALLOC);
    set(runtime, exports, HL_ENTRY_FREE);
    set(runtime, exports, HL_ENTRY_TASK);
    set(runtime, exports, HL_ENTRY_LOOP_TASK);
    set(runtime, exports, HL_ENTRY_PAR_FOR);
    /* The last has no setter of its own. The compiler offers programs no way to change it or the semaphores. */
    hl_runtime_keep(runtime, HL_ENTRY_PARALLEL_TASKS, exports[STOCK_TASKS]);
    ((runtime_setter *)exports[SET_ALL])(
        hl_runtime_trampoline(runtime, HL_ENTRY_PAR_FOR), hl_runtime_trampoline(runtime, HL_ENTRY_TASK),
        hl_runtime_trampoline(runtime, HL_ENTRY_LOOP_TASK), hl_runtime_trampoline(runtime, HL_ENTRY_PARALLEL_TASKS),
        exports[INIT], exports[TRY], exports[RELEASE]);
}

uintptr_t hl_jit_export(const hl_compiler *compiler, const hl_jit_module *module, const char *name) {
    hl_cxx_string string;
    hl_cxx_string_init(&string, name, strlen(name));
    return HL_JIT_CALL(compiler, FIND_SYMBOL, uintptr_t, const hl_jit_module *, const hl_cxx_string *)(module, &string);
}

static bool hook_module(const hl_compiler *compiler, const hl_jit_module *module) {
    uintptr_t exports[EXPORT_COUNT];
    for (size_t i = 0; i < EXPORT_COUNT; i++)
        if (!(exports[i] = hl_jit_export(compiler, module, EXPORTS[i])))
            return false;
    hl_jit_lock();
    hl_runtime *runtime = runtime_at(compiler, exports[STOCK_TRACE]);
    if (runtime)
        install(runtime, exports);
    hl_jit_unlock();
    return true;
}

static void destroy(const hl_compiler *compiler, module_vector *modules) {
    for (hl_jit_module *module = modules->begin; module < modules->end; module++) {
        atomic_int *references = HL_JIT_CALL(compiler, REFERENCES, atomic_int *, void *)(module->contents);
        if (atomic_fetch_sub(references, 1) == 1)
            HL_JIT_CALL(compiler, DESTROY, void, void *)(module->contents);
    }
    hl_cxx_delete(modules->begin);
}

/* The runtime is made for the host, since the environment's target may be one that fails or that is never used. Only
 * these features of a target change the shared runtime. */
static hl_jit_target target_to_create(const hl_compiler *compiler) {
    const char *asked = getenv("HL_JIT_TARGET");
    bool matters = asked && (strstr(asked, "profile_by_timer") || strstr(asked, "tsan"));
    return ((hl_jit_target(*)(void))compiler->symbols[matters ? HL_JIT_ENVIRONMENT_TARGET : HL_JIT_HOST_TARGET])();
}

bool hl_jit_hook_runtime(const hl_compiler *compiler, bool create) {
    if (!hl_jit_has(compiler, HL_JIT_POPULATE, HL_JIT_HOST_TARGET))
        return false;
    hl_jit_target wanted =
        create ? target_to_create(compiler) : HL_JIT_CALL(compiler, HOST_TARGET, hl_jit_target, void)();
    module_vector modules =
        HL_JIT_CALL(compiler, GET_RUNTIMES, module_vector, void *, const hl_jit_target *, bool)(NULL, &wanted, create);
    bool done = modules.begin == modules.end || hook_module(compiler, modules.begin);
    destroy(compiler, &modules);
    return done;
}

/* A node of a std::map from names to addresses. The map itself is an empty word and a node whose parent is the root. */
typedef struct export_node {
    int colour;
    const struct export_node *parent, *left, *right;
    hl_cxx_new_string name;
    uintptr_t address;
} export_node;

static void visit_exports(const export_node *node, hl_export_visitor *visit, void *context) {
    for (; node; node = node->right) {
        visit_exports(node->left, visit, context);
        visit(context, node->name.text, node->address);
    }
}

void hl_jit_each_runtime_export(const hl_compiler *compiler, hl_export_visitor *visit, void *context) {
    if (!hl_jit_has(compiler, HL_JIT_POPULATE, HL_JIT_HOST_TARGET) || !compiler->symbols[HL_JIT_EXPORTS])
        return;
    hl_jit_target host = HL_JIT_CALL(compiler, HOST_TARGET, hl_jit_target, void)();
    module_vector modules =
        HL_JIT_CALL(compiler, GET_RUNTIMES, module_vector, void *, const hl_jit_target *, bool)(NULL, &host, false);
    if (modules.begin != modules.end)
        visit_exports(HL_JIT_CALL(compiler, EXPORTS, const export_node *const *, void *)(modules.begin)[2], visit,
                      context);
    destroy(compiler, &modules);
}
