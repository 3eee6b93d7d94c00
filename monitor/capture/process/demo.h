/* The demo's schedules, and the program that runs them. There are two such programs, for users who have Halide only for
 * Python or only for C++: examples/hlive-demo.py and examples/demo.cpp. Both take SCHEDULE WIDTHxHEIGHT [--time]. */
#pragma once

#include "proto/base/error.h"

typedef struct hl_demo_schedule {
    const char *name, *summary;
    const char *size; /* The default. */
} hl_demo_schedule;

/* The first is the default, and the last has no name. */
extern const hl_demo_schedule hl_demo_schedules[];

typedef struct hl_demo {
    char *interpreter; /* NULL for the compiled program. */
    char *program;
} hl_demo;

/* Picks the program for the Halide that is installed. */
bool hl_demo_find(hl_demo *demo, hl_error *error);
void hl_demo_fini(hl_demo *demo);
