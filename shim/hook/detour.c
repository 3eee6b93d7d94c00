#include "shim/hook/detour.h"

#if defined(__x86_64__)

#include "proto/base/alloc.h"
#include "proto/binary/x86.h"
#include "shim/process.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

enum {
    PAGE = 4096,
    JUMP_SIZE = 5,
    MAX_PROLOGUE = 64,
    STUB_SIZE = 192,  /* Room for the longest prologue, and for undoing it. */
    FETCH_BLOCK = 16, /* A processor sees all of a store into one of these, or none. */
    MAX_PUSHES = 8,
};

_Static_assert(sizeof(hl_arguments) == 128 && offsetof(hl_detour, original) == 8 && HL_GATE_WATCHED == 1,
               "as the assembly has them");

/* A stub jumps to hl_detour_enter with its detour in r11, which no argument uses. */
HL_HIDDEN void hl_detour_enter(void);
#define BEGIN(name) ".globl " name "; .hidden " name "; .type " name ", @function; .p2align 4;" name ": .cfi_startproc;"
#define FRAME "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16; mov %rsp, %rbp; .cfi_def_cfa_register %rbp;"
#define END(name) "leave; .cfi_def_cfa %rsp, 8; ret; .cfi_endproc; .size " name ", . - " name ";"
/* clang-format off */
__asm__(".pushsection .text;"
        BEGIN("hl_detour_enter") "endbr64;"
        "mov hl_gate(%rip), %rax; testb $1, (%rax); jnz 1f; jmp *8(%r11); 1:"
        FRAME "sub $128, %rsp;"
        "mov %rdi, (%rsp); mov %rsi, 8(%rsp); mov %rdx, 16(%rsp); mov %rcx, 24(%rsp);"
        "mov %r8, 32(%rsp); mov %r9, 40(%rsp);"
        "movq %xmm0, 48(%rsp); movq %xmm1, 56(%rsp); movq %xmm2, 64(%rsp); movq %xmm3, 72(%rsp);"
        "movq %xmm4, 80(%rsp); movq %xmm5, 88(%rsp); movq %xmm6, 96(%rsp); movq %xmm7, 104(%rsp);"
        "lea 16(%rbp), %rax; mov %rax, 112(%rsp); mov 8(%rbp), %rax; mov %rax, 120(%rsp);"
        "mov %r11, %rdi; mov %rsp, %rsi; call *(%r11);"
        END("hl_detour_enter")

        BEGIN("hl_detour_call")
        FRAME "mov 8(%rdi), %r11; mov %rsi, %rax;"
        "lea (,%rdx,8), %rcx; sub %rcx, %rsp; and $-16, %rsp;"
        "mov %rdx, %rcx; jrcxz 1f; mov 112(%rax), %rsi; mov %rsp, %rdi; rep movsq; 1:"
        "mov (%rax), %rdi; mov 8(%rax), %rsi; mov 16(%rax), %rdx; mov 24(%rax), %rcx;"
        "mov 32(%rax), %r8; mov 40(%rax), %r9;"
        "movq 48(%rax), %xmm0; movq 56(%rax), %xmm1; movq 64(%rax), %xmm2; movq 72(%rax), %xmm3;"
        "movq 80(%rax), %xmm4; movq 88(%rax), %xmm5; movq 96(%rax), %xmm6; movq 104(%rax), %xmm7;"
        "call *%r11;"
        END("hl_detour_call")
        ".popsection");
/* clang-format on */

/* A place for the jump, and what the function has done to the stack by then. */
typedef struct site {
    uintptr_t function, at;
    unsigned size; /* Of the instructions that it replaces. If that is less than a jump's, the rest stay as they are. */
    int pushes[MAX_PUSHES];
    unsigned push_count;
    int frame_pushes; /* How many there were when rbp became the frame pointer, or -1. */
    int32_t reserved; /* Bytes below the pushes. */
    bool is_aligned;  /* Since then, only rbp tells where the pushes are. */
} site;

static hl_x86 decode(uintptr_t address) {
    return hl_x86_decode((const uint8_t *)address, HL_X86_MAX_SIZE);
}

