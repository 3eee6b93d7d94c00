#include "monitor/export/perfetto.h"

#include "monitor/analysis/model/model.h"
#include "monitor/export/tracks.h"
#include "monitor/text/text.h"

#include <inttypes.h>
#include <stdlib.h>

/* Above any id that Linux gives a thread. */
enum { FIRST_INVENTED_TID = 1 << 30 };

typedef struct writer {
    hl_sink sink;
    char *path;
    FILE *out;
    const hl_stream *stream;
    hl_perfetto_tracks tracks;
    hl_model model; /* For the realized bytes. */
    uint64_t realized;
    int32_t counter_pid;
    uint64_t origin; /* The first time that is shown, which becomes 0. */
    bool has_entries;
} writer;

static int32_t pid_of(const writer *self, uint32_t thread) {
    int32_t pid = self->stream->threads.items[thread].pid;
    return pid ? pid : 1;
}

static void print_place(const writer *self, uint32_t at) {
    const hl_perfetto_track *track = &self->tracks.tracks.items[at];
    int32_t tid = self->stream->threads.items[track->thread].tid;
    fprintf(self->out, "\"pid\":%d,\"tid\":%" PRId64, pid_of(self, track->thread),
            tid && !track->rank ? tid : (int64_t)FIRST_INVENTED_TID + at);
}

static void begin_entry(writer *self, char phase) {
    fprintf(self->out, "%s\n{\"ph\":\"%c\",", self->has_entries ? "," : "", phase);
    self->has_entries = true;
}

/* Perfetto multiplies the microseconds by 1000 and truncates. Where that would lose a nanosecond, and so make it drop a
 * slice that ends with its parent, a fourth decimal makes up for it. */
static void print_time(const writer *self, const char *key, uint64_t nanoseconds) {
    bool falls_short = (double)nanoseconds / 1000 * 1000 < (double)nanoseconds;
    fprintf(self->out, ",\"%s\":%" PRIu64 ".%03u%s", key, nanoseconds / 1000, (unsigned)(nanoseconds % 1000),
            falls_short ? "1" : "");
}

/* Takes over `name`. */
static void print_name(const writer *self, char *name) {
    fputs("\"name\":", self->out);
    hl_json_string(self->out, name);
    free(name);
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
    begin_entry(self, 'X');
    fprintf(self->out, "\"cat\":\"%s\",", category(scope->kind));
    print_place(self, hl_perfetto_tracks_end(&self->tracks, scope, end));
    print_time(self, "ts", start);
    print_time(self, "dur", end > start ? end - start : 0);
    fputc(',', self->out);
    const char *sort = category(scope->kind), *name = hl_stream_name(self->stream, scope->name);
    print_name(self, strcmp(sort, name) == 0 ? hl_strdup(name) : hl_format("%s %s", sort, name));
    fprintf(self->out, ",\"args\":{\"packet\":%" PRIu64, scope->packet);
    for (uint32_t i = 0; i < scope->coord_count; i++)
        fprintf(self->out, "%s%d%s", i ? ", " : ",\"min_extent\":\"", scope->coords[i],
                i + 1 == scope->coord_count ? "\"" : "");
    if (scope->kind == HL_BEGIN_TASK && scope->count)
        fprintf(self->out, ",\"index\":%d", (int32_t)(scope->count - 1));
    fputs(finished ? "}}" : ",\"unfinished\":true}}", self->out);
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
    begin_entry(self, 'i');
    fprintf(self->out, "\"s\":\"t\",\"cat\":\"%s\",", hl_kind_name(event->kind));
    print_place(self, hl_perfetto_tracks_first(&self->tracks, event->thread));
    print_time(self, "ts", time_of(self, event));
    fputc(',', self->out);
    print_name(self,
               event->kind == HL_GAP ? hl_format("%" PRIu64 " packets lost", event->count) : hl_strdup(event->text));
    fputc('}', self->out);
}

static void print_counter(writer *self, const hl_event *event) {
    self->realized = self->model.live_bytes;
    self->counter_pid = self->counter_pid ? self->counter_pid : pid_of(self, event->thread);
    begin_entry(self, 'C');
    fprintf(self->out, "\"name\":\"realized\",\"pid\":%d", self->counter_pid);
    print_time(self, "ts", time_of(self, event));
    fprintf(self->out, ",\"args\":{\"bytes\":%" PRIu64 "}}", self->realized);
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
        fputs("{\"traceEvents\":[", self->out);
    }
    if (hl_is_begin(event->kind))
        hl_perfetto_tracks_begin(&self->tracks, stream, event->scope, time_of(self, event));
    else if (hl_is_end(event->kind) && event->scope)
        print_closed(self, event);
    else if (event->kind == HL_GAP || event->kind == HL_MARK)
        print_instant(self, event);
    if (!hl_model_apply(&self->model, stream, event, error))
        return false;
    if (self->model.live_bytes != self->realized)
        print_counter(self, event);
    return hl_is_access(event->kind) || is_sound(self, error);
}

static bool flush(hl_sink *sink, hl_error *error) {
    writer *self = (writer *)sink;
    return !self->out || fflush(self->out) == 0 || is_sound(self, error);
}

static void print_track_names(writer *self, uint32_t at, hl_map *named_pids) {
    const hl_perfetto_track *track = &self->tracks.tracks.items[at];
    hl_thread ids = self->stream->threads.items[track->thread];
    char *thread = ids.tid ? hl_format("thread %d", ids.tid) : hl_strdup("unnamed thread");
    begin_entry(self, 'M');
    fputs("\"name\":\"thread_name\",", self->out);
    print_place(self, at);
    fputs(",\"args\":{", self->out);
    print_name(self, track->rank ? hl_format("%s (%u)", thread, track->rank + 1) : hl_strdup(thread));
    fputs("}}", self->out);
    free(thread);
    if (hl_map_get(named_pids, (uint32_t)ids.pid))
        return;
    hl_map_set(named_pids, (uint32_t)ids.pid, 1);
    const char *command = hl_stream_note(self->stream, ids.pid, HL_NOTE_COMMAND);
    command = command ? command : hl_stream_note(self->stream, -1, HL_NOTE_COMMAND);
    begin_entry(self, 'M');
    fprintf(self->out, "\"name\":\"process_name\",\"pid\":%d,\"args\":{", pid_of(self, track->thread));
    print_name(self, hl_format("%s (%s)", command ? command : "Halide",
                               self->stream->time ? "traced times, not production speed" : "1 us is one packet"));
    fputs("}}", self->out);
}

static void print_ending(writer *self) {
    const hl_scope **open = hl_stream_scopes(self->stream, NULL);
    for (size_t i = self->stream->open_count; i--;)
        print_scope(self, open[i], time_of(self, NULL), false);
    free(open);
    hl_map named_pids = {0};
    for (uint32_t at = 0; at < self->tracks.tracks.count; at++)
        print_track_names(self, at, &named_pids);
    hl_map_fini(&named_pids);
    fputs("\n]}\n", self->out);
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
    hl_model_fini(&self->model);
    free(self->path);
    free(self);
    return ok;
}

hl_sink *hl_perfetto_new(const char *path) {
    writer *self = hl_alloc(1, sizeof *self);
    *self = (writer){.sink = {.put = put, .flush = flush, .close = close_writer}, .path = hl_strdup(path)};
    hl_model_init(&self->model, (hl_model_options){0});
    self->model.bounds_only = true;
    return &self->sink;
}
