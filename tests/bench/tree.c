/* A pipeline of 500 root Funcs, each the sum of the input and of five later ones. It is written out by hand, and gives
 * Halide's runtime the events that generated code would, since Halide takes minutes to compile so many traced Funcs. */
#include <HalideRuntime.h>
#include <stdio.h>
#include <stdlib.h>

enum { FUNCS = 500, CHILDREN = 5 };

typedef struct run {
    char names[FUNCS][16];
    int32_t bounds[4];
    const uint16_t *input;
    uint16_t *values; /* One plane a Func. */
} run;

static int32_t emit(const char *func, enum halide_trace_event_code_t kind, int32_t parent, int32_t *coords, int count,
                    const uint16_t *value) {
    struct halide_trace_event_t event = {.func = func,
                                         .value = (void *)value,
                                         .coordinates = coords,
                                         .type = {halide_type_uint, 16, 1},
                                         .event = kind,
                                         .parent_id = parent,
                                         .dimensions = count};
    return halide_trace(NULL, &event);
}

static void produce(run *r, int func, int32_t scope) {
    int width = r->bounds[1], points = width * r->bounds[3];
    for (int at = 0; at < points; at++) {
        int32_t coords[] = {at % width, at / width};
        uint16_t sum = r->input[at];
        emit("input", halide_trace_load, scope, coords, 2, &sum);
        for (int child = CHILDREN * func + 1; child <= CHILDREN * (func + 1) && child < FUNCS; child++) {
            emit(r->names[child], halide_trace_load, scope, coords, 2, &r->values[child * points + at]);
            sum = (uint16_t)(sum + r->values[child * points + at]);
        }
        r->values[func * points + at] = sum;
        emit(r->names[func], halide_trace_store, scope, coords, 2, &sum);
    }
}

/* As in Halide's loop nests, each root Func is realized and consumed around all that come after it. */
static void compute(run *r, int func, int32_t outer) {
    const char *name = r->names[func];
    int32_t realization = emit(name, halide_trace_begin_realization, outer, r->bounds, 4, NULL);
    int32_t scope = emit(name, halide_trace_produce, realization, r->bounds, 4, NULL);
    produce(r, func, scope);
    emit(name, halide_trace_end_produce, scope, r->bounds, 4, NULL);
    if (func > 0) {
        scope = emit(name, halide_trace_consume, realization, r->bounds, 4, NULL);
        compute(r, func - 1, scope);
        emit(name, halide_trace_end_consume, scope, r->bounds, 4, NULL);
    }
    emit(name, halide_trace_end_realization, realization, r->bounds, 4, NULL);
}

int tree(halide_buffer_t *input, halide_buffer_t *output) {
    int width = output->dim[0].extent, height = output->dim[1].extent;
    run r = {.bounds = {0, width, 0, height}, .input = (const uint16_t *)input->host};
    r.values = calloc((size_t)FUNCS * (size_t)(width * height), sizeof *r.values);
    if (!r.values)
        return 1;
    for (int func = 0; func < FUNCS; func++)
        snprintf(r.names[func], sizeof r.names[func], "f%d", func);
    int32_t pipeline = emit("tree", halide_trace_begin_pipeline, 0, NULL, 0, NULL);
    compute(&r, FUNCS - 1, pipeline);
    emit("tree", halide_trace_end_pipeline, pipeline, NULL, 0, NULL);
    free(r.values);
    return 0;
}
