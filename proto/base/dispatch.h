/* Vector instructions chosen at run time. The compiler makes a function twice from one inline body: for any processor,
 * and on x86-64 for those with AVX2. GCC's own target_clones would choose before a sanitizer's runtime has started.
 *
 *     HL_INLINE int sum_body(const int *items, size_t count) { ... }
 *     HL_DISPATCHED(int, sum, return, (const int *items, size_t count), (items, count))
 *
 * That defines the static function `sum`. The third argument is empty for a function that returns nothing. */
#pragma once

// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own.
#ifdef __x86_64__
#define HL_DISPATCHED(type, name, return_, parameters, arguments)                                                      \
    __attribute__((target("avx2,bmi2"))) static type name##_avx2 parameters {                                          \
        return_ name##_body arguments;                                                                                 \
    }                                                                                                                  \
    __attribute__((noinline)) static type name##_plain parameters {                                                    \
        return_ name##_body arguments;                                                                                 \
    }                                                                                                                  \
    static inline type name parameters {                                                                               \
        return_(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") ? name##_avx2 : name##_plain)         \
            arguments;                                                                                                 \
    }
#else
#define HL_DISPATCHED(type, name, return_, parameters, arguments)                                                      \
    static type name parameters {                                                                                      \
        return_ name##_body arguments;                                                                                 \
    }
#endif
// NOLINTEND(bugprone-macro-parentheses)
