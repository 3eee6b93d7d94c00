#include "monitor/relay/relay.h"

#include "monitor/relay/backtrace.h"
#include "monitor/relay/merge.h"
#include "monitor/relay/server.h"
#include "monitor/relay/sieve.h"
#include "proto/os/pid.h"
#include "proto/os/thread_start.h"
#include "proto/wire/recorder.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { PUMP_EVENTS = 8192, BEAT_MS = 50 };
/* After a captured run has ended, the first catching up may still be with a moment before that. */
enum { CAPTURE_CATCH_UPS = 3 };

/* Most recordings are over by then, and never pay for NNG's threads. */
#define LISTEN_DELAY (200 * HL_MILLISECOND)
#define FLUSH_PERIOD (500 * HL_MILLISECOND)
#define VIEWER_LATENCY (4 * HL_MILLISECOND)
#define IDLE_WAIT (25 * HL_MILLISECOND)
/* For descendants with Halide in them to end too, such as workers that got the same signal as the program; and for
 * viewers to hear of the end, if the relay has been told to stop. */
#define GRACE_PERIOD HL_SECOND

typedef struct relay {
    const hl_order *order;
    hl_merge *merge;
    const hl_stream *stream;
    hl_recorder recorder;
    hl_sieve *sieve;  /* The recording's, once the program has had a wider filter; else NULL. */
    hl_filter filter; /* The program's. */
    hl_server *server;
    hl_demand demand;
    bool viewer_came, finishing;
    bool has_recorded;     /* More than notes. */
    int capture_catch_ups; /* Those left until the runs that viewers asked for have been put. */
    uint64_t listen_at;    /* 0 once it has been tried. */
    uint64_t flushed_at, flushed_packets, tended_at;
    char *quiet_backtrace; /* Of the latest process that went with no scope open. */
    int32_t quiet_pid;
    int32_t compiling_pid;      /* The latest process that went in the middle of a compilation, */
    uint64_t compiling_packets; /* and the stream's packets by then. */
    hl_reply reply;

    /* Shared with the heartbeat's thread. */
    int control;
    hl_ending ending;
    uint64_t ended_at;
    atomic_bool ended, hung_up, replied, over;
} relay;

static atomic_bool terminated;

static void on_terminate(int number) {
    (void)number;
    terminated = true;
}

/* Listens to the command. It also beats, so that a program waits for a slow disk, pipe or viewer for as long as that
 * takes, and is released only if this whole process stops. */
static void *keep(void *context) {
    relay *self = context;
    while (!self->over) {
        hl_merge_beat(self->merge);
        struct pollfd control = {self->hung_up ? -1 : self->control, POLLIN, 0};
        if (poll(&control, 1, BEAT_MS) > 0) {
            hl_ending ending;
            if (recv(self->control, &ending, sizeof ending, 0) != sizeof ending) {
                self->hung_up = true;
            } else if (!self->ended) {
                self->ending = ending;
                self->ended_at = hl_now();
                self->ended = true;
            }
            hl_merge_wake(self->merge);
        } else if (self->ended && !self->replied) {
            send(self->control, &(hl_reply_kind){HL_REPLY_BUSY}, sizeof(hl_reply_kind), MSG_DONTWAIT);
        }
    }
    return NULL;
}

static void send_reply(relay *self, hl_reply_kind kind) {
    self->reply.kind = kind;
    if (self->control >= 0)
        send(self->control, &self->reply, sizeof self->reply, 0);
}

static void add_backtrace(relay *self, int32_t pid, const char *lines) {
    size_t used = strlen(self->reply.backtrace);
    snprintf(self->reply.backtrace + used, sizeof self->reply.backtrace - used, "%sprocess %d:\n%s", used ? "\n" : "",
             pid, lines);
}

static void on_gone(void *context, int32_t pid, bool alive, const hl_last_words *threads, size_t count) {
    relay *self = context;
    if (alive)
        return;
    bool mid_pipeline = false, unknown = false;
    for (size_t i = 0; i < count; i++) {
        mid_pipeline |= threads[i].scope != NULL;
        unknown |= threads[i].unknown;
    }
    char *lines = hl_backtrace(self->stream, threads, count);
    if (mid_pipeline) {
        self->reply.mid_pipeline = true;
        add_backtrace(self, pid, lines);
        hl_merge_note(self->merge, pid, HL_NOTE_BACKTRACE, lines);
        free(lines);
    } else {
        free(self->quiet_backtrace);
        self->quiet_backtrace = lines;
        self->quiet_pid = pid;
        if (unknown)
            *lines = 0;
    }
    if (pid == self->order->pid)
        hl_merge_note(self->merge, pid, HL_NOTE_ENDED, "gone");
}

