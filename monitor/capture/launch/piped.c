/* The launch of a fully static program, into which no shim can be loaded. It is given a pipe as its HL_TRACE_FILE, and
 * hlive reads Halide's own packets from that (pipe_drain.h). There is no relay. */
#include "monitor/capture/launch/environment.h"
#include "monitor/capture/launch/kinds.h"
#include "monitor/capture/launch/pipe_drain.h"
#include "monitor/capture/process/descendants.h"
#include "monitor/capture/process/program.h"
#include "monitor/capture/process/signals.h"
#include "monitor/source/file.h"
#include "proto/os/clock.h"
#include "proto/os/pid.h"
#include "proto/os/thread_start.h"
#include "proto/wire/recorder.h"

#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_NOTES = 6, BEAT_MS = 10 };

#define ENDING_TIMEOUT (2 * HL_SECOND)

typedef struct piped {
    hl_launch launch;
    /* What the caller reads. Its stream is a view of that of `packets`, and its label and warnings are borrowed. */
    hl_source source;
    hl_source *packets;
    hl_recorder recorder;
    hl_pipe_drain *drain;
    char *entry; /* HL_TRACE_FILE=path */
    const char *path;
    pid_t pid;
    pthread_t waiter;
    atomic_bool exited;
    uint64_t drained_at; /* When the packets ended, or 0. */
    char ending[HL_ENDING_BYTES];

    struct {
        const char *key, *text;
    } notes[MAX_NOTES];
    size_t note_count, notes_given;
    hl_event note;
    char filter[HL_FILTER_TEXT_BYTES];
} piped;

static void *beat_and_wait(void *context) {
    piped *self = context;
    for (siginfo_t info = {0};
         !info.si_pid && waitid(P_PID, (id_t)self->pid, &info, WEXITED | WNOWAIT | WNOHANG) == 0;) {
        self->drain->heartbeat = hl_now();
        poll(NULL, 0, info.si_pid ? 0 : BEAT_MS);
    }
    self->drain->heartbeat = UINT64_MAX / 2; /* There is no program left to release. */
    self->launch.outcome.status = hl_program_wait(self->pid);
    self->exited = true;
    return NULL;
}

static void add_note(piped *self, const char *key, const char *text) {
    self->notes[self->note_count].key = key;
    self->notes[self->note_count++].text = text;
}

static hl_next next_note(piped *self, const hl_event **event, hl_error *error) {
    size_t index = self->notes_given++;
    *event = &self->note;
    return hl_stream_add_note(&self->packets->stream, self->notes[index].key, self->notes[index].text, &self->note,
                              error)
               ? HL_NEXT_EVENT
               : HL_NEXT_ERROR;
}

/* Why the events are not all there, or NULL. */
static const char *trouble(const piped *self) {
    if (self->drain->gave_up)
        return "hlive was stopped for too long, so the program was released and the rest of its events were lost";
    if (self->packets->warnings.count)
        return self->packets->warnings.items[0];
    return self->drain->outlived
               ? "a process with the trace open outlived the program, and its later events are missing"
               : NULL;
}

static hl_next next_packet(piped *self, const hl_event **event, hl_error *error) {
    hl_source *packets = self->packets;
    packets->groups_until = *self->filter ? 0 : self->source.groups_until; /* The filter takes single accesses. */
    hl_next next;
    while ((next = packets->next(packets, event, error)) == HL_NEXT_EVENT && *self->filter &&
           hl_is_access((*event)->kind) &&
           !hl_filter_keeps(&self->launch.options.filter, hl_stream_name(&packets->stream, (*event)->name), *event))
        packets->stream.packets--;
    /* An empty file is an error, but a program may well emit nothing. */
    return next == HL_NEXT_ERROR && !self->drain->has_bytes ? HL_NEXT_END : next;
}

/* If the pipe has closed, the waiter is about to see the program's end. If its bytes were damaged, it may never. */
static hl_next next_ending(piped *self, const hl_event **event, hl_error *error) {
    if (!self->exited) {
        poll(NULL, 0, 1);
        return hl_now() - self->drained_at < ENDING_TIMEOUT ? HL_NEXT_IDLE : HL_NEXT_END;
    }
    hl_recorder_program_ended(&self->recorder, self->launch.outcome.status);
    hl_ending_describe(self->launch.outcome.status, self->ending);
    add_note(self, HL_NOTE_ENDED, self->ending);
    return next_note(self, event, error);
}

static hl_next next_of_any_kind(piped *self, const hl_event **event, hl_error *error) {
    if (self->notes_given < self->note_count)
        return next_note(self, event, error);
    if (!self->drained_at) {
        hl_next next = next_packet(self, event, error);
        if (next != HL_NEXT_END)
            return next;
        self->drained_at = hl_now();
        if (trouble(self)) {
            add_note(self, HL_NOTE_TROUBLE, trouble(self));
            return next_note(self, event, error);
        }
    }
    return *self->ending || self->drain->gave_up ? HL_NEXT_END : next_ending(self, event, error);
}

