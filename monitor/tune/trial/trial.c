/* A trial from its start until it is compiled. */
#include "monitor/tune/trial/parts.h"
#include "proto/os/clock.h"
#include "proto/os/machine.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* For a server to compile a runtime, or to fork: a second's work. */
#define SERVER_PATIENCE (60 * HL_SECOND)

size_t hl_trials_width(void) {
    enum { MOST = 8 }; /* Each is a copy of the program. */
    return HL_MIN(hl_processor_count(), MOST);
}

/* As Halide's thread pool counts them. */
static uint64_t thread_count(void) {
    const char *text = getenv("HL_NUM_THREADS");
    long asked = text ? strtol(text, NULL, 10) : 0;
    return asked > 0 ? (uint64_t)asked : hl_processor_count();
}

static void prepare(hl_trial_server *server) {
    server->is_prepared = true;
    hl_trial_send_text(server->socket, (hl_trial_message){.kind = HL_MESSAGE_PREPARE}, server->cxx_part);
    hl_trial_message answer;
    char *bytes;
    hl_heard heard = hl_trial_hear(server->socket, hl_now() + SERVER_PATIENCE, &answer, &bytes);
    if (heard != HL_HEARD_MESSAGE || answer.kind != HL_MESSAGE_DONE) {
        char *cause =
            heard == HL_HEARD_NOTHING ? hl_strdup("it does not answer") : hl_trial_failure_text(&answer, bytes);
        server->failure = hl_format("the fork of the program has failed: %s", cause);
        free(cause);
    }
    free(bytes);
}

static bool fork_worker(hl_trial *trial) {
    hl_trial_server *server = trial->server;
    if (!server->is_prepared)
        prepare(server);
    if (server->failure)
        return hl_trial_end(trial, HL_TRIAL_CRASHED, hl_strdup(server->failure));
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        hl_error error;
        hl_fail_errno(&error, "there is no socket for it");
        return hl_trial_end(trial, HL_TRIAL_CRASHED, hl_strdup(error.message));
    }
    trial->socket = ends[0];
    hl_trial_send(server->socket, (hl_trial_message){.kind = HL_MESSAGE_FORK}, NULL, ends[1]);
    close(ends[1]);
    hl_trial_message greeting;
    if (!hl_trial_await(trial, hl_now() + SERVER_PATIENCE, &greeting, NULL))
        return false;
    trial->pid = (pid_t)greeting.numbers[0];
    return true;
}

static bool reassociates(const char *lines) {
    return strstr(lines, "\trfactor\t") || strstr(lines, "\tatomic\t");
}

static void ask_autoscheduler(hl_trial *trial, const hl_trial_pipeline *pipeline, const char *name) {
    size_t index = 0;
    while (index < pipeline->autoschedulers.count && strcmp(pipeline->autoschedulers.items[index], name) != 0)
        index++;
    if (index == pipeline->autoschedulers.count) {
        hl_trial_end(trial, HL_TRIAL_REJECTED, hl_format("this Halide has no autoscheduler '%s'", name));
        return;
    }
    char *text = hl_format("%s\n%s", name, trial->server->plugins.items[index]);
    hl_trial_ask(trial, (hl_trial_message){.kind = HL_MESSAGE_AUTOSCHEDULE, {thread_count()}}, text);
    free(text);
}

hl_trial *hl_trial_start(hl_trial_pipeline *pipeline, const hl_candidate *candidate) {
    const char *lines = candidate->lines ? candidate->lines : "";
    hl_trial *trial = hl_alloc(1, sizeof *trial);
    *trial = (hl_trial){.server = pipeline->server,
                        .socket = -1,
                        .is_reference = !*lines && !candidate->clears && !candidate->autoscheduler,
                        .leeway.reassociates = reassociates(lines)};
    HL_PUSH(trial->server->trials->live, trial);
    if (!fork_worker(trial))
        return trial;
    if (candidate->autoscheduler)
        ask_autoscheduler(trial, pipeline, candidate->autoscheduler);
    else
        hl_trial_ask(trial, (hl_trial_message){.kind = HL_MESSAGE_COMPILE, {candidate->clears}}, lines);
    return trial;
}

const hl_trial_outcome *hl_trial_outcome_of(const hl_trial *trial) {
    return &trial->outcome;
}

void hl_trial_free(hl_trial *trial) {
    if (!trial)
        return;
    hl_trials *trials = trial->server->trials;
    size_t index = 0;
    while (trials->live.items[index] != trial)
        index++;
    trials->live.items[index] = trials->live.items[--trials->live.count];
    hl_trial_end(trial, trial->outcome.state, NULL);
    if (trial->recording)
        unlink(trial->recording);
    free(trial->recording);
    free(trial->outcome.lines);
    free(trial->outcome.source);
    free(trial->times.items);
    free(trial);
}

static void keep_text(char **place, char *text) {
    free(*place);
    *place = text;
}

/* Once the worker has something to say. */
static void hear_of_compilation(hl_trial *trial) {
    hl_trial_outcome *outcome = &trial->outcome;
    hl_trial_message message;
    char *bytes;
    if (!hl_trial_await(trial, 0, &message, &bytes))
        return;
    if (message.kind == HL_MESSAGE_SOURCE) {
        keep_text(&outcome->source, bytes);
        trial->leeway.reassociates = strstr(bytes, ".rfactor(") || strstr(bytes, ".atomic(");
        outcome->clears = true;
    } else if (message.kind == HL_MESSAGE_LINES) {
        keep_text(&outcome->lines, bytes);
        outcome->clears = message.numbers[0];
    } else {
        free(bytes);
        outcome->state = HL_TRIAL_COMPILED;
        outcome->compile_ns = message.numbers[0];
        trial->leeway.uses_floats = message.numbers[1];
    }
}

static int first_compiled(hl_trial *const *trials, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (trials[i] && trials[i]->outcome.state != HL_TRIAL_COMPILING)
            return (int)i;
    return -1;
}

int hl_trial_await_any(hl_trial *const *trials, size_t count, uint64_t deadline) {
    struct pollfd *sockets = hl_alloc(count + 1, sizeof *sockets);
    int found;
    for (bool goes_on = true; (found = first_compiled(trials, count)) < 0 && goes_on;) {
        bool has_any = false;
        for (size_t i = 0; i < count; i++) {
            sockets[i] = (struct pollfd){trials[i] ? trials[i]->socket : -1, POLLIN, 0};
            has_any |= trials[i] != NULL;
        }
        int slice = has_any ? hl_trial_wait_slice(deadline) : 0;
        goes_on = poll(sockets, count, slice) > 0 || slice;
        for (size_t i = 0; i < count; i++)
            if (trials[i] && sockets[i].revents)
                hear_of_compilation(trials[i]);
    }
    free(sockets);
    return found;
}
