#include "shim/hook/code.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool code_is(const hl_module *module, uintptr_t address, const void *bytes, size_t size) {
    return hl_module_segment(module, address, size, PF_R | PF_X) && memcmp((const void *)address, bytes, size) == 0;
}

#define CODE_IS(module, address, literal) code_is(module, address, literal, sizeof(literal) - 1)

/* What a slot of the global offset table points to. */
static uintptr_t *through_slot(const hl_module *module, uintptr_t slot) {
    return slot % 8 == 0 && hl_module_segment(module, slot, 8, PF_W) ? *(uintptr_t **)slot : NULL;
}

/* The pages stay executable throughout, since other code on them may be running. */
static bool write_code(uintptr_t address, const void *bytes, size_t size) {
    uintptr_t page = address & -(uintptr_t)sysconf(_SC_PAGESIZE);
    if (mprotect((void *)page, address + size - page, PROT_READ | PROT_WRITE | PROT_EXEC))
        return false;
    memcpy((void *)address, bytes, size);
    __builtin___clear_cache((char *)address, (char *)address + size);
    mprotect((void *)page, address + size - page, PROT_READ | PROT_EXEC);
    return true;
}

#if defined(__x86_64__)

#define PROLOGUE "\x55\x48\x89\xe5" /* push %rbp; mov %rsp,%rbp */
#define STOCK_TASK PROLOGUE "\x48\x89\xf0\x89\xd6\x48\x89\xca\x5d\xff\xe0"
#define STOCK_LOOP_TASK PROLOGUE "\x48\x89\xf0\x89\xd6\x89\xca\x4c\x89\xc1\x4d\x89\xc8\x5d\xff\xe0"
#define STOCK_FREE PROLOGUE "\x48\x8b\x7e\xf8\x5d"

typedef struct __attribute__((packed)) jump {
    uint8_t load[2];
    uintptr_t to;
    uint8_t go[2];
} jump;

static jump jump_to(uintptr_t to) {
    return (jump){{0x48, 0xb8}, to, {0xff, 0xe0}}; /* movabs $to,%rax; jmp *%rax */
}

static uintptr_t operand_at(uintptr_t address) {
    int32_t operand;
    memcpy(&operand, (const void *)address, sizeof operand);
    return (uintptr_t)(intptr_t)operand;
}

uintptr_t *hl_code_dispatcher_variable(const hl_module *module, uintptr_t address) {
    uintptr_t load = address + 4, rest = load + 7;
    if (!CODE_IS(module, address, PROLOGUE) ||
        !(CODE_IS(module, rest, "\x48\x8b\x00\x5d\xff\xe0") || CODE_IS(module, rest, "\x5d\xff\x20")))
        return NULL;
    /* The linker turns the load from the table into lea, or a constant, where the variable cannot be interposed. */
    if (CODE_IS(module, load, "\x48\x8b\x05"))
        return through_slot(module, rest + operand_at(load + 3));
    if (CODE_IS(module, load, "\x48\x8d\x05"))
        return (uintptr_t *)(rest + operand_at(load + 3));
    return CODE_IS(module, load, "\x48\xc7\xc0") ? (uintptr_t *)operand_at(load + 3) : NULL;
}

bool hl_code_starts_with_variable(const hl_module *module, uintptr_t address, const uintptr_t *variable) {
    enum { REACH = 64, LENGTH = 7, LOAD = 0x8b, LOAD_ADDRESS = 0x8d, CONSTANT = 0xc7 };
    for (uintptr_t at = address; at < address + REACH && hl_module_segment(module, at, LENGTH, PF_R | PF_X); at++) {
        const uint8_t *code = (const uint8_t *)at;
        bool is_wide = (code[0] & 0xf8) == 0x48, is_relative = (code[2] & 0xc7) == 0x05;
        if (is_wide && is_relative && code[1] == LOAD)
            return through_slot(module, at + LENGTH + operand_at(at + 3)) == variable;
        if (is_wide && is_relative && code[1] == LOAD_ADDRESS)
            return at + LENGTH + operand_at(at + 3) == (uintptr_t)variable;
        if (is_wide && code[1] == CONSTANT && code[2] >= 0xc0)
            return operand_at(at + 3) == (uintptr_t)variable;
    }
    return false;
}

uintptr_t hl_code_find_caller(const hl_module *module, uintptr_t start, uintptr_t end, uintptr_t callee) {
    for (uintptr_t call = start; call + 5 <= end; call++) {
        if (*(const uint8_t *)call != 0xe8 || call + 5 + operand_at(call + 1) != callee)
            continue;
        for (uintptr_t function = call & -(uintptr_t)16; call - function < 256; function -= 16)
            if (CODE_IS(module, function, PROLOGUE))
                return function;
    }
    return 0;
}

