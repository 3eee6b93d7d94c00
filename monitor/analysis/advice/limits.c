/* Each figure is the best of several short trials on the thread's own clock, so other work on the machine lowers it
 * little. The loops use the widest vectors that the processor has, as Halide's code for the host does. */
#include "monitor/analysis/advice/limits.h"

#include "proto/base/alloc.h"
#include "proto/os/machine.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { TRIALS = 5, CHAINS = 12, SMALLEST_SIZE = 16 << 10, TRIAL_BYTES = 8 << 20, TRIAL_STEPS = 40000, LINE = 64 };

/* Takes CHAINS instructions `steps` times, on numbers that stay about as large as `start` if `factor` is 1. */
typedef float multiply_kernel(float start, float factor, int steps);

typedef struct limit_kernels {
    int lanes;
    multiply_kernel *multiply; /* Multiply-adds of independent vectors. */
    void (*add)(const float *a, const float *b, float *sum, size_t count);
} limit_kernels;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and attributes.
#define KERNELS(name, bytes, attributes, multiply_add)                                                                 \
    typedef float name##_vector __attribute__((vector_size(bytes), may_alias));                                        \
    attributes static float name##_multiply(float start, float factor, int steps) {                                    \
        name##_vector chains[CHAINS], zero = {0}, by = zero + factor, nothing = zero + (factor - 1);                   \
        for (int i = 0; i < CHAINS; i++)                                                                               \
            chains[i] = zero + start * (float)(i + 1);                                                                 \
        while (steps-- > 0) {                                                                                          \
            _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) chains[i] =                                      \
                multiply_add(chains[i], by, nothing);                                                                  \
        }                                                                                                              \
        for (int i = 0; i < CHAINS; i++)                                                                               \
            zero += chains[i];                                                                                         \
        return zero[0];                                                                                                \
    }                                                                                                                  \
    attributes static void name##_add(const float *a, const float *b, float *sum, size_t count) {                      \
        _Pragma("GCC unroll 4") for (size_t i = 0; i < count; i += (bytes) / sizeof(float)) *                          \
            (name##_vector *)(sum + i) = *(const name##_vector *)(a + i) + *(const name##_vector *)(b + i);            \
    }                                                                                                                  \
    static const limit_kernels name##_kernels = {(bytes) / sizeof(float), name##_multiply, name##_add};
// NOLINTEND(bugprone-macro-parentheses)

#define UNCHECKED __attribute__((noinline, no_sanitize("address", "undefined", "thread")))
#ifdef __aarch64__
#include <arm_neon.h>
#define PLAIN_MULTIPLY_ADD(a, b, c) vfmaq_f32(c, a, b)
#else
#define PLAIN_MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#endif
KERNELS(plain, 16, UNCHECKED, PLAIN_MULTIPLY_ADD)
#ifdef __x86_64__
#include <immintrin.h>
KERNELS(avx2, 32, UNCHECKED __attribute__((target("avx2,fma"))), _mm256_fmadd_ps)
KERNELS(avx512, 64, UNCHECKED __attribute__((target("avx512f"))), _mm512_fmadd_ps)
#endif

UNCHECKED static float multiply_in_chain(float start, float factor, int steps) {
    float shrink = 0.75F * factor, grow = factor / 0.75F;
    for (int i = 0; i < steps * CHAINS / 2; i++)
        start = start * shrink * grow;
    return start;
}

static const limit_kernels *widest_kernels(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return &avx512_kernels;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return &avx2_kernels;
#endif
    return &plain_kernels;
}

static double thread_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* The nanoseconds of one instruction. The volatile keeps the compiler from knowing the factor, or dropping the call. */
static double time_instruction(multiply_kernel *kernel, float start, int steps) {
    static volatile float one = 1;
    double best = INFINITY;
    for (int trial = 0; trial < TRIALS; trial++) {
        double began = thread_nanoseconds();
        one = kernel(start, one, steps) < 0 ? 0 : 1;
        best = fmin(best, thread_nanoseconds() - began);
    }
    return fmax(best, 1) / steps / CHAINS;
}

