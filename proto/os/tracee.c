#include "proto/os/tracee.h"

#include "proto/os/pid.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __x86_64__
/* What the kernel leaves in rax for a call that it will make again, unless a handler runs first. */
enum { RESTART_SYS = 512, RESTART_NO_HANDLER = 514, RESTART_BLOCK = 516 };
enum { SYSCALL_STOP = SIGTRAP | 0x80, RESUME_FLAG = 1 << 16, REP_PREFIX = 0xf3 };

/* The status of its next stop, or 0 if it has ended. */
static int next_stop(const hl_tracee *thread) {
    int status;
    while (waitpid(thread->id, &status, __WALL) < 0)
        if (errno != EINTR)
            return 0;
    return WIFSTOPPED(status) ? status : 0;
}

static bool is_event(int status) {
    return status >> 16 == PTRACE_EVENT_STOP;
}

static long result_of_call(const hl_tracee *thread) {
    return (long)thread->registers.orig_rax >= 0 ? (long)thread->registers.rax : 0;
}

/* Being stopped makes epoll_wait and a few other calls fail with EINTR, which a program with no handlers may never have
 * seen. They are restarted like the rest. */
static void hide_interruption(hl_tracee *thread) {
    if (result_of_call(thread) != -EINTR || thread->registers.orig_rax == SYS_close)
        return;
    thread->registers.rax = (unsigned long long)-RESTART_NO_HANDLER;
    ptrace(PTRACE_SETREGS, thread->id, NULL, &thread->registers);
}

hl_hold hl_tracee_hold(hl_tracee *thread, pid_t id) {
    thread->id = id;
    thread->signal = 0;
    if (ptrace(PTRACE_SEIZE, id, NULL, (void *)PTRACE_O_TRACESYSGOOD))
        return errno == ESRCH ? HL_HOLD_MISSED : HL_HOLD_REFUSED;
    ptrace(PTRACE_INTERRUPT, id, NULL, NULL);
    int status = next_stop(thread);
    if (!status || ptrace(PTRACE_GETREGS, id, NULL, &thread->registers)) {
        hl_tracee_let_go(thread);
        return HL_HOLD_MISSED;
    }
    hide_interruption(thread);
    if (is_event(status) && WSTOPSIG(status) == SIGTRAP)
        return HL_HOLD_OK;
    thread->signal = is_event(status) ? 0 : WSTOPSIG(status);
    hl_tracee_let_go(thread);
    return is_event(status) ? HL_HOLD_STOPPED : HL_HOLD_MISSED;
}

void hl_tracee_let_go(hl_tracee *thread) {
    /* If it was killed while it was held, its parent hears of that only after we have. */
    if (ptrace(PTRACE_DETACH, thread->id, NULL, (void *)(long)thread->signal))
        next_stop(thread);
}

void hl_tracee_locate(const hl_tracee *thread, hl_raw_sample *sample) {
    const struct user_regs_struct *registers = &thread->registers;
    uint64_t stack[HL_SAMPLE_STACK_BYTES / sizeof(uint64_t)];
    uint8_t code;
    int memory = open(hl_pid_path(thread->id, "mem").text, O_RDONLY | O_CLOEXEC);
    ssize_t size = pread(memory, stack, sizeof stack, (off_t)registers->rsp);
    /* The processor sets the resume flag at a fault, and when it interrupts a string instruction with a REP prefix. */
    bool faulted =
        registers->eflags & RESUME_FLAG && pread(memory, &code, 1, (off_t)registers->rip) == 1 && code != REP_PREFIX;
    if (memory >= 0)
        close(memory);
    sample->kind = faulted || (long)registers->orig_rax >= 0 ? HL_RAW_KERNEL : HL_RAW_USER;
    sample->address = registers->rip;
    sample->stack_words = size > 0 ? (size_t)size / sizeof *stack : 0;
    sample->stack = hl_memdup(stack, sample->stack_words * sizeof *stack);
}

bool hl_tracee_is_waiting(const hl_tracee *thread) {
    long result = result_of_call(thread);
    return result == -RESTART_SYS || result == -RESTART_NO_HANDLER || result == -RESTART_BLOCK;
}

