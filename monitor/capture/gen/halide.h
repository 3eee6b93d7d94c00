/* Where a Halide is installed. */
#pragma once

#include "proto/base/error.h"

typedef struct hl_halide {
    char *include; /* The folder of Halide.h. */
    char *tools;   /* The folder of halide_image_io.h. */
    char *library; /* libHalide itself. */
    char *plugins; /* The folder of the autoschedulers. */
    char *python;  /* For Python generators: the interpreter that imports it. Otherwise NULL. */
} hl_halide;

/* Looks under `prefix`, which may be a virtual environment. If that is NULL, it looks under Halide_ROOT, in the active
 * Python environment and under the system's prefixes. */
bool hl_halide_find(hl_halide *halide, const char *prefix, hl_error *error);
/* The same for a Halide that has Python generators, which only a Python environment can hold. */
bool hl_halide_find_for_python(hl_halide *halide, const char *prefix, hl_error *error);
/* Finds what was installed with this very libHalide. Its `tools` are its `include`. */
bool hl_halide_find_for_library(hl_halide *halide, const char *library, hl_error *error);
void hl_halide_fini(hl_halide *halide);
