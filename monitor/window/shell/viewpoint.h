/* Where the user is in one version of a program, in terms that hold in another: the selection by name, and the cursor
 * and the timeline's zoom as shares of the picked run, or else of all runs. The canvas is remember.h's. */
#pragma once

#include "monitor/window/app/app.h"

/* Empty when zeroed. */
typedef struct hl_viewpoint {
    enum { HL_VIEWPOINT_NONE, HL_VIEWPOINT_READING, HL_VIEWPOINT_SEEKING, HL_VIEWPOINT_AWAITING_FUNC } stage;
    bool untraced, playing, zoomed, has_run, has_element, shows_assembly;
    bool is_first_view; /* The timeline is as it opened, so the next version opens its own way too. */
    int panel, axis, run_pipeline;
    uint64_t run_number;
    double cursor, from, to;
    char *func, *pipeline, *place;
    hl_address element;
    uint64_t pick_count;
} hl_viewpoint;

/* Within a frame. One that has yet to be returned to stays as it is. */
void hl_viewpoint_take(hl_viewpoint *viewpoint, const hl_app *app);
/* In each frame of the next version, until that has been read and has what was picked. */
void hl_viewpoint_return(hl_viewpoint *viewpoint, hl_app *app);
void hl_viewpoint_fini(hl_viewpoint *viewpoint);
