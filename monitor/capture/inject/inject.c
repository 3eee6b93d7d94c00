#include "monitor/capture/inject/inject.h"

#define PRELOAD_INSTEAD "start the program with LD_PRELOAD=%s, or under `hlive run`"

#ifndef __x86_64__

bool hl_inject(pid_t pid, const char *shim, const atomic_bool *stop, hl_error *error) {
    (void)stop;
    return hl_fail(error, "process %d has no shim, and only on x86-64 can one be loaded later; " PRELOAD_INSTEAD, pid,
                   shim);
}

#else

#include "monitor/capture/inject/checker.h"
#include "monitor/capture/inject/payload.h"
#include "monitor/capture/inject/safe_point.h"
#include "proto/os/clock.h"
#include "proto/os/machine.h"
#include "proto/wire/headroom.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CODE_SIZE = 4096, DATA_SIZE = 64 << 10, PAUSE_MICROSECONDS = 1000, TIMEOUT_SECONDS = 30, SPARE_FILES = 4 };
enum { DIRECTION_FLAG = 1 << 10 };

typedef struct injection {
    hl_remote remote;
    const char *shim;
    const atomic_bool *stop;
    hl_payload_block block;
    uint64_t syscall; /* The address of such an instruction. */
    uint64_t data;    /* Of the block, once the payload runs. */
    uint64_t deadline;
    hl_tracee thread;
} injection;

static bool fail_refused(const injection *job, hl_error *error) {
    pid_t pid = job->remote.pid, tracer = (pid_t)hl_pid_status(pid, "TracerPid", 10);
    if (tracer)
        return hl_fail(error,
                       "process %d is already being traced by process %d: detach that debugger, or " PRELOAD_INSTEAD,
                       pid, tracer, job->shim);
    const char *cure = "it may be setuid or not dumpable, or a container may need --cap-add=SYS_PTRACE";
    if (hl_pid_status(pid, "Uid", 10) != getuid())
        cure = "it is another user's, so run hlive as that user";
    else if (hl_ptrace_scope() > 0)
        cure = "allow it with `sudo sysctl kernel.yama.ptrace_scope=0`";
    return hl_fail(error, "ptrace was refused for process %d: %s; or " PRELOAD_INSTEAD, pid, cure, job->shim);
}

static uint64_t find_syscall(const hl_remote *remote) {
    uint64_t function = hl_remote_libc_symbol(remote, "getpid");
    char code[32];
    const char *found =
        hl_remote_read(remote, function, code, sizeof code) ? memmem(code, sizeof code, "\x0f\x05", 2) : NULL;
    return found ? function + (uint64_t)(found - code) : 0;
}

/* A sanitizer's wrapper if there is one, so that it learns of the thread and the library. */
static uint64_t find_wrapped(const hl_remote *remote, const hl_checker *checker, const char *name) {
    uint64_t wrapper = checker->module ? hl_remote_symbol(remote, checker->module, name) : 0;
    return wrapper ? wrapper : hl_remote_libc_symbol(remote, name);
}

static bool find_functions(injection *job, const hl_checker *checker) {
    const hl_remote *remote = &job->remote;
    hl_payload_block *block = &job->block;
    return (job->syscall = find_syscall(remote)) &&
           (block->errno_location = hl_remote_libc_symbol(remote, "__errno_location")) &&
           (block->pthread_create = find_wrapped(remote, checker, "pthread_create")) &&
           (block->pthread_detach = find_wrapped(remote, checker, "pthread_detach")) &&
           (block->dlopen = find_wrapped(remote, checker, "dlopen")) &&
           (block->dlsym = hl_remote_libc_symbol(remote, "dlsym")) &&
           (block->dlerror = hl_remote_libc_symbol(remote, "dlerror"));
}

static bool has_loader(const hl_remote *remote) {
    for (size_t i = 0; i < remote->mappings.count; i++)
        if (hl_mapping_is_loader(&remote->mappings.items[i]))
            return true;
    return false;
}

