#ifdef __x86_64__
#include "monitor/capture/inject/safe_point.h"

#include <link.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

enum {
    MAX_STEPS = 3000,
    HANDLER_REACH = 64 << 10, /* How much stack is searched for a signal's frame. */
    CONTENDED = 2,            /* The value of a glibc lock that has waiters. */
};

static bool code_is(const hl_remote *remote, uint64_t address, const char *code, size_t size) {
    char found[16];
    return hl_remote_read(remote, address, found, size) && memcmp(found, code, size) == 0;
}

static bool is_allocator(const hl_remote *remote, const hl_mapping *mapping) {
    return mapping->module && hl_remote_symbol(remote, mapping->module, "malloc");
}

/* The vDSO counts since libc calls it. */
static bool is_delicate(const hl_remote *remote, const hl_mapping *mapping) {
    return !mapping || hl_mapping_is_libc(mapping) || hl_mapping_is_loader(mapping) ||
           strcmp(mapping->name, "[vdso]") == 0 || is_allocator(remote, mapping);
}

/* Allocators sleep only on locks, and then may hold others. */
static bool waits_safely(const hl_remote *remote, const hl_tracee *thread) {
    const struct user_regs_struct *registers = &thread->registers;
    const hl_mapping *mapping = hl_remote_mapping_at(remote, registers->rip);
    bool on_lock = registers->orig_rax == SYS_futex && ((int)registers->rsi & FUTEX_CMD_MASK) == FUTEX_WAIT &&
                   (int)registers->rdx == CONTENDED;
    return mapping && !on_lock && (hl_mapping_is_libc(mapping) || !is_delicate(remote, mapping));
}

static uint64_t blocked_signals(const hl_tracee *thread) {
    uint64_t mask = UINT64_MAX;
    ptrace(PTRACE_GETSIGMASK, thread->id, (void *)sizeof mask, &mask);
    return mask;
}

/* Stepping raises SIGTRAP, and the kernel would reset a program's blocking or ignoring of that. It never enters a
 * system call, which might not return. */
static bool step_out(const hl_remote *remote, hl_tracee *thread) {
    bool may_step = !((blocked_signals(thread) | hl_pid_status(thread->id, "SigIgn", 16)) >> (SIGTRAP - 1) & 1) &&
                    !((long)thread->registers.orig_rax >= 0 && (long)thread->registers.rax < 0);
    const hl_mapping *delicate = NULL;
    for (int steps = 0; steps < MAX_STEPS; steps++) {
        const hl_mapping *mapping = hl_remote_mapping_at(remote, thread->registers.rip);
        if (mapping != delicate && !is_delicate(remote, mapping))
            return true;
        delicate = mapping;
        if (!may_step || code_is(remote, thread->registers.rip, "\x0f\x05", 2) || !hl_tracee_step(thread))
            break;
    }
    return false;
}

/* A handler may have interrupted anything. While one runs its signal is blocked, and the way back is on the stack. */
static bool is_in_handler(const hl_remote *remote, const hl_tracee *thread) {
    if (!(blocked_signals(thread) & hl_pid_status(thread->id, "SigCgt", 16)))
        return false;
    uint64_t start = thread->registers.rsp & ~7ULL, word;
    for (uint64_t at = start; at < start + HANDLER_REACH && hl_remote_read(remote, at, &word, sizeof word); at += 8) {
        const hl_mapping *mapping = hl_remote_mapping_at(remote, word);
        if (mapping && mapping->is_code && code_is(remote, word, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9)) /* sigreturn */
            return true;
    }
    return false;
}

static bool is_loader_at_rest(const hl_remote *remote) {
    struct r_debug state;
    return hl_remote_read(remote, hl_remote_libc_symbol(remote, "_r_debug"), &state, sizeof state) &&
           state.r_state == RT_CONSISTENT;
}

bool hl_reach_safe_point(hl_remote *remote, hl_tracee *thread) {
    hl_remote_read_mappings(remote);
    bool is_outside = hl_tracee_is_waiting(thread) ? waits_safely(remote, thread) : step_out(remote, thread);
    return is_outside && !is_in_handler(remote, thread) && is_loader_at_rest(remote);
}
#endif
