#include "monitor/capture/inject/checker.h"

#include <stdlib.h>
#include <string.h>

enum { PIECE_BYTES = 1 << 20, LONGEST_MARK = 32 };

/* A sanitizer is known by the name of its options' variable, which even a stripped program with a static runtime has.
 * One may hold those that come after it here. */
static const struct {
    const char *mark, *name, *problem;
} sanitizers[] = {
    {"TSAN_OPTIONS", "ThreadSanitizer", "which must see every thread start and every lock"},
    {"MSAN_OPTIONS", "MemorySanitizer", "which would take all that the shim writes for uninitialized"},
    {"ASAN_OPTIONS", "AddressSanitizer", NULL},
    {"LSAN_OPTIONS", "LeakSanitizer", NULL},
};

static bool mapping_has(const hl_remote *remote, const hl_mapping *mapping, const char *mark) {
    char *piece = hl_alloc(PIECE_BYTES, 1);
    bool found = false;
    for (uint64_t at = mapping->start; !found && at < mapping->end; at += PIECE_BYTES - LONGEST_MARK) {
        size_t size = HL_MIN(mapping->end - at, (uint64_t)PIECE_BYTES);
        found = hl_remote_read(remote, at, piece, size) && memmem(piece, size, mark, strlen(mark) + 1);
    }
    free(piece);
    return found;
}

static hl_checker sanitizer_in(const hl_remote *remote, uint64_t module) {
    for (size_t kind = 0; kind < HL_COUNT(sanitizers); kind++) {
        for (size_t i = 0; i < remote->mappings.count; i++) {
            const hl_mapping *mapping = &remote->mappings.items[i];
            if (mapping->module == module && mapping_has(remote, mapping, sanitizers[kind].mark))
                return (hl_checker){sanitizers[kind].name, sanitizers[kind].problem, module};
        }
    }
    return (hl_checker){0};
}

hl_checker hl_find_checker(const hl_remote *remote) {
    hl_checker found = {0};
    for (size_t i = 0; i < remote->mappings.count && !found.name; i++) {
        const hl_mapping *mapping = &remote->mappings.items[i];
        if (strncmp(mapping->name, "vgpreload_core-", 15) == 0)
            found = (hl_checker){"Valgrind", "which runs its threads on a simulated processor", 0};
        else if (mapping->start == mapping->module && !hl_mapping_is_libc(mapping) &&
                 hl_remote_symbol(remote, mapping->module, "pthread_create"))
            found = sanitizer_in(remote, mapping->module);
    }
    return found;
}
