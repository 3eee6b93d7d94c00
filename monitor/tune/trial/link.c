/* Talking to servers and workers, any of which may crash or hang at any time. */
#include "monitor/capture/process/signals.h"
#include "monitor/text/text.h"
#include "monitor/tune/trial/parts.h"
#include "proto/os/clock.h"

#include <ctype.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { MESSAGE_SECONDS = 30 };

static int slice_until(uint64_t deadline) {
    enum { LONGEST_MS = 100 };
    uint64_t now = hl_now();
    return now >= deadline ? 0 : (int)HL_MIN((deadline - now) / HL_MILLISECOND + 1, LONGEST_MS);
}

int hl_trial_wait_slice(uint64_t deadline) {
    return hl_interrupted ? 0 : slice_until(deadline);
}

hl_heard hl_trial_hear(int socket, uint64_t deadline, hl_trial_message *message, char **bytes) {
    *bytes = NULL;
    /* For a process that hangs in the middle of a message. */
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = MESSAGE_SECONDS}, sizeof(struct timeval));
    for (;;) {
        int slice = hl_trial_wait_slice(deadline);
        if (poll(&(struct pollfd){socket, POLLIN, 0}, 1, slice) > 0)
            return hl_trial_receive(socket, message, bytes, NULL) ? HL_HEARD_MESSAGE : HL_HEARD_END;
        if (!slice)
            return HL_HEARD_NOTHING;
    }
}

/* Halide's messages run over many lines, and may list a whole loop nest. */
static char *as_one_line(const char *text) {
    enum { MOST_BYTES = 400 };
    char *line = hl_alloc(MOST_BYTES + sizeof "...", 1), *end = line;
    if (strncmp(text, "Error: ", strlen("Error: ")) == 0)
        text += strlen("Error: ");
    for (; *text && end < line + MOST_BYTES; text++)
        if (!isspace((unsigned char)*text))
            *end++ = *text;
        else if (end > line && end[-1] != ' ')
            *end++ = ' ';
    if (*text)
        memcpy(end, "...", sizeof "...");
    else if (end > line && end[-1] == ' ')
        end[-1] = 0;
    return line;
}

char *hl_trial_failure_text(const hl_trial_message *message, const char *bytes) {
    if (!bytes)
        return hl_strdup("its process has ended, as by a call of exit or for lack of memory");
    const char *signal_name = message->numbers[1] ? sigabbrev_np((int)message->numbers[1]) : NULL;
    return signal_name ? hl_format("it crashed with SIG%s", signal_name) : as_one_line(bytes);
}

/* While the worker holds its end of the socket, the pid is its own. */
static void signal_worker(const hl_trial *trial, int number) {
    if (trial->socket >= 0 && trial->pid > 0 && poll(&(struct pollfd){trial->socket, 0, 0}, 1, 0) == 0)
        kill(trial->pid, number);
}

bool hl_trial_end(hl_trial *trial, hl_trial_state state, char *failure) {
    signal_worker(trial, SIGKILL);
    if (trial->socket >= 0)
        close(trial->socket);
    trial->socket = -1;
    free(trial->outcome.failure);
    trial->outcome.state = state;
    trial->outcome.failure = failure;
    return false;
}

void hl_trial_ask(hl_trial *trial, hl_trial_message request, const char *text) {
    trial->asked_at = hl_now();
    hl_trial_send_text(trial->socket, request, text ? text : "");
}

static hl_trial_state state_after(uint64_t failure) {
    return failure == HL_FAILED_TO_COMPILE ? HL_TRIAL_REJECTED
           : failure == HL_FAILED_TO_RUN   ? HL_TRIAL_RUN_ERROR
                                           : HL_TRIAL_CRASHED;
}

static char *lateness_text(const hl_trial *trial) {
    if (hl_interrupted)
        return hl_strdup("it was interrupted");
    if (trial->outcome.state == HL_TRIAL_COMPILING)
        return hl_strdup("the time ran out while it was compiling");
    return hl_format("it was stopped after running for %s",
                     hl_duration_text((double)(hl_now() - trial->asked_at)).text);
}

bool hl_trial_await(hl_trial *trial, uint64_t deadline, hl_trial_message *answer, char **bytes) {
    char *body;
    hl_heard heard = hl_trial_hear(trial->socket, deadline, answer, &body);
    bool is_well = heard == HL_HEARD_MESSAGE && answer->kind != HL_MESSAGE_FAILED;
    if (heard == HL_HEARD_NOTHING)
        hl_trial_end(trial, HL_TRIAL_TIMED_OUT, lateness_text(trial));
    else if (!is_well)
        hl_trial_end(trial, body ? state_after(answer->numbers[0]) : HL_TRIAL_CRASHED,
                     hl_trial_failure_text(answer, body));
    if (is_well && bytes)
        *bytes = body;
    else
        free(body);
    return is_well;
}

bool hl_trial_await_fully(hl_trial *trial, uint64_t deadline, hl_trial_message *answer) {
    while (poll(&(struct pollfd){trial->socket, POLLIN, 0}, 1, slice_until(deadline)) <= 0 && hl_now() < deadline) {
    }
    return hl_trial_await(trial, 0, answer, NULL);
}

void hl_trials_pause(hl_trials *trials, bool pause) {
    for (size_t i = 0; i < trials->live.count; i++)
        if (trials->live.items[i]->outcome.state == HL_TRIAL_COMPILING)
            signal_worker(trials->live.items[i], pause ? SIGSTOP : SIGCONT);
}
