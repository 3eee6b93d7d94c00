#include "tests/unit/player/loops.h"

#include "tests/unit/support/test.h"

#include <stdlib.h>

enum { DIMS = 2, LANES = 4, MOST_SPANS = 4, MOST_ROUNDS = 60, DEPTH = 3 };

typedef struct span_data {
    int32_t coords[MOST_ROUNDS * DIMS * LANES], strides[DIMS], steps[DIMS];
    float values[MOST_ROUNDS * LANES];
} span_data;

typedef struct loops {
    hl_source source;
    loops_options options;
    int run, step; /* A run's steps are its begins, its loops and its ends. */
    hl_event event;
    const hl_scope *scopes[DEPTH + 1]; /* By depth, plus one. */
    hl_span spans[MOST_SPANS];
    span_data data[MOST_SPANS];
    hl_group_cursor cursor;
} loops;

static int32_t between(loops *self, int32_t low, int32_t high) {
    return low + (int32_t)(test_random(&self->options.seed) % (uint64_t)(high - low + 1));
}

static hl_span make_span(loops *self, span_data *data, uint32_t index) {
    uint16_t lanes = between(self, 0, 1) ? LANES : 1;
    bool is_gather = !between(self, 0, 4), is_listed = !between(self, 0, 3);
    for (size_t i = 0; i < HL_COUNT(data->coords); i++)
        data->coords[i] = between(self, -LOOPS_REACH, LOOPS_REACH);
    for (size_t i = 0; i < HL_COUNT(data->values); i++)
        data->values[i] = (float)between(self, 0, 1000);
    for (size_t d = 0; d < DIMS; d++) {
        data->strides[d] = between(self, -1, 2);
        data->steps[d] = between(self, 0, 1) ? between(self, -4, 4) : 0;
    }
    if (!between(self, 0, 20))
        data->steps[0] = 1 << 30;
    hl_event first = {between(self, 0, 2) ? HL_LOAD : HL_STORE, .type = {HL_FLOAT, 32}, .lanes = lanes, .dims = DIMS};
    first.name = LOOPS_FIRST_FUNC + (uint32_t)between(self, 0, LOOPS_FUNCS - 1);
    first.id = (int32_t)(self->source.stream.packets + index);
    first.coords = data->coords;
    first.strides = lanes > 1 && !is_listed ? data->strides : NULL;
    first.value = data->values;
    first.scope = self->scopes[DEPTH];
    first.parent = first.scope->id;
    return (hl_span){first, is_gather ? NULL : data->steps};
}

static void start_loop(loops *self) {
    hl_span_group group = {self->spans, .span_count = (uint32_t)between(self, 1, MOST_SPANS)};
    group.rounds = (uint32_t)between(self, 2, MOST_ROUNDS);
    for (uint32_t s = 0; s < group.span_count; s++)
        self->spans[s] = make_span(self, &self->data[s], s);
    hl_group_cursor_start(&self->cursor, &group);
}

static bool apply_scope_event(loops *self, int depth, bool ends, hl_error *error) {
    static const uint8_t kinds[DEPTH] = {HL_BEGIN_PIPELINE, HL_BEGIN_REALIZATION, HL_PRODUCE};
    static const int32_t bounds[] = {-LOOPS_REACH, 2 * LOOPS_REACH + 1, -LOOPS_REACH, 2 * LOOPS_REACH + 1};
    const hl_scope *scope = self->scopes[depth + ends];
    self->event = (hl_event){(uint8_t)(kinds[depth] + ends),
                             .lanes = 1,
                             .name = depth ? LOOPS_FIRST_FUNC + 1 : LOOPS_PIPELINE,
                             .id = (int32_t)self->source.stream.packets,
                             .parent = scope ? scope->id : 0,
                             .coord_count = depth ? HL_COUNT(bounds) : 0,
                             .coords = bounds,
                             .scope = scope};
    bool applied = hl_stream_apply(&self->source.stream, &self->event, error);
    self->scopes[depth + 1] = self->event.scope;
    return applied;
}

static hl_next next(hl_source *source, const hl_event **event, hl_error *error) {
    loops *self = (loops *)source;
    if (hl_group_cursor_is_done(&self->cursor)) {
        if ((source->complete = self->run == self->options.runs))
            return HL_NEXT_END;
        int step = self->step++, to_go = 2 * DEPTH + self->options.loops - self->step;
        if (!to_go) {
            self->run++;
            self->step = 0;
        }
        *event = &self->event;
        if (step < DEPTH || to_go < DEPTH)
            return apply_scope_event(self, HL_MIN(step, to_go), step >= DEPTH, error) ? HL_NEXT_EVENT : HL_NEXT_ERROR;
        start_loop(self);
    }
    uint64_t most = self->options.unrolled ? 0 : hl_packets_until(source->stream.packets, source->groups_until);
    *event = hl_group_cursor_next(&self->cursor, most);
    source->stream.packets += hl_event_packets(*event);
    return HL_NEXT_EVENT;
}

static void close_loops(hl_source *source) {
    hl_group_cursor_fini(&((loops *)source)->cursor);
    hl_source_fini(source);
    free(source);
}

hl_source *loops_open(loops_options options) {
    loops *self = hl_alloc(1, sizeof *self);
    hl_source *source = &self->source;
    hl_source_init(source, "loops");
    source->next = next;
    source->close = close_loops;
    source->live = source->lossless = options.lossless;
    self->options = options;
    hl_error error;
    uint32_t index;
    for (const char *name = "pefg"; *name; name++)
        assert_true(hl_stream_add_name(&source->stream, name, 1, &index, &error));
    return source;
}
