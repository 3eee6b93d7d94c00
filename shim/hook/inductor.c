#include "shim/hook/inductor.h"

#include "proto/ring/ring.h"
#include "shim/handler.h"
#include "shim/hook/aot.h"
#include "shim/hook/report.h"
#include "shim/hook/runtime.h"
#include "shim/metadata.h"
#include "shim/probe.h"

#define KERNEL "halide_kernel"

bool hl_inductor_has_kernel(const hl_module *module) {
    uintptr_t address = 0;
    hl_module_lookup(module, (const char *const[]){KERNEL}, &address, 1);
    return address;
}

#if defined(__x86_64__)

enum { MAX_KERNELS = 512, STACK_WORDS = 128 };

/* A kernel takes any number of pointers, integers and floats. These parameters cover them all: the registers of both
 * kinds and, since a large struct is passed on the stack, the arguments that lie there. */
typedef struct stack_arguments {
    uint64_t words[STACK_WORDS];
} stack_arguments;
#define REGISTER_PARAMETERS                                                                                            \
    uint64_t i0, uint64_t i1, uint64_t i2, uint64_t i3, uint64_t i4, uint64_t i5, double f0, double f1, double f2,     \
        double f3, double f4, double f5, double f6, double f7
#define REGISTER_ARGUMENTS i0, i1, i2, i3, i4, i5, f0, f1, f2, f3, f4, f5, f6, f7
typedef int kernel_function(REGISTER_PARAMETERS, stack_arguments stack);

typedef struct kernel {
    kernel_function *function;
    const char *name; /* It lies in the library, which gives the pipeline its identity. */
} kernel;
static kernel kernels[MAX_KERNELS];

__attribute__((noinline)) static int run(REGISTER_PARAMETERS, const stack_arguments *stack, const kernel *self) {
    if (hl_shim_wants(HL_WANT_PROBES) && hl_aot_is_hooked((uintptr_t)self->function))
        return self->function(REGISTER_ARGUMENTS, *stack);
    hl_halide_event event = {.func = self->name, .old.kind = HL_BEGIN_PIPELINE};
    int32_t id = hl_trace(NULL, &event);
    int status = self->function(REGISTER_ARGUMENTS, *stack);
    event.old.kind = HL_END_PIPELINE;
    event.old.parent = (uint32_t)id;
    if (status == 0)
        hl_trace(NULL, &event);
    else
        hl_trace_failed();
    return status;
}

#define DEFINE_STAND_IN(n)                                                                                             \
    static int kernel_##n(REGISTER_PARAMETERS, stack_arguments stack) {                                                \
        return run(REGISTER_ARGUMENTS, &stack, &kernels[n]);                                                           \
    }
#define SIXTY_FOUR(X, n) HL_THIRTY_TWO(X, n##0, n##1, n##2, n##3) HL_THIRTY_TWO(X, n##4, n##5, n##6, n##7)
#define HALF(X, a, b, c, d) SIXTY_FOUR(X, a) SIXTY_FOUR(X, b) SIXTY_FOUR(X, c) SIXTY_FOUR(X, d)
#define EACH_KERNEL(X) HALF(X, 00, 01, 02, 03) HALF(X, 04, 05, 06, 07)
EACH_KERNEL(DEFINE_STAND_IN)

bool hl_inductor_hook(const hl_module *module) {
#define ADDRESS(n) kernel_##n,
    static kernel_function *const STAND_INS[MAX_KERNELS] = {EACH_KERNEL(ADDRESS)};
    static const char *const NAMES[] = {KERNEL, KERNEL "_metadata", "halide_trace_helper"};
    uintptr_t addresses[3] = {0};
    hl_module_lookup(module, NAMES, addresses, 3);
    /* A pipeline that may trace itself would show each run twice. */
    if (!addresses[0] || !addresses[1] || addresses[2] || hl_module_imports(module, NAMES[2]))
        return false;
    const hl_metadata *about = ((const hl_metadata *(*)(void))addresses[1])();
    size_t slot = 0;
    while (slot < MAX_KERNELS && kernels[slot].function && (uintptr_t)kernels[slot].function != addresses[0])
        slot++;
    if (slot == MAX_KERNELS || about->version != 1 || about->argument_count > STACK_WORDS) {
        hl_report(HL_LACKS_KERNELS);
        return true;
    }
    kernels[slot] = (kernel){(kernel_function *)addresses[0], about->name};
    hl_report(hl_module_redirect(module, KERNEL, (uintptr_t)STAND_INS[slot]) ? HL_LACKS_KERNEL_ELEMENTS
                                                                             : HL_LACKS_KERNELS);
    return true;
}

#else

bool hl_inductor_hook(const hl_module *module) {
    (void)module;
    return false;
}

#endif
