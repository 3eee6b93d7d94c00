#include "monitor/export/perfetto_probes.h"

#include <inttypes.h>
#include <stdlib.h>

/* Above the ids that Linux gives threads, and those that perfetto.c invents. */
enum { FIRST_LANE_TID = 3 << 29 };

typedef enum lane { LANE_SAMPLES, LANE_COMPILE, LANE_HLIVE, LANE_GPU, LANE_COUNT } lane;

/* Consecutive samples of a thread that agree. */
typedef struct stretch {
    uint64_t start, end, samples; /* There is none if `samples` is 0. */
    hl_attribution at;
    char *detail; /* What it was in, if not the pipeline's own code. */
} stretch;

/* An interval, which is held back until the origin is known. */
typedef struct hl_perfetto_held {
    hl_probe probe;
    uint64_t time;
    uint32_t thread, name;
} interval;

typedef struct hl_perfetto_lanes {
    hl_thread ids;
    bool used[LANE_COUNT];
    uint64_t free_at[LANE_COUNT];
    stretch func, loop; /* The second lies inside the first. */
} lanes;

/* Perfetto multiplies the microseconds by 1000 and truncates. Where that would lose a nanosecond, and so make it drop a
 * slice that ends with its parent, a fourth decimal makes up for it. */
hl_short_text hl_perfetto_microseconds(uint64_t nanoseconds) {
    bool falls_short = (double)nanoseconds / 1000 * 1000 < (double)nanoseconds;
    hl_short_text time;
    snprintf(time.text, sizeof time.text, "%" PRIu64 ".%03u%s", nanoseconds / 1000, (unsigned)(nanoseconds % 1000),
             falls_short ? "1" : "");
    return time;
}

void hl_perfetto_probes_init(hl_perfetto_probes *self, hl_json *entries, uint64_t *origin) {
    *self = (hl_perfetto_probes){.entries = entries};
    self->origin = origin;
    hl_times_init(&self->times);
}

void hl_perfetto_probes_fini(hl_perfetto_probes *self) {
    for (size_t i = 0; i < self->threads.capacity; i++)
        free(self->threads.items[i].loop.detail);
    free(self->threads.items);
    free(self->tasks.items);
    free(self->held.items);
    hl_times_fini(&self->times);
}

static hl_json_member pid_member(const lanes *thread) {
    return HL_JSON_INT("pid", thread->ids.pid ? thread->ids.pid : 1);
}

static hl_json_member tid_member(const hl_perfetto_probes *self, const lanes *thread, lane which) {
    return HL_JSON_INT("tid", FIRST_LANE_TID + (thread - self->threads.items) * LANE_COUNT + which);
}

static uint64_t shown_time(const hl_perfetto_probes *self, uint64_t time) {
    return time - HL_MIN(*self->origin, time);
}

static void print_slice(hl_perfetto_probes *self, lanes *thread, lane which, const char *category, const char *name,
                        uint64_t start, uint64_t end, hl_json_member args) {
    thread->used[which] = true;
    HL_JSON_PUT(self->entries, HL_JSON_OBJECT(NULL, HL_JSON_STRING("ph", "X"), HL_JSON_STRING("cat", category),
                                              pid_member(thread), tid_member(self, thread, which),
                                              HL_JSON_LITERAL("ts", hl_perfetto_microseconds(start).text),
                                              HL_JSON_LITERAL("dur", hl_perfetto_microseconds(end - start).text),
                                              HL_JSON_STRING("name", name), args));
}

static const hl_place *place_of(const hl_perfetto_probes *self, hl_attribution at) {
    return at.place < 0 ? NULL
                        : &self->times.pipelines.items[at.pipeline]->codes.items[at.code].map->places.items[at.place];
}

static const char *func_text(const hl_perfetto_probes *self, hl_attribution at) {
    return at.waiting      ? "(waiting)"
           : at.func >= 0  ? self->times.pipelines.items[at.pipeline]->funcs.items[at.func].name
           : at.place >= 0 ? "(checks and set-up)"
                           : "(not attributed)";
}

static void end_loop(hl_perfetto_probes *self, lanes *thread) {
    const stretch *loop = &thread->loop;
    const hl_place *place = loop->samples && !loop->at.waiting ? place_of(self, loop->at) : NULL;
    hl_json_member samples = HL_JSON_UINT("samples", loop->samples);
    if (place && (place->kind == HL_STMT_LOOP || place->kind == HL_STMT_PARALLEL))
        print_slice(self, thread, LANE_SAMPLES, "loop", place->name, loop->start, loop->end,
                    HL_JSON_OBJECT("args", samples,
                                   place->line < 0 ? (hl_json_member){0} : HL_JSON_INT("stmt_line", place->line + 1)));
    if (loop->detail)
        print_slice(self, thread, LANE_SAMPLES, "call", loop->detail, loop->start, loop->end,
                    HL_JSON_OBJECT("args", samples));
    free(loop->detail);
    thread->loop = (stretch){0};
}

