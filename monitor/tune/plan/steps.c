#include "monitor/tune/plan/steps.h"

#include <stdlib.h>

hl_fix_step *hl_steps_add(hl_steps *steps, const char *kind, const char *func, const char *reason) {
    HL_PUSH(*steps, (hl_fix_step){.kind = kind, .func = func ? hl_strdup(func) : NULL, .reason = hl_strdup(reason)});
    return &steps->items[steps->count - 1];
}

void hl_steps_append(hl_steps *steps, const hl_steps *more, size_t count) {
    for (const hl_fix_step *step = more->items; count--; step++)
        hl_fix_append(&hl_steps_add(steps, step->kind, step->func, step->reason)->fix, &step->fix);
}

bool hl_steps_join(const hl_steps *steps, size_t count, const hl_schedule *schedule, hl_fix *fix) {
    *fix = (hl_fix){0};
    for (size_t i = 0; i < count; i++)
        hl_fix_append(fix, &steps->items[i].fix);
    return hl_schedule_allows(schedule, fix, NULL);
}

void hl_steps_fini(hl_steps *steps) {
    for (size_t i = 0; i < steps->count; i++) {
        free(steps->items[i].func);
        free(steps->items[i].reason);
        hl_fix_fini(&steps->items[i].fix);
    }
    free(steps->items);
    *steps = (hl_steps){0};
}
