#include "shim/hook/compiled.h"

#include "shim/handler.h"
#include "shim/hook/allocator.h"
#include "shim/hook/code.h"
#include "shim/hook/detour.h"
#include "shim/hook/report.h"
#include "shim/process.h"

#include <string.h>

#define INTERNAL(name) "_ZN6Halide7Runtime8Internal" name "E"

/* In the order of hl_runtime_map. */
static const char *const NAMES[] = {
    INTERNAL("14custom_do_task"),
    INTERNAL("19custom_do_loop_task"),
    INTERNAL("17custom_do_par_for"),
    INTERNAL("24custom_do_parallel_tasks"),
    INTERNAL("19halide_custom_trace"),
    INTERNAL("13error_handler"),
    INTERNAL("13custom_malloc"),
    INTERNAL("11custom_free"),
    "halide_do_task",
    "halide_do_loop_task",
    "halide_do_par_for",
    "halide_do_parallel_tasks",
    "halide_trace",
    "halide_error",
    "halide_malloc",
    "halide_free",
    "halide_default_trace",
    "halide_trace_helper",
};
_Static_assert(sizeof NAMES == sizeof(hl_runtime_map), "one name for each address");

typedef struct hooked {
    hl_runtime *runtime;
    uintptr_t variable; /* The module's own trace variable, which identifies it. */
    uintptr_t trace_helper;
    uintptr_t jump; /* A dispatcher that was replaced, or 0, */
    hl_entry jump_entry;
    bool is_loaded;         /* For the sweep. */
    hl_detour allocator[2]; /* On the program's own halide_malloc and halide_free. */
} hooked;

static hooked all[HL_MAX_RUNTIMES];

static void forget(hooked *old) {
    hl_runtime_release(old->runtime);
    *old = (hooked){0};
}

/* A library that is closed and opened again tends to land at its old address, with all its hooks undone. */
static bool is_hooked(const hl_module *module, uintptr_t variable) {
    for (hooked *old = all; old < all + HL_MAX_RUNTIMES; old++) {
        if (!old->runtime || old->variable != variable)
            continue;
        if (old->jump ? hl_code_jumps_to(module, old->jump, hl_runtime_trampoline(old->runtime, old->jump_entry))
                      : *(const uintptr_t *)variable != hl_module_initial_pointer(module, variable))
            return true;
        forget(old);
    }
    return false;
}

/* The loader binds the variables of a library of default visibility to those of the first runtime that it finds. */
static const hooked *owner_of(const uintptr_t *variable) {
    for (const hooked *old = all; old < all + HL_MAX_RUNTIMES; old++)
        if (old->runtime && old->variable == (uintptr_t)variable)
            return old;
    return NULL;
}

static void take_variable(hl_runtime *runtime, hl_entry entry, uintptr_t *variable) {
    hl_runtime_keep(runtime, entry, *variable);
    __atomic_store_n(variable, hl_runtime_trampoline(runtime, entry), __ATOMIC_RELEASE);
}

static uint64_t own_malloc(hl_detour *detour, hl_arguments *call) {
    return (uintptr_t)hl_do_malloc((void *)call->integers[0], call->integers[1], call->caller, detour->original);
}

static uint64_t own_free(hl_detour *detour, hl_arguments *call) {
    hl_do_free((void *)call->integers[0], (void *)call->integers[1], call->caller, detour->original);
    return 0;
}

static void hook_own_allocator(hl_detour detours[2], const hl_runtime_map *map, hl_entry entry, bool is_running) {
    hl_detour *detour = &detours[entry == HL_ENTRY_FREE];
    if (!map->functions[entry] || detour->jump || !hl_guest_expects_probes())
        return;
    detour->handler = entry == HL_ENTRY_FREE ? own_free : own_malloc;
    if (!hl_detour_install(detour, map->functions[entry], is_running))
        hl_report(HL_LACKS_ALLOCATIONS);
}

/* The program has linked in a function of its own in place of the dispatcher. All events pass through one call of
 * halide_trace, but tasks are launched from everywhere. */
static void hook_override(hooked *new, const hl_module *module, const hl_runtime_map *map, hl_entry entry,
                          bool is_running) {
    hl_runtime_keep(new->runtime, entry, map->functions[entry]);
    uintptr_t trampoline = hl_runtime_trampoline(new->runtime, entry);
    if (entry == HL_ENTRY_MALLOC || entry == HL_ENTRY_FREE)
        hook_own_allocator(new->allocator, map, entry, is_running);
    if (entry == HL_ENTRY_PAR_FOR || entry == HL_ENTRY_PARALLEL_TASKS)
        hl_report(HL_LACKS_OVERRIDDEN_TASKS);
    if (entry == HL_ENTRY_TRACE && map->trace_helper &&
        (is_running || !hl_code_redirect_call(module, map->trace_helper, map->functions[entry], trampoline)))
        hl_report(HL_LACKS_OVERRIDDEN_TRACE);
}

