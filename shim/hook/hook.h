/* Finds each Halide runtime in the process, now and as libraries are opened, and leads its trace events and tasks
 * through the handler. The program's own handlers go on being called, and their ids stay theirs.
 *
 * The hooks own the shim's start: the loader can call them before any constructor has run, and of several copies of
 * the shim in one process only the first starts. Nothing is ever unhooked. */
#pragma once

#include <stdbool.h>

/* Exported, for whoever loads the shim late: `hlive attach` and the Python module. Loading it already hooks every
 * compiled-in runtime and every pipeline compiled from then on; this adds the JIT pipelines compiled before. It may
 * wait for a compilation on another thread, so it must not be called from a constructor. Returns whether any Halide
 * has been found. */
__attribute__((visibility("default"))) bool hlive_hook(void);
