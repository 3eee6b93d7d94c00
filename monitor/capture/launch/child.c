/* A launch that starts its program. The relay makes the recording, so that the window may close before the end. */
#include "monitor/capture/launch/environment.h"
#include "monitor/capture/launch/hltrace_end.h"
#include "monitor/capture/launch/kinds.h"
#include "monitor/capture/launch/relay.h"
#include "monitor/capture/process/descendants.h"
#include "monitor/capture/process/program.h"
#include "monitor/capture/process/signals.h"
#include "monitor/source/live.h"
#include "monitor/text/text.h"
#include "proto/os/thread_start.h"
#include "proto/recording/recording_file.h"

#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct child {
    hl_launch launch;
    int control;
    char *session_entry; /* As in the program's environment. */
    pid_t pid;
    uint64_t started_at;
    _Atomic uint64_t exited_at;
    uint64_t viewer_lost;
    pthread_t waiter, reporter;
    sem_t spawned; /* Posted for each of those threads once `pid` is set, or will never be. */
    bool had_descendants, relay_died, relay_remains;
    struct timespec began; /* By the clock of files. */
    atomic_bool finishing;
    int status; /* The command's. */
} child;

static bool await_spawn(child *self) {
    while (sem_wait(&self->spawned) != 0) {
    }
    return self->pid;
}

static char *find_descendants(const child *self) {
    /* Looking at every process takes longer than a short recording, within which pids do not come round. */
    bool brief = hl_now() - self->started_at < HL_SECOND;
    return hl_descendants_text(self->session_entry, brief ? self->pid : 0);
}

static void *wait_for_program(void *context) {
    child *self = context;
    if (!await_spawn(self))
        return NULL;
    hl_ending ending = {.pid = self->pid, .status = hl_program_wait(self->pid)};
    self->launch.outcome.status = ending.status;
    char *descendants = find_descendants(self);
    HL_COPY_TEXT(ending.descendants, descendants);
    self->had_descendants = *descendants;
    free(descendants);
    self->exited_at = hl_now();
    send(self->control, &ending, sizeof ending, MSG_NOSIGNAL);
    return NULL;
}

static bool await_result(child *self, hl_error *error) {
    uint64_t heard_at = hl_now();
    for (bool gone = false; !gone;) {
        struct pollfd control = {self->control, POLLIN, 0};
        bool readable = poll(&control, 1, 100) > 0;
        if (readable && hl_relay_hear(self->control, &self->launch.outcome.seen, &gone))
            return true;
        uint64_t exited_at = self->exited_at, now = hl_now();
        if (readable || !exited_at)
            heard_at = now;
        if (now - heard_at > self->launch.order.timeout)
            return hl_fail(error, "the relay has stopped, so the last events are missing until it is continued");
        /* The signal that ended the program, or closed the window, must not end the wait too. */
        if (!self->finishing || !exited_at || now - exited_at < HL_SECOND)
            hl_interrupted = false;
        else if (hl_interrupted)
            return hl_fail(error, "interrupted while the relay was still writing");
    }
    self->relay_died = true;
    return hl_fail(error, "the relay was killed, has crashed or has run out of memory, so later events are missing");
}

/* On a thread of its own, so that a crash is reported at once, and not when the window is closed. */
static void *report_outcome(void *context) {
    child *self = context;
    hl_outcome *outcome = &self->launch.outcome;
    hl_error failure;
    if (!await_spawn(self))
        return NULL;
    bool answered = await_result(self, &failure);
    self->relay_remains = !answered && !self->relay_died;
    if (!answered)
        outcome->seen.error = failure;
    if (*outcome->seen.error.message && (answered || self->relay_died))
        hl_hltrace_end_incomplete(&self->launch.options, self->began, outcome->seen.error.message);
    if (!self->exited_at && (*outcome->seen.error.message || *outcome->seen.trouble))
        hl_say("tracing has stopped; the program runs on");
    pthread_join(self->waiter, NULL);
    /* Again, since some may have ended while the relay waited for them. */
    char *descendants = self->had_descendants ? find_descendants(self) : NULL;
    outcome->descendants = descendants;
    if (self->launch.options.side_run)
        self->launch.options.side_run->status = outcome->status;
    else
        self->status = hl_outcome_tell(&self->launch.options, outcome);
    free(descendants);
    return NULL;
}

static void note_viewer_losses(void *context, const hl_source *source, const char *failure) {
    (void)failure; /* The reader has had it. */
    child *self = context;
    self->viewer_lost = source->stream.lost;
    self->launch.source = NULL;
}

static bool spawn_program(child *self, const hl_reply *ready, hl_error *error) {
    const hl_launch_options *options = &self->launch.options;
    hl_variables variables;
    hl_variables_init(&variables);
    self->session_entry = hl_format(HL_SESSION_VARIABLE "=%s", ready->session);
    char *key = hl_format("%" PRIx64, ready->key);
    hl_variables_set(&variables, HL_KEY_VARIABLE, key);
    free(key);
    char *wants = hl_format("%" PRIu32, self->launch.order.wants);
    hl_variables_set(&variables, HL_WANTS_VARIABLE, wants);
    free(wants);
    hl_variables_ask(&variables, &options->capture, options->repeat);
    self->started_at = hl_now();
    hl_signals_catch();
    pid_t pid;
    const hl_redirect *redirects = options->stdout_to_stderr ? HL_STDOUT_TO_STDERR : NULL;
    bool started = hl_variables_trace(&variables, self->launch.outcome.level, ready->session, error) &&
                   hl_program_start(options->argv, variables.items,
                                    options->side_run ? options->side_run->redirects : redirects, &pid, error);
    hl_variables_fini(&variables);
    if (started)
        self->pid = pid;
    else
        hl_signals_restore();
    return started;
}

