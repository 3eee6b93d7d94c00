#include "monitor/source/live.h"

#include "proto/os/clock.h"
#include "proto/os/thread_start.h"
#include "proto/recording/batch.h"
#include "proto/recording/snapshot.h"
#include "proto/ring/code_file.h"
#include "proto/trace/probe.h"
#include "proto/trace/resync.h"
#include "proto/wire/link.h"

#include <pthread.h>
#include <stdlib.h>

enum { IDLE_MS = 20 };

#define FLUSH_PERIOD (250 * HL_MILLISECOND)
#define LEAVE_TIMEOUT (10 * HL_SECOND)
#define LONGEST_RECOMPILATION (300 * HL_SECOND)

typedef struct live {
    hl_source source;
    hl_link *link;
    hl_sink *tap; /* NULL once it has failed. */
    void (*closing)(void *context, const hl_source *source, const char *failure);
    void *context;
    char *failure;
    hl_capture_level capture_level;
    /* Batches decode straight into the source's stream, until there is a past or a jump to hide. From then on they
     * decode into `hidden`, and go through the resync. */
    hl_stream *theirs, hidden;
    hl_resync resync;
    hl_decoder *decoder;
    hl_cursor batches; /* The rest of the latest answer. */
    bool begun, restating, asked, ended;
    uint64_t flushed_at;

    const atomic_bool *leave;
    uint64_t leave_at;       /* Or 0. */
    unsigned recompilations; /* Those under way. */
    bool leaving;            /* The relay has been told. */
    uint64_t waited_ms;      /* In vain, since then. */

    uint32_t ping_ms;
    pthread_t pinger;
    pthread_mutex_t lock;
    pthread_cond_t woken;
    bool pinging;
} live;

static bool tell(live *self, const hl_message *message) {
    hl_bytes bytes = {0};
    hl_wire_write(message, &bytes);
    bool sent = hl_link_send(self->link, (hl_route){0}, bytes.items, bytes.count);
    free(bytes.items);
    return sent;
}

