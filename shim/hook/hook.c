#include "shim/hook/hook.h"

#include "proto/shim_note.h"
#include "shim/handler.h"
#include "shim/hook/compiled.h"
#include "shim/hook/jit.h"
#include "shim/hook/report.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

__attribute__((section(".note.hlive"), used, aligned(4))) static const hl_shim_note note = HL_SHIM_NOTE;

extern char __libc_single_threaded __attribute__((weak)); /* Since glibc 2.32. */

static enum { UNDECIDED, LEADING, INERT } role;
static unsigned long long seen_adds, seen_subs;

typedef struct scan {
    size_t count, index, first_new;
    bool is_first;
} scan;

static bool may_hold_halide(const hl_module *module) {
    /* The autoschedulers' cost models are Halide pipelines too, but not the user's. */
    if (strstr(module->path, "libautoschedule_"))
        return false;
    /* Halide's trace handler needs these, and no linker can drop it. Few other libraries have to be opened. */
    return !*module->path || (hl_module_imports(module, "fileno") && hl_module_imports(module, "getenv"));
}

static void hook_module(hl_module *module, bool is_first_scan) {
    bool has_compiler = hl_jit_watch(module);
    if ((has_compiler && *module->path) || !may_hold_halide(module))
        return;
    hl_module_open(module);
    if (!has_compiler)
        hl_jit_watch(module);
    /* A library that announces itself is seen before its code has run. */
    bool is_fresh = !is_first_scan && hl_module_imports(module, "__gmon_start__");
    hl_compiled_hook(module, !is_fresh && !(&__libc_single_threaded && __libc_single_threaded));
}

static int visit(struct dl_phdr_info *info, size_t size, void *data) {
    (void)size;
    scan *state = data;
    if (state->index++ < state->first_new)
        return 0;
    hl_module module;
    hl_module_init(&module, info);
    hook_module(&module, state->is_first);
    hl_module_fini(&module);
    return 0;
}

static int count_module(struct dl_phdr_info *info, size_t size, void *data) {
    (void)info, (void)size;
    ((scan *)data)->count++;
    return 0;
}

static int find_earlier_copy(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)size, (void)unused;
    hl_module module = hl_module_outline(info);
    if (hl_module_segment(&module, (uintptr_t)&note, 1, 0))
        return LEADING;
    const Elf64_Nhdr *earlier = hl_module_note(&module, HL_SHIM_NOTE_OWNER);
    if (earlier && earlier->n_type != HL_RING_VERSION)
        hl_shim_displaced(earlier->n_type);
    return earlier ? INERT : 0;
}

/* Runs as a callback for the sake of the loader's lock on its list, which is recursive. New modules are at the list's
 * end. Some of those added may be gone again, so a module can be seen twice. */
static int scan_new_modules(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)size, (void)unused;
    scan state = {.is_first = role == UNDECIDED};
    if (state.is_first) {
        role = dl_iterate_phdr(find_earlier_copy, NULL) == INERT ? INERT : LEADING;
        if (role == LEADING)
            hl_shim_init();
    }
    unsigned long long added = info->dlpi_adds - seen_adds;
    if (role == INERT || !added)
        return 1;
    if (info->dlpi_subs != seen_subs)
        hl_compiled_sweep();
    seen_adds = info->dlpi_adds;
    seen_subs = info->dlpi_subs;
    dl_iterate_phdr(count_module, &state);
    state.first_new = added < state.count ? state.count - added : 0;
    dl_iterate_phdr(visit, &state);
    return 1;
}

__attribute__((constructor(101))) static void start(void) {
    int saved = errno;
    dl_iterate_phdr(scan_new_modules, NULL);
    errno = saved;
}

/* The _init of every module calls this, if it is defined, after relocation and before its constructors. Unlike a
 * wrapper around dlopen, it leaves alone the search path, which depends on who calls. Weak, for programs built with
 * -pg, which have their own. */
__attribute__((visibility("default"), weak)) void __gmon_start__(void);
void __gmon_start__(void) {
    if (environ || role != UNDECIDED) /* Else libc is not ready. */
        start();
}

bool hlive_hook(void) {
    if (role != LEADING)
        return false;
    hl_shim_start(); /* Also with no Halide yet: somebody is about to attach. */
    hl_jit_hook_now();
    if (hl_report_has_mechanism())
        hl_report(HL_LACKS_PAST);
    return hl_report_has_mechanism();
}
