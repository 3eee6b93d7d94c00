#include "shim/repeat.h"

#include "proto/os/clock.h"
#include "shim/call_copy.h"
#include "shim/probe.h"
#include "shim/thread.h"
#include "shim/unwind.h"

#include <errno.h>
#include <stdlib.h>

/* With no count given, a pipeline is repeated for a time, which gives a median and some thousand samples. Beyond a few
 * pipelines, each gets less, so that a program with hundreds still ends. */
#define ENOUGH_TIME (HL_SECOND / 2)
/* Brief repeats take this long at most: the first pipeline's half of it, the next one's a quarter, and so on. */
#define BRIEF_TIME (HL_SECOND / 4)
enum { FULL_SHARES = 4, FEWEST_RUNS = 3, ENOUGH_RUNS = 10, MOST_RUNS = 20000 };

static _Thread_local hl_call_copy *copy __attribute__((tls_model("initial-exec")));
static atomic_uint pipelines;

static long wanted_count(void) {
    const char *text = hl_environment(HL_REPEAT_VARIABLE);
    return text ? strtol(text, NULL, 10) : 0;
}

bool hl_is_in_a_run(void) {
    for (const hl_frame *frame = hl_this.thread ? hl_this.thread->stack.top : NULL; frame; frame = frame->below)
        if (frame->bracket)
            return true;
    return false;
}

static void take_copy(const hl_callee *callee, void **arguments) {
    hl_error why = {"its metadata was not found, which tells what its arguments are. Link the program without "
                    "--gc-sections, and do not strip it"};
    uint64_t began = hl_now();
    if (callee->metadata && callee->is_pure && callee->is_pure(callee, arguments, &why))
        copy = hl_call_copy_make(callee->metadata, arguments, &why);
    if (copy)
        hl_probe_emit(&(hl_probe){HL_INTERVAL_HLIVE, .duration = hl_now() - began}, "copying inputs");
    else
        hl_shim_decline("%s was not repeated: %s", callee->name, why.message);
}

static void drop_copy(void) {
    hl_call_copy_free(copy);
    copy = NULL;
}

HL_PERSONALITY(hl_repeat_unwound) {
    if (actions & _UA_CLEANUP_PHASE)
        drop_copy();
    return _URC_CONTINUE_UNWIND;
}

static bool is_enough(long runs, uint64_t elapsed, uint64_t share) {
    return runs >= MOST_RUNS || (runs >= ENOUGH_RUNS && elapsed >= share) ||
           (runs >= FEWEST_RUNS && elapsed >= 2 * share);
}

/* `first` is how long the program's own run took, and `nth` counts the pipelines. */
static bool wants_more(long count, long runs, uint64_t elapsed, uint64_t first, unsigned nth) {
    if (count == HL_REPEAT_BRIEFLY)
        return runs < MOST_RUNS && nth < 64 && elapsed + (runs ? elapsed / (uint64_t)runs : first) <= BRIEF_TIME >> nth;
    return count > 0 ? runs < count
                     : !is_enough(runs, elapsed, nth <= FULL_SHARES ? ENOUGH_TIME : ENOUGH_TIME * FULL_SHARES / nth);
}

static void repeat(hl_runner *run, hl_callee *callee, long count, uint64_t first) {
    unsigned nth = ++pipelines;
    uint64_t began = hl_now();
    for (long runs = 0; wants_more(count, runs, hl_now() - began, first, nth); runs++) {
        if (!hl_shim_wants(HL_WANT_PROBES))
            return;
        int status = run(callee, hl_call_copy_reset(copy), HL_RUN_UNTRACED | HL_RUN_REPEAT);
        if (status) {
            hl_shim_decline("%s was not repeated to the end: a repeat failed with Halide's error %d", callee->name,
                            status);
            return;
        }
    }
}

static HL_UNWIND_FRAME int run_first(hl_runner *run, hl_callee *callee, void **arguments, long count) {
    HL_SET_PERSONALITY(hl_repeat_unwound);
    int saved = errno;
    take_copy(callee, arguments);
    errno = saved;
    uint64_t began = hl_now();
    int result = run(callee, arguments, HL_RUN_UNTRACED);
    saved = errno;
    if (copy && (result || callee->traces == HL_TRACES_ITSELF))
        hl_shim_decline("%s was not repeated: %s", callee->name, result ? "its first run failed" : "it is traced");
    else if (copy)
        repeat(run, callee, count, hl_now() - began);
    drop_copy();
    errno = saved;
    HL_KEEP_FRAME();
    return result;
}

int hl_run_and_repeat(hl_runner *run, hl_callee *callee, void **arguments) {
    long count = callee->has_run || atomic_exchange(&callee->has_run, true) ? 0 : wanted_count();
    /* Repeats within another pipeline's run would count as that one's time. */
    if (!count || !hl_shim_wants(HL_WANT_PROBES) || hl_is_in_a_run())
        return run(callee, arguments, HL_RUN_UNTRACED);
    return run_first(run, callee, arguments, count);
}
