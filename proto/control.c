#include "proto/control.h"

#include <stdlib.h>

bool hl_patience(uint64_t *nanoseconds, hl_error *error) {
    *nanoseconds = 5 * HL_SECOND;
    const char *text = getenv("HLIVE_TIMEOUT");
    if (!text || !*text)
        return true;
    char *end;
    double seconds = strtod(text, &end);
    if (*end || !(seconds >= 0.5 && seconds <= 1e6))
        return hl_fail(error, "HLIVE_TIMEOUT takes a number of seconds from 0.5 to 1000000, not '%s'", text);
    *nanoseconds = (uint64_t)(seconds * (double)HL_SECOND);
    return true;
}
