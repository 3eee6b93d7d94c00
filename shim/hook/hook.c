#include "shim/hook/hook.h"

#include "proto/base/alloc.h"
#include "proto/base/map.h"
#include "proto/binary/pipelines.h"
#include "proto/ring/shim_note.h"
#include "shim/handler.h"
#include "shim/hook/aot.h"
#include "shim/hook/compiled.h"
#include "shim/hook/device.h"
#include "shim/hook/inductor.h"
#include "shim/hook/jit.h"
#include "shim/hook/report.h"
#include "shim/identity.h"
#include "shim/process.h"
#include "shim/trial/subject.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

__attribute__((section(".note.hlive"), used, aligned(4))) static const hl_shim_note note = HL_SHIM_NOTE;

extern char __libc_single_threaded __attribute__((weak)); /* Since glibc 2.32. */

static enum { UNDECIDED, LEADING, INERT } role;
static unsigned long long seen_adds, seen_subs;
/* The program has pipelines but no runtime: with no_asserts they may call none of it, and the linker leaves it out. */
static bool has_bare_pipelines;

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

/* A module's pipelines are known by its build id, or else by its path. */
static void identify(const hl_module *module) {
    uintptr_t start = UINTPTR_MAX, end = 0;
    for (const Elf64_Phdr *segment = module->segments; segment < module->segments + module->segment_count; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        start = HL_MIN(start, module->base + segment->p_vaddr);
        end = HL_MAX(end, module->base + segment->p_vaddr + segment->p_memsz);
    }
    const Elf64_Nhdr *id = hl_module_note(module, ELF_NOTE_GNU, NT_GNU_BUILD_ID);
    size_t id_size = id ? sizeof ELF_NOTE_GNU + id->n_descsz : 0;
    const char *path = *module->path ? module->path : program_invocation_name;
    bool has_id = id && hl_module_segment(module, (uintptr_t)(id + 1), id_size, PF_R);
    hl_identity_add_module(start, end, has_id ? hl_hash(id + 1, id_size) : hl_hash(path, strlen(path)));
}

/* Whether other threads may be in its code. A library that announces itself is seen before its code has run. */
static bool may_be_running(const hl_module *module, bool is_first_scan) {
    bool is_fresh = !is_first_scan && hl_module_imports(module, "__gmon_start__");
    return !is_fresh && !(&__libc_single_threaded && __libc_single_threaded);
}

static bool carries_texts(const hl_module *module) {
    hl_image image;
    return hl_image_init(&image, module->file, module->file_size) && hl_carries_texts(&image);
}

static void hook_module(hl_module *module, bool is_first_scan) {
    bool has_compiler = hl_jit_watch(module);
    if (hl_jit_is_measuring())
        return;
    /* The runtime of these is in another module. */
    if (hl_module_imports(module, "halide_trace_helper") || hl_inductor_hook(module))
        identify(module);
    if ((has_compiler && *module->path) || !may_hold_halide(module))
        return;
    hl_module_open(module);
    if (!has_compiler)
        hl_jit_watch(module);
    if (hl_compiled_hook(module, may_be_running(module, is_first_scan))) {
        identify(module);
    } else if (!*module->path && carries_texts(module)) {
        has_bare_pipelines = true;
        hl_report(HL_USES_SYMBOLS);
    }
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

/* A second pass, since a library's runtime, which starts the shim, may come after its pipelines. */
static int visit_pipelines(struct dl_phdr_info *info, size_t size, void *data) {
    (void)size;
    scan *state = data;
    size_t index = state->index++;
    if (index && index < state->first_new)
        return 0;
    hl_module module;
    hl_module_init(&module, info);
    uintptr_t trace_helper = 0;
    bool has_runtime = hl_compiled_is_in(&module, &trace_helper);
    if (!index && !has_runtime)
        hl_compiled_hook_allocator(&module, may_be_running(&module, true));
    if (index < state->first_new || strstr(module.path, "libautoschedule_") ||
        !(has_runtime || hl_module_uses_runtime(&module) || hl_inductor_has_kernel(&module) ||
          (!index && has_bare_pipelines)))
        return 0;
    identify(&module);
    hl_module_open(&module);
    bool is_running = may_be_running(&module, state->is_first);
    hl_aot_hook(&module, trace_helper, is_running);
    uintptr_t device[HL_DEVICE_FUNCTIONS] = {0};
    hl_module_lookup(&module, hl_device_names, device, HL_DEVICE_FUNCTIONS);
    if (hl_device_has_launcher(device))
        hl_device_hook(device, is_running);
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
    const Elf64_Nhdr *earlier = hl_module_note(&module, HL_SHIM_NOTE_OWNER, 0);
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
        if (role == LEADING) {
            hl_shim_init();
            hl_trial_look_for_table();
        }
    }
    unsigned long long added = info->dlpi_adds - seen_adds;
    if (role == INERT || !added)
        return 1;
    if (info->dlpi_subs != seen_subs) {
        hl_compiled_sweep();
        hl_aot_sweep();
    }
    seen_adds = info->dlpi_adds;
    seen_subs = info->dlpi_subs;
    dl_iterate_phdr(count_module, &state);
    state.first_new = added < state.count ? state.count - added : 0;
    dl_iterate_phdr(visit, &state);
    state.index = 0;
    if (hl_guest_expects_probes() && !hl_jit_is_measuring())
        dl_iterate_phdr(visit_pipelines, &state);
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
    hl_trial_look_for_table();
    hl_jit_hook_now();
    if (hl_report_has_mechanism())
        hl_report(HL_LACKS_PAST);
    return hl_report_has_mechanism();
}
