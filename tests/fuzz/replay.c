/* The main() of a fuzz target in an ordinary build: it gives the target each file of a folder. */
#include "proto/base/alloc.h"

#include <glob.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool replay(const char *path) {
    struct stat status;
    FILE *file = stat(path, &status) == 0 ? fopen(path, "rb") : NULL;
    if (!file)
        return false;
    size_t size = (size_t)status.st_size;
    uint8_t *data = hl_alloc(size, 1);
    bool whole = fread(data, 1, size, file) == size;
    fclose(file);
    if (whole)
        LLVMFuzzerTestOneInput(data, size);
    free(data);
    return whole;
}

int main(int argc, char **argv) {
    glob_t inputs;
    char *pattern = hl_format("%s/*", argc > 1 ? argv[1] : ".");
    bool ok = glob(pattern, 0, NULL, &inputs) == 0;
    if (!ok)
        fprintf(stderr, "nothing matches %s\n", pattern);
    for (size_t i = 0; ok && i < inputs.gl_pathc; i++) {
        fprintf(stderr, "%s\n", inputs.gl_pathv[i]);
        ok = replay(inputs.gl_pathv[i]);
    }
    globfree(&inputs);
    free(pattern);
    return !ok;
}
