#include "proto/os/folders.h"

#include "proto/base/alloc.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

char *hl_user_folder(const char *variable, const char *usual, const char *name) {
    const char *base = getenv(variable), *home = getenv("HOME");
    if (base && *base == '/')
        return hl_format("%s/hlive/%s", base, name);
    return home && *home == '/' ? hl_format("%s/%s/hlive/%s", home, usual, name) : NULL;
}

bool hl_make_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        mkdir(path, 0700);
        *slash = '/';
    }
    return mkdir(path, 0700) == 0 || errno == EEXIST;
}
