#include "monitor/capture/launch/relay.h"

#include "monitor/capture/inject/inject.h"
#include "monitor/capture/inject/turn.h"
#include "monitor/capture/launch/launch.h"
#include "monitor/capture/process/signals.h"
#include "monitor/parts.h"
#include "monitor/text/text.h"
#include "proto/os/thread_start.h"
#include "proto/recording/overwrite.h"
#include "proto/trace/code.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define REACH_TIMEOUT (10 * HL_SECOND)

bool hl_order_init(hl_order *order, hl_error *error) {
    const char *code = getenv("HLIVE_CODE");
    bool wants_code = !code || strcmp(code, "0") != 0;
    *order = (hl_order){.version = HLIVE_VERSION, .wants = HL_WANT_PROBES | (wants_code ? HL_WANT_CODE : 0)};
    return hl_read_timeout(&order->timeout, error) && hl_read_sample_rate(&order->sample_rate, error);
}

uint32_t hl_launch_tallies(const hl_launch_options *options) {
    return options->profiles || !options->output ? HL_WANT_TALLIES : 0;
}

bool hl_order_add_code_files(hl_order *order, const hl_args *args, hl_error *error) {
    size_t used = 0;
    for (size_t i = 0; args && i < args->given.count; i++) {
        const char *option = args->given.items[i].option->name, *path = args->given.items[i].value;
        bool is_stmt = strcmp(option, "stmt") == 0;
        if (!is_stmt && strcmp(option, "listing") != 0)
            continue;
        struct stat status;
        char whole[PATH_MAX];
        if (stat(path, &status) != 0 || access(path, R_OK) != 0)
            return hl_fail_errno(error, "cannot read %s", path);
        if (!S_ISREG(status.st_mode) || !realpath(path, whole)) { /* A window can still show what a pipe gives. */
            hl_say("--%s %s is not a plain file, so it is left out of the recording and the profile", option, path);
            continue;
        }
        if (used + strlen(whole) + 3 > sizeof order->code_files)
            return hl_fail(error, "the paths of --stmt and --listing may have %d bytes in all", HL_CODE_FILES_BYTES);
        order->code_files[used++] = is_stmt ? HL_CODE_STMT : HL_CODE_LISTING;
        used = (size_t)(stpcpy(order->code_files + used, whole) + 1 - order->code_files);
    }
    return true;
}

static void *reap(void *pid) {
    while (waitpid((pid_t)(intptr_t)pid, NULL, 0) < 0 && errno == EINTR) {
    }
    return NULL;
}

static bool spawn_relay(int control, int output, hl_error *error) {
    char *path = hl_find_part("hlive-relay", error);
    if (!path)
        return false;
    /* Copies from above the relay's own numbers, so that setting up one cannot replace the other. */
    int copies[] = {fcntl(control, F_DUPFD_CLOEXEC, HL_OUTPUT_FD + 1),
                    fcntl(output, F_DUPFD_CLOEXEC, HL_OUTPUT_FD + 1)};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_adddup2(&actions, copies[0], HL_CONTROL_FD);
    if (output >= 0)
        posix_spawn_file_actions_adddup2(&actions, copies[1], HL_OUTPUT_FD);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    pid_t pid;
    int failure = posix_spawn(&pid, path, &actions, &attributes, (char *[]){path, "--controlled", NULL}, environ);
    pthread_t reaper;
    hl_error unreaped;
    if (failure)
        hl_fail(error, "cannot start %s: %s", path, strerror(failure));
    else if (hl_thread_start_small(&reaper, "hlive-reaper", reap, (void *)(intptr_t)pid, &unreaped))
        pthread_detach(reaper);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    for (size_t i = 0; i < HL_COUNT(copies); i++)
        if (copies[i] >= 0)
            close(copies[i]);
    free(path);
    return !failure;
}

/* A path such as /dev/stdout or /dev/fd/63 means something else to the relay. And a named pipe is opened here, where
 * the wait for its reader can be interrupted. */
static bool open_special_output(hl_order *order, int *output, hl_error *error) {
    const char *path = order->output;
    struct stat about;
    order->output_is_open = hl_names_a_descriptor(path) || (stat(path, &about) == 0 && S_ISFIFO(about.st_mode));
    *output = order->output_is_open ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    return !order->output_is_open || *output >= 0 || hl_fail_errno(error, "cannot write %s", path);
}

