/* The time that a frame may spend on one kind of work. The work comes in small pieces, and the first always gets done.
 */
#pragma once

#include "proto/os/clock.h"

#include <stdbool.h>

/* Zeroed, it has no limit. */
typedef struct hl_time_budget {
    uint64_t deadline;
    bool spent;
} hl_time_budget;

/* Call it after each piece. */
static inline void hl_time_budget_check(hl_time_budget *budget) {
    budget->spent = budget->deadline && hl_now() > budget->deadline;
}
