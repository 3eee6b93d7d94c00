#include "shim/hook/allocator.h"

#include "shim/probe.h"
#include "shim/tally.h"

/* A block's probes lie within its life, so that they are in order even if another thread gets its address next. */

void *hl_do_malloc(void *context, size_t size, uintptr_t caller, uintptr_t next) {
    void *block = ((hl_malloc_handler *)next)(context, size);
    if (block && !hl_tally_allocation(block, size, caller))
        hl_probe_emit(&(hl_probe){HL_PROBE_ALLOCATE, (uintptr_t)block, caller, .bytes = size}, NULL);
    return block;
}

void hl_do_free(void *context, void *block, uintptr_t caller, uintptr_t next) {
    if (block && !hl_tally_free(block))
        hl_probe_emit(&(hl_probe){.kind = HL_PROBE_FREE, .address = (uintptr_t)block, .caller = caller}, NULL);
    ((hl_free_handler *)next)(context, block);
}
