/* Calls the pipelines of generate.py, each first as a bounds query. Usage: main RUNS, or main SECONDSs of processor
 * time. A second argument has it say when it has begun, and go on until its input ends. */
#include <HalideRuntime.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SIZE = 256 };

int weigh(int8_t, uint16_t, float, bool, int64_t, int64_t, int64_t, double, double, double, double, double, double,
          double, double, double, halide_buffer_t *picture, halide_buffer_t *out);
int serial(halide_buffer_t *out);
int lean(halide_buffer_t *out);
int mangled(halide_buffer_t *out) __asm__("_ZN5space7mangledEP15halide_buffer_t");

#ifdef OWN_ALLOCATOR
void *halide_malloc(void *context, size_t size) {
    return halide_default_malloc(context, size);
}

void halide_free(void *context, void *block) {
    halide_default_free(context, block);
}
#endif

static halide_buffer_t buffer(float *values, halide_dimension_t dims[2], int width) {
    dims[0] = (halide_dimension_t){0, width, 1, 0};
    dims[1] = (halide_dimension_t){0, SIZE, width, 0};
    return (halide_buffer_t){
        .host = (uint8_t *)values, .type = {halide_type_float, 32, 1}, .dimensions = 2, .dim = dims};
}

static int call_weigh(halide_buffer_t *picture, halide_buffer_t *out) {
    return weigh(-3, 60000, 0.5F, true, 5, -6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, picture, out);
}

int main(int argc, char **argv) {
    static float in[SIZE * (SIZE + 1)] = {4, 9}, values[SIZE * SIZE];
    halide_dimension_t dims[3][2];
    halide_buffer_t picture = buffer(in, dims[0], SIZE + 1), out = buffer(values, dims[1], SIZE);
    halide_buffer_t query = buffer(NULL, dims[2], SIZE);
#ifdef ONLY_LEAN
    return lean(&out);
#endif
    if (serial(&query) || lean(&query) || mangled(&query) || call_weigh(&query, &out) ||
        query.dim[0].extent != SIZE + 1 || serial(&out) || lean(&out) || mangled(&out))
        return 1;
    char *unit;
    double amount = strtod(argv[1], &unit);
    for (int runs = 0; argc > 2 ? !poll(&(struct pollfd){0, POLLIN, 0}, 1, 1)
                       : *unit  ? (double)clock() < amount * CLOCKS_PER_SEC
                                : runs < amount;
         runs++) {
        if (call_weigh(&picture, &out))
            return 1;
        if (argc > 2 && !runs && (puts("begun") < 0 || fflush(stdout)))
            return 1;
    }
    printf("%.1f\n", values[0]);
    return 0;
}
