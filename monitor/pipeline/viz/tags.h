/* HalideTraceViz's layout tags, which a pipeline adds with Func::add_trace_tag. A field that a tag leaves unset keeps
 * the value that it had, so several tags add up. */
#pragma once

#include "proto/base/alloc.h"
#include "proto/trace/event.h"

enum { HL_VIZ_MAX_LABELS = 64, HL_VIZ_MAX_PIXELS = 16384 };

#define HL_VIZ_NO_COLOR UINT32_MAX
#define HL_VIZ_CHECKERBOARD UINT32_C(0x010101)

typedef struct hl_viz_point {
    int x, y;
} hl_viz_point;

typedef struct hl_viz_label {
    char *text;
    hl_viz_point offset; /* From the Func's position, to the left end of the text's baseline. */
} hl_viz_label;

typedef struct hl_viz_func {
    double zoom;           /* Pixels an element; negative if unset. */
    hl_viz_point position; /* Of the element (0, 0); each INT_MIN if unset. */
    int stride_count;
    hl_viz_point strides[HL_MAX_DIMS]; /* How far each dimension moves an element, in units of `zoom`. */
    int color_dim;                     /* -1 for gray, -2 if unset. */
    double min, max;                   /* Black and white; NaN if unset. */
    HL_ARRAY(hl_viz_label) labels;
    bool blank_at_end;      /* Of each realization. */
    uint32_t uninitialized; /* 0xBBGGRR, HL_VIZ_CHECKERBOARD or HL_VIZ_NO_COLOR. */
} hl_viz_func;

typedef struct hl_viz_frame {
    hl_viz_point size; /* 0 if there was no tag. */
    int hold_frames;   /* After the last event. */
    int timestep;      /* Stored elements a frame. */
    hl_viz_point grid; /* Columns and rows for the Funcs that have no position; each -1 if unset. */
    hl_viz_point padding;
    bool auto_layout;
    uint32_t uninitialized;
} hl_viz_frame;

void hl_viz_func_init(hl_viz_func *func);
void hl_viz_func_fini(hl_viz_func *func);
void hl_viz_frame_init(hl_viz_frame *frame);

bool hl_viz_is_func_tag(const char *tag);
bool hl_viz_is_frame_tag(const char *tag);
/* A malformed tag changes nothing, and gets a message that names the field and its column. */
bool hl_viz_read_func(hl_viz_func *func, const char *tag, hl_error *error);
bool hl_viz_read_frame(hl_viz_frame *frame, const char *tag, hl_error *error);
