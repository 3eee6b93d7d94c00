/* Rules out that an AOT pipeline does more than write its outputs: from the functions that its code names, and from
 * the handlers that its runtime has.
 *
 * The shim has no disassembler, so every four bytes that follow the opcode of a call, a jump or the taking of an
 * address are tried as a distance. That misses no such instruction, and hardly ever hits a function's start by chance.
 */
#include "proto/base/alloc.h"
#include "proto/binary/pipelines.h"
#include "shim/hook/aot.h"
#include "shim/hook/effects.h"
#include "shim/hook/runtime.h"

#include <stdlib.h>
#include <string.h>

typedef struct function {
    uint64_t address, size;
    const char *name;
    bool is_weak, is_local, is_seen;
} function;

typedef struct search {
    hl_image image;
    const char *pipeline;
    function *functions; /* By address. */
    size_t count;
    hl_error *why_not;
} search;

static int by_address(const void *a, const void *b) {
    uint64_t left = ((const function *)a)->address, right = ((const function *)b)->address;
    return (left > right) - (left < right);
}

static bool list_functions(search *s) {
    if (!(s->functions = calloc(s->image.symbols.count + 1, sizeof *s->functions)))
        return false;
    Elf64_Sym symbol;
    const char *name;
    for (size_t i = 0; hl_image_symbol(&s->image, i, &symbol, &name); i++)
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
            s->functions[s->count++] =
                (function){symbol.st_value, symbol.st_size, name, .is_weak = ELF64_ST_BIND(symbol.st_info) == STB_WEAK,
                           .is_local = ELF64_ST_BIND(symbol.st_info) == STB_LOCAL};
    qsort(s->functions, s->count, sizeof *s->functions, by_address);
    return true;
}

static function *function_at(const search *s, uint64_t address) {
    return bsearch(&(function){.address = address}, s->functions, s->count, sizeof *s->functions, by_address);
}

/* Its tasks, and its variants if it was compiled for several targets. */
static bool is_part_of_pipeline(const search *s, const char *name) {
    size_t length = strlen(s->pipeline);
    return hl_is_task_of(name, s->pipeline) ||
           (strncmp(name, s->pipeline, length) == 0 && name[length] && strncmp(name + length + 1, "x86", 3) == 0);
}

static bool check_name(const search *s, const char *name) {
    return (hl_is_runtime_function(name) ? hl_check_runtime_call : hl_check_foreign_call)(name, s->why_not);
}

static bool check_code(const search *s, function *code);

static bool check_callee(const search *s, function *callee) {
    if (is_part_of_pipeline(s, callee->name))
        return check_code(s, callee);
    /* Halide's own are weak, so that a program can define them. */
    bool is_replaced = !callee->is_weak && !callee->is_local &&
                       (strcmp(callee->name, "halide_malloc") == 0 || strcmp(callee->name, "halide_free") == 0 ||
                        strncmp(callee->name, "halide_do_", strlen("halide_do_")) == 0);
    return is_replaced ? hl_fail(s->why_not, "it would call the program's own %s", callee->name)
                       : check_name(s, callee->name);
}

static bool check_slot(const search *s, uint64_t slot) {
    Elf64_Sym symbol;
    const char *name;
    if (!hl_image_slot_symbol(&s->image, slot, &symbol, &name) || ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT)
        return true;
    function *own = symbol.st_shndx == SHN_UNDEF ? NULL : function_at(s, symbol.st_value);
    return own ? check_callee(s, own) : check_name(s, name);
}

static bool check_target(const search *s, uint64_t address) {
    function *callee = function_at(s, address);
    if (callee)
        return check_callee(s, callee);
    hl_x86 stub = hl_image_instruction(&s->image, address);
    if (stub.kind == HL_X86_NOP)
        stub = hl_image_instruction(&s->image, address += stub.size);
    bool is_plt = stub.kind == HL_X86_JUMP && stub.is_memory && stub.base == HL_RIP;
    return !is_plt || check_slot(s, hl_x86_target(&stub, address));
}

