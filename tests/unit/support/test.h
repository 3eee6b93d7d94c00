/* What every unit test includes: cmocka, after the headers that it expects, and a seeded random source. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* A failed check does not return, but cmocka does not declare so. */
#ifdef __clang_analyzer__
#undef fail
#undef assert_non_null
#define fail() __builtin_trap()
#define assert_non_null(pointer) ((pointer) ? (void)0 : fail())
#endif

/* The next number of the sequence that `*state`, any seed at first, stands for. */
uint64_t test_random(uint64_t *state);