static void hook_entry(hooked *new, const hl_module *module, const hl_runtime_map *map, hl_entry entry,
                       bool is_running) {
    uintptr_t function = map->functions[entry], *own = (uintptr_t *)map->variables[entry];
    uintptr_t *variable = function ? hl_code_dispatcher_variable(module, function) : own;
    if (!variable && hl_code_starts_with_variable(module, function, own))
        variable = own;
    if (!variable) {
        hook_override(new, module, map, entry, is_running);
        return;
    }
    new->runtime->next[entry] = variable;
    if (function && !is_running && hl_code_write_jump(function, hl_runtime_trampoline(new->runtime, entry))) {
        new->jump = function;
        new->jump_entry = entry;
    } else if (variable == own) {
        take_variable(new->runtime, entry, variable);
        if (function)
            hl_report(HL_LACKS_LATER_HANDLERS);
    }
}

static void hook_runtime(const hl_module *module, const hl_runtime_map *map, bool is_running) {
    const hooked *owner = owner_of(hl_code_dispatcher_variable(module, map->functions[HL_ENTRY_TRACE]));
    if (owner && !owner->jump)
        return; /* The shared variables lead to the shim already. */
    hl_runtime *runtime = hl_runtime_claim(owner ? owner->runtime->stock_trace : map->stock_trace);
    if (!runtime)
        return;
    hooked *new = &all[runtime - hl_runtimes];
    *new = (hooked){.runtime = runtime, .variable = map->variables[HL_ENTRY_TRACE], .trace_helper = map->trace_helper};
    for (hl_entry entry = 0; entry < HL_ENTRY_COUNT; entry++)
        if (map->variables[entry])
            hook_entry(new, module, map, entry, is_running);
    if (!map->variables[HL_ENTRY_TASK])
        hl_report(HL_LACKS_TASKS);
    if (!map->variables[HL_ENTRY_MALLOC] && hl_guest_expects_probes())
        hl_report(HL_LACKS_ALLOCATIONS);
}

bool hl_compiled_hook(const hl_module *module, bool is_running) {
    uintptr_t addresses[sizeof NAMES / sizeof *NAMES] = {0};
    hl_module_lookup(module, NAMES, addresses, sizeof NAMES / sizeof *NAMES);
    hl_runtime_map map;
    memcpy(&map, addresses, sizeof map);
    bool has_symbols = map.variables[HL_ENTRY_TRACE] && map.stock_trace;
    if (!has_symbols && !hl_stripped_find(module, &map)) {
        if (addresses[HL_ENTRY_COUNT + HL_ENTRY_TRACE])
            hl_report(HL_LACKS_OVERRIDDEN_TRACE); /* It takes the events of the runtimes in its libraries. */
        if (!addresses[HL_ENTRY_COUNT + HL_ENTRY_TRACE] && hl_stripped_is_sanitized(module)) {
            hl_report(HL_LACKS_SANITIZED);
            hl_shim_untraced();
        }
        return false;
    }
    if (!is_hooked(module, map.variables[HL_ENTRY_TRACE])) {
        hl_report(has_symbols ? HL_USES_SYMBOLS : HL_USES_STRIPPED);
        hook_runtime(module, &map, is_running);
    }
    return true;
}

void hl_compiled_hook_allocator(const hl_module *program, bool is_running) {
    static hl_detour detours[2];
    hl_runtime_map map = {0};
    hl_module_lookup(program, NAMES + HL_ENTRY_COUNT + HL_ENTRY_MALLOC, map.functions + HL_ENTRY_MALLOC, 2);
    hook_own_allocator(detours, &map, HL_ENTRY_MALLOC, is_running);
    hook_own_allocator(detours, &map, HL_ENTRY_FREE, is_running);
}

bool hl_compiled_is_in(const hl_module *module, uintptr_t *trace_helper) {
    for (const hooked *old = all; old < all + HL_MAX_RUNTIMES; old++)
        if (old->runtime && hl_module_segment(module, old->variable, sizeof(uintptr_t), PF_W)) {
            *trace_helper = old->trace_helper;
            return true;
        }
    return false;
}

static int mark_loaded(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)size, (void)unused;
    hl_module module = hl_module_outline(info);
    for (hooked *old = all; old < all + HL_MAX_RUNTIMES; old++)
        old->is_loaded |= old->runtime && hl_module_segment(&module, old->variable, sizeof(uintptr_t), PF_W);
    return 0;
}

void hl_compiled_sweep(void) {
    dl_iterate_phdr(mark_loaded, NULL);
    for (hooked *old = all; old < all + HL_MAX_RUNTIMES; old++) {
        if (old->runtime && !old->is_loaded)
            forget(old);
        old->is_loaded = false;
    }
}
