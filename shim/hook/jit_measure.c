/* The run for --measure, in which Halide's profiler times each JIT pipeline. The shim stays out of the thread pool, and
 * only mends two things about the reports. */
#include "proto/ring/jit_request.h"
#include "shim/halide_event.h"
#include "shim/hook/jit.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef void printer(hl_jit_context *context, const char *text);
typedef int32_t trace_handler(hl_jit_context *context, const hl_halide_event *event);

static _Atomic uintptr_t stock_trace;
static atomic_bool counts_queries; /* The profiler takes a bounds query for a run. */

static void (*_Atomic print_report)(hl_jit_context *context);
static _Atomic pid_t reporter;

/* A bounds query emits no events, so each begin is a true run. The line goes the same way as the reports. */
static int32_t trace(hl_jit_context *context, const hl_halide_event *event) {
    if (!context)
        return 0;
    if (counts_queries && !hl_access_layout(event) && event->old.kind == HL_BEGIN_PIPELINE) {
        char line[1024];
        snprintf(line, sizeof line, HL_TRUE_RUN_LINE "%.900s\n", event->func);
        ((printer *)context->handlers.print)(context, line);
    }
    return context->handlers.trace == stock_trace ? 0 : ((trace_handler *)context->handlers.trace)(context, event);
}

void hl_jit_measure(const hl_compiler *compiler, const hl_jit_module *module, bool is_silent) {
    if (!hl_jit_has(compiler, HL_JIT_POPULATE, HL_JIT_HOST_TARGET))
        return;
    uintptr_t set_trace = hl_jit_export(compiler, module, "halide_set_custom_trace");
    stock_trace = hl_jit_export(compiler, module, "halide_default_trace");
    counts_queries = !hl_jit_export(compiler, module, "halide_profiler_instance_start");
    if (set_trace)
        ((uintptr_t(*)(trace_handler *))set_trace)(trace);
    if (!is_silent)
        return;
    /* The profiler points to the names in the module, which must therefore last until the report. */
    ++*HL_JIT_CALL(compiler, REFERENCES, atomic_int *, void *)(module->contents);
    print_report = (void (*)(hl_jit_context *))hl_jit_export(compiler, module, "halide_profiler_report");
    reporter = getpid();
}

/* The program's own handler may be gone by now, as Python's is. */
static void print_to_stderr(hl_jit_context *context, const char *text) {
    (void)context;
    fputs(text, stderr);
}

__attribute__((destructor)) static void report_at_exit(void) {
    if (!print_report || reporter != getpid())
        return;
    fflush(stdout); /* The two streams share a file, in which the lines must stay whole. */
    fputs("\n", stderr);
    print_report(&(hl_jit_context){.handlers.print = (uintptr_t)print_to_stderr});
}
