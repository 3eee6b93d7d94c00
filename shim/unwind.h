/* Hearing of a C++ exception from C. The compiler's own way, a cleanup under -fexceptions, would link the shim with
 * libgcc_s. A *personality* needs no library: it is a function that the unwinder calls for each frame that names it,
 * once as it searches for a handler and once as it passes. */
#pragma once

#include <unwind.h>

/* Begins the definition of one. `name` must be unique in the shim. */
#define HL_PERSONALITY(name)                                                                                           \
    __attribute__((visibility("hidden"), used)) _Unwind_Reason_Code name(int, _Unwind_Action, _Unwind_Exception_Class, \
                                                                         struct _Unwind_Exception *, void *);          \
    _Unwind_Reason_Code name(__attribute__((unused)) int version, _Unwind_Action actions,                              \
                             __attribute__((unused)) _Unwind_Exception_Class language,                                 \
                             __attribute__((unused)) struct _Unwind_Exception *exception,                              \
                             __attribute__((unused)) void *context)

/* A function that names one is marked with the first of these, starts with the second, and has the third after the call
 * that may throw, lest that become a jump. */
#define HL_UNWIND_FRAME __attribute__((noinline, no_sanitize("address", "undefined")))
#define HL_SET_PERSONALITY(name) __asm__ volatile(".cfi_personality 0x1b, " #name) /* A 4-byte relative address. */
#define HL_KEEP_FRAME() __asm__ volatile("")
