#include "shim/capture.h"

#include "proto/os/clock.h"
#include "shim/probe.h"
#include "shim/process.h"
#include "shim/unwind.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

/* The requests that this thread's run is serving, a bit for each of the segment's `captures`. */
static _Thread_local unsigned serving __attribute__((tls_model("initial-exec")));

void hl_capture_init(hl_segment *segment) {
    const char *text = hl_environment(HL_CAPTURE_VARIABLE);
    if (!text)
        return;
    char *rest;
    segment->capture_level = (uint8_t)strtoul(text, &rest, 10);
    for (size_t i = 0; i < HL_MAX_CAPTURES; i++)
        segment->captures[i] = (uint32_t)strtoul(rest, &rest, 10);
}

/* Brings each request a run closer, and returns those that are for this one. */
static unsigned count_down(hl_segment *segment) {
    unsigned due = 0;
    for (unsigned i = 0; i < HL_MAX_CAPTURES; i++) {
        uint32_t left = segment->captures[i];
        while (left && left != HL_CAPTURE_RUNNING &&
               !atomic_compare_exchange_weak(&segment->captures[i], &left, left == 1 ? HL_CAPTURE_RUNNING : left - 1)) {
        }
        due |= (unsigned)(left == 1) << i;
    }
    return due;
}

static void end_requests(void) {
    hl_segment *segment = hl_guest_look().segment;
    for (unsigned i = 0; segment && i < HL_MAX_CAPTURES; i++)
        if (serving >> i & 1)
            atomic_compare_exchange_strong(&segment->captures[i], &(uint32_t){HL_CAPTURE_RUNNING}, 0);
    serving = 0;
}

HL_PERSONALITY(hl_capture_unwound) {
    if (actions & _UA_CLEANUP_PHASE)
        end_requests();
    return _URC_CONTINUE_UNWIND;
}

static hl_argv_function *find_twin(hl_callee *callee, unsigned level, uint32_t run) {
    int saved = errno;
    hl_error why = {"it was compiled ahead of time; add trace_all to its generator's target to trace it"};
    uint64_t began = hl_now();
    hl_argv_function *twin =
        callee->make_twin ? callee->make_twin(callee, level < HL_CAPTURE_LEVEL_COUNT ? level : HL_CAPTURE_ALL, &why)
                          : NULL;
    if (callee->make_twin)
        hl_probe_emit(&(hl_probe){HL_INTERVAL_HLIVE, .duration = hl_now() - began}, HL_CAPTURE_WORK);
    if (!twin && (callee->make_twin || callee->traces != HL_TRACES_ITSELF))
        hl_shim_decline("run %" PRIu32 ", of %s, was not captured: %s", run, callee->name, why.message);
    errno = saved;
    return twin;
}

static HL_UNWIND_FRAME bool serve(hl_callee *callee, void **arguments, unsigned level, uint32_t run, int *result) {
    HL_SET_PERSONALITY(hl_capture_unwound);
    hl_argv_function *twin = find_twin(callee, level, run);
    if (twin)
        *result = twin(arguments);
    end_requests();
    HL_KEEP_FRAME();
    return twin;
}

bool hl_capture_run(hl_callee *callee, void **arguments, int *result) {
    hl_segment *segment = hl_shim_probed_segment();
    if (!segment)
        return false;
    uint32_t run = ++segment->runs;
    unsigned due = count_down(segment);
    serving |= due;
    return due && serve(callee, arguments, segment->capture_level, run, result);
}
