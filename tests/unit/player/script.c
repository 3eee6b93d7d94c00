#include "tests/unit/player/script.h"

#include "tests/unit/support/test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The lines of the script name their scopes by these, a task's by TASK plus its thread. */
enum { NOWHERE, RUN, REALIZATION, STAGE, STRAY, TASK, SCOPES = TASK + SCRIPT_THREADS + 1 };

typedef struct line {
    hl_event event;
    int within, opens;
    int32_t coords[4], strides[2];
    float values[SCRIPT_LANES];
} line;

typedef struct script {
    hl_source source;
    script_options options;
    uint32_t p, in, f, g, loop;
    char *tags[3];
    HL_ARRAY(line) lines; /* Of one run. */
    size_t at;
    int run;
    uint64_t time;
    const hl_scope *scopes[SCOPES];
} script;

static line *add(script *self, hl_kind kind, uint32_t name, uint32_t thread, int within) {
    HL_PUSH(self->lines, (line){{.kind = (uint8_t)kind, .name = name, .thread = thread, .lanes = 1}, .within = within});
    return &self->lines.items[self->lines.count - 1];
}

static void add_begin(script *self, hl_kind kind, uint32_t name, uint32_t thread, int within, int opens) {
    line *begin = add(self, kind, name, thread, within);
    begin->opens = opens;
    begin->event.coord_count = kind == HL_BEGIN_PIPELINE ? 0 : kind == HL_BEGIN_TASK ? 2 : 4;
    begin->coords[1] = self->options.width + (name == self->f);
    begin->coords[3] = self->options.height;
}

static void add_access(script *self, hl_kind kind, uint32_t name, int component, uint32_t thread, int x, int y) {
    if (self->options.rough && test_random(&self->options.seed) % 200 == 0) {
        add(self, HL_GAP, 0, thread, NOWHERE)->event.count = 1;
        return;
    }
    bool is_vector = name == self->g || (name == self->f && kind == HL_LOAD);
    line *access = add(self, kind, name, thread, TASK + (int)thread);
    access->event.type = (hl_type){HL_FLOAT, 32};
    access->event.dims = 2;
    access->event.lanes = is_vector ? SCRIPT_LANES : 1;
    access->event.value_index = component;
    access->coords[0] = x;
    access->coords[1] = y;
    access->strides[0] = 1;
    for (int lane = 0; lane < SCRIPT_LANES; lane++)
        access->values[lane] =
            (float)(self->options.rough ? test_random(&self->options.seed) % 3 : (unsigned)(x + lane));
    if (self->options.nan && !is_vector && x == 5 && y == 4)
        access->values[0] = NAN;
}

/* Each thread takes one row; they take turns by the event. */
static void add_rows(script *self, uint32_t func, int top) {
    for (uint32_t thread = 1; thread <= SCRIPT_THREADS; thread++)
        add_begin(self, HL_BEGIN_TASK, self->loop, thread, STAGE, TASK + (int)thread);
    bool is_f = func == self->f;
    for (int x = 0; x < self->options.width + is_f; x += is_f ? 1 : SCRIPT_LANES)
        for (int step = 0; step < 3; step++)
            for (uint32_t thread = 1; thread <= SCRIPT_THREADS; thread++) {
                int y = top + (int)thread - 1;
                if (is_f)
                    add_access(self, step ? HL_STORE : HL_LOAD, step ? func : self->in, step / 2, thread, x, y);
                else if (step < 2)
                    add_access(self, HL_LOAD, self->f, step, thread, x + step, y);
                else
                    add_access(self, HL_STORE, func, 0, thread, x, y);
            }
    for (uint32_t thread = 1; thread <= SCRIPT_THREADS; thread++)
        add(self, HL_END_TASK, self->loop, thread, TASK + (int)thread);
}

