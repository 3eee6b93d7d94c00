#include "monitor/parts.h"

#include "proto/alloc.h"

#include <libgen.h>
#include <stdlib.h>

char *hl_find_part(const char *name, hl_error *error) {
    static const char *const places[] = {".", HLIVE_BIN_TO_LIB "/hlive", HLIVE_BIN_TO_LIB};
    char *self = realpath("/proc/self/exe", NULL);
    if (!self) {
        hl_fail_errno(error, "cannot find %s, since /proc/self/exe cannot be read", name);
        return NULL;
    }
    const char *folder = dirname(self);
    char *found = NULL;
    for (size_t i = 0; i < HL_COUNT(places) && !found; i++) {
        char *candidate = hl_format("%s/%s/%s", folder, places[i], name);
        found = realpath(candidate, NULL);
        free(candidate);
    }
    if (!found)
        hl_fail(error, "cannot find %s in %s or %s/%s", name, folder, folder, places[1]);
    free(self);
    return found;
}
