#include "monitor/capture/process/demo.h"

#include "monitor/capture/process/python.h"
#include "monitor/parts.h"
#include "proto/base/alloc.h"

#include <stdlib.h>

#define SMALL "192x128"

const hl_demo_schedule hl_demo_schedules[] = {
    {"parallel", "strips of rows on all cores, with vectors and a sliding window (the default)", SMALL},
    {"inline", "no schedule: blur_x is worked out again for every use", SMALL},
    {"root", "all of blur_x, then all of blur_y", SMALL},
    {"sliding", "each row of blur_x just before blur_y needs it", SMALL},
    {"tiled", "tiles of 32x32, each with its own piece of blur_x", SMALL},
    {"root-parallel", "as root, with vectors and on all cores", SMALL},
    {"auto", "what Halide's Adams2019 autoscheduler makes of the blur", SMALL},
    {"pyramid", "another pipeline: contrast enhancement on an eight-level pyramid", "384x256"},
    {0},
};

/* A package from pip is the Halide that the user chose, and brings NumPy. Debian's module does not, and is the same
 * Halide as the compiled program's, so it comes last. */
bool hl_demo_find(hl_demo *demo, hl_error *error) {
    *demo = (hl_demo){0};
    hl_python python;
    bool has_python = hl_python_find(&python);
    hl_error absent;
    if (!python.package)
        demo->program = hl_find_part("hlive-demo", &absent);
    if (!demo->program && !has_python)
        hl_fail(error, "the demo needs Halide, and the active Python environment has none: pip install halide");
    else if (!demo->program && (demo->program = hl_find_part("hlive-demo.py", error)))
        demo->interpreter = hl_strdup(python.interpreter);
    hl_python_fini(&python);
    return demo->program;
}

void hl_demo_fini(hl_demo *demo) {
    free(demo->interpreter);
    free(demo->program);
}
