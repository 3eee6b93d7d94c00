/* The one way to report a failure. A function that can fail takes an hl_error last, fills it in and returns false or
 * NULL; callers pass it up, adding context if they have any, to the one place that prints it. */
#pragma once

#include <stdbool.h>

#define HL_PRINTF(format_at, first) __attribute__((format(printf, format_at, first)))

typedef struct hl_error {
    char message[1024]; /* Names the cause and, where there is one, the cure. No "hlive:", no final newline. */
} hl_error;

/* Each returns false, so that `return hl_fail(...)` ends a function. */
bool hl_fail(hl_error *error, const char *format, ...) HL_PRINTF(2, 3);
/* Appends ": " and the text of errno. */
bool hl_fail_errno(hl_error *error, const char *format, ...) HL_PRINTF(2, 3);
/* Puts the text and ": " before the message that is there. */
bool hl_fail_within(hl_error *error, const char *format, ...) HL_PRINTF(2, 3);
