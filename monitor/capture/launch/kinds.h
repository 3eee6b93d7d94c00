/* The kinds of launch. Each has this struct as its first member. */
#pragma once

#include "monitor/capture/launch/outcome.h"
#include "monitor/capture/launch/output_notes.h"
#include "monitor/capture/process/program.h"

struct hl_launch {
    /* Returns the exit status, and frees the launch. */
    int (*finish)(hl_launch *launch);
    hl_launch_options options;
    hl_outcome outcome;
    hl_earlier *earlier; /* Outlives the launch. */
    /* Of those that go through a relay. */
    hl_order order;
    hl_source *source; /* Until it is closed. */
};

hl_launch *hl_child_start(const hl_launch_options *options, bool watched, hl_error *error);
hl_launch *hl_attachment_start(const hl_launch_options *options, hl_error *error);
/* With no relay; otherwise as hl_launch_start. */
hl_launch *hl_piped_start(const hl_launch_options *options, hl_source **source, hl_error *error);

#define HL_COPY_TEXT(array, text) snprintf(array, sizeof(array), "%s", text)

/* A run that hlive makes for its own sake. The user is told nothing of it. */
typedef struct hl_side_run {
    const hl_redirect *redirects;
    int status; /* Once it has finished: as from waitpid. */
} hl_side_run;
