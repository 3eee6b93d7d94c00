#include "proto/base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void hl_out_of_memory(void) {
    fputs("hlive: out of memory\n", stderr);
    exit(1);
}

static void *checked(void *memory) {
    if (!memory)
        hl_out_of_memory();
    return memory;
}

void *hl_alloc(size_t count, size_t size) {
    return checked(calloc(HL_MAX(count, 1), HL_MAX(size, 1)));
}

void *hl_realloc(void *memory, size_t count, size_t size) {
    return checked(reallocarray(memory, HL_MAX(count, 1), HL_MAX(size, 1)));
}

void *hl_memdup(const void *bytes, size_t size) {
    void *copy = hl_realloc(NULL, size, 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *hl_strdup(const char *text) {
    return hl_memdup(text, strlen(text) + 1);
}

char *hl_vformat(const char *format, va_list args) {
    char *text;
    return checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *hl_format(const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = hl_vformat(format, args);
    va_end(args);
    return text;
}

void hl_append(char **text, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *start = *text, *end = hl_vformat(format, args);
    va_end(args);
    *text = hl_format("%s%s", start, end);
    free(start);
    free(end);
}

void *hl_grow(void *items, size_t *capacity, size_t needed, size_t size) {
    if (items && needed <= *capacity)
        return items;
    size_t larger = HL_MAX(HL_MAX(needed, 2 * *capacity), 4);
    char *grown = hl_realloc(items, larger, size);
    memset(grown + *capacity * size, 0, (larger - *capacity) * size);
    *capacity = larger;
    return grown;
}
