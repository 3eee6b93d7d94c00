/* Halide's build phases: from a generator's source, to the generator, to a pipeline, to a program that runs it.
 * What these return belongs to the build cache; NULL is a failure. */
#pragma once

#include "monitor/capture/gen/build_cache.h"
#include "monitor/capture/gen/halide.h"

typedef struct hl_build {
    hl_build_cache cache;
    hl_halide halide;
    hl_words generator; /* The command: an executable, or Python on the source. */
    const char *name;   /* Which of its generators; the caller sets this and the next two. */
    const char *target;
    hl_words parameters;
    const char *preprocessed; /* The C++ source, also if it did not compile; or NULL. */

    hl_words compiler; /* With the user's flags. */
    hl_words pictures; /* The flags for the picture libraries that are installed. */
    const char *runner_object, *stamp;
} hl_build;

/* Compiles the source, unless it is Python. `halide` is a prefix, or NULL. Call hl_build_fini whatever this returns. */
bool hl_build_init(hl_build *build, const char *source, const char *halide, hl_error *error);
void hl_build_fini(hl_build *build);

/* The generators' names, one a line. */
const char *hl_build_names(hl_build *build, hl_error *error);
/* The generator's parameters, one a line, as "  NAME: TYPE, default VALUE". */
const char *hl_build_parameters(hl_build *build, hl_error *error);
/* The path of the untraced pipeline's .stmt. */
const char *hl_build_stmt(hl_build *build, hl_error *error);
/* The path of a program that runs the pipeline, compiled with these features ("-a-b", or ""). */
const char *hl_build_runner(hl_build *build, const char *features, hl_error *error);
/* Adds to `command` what makes the generator write the outputs `emit` into the scratch folder. */
bool hl_build_generator_command(hl_build *build, const char *emit, const char *features, hl_words *command,
                                hl_error *error);

/* The path of hlive-trial.so for a Halide, which needs no generator. The caller frees it. */
char *hl_build_trial_part(const hl_halide *halide, bool has_old_strings, hl_error *error);