static double measure_bandwidth(size_t bytes) {
    size_t count = bytes / 3 / LINE * LINE / sizeof(float), passes = HL_MAX(TRIAL_BYTES / bytes, 1);
    float *a = aligned_alloc(LINE, bytes);
    if (!a)
        hl_out_of_memory();
    memset(a, 0x3f, bytes); /* Zeros might stay one shared page. */
    double best = INFINITY;
    for (int trial = 0; trial < (bytes > TRIAL_BYTES ? 2 : TRIALS); trial++) {
        double began = thread_nanoseconds();
        for (size_t pass = 0; pass < passes; pass++)
            widest_kernels()->add(a, a + count, a + 2 * count, count);
        best = fmin(best, thread_nanoseconds() - began);
    }
    free(a);
    return (double)(3 * count * sizeof(float) * passes) / fmax(best, 1) * 1e9;
}

int hl_limit_processors(hl_machine_limits *limits) {
    if (!limits->processors)
        limits->processors = (int)hl_processor_count();
    return limits->processors;
}

const hl_caches *hl_limit_caches(hl_machine_limits *limits) {
    if (!limits->caches.bytes[0])
        limits->caches = hl_machine_caches();
    return &limits->caches;
}

double hl_limit_operations(hl_machine_limits *limits) {
    if (limits->operations == 0)
        limits->operations =
            2 * widest_kernels()->lanes / time_instruction(widest_kernels()->multiply, 1, TRIAL_STEPS) * 1e9;
    return limits->operations;
}

double hl_limit_bandwidth(hl_machine_limits *limits, double bytes) {
    /* Beyond the last cache, a larger size is no slower. */
    double wanted = fmin(bytes, 2.0 * (double)hl_limit_caches(limits)->bytes[HL_CACHE_LEVELS - 1]);
    int index = 0;
    while (index + 1 < HL_LIMIT_SIZES && wanted > 2.0 * (SMALLEST_SIZE << 2 * index))
        index++;
    if (limits->bandwidths[index] == 0) {
        size_t size = (size_t)SMALLEST_SIZE << 2 * index;
        while (size > TRIAL_BYTES && size > hl_memory_available() / 4)
            size /= 2;
        limits->bandwidths[index] = measure_bandwidth(size);
    }
    return limits->bandwidths[index];
}

double hl_limit_denormal_delay(hl_machine_limits *limits, bool in_chain) {
    enum { STEPS = TRIAL_STEPS / 20 };
    multiply_kernel *kernel = in_chain ? multiply_in_chain : widest_kernels()->multiply;
    double *delay = &limits->denormal_delays[in_chain];
    if (*delay == 0)
        *delay = fmax(time_instruction(kernel, 1.234e-40F, STEPS) - time_instruction(kernel, 1.234F, STEPS), 1e-3);
    return *delay;
}

/* At its limit, a processor starts two multiply-adds of a whole vector in each. */
double hl_limit_cycle(hl_machine_limits *limits, int vector_bytes) {
    return 1e9 * vector_bytes / hl_limit_operations(limits);
}

char *hl_limits_text(hl_machine_limits *limits) {
    char *text = hl_format("%.4g %.4g %.4g", hl_limit_operations(limits), hl_limit_denormal_delay(limits, false),
                           hl_limit_denormal_delay(limits, true));
    for (int level = 0; level < HL_CACHE_LEVELS; level++)
        hl_append(&text, " %.0f", (double)hl_limit_caches(limits)->bytes[level]);
    for (int index = 0; index < HL_LIMIT_SIZES; index++)
        hl_append(&text, " %.4g", hl_limit_bandwidth(limits, SMALLEST_SIZE << 2 * index));
    hl_append(&text, " %d", hl_limit_processors(limits));
    return text;
}

void hl_limits_read(hl_machine_limits *limits, const char *text) {
    double numbers[3 + HL_CACHE_LEVELS + HL_LIMIT_SIZES];
    for (size_t i = 0; i < HL_COUNT(numbers); i++) {
        char *end;
        numbers[i] = strtod(text, &end);
        text = end;
        if (!(numbers[i] >= (i == 1 || i == 2 ? 1e-9 : 1) && numbers[i] < 1e15))
            return;
    }
    limits->operations = numbers[0];
    memcpy(limits->denormal_delays, numbers + 1, sizeof limits->denormal_delays);
    for (int level = 0; level < HL_CACHE_LEVELS; level++)
        limits->caches.bytes[level] = (uint64_t)numbers[3 + level];
    memcpy(limits->bandwidths, numbers + 3 + HL_CACHE_LEVELS, sizeof limits->bandwidths);
    long processors = strtol(text, NULL, 10);
    if (processors > 0 && processors <= INT16_MAX)
        limits->processors = (int)processors;
}
