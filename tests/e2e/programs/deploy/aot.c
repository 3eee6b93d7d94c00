/* The steps, with pipelines compiled ahead of time. */
#include "deploy.h"

#include <HalideRuntime.h>
#include <string.h>

int blur(halide_buffer_t *out);
int untraced(halide_buffer_t *out);
int staged(halide_buffer_t *out);
const struct halide_filter_metadata_t *untraced_metadata(void);

static bool run(const char *name, int (*pipeline)(halide_buffer_t *)) {
    int32_t values[SIZE * SIZE];
    halide_dimension_t dims[2] = {{0, SIZE, 1, 0}, {0, SIZE, SIZE, 0}};
    halide_buffer_t out = {.host = (uint8_t *)values, .dimensions = 2, .dim = dims};
    out.type = untraced_metadata()->arguments[0].type; /* Its fields differ between versions. */
    if (pipeline(&out))
        return false;
    print_sum(name, values);
    return true;
}

#ifdef OVERRIDE_TRACE
int32_t halide_trace(void *context, const struct halide_trace_event_t *event) {
    return own_trace(context, event);
}
#endif

bool deploy_step(const char *step) {
    if (strcmp(step, "blur") == 0)
        return run(step, blur);
    if (strcmp(step, "untraced") == 0)
        return run(step, untraced);
    if (strcmp(step, "async") == 0)
        return run(step, staged);
#ifndef NO_SETTERS
    if (strcmp(step, "own-trace") == 0)
        return halide_set_custom_trace(own_trace) == halide_default_trace;
    if (strcmp(step, "own-task") == 0)
        return halide_set_custom_do_task(own_task) == halide_default_do_task;
    if (strcmp(step, "own-pool") == 0)
        return halide_set_custom_do_par_for(own_pool) == halide_default_do_par_for;
#endif
    return own_step(step);
}
