#include "shim/identity.h"

#include "proto/base/map.h"

#include <ctype.h>
#include <stdatomic.h>
#include <string.h>

/* Pipelines beyond these have no identity, and so are known by their names alone. */
enum { MAX_MODULES = 4096, NAME_SLOTS = 16384, MAX_PROBES = 64 };

static struct {
    _Atomic uintptr_t start, end;
    _Atomic uint64_t identity;
} modules[MAX_MODULES];
static atomic_size_t module_count;

typedef struct named {
    _Atomic uint64_t key, identity;
} named;
static named names[NAME_SLOTS];

void hl_identity_add_module(uintptr_t start, uintptr_t end, uint64_t identity) {
    size_t count = module_count, slot = count;
    /* Those that lay in the same place have been closed. */
    for (size_t i = 0; i < count; i++) {
        if (modules[i].start < end && start < modules[i].end)
            modules[i].end = 0;
        if (!modules[i].end)
            slot = i;
    }
    if (slot == MAX_MODULES)
        return;
    modules[slot].identity = identity | 1;
    modules[slot].start = start;
    modules[slot].end = end;
    if (slot == count)
        module_count++;
}

/* The name's slot, or NULL. With `add`, it takes a free one if it has none. */
static named *slot_of(const char *name, bool add) {
    uint64_t key = hl_hash(name, strlen(name)) | 1;
    for (size_t probe = 0; probe < MAX_PROBES; probe++) {
        named *slot = &names[(key / 2 + probe) % NAME_SLOTS];
        uint64_t found = slot->key;
        if (!found && !add)
            return NULL;
        if ((!found && atomic_compare_exchange_strong(&slot->key, &found, key)) || found == key)
            return slot;
    }
    return NULL;
}

void hl_identity_add_name(const char *name, uint64_t identity) {
    named *slot = slot_of(name, true);
    if (slot)
        atomic_compare_exchange_strong(&slot->identity, &(uint64_t){0}, identity | 1);
}

/* Halide numbers its names in the order in which it makes them, and may order lines by such numbers or by addresses.
 * So the hash leaves out the digits within names, and the order of the lines. */
uint64_t hl_identity_of_statement(const char *text, size_t length) {
    uint64_t sum = 0, line = 0;
    bool in_name = false;
    for (const char *at = text; at < text + length; at++) {
        bool is_digit = isdigit((unsigned char)*at);
        if (!(in_name && is_digit))
            line = hl_mix(line + (unsigned char)*at);
        if (!is_digit)
            in_name = isalpha((unsigned char)*at) || *at == '_' || *at == '$';
        if (*at == '\n') {
            sum += line;
            line = 0;
        }
    }
    return sum;
}

bool hl_identity_has_name(const char *name) {
    return slot_of(name, false);
}

uint64_t hl_identity_of(const char *name) {
    for (size_t i = 0, count = module_count; i < count; i++)
        if ((uintptr_t)name < modules[i].end && (uintptr_t)name >= modules[i].start)
            return modules[i].identity;
    const named *slot = name ? slot_of(name, false) : NULL;
    return slot ? slot->identity : 0;
}
