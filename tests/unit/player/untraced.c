#include "tests/unit/player/untraced.h"

#include "proto/trace/code.h"
#include "proto/trace/probe.h"
#include "tests/unit/support/test.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

static const char statement[] = "module name=p, target=x86-64-linux\n"
                                "external_plus_metadata func p (out) {\n"
                                " allocate a[float32 * 1024]\n"
                                " produce a {\n"
                                "  parallel (a.s0.y, 0, 2) {\n"
                                "   a[a.s0.y] = 1.0f\n"
                                "  }\n"
                                " }\n"
                                " produce out {\n"
                                "  consume a {\n"
                                "   for (out.s0.x, 0, 8) {\n"
                                "    out[out.s0.x] = a[out.s0.x]\n"
                                "   }\n"
                                "  }\n"
                                " }\n"
                                "}\n";

/* A call of halide_malloc, a loop for each Func, and a return. */
enum { AFTER_MALLOC = 0x1005, IN_A = 0x1005, IN_OUT = 0x100b };
static const char *const sections[HL_CODE_SECTION_COUNT] = {
    [HL_CODE_PIPELINE] = "p",
    [HL_CODE_MACHINE] = "x86-64",
    [HL_CODE_BYTES] = "1000 e8fb0f0000f30f58c175faf30f58c175fac3\n",
    [HL_CODE_LINES] = "1000 3\n1005 6\n100b 12\n1011 2\n",
    [HL_CODE_STMT] = statement,
};

enum { NOWHERE, RUN, TASK, SCOPES = TASK + 3 };

typedef struct line {
    hl_event event;
    const char *name;
    int within, opens;
    int32_t words[HL_PROBE_WORDS];
    float value;
} line;

typedef struct script {
    hl_source source;
    untraced_options options;
    HL_ARRAY(line) lines;
    size_t at;
    int run;
    uint64_t start; /* Of the run. */
    atomic_bool asked;
    const hl_scope *scopes[SCOPES];
} script;

static line *add(script *self, int tick, hl_kind kind, const char *name, uint32_t thread, int within) {
    uint64_t time = hl_is_access(kind) ? 0 : self->start + (uint64_t)tick * self->options.tick;
    HL_PUSH(self->lines, (line){{.kind = (uint8_t)kind, .thread = thread, .time = time}, name, .within = within});
    return &self->lines.items[self->lines.count - 1];
}

static void add_probe(script *self, int tick, hl_probe probe, const char *name, uint32_t thread, int within) {
    line *added = add(self, tick, HL_PROBE, name, thread, within);
    probe.duration *= self->options.tick;
    hl_probe_pack(&probe, added->words);
    added->event.value_index = (int32_t)probe.kind;
    added->event.count = probe.address;
    added->event.coord_count = HL_PROBE_WORDS;
}

static void add_sample(script *self, int tick, uint64_t address, uint32_t thread, int within) {
    add_probe(self, tick, (hl_probe){HL_SAMPLE_PIPELINE, address, .duration = 10}, "", thread, within);
}

static void add_compilation(script *self) {
    add_probe(self, 0, (hl_probe){HL_INTERVAL_COMPILE, .duration = 100}, "p", 1, NOWHERE);
    for (int i = 1; i <= HL_CODE_SECTION_COUNT; i++) {
        int section = i % HL_CODE_SECTION_COUNT;
        if (section != HL_CODE_END && !sections[section])
            continue;
        hl_event *piece = &add(self, 0, HL_CODE, "", 1, NOWHERE)->event;
        piece->count = 1;
        piece->value_index = section;
        piece->text = section == HL_CODE_END ? "" : sections[section];
    }
}

static void add_tasks(script *self) {
    add_probe(self, 1, (hl_probe){HL_PROBE_ALLOCATE, 0x5000, AFTER_MALLOC, UNTRACED_BYTES, 0}, "", 1, RUN);
    for (uint32_t thread = 1; thread <= 2; thread++) {
        line *begin = add(self, 10, HL_BEGIN_TASK, "p", thread, RUN);
        begin->opens = TASK + (int)thread;
        begin->event.count = thread;
        begin->event.coord_count = HL_TASK_WORDS;
        memcpy(begin->words, (const int32_t[]){0, 2, IN_A, 0}, HL_TASK_WORDS * sizeof(int32_t));
    }
    for (int tick = 20; tick <= 50; tick += 10)
        for (uint32_t thread = tick <= 30 ? 1 : 2; thread <= 2; thread++) {
            add_sample(self, tick, IN_A, thread, TASK + (int)thread);
            if (tick == (thread == 1 ? 30 : 50))
                add(self, tick, HL_END_TASK, "p", thread, TASK + (int)thread);
        }
}