static void end_func(hl_perfetto_probes *self, lanes *thread) {
    const stretch *func = &thread->func;
    /* Of slices with the same times, Perfetto takes the earlier in the file for the outer one. */
    if (func->samples)
        print_slice(self, thread, LANE_SAMPLES, "func", func_text(self, func->at), func->start, func->end,
                    HL_JSON_OBJECT("args", HL_JSON_UINT("samples", func->samples),
                                   HL_JSON_STRING("pipeline", self->times.pipelines.items[func->at.pipeline]->name)));
    end_loop(self, thread);
    thread->func = (stretch){0};
}

static const char *detail_of(const hl_stream *stream, const hl_event *event, hl_attribution at) {
    static const char *const names[HL_SAMPLE_KINDS] = {[HL_SAMPLE_KERNEL] = "(kernel)",
                                                       [HL_SAMPLE_ALLOCATOR] = "(allocator)",
                                                       [HL_SAMPLE_LIBM] = "(libm)",
                                                       [HL_SAMPLE_HLIVE] = "(hlive)",
                                                       [HL_SAMPLE_OTHER] = "(other call)"};
    const char *general = at.waiting ? NULL : names[event->value_index];
    bool is_named = event->name && (event->value_index == HL_SAMPLE_LIBM || event->value_index == HL_SAMPLE_OTHER);
    return general && is_named ? hl_stream_name(stream, event->name) : general;
}

static void extend(stretch *grown, hl_attribution at, uint64_t start, uint64_t end) {
    if (!grown->samples++) {
        grown->start = start;
        grown->at = at;
    }
    grown->end = end;
}

static void put_sample(hl_perfetto_probes *self, lanes *thread, hl_attribution at, const char *detail, uint64_t start,
                       uint64_t end) {
    const stretch *func = &thread->func, *loop = &thread->loop;
    /* The clock of samples stops while a thread does not run, which leaves a longer gap than the timer's jitter. */
    bool follows = func->samples && start <= func->end + (end - start) / 4;
    if (follows)
        start = func->end;
    if (!follows || func->at.pipeline != at.pipeline || func_text(self, func->at) != func_text(self, at))
        end_func(self, thread);
    else if (loop->at.code != at.code || loop->at.place != at.place ||
             strcmp(loop->detail ? loop->detail : "", detail ? detail : "") != 0)
        end_loop(self, thread);
    if (!loop->samples && detail)
        thread->loop.detail = hl_strdup(detail);
    extend(&thread->func, at, start, end);
    extend(&thread->loop, at, start, end);
}

static void print_interval(hl_perfetto_probes *self, lanes *thread, lane which, const hl_probe *probe, const char *name,
                           uint64_t start, uint64_t end) {
    static const struct {
        const char *category, *title;
    } kinds[] = {{"compile", "compile"},    {"hlive", "hlive:"},     {"gpu", "kernel"},
                 {"gpu", "copy to device"}, {"gpu", "copy to host"}, {"gpu", "wait for device"}};
    size_t kind = probe->kind - HL_INTERVAL_COMPILE;
    char *title = hl_format("%s%s%s", kinds[kind].title, *name ? " " : "", name);
    print_slice(self, thread, which, kinds[kind].category, title, start, end,
                HL_JSON_OBJECT("args", which == LANE_GPU ? HL_JSON_UINT("bytes", probe->bytes) : (hl_json_member){0}));
    free(title);
}

static void print_heap(hl_perfetto_probes *self, const lanes *thread, uint64_t time) {
    self->heap_bytes = self->times.live_bytes;
    self->counter_pid = self->counter_pid ? self->counter_pid : (int32_t)pid_member(thread).integer;
    HL_JSON_PUT(self->entries, HL_JSON_OBJECT(NULL, HL_JSON_STRING("ph", "C"), HL_JSON_STRING("name", "heap"),
                                              HL_JSON_INT("pid", self->counter_pid),
                                              HL_JSON_LITERAL("ts", hl_perfetto_microseconds(time).text),
                                              HL_JSON_OBJECT("args", HL_JSON_UINT("bytes", self->heap_bytes))));
}

/* The innermost parallel loop around a place. */
static hl_attribution parallel_loop(const hl_perfetto_probes *self, hl_attribution at) {
    for (const hl_place *place; (place = place_of(self, at)) && place->kind != HL_STMT_PARALLEL;)
        at.place = place->outer;
    return at;
}

