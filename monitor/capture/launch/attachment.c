/* A launch that attaches to a running program. It is one viewer among any others, and makes its recording itself. */
#include "monitor/capture/launch/kinds.h"
#include "monitor/capture/launch/relay.h"
#include "monitor/capture/process/signals.h"
#include "monitor/source/live.h"
#include "monitor/text/text.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct attachment {
    hl_launch launch;
    hl_live_options live;
} attachment;

static bool open_source(void *context, const char *url, bool *refused, hl_error *error) {
    attachment *self = context;
    self->live.url = url;
    self->launch.source = hl_live_open(&self->live, refused, error);
    return self->launch.source;
}

static void sum_up_attachment(void *context, const hl_source *source, const char *failure) {
    attachment *self = context;
    hl_reply *seen = &self->launch.outcome.seen;
    const hl_stream *stream = &source->stream;
    seen->saw_end = true;
    hl_reply_summarize(seen, &self->launch.options.filter, stream);
    if (source->warnings.count)
        HL_COPY_TEXT(seen->trouble, source->warnings.items[source->warnings.count - 1]);
    for (size_t i = 0; i < stream->notes.count; i++) {
        const hl_note *note = &stream->notes.items[i];
        const char *key = hl_stream_name(stream, note->key);
        self->launch.outcome.gone |= strcmp(key, HL_NOTE_ENDED) == 0;
        seen->processes += strcmp(key, HL_NOTE_MECHANISM) == 0 && *note->text;
        if (strcmp(key, HL_NOTE_BACKTRACE) == 0) {
            seen->mid_pipeline = true;
            snprintf(seen->backtrace, sizeof seen->backtrace, "process %d:\n%s", note->pid, note->text);
        }
    }
    hl_error later;
    hl_sink *recording = self->live.tap;
    if (recording && failure)
        HL_COPY_TEXT(seen->error.message, failure);
    if (recording)
        recording->close(recording, failure ? &later : &seen->error);
    self->live.tap = NULL;
    self->launch.source = NULL;
}

static void tell_of_code_files(const attachment *self) {
    if (*self->launch.order.code_files)
        hl_say("the program has a relay already, which cannot take --stmt or --listing, so samples are placed without "
               "them");
}

static bool attach_to_pid(attachment *self, hl_error *error) {
    hl_rundir dir;
    hl_process process;
    if (!hl_relay_find_process(self->launch.order.pid, &dir, &process, error))
        return false;
    if (process.session)
        tell_of_code_files(self);
    self->live.label = process.command;
    self->launch.order.lossless = self->live.lossless;
    bool attached = hl_relay_reach(&self->launch.order, open_source, self, error);
    self->live.label = NULL;
    return attached;
}

static bool attach_to_url(attachment *self, hl_error *error) {
    const char *target = self->launch.options.target;
    if (strncmp(target, "tcp://", 6) != 0)
        return hl_fail(error, "'%s' is neither a process id nor a URL from 'hlive serve'", target);
    const char *slash = strchr(target + 6, '/');
    if (!slash || !slash[1])
        return hl_fail(error, "%s has no token; use the whole URL that 'hlive serve' printed", target);
    tell_of_code_files(self);
    char *url = hl_format("%.*s", (int)(slash - target), target);
    self->live.label = url;
    self->live.token = slash + 1;
    /* The server may be replacing its listener, which cuts off whoever is just connecting. */
    bool refused = false, opened = false;
    for (unsigned tries = 0; tries < 3 && !opened && !refused; tries++) {
        usleep(tries * 100000);
        opened = open_source(self, url, &refused, error);
    }
    free(url);
    return opened;
}

static bool attach(attachment *self, hl_error *error) {
    const hl_launch_options *options = &self->launch.options;
    if (!hl_order_init(&self->launch.order, error) ||
        !hl_order_add_code_files(&self->launch.order, options->code_args, error))
        return false;
    HL_COPY_TEXT(self->launch.order.limits, options->limits ? options->limits : "");
    self->launch.order.filter = options->filter;
    self->launch.order.wants |= hl_launch_tallies(options);
    self->live = (hl_live_options){
        .lossless = options->lossless || options->output,
        .filter = options->filter,
        .capture = options->capture,
        .duration = (uint64_t)(HL_MIN(options->duration, 1e9) * (double)HL_SECOND),
        .leave = &hl_interrupted,
        .closing = sum_up_attachment,
        .context = self,
    };
    if (options->output) {
        signal(SIGPIPE, SIG_IGN);
        signal(SIGXFSZ, SIG_IGN);
        if (!(self->live.tap = hl_recording_open(options->output, &options->recording, error)))
            return false;
    }
    /* Caught before an injection, which must not be left half done. */
    hl_signals_catch();
    bool attached = hl_parse_pid(options->target, &self->launch.order.pid) ? attach_to_pid(self, error)
                                                                           : attach_to_url(self, error);
    if (!attached)
        hl_signals_restore();
    return attached;
}

static void record_to_end(hl_launch *launch) {
    hl_source *source = launch->source;
    const hl_event *event;
    hl_error seen_on_closing;
    source->groups_until = UINT64_MAX;
    for (hl_next next = HL_NEXT_IDLE; next != HL_NEXT_END && next != HL_NEXT_ERROR;)
        next = source->next(source, &event, &seen_on_closing);
    source->close(source);
}

static int finish(hl_launch *launch) {
    if (launch->source)
        record_to_end(launch);
    hl_signals_restore();
    int status = hl_outcome_tell(&launch->options, &launch->outcome);
    free(launch);
    return status;
}

hl_launch *hl_attachment_start(const hl_launch_options *options, hl_error *error) {
    attachment *self = hl_alloc(1, sizeof *self);
    self->launch.options = *options;
    self->launch.finish = finish;
    if (attach(self, error))
        return &self->launch;
    hl_error unused;
    if (self->live.tap)
        self->live.tap->close(self->live.tap, &unused);
    free(self);
    return NULL;
}
