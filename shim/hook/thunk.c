/* Thunks come a page at a time, and all have the same code. Each has its data at the same place in the next page, so no
 * page is ever both writable and executable. */
#include "shim/hook/thunk.h"

#include <stddef.h>
#include <string.h>
#include <sys/mman.h>

_Thread_local void *hl_thunk_context __attribute__((tls_model("initial-exec")));

#if defined(__x86_64__)

enum { PAGE = 4096, THUNK_BYTES = 32 };

typedef struct data {
    void *context; /* Of a free one: the next that is free. */
    uintptr_t target;
} data;

typedef struct __attribute__((packed)) code {
    uint8_t landing[4], load[3];
    int32_t to_context;
    uint8_t store[5];
    int32_t thread_offset;
    uint8_t count_vectors[2], jump[2];
    int32_t to_target;
} code;

static data *first_free;

static code thunk_code(void) {
    uintptr_t thread;
    __asm__("mov %%fs:0, %0" : "=r"(thread));
    return (code){
        .landing = {0xf3, 0x0f, 0x1e, 0xfa}, /* endbr64 */
        .load = {0x4c, 0x8b, 0x1d},          /* mov context(%rip), %r11 */
        .to_context = PAGE + offsetof(data, context) - offsetof(code, store),
        .store = {0x64, 0x4c, 0x89, 0x1c, 0x25}, /* mov %r11, %fs:hl_thunk_context */
        .thread_offset = (int32_t)((uintptr_t)&hl_thunk_context - thread),
        .count_vectors = {0xb0, 8}, /* mov $8, %al: a variadic function then saves the vector registers. */
        .jump = {0xff, 0x25},       /* jmp *target(%rip) */
        .to_target = PAGE + offsetof(data, target) - sizeof(code),
    };
}

static void add_page(void) {
    char *page = mmap(NULL, 2 * (size_t)PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return;
    code each = thunk_code();
    for (size_t at = 0; at < PAGE; at += THUNK_BYTES)
        memcpy(page + at, &each, sizeof each);
    if (mprotect(page, PAGE, PROT_READ | PROT_EXEC)) {
        munmap(page, 2 * (size_t)PAGE);
        return;
    }
    for (size_t at = 0; at < PAGE; at += THUNK_BYTES)
        hl_thunk_free((uintptr_t)page + at);
}

uintptr_t hl_thunk_make(uintptr_t target, void *context) {
    if (!first_free)
        add_page();
    data *taken = first_free;
    if (!taken)
        return 0;
    first_free = taken->context;
    *taken = (data){context, target};
    return (uintptr_t)taken - PAGE;
}

void hl_thunk_free(uintptr_t thunk) {
    if (!thunk)
        return;
    data *freed = (data *)(thunk + PAGE);
    freed->context = first_free;
    first_free = freed;
}

bool hl_is_thunk(uintptr_t function) {
    code each = thunk_code();
    /* Functions are aligned, so this much of any can be read. */
    return memcmp((const void *)function, &each, offsetof(code, thread_offset)) == 0;
}

#else

uintptr_t hl_thunk_make(uintptr_t target, void *context) {
    (void)target, (void)context;
    return 0;
}

void hl_thunk_free(uintptr_t thunk) {
    (void)thunk;
}

bool hl_is_thunk(uintptr_t function) {
    (void)function;
    return false;
}

#endif
