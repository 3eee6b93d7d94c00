/* Sees whether a stretch of code had denormal operands, by the flag that x86 processors keep for that in MXCSR. The
 * flag stays up until it is cleared, so it is cleared for the stretch, and raised again afterwards if it was up before.
 * Other processors have no such flag. */
#pragma once

#include <stdbool.h>

#ifdef __x86_64__
enum { HL_DENORMAL_FLAG = 2 };

/* Returns what hl_denormal_end needs. */
static inline bool hl_denormal_begin(void) {
    unsigned status = __builtin_ia32_stmxcsr();
    if (status & HL_DENORMAL_FLAG)
        __builtin_ia32_ldmxcsr(status & ~(unsigned)HL_DENORMAL_FLAG);
    return status & HL_DENORMAL_FLAG;
}

/* Whether there were any. */
static inline bool hl_denormal_end(bool was_up) {
    unsigned status = __builtin_ia32_stmxcsr();
    if (was_up && !(status & HL_DENORMAL_FLAG))
        __builtin_ia32_ldmxcsr(status | HL_DENORMAL_FLAG);
    return status & HL_DENORMAL_FLAG;
}
#else
static inline bool hl_denormal_begin(void) {
    return false;
}

static inline bool hl_denormal_end(bool was_up) {
    (void)was_up;
    return false;
}
#endif
