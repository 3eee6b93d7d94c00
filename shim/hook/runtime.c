#include "shim/hook/runtime.h"

#include "shim/handler.h"
#include "shim/hook/allocator.h"
#include "shim/hook/parallel.h"
#include "shim/hook/report.h"

#include <sched.h>
#include <stdlib.h>

typedef int32_t trace_handler(void *context, const void *event);
typedef void error_handler(void *context, const char *message);

hl_runtime hl_runtimes[HL_MAX_RUNTIMES];

hl_runtime *hl_runtime_claim(uintptr_t stock_trace) {
    for (hl_runtime *runtime = hl_runtimes; runtime < hl_runtimes + HL_MAX_RUNTIMES; runtime++) {
        if (atomic_exchange(&runtime->claimed, true))
            continue;
        for (hl_entry entry = 0; entry < HL_ENTRY_COUNT; entry++) {
            runtime->kept[entry] = 0;
            runtime->next[entry] = &runtime->kept[entry];
        }
        runtime->stock_trace = stock_trace;
        runtime->replaced = UINTPTR_MAX;
        runtime->keeps_stock = false;
        return runtime;
    }
    hl_report(HL_LACKS_ROOM);
    hl_shim_untraced();
    return NULL;
}

void hl_runtime_release(hl_runtime *runtime) {
    runtime->claimed = false;
}

void hl_runtime_keep(hl_runtime *runtime, hl_entry entry, uintptr_t handler) {
    __atomic_store_n(&runtime->kept[entry], handler, __ATOMIC_RELEASE); /* Pairs with the load in next_of. */
    runtime->next[entry] = &runtime->kept[entry];
}

__attribute__((noinline)) static uintptr_t next_of(const hl_runtime *runtime, hl_entry entry) {
    if (runtime->next[entry] != &runtime->kept[entry])
        return __atomic_load_n(runtime->next[entry], __ATOMIC_RELAXED);
    uintptr_t handler;
    while (!(handler = __atomic_load_n(&runtime->kept[entry], __ATOMIC_ACQUIRE)))
        sched_yield();
    return handler;
}

bool hl_runtime_needs_stock(void) {
    return getenv("HL_TRACE_FILE") && !hl_shim_writes_trace_file();
}

int32_t hl_runtime_trace(void *context, const void *event, hl_runtime *runtime, uintptr_t handler) {
    /* Halide looks for HL_TRACE_FILE at its first event, and programs set it as late as that. */
    if (handler == runtime->stock_trace && !runtime->keeps_stock) {
        if (!hl_runtime_needs_stock()) {
            runtime->replaced = handler;
            return hl_trace(context, event);
        }
        runtime->keeps_stock = true;
    }
    int32_t id = ((trace_handler *)next_of(runtime, HL_ENTRY_TRACE))(context, event);
    /* What a program's own handler takes reaches HL_TRACE_FILE only if it passes it on to Halide's. */
    if (!hl_shim_writes_trace_file())
        hl_trace_beside(event, id);
    return id;
}

/* This takes the place of Halide's dispatcher, and costs about as much. */
static inline int32_t trace(void *context, const void *event, hl_runtime *runtime) {
    uintptr_t handler = __atomic_load_n(runtime->next[HL_ENTRY_TRACE], __ATOMIC_RELAXED);
    if (__builtin_expect(handler == atomic_load_explicit(&runtime->replaced, memory_order_relaxed), 1))
        return hl_trace(context, event);
    return hl_runtime_trace(context, event, runtime, handler);
}

__attribute__((noinline)) static void error(void *context, const char *message, uintptr_t next) {
    hl_trace_failed();
    ((error_handler *)next)(context, message);
}

/* For the allocator, which some schedules call for every element: the handler if nobody is watching, and else 0. */
static inline uintptr_t next_if_idle(const hl_runtime *runtime, hl_entry entry) {
    return hl_gate_records(hl_gate_peek()) ? 0 : __atomic_load_n(runtime->next[entry], __ATOMIC_ACQUIRE);
}

#define NEXT(n, entry) next_of(&hl_runtimes[n], HL_ENTRY_##entry)
#define DEFINE_TRAMPOLINES(n)                                                                                          \
    static int task_##n(void *context, hl_task_body *body, int index, void *closure) {                                 \
        return hl_do_task(context, body, index, closure, NEXT(n, TASK));                                               \
    }                                                                                                                  \
    static int loop_task_##n(void *context, hl_loop_body *body, int min, int extent, void *closure, void *parent) {    \
        return hl_do_loop_task(context, body, min, extent, closure, parent, NEXT(n, LOOP_TASK));                       \
    }                                                                                                                  \
    static int par_for_##n(void *context, hl_task_body *body, int min, int extent, void *closure) {                    \
        return hl_do_par_for(context, body, min, extent, closure, NEXT(n, PAR_FOR));                                   \
    }                                                                                                                  \
    static int parallel_tasks_##n(void *context, int count, hl_parallel_task *tasks, void *parent) {                   \
        return hl_do_parallel_tasks(context, count, tasks, parent, NEXT(n, PARALLEL_TASKS));                           \
    }                                                                                                                  \
    __attribute__((aligned(64))) static int32_t trace_##n(void *context, const void *event) {                          \
        return trace(context, event, &hl_runtimes[n]);                                                                 \
    }                                                                                                                  \
    static void error_##n(void *context, const char *message) {                                                        \
        error(context, message, NEXT(n, ERROR));                                                                       \
    }                                                                                                                  \
    static void *malloc_##n(void *context, size_t size) {                                                              \
        hl_malloc_handler *next = (hl_malloc_handler *)next_if_idle(&hl_runtimes[n], HL_ENTRY_MALLOC);                 \
        return next ? next(context, size)                                                                              \
                    : hl_do_malloc(context, size, (uintptr_t)__builtin_return_address(0), NEXT(n, MALLOC));            \
    }                                                                                                                  \
    static void free_##n(void *context, void *block) {                                                                 \
        hl_free_handler *next = (hl_free_handler *)next_if_idle(&hl_runtimes[n], HL_ENTRY_FREE);                       \
        if (next)                                                                                                      \
            next(context, block);                                                                                      \
        else                                                                                                           \
            hl_do_free(context, block, (uintptr_t)__builtin_return_address(0), NEXT(n, FREE));                         \
    }
HL_EACH_RUNTIME(DEFINE_TRAMPOLINES)

uintptr_t hl_runtime_trampoline(const hl_runtime *runtime, hl_entry entry) {
#define ROW(n)                                                                                                         \
    {(uintptr_t)task_##n,  (uintptr_t)loop_task_##n, (uintptr_t)par_for_##n, (uintptr_t)parallel_tasks_##n,            \
     (uintptr_t)trace_##n, (uintptr_t)error_##n,     (uintptr_t)malloc_##n,  (uintptr_t)free_##n},
    static const uintptr_t TRAMPOLINES[HL_MAX_RUNTIMES][HL_ENTRY_COUNT] = {HL_EACH_RUNTIME(ROW)};
    return TRAMPOLINES[runtime - hl_runtimes][entry];
}
