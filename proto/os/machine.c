#include "proto/os/machine.h"

#include "proto/base/alloc.h"
#include "proto/os/pid.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define CACHE "/sys/devices/system/cpu/cpu0/cache/index%d/"

typedef struct setting {
    char text[32];
    uint64_t number; /* 0 if the file is absent or starts with none, as with "max". */
} setting;

HL_PRINTF(1, 2) static setting read_setting(const char *format, ...) {
    va_list args;
    va_start(args, format);
    char path[PATH_MAX];
    vsnprintf(path, sizeof path, format, args);
    va_end(args);
    setting found;
    hl_proc_read(path, found.text, sizeof found.text);
    found.number = strtoull(found.text, NULL, 10);
    return found;
}

size_t hl_processor_count(void) {
    cpu_set_t allowed; /* The call fails only if there are more processors than this can hold. */
    return (size_t)(sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE);
}

static uint64_t lower(uint64_t least, uint64_t limit) {
    return limit ? HL_MIN(least, limit) : least;
}

uint64_t hl_memory_limit(void) {
    uint64_t least = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    least = lower(least, read_setting("/sys/fs/cgroup/memory/memory.limit_in_bytes").number);
    /* In version 2 of control groups, the limits of those above this process's count too. */
    char groups[8192];
    hl_proc_read(HL_OWN_FOLDER "cgroup", groups, sizeof groups);
    char *group = strstr(groups, "0::/");
    for (char *end = group ? group + strcspn(group, "\n") : NULL; end; end = strrchr(group, '/')) {
        *end = 0;
        least = lower(least, read_setting("/sys/fs/cgroup%s/memory.max", group + strlen("0::")).number);
    }
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0)
        least = lower(least, limit.rlim_cur);
    return getrlimit(RLIMIT_DATA, &limit) == 0 ? lower(least, limit.rlim_cur) : least;
}

uint64_t hl_memory_available(void) {
    static const char KEY[] = "MemAvailable:";
    uint64_t limit = hl_memory_limit(), used = hl_pid_status(0, "VmRSS", 10) << 10;
    uint64_t left = limit - HL_MIN(limit, used);
    char text[512];
    hl_proc_read("/proc/meminfo", text, sizeof text);
    const char *line = strstr(text, KEY);
    return line ? HL_MIN(left, (uint64_t)strtoull(line + strlen(KEY), NULL, 10) << 10) : left;
}

uint64_t hl_cache_bytes(unsigned level) {
    uint64_t found;
    for (int cache = 0; (found = read_setting(CACHE "level", cache).number); cache++)
        if (found == level && strcmp(read_setting(CACHE "type", cache).text, "Instruction\n") != 0)
            return read_setting(CACHE "size", cache).number << 10;
    return 0;
}

uint64_t hl_ptrace_scope(void) {
    return read_setting("/proc/sys/kernel/yama/ptrace_scope").number;
}