static bool check_checker(const injection *job, hl_checker *checker, hl_error *error) {
    *checker = hl_find_checker(&job->remote);
    return !checker->problem ||
           hl_fail(error, "process %d runs under %s, %s, so loading the shim now could kill it: " PRELOAD_INSTEAD,
                   job->remote.pid, checker->name, checker->problem, job->shim);
}

/* Done anew for each round of tries, since the process may call exec. */
static bool open_target(injection *job, hl_error *error) {
    pid_t pid = job->remote.pid;
    hl_remote_fini(&job->remote);
    if (!hl_remote_init(&job->remote, pid))
        return errno == ENOENT || errno == ESRCH ? hl_fail(error, "there is no process %d", pid)
                                                 : fail_refused(job, error);
    if (!has_loader(&job->remote))
        return hl_fail(error,
                       "process %d is no x86-64 program with a shared glibc, so nothing can be loaded into it: "
                       "start it under `hlive run` or `hlive record`",
                       pid);
    /* A filter that hlive does not share may answer a system call of the payload's by killing the program. */
    if (hl_pid_status(pid, "Seccomp", 10) == 1 ||
        hl_pid_status(pid, "Seccomp_filters", 10) > hl_pid_status(0, "Seccomp_filters", 10))
        return hl_fail(error,
                       "process %d is in a seccomp sandbox, where loading the shim could kill it: run hlive in "
                       "the same container, or " PRELOAD_INSTEAD,
                       pid, job->shim);
    hl_checker checker;
    return check_checker(job, &checker, error);
}

/* 0 on failure. */
static uint64_t map_memory(injection *job, size_t size, unsigned protection, hl_error *error) {
    struct user_regs_struct registers = job->thread.registers;
    registers.rip = job->syscall;
    registers.rax = SYS_mmap;
    registers.rdi = 0;
    registers.rsi = size;
    registers.rdx = protection;
    registers.r10 = MAP_PRIVATE | MAP_ANONYMOUS;
    registers.r8 = UINT64_MAX;
    registers.r9 = 0;
    if (!hl_tracee_run(&job->thread, &registers, job->syscall + 2, error))
        return 0;
    if ((long)registers.rax >= 0)
        return registers.rax;
    hl_fail(error, "it cannot map memory: %s", strerror(-(int)registers.rax));
    return 0;
}

/* The payload gets a stack of its own, since the thread's may be nearly full. */
static bool launch_payload(injection *job, hl_error *error) {
    uint64_t code = map_memory(job, CODE_SIZE, PROT_READ | PROT_EXEC, error);
    uint64_t data = code ? map_memory(job, DATA_SIZE, PROT_READ | PROT_WRITE, error) : 0;
    if (!data)
        return false;
    if (!hl_tracee_write(&job->thread, code, hl_payload, (size_t)(hl_payload_end - hl_payload)) ||
        !hl_tracee_write(&job->thread, data, &job->block, offsetof(hl_payload_block, path) + strlen(job->block.path)))
        return hl_fail_errno(error, "cannot write its memory");
    struct user_regs_struct registers = job->thread.registers;
    registers.rip = code;
    registers.rbx = job->data = data;
    registers.rsp = data + DATA_SIZE;
    registers.eflags &= ~(unsigned long long)DIRECTION_FLAG;
    if (!hl_tracee_run(&job->thread, &registers, code + (uint64_t)(hl_payload_launched - hl_payload), error))
        return false;
    return (int)registers.r14 == 0 || hl_fail(error, "%s", strerror((int)registers.r14));
}

typedef enum outcome { NOT_YET, LAUNCHED, REFUSED, FAILED } outcome;

static outcome use_held_thread(injection *job, hl_error *error) {
    if (!hl_reach_safe_point(&job->remote, &job->thread))
        return NOT_YET;
    /* Asked again, since a program that has just started may not have had its libraries before. */
    hl_checker checker;
    if (!check_checker(job, &checker, error))
        return FAILED;
    if (!find_functions(job, &checker) || !hl_tracee_borrow(&job->thread))
        return NOT_YET;
    bool launched =
        launch_payload(job, error) || hl_fail_within(error, "cannot start a thread in process %d", job->remote.pid);
    hl_tracee_give_back(&job->thread);
    return launched ? LAUNCHED : FAILED;
}