static bool check_code(const search *s, function *code) {
    enum { CALL = 0xe8, JUMP = 0xe9, ESCAPE = 0x0f, BRANCHES = 0x80, LEA = 0x8d, MOVE = 0x8b, INDIRECT = 0xff };
    if (code->is_seen)
        return true;
    code->is_seen = true;
    size_t available;
    const uint8_t *bytes = hl_image_bytes(&s->image, code->address, &available);
    if (!bytes || !code->size || available < code->size)
        return hl_fail(s->why_not, "hlive cannot read the code of %s", code->name);
    for (uint64_t at = 2; at + sizeof(int32_t) <= code->size; at++) {
        int32_t distance;
        memcpy(&distance, bytes + at, sizeof distance);
        uint64_t target = code->address + at + sizeof distance + (uint64_t)(int64_t)distance;
        uint8_t first = bytes[at - 2], last = bytes[at - 1];
        bool is_relative = (last & 0xc7) == 0x05; /* As a ModRM byte. */
        bool is_direct = last == CALL || last == JUMP || (first == ESCAPE && (last & 0xf0) == BRANCHES) ||
                         (first == LEA && is_relative);
        bool is_through_slot = (first == MOVE || first == INDIRECT) && is_relative;
        if ((is_direct && !check_target(s, target)) || (is_through_slot && !check_slot(s, target)))
            return false;
    }
    return true;
}

typedef struct owner {
    uintptr_t address;
    bool is_found;
    hl_module module;
} owner;

static int find_owner(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    owner *wanted = context;
    hl_module outline = hl_module_outline(info);
    if ((wanted->is_found = hl_module_segment(&outline, wanted->address, 1, PF_X))) {
        hl_module_init(&wanted->module, info);
        hl_module_open(&wanted->module);
    }
    return wanted->is_found;
}

/* If it is found, its module needs hl_module_fini. */
static owner owner_of(uintptr_t address) {
    owner found = {.address = address};
    dl_iterate_phdr(find_owner, &found);
    return found;
}

/* A pipeline does not say which runtime is its own, so all that are in a module must have Halide's handlers. */
static bool check_handlers(const hl_runtime *runtime, hl_error *why_not) {
    static const char *const STOCK[HL_ENTRY_COUNT] = {
        [HL_ENTRY_TASK] = "halide_default_do_task",
        [HL_ENTRY_LOOP_TASK] = "halide_default_do_loop_task",
        [HL_ENTRY_PAR_FOR] = "halide_default_do_par_for",
        [HL_ENTRY_PARALLEL_TASKS] = "halide_default_do_parallel_tasks",
        [HL_ENTRY_MALLOC] = "halide_default_malloc",
        [HL_ENTRY_FREE] = "halide_default_free",
    };
    owner home = runtime->claimed ? owner_of(runtime->stock_trace) : (owner){0};
    if (!home.is_found)
        return true;
    uintptr_t stock[HL_ENTRY_COUNT] = {0};
    hl_module_lookup(&home.module, STOCK, stock, HL_ENTRY_COUNT);
    hl_module_fini(&home.module);
    for (hl_entry entry = 0; entry < HL_ENTRY_COUNT; entry++) {
        uintptr_t handler = STOCK[entry] && runtime->next[entry] ? *runtime->next[entry] : 0;
        if (handler && handler != stock[entry])
            return hl_fail(why_not, "it would call the program's own %s",
                           entry >= HL_ENTRY_MALLOC ? "allocator" : "thread pool");
    }
    return true;
}

bool hl_aot_is_pure(uintptr_t entry, const char *name, hl_error *why_not) {
    owner home = owner_of(entry);
    search s = {.pipeline = name, .why_not = why_not};
    bool has_symbols = home.is_found && hl_image_init(&s.image, home.module.file, home.module.file_size) &&
                       !s.image.is_stripped && list_functions(&s);
    function *code = has_symbols ? function_at(&s, entry - home.module.base) : NULL;
    bool is_pure = code ? check_code(&s, code) : hl_fail(why_not, "it is stripped, so hlive cannot tell what it calls");
    free(s.functions);
    if (home.is_found)
        hl_module_fini(&home.module);
    for (size_t i = 0; is_pure && i < HL_MAX_RUNTIMES; i++)
        is_pure = check_handlers(&hl_runtimes[i], why_not);
    return is_pure;
}
