#include "tests/e2e/programs/guest/pipelines.h"

#include <HalideRuntime.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int chain(halide_buffer_t *out);
int rows(halide_buffer_t *out);

void (*on_visit)(int x);
int size_at_exit;

int visit(int x) {
    if (on_visit)
        on_visit(x);
    return x + 100;
}

void run_pipeline(int size, int parallel) {
    int *values = calloc((size_t)size, sizeof *values);
    halide_dimension_t extent = {0, size, 1, 0};
    halide_buffer_t out = {
        .host = (uint8_t *)values, .type = {halide_type_int, 32, 1}, .dimensions = 1, .dim = &extent};
    bool right = values && (parallel ? rows(&out) : chain(&out)) == 0;
    for (int x = 0; right && x < size; x++)
        right = values[x] == 2 * (x + 100);
    free(values);
    if (!right) {
        fputs("wrong result\n", stderr);
        _exit(99);
    }
}

__attribute__((destructor)) static void run_at_exit(void) {
    if (size_at_exit)
        run_pipeline(size_at_exit, 0);
}
