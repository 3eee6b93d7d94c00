/* Where a Halide is installed. */
#pragma once

#include "proto/error.h"

typedef struct hl_halide {
    char *include; /* The folder of Halide.h. */
    char *tools;   /* The folder of halide_image_io.h. */
    char *library; /* libHalide itself. */
    char *plugins; /* The folder of the autoschedulers. */
} hl_halide;

/* Looks under `prefix`, or, if that is NULL, under Halide_ROOT and the system's prefixes. */
bool hl_halide_find(hl_halide *halide, const char *prefix, hl_error *error);
void hl_halide_fini(hl_halide *halide);
