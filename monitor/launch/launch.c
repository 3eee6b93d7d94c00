#include "monitor/launch/launch.h"

#include "monitor/launch/environment.h"
#include "monitor/launch/outcome.h"
#include "monitor/launch/piped.h"
#include "monitor/launch/program.h"
#include "monitor/launch/relay.h"
#include "monitor/launch/signals.h"
#include "monitor/source/live.h"
#include "monitor/text/text.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

struct hl_launch {
    hl_launch_options options;
    hl_order order;
    hl_outcome outcome;
    hl_live_options live;
    hl_source *source; /* Until it is closed. */
    bool catching;
    hl_piped *piped; /* Of a static program, which does all in its own way. */

    /* Of a started program. */
    int control;
    char *session_entry; /* As in its environment. */
    pid_t pid;
    uint64_t started_at;
    pthread_t waiter;
    _Atomic uint64_t exited_at;
    uint64_t viewer_lost;
};

#define COPY_TEXT(array, text) snprintf(array, sizeof(array), "%s", text)

static bool open_source(void *context, const char *url, bool *refused, hl_error *error) {
    hl_launch *launch = context;
    launch->live.url = url;
    launch->source = hl_live_open(&launch->live, refused, error);
    return launch->source;
}

/* ---- Starting a program ---- */

static void *wait_for_program(void *context) {
    hl_launch *launch = context;
    hl_ending ending = {launch->pid, hl_program_wait(launch->pid)};
    launch->outcome.status = ending.status;
    launch->exited_at = hl_now();
    send(launch->control, &ending, sizeof ending, MSG_NOSIGNAL);
    return NULL;
}

static void note_viewer_losses(void *context, const hl_source *source, const char *failure) {
    (void)failure; /* The reader has had it. */
    hl_launch *launch = context;
    launch->viewer_lost = source->stream.lost;
    launch->source = NULL;
}

static bool spawn_program(hl_launch *launch, const char *session, hl_error *error) {
    hl_variables variables;
    hl_variables_init(&variables);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (launch->options.stdout_to_stderr)
        posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    launch->outcome.level = hl_level_for_target(launch->options.level, NULL);
    launch->session_entry = hl_format(HL_SESSION_VARIABLE "=%s", session);
    launch->started_at = hl_now();
    launch->catching = true;
    hl_signals_catch();
    bool started = hl_variables_trace(&variables, launch->outcome.level, session, error) &&
                   hl_program_start(launch->options.argv, variables.items, &actions, &launch->pid, error);
    posix_spawn_file_actions_destroy(&actions);
    hl_variables_fini(&variables);
    return started && (pthread_create(&launch->waiter, NULL, wait_for_program, launch) == 0 ||
                       hl_fail(error, "cannot start a thread"));
}

static bool watch_new_relay(hl_launch *launch, const char *socket, const char *label, hl_error *error) {
    char *url = hl_format("ipc://%s", socket);
    launch->live =
        (hl_live_options){.label = label, .lossless = true, .closing = note_viewer_losses, .context = launch};
    bool refused, opened = open_source(launch, url, &refused, error);
    free(url);
    return opened;
}

static bool start_program(hl_launch *launch, bool watched, hl_error *error) {
    const hl_launch_options *options = &launch->options;
    hl_order *order = &launch->order;
    const char *output = options->output ? options->output : "";
    if (strlen(output) >= sizeof order->output)
        return hl_fail(error, "the recording's path is too long");
    COPY_TEXT(order->output, output);
    char *command = hl_program_command(options->argv);
    COPY_TEXT(order->command, command);
    free(command);
    order->recording = options->recording;
    order->lossless = true;
    order->viewer_comes = watched;
    hl_reply *ready = &launch->outcome.seen;
    launch->control = hl_relay_start(order, ready, error);
    return launch->control >= 0 && (!watched || watch_new_relay(launch, ready->socket, order->command, error)) &&
           spawn_program(launch, ready->session, error);
}

static bool await_result(hl_launch *launch, hl_error *error) {
    uint64_t heard_at = hl_now();
    for (bool gone = false; !gone;) {
        struct pollfd control = {launch->control, POLLIN, 0};
        bool readable = poll(&control, 1, 100) > 0;
        if (readable && hl_relay_hear(launch->control, &launch->outcome.seen, &gone))
            return true;
        uint64_t exited_at = launch->exited_at, now = hl_now();
        if (readable || !exited_at)
            heard_at = now;
        if (now - heard_at > launch->order.patience)
            return hl_fail(error, "the relay has stopped, so the last events are missing until it is continued");
        /* The signal that ended the program must not end the wait too. */
        if (!exited_at || now - exited_at < HL_SECOND)
            hl_interrupted = false;
        else if (hl_interrupted)
            return hl_fail(error, "interrupted while the relay was still writing");
    }
    return hl_fail(error, "the relay was killed or has crashed, so later events are missing");
}

static int finish_program(hl_launch *launch) {
    hl_outcome *outcome = &launch->outcome;
    hl_error failure;
    if (!await_result(launch, &failure))
        outcome->seen.error = failure;
    if (!launch->exited_at && *outcome->seen.error.message)
        hl_say("tracing has stopped; the program runs on");
    else if (!launch->exited_at && !outcome->seen.saw_end && isatty(STDERR_FILENO))
        hl_say("waiting for the program to finish");
    pthread_join(launch->waiter, NULL);
    outcome->seen.lost = HL_MAX(outcome->seen.lost, launch->viewer_lost);
    /* Looking at every process takes longer than a short recording, within which pids do not come round. */
    bool brief = launch->exited_at - launch->started_at < HL_SECOND;
    char *heirs = hl_program_heirs(launch->session_entry, brief ? launch->pid : 0);
    outcome->heirs = heirs;
    int status = hl_outcome_tell(outcome);
    free(heirs);
    return status;
}