/* Takes the lane up to the probe's time. Returns where its slice starts. */
static uint64_t take_lane(const hl_perfetto_probes *self, lanes *thread, lane which, uint64_t time, uint64_t duration) {
    uint64_t start = HL_MAX(shown_time(self, time - HL_MIN(duration, time)), thread->free_at[which]);
    thread->free_at[which] = HL_MAX(start, shown_time(self, time));
    return start;
}

static void start_clock(hl_perfetto_probes *self, uint64_t time, uint64_t duration) {
    if (!*self->origin)
        *self->origin = HL_MAX(time - HL_MIN(duration, time), 1);
}

static void print_held(hl_perfetto_probes *self, const hl_stream *stream) {
    for (size_t i = 0; i < self->held.count; i++) {
        const interval *held = &self->held.items[i];
        lanes *thread = &self->threads.items[held->thread];
        lane which = held->probe.kind == HL_INTERVAL_COMPILE ? LANE_COMPILE
                     : held->probe.kind == HL_INTERVAL_HLIVE ? LANE_HLIVE
                                                             : LANE_GPU;
        uint64_t start = take_lane(self, thread, which, held->time, held->probe.duration);
        print_interval(self, thread, which, &held->probe, hl_stream_name(stream, held->name), start,
                       thread->free_at[which]);
    }
    self->held.count = 0;
}

static void put_probe(hl_perfetto_probes *self, const hl_stream *stream, const hl_event *event, hl_attribution at) {
    hl_probe probe = hl_probe_of(event);
    uint64_t time = event->time ? event->time : stream->time;
    lanes *thread = &HL_RESERVE(self->threads, (size_t)event->thread + 1)[event->thread];
    thread->ids = stream->threads.items[event->thread];
    if (hl_is_sample(probe.kind) && at.pipeline >= 0) {
        start_clock(self, time, probe.duration);
        uint64_t start = take_lane(self, thread, LANE_SAMPLES, time, probe.duration);
        put_sample(self, thread, at, detail_of(stream, event, at), start, thread->free_at[LANE_SAMPLES]);
    } else if (hl_is_interval(probe.kind)) {
        HL_PUSH(self->held, (interval){probe, time, event->thread, event->name});
        /* The shim works inside a compilation, which started earlier and is told of later. */
        if (probe.kind != HL_INTERVAL_HLIVE)
            start_clock(self, time, probe.duration);
    } else if (self->heap_bytes != self->times.live_bytes) {
        start_clock(self, time, 0);
        print_heap(self, thread, shown_time(self, time));
    }
}

void hl_perfetto_probes_put(hl_perfetto_probes *self, const hl_stream *stream, const hl_event *event) {
    hl_attribution at = hl_times_put(&self->times, stream, event);
    if (event->kind == HL_BEGIN_PIPELINE)
        *(event->count & HL_RUN_UNTRACED ? &self->saw_untraced : &self->saw_traced) = true;
    else if (event->kind == HL_BEGIN_TASK)
        HL_RESERVE(self->tasks, (size_t)event->scope->slot + 1)[event->scope->slot] = parallel_loop(self, at);
    else if (event->kind == HL_PROBE)
        put_probe(self, stream, event, at);
    if (self->held.count && hl_is_begin(event->kind))
        start_clock(self, self->held.items[0].time, self->held.items[0].probe.duration);
    if (*self->origin)
        print_held(self, stream);
}

const char *hl_perfetto_task_loop(const hl_perfetto_probes *self, const hl_scope *task) {
    bool is_traced = task->run && !(task->run->count & HL_RUN_UNTRACED);
    const hl_place *loop = is_traced ? NULL : place_of(self, self->tasks.items[task->slot]);
    return loop ? loop->name : NULL;
}

void hl_perfetto_probes_end(hl_perfetto_probes *self, const hl_stream *stream) {
    static const char *const lane_names[] = {"samples", "JIT", "hlive", "GPU"};
    if (self->held.count)
        start_clock(self, self->held.items[0].time, self->held.items[0].probe.duration);
    print_held(self, stream);
    for (size_t i = 0; i < self->threads.capacity; i++) {
        lanes *thread = &self->threads.items[i];
        end_func(self, thread);
        for (lane which = 0; which < LANE_COUNT; which++) {
            if (!thread->used[which])
                continue;
            char *name = hl_format("thread %d: %s", thread->ids.tid, lane_names[which]);
            HL_JSON_PUT(self->entries,
                        HL_JSON_OBJECT(NULL, HL_JSON_STRING("ph", "M"), HL_JSON_STRING("name", "thread_name"),
                                       pid_member(thread), tid_member(self, thread, which),
                                       HL_JSON_OBJECT("args", HL_JSON_STRING("name", name))));
            free(name);
        }
    }
}
