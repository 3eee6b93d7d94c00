#include "monitor/analysis/model/caches.h"

#include "proto/base/alloc.h"

#include <stdio.h>
#include <stdlib.h>

static bool read_attribute(int cache, const char *name, char *text, int room) {
    char *path = hl_format("/sys/devices/system/cpu/cpu0/cache/index%d/%s", cache, name);
    FILE *file = fopen(path, "re");
    free(path);
    bool found = file && fgets(text, room, file);
    if (file)
        fclose(file);
    return found;
}

hl_caches hl_machine_caches(void) {
    hl_caches caches = {0};
    char level[32], type[32], kibibytes[32];
    for (int cache = 0; read_attribute(cache, "level", level, sizeof level); cache++) {
        unsigned long index = strtoul(level, NULL, 10) - 1;
        if (index < HL_CACHE_LEVELS && read_attribute(cache, "type", type, sizeof type) && type[0] != 'I' &&
            read_attribute(cache, "size", kibibytes, sizeof kibibytes))
            caches.bytes[index] = strtoull(kibibytes, NULL, 10) << 10;
    }
    if (!caches.bytes[0])
        return (hl_caches){{32 << 10, 1 << 20, 16 << 20}, true};
    for (int i = 1; i < HL_CACHE_LEVELS; i++)
        caches.bytes[i] = HL_MAX(caches.bytes[i], caches.bytes[i - 1]);
    return caches;
}
