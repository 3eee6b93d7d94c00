#ifdef __x86_64__
#include "monitor/capture/inject/payload.h"

#include <dlfcn.h>
#include <stddef.h>
#include <sys/syscall.h>

_Static_assert(offsetof(hl_payload_block, thread) == 48 && offsetof(hl_payload_block, message) == 80 &&
                   offsetof(hl_payload_block, path) == 592,
               "the offsets below");
_Static_assert((RTLD_NOW | RTLD_GLOBAL) == 0x102 && SYS_getpid == 39, "the numbers below");

__asm__(".pushsection .rodata\n"
        ".globl hl_payload, hl_payload_launched, hl_payload_end\n"
        ".hidden hl_payload, hl_payload_launched, hl_payload_end\n"
        "hl_payload:\n"
        "    call *0(%rbx)\n" /* saved = errno */
        "    mov %rax, %r12\n"
        "    mov (%rax), %r13d\n"
        "    lea 48(%rbx), %rdi\n" /* pthread_create(&thread, NULL, load, block) */
        "    xor %esi, %esi\n"
        "    lea .Lload(%rip), %rdx\n"
        "    mov %rbx, %rcx\n"
        "    call *8(%rbx)\n"
        "    mov %eax, %r14d\n"
        "    test %eax, %eax\n"
        "    jnz .Lreport\n"
        "    mov 48(%rbx), %rdi\n" /* pthread_detach(thread) */
        "    call *16(%rbx)\n"
        ".Lreport:\n"
        "    mov %r13d, (%r12)\n" /* errno = saved; getpid() */
        "    mov $39, %eax\n"
        "    syscall\n"
        "hl_payload_launched:\n"
        "    ud2\n"

        ".Lload:\n"
        "    endbr64\n"
        "    push %rbx\n"
        "    mov %rdi, %rbx\n"
        "    lea 592(%rbx), %rdi\n" /* dlopen(path, RTLD_NOW | RTLD_GLOBAL) */
        "    mov $0x102, %esi\n"
        "    call *24(%rbx)\n"
        "    test %rax, %rax\n"
        "    jz .Lfail\n"
        "    mov %rax, %rdi\n" /* dlsym(library, entry)() */
        "    lea 64(%rbx), %rsi\n"
        "    call *32(%rbx)\n"
        "    test %rax, %rax\n"
        "    jz .Lfail\n"
        "    call *%rax\n"
        "    movq $1, 56(%rbx)\n" /* state = HL_PAYLOAD_DONE */
        "    pop %rbx\n"
        "    ret\n"
        ".Lfail:\n"
        "    call *40(%rbx)\n" /* strncpy(message, dlerror(), 511) */
        "    xor %ecx, %ecx\n"
        "    test %rax, %rax\n"
        "    jz .Lcopied\n"
        ".Lcopy:\n"
        "    mov (%rax,%rcx), %dl\n"
        "    mov %dl, 80(%rbx,%rcx)\n"
        "    inc %ecx\n"
        "    test %dl, %dl\n"
        "    jz .Lcopied\n"
        "    cmp $511, %ecx\n"
        "    jb .Lcopy\n"
        ".Lcopied:\n"
        "    movq $2, 56(%rbx)\n" /* state = HL_PAYLOAD_FAILED */
        "    pop %rbx\n"
        "    ret\n"
        "hl_payload_end:\n"
        ".popsection\n");
#endif