static hl_next next_event(hl_source *source, const hl_event **event, hl_error *error) {
    piped *self = (piped *)((char *)source - offsetof(piped, source));
    hl_reply *seen = &self->launch.outcome.seen;
    if (seen->saw_end)
        return HL_NEXT_END;
    hl_next next = next_of_any_kind(self, event, error);
    hl_recorder *recorder = &self->recorder;
    if ((next == HL_NEXT_EVENT && !hl_recorder_put(recorder, &self->packets->stream, *event)) ||
        (next == HL_NEXT_IDLE && !hl_recorder_flush(recorder)))
        hl_recorder_close(recorder);
    hl_error later;
    if (next == HL_NEXT_ERROR && recorder->sink && recorder->started)
        hl_sink_put_trouble(recorder->sink, &self->packets->stream, error->message, &later);
    if (next == HL_NEXT_ERROR)
        seen->error = *error;
    seen->saw_end = next == HL_NEXT_END || next == HL_NEXT_ERROR;
    source->stream = self->packets->stream;
    source->warnings = self->packets->warnings;
    source->complete =
        (self->packets->complete || !self->drain->has_bytes) && !self->drain->gave_up && !self->drain->outlived;
    return next;
}

/* The launch goes on reading if it records, and frees all when it finishes. */
static void close_source(hl_source *source) {
    (void)source;
}

static void describe(piped *self) {
    self->source = (hl_source){.next = next_event,
                               .close = close_source,
                               .stream = self->packets->stream,
                               .label = hl_program_command(self->launch.options.argv),
                               .live = true,
                               .lossless = true,
                               .follows = true};
    add_note(self, HL_NOTE_COMMAND, self->source.label);
    add_note(self, HL_NOTE_MECHANISM, "a pipe as HL_TRACE_FILE");
    add_note(self, HL_NOTE_MISSING,
             "The program is static, so events come late, with no times and, up to Halide 21, no threads or tasks; a "
             "crash loses the last of them. Link it with libhlive.a to get all.");
    hl_filter_describe(&self->launch.options.filter, self->filter);
    if (*self->filter)
        add_note(self, HL_NOTE_FILTER, self->filter);
}

static bool open_pipe(piped *self, hl_error *error) {
    hl_rundir dir;
    uint64_t timeout;
    if (!hl_read_timeout(&timeout, error) || !hl_rundir_open(&dir, error))
        return false;
    self->entry = hl_format("HL_TRACE_FILE=%s/pipe-%016" PRIx64, dir.path, hl_rundir_token());
    self->path = strchr(self->entry, '=') + 1;
    int fd = -1;
    self->drain = hl_pipe_drain_start(self->path, getenv("HL_TRACE_FILE"), timeout, &fd, error);
    self->packets = self->drain ? hl_file_open(hl_descriptor_path(0, fd).text, true, error) : NULL;
    if (fd >= 0)
        close(fd);
    if (!self->packets)
        return false;
    free(self->packets->label);
    self->packets->label = hl_strdup("the program's trace");
    return true;
}

static bool start_program(piped *self, hl_error *error) {
    hl_variables variables;
    hl_variables_init(&variables);
    hl_variables_set(&variables, "HL_TRACE_FILE", self->path);
    hl_variables_set_target(&variables, hl_level_features(self->launch.options.level));
    bool started =
        hl_program_start(self->launch.options.argv, variables.items,
                         self->launch.options.stdout_to_stderr ? HL_STDOUT_TO_STDERR : NULL, &self->pid, error);
    hl_variables_fini(&variables);
    if (!started)
        return false;
    self->drain->program = self->pid;
    /* Only now, or the program would inherit it. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return hl_thread_start_small(&self->waiter, "hlive-waiter", beat_and_wait, self, error);
}

static void stop_reading(piped *self) {
    hl_recorder_close(&self->recorder);
    if (self->packets)
        self->packets->close(self->packets);
    self->packets = NULL;
}

static void release(piped *self, bool has_descendants) {
    if (self->path && !has_descendants)
        unlink(self->path);
    stop_reading(self);
    if (self->drain)
        hl_pipe_drain_free(self->drain);
    hl_signals_restore();
    free(self->source.label);
    free(self->entry);
    free(self);
}

static int finish(hl_launch *launch) {
    piped *self = (piped *)launch;
    hl_reply *seen = &self->launch.outcome.seen;
    const hl_event *event;
    hl_error kept_in_seen;
    self->source.groups_until = UINT64_MAX;
    while (self->recorder.sink && !seen->saw_end)
        next_event(&self->source, &event, &kept_in_seen);
    seen->processes = 1;
    seen->packets = self->source.stream.packets;
    if (seen->saw_end)
        hl_reply_summarize(seen, &self->launch.options.filter, &self->packets->stream);
    if (trouble(self))
        HL_COPY_TEXT(seen->trouble, trouble(self));
    stop_reading(self);
    pthread_join(self->waiter, NULL);
    char *descendants = hl_descendants_text(self->entry, 0);
    self->launch.outcome.descendants = descendants;
    int status = hl_outcome_tell(&self->launch.options, &self->launch.outcome);
    release(self, *descendants);
    free(descendants);
    return status;
}

hl_launch *hl_piped_start(const hl_launch_options *options, hl_source **source, hl_error *error) {
    piped *self = hl_alloc(1, sizeof *self);
    self->launch = (hl_launch){.finish = finish, .options = *options};
    self->recorder.reply = &self->launch.outcome.seen;
    hl_signals_catch();
    bool can_record =
        !options->output || (self->recorder.sink = hl_recording_open(options->output, &options->recording, error));
    if (!can_record || !open_pipe(self, error) || !start_program(self, error)) {
        release(self, false);
        return NULL;
    }
    describe(self);
    if (source)
        *source = &self->source;
    return &self->launch;
}
