#include "monitor/export/perfetto.h"

#include "monitor/analysis/model/model.h"
#include "monitor/export/perfetto_probes.h"
#include "monitor/export/tracks.h"
#include "monitor/text/coords.h"
#include "monitor/text/json.h"
#include "proto/trace/span.h"

#include <inttypes.h>
#include <stdlib.h>

/* Above any id that Linux gives a thread. */
enum { FIRST_INVENTED_TID = 1 << 30 };

typedef struct writer {
    hl_sink sink;
    char *path;
    FILE *out;
    hl_json top, entries;
    const hl_stream *stream;
    hl_perfetto_tracks tracks;
    hl_perfetto_probes probes;
    hl_model model; /* For the realized bytes. */
    uint64_t realized;
    int32_t counter_pid;
    uint64_t origin; /* The first time that is shown, which becomes 0. */
    uint64_t held_until;
} writer;

static int32_t pid_of(const writer *self, uint32_t thread) {
    int32_t pid = self->stream->threads.items[thread].pid;
    return pid ? pid : 1;
}

static int64_t tid_of(const writer *self, uint32_t at) {
    const hl_perfetto_track *track = &self->tracks.tracks.items[at];
    int32_t tid = self->stream->threads.items[track->thread].tid;
    return tid && !track->rank ? tid : (int64_t)FIRST_INVENTED_TID + at;
}

static uint64_t time_of(writer *self, const hl_event *event) {
    const hl_stream *stream = self->stream;
    uint64_t time = event && event->time ? event->time : stream->time;
    if (!time)
        return (stream->packets - (event && hl_is_packet(event))) * 1000;
    self->origin = self->origin ? self->origin : time;
    /* Another thread's first event may be a little older, and Perfetto drops negative times. */
    return HL_MAX(time, self->origin) - self->origin;
}

static const char *category(unsigned kind) {
    return kind == HL_BEGIN_PIPELINE      ? "pipeline"
           : kind == HL_BEGIN_REALIZATION ? "realize"
           : kind == HL_BEGIN_TASK        ? "task"
                                          : hl_kind_name(kind);
}

static void print_scope(writer *self, const hl_scope *scope, uint64_t end, bool finished) {
    uint64_t start = self->tracks.open.items[scope->slot].start;
    const char *sort = category(scope->kind), *name = hl_stream_name(self->stream, scope->name);
    const char *loop = scope->kind == HL_BEGIN_TASK ? hl_perfetto_task_loop(&self->probes, scope) : NULL;
    name = loop ? loop : name;
    char *title = strcmp(sort, name) == 0 ? hl_strdup(name) : hl_format("%s %s", sort, name);
    char *bounds = scope->coord_count ? hl_coords_list(scope->coords, scope->coord_count) : NULL;
    uint32_t at = hl_perfetto_tracks_end(&self->tracks, scope, end);
    hl_json entry = hl_json_object(&self->entries, NULL, HL_JSON_INLINE);
    HL_JSON_PUT(&entry, HL_JSON_STRING("ph", "X"), HL_JSON_STRING("cat", sort),
                HL_JSON_INT("pid", pid_of(self, self->tracks.tracks.items[at].thread)),
                HL_JSON_INT("tid", tid_of(self, at)), HL_JSON_LITERAL("ts", hl_perfetto_microseconds(start).text),
                HL_JSON_LITERAL("dur", hl_perfetto_microseconds(end > start ? end - start : 0).text),
                HL_JSON_STRING("name", title));
    hl_json args = hl_json_object(&entry, "args", HL_JSON_INLINE);
    HL_JSON_PUT(&args, HL_JSON_UINT("packet", scope->packet));
    if (bounds)
        HL_JSON_PUT(&args, HL_JSON_STRING("min_extent", bounds));
    if (scope->kind == HL_BEGIN_TASK && scope->count)
        HL_JSON_PUT(&args, HL_JSON_INT("index", (int32_t)(scope->count - 1)));
    if (scope->kind == HL_BEGIN_PIPELINE && scope->count & HL_RUN_REPEAT)
        HL_JSON_PUT(&args, HL_JSON_BOOL("repeat", true));
    if (!finished)
        HL_JSON_PUT(&args, HL_JSON_BOOL("unfinished", true));
    hl_json_end(&args);
    hl_json_end(&entry);
    free(title);
    free(bounds);
}

