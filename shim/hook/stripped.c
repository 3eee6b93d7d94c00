/* A stripped runtime is known by two integers that precede its trace variable in the file: the trace file's
 * descriptor, -1, and the next event id, 1. A wrong guess would harm the program, so each find is checked. */
#include "shim/hook/code.h"
#include "shim/hook/compiled.h"

#include <string.h>

static const uint8_t MARKER[8] = {0xff, 0xff, 0xff, 0xff, 1, 0, 0, 0};
static const char MESSAGE[] = "Could not write to trace file";

enum {
    DATA_REACH = 32 * sizeof(uintptr_t), /* The runtime's variables lie together, the task ones first, */
    CODE_REACH = 256 << 10,              /* and so do its functions. */
    CODE_ALIGNMENT = 4,
};

static uintptr_t initial_function(const hl_module *module, uintptr_t variable) {
    uintptr_t function = hl_module_initial_pointer(module, variable);
    return hl_module_segment(module, function, 1, PF_X) ? function : 0;
}

/* Not memmem: AddressSanitizer stands in for that, and ends a program in which it crosses the gaps between globals. */
static bool contains_message(const volatile char *bytes, size_t size) {
    size_t matched = 0; /* The message's first letter is nowhere else in it. */
    for (size_t i = 0; i < size && MESSAGE[matched]; i++)
        matched = bytes[i] == MESSAGE[matched] ? matched + 1 : bytes[i] == MESSAGE[0];
    return !MESSAGE[matched];
}

static bool holds_message(const hl_module *module) {
    for (size_t i = module->segment_count; i-- > 0;) { /* Backwards, since constants follow code. */
        const Elf64_Phdr *segment = &module->segments[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R &&
            contains_message((const char *)(module->base + segment->p_vaddr), segment->p_filesz))
            return true;
    }
    return false;
}

static void find_task_variables(const hl_module *module, hl_runtime_map *map) {
    uintptr_t trace = map->variables[HL_ENTRY_TRACE], size = sizeof(uintptr_t);
    for (uintptr_t first = trace - HL_TASK_ENTRIES * size; first >= trace - DATA_REACH; first -= size) {
        if (!hl_code_is_stock_tasks(module, initial_function(module, first), initial_function(module, first + size)) ||
            !initial_function(module, first + 2 * size) || !initial_function(module, first + 3 * size))
            continue;
        for (unsigned entry = 0; entry < HL_TASK_ENTRIES; entry++)
            map->variables[entry] = first + entry * size;
        return;
    }
}

static void find_allocator_variables(const hl_module *module, hl_runtime_map *map) {
    uintptr_t trace = map->variables[HL_ENTRY_TRACE], size = sizeof(uintptr_t);
    for (uintptr_t second = trace - size; second > trace - DATA_REACH; second -= size) {
        if (!hl_code_is_stock_free(module, initial_function(module, second)) ||
            !initial_function(module, second - size))
            continue;
        map->variables[HL_ENTRY_MALLOC] = second - size;
        map->variables[HL_ENTRY_FREE] = second;
        return;
    }
}

static void find_dispatchers(const hl_module *module, hl_runtime_map *map) {
    const Elf64_Phdr *segment = hl_module_segment(module, map->stock_trace, 1, PF_X);
    uintptr_t start = module->base + segment->p_vaddr, end = start + segment->p_filesz;
    start = map->stock_trace - start > CODE_REACH ? map->stock_trace - CODE_REACH : start;
    end = end - map->stock_trace > CODE_REACH ? map->stock_trace + CODE_REACH : end;
    for (uintptr_t at = start & -(uintptr_t)CODE_ALIGNMENT; at < end; at += CODE_ALIGNMENT) {
        uintptr_t variable = (uintptr_t)hl_code_dispatcher_variable(module, at);
        for (unsigned entry = 0; variable && entry < HL_ENTRY_COUNT; entry++)
            if (variable == map->variables[entry])
                map->functions[entry] = at;
    }
    if (map->functions[HL_ENTRY_TRACE])
        map->trace_helper = hl_code_find_caller(module, start, end, map->functions[HL_ENTRY_TRACE]);
}

/* Other data can look like the marker. A candidate is sure if Halide's task variables lie beside it; otherwise it must
 * be the module's only one, and have a dispatcher. Returns how many there were. */
static size_t find_in_segment(const hl_module *module, const Elf64_Phdr *segment, hl_runtime_map *map, bool *is_sure) {
    const uint8_t *bytes = hl_module_initial_bytes(module, segment);
    size_t found = 0;
    for (size_t at = -segment->p_vaddr % 8; at + 16 <= segment->p_filesz && !*is_sure; at += 8) {
        if (memcmp(bytes + at, MARKER, sizeof MARKER) != 0)
            continue;
        uintptr_t variable = module->base + segment->p_vaddr + at + sizeof MARKER;
        hl_runtime_map candidate = {.variables[HL_ENTRY_TRACE] = variable,
                                    .stock_trace = initial_function(module, variable)};
        if (!candidate.stock_trace)
            continue;
        find_task_variables(module, &candidate);
        find_allocator_variables(module, &candidate);
        find_dispatchers(module, &candidate);
        *is_sure = candidate.variables[HL_ENTRY_TASK] != 0;
        *map = candidate;
        found++;
    }
    return found;
}

bool hl_stripped_find(const hl_module *module, hl_runtime_map *map) {
    size_t found = 0;
    bool is_sure = false;
    for (size_t i = 0; i < module->segment_count; i++)
        if (module->segments[i].p_type == PT_LOAD && module->segments[i].p_flags & PF_W)
            found += find_in_segment(module, &module->segments[i], map, &is_sure);
    return (is_sure || (found == 1 && map->functions[HL_ENTRY_TRACE])) && holds_message(module);
}

bool hl_stripped_is_sanitized(const hl_module *module) {
    bool is_sanitized = hl_module_imports(module, "__asan_init") || hl_module_imports(module, "__tsan_func_entry");
    return is_sanitized && holds_message(module);
}