/* ---- Attaching ---- */

static void sum_up_attachment(void *context, const hl_source *source, const char *failure) {
    hl_launch *launch = context;
    hl_reply *seen = &launch->outcome.seen;
    const hl_stream *stream = &source->stream;
    seen->packets = stream->packets;
    seen->lost = stream->lost;
    seen->saw_end = true;
    if (source->warnings.count)
        COPY_TEXT(seen->trouble, source->warnings.items[source->warnings.count - 1]);
    for (size_t i = 0; i < stream->notes.count; i++) {
        const hl_note *note = &stream->notes.items[i];
        const char *key = hl_stream_name(stream, note->key);
        launch->outcome.gone |= strcmp(key, HL_NOTE_ENDED) == 0;
        if (strcmp(key, HL_NOTE_BACKTRACE) == 0) {
            seen->mid_pipeline = true;
            snprintf(seen->backtrace, sizeof seen->backtrace, "process %d:\n%s", note->pid, note->text);
        }
    }
    hl_error later;
    hl_sink *recording = launch->live.tap;
    if (recording && failure)
        COPY_TEXT(seen->error.message, failure);
    if (recording)
        recording->close(recording, failure ? &later : &seen->error);
    launch->live.tap = NULL;
    launch->source = NULL;
}

static bool attach_to_pid(hl_launch *launch, hl_error *error) {
    hl_rundir dir;
    hl_process process;
    if (!hl_relay_find_process(launch->order.pid, &dir, &process, error))
        return false;
    launch->live.label = process.command;
    launch->order.lossless = launch->live.lossless;
    bool attached = hl_relay_reach(&launch->order, open_source, launch, error);
    launch->live.label = NULL;
    return attached;
}

static bool attach_to_url(hl_launch *launch, hl_error *error) {
    const char *target = launch->options.target;
    if (strncmp(target, "tcp://", 6) != 0)
        return hl_fail(error, "'%s' is neither a process id nor a URL from 'hlive serve'", target);
    const char *slash = strchr(target + 6, '/');
    if (!slash || !slash[1])
        return hl_fail(error, "%s has no token; use the whole URL that 'hlive serve' printed", target);
    char *url = hl_format("%.*s", (int)(slash - target), target);
    launch->live.label = url;
    launch->live.token = slash + 1;
    bool refused, opened = open_source(launch, url, &refused, error);
    free(url);
    return opened;
}

static bool attach(hl_launch *launch, hl_error *error) {
    const hl_launch_options *options = &launch->options;
    launch->live = (hl_live_options){
        .lossless = options->lossless || options->output,
        .filter = options->filter,
        .duration = (uint64_t)(HL_MIN(options->duration, 1e9) * (double)HL_SECOND),
        .leave = &hl_interrupted,
        .closing = sum_up_attachment,
        .context = launch,
    };
    if (options->output) {
        signal(SIGPIPE, SIG_IGN);
        signal(SIGXFSZ, SIG_IGN);
        if (!(launch->live.tap = hl_recording_open(options->output, &options->recording, error)))
            return false;
    }
    /* Caught before an injection, which must not be left half done. */
    launch->catching = true;
    hl_signals_catch();
    return hl_parse_pid(options->target, &launch->order.pid) ? attach_to_pid(launch, error)
                                                             : attach_to_url(launch, error);
}

static int finish_attachment(hl_launch *launch) {
    hl_source *source = launch->source;
    if (source) {
        const hl_event *event;
        hl_error seen_on_closing;
        for (hl_next next = HL_NEXT_IDLE; next == HL_NEXT_EVENT || next == HL_NEXT_IDLE;)
            next = source->next(source, &event, &seen_on_closing);
        source->close(source);
    }
    return hl_outcome_tell(&launch->outcome);
}

/* ---- Both ---- */

static void release(hl_launch *launch) {
    hl_error unused;
    if (launch->source)
        launch->source->close(launch->source);
    if (launch->live.tap)
        launch->live.tap->close(launch->live.tap, &unused);
    if (launch->control >= 0)
        close(launch->control);
    if (launch->catching)
        hl_signals_restore();
    free(launch->session_entry);
    free(launch);
}

hl_launch *hl_launch_start(const hl_launch_options *options, hl_source **source, hl_error *error) {
    hl_launch *launch = hl_alloc(1, sizeof *launch);
    launch->options = *options;
    launch->outcome.options = &launch->options;
    launch->control = -1;
    if (options->argv && hl_piped_is_needed(options->argv[0])) {
        if ((launch->piped = hl_piped_start(&launch->options, source, error)))
            return launch;
        release(launch);
        return NULL;
    }
    bool started = hl_order_init(&launch->order, error);
    launch->order.filter = options->filter;
    if (started && (options->argv ? start_program(launch, source != NULL, error) : attach(launch, error))) {
        if (source)
            *source = launch->source;
        return launch;
    }
    /* The relay removes the file that it made for a program that never started, and then answers. */
    hl_error unused;
    if (launch->control >= 0 && shutdown(launch->control, SHUT_WR) == 0)
        await_result(launch, &unused);
    release(launch);
    return NULL;
}

int hl_launch_finish(hl_launch *launch, hl_error *error) {
    (void)error;
    int status = launch->piped          ? hl_piped_finish(launch->piped)
                 : launch->options.argv ? finish_program(launch)
                                        : finish_attachment(launch);
    release(launch);
    return status;
}
