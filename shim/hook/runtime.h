/* One copy of Halide's runtime, as the shim sees it: a trampoline for each of its entry points, and where each finds
 * the handler that Halide would have called. A mechanism claims a runtime, fills it in, and then makes Halide call the
 * trampolines. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Halide's handlers take no argument of the shim's choosing, so each runtime needs functions of its own:
 * HL_EACH_RUNTIME(X) expands X for each index, written in octal. */
enum { HL_MAX_RUNTIMES = 64 };
#define HL_EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define HL_THIRTY_TWO(X, a, b, c, d) HL_EIGHT(X, a) HL_EIGHT(X, b) HL_EIGHT(X, c) HL_EIGHT(X, d)
#define HL_EACH_RUNTIME(X) HL_THIRTY_TWO(X, 00, 01, 02, 03) HL_THIRTY_TWO(X, 04, 05, 06, 07)

/* The task entries come first, in the order of their variables in Halide's runtime. */
typedef enum hl_entry {
    HL_ENTRY_TASK,
    HL_ENTRY_LOOP_TASK,
    HL_ENTRY_PAR_FOR,
    HL_ENTRY_PARALLEL_TASKS,
    HL_ENTRY_TRACE,
    HL_ENTRY_ERROR,
    HL_ENTRY_MALLOC, /* These two must be jumped to, so that the return address is in the pipeline. */
    HL_ENTRY_FREE,
    HL_ENTRY_COUNT,
} hl_entry;
enum { HL_TASK_ENTRIES = HL_ENTRY_TRACE };

typedef struct hl_runtime {
    /* Read at each call. Halide's own variable where that is left to the program, so that a handler set later is
     * honoured; otherwise the entry of `kept`. */
    _Alignas(64) const uintptr_t *next[HL_ENTRY_COUNT];
    /* The trace handler whose events the shim takes over: `stock_trace`, once the first event has allowed it. */
    _Atomic uintptr_t replaced;
    uintptr_t stock_trace; /* Halide's default handler. Any other is the program's. */
    uintptr_t kept[HL_ENTRY_COUNT];
    atomic_bool keeps_stock; /* Halide's handler has an HL_TRACE_FILE to write. */
    atomic_bool claimed;
} hl_runtime;

extern hl_runtime hl_runtimes[HL_MAX_RUNTIMES] __attribute__((visibility("hidden")));

/* NULL, and reported, when all are in use. */
hl_runtime *hl_runtime_claim(uintptr_t stock_trace);
/* Once its code is gone. */
void hl_runtime_release(hl_runtime *runtime);

uintptr_t hl_runtime_trampoline(const hl_runtime *runtime, hl_entry entry);
/* Makes `handler` the one that a trampoline goes on to. Halide's setters tell the old handler only once the new one is
 * in place, so a trampoline that is called before this waits for it. */
void hl_runtime_keep(hl_runtime *runtime, hl_entry entry, uintptr_t handler);

/* The trace trampoline's slow path, for an event that Halide would have given to `handler`. */
int32_t hl_runtime_trace(void *context, const void *event, hl_runtime *runtime, uintptr_t handler);
/* Whether the program asks for an HL_TRACE_FILE that only Halide's own handler will write. */
bool hl_runtime_needs_stock(void);