static void choose_flow(relay *self) {
    /* With nobody left, the program is about to be let go, and nothing need be dropped before that. */
    if (self->recorder.sink || self->demand != HL_DEMAND_NONE)
        hl_merge_set_lossless(self->merge, self->recorder.sink || self->demand == HL_DEMAND_LOSSLESS);
}

static void on_demand(void *context, hl_demand demand) {
    relay *self = context;
    self->demand = demand;
    self->viewer_came = true;
    choose_flow(self);
}

static void on_capture(void *context, const hl_capture *capture) {
    relay *self = context;
    self->capture_catch_ups = CAPTURE_CATCH_UPS;
    if (capture)
        hl_merge_capture(self->merge, capture);
    else if (hl_merge_is_capturing(self->merge))
        hl_merge_decline(self->merge, "a run was not captured, since the viewer that had asked for it left too soon");
}

/* With no command to hear of it, the failure goes where Halide's own writer would report it. */
static void tell_program(int32_t pid, const char *failure) {
    int stream =
        open(hl_descriptor_path(pid, STDERR_FILENO).text, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (stream >= 0) {
        dprintf(stream, "hlive: %s\n", failure);
        close(stream);
    }
}

static void close_recording(relay *self) {
    if (!self->recorder.sink)
        return;
    hl_recorder_close(&self->recorder);
    if (*self->reply.error.message && self->control < 0)
        tell_program(self->order->pid, self->reply.error.message);
    choose_flow(self);
}

static void flush_recording(relay *self, uint64_t now) {
    if (!hl_recorder_flush(&self->recorder))
        close_recording(self);
    self->flushed_at = now;
    self->flushed_packets = self->stream->packets;
}

static const hl_stream *recorded_stream(const relay *self) {
    return self->sieve ? &self->sieve->stream : self->stream;
}

typedef struct code_copy {
    relay *self;
    uint32_t thread;
    bool failed;
} code_copy;

static void record_piece(void *context, const hl_event *piece) {
    code_copy *copy = context;
    hl_event event = *piece;
    event.thread = copy->thread;
    event.time = copy->self->stream->time;
    copy->failed = copy->failed || !hl_recorder_put(&copy->self->recorder, recorded_stream(copy->self), &event);
}

static bool record_codes(relay *self) {
    const hl_code_set *codes = hl_merge_codes(self->merge);
    code_copy copy = {self, 0, false};
    for (size_t i = 0; i < codes->codes.count; i++) {
        copy.thread = codes->codes.items[i]->thread;
        hl_code_split(codes->codes.items[i]->code, record_piece, &copy);
    }
    return !copy.failed;
}

/* That a program has code is no reason to replace an older recording, so the code waits for another event. */
static bool start_recording(relay *self, const hl_event *event) {
    const hl_stream *stream = recorded_stream(self);
    if (event->kind == HL_NOTE || event->kind == HL_CODE)
        return event->kind == HL_CODE || hl_recorder_put(&self->recorder, stream, event);
    self->has_recorded = true;
    /* The sink takes the stream as it is just after each event, and only a probe has left that as it was. */
    if (event->kind == HL_PROBE)
        return record_codes(self) && hl_recorder_put(&self->recorder, stream, event);
    return hl_recorder_put(&self->recorder, stream, event) && record_codes(self);
}

static void record(relay *self, const hl_stream *stream, const hl_event *event) {
    if (HL_UNLIKELY(!self->has_recorded) ? !start_recording(self, event)
                                         : !hl_recorder_put(&self->recorder, stream, event))
        close_recording(self);
}

static void record_sifted(relay *self) {
    for (const hl_event *event; (event = hl_sieve_next(self->sieve));)
        record(self, &self->sieve->stream, event);
}

/* The program emits what anyone wants. The window of `run` is the recording's own user, so their filter is one. */
static const hl_filter *on_filter(void *context, const hl_filter *wanted, const hl_filter *first) {
    relay *self = context;
    const hl_filter *recorded = first && self->order->viewer_comes ? first : &self->order->filter;
    hl_filter all = wanted ? *wanted : *recorded;
    if (self->recorder.sink)
        hl_filter_widen(&all, recorded);
    if (self->sieve)
        hl_sieve_set_filter(self->sieve, recorded);
    else if (self->recorder.sink && !hl_filter_same(&all, recorded))
        self->sieve = hl_sieve_new(self->stream, recorded);
    if (self->sieve)
        record_sifted(self);
    if (!hl_filter_same(&all, &self->filter)) {
        self->filter = all;
        hl_merge_set_filter(self->merge, &all);
    }
    return &self->filter;
}

static bool start_server(relay *self, hl_error *error) {
    hl_server_options options = {self->stream, self->order->timeout,        self,         on_demand, on_filter,
                                 on_capture,   hl_merge_codes(self->merge), &self->filter};
    self->listen_at = 0;
    self->server = hl_server_open(self->reply.socket, &options, error);
    return self->server;
}

/* Moves some events. Returns whether it has caught up with the program. */
static bool pump(relay *self) {
    hl_merge *merge = self->merge;
    hl_server *server = self->demand == HL_DEMAND_NONE ? NULL : self->server;
    const hl_stream *stream = self->stream;
    uint64_t end = stream->packets + PUMP_EVENTS;
    for (int i = 0; i < PUMP_EVENTS && stream->packets < end; i++) {
        const hl_event *event = hl_merge_next(merge, UINT64_MAX);
        if (!event)
            return true;
        if (HL_UNLIKELY(event->kind == HL_NOTE) && hl_is_note(stream, event, HL_NOTE_COMPILING)) {
            self->compiling_pid = stream->threads.items[event->thread].pid;
            self->compiling_packets = recorded_stream(self)->packets;
        }
        if (HL_UNLIKELY(self->sieve)) {
            hl_sieve_put(self->sieve, event);
            record_sifted(self);
        } else {
            record(self, stream, event);
        }
        if (server && !hl_server_put(server, event))
            break;
    }
    return false;
}

/* Why finishing now leaves out events that somebody wants, or NULL. */
static const char *early_end(const relay *self) {
    if (self->reply.saw_end)
        return hl_merge_has_processes(self->merge)
                   ? "a process with Halide in it outlived the program, and its later events are missing"
                   : NULL;
    if (terminated)
        return "hlive-relay was told to stop while the program ran, so later events are missing";
    if (self->hung_up && !self->order->pid)
        return "hlive was killed or has failed while the program ran, so later events are missing";
    return NULL;
}

static void finish(relay *self) {
    self->finishing = true;
    self->reply.saw_end = self->ended;
    const char *trouble = early_end(self);
    if (trouble)
        hl_merge_add_trouble(self->merge, 0, trouble);
    hl_merge_finish(self->merge);
    if (self->reply.saw_end)
        hl_recorder_program_ended(&self->recorder, self->ending.status);
}

static void note_ending(relay *self) {
    char text[HL_ENDING_BYTES];
    hl_ending_describe(self->ending.status, text);
    hl_merge_note(self->merge, 0, HL_NOTE_ENDED, text);
    if (*self->ending.descendants)
        hl_merge_note(self->merge, 0, HL_NOTE_OUTLIVED, self->ending.descendants);
    pump(self);
}

static bool awaits_viewer(const relay *self) {
    return self->order->viewer_comes && !self->viewer_came && !self->hung_up && !terminated;
}

static bool program_is_over(const relay *self) {
    return self->ended && (hl_now() - self->ended_at > GRACE_PERIOD || !hl_merge_has_processes(self->merge));
}

static bool should_finish(const relay *self) {
    bool abandoned = terminated || (self->hung_up && !self->order->pid);
    return !self->finishing && !awaits_viewer(self) &&
           (program_is_over(self) || abandoned || (!self->recorder.sink && self->demand == HL_DEMAND_NONE));
}

static void step(relay *self) {
    if (should_finish(self))
        finish(self);
    bool held = self->server && (awaits_viewer(self) || !hl_server_has_room(self->server));
    bool caught_up = !held && pump(self);
    if (held)
        hl_merge_collect_samples(self->merge);
    uint64_t now = hl_now(), latency = self->finishing ? 0 : hl_merge_sampling_latency(self->merge);
    if (caught_up && hl_merge_wants_flush(self->merge)) {
        flush_recording(self, now);
        hl_merge_flushed(self->merge);
    } else if ((caught_up || held) && (self->stream->packets != self->flushed_packets || latency) &&
               now - self->flushed_at > FLUSH_PERIOD) {
        flush_recording(self, now);
    }
    if (caught_up && self->capture_catch_ups && !hl_merge_is_capturing(self->merge) && !--self->capture_catch_ups)
        hl_server_end_captures(self->server);
    hl_error unneeded; /* A recording goes on without viewers. */
    if (self->listen_at && now >= self->listen_at && !self->finishing)
        start_server(self, &unneeded);
    /* A ring that fills up wakes the relay sooner, but need not wake the viewers. */
    bool is_due = !caught_up || now - self->tended_at >= latency;
    if (self->server && is_due && (!self->finishing || self->demand != HL_DEMAND_NONE)) {
        self->tended_at = now;
        hl_server_tend(self->server, caught_up, held ? BEAT_MS : 0);
    }
    if (caught_up && !hl_merge_is_done(self->merge) && !should_finish(self))
        hl_merge_wait(self->merge, latency ? latency : self->demand == HL_DEMAND_NONE ? IDLE_WAIT : VIEWER_LATENCY);
}

static void send_result(relay *self) {
    hl_reply *reply = &self->reply;
    const char *trouble = hl_merge_trouble(self->merge);
    snprintf(reply->trouble, sizeof reply->trouble, "%s", trouble ? trouble : "");
    hl_reply_summarize(reply, &self->order->filter, recorded_stream(self));
    reply->processes = hl_merge_joined(self->merge);
    reply->of_program = reply->saw_end && hl_stream_note(self->stream, self->ending.pid, HL_NOTE_COMPILING);
    /* Another process's failure was not the program's if pipelines ran after it. */
    if (reply->of_program || self->compiling_packets == reply->packets)
        reply->compiling = reply->of_program ? self->ending.pid : self->compiling_pid;
    if (!reply->mid_pipeline && self->quiet_backtrace && *self->quiet_backtrace)
        add_backtrace(self, self->quiet_pid, self->quiet_backtrace);
    self->replied = true;
    send_reply(self, HL_REPLY_RESULT);
}

static void see_viewers_out(relay *self) {
    hl_server_end(self->server, hl_merge_trouble(self->merge));
    uint64_t began = hl_now();
    while (hl_server_viewers(self->server) && !(terminated && hl_now() - began > GRACE_PERIOD))
        hl_server_tend(self->server, true, BEAT_MS);
}

static bool prepare(relay *self, int output, hl_error *error) {
    const hl_order *order = self->order;
    hl_merge_options options = {order->pid,
                                order->lossless,
                                (uint32_t)(order->timeout / HL_MILLISECOND),
                                order->filter,
                                on_gone,
                                self,
                                .exec_escapes = order->pid && self->control >= 0,
                                .wants = order->wants,
                                .code_files = order->code_files,
                                .sample_rate = order->sample_rate};
    if (!(self->merge = hl_merge_open(&options, error)))
        return false;
    self->stream = hl_merge_stream(self->merge);
    if (*order->command)
        hl_merge_note(self->merge, 0, HL_NOTE_COMMAND, order->command);
    if (*order->limits)
        hl_merge_note(self->merge, 0, HL_NOTE_LIMITS, order->limits);
    if (*order->measured)
        hl_merge_note(self->merge, 0, HL_NOTE_MEASURED, order->measured);
    snprintf(self->reply.session, sizeof self->reply.session, "%s", hl_merge_session_path(self->merge));
    hl_session_path(hl_merge_dir(self->merge), hl_merge_session(self->merge), "sock", self->reply.socket);
    self->reply.key = hl_merge_key(self->merge);
    self->flushed_at = hl_now();
    self->listen_at = self->flushed_at + LISTEN_DELAY;
    if (order->viewer_comes && !start_server(self, error))
        return false;
    if (!*order->output)
        return true;
    self->recorder.sink = output >= 0 ? hl_recording_adopt(output, order->output, &order->recording, error)
                                      : hl_recording_open(order->output, &order->recording, error);
    return self->recorder.sink;
}

/* The merge cannot queue a note of a limit that it meets in the middle of an event. */
static void note_unsaid_trouble(relay *self) {
    const char *trouble = hl_merge_trouble(self->merge);
    if (trouble && !hl_stream_note(self->stream, -1, HL_NOTE_TROUBLE)) {
        hl_merge_note(self->merge, 0, HL_NOTE_TROUBLE, trouble);
        pump(self);
    }
}

static void work(relay *self) {
    send_reply(self, HL_REPLY_READY);
    while (awaits_viewer(self) || !hl_merge_is_done(self->merge))
        step(self);
    if (*self->order->code_files) {
        hl_merge_tell_unused(self->merge);
        pump(self);
    }
    note_unsaid_trouble(self);
    if (self->reply.saw_end)
        note_ending(self);
    if (self->control < 0 && self->recorder.sink && hl_merge_trouble(self->merge))
        tell_program(self->order->pid, hl_merge_trouble(self->merge));
    close_recording(self);
    hl_merge_flushed(self->merge);
    send_result(self);
    if (self->server)
        see_viewers_out(self);
}

bool hl_relay_run(const hl_order *order, int control, int output, hl_error *error) {
    relay *self = hl_alloc(1, sizeof *self);
    self->order = order;
    self->filter = order->filter;
    self->control = control;
    self->recorder.reply = &self->reply;
    struct sigaction action = {.sa_handler = on_terminate, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    pthread_t heartbeat;
    bool ready =
        prepare(self, output, error) && hl_thread_start_small(&heartbeat, "hlive-heartbeat", keep, self, error);
    if (ready) {
        work(self);
        self->over = true;
        if (control >= 0)
            shutdown(control, SHUT_RD);
        pthread_join(heartbeat, NULL);
    } else {
        self->reply.error = *error;
        close_recording(self);
        send_reply(self, HL_REPLY_FAILED);
    }
    if (self->server)
        hl_server_close(self->server);
    if (self->merge)
        hl_merge_close(self->merge);
    hl_sieve_free(self->sieve);
    free(self->quiet_backtrace);
    free(self);
    return ready;
}