bool hl_relay_hear(int control, hl_reply *reply, bool *gone) {
    hl_reply_kind kind = HL_REPLY_BUSY;
    ssize_t size;
    while ((size = recv(control, &kind, sizeof kind, MSG_PEEK)) < 0 && (errno == EINTR || errno == ECONNRESET)) {
    }
    *gone = size != sizeof kind;
    if (!*gone)
        *gone = kind == HL_REPLY_BUSY ? recv(control, &kind, sizeof kind, 0) <= 0
                                      : recv(control, reply, sizeof *reply, 0) <= 0;
    return !*gone && kind != HL_REPLY_BUSY;
}

static bool give_order(int control, const hl_order *order, hl_reply *ready, hl_error *error) {
    bool gone;
    if (send(control, order, sizeof *order, MSG_NOSIGNAL) != sizeof *order || !hl_relay_hear(control, ready, &gone))
        return hl_fail(error, "hlive-relay ended before it was ready");
    return ready->kind == HL_REPLY_READY || hl_fail(error, "%s", ready->error.message);
}

int hl_relay_start(hl_order *order, hl_reply *ready, hl_error *error) {
    int ends[2], output;
    if (!open_special_output(order, &output, error))
        return -1;
    bool paired = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 ||
                  hl_fail_errno(error, "cannot make a socket");
    bool started = paired && spawn_relay(ends[1], output, error);
    if (output >= 0)
        close(output);
    if (!paired)
        return -1;
    close(ends[1]);
    if (started && give_order(ends[0], order, ready, error))
        return ends[0];
    close(ends[0]);
    return -1;
}

static bool check_version(const hl_process *process, hl_error *error) {
    return process->version == HL_RING_VERSION ||
           hl_fail(error,
                   "the libhlive.so in process %d speaks version %u of the rings and this hlive version %d; use the "
                   "hlive that came with it",
                   process->pid, process->version, HL_RING_VERSION);
}

static bool load_shim(int32_t pid, hl_rundir *dir, hl_process *process, hl_error *error) {
    char *shim = hl_find_part("libhlive.so", error);
    bool injected = shim && hl_inject(pid, shim, &hl_interrupted, error);
    free(shim);
    return injected && hl_rundir_find(pid, dir, process, error);
}

bool hl_relay_find_process(int32_t pid, hl_rundir *dir, hl_process *process, hl_error *error) {
    if (kill(pid, 0) != 0 && errno == ESRCH)
        return hl_fail(error, "there is no process %d; 'hlive ps' lists the programs that have the shim", pid);
    if (hl_rundir_find(pid, dir, process, error))
        return check_version(process, error);
    int turn = hl_inject_take_turn(pid, &hl_interrupted, error);
    if (turn < 0)
        return false;
    bool found = hl_rundir_find(pid, dir, process, error) || load_shim(pid, dir, process, error);
    close(turn);
    if (found)
        *error->message =
            0; /* That it had no shim is no longer so, and must not be taken for the cause of a later failure. */
    return found && check_version(process, error);
}

static bool greet_socket(const char *path, hl_greeter *greet, void *context, bool *refused, hl_error *error) {
    char *url = hl_format("ipc://%s", path);
    bool greeted = greet(context, url, refused, error);
    free(url);
    return greeted;
}

static bool greet_new_relay(hl_order *order, hl_greeter *greet, void *context, bool *refused, hl_error *error) {
    hl_reply *ready = hl_alloc(1, sizeof *ready);
    order->viewer_comes = true;
    int control = hl_relay_start(order, ready, error);
    bool greeted = control >= 0 && greet_socket(ready->socket, greet, context, refused, error);
    if (control >= 0)
        close(control);
    free(ready);
    return greeted;
}

bool hl_relay_reach(hl_order *order, hl_greeter *greet, void *context, hl_error *error) {
    /* A relay may be about to listen or to leave, and two commands may start one at once. So it tries again. */
    enum { MAX_RELAYS = 8 };
    uint64_t deadline = hl_now() + REACH_TIMEOUT;
    for (int relays = 0;; usleep(20000)) {
        hl_rundir dir;
        hl_process process = {0};
        char socket[HL_PATH_BYTES];
        bool refused = false;
        if (!hl_relay_find_process(order->pid, &dir, &process, error))
            return false;
        hl_session_path(&dir, process.session, "sock", socket);
        relays += !process.session;
        if (process.session ? greet_socket(socket, greet, context, &refused, error)
                            : greet_new_relay(order, greet, context, &refused, error))
            return true;
        if (refused || relays == MAX_RELAYS || hl_now() > deadline)
            return hl_fail_within(error, "cannot attach to process %d", order->pid);
    }
}

bool hl_parse_pid(const char *text, int32_t *pid) {
    char *end;
    long number = strtol(text, &end, 10);
    *pid = (int32_t)number;
    return !*end && number > 0 && number <= INT32_MAX;
}
