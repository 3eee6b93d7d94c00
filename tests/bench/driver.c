/* Runs one of the benchmark's pipelines, and prints each run's wall and processor time in seconds.
 * Usage: bench-driver NAME RUNS [empty | wait]. With "empty", a handler that does nothing takes the events. With
 * "wait", each run waits for a line of input. */
#include "proto/os/clock.h"

#include <HalideRuntime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int pipeline(halide_buffer_t *input, halide_buffer_t *output);
pipeline scalar, lanes, parallel, tasks, pyramid, tree;

static const struct workload {
    const char *name;
    pipeline *run;
    int width, height, channels, margin;
} workloads[] = {
    {"scalar", scalar, 1024, 1024, 0, 2},     {"lanes", lanes, 1024, 1024, 0, 2},
    {"parallel", parallel, 1024, 1024, 0, 2}, {"tasks", tasks, 1024, 4096, 0, 0},
    {"pyramid", pyramid, 1536, 2560, 3, 0},   {"tree", tree, 96, 64, 0, 0},
};

static int32_t empty_handler(void *context, const struct halide_trace_event_t *event) {
    (void)context, (void)event;
    return 0;
}

static double processor_seconds(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / HL_SECOND;
}

/* Colour is 8-bit and planar; the rest is 16-bit. */
static halide_buffer_t make_buffer(halide_dimension_t *shape, int width, int height, int channels) {
    shape[0] = (halide_dimension_t){0, width, 1, 0};
    shape[1] = (halide_dimension_t){0, height, width, 0};
    shape[2] = (halide_dimension_t){0, channels, width * height, 0};
    halide_buffer_t buffer = {.host = calloc((size_t)width * (size_t)height, channels ? (size_t)channels : 2),
                              .type = {halide_type_uint, channels ? 8 : 16, 1},
                              .dimensions = channels ? 3 : 2,
                              .dim = shape};
    if (!buffer.host)
        exit(1);
    return buffer;
}

static void fill(const halide_buffer_t *input) {
    int width = input->dim[0].extent, rows = input->dim[1].extent * (input->dimensions == 3 ? input->dim[2].extent : 1);
    for (int j = 0; j < rows; j++) {
        for (int i = 0; i < width; i++) {
            int value = (i * 37 + j * 101 + i * j) % 1000;
            if (input->type.bits == 8)
                input->host[j * width + i] = (uint8_t)(value / 4);
            else
                ((uint16_t *)input->host)[j * width + i] = (uint16_t)value;
        }
    }
}

static int run(const struct workload *w, long runs, bool wait) {
    halide_dimension_t shapes[2][3];
    halide_buffer_t input = make_buffer(shapes[0], w->width + w->margin, w->height + w->margin, w->channels);
    halide_buffer_t output = make_buffer(shapes[1], w->width, w->height, w->channels);
    fill(&input);
    int failed = 0;
    for (long i = 0; i < runs && !failed && (!wait || getchar() != EOF); i++) {
        double used = processor_seconds();
        uint64_t start = hl_now();
        failed = w->run(&input, &output);
        printf("%.6f %.6f\n", (double)(hl_now() - start) / HL_SECOND, processor_seconds() - used);
        fflush(stdout);
    }
    free(input.host);
    free(output.host);
    return failed != 0;
}

int main(int argc, char **argv) {
    const char *option = argc > 3 ? argv[3] : "";
    if (strcmp(option, "empty") == 0)
        halide_set_custom_trace(empty_handler);
    for (size_t i = 0; argc > 2 && i < sizeof workloads / sizeof *workloads; i++)
        if (strcmp(argv[1], workloads[i].name) == 0)
            return run(&workloads[i], strtol(argv[2], NULL, 10), strcmp(option, "wait") == 0);
    return 2;
}