static bool may_change(const site *s, int reg) {
    bool is_saved = reg == HL_RAX || reg == HL_R10 || reg == HL_R11;
    for (unsigned i = 0; i < s->push_count; i++)
        is_saved |= s->pushes[i] == reg;
    return is_saved && reg != HL_RSP && !(reg == HL_RBP && s->frame_pushes >= 0);
}

static bool is_local(const site *s, const hl_x86 *in) {
    if (in->base == HL_RBP && s->frame_pushes >= 0)
        return in->offset <= -8 * ((int)s->push_count - s->frame_pushes + 1);
    return in->base == HL_RSP && in->offset <= s->reserved - 8;
}

/* Moves the site past the instruction, if a stub can undo that or need not. */
static bool pass(site *s, const hl_x86 *in) {
    bool on_stack = in->reg == HL_RSP && in->is_wide, has_locals = s->reserved || s->is_aligned;
    s->at += in->size;
    if (in->kind == HL_X86_PUSH && !has_locals && s->push_count < MAX_PUSHES && in->reg != HL_RSP)
        s->pushes[s->push_count++] = in->reg;
    else if (in->kind == HL_X86_READ && in->is_wide && !in->is_memory && in->base == HL_RSP && in->reg == HL_RBP &&
             !has_locals && may_change(s, HL_RBP))
        s->frame_pushes = (int)s->push_count;
    else if (in->kind == HL_X86_ADD && on_stack && in->immediate < 0 && s->reserved - in->immediate < INT32_MAX)
        s->reserved -= (int32_t)in->immediate;
    else if (in->kind == HL_X86_AND && on_stack && s->frame_pushes >= 0)
        s->is_aligned = true;
    else if (in->kind == HL_X86_READ || in->kind == HL_X86_ADDRESS || in->kind == HL_X86_CONSTANT)
        return may_change(s, in->reg);
    else
        return in->kind == HL_X86_NOP || in->kind == HL_X86_TEST || (in->kind == HL_X86_WRITE && is_local(s, in));
    return true;
}

typedef struct code {
    uintptr_t address;
    uint8_t bytes[STUB_SIZE];
    size_t size;
    bool is_out_of_reach;
} code;

static void put(code *c, const void *bytes, size_t size) {
    memcpy(c->bytes + c->size, bytes, size);
    c->size += size;
}

#define PUT(c, ...) put(c, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

/* Sets the offset at `at` of the instruction that has just been put. */
static void aim(code *c, size_t at, uintptr_t target) {
    int64_t distance = (int64_t)(target - (c->address + c->size));
    c->is_out_of_reach |= distance != (int32_t)distance;
    memcpy(c->bytes + at, &(int32_t){(int32_t)distance}, sizeof(int32_t));
}

static void put_moved(code *c, const hl_x86 *in, uintptr_t from) {
    size_t offset_at = c->size + in->offset_at;
    if (in->kind == HL_X86_BRANCH) { /* Always in the long form. */
        offset_at = c->size + 2;
        PUT(c, 0x0f, (uint8_t)(0x80 | in->immediate), 0, 0, 0, 0);
    } else {
        put(c, (const void *)from, in->size);
    }
    if (in->base == HL_RIP)
        aim(c, offset_at, hl_x86_target(in, from));
}

