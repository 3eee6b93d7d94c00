/* The plain way into a JIT: its default handlers, for a compiler built with another C++ library than libstdc++. The
 * program, or Python's import, may set them at any time, so this is done anew at each lowering. */
#include "shim/hook/jit.h"
#include "shim/hook/parallel.h"
#include "shim/hook/report.h"

#include <string.h>

/* JITHandlers has 13 members; the rest of what comes back was never written. */
enum { HANDLERS_SIZE = 13 * sizeof(uintptr_t) };

static hl_jit_handlers exchange(const hl_compiler *compiler, const hl_jit_handlers *handlers) {
    hl_jit_handlers old = {0};
    hl_jit_handlers got =
        ((hl_jit_handlers(*)(const hl_jit_handlers *))compiler->symbols[HL_JIT_SET_DEFAULTS])(handlers);
    memcpy(&old, &got, HANDLERS_SIZE);
    return old;
}

static int call_task(void *context, hl_task_body *body, int index, void *closure) {
    return body(context, index, closure);
}

/* Halide's own trace handler is out of reach, and this address stands for it. */
static int32_t no_handler(void *context, const void *event) {
    (void)context, (void)event;
    return 0;
}

static void stand_in(hl_runtime *runtime, hl_entry entry, uintptr_t *handler, uintptr_t otherwise) {
    uintptr_t ours = hl_runtime_trampoline(runtime, entry);
    if (*handler != ours)
        hl_runtime_keep(runtime, entry, *handler ? *handler : otherwise);
    *handler = ours;
}

void hl_jit_hook_defaults(hl_compiler *compiler) {
    if (!compiler->symbols[HL_JIT_SET_DEFAULTS]) {
        hl_report(HL_LACKS_JIT);
        return;
    }
    hl_report(HL_USES_JIT_DEFAULTS);
    hl_report(HL_LACKS_JIT_ASYNC);
    hl_jit_lock();
    if (!compiler->stand_in)
        compiler->stand_in = hl_runtime_claim((uintptr_t)no_handler);
    if (compiler->stand_in) {
        /* They can only be read by setting them. Setting what was set last disturbs no pipeline that is starting. */
        compiler->defaults = exchange(compiler, &compiler->defaults);
        stand_in(compiler->stand_in, HL_ENTRY_TASK, &compiler->defaults.task, (uintptr_t)call_task);
        if (compiler->defaults.trace || !hl_runtime_needs_stock())
            stand_in(compiler->stand_in, HL_ENTRY_TRACE, &compiler->defaults.trace, (uintptr_t)no_handler);
        exchange(compiler, &compiler->defaults);
    }
    hl_jit_unlock();
}
