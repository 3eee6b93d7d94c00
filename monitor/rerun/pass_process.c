#include "monitor/rerun/pass_process.h"

#include "proto/os/clock.h"
#include "proto/os/pid.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KEPT_BYTES = 256 << 10, MOST_READS = 64 };
#define GRACE (100 * HL_MILLISECOND)

bool hl_pass_process_start(hl_pass_process *process, char *const *argv, char *const *environment, int out,
                           hl_error *error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return hl_fail_errno(error, "cannot make a pipe");
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_adddup2(&actions, out < 0 ? STDIN_FILENO : out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    /* Ignored, it would take the exit status with it. */
    signal(SIGCHLD, SIG_DFL);
    pid_t pid;
    int failure = posix_spawn(&pid, HL_OWN_PROGRAM, &actions, &attributes, argv, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (failure) {
        close(ends[0]);
        return hl_fail(error, "cannot start hlive again: %s", strerror(failure));
    }
    *process = (hl_pass_process){.pid = pid, .errors = ends[0], .echoes = out >= 0};
    return true;
}

static void hear(hl_pass_process *process) {
    hl_bytes *printed = &process->printed;
    char bytes[16 << 10];
    ssize_t size;
    for (int reads = 0; reads < MOST_READS && (size = read(process->errors, bytes, sizeof bytes)) > 0; reads++) {
        if (process->echoes)
            fwrite(bytes, 1, (size_t)size, stderr);
        for (char *nul = bytes; (nul = memchr(nul, 0, (size_t)(bytes + size - nul)));)
            *nul = ' ';
        hl_bytes_add(printed, bytes, (size_t)size);
        if (printed->count > 2 * (size_t)KEPT_BYTES) {
            memmove(printed->items, printed->items + printed->count - KEPT_BYTES, KEPT_BYTES);
            printed->count = KEPT_BYTES;
        }
    }
}

bool hl_pass_process_poll(hl_pass_process *process, int *status, char **printed) {
    /* Until it is reaped, its group cannot be another's. */
    siginfo_t ending = {0};
    bool has_ended = waitid(P_PID, (id_t)process->pid, &ending, WEXITED | WNOHANG | WNOWAIT) != 0 || ending.si_pid;
    hear(process);
    if (process->killed_by && (has_ended || hl_now() >= process->killed_by))
        kill(-process->pid, SIGKILL);
    if (!has_ended)
        return false;
    *status = 0;
    waitpid(process->pid, status, 0);
    close(process->errors);
    hl_bytes_byte(&process->printed, 0);
    *printed = (char *)process->printed.items;
    *process = (hl_pass_process){0};
    return true;
}

void hl_pass_process_stop(hl_pass_process *process) {
    if (!process->pid || process->killed_by)
        return;
    process->echoes = false;
    process->killed_by = hl_now() + GRACE;
    kill(-process->pid, SIGTERM);
}
