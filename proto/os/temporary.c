#include "proto/os/temporary.h"

#include "proto/base/alloc.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static int open_nameless(const char *folder) {
    char *path = hl_format("%s/hlive-spool-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    free(path);
    return fd;
}

int hl_temporary_open(const char **folder, hl_error *error) {
    /* /tmp comes last because it is often memory. */
    const char *chosen = getenv("TMPDIR");
    int fd = open_nameless(*folder = chosen && *chosen ? chosen : "/var/tmp");
    if (fd < 0 && *folder != chosen)
        fd = open_nameless(*folder = "/tmp");
    if (fd < 0)
        hl_fail_errno(error, "cannot make a temporary file in %s (set TMPDIR to use another folder)", *folder);
    return fd;
}
