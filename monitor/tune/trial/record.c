/* Samples a trial by attaching to its worker, as `hlive profile -p` would. */
#include "monitor/capture/launch/relay.h"
#include "monitor/capture/process/signals.h"
#include "monitor/source/live.h"
#include "monitor/tune/trial/parts.h"
#include "proto/os/clock.h"
#include "proto/recording/recording.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct sampling {
    hl_live_options options;
    hl_source *source;
    atomic_bool is_over;
} sampling;

static bool open_source(void *context, const char *url, bool *refused, hl_error *error) {
    sampling *self = context;
    self->options.url = url;
    self->source = hl_live_open(&self->options, refused, error);
    return self->source;
}

static bool attach(sampling *self, pid_t pid, hl_error *error) {
    hl_order *order = hl_alloc(1, sizeof *order);
    bool is_attached = hl_order_init(order, error);
    order->pid = pid;
    order->lossless = true;
    order->wants |= HL_WANT_CODE | HL_WANT_TALLIES;
    is_attached = is_attached && hl_relay_reach(order, open_source, self, error);
    free(order);
    return is_attached;
}

/* Reads the stream, which goes into the recording, until the worker has done its runs. */
static bool follow(sampling *self, const hl_trial *trial, uint64_t deadline, hl_error *error) {
    const hl_event *event;
    hl_next next;
    while ((next = self->source->next(self->source, &event, error)) == HL_NEXT_EVENT || next == HL_NEXT_IDLE)
        if (next == HL_NEXT_IDLE && (poll(&(struct pollfd){trial->socket, POLLIN, 0}, 1, 0) > 0 || hl_now() > deadline))
            self->is_over = true;
    return next == HL_NEXT_END;
}

static bool sample(hl_trial *trial, uint64_t duration, hl_sink *recording, hl_error *error) {
    sampling self = {.options = {.label = "a trial", .lossless = true, .leave = &self.is_over, .tap = recording}};
    if (!attach(&self, trial->pid, error))
        return false;
    /* The listing takes part of a compilation to make. */
    uint64_t deadline = hl_now() + duration + 10 * trial->outcome.compile_ns + hl_trial_patience(trial);
    hl_trial_ask(trial, (hl_trial_message){.kind = HL_MESSAGE_SAMPLE, {trial->server->restores, duration}}, NULL);
    bool is_whole = follow(&self, trial, deadline, error);
    self.source->close(self.source);
    hl_trial_message answer;
    if (!hl_trial_await_fully(trial, deadline, &answer))
        return hl_fail(error, "%s", trial->outcome.failure);
    return is_whole;
}

const char *hl_trial_record(hl_trial *trial, double seconds, hl_error *error) {
    hl_trials *trials = trial->server->trials;
    if (trial->outcome.state != HL_TRIAL_CHECKED || hl_interrupted) {
        hl_fail(error, hl_interrupted ? "interrupted" : "only a schedule that has run can be sampled");
        return NULL;
    }
    if (!trial->recording)
        trial->recording = hl_format("%s/trial-%u.hlive", trials->cache.scratch, ++trials->recordings);
    unlink(trial->recording);
    hl_sink *recording = hl_recording_open(trial->recording, &(hl_recording_options){0}, error);
    if (!recording)
        return NULL;
    hl_trials_pause(trials, true);
    bool is_sampled = sample(trial, (uint64_t)(seconds * (double)HL_SECOND), recording, error);
    hl_trials_pause(trials, false);
    hl_error later;
    return recording->close(recording, is_sampled ? error : &later) && is_sampled ? trial->recording : NULL;
}
