/* Picking a Func by its name, as a .stmt, a profile or the samples know it. The model has it only if it was traced. */
#pragma once

#include "monitor/window/app/app.h"

/* The model's Func of that name, allowing for Halide's suffixes; or -1. `pipeline` may be NULL. */
int hl_find_func(const hl_app *app, const char *pipeline, const char *name);
/* Picks that Func and reveals it, or just its name if the model has none. */
void hl_pick_named(hl_app *app, const char *pipeline, const char *name);
/* Halide's name for the picked Func, and for its pipeline; or NULL. */
const char *hl_picked_name(const hl_app *app);
const char *hl_picked_pipeline(const hl_app *app);
/* Picks a place of a loop nest, and its Func. `at` has indices into the app's `all_times`; its `func` is not read. */
void hl_pick_place(hl_app *app, hl_attribution at);
