/* Finds the Halide of the active Python environment, for the commands that bring a program of their own. */
#pragma once

#include "proto/base/error.h"

typedef struct hl_python {
    char *interpreter;
    char *package; /* The folder of its `halide` package. NULL where that is a lone module, as Debian's 14 is. */
} hl_python;

/* Takes the first of these that has Halide: VIRTUAL_ENV, the environment that hlive is installed in, and python3 on
 * the PATH. False if none has. */
bool hl_python_find(hl_python *python);
/* The same for one environment, named by its own folder or a folder in its site-packages. */
bool hl_python_find_in(hl_python *python, const char *folder);
void hl_python_fini(hl_python *python);
