#include "shim/trace_file.h"

#include "proto/os/clock.h"
#include "proto/os/pid.h"
#include "proto/ring/rundir.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The relay keeps the descriptors up to its file, and closes the rest. */
enum { ALIVE_FD = 3, FILE_FD = 4, STACK_BYTES = 64 << 10, MAX_VARIABLES = 32 };

static char relay_path[PATH_MAX + 32];

bool hl_trace_file_is_wanted(void) {
    const char *path = hl_environment("HL_TRACE_FILE"), *preload = hl_environment("LD_PRELOAD");
    return path && *path && preload && strstr(preload, "libhlive");
}

/* The file that holds this code. dladdr would give a path relative to a directory that the program may have left. */
static bool is_own_file(void *path, const hl_pid_mapping *mapping) {
    uintptr_t own = (uintptr_t)is_own_file;
    snprintf(path, PATH_MAX, "%s", mapping->path);
    return *mapping->path == '/' && own >= mapping->start && own < mapping->end;
}

static bool find_relay(void) {
    char own[PATH_MAX];
    if (!hl_pid_find_mapping(0, is_own_file, own))
        return false;
    *strrchr(own, '/') = 0;
    snprintf(relay_path, sizeof relay_path, "%s/hlive-relay", own);
    return access(relay_path, X_OK) == 0;
}

/* Asks without opening, which would make the file, or wait for a pipe's reader. */
static bool looks_writable(const char *path) {
    if (eaccess(path, W_OK) == 0)
        return true;
    if (errno != ENOENT)
        return false;
    char folder[PATH_MAX];
    const char *slash = strrchr(path, '/');
    snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
    return eaccess(folder, W_OK) == 0;
}

bool hl_trace_file_is_possible(void) {
    return looks_writable(hl_environment("HL_TRACE_FILE")) && find_relay();
}

typedef struct launch {
    int file, alive; /* Both above FILE_FD. */
    char *stack;
    char *arguments[6], *variables[MAX_VARIABLES + 1];
} launch;

static void close_from(int first) {
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
#endif
    for (long file = first, end = sysconf(_SC_OPEN_MAX); file < end; file++)
        syscall(SYS_close, file);
}

/* This and the next share the program's memory, as after vfork. */
static int run_relay(void *argument) {
    const launch *plan = argument;
    dup2(plan->file, FILE_FD);
    dup2(plan->alive, ALIVE_FD);
    int null = (int)syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
    for (int stream = 0; stream < ALIVE_FD; stream++)
        dup2(null, stream);
    close_from(FILE_FD + 1);
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execve(relay_path, plan->arguments, plan->variables);
    return 127;
}

static int run_go_between(void *argument) {
    const launch *plan = argument;
    setsid();
    return clone(run_relay, plan->stack + STACK_BYTES, CLONE_VM | CLONE_VFORK | SIGCHLD, argument) < 0;
}

/* The rest of the environment could preload the shim, or anything else, into the relay. */
static void choose_variables(launch *plan) {
    size_t count = 0;
    for (char **entry = environ; *entry && count < MAX_VARIABLES; entry++)
        if (strncmp(*entry, "HLIVE_", 6) == 0 || strncmp(*entry, "XDG_RUNTIME_DIR=", 16) == 0 ||
            strncmp(*entry, "LD_LIBRARY_PATH=", 16) == 0)
            plan->variables[count++] = *entry;
}

static void spawn(int file, int alive) {
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    launch plan = {file, alive, .arguments = {relay_path, "--append-fd", "4", "--pid", pid}};
    choose_variables(&plan);
    plan.stack = mmap(NULL, 2 * STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (plan.stack == MAP_FAILED)
        return;
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    /* With no exit signal, the program's SIGCHLD handler and its wait() never learn of the go-between. */
    int child = clone(run_go_between, plan.stack + 2 * STACK_BYTES, CLONE_VM | CLONE_VFORK, &plan);
    if (child < 0) /* Emulators insist on one. */
        child = clone(run_go_between, plan.stack + 2 * STACK_BYTES, CLONE_VM | CLONE_VFORK | SIGCHLD, &plan);
    if (child > 0)
        waitpid(child, NULL, __WALL);
    sigprocmask(SIG_SETMASK, &before, NULL);
    munmap(plan.stack, 2 * STACK_BYTES);
}

static int move_up(int file) {
    if (file < 0)
        return file;
    int moved = fcntl(file, F_DUPFD_CLOEXEC, FILE_FD + 1);
    close(file);
    return moved;
}

void hl_trace_file_start(const _Atomic uint64_t *gate, unsigned milliseconds) {
    const char *path = hl_environment("HL_TRACE_FILE");
    int file = -1, ends[2];
    while (path && (file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) < 0 && errno == EINTR) {
    }
    if ((file = move_up(file)) < 0)
        return;
    if (pipe2(ends, O_CLOEXEC) == 0) {
        int alive = move_up(ends[1]);
        spawn(file, alive);
        close(alive);
        /* The relay holds the other end unawares, so a hang-up means that it has died. */
        struct pollfd death = {.fd = ends[0]};
        uint64_t end = hl_now() + milliseconds * HL_MILLISECOND;
        while (!(*gate & HL_GATE_WATCHED) && hl_now() < end &&
               ppoll(&death, 1, &(struct timespec){.tv_nsec = 200000}, NULL) <= 0) {
        }
        close(ends[0]);
    }
    close(file);
}
