#include "monitor/parts.h"

#include "proto/base/alloc.h"
#include "proto/os/pid.h"

#include <libgen.h>
#include <stdlib.h>

char *hl_find_part(const char *name, hl_error *error) {
    char *self = realpath(HL_OWN_PROGRAM, NULL);
    if (!self) {
        hl_fail_errno(error, "cannot find %s, since " HL_OWN_PROGRAM " cannot be read", name);
        return NULL;
    }
    const char *folder = dirname(self);
    char *path = hl_format("%s/%s", folder, name), *found = realpath(path, NULL);
    if (!found)
        hl_fail_errno(error, "cannot find %s beside the command, in %s", name, folder);
    free(path);
    free(self);
    return found;
}