static void add_stage(script *self, uint32_t func) {
    add_begin(self, HL_PRODUCE, func, 1, REALIZATION, STAGE);
    for (int top = 0; top < self->options.height; top += SCRIPT_THREADS)
        add_rows(self, func, top);
    add(self, HL_END_PRODUCE, func, 1, STAGE);
}

static void write_run(script *self) {
    self->lines.count = self->at = 0;
    add_begin(self, HL_BEGIN_PIPELINE, self->p, 1, NOWHERE, RUN);
    const uint32_t funcs[] = {self->in, self->f, self->g};
    for (size_t i = 0; i < HL_COUNT(funcs); i++)
        add(self, HL_TAG, funcs[i], 1, RUN)->event.text = self->tags[i];
    add_begin(self, HL_BEGIN_REALIZATION, self->f, 1, RUN, REALIZATION);
    add_stage(self, self->f);
    if (self->options.rough) {
        add(self, HL_MARK, 0, 1, NOWHERE)->event.text = "halfway";
        add_begin(self, HL_CONSUME, self->f, 1, REALIZATION, STRAY);
    }
    add_stage(self, self->g);
    add(self, HL_END_REALIZATION, self->f, 1, REALIZATION);
    add(self, HL_END_PIPELINE, self->p, 1, RUN);
    if (++self->run == self->options.runs && self->options.rough)
        add(self, HL_GAP, 0, 1, NOWHERE)->event.count = 7;
}

static hl_next next(hl_source *source, const hl_event **event, hl_error *error) {
    script *self = (script *)source;
    if (self->at == self->lines.count) {
        if ((source->complete = self->run == self->options.runs))
            return HL_NEXT_END;
        write_run(self);
    }
    if (self->options.allowed && source->stream.packets >= *self->options.allowed) {
        usleep(1000);
        return HL_NEXT_IDLE;
    }
    line *now = &self->lines.items[self->at++];
    now->event.coords = now->coords;
    now->event.strides = now->event.lanes > 1 ? now->strides : NULL;
    now->event.value = hl_is_access(now->event.kind) ? now->values : NULL;
    now->event.time = hl_is_access(now->event.kind) ? 0 : 1000000 + 10 * source->stream.packets;
    now->event.scope = self->scopes[now->within];
    if (!hl_stream_apply(&source->stream, &now->event, error))
        return HL_NEXT_ERROR;
    if (now->opens)
        self->scopes[now->opens] = now->event.scope;
    if (self->options.given)
        *self->options.given = source->stream.packets;
    *event = &now->event;
    return HL_NEXT_EVENT;
}

static void close_script(hl_source *source) {
    script *self = (script *)source;
    for (size_t i = 0; i < HL_COUNT(self->tags); i++)
        free(self->tags[i]);
    free(self->lines.items);
    hl_source_fini(source);
    free(self);
}

static uint32_t name(hl_stream *stream, const char *text) {
    uint32_t index;
    hl_error error;
    assert_true(hl_stream_add_name(stream, text, strlen(text), &index, &error));
    return index;
}

hl_source *script_open(script_options options) {
    script *self = hl_alloc(1, sizeof *self);
    hl_source *source = &self->source;
    hl_source_init(source, "script");
    source->next = next;
    source->close = close_script;
    source->live = source->follows = options.live;
    source->lossless = options.lossless;
    self->options = options;
    self->p = name(&source->stream, "p");
    self->in = name(&source->stream, "in");
    self->f = name(&source->stream, "f");
    self->g = name(&source->stream, "g");
    self->loop = name(&source->stream, "rows");
    hl_error error;
    for (uint32_t i = 1, thread; i <= SCRIPT_THREADS; i++)
        assert_true(hl_stream_add_thread(&source->stream, (hl_thread){100, 100 + (int32_t)i}, &thread, &error));
    for (int i = 0; i < 3; i++)
        self->tags[i] = hl_format("func_type_and_dim: %s 2 0 %d 0 %d", i == 1 ? "2 2 32 1 2 32 1" : "1 2 32 1",
                                  options.width + (i < 2), options.height);
    return source;
}