/* Returns the address of the part that stands for the function. */
static uintptr_t put_stub(code *c, const site *s, const hl_detour *detour) {
    bool has_frame = s->frame_pushes >= 0;
    if (has_frame)
        PUT(c, 0x48, 0x8d, 0xa5); /* lea offset(%rbp),%rsp */
    else
        PUT(c, 0x48, 0x8d, 0xa4, 0x24); /* lea offset(%rsp),%rsp */
    put(c, &(int32_t){has_frame ? -8 * ((int)s->push_count - s->frame_pushes) : s->reserved}, sizeof(int32_t));
    for (unsigned i = s->push_count; i-- > 0;)
        PUT(c, (uint8_t)(0x40 | s->pushes[i] >> 3), (uint8_t)(0x58 | (s->pushes[i] & 7))); /* pop */
    PUT(c, 0x49, 0xbb);                                                                    /* movabs $detour,%r11 */
    put(c, &(uintptr_t){(uintptr_t)detour}, sizeof(uintptr_t));
    PUT(c, 0xff, 0x25, 0, 0, 0, 0); /* jmp *0(%rip) */
    put(c, &(uintptr_t){(uintptr_t)hl_detour_enter}, sizeof(uintptr_t));

    uintptr_t original = c->address + c->size;
    PUT(c, 0xf3, 0x0f, 0x1e, 0xfa); /* endbr64 */
    for (uintptr_t at = s->function; at < s->at + s->size;) {
        hl_x86 in = decode(at);
        put_moved(c, &in, at);
        at += in.size;
    }
    PUT(c, 0xe9, 0, 0, 0, 0);
    aim(c, c->size - 4, s->at + s->size);
    return original;
}

/* Where a stub may start. A jump that is longer than its site ends in the bytes of the next instruction, which then
 * are the high bytes of its offset. Otherwise the stub goes below the function, out of the heap's way. */
typedef struct window {
    uintptr_t low, high;
} window;

static window window_of(const site *s) {
    if (s->size >= JUMP_SIZE)
        return (window){s->at > 1 << 30 ? s->at - (1 << 30) : PAGE, s->at};
    uint32_t offset, free_bits = (1U << 8 * (s->size - 1)) - 1;
    memcpy(&offset, (const void *)(s->at + 1), sizeof offset);
    uintptr_t low = s->at + JUMP_SIZE + (uintptr_t)(intptr_t)(int32_t)(offset & ~free_bits);
    return (window){low, low + free_bits};
}

