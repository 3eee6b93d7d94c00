/* What every unit test includes: cmocka, after the headers that it expects, and a seeded random source. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* The next number of the sequence that `*state`, any seed at first, stands for. */
uint64_t test_random(uint64_t *state);