static void add_stores(script *self) {
    for (int x = 0; x < CAPTURED_STORES; x++) {
        line *store = add(self, 0, HL_STORE, "out", 1, RUN);
        store->event.type = (hl_type){HL_FLOAT, 32};
        store->event.dims = store->event.lanes = 1;
        store->words[0] = x;
        store->value = x == CAPTURED_NAN ? NAN : 1;
    }
}

static void write_run(script *self) {
    const untraced_options *options = &self->options;
    self->lines.count = self->at = 0;
    if (!self->run++)
        add_compilation(self);
    if (atomic_exchange(&self->asked, false))
        add(self, 0, HL_NOTE, HL_NOTE_DECLINED, 0, NOWHERE)->event.text = "an older reason\nthere is no compiler";
    bool captured = self->run == options->captured_run;
    if (captured)
        add_probe(self, 0, (hl_probe){.kind = HL_INTERVAL_HLIVE}, HL_CAPTURE_WORK, 1, NOWHERE);
    line *begin = add(self, 0, HL_BEGIN_PIPELINE, "p", 1, NOWHERE);
    begin->opens = RUN;
    begin->event.count = captured ? 0 : HL_RUN_UNTRACED;
    int end = 100 + (self->run == options->slow_run ? options->delay : 0);
    bool has_tasks = !captured && !options->serial;
    if (captured)
        add_stores(self);
    if (has_tasks)
        add_tasks(self);
    for (int tick = has_tasks ? 60 : 10; !captured && tick <= end; tick += 10)
        add_sample(self, tick, IN_OUT, 1, RUN);
    if (has_tasks)
        add_probe(self, end, (hl_probe){.kind = HL_PROBE_FREE, .address = 0x5000}, "", 1, RUN);
    add(self, end, HL_END_PIPELINE, "p", 1, RUN);
    if (options->gpu) {
        add_probe(self, end + 9, (hl_probe){HL_INTERVAL_TO_DEVICE, .bytes = 2048, .duration = 8}, "", 1, NOWHERE);
        add_probe(self, end + 19, (hl_probe){HL_INTERVAL_KERNEL, .bytes = 1024, .duration = 10}, "k", 1, NOWHERE);
    }
    self->start += (uint64_t)(end - 100 + UNTRACED_PERIOD) * options->tick;
}

static hl_next next(hl_source *source, const hl_event **event, hl_error *error) {
    script *self = (script *)source;
    if (self->at == self->lines.count) {
        if ((source->complete = self->run == self->options.runs))
            return HL_NEXT_END;
        if (self->options.allowed && self->run >= *self->options.allowed) {
            usleep(1000);
            return HL_NEXT_IDLE;
        }
        write_run(self);
    }
    line *now = &self->lines.items[self->at++];
    now->event.coords = now->words;
    now->event.value = hl_is_access(now->event.kind) ? &now->value : NULL;
    now->event.scope = self->scopes[now->within];
    if (!hl_stream_add_name(&source->stream, now->name, strlen(now->name), &now->event.name, error) ||
        !hl_stream_apply(&source->stream, &now->event, error))
        return HL_NEXT_ERROR;
    if (now->opens)
        self->scopes[now->opens] = now->event.scope;
    *event = &now->event;
    return HL_NEXT_EVENT;
}

static bool capture_next_run(hl_source *source, hl_error *error) {
    (void)error;
    ((script *)source)->asked = true;
    return true;
}

static void close_script(hl_source *source) {
    free(((script *)source)->lines.items);
    hl_source_fini(source);
    free(source);
}

hl_source *untraced_open(untraced_options options) {
    script *self = hl_alloc(1, sizeof *self);
    hl_source *source = &self->source;
    hl_source_init(source, "untraced");
    source->next = next;
    source->close = close_script;
    source->capture_next_run = options.live ? capture_next_run : NULL;
    source->live = source->follows = options.live;
    source->lossless = options.lossless;
    self->options = options;
    self->start = UNTRACED_START;
    hl_error error;
    for (uint32_t i = 1, thread; i <= 2; i++)
        assert_true(hl_stream_add_thread(&source->stream, (hl_thread){100, 100 + (int32_t)i}, &thread, &error));
    return source;
}