static outcome try_thread(injection *job, pid_t id, hl_error *error) {
    /* One in an uninterruptible sleep would keep hlive waiting for as long. */
    if (hl_pid_state(id) == 'D')
        return NOT_YET;
    /* Ctrl-C must not end hlive while the thread has registers that are not its own. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    hl_hold hold = hl_tracee_hold(&job->thread, id);
    outcome result = hold == HL_HOLD_REFUSED ? REFUSED : NOT_YET;
    if (hold == HL_HOLD_OK) {
        result = use_held_thread(job, error);
        hl_tracee_let_go(&job->thread);
    } else if (hold == HL_HOLD_STOPPED) {
        hl_fail(error, "process %d is stopped: continue it first, as with `kill -CONT %d`", job->remote.pid,
                job->remote.pid);
        result = FAILED;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}

/* A thread that has just ended is refused too, so it takes all of them to make a refusal. */
static outcome try_each_thread(injection *job, hl_error *error) {
    DIR *threads = hl_pids_open(job->remote.pid);
    if (!threads) {
        hl_fail(error, "process %d has ended", job->remote.pid);
        return FAILED;
    }
    outcome result = REFUSED;
    for (pid_t id; result != LAUNCHED && result != FAILED && (id = hl_pids_next(threads));) {
        outcome one = try_thread(job, id, error);
        result = one == REFUSED ? result : one;
    }
    closedir(threads);
    return result;
}

static bool launch(injection *job, hl_error *error) {
    outcome result = NOT_YET;
    for (; result == NOT_YET && hl_now() < job->deadline; usleep(PAUSE_MICROSECONDS)) {
        if (*job->stop)
            return hl_fail(error, "interrupted; process %d was left as it is", job->remote.pid);
        result = open_target(job, error) ? try_each_thread(job, error) : FAILED;
    }
    if (result == REFUSED)
        return fail_refused(job, error);
    if (result == NOT_YET)
        return hl_fail(
            error,
            "in %d s no thread of process %d was seen outside libc's locks, so it was left as it is; " PRELOAD_INSTEAD,
            TIMEOUT_SECONDS, job->remote.pid, job->shim);
    return result == LAUNCHED;
}

static bool await_payload(injection *job, hl_error *error) {
    hl_payload_block *block = &job->block;
    pid_t pid = job->remote.pid;
    for (;; usleep(PAUSE_MICROSECONDS)) {
        if (!hl_remote_read(&job->remote, job->data, block, offsetof(hl_payload_block, path)))
            return hl_fail(error, "process %d ended while the shim was being loaded", pid);
        if (block->state == HL_PAYLOAD_DONE)
            return true;
        if (block->state == HL_PAYLOAD_FAILED)
            return hl_fail(error, "process %d cannot load the shim: %.*s", pid, (int)sizeof block->message,
                           block->message);
        if (hl_now() > job->deadline || *job->stop)
            return hl_fail(error,
                           "process %d is keeping its loader busy; the shim will load when that ends, so "
                           "attach again then",
                           pid);
    }
}

bool hl_inject(pid_t pid, const char *shim, const atomic_bool *stop, hl_error *error) {
    injection job = {.remote = {.pid = pid, .memory = -1},
                     .shim = shim,
                     .stop = stop,
                     .block.entry = "hlive_hook",
                     .deadline = hl_now() + TIMEOUT_SECONDS * HL_SECOND};
    snprintf(job.block.path, sizeof job.block.path, "%s", shim);
    /* What cannot be read in /proc would pass for absent. */
    bool done = hl_has_spare_files(SPARE_FILES, error) && launch(&job, error) && await_payload(&job, error);
    hl_remote_fini(&job.remote);
    return done;
}

#endif