static int newest_first(const void *a, const void *b) {
    uint64_t x = (*(const hl_scope *const *)a)->serial, y = (*(const hl_scope *const *)b)->serial;
    return (x < y) - (x > y);
}

static void print_closed(writer *self, const hl_event *end) {
    size_t count = self->stream->closed.count;
    const hl_scope **closed = hl_memdup(self->stream->closed.items, count * sizeof *closed);
    qsort(closed, count, sizeof *closed, newest_first);
    for (size_t i = 0; i < count; i++)
        print_scope(self, closed[i], time_of(self, end), closed[i] == end->scope && hl_is_packet(end));
    free(closed);
}

static void print_instant(writer *self, const hl_event *event) {
    uint32_t at = hl_perfetto_tracks_first(&self->tracks, event->thread);
    char *name = event->kind == HL_GAP ? hl_format("%" PRIu64 " packets lost", event->count) : hl_strdup(event->text);
    HL_JSON_PUT(&self->entries,
                HL_JSON_OBJECT(NULL, HL_JSON_STRING("ph", "i"), HL_JSON_STRING("s", "t"),
                               HL_JSON_STRING("cat", hl_kind_name(event->kind)),
                               HL_JSON_INT("pid", pid_of(self, event->thread)), HL_JSON_INT("tid", tid_of(self, at)),
                               HL_JSON_LITERAL("ts", hl_perfetto_microseconds(time_of(self, event)).text),
                               HL_JSON_STRING("name", name)));
    free(name);
}

/* On a track of its own, to explain why the scopes that were open took so long. */
static void print_hold(writer *self, const hl_event *note) {
    char *rest;
    uint64_t begin = strtoull(note->text, &rest, 10), end = strtoull(rest, NULL, 10);
    /* A note may be restated. */
    if (!self->origin || begin < HL_MAX(self->origin, self->held_until) || end <= begin)
        return;
    self->held_until = end;
    for (int i = 0; i < 2; i++)
        HL_JSON_PUT(
            &self->entries,
            HL_JSON_OBJECT(NULL, HL_JSON_STRING("ph", i ? "e" : "b"), HL_JSON_STRING("cat", "hlive"),
                           HL_JSON_INT("id", 1), HL_JSON_INT("pid", pid_of(self, note->thread)),
                           HL_JSON_LITERAL("ts", hl_perfetto_microseconds((i ? end : begin) - self->origin).text),
                           HL_JSON_STRING("name", "held by hlive")));
}

/* `later` is how many packets of the stream come after the event. */
static bool update_counter(writer *self, const hl_event *event, uint64_t later, hl_error *error) {
    if (!hl_model_apply(&self->model, self->stream, event, error))
        return false;
    if (self->model.live_bytes == self->realized)
        return true;
    self->realized = self->model.live_bytes;
    self->counter_pid = self->counter_pid ? self->counter_pid : pid_of(self, event->thread);
    uint64_t time = time_of(self, event) - (self->stream->time ? 0 : later * 1000);
    HL_JSON_PUT(&self->entries, HL_JSON_OBJECT(NULL, HL_JSON_STRING("ph", "C"), HL_JSON_STRING("name", "realized"),
                                               HL_JSON_INT("pid", self->counter_pid),
                                               HL_JSON_LITERAL("ts", hl_perfetto_microseconds(time).text),
                                               HL_JSON_OBJECT("args", HL_JSON_UINT("bytes", self->realized))));
    return true;
}

static bool is_sound(const writer *self, hl_error *error) {
    return (self->out && !ferror(self->out)) || hl_fail_errno(error, "cannot write %s", self->path);
}

static bool put(hl_sink *sink, const hl_stream *stream, const hl_event *event, hl_error *error) {
    writer *self = (writer *)sink;
    if (!self->out) {
        self->stream = stream;
        if (!(self->out = fopen(self->path, "we")))
            return is_sound(self, error);
        self->top = hl_json_object(&(hl_json){.out = self->out, .style = HL_JSON_COMPACT}, NULL, HL_JSON_INLINE);
        self->entries = hl_json_array(&self->top, "traceEvents", HL_JSON_BLOCK);
    }
    if (!hl_is_access(event->kind) && event->kind != HL_SPAN_GROUP)
        hl_perfetto_probes_put(&self->probes, stream, event);
    if (hl_is_begin(event->kind))
        hl_perfetto_tracks_begin(&self->tracks, stream, event->scope, time_of(self, event));
    else if (hl_is_end(event->kind) && event->scope)
        print_closed(self, event);
    else if (event->kind == HL_GAP || event->kind == HL_MARK)
        print_instant(self, event);
    else if (hl_is_note(stream, event, HL_NOTE_HELD) && event->text)
        print_hold(self, event);
    if (event->kind != HL_SPAN_GROUP)
        return update_counter(self, event, 0, error) && (hl_is_access(event->kind) || is_sound(self, error));
    /* An access changes the realized bytes only by showing its Func's type, which the first round does. */
    for (uint32_t i = 0; i < event->group->span_count; i++)
        if (!update_counter(self, &event->group->spans[i].first, event->count - 1 - i, error))
            return false;
    return true;
}

