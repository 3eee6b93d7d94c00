/* Allocation for hlive's own processes, which end with a message if memory runs out. Never for the shim.
 * Sizes that come from input are checked against a limit before they get here. Release with free(). */
#pragma once

#include "proto/base/error.h"

#include <stdarg.h>
#include <stddef.h>

#define HL_COUNT(array) (sizeof(array) / sizeof *(array))
#define HL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define HL_MAX(a, b) ((a) > (b) ? (a) : (b))
#define HL_NONNULL __attribute__((returns_nonnull))

_Noreturn void hl_out_of_memory(void);
/* Zeroed. */
void *hl_alloc(size_t count, size_t size) HL_NONNULL;
void *hl_realloc(void *memory, size_t count, size_t size) HL_NONNULL;
void *hl_memdup(const void *bytes, size_t size) HL_NONNULL;
char *hl_strdup(const char *text) HL_NONNULL;
char *hl_format(const char *format, ...) HL_PRINTF(1, 2) HL_NONNULL;
char *hl_vformat(const char *format, va_list args) HL_PRINTF(1, 0) HL_NONNULL;
/* Replaces allocated text by a longer one. It copies all of it, so it is for short texts. */
void hl_append(char **text, const char *format, ...) HL_PRINTF(2, 3);
/* Returns `items` with room for at least `needed`; new room is zeroed. */
void *hl_grow(void *items, size_t *capacity, size_t needed, size_t size) HL_NONNULL;

/* A growing array, empty when zeroed: `HL_ARRAY(int) a = {0}; HL_PUSH(a, 7); free(a.items);` */
#define HL_ARRAY(type)                                                                                                 \
    struct {                                                                                                           \
        __typeof__(type) *items;                                                                                       \
        size_t count, capacity;                                                                                        \
    }
#define HL_RESERVE(array, needed)                                                                                      \
    ((array).items = hl_grow((array).items, &(array).capacity, (needed), sizeof *(array).items))
#define HL_PUSH(array, ...) (HL_RESERVE(array, (array).count + 1), (void)((array).items[(array).count++] = __VA_ARGS__))