/* The threads come first, so that no program is started that hlive could not see to its end. */
static bool spawn_with_threads(child *self, const hl_reply *ready, hl_error *error) {
    bool has_waiter = hl_thread_start_small(&self->waiter, "hlive-waiter", wait_for_program, self, error);
    bool has_reporter =
        has_waiter && hl_thread_start_small(&self->reporter, "hlive-reporter", report_outcome, self, error);
    bool started = has_reporter && spawn_program(self, ready, error);
    sem_post(&self->spawned);
    sem_post(&self->spawned);
    if (!started && has_waiter)
        pthread_join(self->waiter, NULL);
    if (!started && has_reporter)
        pthread_join(self->reporter, NULL);
    return started;
}

static bool watch_new_relay(child *self, const char *socket, const char *label, hl_error *error) {
    char *url = hl_format("ipc://%s", socket);
    hl_live_options options = {.url = url,
                               .label = label,
                               .lossless = true,
                               .filter = self->launch.options.filter,
                               .capture.level = self->launch.options.capture.level,
                               .closing = note_viewer_losses,
                               .context = self};
    bool refused;
    self->launch.source = hl_live_open(&options, &refused, error);
    free(url);
    return self->launch.source;
}

/* A report of Halide's profiler lies among the program's own output, and so stays out of the stream. */
static void keep_measured(hl_order *order, const hl_launch_options *options) {
    if (!options->measured || *options->measured != '{')
        return;
    if (strlen(options->measured) < sizeof order->measured)
        HL_COPY_TEXT(order->measured, options->measured);
    else if (options->output)
        hl_say("the measured times are of too many Funcs for the recording to hold; keep %s" HL_PROFILE_ENDING
               " with it",
               options->output);
}

static bool start_program(child *self, bool watched, hl_error *error) {
    const hl_launch_options *options = &self->launch.options;
    hl_order *order = &self->launch.order;
    const char *output = options->output ? options->output : "";
    if (!hl_order_init(order, error) || !hl_order_add_code_files(order, options->code_args, error))
        return false;
    if (strlen(output) >= sizeof order->output)
        return hl_fail(error, "the recording's path is too long");
    HL_COPY_TEXT(order->output, output);
    char *command = hl_program_command(options->shown_as ? options->shown_as : options->argv);
    HL_COPY_TEXT(order->command, command);
    free(command);
    order->filter = options->filter;
    order->recording = options->recording;
    order->lossless = true;
    order->wants |= options->side_run ? HL_WANT_CODE : 0;
    HL_COPY_TEXT(order->limits, options->limits ? options->limits : "");
    keep_measured(order, options);
    self->launch.outcome.level = hl_level_for_target(options->level, NULL);
    if (self->launch.outcome.level != HL_LEVEL_NONE)
        order->wants &= ~(uint32_t)HL_WANT_PROBES;
    else
        order->wants |= hl_launch_tallies(options);
    order->viewer_comes = watched;
    hl_reply *ready = &self->launch.outcome.seen;
    self->control = hl_relay_start(order, ready, error);
    return self->control >= 0 && (!watched || watch_new_relay(self, ready->socket, order->command, error)) &&
           spawn_with_threads(self, ready, error);
}

static void release(child *self) {
    if (self->control >= 0)
        close(self->control);
    sem_destroy(&self->spawned);
    free(self->session_entry);
    free(self);
}

static int finish(hl_launch *launch) {
    child *self = (child *)launch;
    if (self->launch.order.viewer_comes && !self->exited_at && !hl_interrupted && isatty(STDERR_FILENO))
        hl_say("waiting for the program to finish");
    hl_interrupted = false;
    self->finishing = true;
    pthread_join(self->reporter, NULL);
    hl_signals_restore();
    launch->earlier->relay_remains = self->relay_remains;
    int status = self->status;
    if (self->viewer_lost > launch->outcome.seen.lost) {
        hl_say("%s events were lost to this viewer while it was stopped", hl_count_text(self->viewer_lost).text);
        status = status == HL_EXIT_OK ? HL_EXIT_FAILED : status;
    }
    release(self);
    return status;
}

hl_launch *hl_child_start(const hl_launch_options *options, bool watched, hl_error *error) {
    child *self = hl_alloc(1, sizeof *self);
    self->launch.options = *options;
    self->launch.finish = finish;
    self->control = -1;
    sem_init(&self->spawned, 0, 0);
    clock_gettime(CLOCK_REALTIME_COARSE, &self->began);
    if (start_program(self, watched, error))
        return &self->launch;
    if (self->launch.source)
        self->launch.source->close(self->launch.source);
    /* The relay removes the file that it made for a program that never started, and then answers. */
    hl_error unused;
    if (self->control >= 0 && shutdown(self->control, SHUT_WR) == 0)
        await_result(self, &unused);
    release(self);
    return NULL;
}