/* A step's trap is queued before any other signal is taken, and is taken first. */
bool hl_tracee_step(hl_tracee *thread) {
    int status = ptrace(PTRACE_SINGLESTEP, thread->id, NULL, NULL) ? 0 : next_stop(thread);
    siginfo_t info;
    if (!status || is_event(status) || ptrace(PTRACE_GETSIGINFO, thread->id, NULL, &info))
        return false;
    if (info.si_signo == SIGTRAP && (info.si_code == TRAP_TRACE || info.si_code == TRAP_BRKPT))
        return ptrace(PTRACE_GETREGS, thread->id, NULL, &thread->registers) == 0;
    thread->signal = info.si_signo;
    return false;
}

bool hl_tracee_borrow(hl_tracee *thread) {
    struct iovec extended = {thread->extended, sizeof thread->extended};
    uint64_t all = UINT64_MAX;
    if (ptrace(PTRACE_GETREGSET, thread->id, (void *)NT_X86_XSTATE, &extended) ||
        ptrace(PTRACE_GETSIGMASK, thread->id, (void *)sizeof all, &thread->mask))
        return false;
    thread->extended_size = extended.iov_len;
    return ptrace(PTRACE_SETSIGMASK, thread->id, (void *)sizeof all, &all) == 0;
}

/* SIGSTOP cannot be blocked, so it is held back by hand. */
static bool is_stop_signal(hl_tracee *thread, int status) {
    bool is_stop = !is_event(status) && WSTOPSIG(status) == SIGSTOP;
    if (is_stop)
        thread->signal = SIGSTOP;
    return is_stop;
}

bool hl_tracee_run(hl_tracee *thread, struct user_regs_struct *registers, uint64_t until, hl_error *error) {
    registers->orig_rax = (unsigned long long)-1; /* Or the kernel would restart the call that was interrupted. */
    if (ptrace(PTRACE_SETREGS, thread->id, NULL, registers))
        return hl_fail_errno(error, "cannot set its registers");
    for (int stops_there = 0; stops_there < 2;) { /* One on entry and one on return. */
        int status = ptrace(PTRACE_SYSCALL, thread->id, NULL, NULL) ? 0 : next_stop(thread);
        if (status && (is_event(status) || is_stop_signal(thread, status)))
            continue;
        if (!status)
            return hl_fail(error, "it has ended");
        if (WSTOPSIG(status) != SYSCALL_STOP)
            return hl_fail(error, "hlive's code met a signal there (%s)", strsignal(WSTOPSIG(status)));
        if (ptrace(PTRACE_GETREGS, thread->id, NULL, registers))
            return hl_fail_errno(error, "cannot read its registers");
        stops_there += registers->rip == until;
    }
    return true;
}

void hl_tracee_give_back(hl_tracee *thread) {
    /* The kernel restarts a call only on its way out of a stop of the kind at which the thread was taken. */
    ptrace(PTRACE_INTERRUPT, thread->id, NULL, NULL);
    int status;
    do
        status = ptrace(PTRACE_CONT, thread->id, NULL, NULL) ? 0 : next_stop(thread);
    while (status && !is_event(status) && !is_stop_signal(thread, status));
    struct iovec extended = {thread->extended, thread->extended_size};
    ptrace(PTRACE_SETREGS, thread->id, NULL, &thread->registers);
    ptrace(PTRACE_SETREGSET, thread->id, (void *)NT_X86_XSTATE, &extended);
    ptrace(PTRACE_SETSIGMASK, thread->id, (void *)sizeof thread->mask, &thread->mask);
    if (thread->signal == SIGSTOP)
        kill(thread->id, SIGSTOP);
    thread->signal = 0;
}

bool hl_tracee_write(const hl_tracee *thread, uint64_t address, const void *bytes, size_t size) {
    for (size_t at = 0; at < size; at += sizeof(long)) {
        long word = 0;
        memcpy(&word, (const char *)bytes + at, size - at < sizeof word ? size - at : sizeof word);
        if (ptrace(PTRACE_POKEDATA, thread->id, (void *)(address + at), (void *)word))
            return false;
    }
    return true;
}
#else
hl_hold hl_tracee_hold(hl_tracee *thread, pid_t id) {
    thread->id = id;
    errno = ENOSYS;
    return HL_HOLD_REFUSED;
}

void hl_tracee_let_go(hl_tracee *thread) {
    (void)thread;
}

void hl_tracee_locate(const hl_tracee *thread, hl_raw_sample *sample) {
    (void)thread, (void)sample;
}
#endif
