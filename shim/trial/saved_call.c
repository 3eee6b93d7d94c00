/* Reads the file that `hlive-runner --save` writes. It has each argument in turn: for a scalar, 8 bytes; for a buffer,
 * its halide_dimension_t's, its size in bytes as 8 bytes, and those bytes. */
#include "shim/trial/subject.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { ALIGNMENT = 128, MOST_DIMENSIONS = 16 };

typedef struct saved_argument {
    uint64_t scalar;
    hl_buffer buffer;
    struct hl_dimension dimensions[MOST_DIMENSIONS];
} saved_argument;

static bool has_left(FILE *file, uint64_t size) {
    struct stat about;
    return fstat(fileno(file), &about) == 0 && size <= (uint64_t)(about.st_size - ftell(file));
}

static bool read_buffer(FILE *file, const hl_argument *declared, saved_argument *into) {
    size_t count = (size_t)declared->dimensions;
    uint64_t size;
    void *host;
    if (count > MOST_DIMENSIONS || fread(into->dimensions, sizeof *into->dimensions, count, file) != count ||
        fread(&size, sizeof size, 1, file) != 1 || !has_left(file, size) || posix_memalign(&host, ALIGNMENT, size) != 0)
        return false;
    into->buffer = (hl_buffer){.host = host,
                               .type = declared->type,
                               .lanes = declared->lanes,
                               .dimensions = declared->dimensions,
                               .dim = into->dimensions};
    return fread(host, 1, size, file) == size;
}

static bool read_arguments(FILE *file, const hl_metadata *metadata, void **pointers, saved_argument *items) {
    for (int32_t i = 0; i < metadata->argument_count; i++) {
        bool is_scalar = metadata->arguments[i].kind == HL_ARGUMENT_SCALAR;
        pointers[i] = is_scalar ? (void *)&items[i].scalar : &items[i].buffer;
        if (is_scalar ? fread(&items[i].scalar, sizeof items[i].scalar, 1, file) != 1
                      : !read_buffer(file, &metadata->arguments[i], &items[i]))
            return false;
    }
    return fgetc(file) == EOF;
}

/* The arguments follow the pointers to them, in one block. */
static saved_argument *items_of(void **pointers, const hl_metadata *metadata) {
    return (saved_argument *)(pointers + metadata->argument_count);
}

void hl_trial_free_call(void **arguments, const hl_metadata *metadata) {
    for (int32_t i = 0; arguments && i < metadata->argument_count; i++)
        free(items_of(arguments, metadata)[i].buffer.host);
    free(arguments);
}

void **hl_trial_load_call(const char *path, const hl_metadata *metadata, hl_error *error) {
    FILE *file = fopen(path, "re");
    if (!file) {
        hl_fail_errno(error, "cannot read its inputs from %s", path);
        return NULL;
    }
    void **pointers = calloc((size_t)metadata->argument_count, sizeof *pointers + sizeof(saved_argument));
    bool is_read = pointers && read_arguments(file, metadata, pointers, items_of(pointers, metadata));
    fclose(file);
    if (is_read)
        return pointers;
    hl_trial_free_call(pointers, metadata);
    hl_fail(error, "the inputs that were made for it do not fit its arguments, or the memory");
    return NULL;
}