static void *ping(void *context) {
    live *self = context;
    pthread_mutex_lock(&self->lock);
    while (self->pinging) {
        uint64_t due = hl_now() + self->ping_ms * HL_MILLISECOND;
        struct timespec until = {(time_t)(due / HL_SECOND), (long)(due % HL_SECOND)};
        if (pthread_cond_clockwait(&self->woken, &self->lock, CLOCK_MONOTONIC, &until) != 0)
            tell(self, &(hl_message){.type = HL_MESSAGE_PING});
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static bool start_pinging(live *self, hl_error *error) {
    self->pinging = true;
    if (hl_thread_start(&self->pinger, "hlive-ping", ping, self, error))
        return true;
    return self->pinging = false;
}

static bool jump(live *self, hl_cursor snapshot, bool first, hl_error *error) {
    hl_stream *shown = &self->source.stream, *hidden = &self->hidden;
    uint64_t before = self->theirs->packets + self->theirs->lost;
    if (!hl_snapshot_read(hidden, snapshot.at, hl_cursor_left(&snapshot), error))
        return false;
    uint64_t after = hidden->packets + hidden->lost;
    if (after < before)
        return hl_fail(error, "the relay's stream went backwards");
    if (self->theirs == shown) {
        hl_resync_fini(&self->resync);
        hl_resync_init(&self->resync, shown);
    }
    /* A past of names and notes alone is no different once it has been restated. */
    if (!first || after || hidden->scopes_begun)
        self->theirs = hidden;
    hl_resync_jump(&self->resync, hidden, first ? 0 : after - before);
    self->restating = true;
    return true;
}

static void end_with(live *self, const char *trouble) {
    self->ended = true;
    self->source.complete = !*trouble;
    if (*trouble)
        HL_PUSH(self->source.warnings, hl_strdup(trouble));
}

static bool take_answer(live *self, const hl_link_message *incoming, hl_error *error) {
    hl_message message;
    if (!hl_wire_read(incoming->bytes, incoming->size, &message, error))
        return false;
    self->source.bytes_read += incoming->size;
    /* Asking now lets the next answer travel while this one is read. */
    self->asked = message.type != HL_MESSAGE_END && tell(self, &(hl_message){.type = HL_MESSAGE_READ});
    switch (message.type) {
    case HL_MESSAGE_BATCHES:
        self->batches = message.payload;
        return true;
    case HL_MESSAGE_SNAPSHOT:
        return jump(self, message.payload, false, error);
    case HL_MESSAGE_END:
        end_with(self, message.text);
        return true;
    case HL_MESSAGE_REFUSED:
        return hl_fail(error, "%s", message.text);
    default:
        return hl_fail(error, "the relay sent a message that only a viewer may send");
    }
}

static hl_next give_up_tap(live *self) {
    self->tap = NULL;
    return HL_NEXT_ERROR;
}

/* Waits a little for the relay. HL_NEXT_EVENT means that something came. */
static hl_next receive(live *self, hl_error *error) {
    uint64_t now = hl_now();
    if (self->tap && now - self->flushed_at > FLUSH_PERIOD) {
        self->flushed_at = now;
        if (!self->tap->flush(self->tap, error))
            return give_up_tap(self);
    }
    bool is_due = self->leave_at && now >= self->leave_at + (self->recompilations ? LONGEST_RECOMPILATION : 0);
    if (!self->leaving && ((self->leave && *self->leave) || is_due))
        self->leaving = tell(self, &(hl_message){.type = HL_MESSAGE_LEAVE});
    if (!self->asked)
        self->asked = tell(self, &(hl_message){.type = HL_MESSAGE_READ});
    hl_link_message incoming;
    bool broken = hl_link_broken(self->link);
    if (hl_link_receive(self->link, IDLE_MS, &incoming)) {
        self->waited_ms = 0;
        return take_answer(self, &incoming, error) ? HL_NEXT_EVENT : HL_NEXT_ERROR;
    }
    self->waited_ms += self->leaving ? IDLE_MS : 0;
    if (broken)
        end_with(self, "the connection to the relay was lost, so later events are missing; the program is unharmed");
    else if (self->waited_ms * HL_MILLISECOND > LEAVE_TIMEOUT)
        end_with(self, "the relay does not answer, so the last events may be missing");
    return self->ended ? HL_NEXT_END : HL_NEXT_IDLE;
}

static hl_next open_batch(live *self, hl_error *error) {
    hl_source *source = &self->source;
    hl_cursor batch = hl_wire_next_batch(&self->batches);
    if (batch.bad) {
        hl_fail(error, "the relay sent a damaged message");
        return HL_NEXT_ERROR;
    }
    bool kept = source->keeps_batches && self->begun && self->theirs == &source->stream && !self->tap;
    self->begun = true;
    hl_decoder_want_values(self->decoder, kept ? HL_NO_VALUES : self->tap ? HL_ALL_VALUES : source->wanted_values);
    if (!hl_decoder_open(self->decoder, self->theirs, batch.at, hl_cursor_left(&batch), error))
        return HL_NEXT_ERROR;
    if (kept)
        source->batch = (hl_source_batch){hl_cursor_left(&batch), .bytes = batch.at};
    return kept ? HL_NEXT_IDLE : HL_NEXT_EVENT;
}

/* The next event of the restatement or of the open batch, or NULL. */
static bool next_at_hand(live *self, const hl_event **event, hl_error *error) {
    if (HL_UNLIKELY(self->restating)) {
        if (!hl_resync_restate(&self->resync, &self->hidden, event, error))
            return false;
        self->restating = *event != NULL;
        return true;
    }
    uint64_t groups_until = hl_resync_groups_until(&self->source.stream, self->theirs, self->source.groups_until);
    return hl_decoder_next(self->decoder, groups_until, event, error) &&
           (!*event || self->theirs != &self->hidden || hl_resync_copy(&self->resync, &self->hidden, event, error));
}

/* The time in which the program generates code for hlive's sake is no part of the duration that was asked for. */
static void allow_for_recompiling(live *self, const hl_event *event) {
    hl_probe probe = hl_probe_of(event);
    if (probe.kind != HL_INTERVAL_HLIVE ||
        strcmp(hl_stream_name(&self->source.stream, event->name), HL_WORK_RECOMPILING) != 0)
        return;
    if (!probe.duration) {
        self->recompilations++;
    } else if (self->recompilations) {
        self->recompilations--;
        self->leave_at += HL_MIN(probe.duration, LONGEST_RECOMPILATION);
    }
}

static hl_next give(live *self, const hl_event *event, hl_error *error) {
    if (HL_UNLIKELY(event->kind == HL_PROBE) && self->leave_at)
        allow_for_recompiling(self, event);
    return !self->tap || self->tap->put(self->tap, &self->source.stream, event, error) ? HL_NEXT_EVENT
                                                                                       : give_up_tap(self);
}

/* After the last event at hand. HL_NEXT_EVENT means that there may be more. */
static hl_next fetch(live *self, hl_error *error) {
    if (self->source.batch.size) {
        self->source.batch = (hl_source_batch){0};
        return HL_NEXT_IDLE;
    }
    return hl_cursor_left(&self->batches) ? open_batch(self, error) : receive(self, error);
}

static hl_next next_event(hl_source *source, const hl_event **event, hl_error *error) {
    live *self = (live *)source;
    hl_next result;
    do {
        if (self->ended)
            return HL_NEXT_END;
        if (!next_at_hand(self, event, error))
            result = HL_NEXT_ERROR;
        else
            result = HL_LIKELY(*event) ? give(self, *event, error) : fetch(self, error);
    } while (result == HL_NEXT_EVENT && !*event);
    if (result == HL_NEXT_ERROR) {
        self->ended = true;
        self->failure = hl_strdup(error->message);
    }
    return result;
}

static bool make_filter(hl_filter *filter, const char *const *funcs, size_t func_count, const char *region,
                        hl_error *error) {
    *filter = (hl_filter){0};
    for (size_t i = 0; i < func_count; i++)
        if (!hl_filter_add_func(filter, funcs[i], error))
            return false;
    return !region || !*region || hl_filter_set_region(filter, region, error);
}

static bool set_filter(hl_source *source, const char *const *funcs, size_t func_count, const char *region,
                       hl_error *error) {
    hl_message message = {.type = HL_MESSAGE_FILTER};
    if (!make_filter(&message.filter, funcs, func_count, region, error))
        return false;
    live *self = (live *)source;
    return (!hl_link_broken(self->link) && tell(self, &message)) ||
           hl_fail(error, "the filter cannot be changed, since the relay is gone or does not answer");
}

static bool ask_for_capture(live *self, hl_capture capture, hl_error *error) {
    return (!hl_link_broken(self->link) && tell(self, &(hl_message){.type = HL_MESSAGE_CAPTURE, .capture = capture})) ||
           hl_fail(error, "no run can be captured, since the relay is gone or does not answer");
}

static bool capture_next_run(hl_source *source, hl_error *error) {
    live *self = (live *)source;
    return ask_for_capture(self, (hl_capture){self->capture_level, 1, {1}}, error);
}

static void close_live(hl_source *source) {
    live *self = (live *)source;
    pthread_mutex_lock(&self->lock);
    bool was_pinging = self->pinging;
    self->pinging = false;
    pthread_cond_signal(&self->woken);
    pthread_mutex_unlock(&self->lock);
    if (was_pinging)
        pthread_join(self->pinger, NULL);
    hl_link_close(self->link);
    const char *cut_short = source->warnings.count ? source->warnings.items[0] : self->failure;
    hl_error told_on_closing;
    if (self->tap && cut_short)
        hl_sink_put_trouble(self->tap, &source->stream, cut_short, &told_on_closing);
    if (self->closing)
        self->closing(self->context, source, self->failure);
    free(self->failure);
    hl_decoder_free(self->decoder);
    hl_resync_fini(&self->resync);
    hl_stream_fini(&self->hidden);
    hl_source_fini(source);
    free(self);
}

static bool say_hello(live *self, const hl_live_options *options, bool *refused, hl_error *error) {
    hl_message message = {
        .type = HL_MESSAGE_HELLO, .lossless = options->lossless, .text = options->token, .filter = options->filter};
    hl_bytes hello = {0};
    hl_wire_write(&message, &hello);
    hl_link_message incoming;
    bool answered = hl_link_call(self->link, hello.items, hello.count, &incoming, error);
    free(hello.items);
    if (!answered)
        return false;
    *refused = true;
    if (!hl_wire_read(incoming.bytes, incoming.size, &message, error))
        return false;
    if (message.type != HL_MESSAGE_SNAPSHOT)
        return hl_fail(error, "%s", message.type == HL_MESSAGE_REFUSED ? message.text : "the peer is no relay");
    self->ping_ms = message.ping_ms;
    return jump(self, message.payload, true, error);
}

hl_source *hl_live_open(const hl_live_options *options, bool *refused, hl_error *error) {
    *refused = false;
    hl_link *link = hl_link_dial(options->url, HL_MAX_ANSWER, error);
    if (!link)
        return NULL;
    live *self = hl_alloc(1, sizeof *self);
    *self = (live){.link = link,
                   .decoder = hl_decoder_new(),
                   .leave = options->leave,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .woken = PTHREAD_COND_INITIALIZER};
    hl_source *source = &self->source;
    hl_source_init(source, options->label);
    hl_stream_init(&self->hidden);
    self->theirs = &source->stream;
    if (!say_hello(self, options, refused, error) || !start_pinging(self, error) ||
        (options->capture.count && !ask_for_capture(self, options->capture, error))) {
        close_live(source);
        return NULL;
    }
    self->capture_level = options->capture.level;
    self->tap = options->tap;
    self->closing = options->closing;
    self->context = options->context;
    self->leave_at = options->duration ? hl_now() + options->duration : 0;
    source->next = next_event;
    source->close = close_live;
    source->set_filter = set_filter;
    source->capture_next_run = capture_next_run;
    source->live = source->follows = true;
    source->lossless = options->lossless;
    return source;
}
