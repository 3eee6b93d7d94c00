#include "shim/hook/report.h"

#include "shim/handler.h"

#include <stdatomic.h>
#include <string.h>

enum { FIRST_LACK = HL_LACKS_LATER_HANDLERS, TEXT_SIZE = 2048 };

static const char *const TEXTS[HL_FACT_COUNT] = {
    [HL_USES_SYMBOLS] = "AOT runtime, by its symbols",
    [HL_USES_STRIPPED] = "stripped AOT runtime, by its data",
    [HL_USES_JIT] = "JIT runtime",
    [HL_USES_JIT_DEFAULTS] = "JIT default handlers",
    [HL_LACKS_LATER_HANDLERS] = "A handler that the program sets from now on displaces hlive's.",
    [HL_LACKS_TASKS] = "A runtime's thread pool was not found, so its tasks may not show.",
    [HL_LACKS_OVERRIDDEN_TRACE] = "The program defines halide_trace itself, and its events cannot be seen.",
    [HL_LACKS_OVERRIDDEN_TASKS] = "The program defines part of the thread pool itself, so tasks may be missing.",
    [HL_LACKS_SANITIZED] =
        "A runtime that was built with Halide's asan or tsan feature shows only if it is not stripped.",
    [HL_LACKS_JIT_ASYNC] = "No async() tasks, and no events of a pipeline that has a handler of its own.",
    [HL_LACKS_JIT] = "This Halide's JIT compiler is one that hlive does not know, so its pipelines do not show.",
    [HL_LACKS_JIT_CALLS] = "The calls of a JIT pipeline cannot be seen here, so an untraced one shows only its tasks.",
    [HL_LACKS_OWN_TARGETS] = ("This Halide's compiler is linked statically or is one that hlive does not know, so a "
                              "pipeline that is given its own target is traced only if that has trace_all."),
    [HL_LACKS_DEVICE] = ("A schedule for a GPU shows only its runs and tasks. If all its Funcs are computed at root, "
                         "'--trace realizations' shows them too."),
    [HL_LACKS_KERNEL_ELEMENTS] = ("PyTorch's kernels show only their runs and tasks. For their elements, set "
                                  "torch._inductor.config.halide.cpu_target = \"host-trace_all\"."),
    [HL_LACKS_KERNELS] = "Some of PyTorch's kernels, such as those beyond the 512th, show only their tasks.",
    [HL_LACKS_CALLS] = "The calls of some AOT pipelines cannot be intercepted, so their runs do not show.",
    [HL_LACKS_QUERIES] = "A pipeline with no_asserts has lost its metadata, so its bounds queries count as runs.",
    [HL_LACKS_ALLOCATIONS] = "An AOT runtime's allocator cannot be intercepted, so its allocations do not show.",
    [HL_LACKS_DEVICE_WORK] = "A GPU runtime cannot be intercepted, so some of its launches and copies do not show.",
    [HL_LACKS_ROOM] = "Runtimes beyond the 64th do not show.",
    [HL_LACKS_PAST] = "A run that was under way when hlive was loaded lacks its tags and outer scopes.",
};

static atomic_uint facts;

static void join(char text[TEXT_SIZE], unsigned chosen, const char *separator) {
    char *end = text;
    *end = 0;
    for (unsigned fact = 0; fact < HL_FACT_COUNT; fact++)
        if (chosen >> fact & 1)
            end = stpcpy(stpcpy(end, end == text ? "" : separator), TEXTS[fact]);
}

void hl_report(hl_fact fact) {
    if (atomic_fetch_or(&facts, 1U << fact) >> fact & 1)
        return;
    hl_shim_start();
    unsigned told;
    do { /* Again if another thread added a fact meanwhile, since its description may have come first. */
        told = facts;
        char mechanism[TEXT_SIZE], missing[TEXT_SIZE];
        join(mechanism, told & ((1U << FIRST_LACK) - 1), "; ");
        join(missing, told >> FIRST_LACK << FIRST_LACK, " ");
        hl_shim_describe(mechanism, missing);
    } while (told != facts);
}

bool hl_report_has_mechanism(void) {
    return facts & ((1U << FIRST_LACK) - 1);
}
