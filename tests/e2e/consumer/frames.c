/* Runs three frames, of which the second is not to be recorded. */
#include "gamma_curve.h"

#include <HalideRuntime.h>
#include <hlive.h>

static int run_frame(void) {
    float in[6] = {0}, out[6];
    halide_dimension_t shape[] = {{0, 3, 1, 0}, {0, 2, 3, 0}};
    halide_buffer_t input = {.host = (uint8_t *)in, .type = {halide_type_float, 32, 1}, .dimensions = 2, .dim = shape};
    halide_buffer_t output = input;
    output.host = (uint8_t *)out;
    return gamma_curve(&input, 2, &output);
}

int main(void) {
    int failed = run_frame();
    hlive_pause();
    failed |= run_frame();
    hlive_resume();
    hlive_mark("frame 3");
    return failed | run_frame();
}
