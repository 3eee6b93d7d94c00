#include "tests/unit/support/test.h"

#include "proto/base/map.h"

uint64_t test_random(uint64_t *state) {
    *state += 0x9e3779b97f4a7c15U;
    return hl_mix(*state);
}
