/* hlive-relay, which the hlive command or the shim starts. Nobody else needs to. */
#include "monitor/relay/relay.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

static bool take_order(hl_error *error) {
    static hl_order order;
    if (recv(HL_CONTROL_FD, &order, sizeof order, MSG_TRUNC) != sizeof order ||
        strncmp(order.version, HLIVE_VERSION, sizeof order.version) != 0) {
        static hl_reply refusal = {HL_REPLY_FAILED,
                                   .error = {"hlive and hlive-relay come from different builds; install them again"}};
        send(HL_CONTROL_FD, &refusal, sizeof refusal, MSG_NOSIGNAL);
        return hl_fail(error, "no order of this version came");
    }
    /* It may outlive the command, so it must not keep that one's pipes open. */
    closefrom((order.output_is_open ? HL_OUTPUT_FD : HL_CONTROL_FD) + 1);
    return hl_relay_run(&order, HL_CONTROL_FD, order.output_is_open ? HL_OUTPUT_FD : -1, error);
}

/* For a preloaded program with HL_TRACE_FILE, which the shim has opened. */
static bool append(int output, int32_t pid, hl_error *error) {
    static hl_order order = {
        .lossless = true, .output = "HL_TRACE_FILE", .recording = {.format = HL_FORMAT_HLTRACE, .append = true}};
    order.pid = pid;
    hl_read_timeout(&order.timeout, error);
    return hl_relay_run(&order, -1, output, error);
}

/* The merge keeps a file open for each process. */
static void raise_file_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

int main(int argc, char **argv) {
    hl_error error = {"hlive starts this program by itself; see 'hlive --help'"};
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    raise_file_limit();
    bool done = false;
    if (argc == 2 && strcmp(argv[1], "--controlled") == 0)
        done = take_order(&error);
    else if (argc == 5 && strcmp(argv[1], "--append-fd") == 0 && strcmp(argv[3], "--pid") == 0)
        done = append((int)strtol(argv[2], NULL, 10), (int32_t)strtol(argv[4], NULL, 10), &error);
    if (!done)
        fprintf(stderr, "hlive-relay: %s\n", error.message);
    return !done;
}
