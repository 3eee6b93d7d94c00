#include "monitor/capture/launch/keeper.h"

#include "proto/base/alloc.h"
#include "proto/os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* A pipe that takes Halide's whole buffer seldom blocks its write, which a signal would cut short, fatally. */
enum { PIPE_BYTES = 1 << 20, TICK_MS = 20 };
enum { INPUT, OUTPUT, COPY, FILE_COUNT };

/* The keeper is a fork of a process that may have threads, so it makes system calls and nothing else. */
typedef struct job {
    hl_keeper *shared;
    const char *path, *spare_path;
    uint64_t patience;
    int files[FILE_COUNT];
    int program; /* A pidfd. */
} job;

static void drop(job *keeper, int which) {
    close(keeper->files[which]);
    keeper->files[which] = -1;
}

static void pass_on(job *keeper, int which, const char *bytes, ssize_t size) {
    while (size > 0 && keeper->files[which] >= 0) {
        ssize_t written = write(keeper->files[which], bytes, (size_t)size);
        if (written >= 0) {
            bytes += written;
            size -= written;
        } else if (errno != EAGAIN) {
            drop(keeper, which);
        } else if (poll(&(struct pollfd){keeper->files[which], POLLOUT, 0}, 1, TICK_MS) == 0 &&
                   keeper->shared->beat + keeper->patience < hl_now()) {
            keeper->shared->gave_up = true;
            drop(keeper, which);
        }
    }
}

/* As read does: 0 with no writer, and negative with nothing to read. */
static ssize_t pump(job *keeper) {
    static char bytes[PIPE_BYTES];
    ssize_t size = read(keeper->files[INPUT], bytes, sizeof bytes);
    if (size > 0)
        keeper->shared->has_bytes = true;
    pass_on(keeper, COPY, bytes, size);
    pass_on(keeper, OUTPUT, bytes, size);
    return size;
}

static bool has_ended(job *keeper) {
    pid_t pid = keeper->shared->program;
    if (!pid) /* Then only hlive's leaving says that there will be no program. */
        return keeper->files[OUTPUT] < 0 || poll(&(struct pollfd){keeper->files[OUTPUT], 0, 0}, 1, 0) > 0;
    if (keeper->program < 0)
        keeper->program = (int)syscall(SYS_pidfd_open, pid, 0);
    return keeper->program < 0 ? kill(pid, 0) != 0 : poll(&(struct pollfd){keeper->program, POLLIN, 0}, 1, 0) > 0;
}

static void await_bytes(const job *keeper, int program, int milliseconds) {
    poll((struct pollfd[]){{keeper->files[INPUT], POLLIN, 0}, {program, POLLIN, 0}}, 2, milliseconds);
}

static void keep(job *keeper) {
    /* Without a writer of its own, the pipe would read as ended between two of the program's. */
    int writer = open(keeper->path, O_WRONLY);
    while (!has_ended(keeper))
        if (pump(keeper) <= 0)
            await_bytes(keeper, keeper->program, TICK_MS);
    if (access(keeper->path, F_OK) == 0 && symlink("/dev/null", keeper->spare_path) == 0)
        rename(keeper->spare_path, keeper->path);
    close(writer);
    pump(keeper); /* All that the pipe can hold. */
    struct pollfd writers = {keeper->files[INPUT], 0, 0};
    keeper->shared->outlived = poll(&writers, 1, 0) == 0; /* Else it has been hung up on. */
    drop(keeper, OUTPUT);
    while (pump(keeper) != 0)
        await_bytes(keeper, -1, -1);
}

/* Out of the terminal's reach, and with none of hlive's files. */
static void detach(job *keeper) {
    setsid();
    prctl(PR_SET_NAME, "hlive-pipe");
    for (int number = 1; number < NSIG; number++)
        signal(number, number == SIGPIPE || number == SIGXFSZ ? SIG_IGN : SIG_DFL);
    for (int which = 0; which < FILE_COUNT; which++)
        keeper->files[which] = fcntl(keeper->files[which], F_DUPFD, FILE_COUNT);
    for (int which = 0; which < FILE_COUNT; which++)
        if ((keeper->files[which] = dup2(keeper->files[which], which)) < 0)
            close(which);
    closefrom(FILE_COUNT);
}

static bool spawn(job *keeper, hl_error *error) {
    signal(SIGCHLD, SIG_DFL);
    pid_t go_between = fork();
    if (go_between == 0) {
        detach(keeper);
        pid_t pid = fork();
        if (pid == 0)
            keep(keeper);
        _exit(pid < 0);
    }
    int status = 1;
    while (go_between > 0 && waitpid(go_between, &status, 0) < 0 && errno == EINTR) {
    }
    return status == 0 || hl_fail(error, "cannot start a process to read the program's pipe");
}

static bool open_files(job *keeper, const char *copy, int *output, hl_error *error) {
    int ends[2];
    if (copy && (keeper->files[COPY] = open(copy, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) < 0)
        return hl_fail_errno(error, "cannot write %s, the HL_TRACE_FILE", copy);
    if (mkfifo(keeper->path, 0600) ||
        (keeper->files[INPUT] = open(keeper->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)) < 0 ||
        pipe2(ends, O_NONBLOCK | O_CLOEXEC))
        return hl_fail_errno(error, "cannot make the pipe %s", keeper->path);
    *output = ends[0];
    keeper->files[OUTPUT] = ends[1];
    fcntl(keeper->files[INPUT], F_SETPIPE_SZ, PIPE_BYTES);
    fcntl(keeper->files[OUTPUT], F_SETPIPE_SZ, PIPE_BYTES);
    return true;
}

hl_keeper *hl_keeper_start(const char *path, const char *copy, uint64_t patience, int *output, hl_error *error) {
    hl_keeper *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        hl_fail_errno(error, "cannot map shared memory");
        return NULL;
    }
    shared->beat = hl_now();
    char *spare_path = hl_format("%s.new", path);
    job keeper = {shared, path, spare_path, patience, {-1, -1, -1}, -1};
    bool started = open_files(&keeper, copy, output, error) && spawn(&keeper, error);
    for (int which = 0; which < FILE_COUNT; which++)
        if (keeper.files[which] >= 0)
            close(keeper.files[which]);
    free(spare_path);
    if (!started)
        hl_keeper_free(shared);
    return started ? shared : NULL;
}

void hl_keeper_free(hl_keeper *keeper) {
    munmap(keeper, sizeof *keeper);
}
