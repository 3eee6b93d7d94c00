/* The run for --measure, in which Halide's profiler times each JIT pipeline. The shim stays out of the thread pool, and
 * prints the profiler's report whenever no pipeline is running. Halide itself would print none for a target of the
 * program's own, and would abort if it came to report while another thread ran a pipeline. */
#include "proto/ring/jit_request.h"
#include "shim/halide_event.h"
#include "shim/hook/jit.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

typedef int32_t trace_handler(hl_jit_context *context, const hl_halide_event *event);

enum { MAX_HELD = 1024 };

static _Atomic uintptr_t stock_trace;
static atomic_bool counts_queries; /* The profiler takes a bounds query for a run. */

/* These are under hl_jit_lock. */
static void (*print_report)(hl_jit_context *context), (*reset)(void);
static unsigned running;
/* The profiler points to the names in a pipeline's module, which must therefore last until the report. */
static hl_jit_module held[MAX_HELD];
static size_t held_count;
static char text[64 << 10];
static size_t text_size;

/* Each piece goes out in one write, since other processes may share the file, and starts on a line of its own. */
static void write_out(const char *bytes, size_t size) {
    struct iovec pieces[] = {{"\n", 1}, {(void *)bytes, size}};
    while (size && writev(STDERR_FILENO, pieces, 2) < 0 && errno == EINTR) {
    }
}

static void collect(hl_jit_context *context, const char *line) {
    (void)context;
    size_t size = strnlen(line, sizeof text);
    if (size > sizeof text - text_size) {
        write_out(text, text_size);
        text_size = 0;
    }
    memcpy(text + text_size, line, size);
    text_size += size;
}

static void report(void) {
    if (print_report)
        print_report(&(hl_jit_context){.handlers.print = (uintptr_t)collect});
    write_out(text, text_size);
    text_size = 0;
}

/* A bounds query emits no events, so each begin is a true run. */
static int32_t trace(hl_jit_context *context, const hl_halide_event *event) {
    if (counts_queries && !hl_access_layout(event) && event->old.kind == HL_BEGIN_PIPELINE) {
        char line[1024];
        write_out(line, (size_t)snprintf(line, sizeof line, HL_TRUE_RUN_LINE "%.900s\n", event->func));
    }
    uintptr_t handler = context ? context->handlers.trace : stock_trace;
    return handler == stock_trace ? 0 : ((trace_handler *)handler)(context, event);
}

static atomic_int *references_to(const hl_compiler *compiler, hl_jit_module module) {
    return HL_JIT_CALL(compiler, REFERENCES, atomic_int *, void *)(module.contents);
}

/* With no pipeline running, all has been reported, so the modules that the program has let go of can be destroyed. */
static hl_jit_module take_unused(const hl_compiler *compiler) {
    hl_jit_module unused = {0};
    hl_jit_lock();
    for (size_t i = 0; i < held_count && !running && !unused.contents; i++) {
        if (*references_to(compiler, held[i]) == 1) {
            unused = held[i];
            held[i] = held[--held_count];
        }
    }
    hl_jit_unlock();
    return unused;
}

void hl_jit_measure_module(const hl_compiler *compiler, const hl_jit_module *module) {
    if (!hl_jit_has(compiler, HL_JIT_POPULATE, HL_JIT_HOST_TARGET))
        return;
    uintptr_t set_trace = hl_jit_export(compiler, module, "halide_set_custom_trace");
    uintptr_t reporter = hl_jit_export(compiler, module, "halide_profiler_report");
    uintptr_t resetter = hl_jit_export(compiler, module, "halide_profiler_reset");
    stock_trace = hl_jit_export(compiler, module, "halide_default_trace");
    counts_queries = !hl_jit_export(compiler, module, "halide_profiler_instance_start");
    if (set_trace)
        ((uintptr_t(*)(trace_handler *))set_trace)(trace);
    /* The last one held keeps alive the runtime that the two functions are in. */
    ++*references_to(compiler, *module);
    hl_jit_lock();
    print_report = (void (*)(hl_jit_context *))reporter;
    reset = (void (*)(void))resetter;
    if (held_count < MAX_HELD)
        held[held_count++] = *module;
    hl_jit_unlock();
    for (hl_jit_module unused; (unused = take_unused(compiler)).contents;)
        HL_JIT_CALL(compiler, DESTROY, void, void *)(unused.contents);
}

void hl_jit_measure_run(bool begins) {
    int saved = errno;
    hl_jit_lock();
    running += begins ? 1U : -1U;
    if (!running) {
        report();
        if (reset)
            reset();
    }
    hl_jit_unlock();
    errno = saved;
}

/* For runs that ended in an exception, and those that the shim did not see. */
__attribute__((destructor)) static void report_at_exit(void) {
    if (!print_report)
        return;
    hl_jit_lock();
    report();
    hl_jit_unlock();
}