/* Stubs share the page that was mapped last, where their windows allow. */
static uintptr_t find_room(window w) {
    enum { TRIES = 1024 };
    static uintptr_t next, end;
    uintptr_t step = HL_MAX((w.high - w.low) / TRIES, PAGE);
    for (uintptr_t at = w.high; next < w.low || next > w.high || end - next < STUB_SIZE; at -= step) {
        if (at < w.low || at > w.high)
            return 0;
        uintptr_t page = at & -(uintptr_t)PAGE, start = HL_MAX(page, w.low);
        size_t size = start - page + STUB_SIZE > PAGE ? 2 * PAGE : PAGE;
        void *mapped = mmap((void *)page, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (mapped == (void *)page)
            next = start, end = page + size;
        else if (mapped != MAP_FAILED)
            munmap(mapped, size);
    }
    next += STUB_SIZE;
    return next - STUB_SIZE;
}

/* The pages stay executable throughout, since other code on them may be running. */
static bool set_writable(uintptr_t address, size_t size, bool is_writable) {
    uintptr_t page = address & -(uintptr_t)PAGE;
    return mprotect((void *)page, address + size - page, PROT_READ | PROT_EXEC | (is_writable ? PROT_WRITE : 0)) == 0;
}

static bool fits_one_store(uintptr_t at, size_t size) {
    return at % FETCH_BLOCK + size <= FETCH_BLOCK;
}

static bool write_code(uintptr_t at, const uint8_t *bytes, size_t size) {
    if (!set_writable(at, size, true))
        return false;
    if (size <= sizeof(uint64_t) && fits_one_store(at, size)) {
        uintptr_t start = HL_MIN(at, (at | (FETCH_BLOCK - 1)) + 1 - sizeof(uint64_t));
        uint64_t word;
        memcpy(&word, (const void *)start, sizeof word);
        memcpy((uint8_t *)&word + (at - start), bytes, size);
        __asm__ volatile("xchg %0, (%1)" : "+r"(word) : "r"(start) : "memory"); /* C has no unaligned atomics. */
    } else {
        memcpy((void *)at, bytes, size);
    }
    set_writable(at, size, false);
    return true;
}

/* A loop that starts in the prologue would pass for another call. This takes any bytes for a branch, and so errs on the
 * safe side, but it reads no further than the page, since the function's size is not known. */
static bool is_in_loop(const site *s) {
    for (uintptr_t at = s->at + s->size, end = (at | (PAGE - 1)) + 1; at < end; at++) {
        hl_x86 in = hl_x86_decode((const uint8_t *)at, end - at);
        uintptr_t target = hl_x86_target(&in, at);
        if ((in.kind == HL_X86_BRANCH || in.kind == HL_X86_JUMP) && !in.is_memory && target > s->function &&
            target < s->at + s->size)
            return true;
    }
    return false;
}

static bool install_at(hl_detour *detour, const site *s) {
    bool ends_prologue =
        decode(s->at).kind == HL_X86_ADD && decode(s->at).reg == HL_RSP && decode(s->at).size == s->size;
    if (!ends_prologue && is_in_loop(s))
        return false;
    window w = window_of(s);
    code stub = {.address = detour->stub >= w.low && detour->stub <= w.high ? detour->stub : find_room(w)};
    uintptr_t original = put_stub(&stub, s, detour);
    code jump = {.address = s->at};
    PUT(&jump, 0xe9, 0, 0, 0, 0);
    aim(&jump, 1, stub.address);
    if (!stub.address || stub.is_out_of_reach || jump.is_out_of_reach ||
        !write_code(stub.address, stub.bytes, stub.size))
        return false;
    detour->original = original;
    detour->stub = stub.address;
    detour->jump = s->at;
    memcpy(detour->jump_bytes, jump.bytes, JUMP_SIZE);
    return write_code(s->at, jump.bytes, HL_MIN(s->size, JUMP_SIZE));
}

/* A call would leave the stub's address on the stack, where no unwinder knows it. */
static bool can_move(const hl_x86 *in) {
    return in->kind != HL_X86_UNKNOWN && in->kind != HL_X86_CALL && !(in->kind == HL_X86_JUMP && in->size < JUMP_SIZE);
}

/* Tries each instruction of which `size` bytes would change. */
static bool replace_one(hl_detour *detour, uintptr_t function, unsigned size) {
    site s = {.function = function, .at = function, .frame_pushes = -1};
    for (hl_x86 in; s.at < function + MAX_PROLOGUE;) {
        in = decode(s.at);
        s.size = in.size;
        if (can_move(&in) && HL_MIN(in.size, JUMP_SIZE) == size && fits_one_store(s.at, size) && install_at(detour, &s))
            return true;
        if (!pass(&s, &in))
            break;
    }
    return false;
}

static bool replace_first(hl_detour *detour, uintptr_t function) {
    site s = {.function = function, .at = function, .frame_pushes = -1};
    while (s.size < JUMP_SIZE) {
        hl_x86 in = decode(function + s.size);
        if (!can_move(&in))
            return false;
        s.size += in.size;
    }
    return install_at(detour, &s);
}

bool hl_detour_install(hl_detour *detour, uintptr_t function, bool is_running) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    int saved = errno;
    pthread_mutex_lock(&lock);
    /* One instruction is better even with no other thread, since a debugger may break at any of them. */
    bool done = replace_one(detour, function, JUMP_SIZE) || (!is_running && replace_first(detour, function));
    for (unsigned size = JUMP_SIZE - 1; !done && size > 0; size--)
        done = replace_one(detour, function, size);
    pthread_mutex_unlock(&lock);
    errno = saved;
    return done;
}

bool hl_detour_is_installed(const hl_detour *detour) {
    return detour->jump && memcmp((const void *)detour->jump, detour->jump_bytes, JUMP_SIZE) == 0;
}

#else

bool hl_detour_install(hl_detour *detour, uintptr_t function, bool is_running) {
    (void)detour, (void)function, (void)is_running;
    return false;
}

bool hl_detour_is_installed(const hl_detour *detour) {
    (void)detour;
    return false;
}

uint64_t hl_detour_call(const hl_detour *detour, const hl_arguments *arguments, size_t stack_words) {
    (void)detour, (void)arguments, (void)stack_words;
    return 0;
}

#endif
