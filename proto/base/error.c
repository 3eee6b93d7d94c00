#include "proto/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void compose(hl_error *error, const char *cause, const char *format, va_list args) {
    hl_error composed; /* An argument may be the message itself. */
    vsnprintf(composed.message, sizeof composed.message, format, args);
    size_t used = strlen(composed.message);
    if (cause && used + 3 < sizeof composed.message) {
        size_t room = sizeof composed.message - used;
        snprintf(composed.message + used, room, ": %.*s", (int)(room - 3), cause);
    }
    *error = composed;
}

bool hl_fail(hl_error *error, const char *format, ...) {
    va_list args;
    va_start(args, format);
    compose(error, NULL, format, args);
    va_end(args);
    return false;
}

bool hl_fail_errno(hl_error *error, const char *format, ...) {
    int cause = errno;
    va_list args;
    va_start(args, format);
    compose(error, cause ? strerror(cause) : NULL, format, args);
    va_end(args);
    errno = cause;
    return false;
}

bool hl_fail_within(hl_error *error, const char *format, ...) {
    va_list args;
    va_start(args, format);
    hl_error cause = *error;
    compose(error, cause.message, format, args);
    va_end(args);
    return false;
}