/* A call reaches 2 GB, so it needs a jump nearby. That goes below the module, out of the heap's way. */
static uintptr_t jump_near(uintptr_t address, uintptr_t to) {
    const uintptr_t step = 1 << 20;
    jump code = jump_to(to);
    for (uintptr_t hint = (address & -step) - step; hint >= step && address - hint < 1024 * step; hint -= step) {
        void *page = mmap((void *)hint, sizeof code, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page == (void *)hint && write_code(hint, &code, sizeof code))
            return hint;
        if (page != MAP_FAILED)
            munmap(page, sizeof code);
    }
    return 0;
}

bool hl_code_redirect_call(const hl_module *module, uintptr_t caller, uintptr_t callee, uintptr_t to) {
    for (uintptr_t call = caller; call < caller + 256 && hl_module_segment(module, call, 5, PF_R | PF_X); call++) {
        if (!CODE_IS(module, call, "\xe8") || call + 5 + operand_at(call + 1) != callee)
            continue;
        uintptr_t near = jump_near(call, to);
        uint32_t distance = (uint32_t)(near - (call + 5));
        return near && write_code(call + 1, &distance, sizeof distance);
    }
    return false;
}

#else

#define PROLOGUE "\xfd\x7b\xbf\xa9\xfd\x03\x00\x91" /* stp x29, x30, [sp, #-16]!; mov x29, sp */
#define STOCK_TASK PROLOGUE "\xe4\x03\x01\xaa\xe1\x03\x02\x2a\xe2\x03\x03\xaa"
#define STOCK_LOOP_TASK PROLOGUE "\xe6\x03\x01\xaa\xe1\x03\x02\x2a\xe2\x03\x03\x2a\xe3\x03\x04\xaa"
#define STOCK_FREE PROLOGUE "\x20\x80\x5f\xf8"

typedef struct jump {
    uint32_t load, go;
    uintptr_t to;
} jump;

static jump jump_to(uintptr_t to) {
    return (jump){0x58000050, 0xd61f0200, to}; /* ldr x16, to; br x16 */
}

/* Follows the few instructions that a dispatcher is made of, whose order varies with the version of LLVM. */
uintptr_t *hl_code_dispatcher_variable(const hl_module *module, uintptr_t address) {
    uintptr_t page = 0, slot = 0;
    bool loaded = false;
    for (uintptr_t at = address; at < address + 32 && hl_module_segment(module, at, 4, PF_R | PF_X); at += 4) {
        uint32_t word = *(const uint32_t *)at;
        if ((word & 0x9f000000) == 0x90000000 && !page) { /* adrp */
            int32_t pages = (int32_t)((word << 8 & 0xffffe000) | (word >> 18 & 0x1800)) >> 11;
            page = (at & ~0xfffUL) + ((uintptr_t)(intptr_t)pages << 12);
        } else if ((word & 0xffc00000) == 0xf9400000 && page && !slot) { /* ldr, from the table */
            slot = page + (word >> 10 & 0xfffUL) * 8;
        } else if ((word & 0xfffffc00) == 0xf9400000 && slot && !loaded) { /* ldr, from the variable */
            loaded = true;
        } else if ((word & 0xfffffc1f) == 0xd61f0000) { /* br */
            return loaded && *(const uint32_t *)address == 0xa9bf7bfd ? through_slot(module, slot) : NULL;
        } else if (word != 0xa9bf7bfd && word != 0x910003fd && word != 0xa8c17bfd) { /* the frame */
            return NULL;
        }
    }
    return NULL;
}

bool hl_code_starts_with_variable(const hl_module *module, uintptr_t address, const uintptr_t *variable) {
    (void)module, (void)address, (void)variable;
    return false;
}

uintptr_t hl_code_find_caller(const hl_module *module, uintptr_t start, uintptr_t end, uintptr_t callee) {
    (void)module, (void)start, (void)end, (void)callee;
    return 0;
}

bool hl_code_redirect_call(const hl_module *module, uintptr_t caller, uintptr_t callee, uintptr_t to) {
    (void)module, (void)caller, (void)callee, (void)to;
    return false;
}

#endif

bool hl_code_is_stock_tasks(const hl_module *module, uintptr_t task, uintptr_t loop_task) {
    return CODE_IS(module, task, STOCK_TASK) && CODE_IS(module, loop_task, STOCK_LOOP_TASK);
}

bool hl_code_is_stock_free(const hl_module *module, uintptr_t function) {
    return CODE_IS(module, function, STOCK_FREE);
}

bool hl_code_write_jump(uintptr_t dispatcher, uintptr_t to) {
    jump code = jump_to(to);
    return write_code(dispatcher, &code, sizeof code);
}

bool hl_code_jumps_to(const hl_module *module, uintptr_t address, uintptr_t to) {
    jump code = jump_to(to);
    return code_is(module, address, &code, sizeof code);
}
