#include "monitor/capture/launch/pipe_drain.h"

#include "proto/base/alloc.h"
#include "proto/os/clock.h"
#include "proto/os/linux.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A pipe that takes Halide's whole buffer seldom blocks its write, which a signal would cut short, fatally. */
enum { PIPE_BYTES = 1 << 20, TICK_MS = 20 };
enum { INPUT, OUTPUT, COPY, FILE_COUNT };

/* The drain is a fork of a process that may have threads, so it makes system calls and nothing else. */
typedef struct job {
    hl_pipe_drain *shared;
    const char *path, *spare_path;
    uint64_t timeout;
    int files[FILE_COUNT];
    int program; /* From hl_process_handle. */
    char *bytes; /* Room for PIPE_BYTES. */
} job;

static void drop(job *drain, int which) {
    close(drain->files[which]);
    drain->files[which] = -1;
}

static void pass_on(job *drain, int which, const char *bytes, ssize_t size) {
    while (size > 0 && drain->files[which] >= 0) {
        ssize_t written = write(drain->files[which], bytes, (size_t)size);
        if (written >= 0) {
            bytes += written;
            size -= written;
        } else if (errno != EAGAIN) {
            drop(drain, which);
        } else if (poll(&(struct pollfd){drain->files[which], POLLOUT, 0}, 1, TICK_MS) == 0 &&
                   drain->shared->heartbeat + drain->timeout < hl_now()) {
            drain->shared->gave_up = true;
            drop(drain, which);
        }
    }
}

/* As read does: 0 with no writer, and negative with nothing to read. */
static ssize_t pump(job *drain) {
    ssize_t size = read(drain->files[INPUT], drain->bytes, PIPE_BYTES);
    if (size > 0)
        drain->shared->has_bytes = true;
    pass_on(drain, COPY, drain->bytes, size);
    pass_on(drain, OUTPUT, drain->bytes, size);
    return size;
}

static bool has_ended(job *drain) {
    pid_t pid = drain->shared->program;
    if (!pid) /* Then only hlive's leaving says that there will be no program. */
        return drain->files[OUTPUT] < 0 || poll(&(struct pollfd){drain->files[OUTPUT], 0, 0}, 1, 0) > 0;
    if (drain->program < 0)
        drain->program = hl_process_handle(pid);
    return drain->program < 0 ? kill(pid, 0) != 0 : poll(&(struct pollfd){drain->program, POLLIN, 0}, 1, 0) > 0;
}

static void await_bytes(const job *drain, int program, int milliseconds) {
    poll((struct pollfd[]){{drain->files[INPUT], POLLIN, 0}, {program, POLLIN, 0}}, 2, milliseconds);
}

static void drain_to_end(job *drain) {
    /* Without a writer of its own, the pipe would read as ended between two of the program's. */
    int writer = open(drain->path, O_WRONLY);
    while (!has_ended(drain))
        if (pump(drain) <= 0)
            await_bytes(drain, drain->program, TICK_MS);
    if (access(drain->path, F_OK) == 0 && symlink("/dev/null", drain->spare_path) == 0)
        rename(drain->spare_path, drain->path);
    close(writer);
    pump(drain); /* All that the pipe can hold. */
    struct pollfd writers = {drain->files[INPUT], 0, 0};
    drain->shared->outlived = poll(&writers, 1, 0) == 0; /* Else it has been hung up on. */
    drop(drain, OUTPUT);
    while (pump(drain) != 0)
        await_bytes(drain, -1, -1);
}

/* Out of the terminal's reach, and with none of hlive's files. */
static void detach(job *drain) {
    setsid();
    hl_set_process_name("hlive-pipe");
    for (int number = 1; number < NSIG; number++)
        signal(number, number == SIGPIPE || number == SIGXFSZ ? SIG_IGN : SIG_DFL);
    for (int which = 0; which < FILE_COUNT; which++)
        drain->files[which] = fcntl(drain->files[which], F_DUPFD, FILE_COUNT);
    for (int which = 0; which < FILE_COUNT; which++)
        if ((drain->files[which] = dup2(drain->files[which], which)) < 0)
            close(which);
    closefrom(FILE_COUNT);
}

static bool spawn(job *drain, hl_error *error) {
    signal(SIGCHLD, SIG_DFL);
    /* Through a process that ends at once, so that the drain is no child of hlive. */
    pid_t middle = fork();
    if (middle == 0) {
        detach(drain);
        pid_t pid = fork();
        if (pid == 0)
            drain_to_end(drain);
        _exit(pid < 0);
    }
    int status = 1;
    while (middle > 0 && waitpid(middle, &status, 0) < 0 && errno == EINTR) {
    }
    return status == 0 || hl_fail(error, "cannot start a process to read the program's pipe");
}

static bool open_files(job *drain, const char *copy, int *output, hl_error *error) {
    int ends[2];
    if (copy && (drain->files[COPY] = open(copy, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) < 0)
        return hl_fail_errno(error, "cannot write %s, the HL_TRACE_FILE", copy);
    if (mkfifo(drain->path, 0600) || (drain->files[INPUT] = open(drain->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)) < 0 ||
        pipe2(ends, O_NONBLOCK | O_CLOEXEC))
        return hl_fail_errno(error, "cannot make the pipe %s", drain->path);
    *output = ends[0];
    drain->files[OUTPUT] = ends[1];
    hl_pipe_resize(drain->files[INPUT], PIPE_BYTES);
    hl_pipe_resize(drain->files[OUTPUT], PIPE_BYTES);
    return true;
}

hl_pipe_drain *hl_pipe_drain_start(const char *path, const char *copy, uint64_t timeout, int *output, hl_error *error) {
    hl_pipe_drain *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        hl_fail_errno(error, "cannot map shared memory");
        return NULL;
    }
    shared->heartbeat = hl_now();
    char *spare_path = hl_format("%s.new", path);
    job drain = {shared, path, spare_path, timeout, {-1, -1, -1}, -1, hl_alloc(PIPE_BYTES, 1)};
    bool started = open_files(&drain, copy, output, error) && spawn(&drain, error);
    for (int which = 0; which < FILE_COUNT; which++)
        if (drain.files[which] >= 0)
            close(drain.files[which]);
    free(drain.bytes);
    free(spare_path);
    if (!started)
        hl_pipe_drain_free(shared);
    return started ? shared : NULL;
}

void hl_pipe_drain_free(hl_pipe_drain *drain) {
    munmap(drain, sizeof *drain);
}
