/* What a sample outside the pipelines was in: the thread pool, the allocator, libm, the shim, or something else. */
#include "monitor/relay/merge_parts.h"

#include <stdlib.h>

/* How far up the stack a helper's client is looked for. Further up, more and more words are left from earlier calls. */
enum { CLIENT_WORDS = 48 };

static const char *const allocator_words[] = {"malloc",   "halide_free", "halide_default_free",
                                              "aligned_", "_int_free",   NULL};
static const char *const allocator_names[] = {"free",     "cfree",          "__libc_free",     "calloc", "realloc",
                                              "memalign", "posix_memalign", "__libc_memalign", NULL};
static const char *const pool_words[] = {"worker_thread",   "enqueue_work", "_do_par",      "_do_task",
                                         "_do_loop_task",   "mutex",        "halide_cond_", "semaphore",
                                         "Synchronization", "spawn_thread", "thread_yield", NULL};
static const char *const allocator_files[] = {"libjemalloc", "libtcmalloc", "libmimalloc", NULL};
static const char *const libm_files[] = {"libm.", "libm-", "libmvec", NULL};
static const char *const helper_files[] = {"libc.", "libc-", "libpthread", "[vdso]", NULL};

static bool holds_any(const char *text, const char *const *words) {
    while (text && *words && !strstr(text, *words))
        words++;
    return text && *words;
}

static bool starts_with(const char *text, const char *start) {
    return text && strncmp(text, start, strlen(start)) == 0;
}

static bool starts_with_any(const char *text, const char *const *starts) {
    while (*starts && !starts_with(text, *starts))
        starts++;
    return *starts;
}

static bool is_any(const char *text, const char *const *names) {
    while (text && *names && strcmp(text, *names) != 0)
        names++;
    return text && *names;
}

void hl_member_add_runtime(hl_member *member, uint64_t address, uint64_t size, const char *name) {
    hl_runtime_range *ranges = HL_RESERVE(member->runtime, member->runtime.count + 1);
    size_t at = member->runtime.count;
    while (at && ranges[at - 1].address > address)
        at--;
    if (at && ranges[at - 1].address == address)
        free(ranges[--at].name);
    else
        memmove(ranges + at + 1, ranges + at, (member->runtime.count++ - at) * sizeof *ranges);
    ranges[at] = (hl_runtime_range){address, size, name ? hl_strdup(name) : NULL};
}

static int against_range(const void *address, const void *item) {
    const hl_runtime_range *range = item;
    return *(const uint64_t *)address < range->address ? -1
                                                       : *(const uint64_t *)address - range->address >= range->size;
}

/* Nearly all the time in a runtime is its pool's, so that is the guess for a function with no name. */
static hl_callee_seen in_runtime(const char *name) {
    hl_probe_kind kind = holds_any(name, allocator_words)       ? HL_SAMPLE_ALLOCATOR
                         : !name || holds_any(name, pool_words) ? HL_SAMPLE_POOL
                                                                : HL_SAMPLE_OTHER;
    return (hl_callee_seen){kind, name};
}

static hl_callee_seen identify(hl_member *member, uint64_t address, bool *is_helper) {
    const hl_runtime_range *range = member->runtime.count ? bsearch(&address, member->runtime.items,
                                                                    member->runtime.count, sizeof *range, against_range)
                                                          : NULL;
    if (range)
        return in_runtime(range->name);
    hl_symbol symbol;
    if (!hl_member_symbol(member, address, &symbol) || !*symbol.module)
        return (hl_callee_seen){.kind = HL_SAMPLE_UNKNOWN};
    /* Where no run was seen, it may as well be a pipeline that was not recognized. */
    if (symbol.is_runtime && !symbol.name && member->latest_run == HL_LATEST_NONE)
        return (hl_callee_seen){.kind = HL_SAMPLE_UNKNOWN};
    if (symbol.is_runtime)
        return in_runtime(symbol.name);
    const char *slash = strrchr(symbol.module, '/'), *file = slash ? slash + 1 : symbol.module;
    hl_callee_seen seen = {HL_SAMPLE_OTHER, symbol.name ? symbol.name : file};
    if (starts_with(file, "libhlive") || starts_with(symbol.name, "hl_"))
        seen.kind = HL_SAMPLE_HLIVE;
    else if (starts_with_any(file, libm_files))
        seen.kind = HL_SAMPLE_LIBM;
    else if (starts_with_any(file, allocator_files) || holds_any(symbol.name, allocator_words) ||
             is_any(symbol.name, allocator_names))
        seen.kind = HL_SAMPLE_ALLOCATOR;
    else if (is_helper)
        *is_helper = starts_with_any(file, helper_files);
    return seen;
}

hl_callee_seen hl_member_callee(hl_member *member, uint64_t address, const uint64_t *stack, size_t words) {
    bool is_helper = false;
    hl_callee_seen seen = identify(member, address, &is_helper);
    /* Most of malloc has no symbols, and the pool and the shim too call libc, so the first of them on the stack
     * decides. But the shim runs just before each malloc and free, and leaves words in the space that their frames
     * then take. So it counts only as the direct caller, or where the clock is being read. */
    bool reads_clock = seen.name && (strstr(seen.name, "vdso") || strstr(seen.name, "clock_gettime"));
    for (size_t i = 0; is_helper && i < HL_MIN(words, (size_t)CLIENT_WORDS); i++) {
        hl_callee_seen client = identify(member, stack[i] - 1, NULL);
        if (client.kind == HL_SAMPLE_ALLOCATOR || client.kind == HL_SAMPLE_POOL ||
            (client.kind == HL_SAMPLE_HLIVE && (i == 0 || reads_clock)))
            return client;
    }
    return seen;
}
