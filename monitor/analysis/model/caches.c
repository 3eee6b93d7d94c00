#include "monitor/analysis/model/caches.h"

#include "proto/base/alloc.h"
#include "proto/os/machine.h"

hl_caches hl_machine_caches(void) {
    hl_caches caches = {.bytes = {hl_cache_bytes(1), hl_cache_bytes(2), hl_cache_bytes(3)}};
    if (!caches.bytes[0])
        return (hl_caches){{32 << 10, 1 << 20, 16 << 20}, true};
    for (int i = 1; i < HL_CACHE_LEVELS; i++)
        caches.bytes[i] = HL_MAX(caches.bytes[i], caches.bytes[i - 1]);
    return caches;
}