static bool flush(hl_sink *sink, hl_error *error) {
    writer *self = (writer *)sink;
    return !self->out || fflush(self->out) == 0 || is_sound(self, error);
}

static void print_track_names(writer *self, uint32_t at, hl_map *named_pids) {
    const hl_perfetto_track *track = &self->tracks.tracks.items[at];
    hl_thread ids = self->stream->threads.items[track->thread];
    char *thread = ids.tid ? hl_format("thread %d", ids.tid) : hl_strdup("unnamed thread");
    char *name = track->rank ? hl_format("%s (%u)", thread, track->rank + 1) : hl_strdup(thread);
    hl_json_member phase = HL_JSON_STRING("ph", "M"), pid = HL_JSON_INT("pid", pid_of(self, track->thread));
    HL_JSON_PUT(&self->entries, HL_JSON_OBJECT(NULL, phase, HL_JSON_STRING("name", "thread_name"), pid,
                                               HL_JSON_INT("tid", tid_of(self, at)),
                                               HL_JSON_OBJECT("args", HL_JSON_STRING("name", name))));
    free(name);
    free(thread);
    if (hl_map_get(named_pids, (uint32_t)ids.pid))
        return;
    hl_map_set(named_pids, (uint32_t)ids.pid, 1);
    const char *command = hl_stream_note(self->stream, ids.pid, HL_NOTE_COMMAND);
    command = command ? command : hl_stream_note(self->stream, -1, HL_NOTE_COMMAND);
    name = hl_format("%s (%s)", command ? command : "Halide",
                     !self->stream->time          ? "1 us is one packet"
                     : !self->probes.saw_untraced ? "traced times, not production speed"
                     : self->probes.saw_traced    ? "production speed, but for the traced runs"
                                                  : "production speed");
    HL_JSON_PUT(&self->entries, HL_JSON_OBJECT(NULL, phase, HL_JSON_STRING("name", "process_name"), pid,
                                               HL_JSON_OBJECT("args", HL_JSON_STRING("name", name))));
    free(name);
}

static void print_ending(writer *self) {
    const hl_scope **open = hl_stream_scopes(self->stream, NULL);
    for (size_t i = self->stream->open_count; i--;)
        print_scope(self, open[i], time_of(self, NULL), false);
    free(open);
    hl_perfetto_probes_end(&self->probes, self->stream);
    hl_map named_pids = {0};
    for (uint32_t at = 0; at < self->tracks.tracks.count; at++)
        print_track_names(self, at, &named_pids);
    hl_map_fini(&named_pids);
    hl_json_end(&self->entries);
    hl_json_end(&self->top);
}

static bool close_writer(hl_sink *sink, hl_error *error) {
    writer *self = (writer *)sink;
    bool ok = true;
    if (self->out) {
        print_ending(self);
        ok = flush(sink, error) && is_sound(self, error);
        if (fclose(self->out) != 0 && ok)
            ok = hl_fail_errno(error, "cannot write %s", self->path);
    }
    hl_perfetto_tracks_fini(&self->tracks);
    hl_perfetto_probes_fini(&self->probes);
    hl_model_fini(&self->model);
    free(self->path);
    free(self);
    return ok;
}

hl_sink *hl_perfetto_new(const char *path) {
    writer *self = hl_alloc(1, sizeof *self);
    *self = (writer){.sink = {.put = put, .flush = flush, .close = close_writer}, .path = hl_strdup(path)};
    hl_perfetto_probes_init(&self->probes, &self->entries, &self->origin);
    hl_model_init(&self->model, (hl_model_options){0});
    hl_model_freeze(&self->model);
    return &self->sink;
}
