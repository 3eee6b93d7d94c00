#include "monitor/pipeline/viz/tags.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char FUNC_TAG[] = "htv_func_config:", FRAME_TAG[] = "htv_global_config:";

/* The first fault stays in `error`, so that a row of fields is read with one check. */
typedef struct reader {
    const char *tag, *at;
    hl_error *error;
    bool failed;
} reader;

static size_t next_word(reader *in) {
    in->at += strspn(in->at, " ");
    return strcspn(in->at, " ");
}

static void reject(reader *in, const char *field) {
    if (!in->failed)
        hl_fail(in->error, "column %zu: %s %s", (size_t)(in->at - in->tag) + 1, field,
                *in->at ? "is not a number in its range" : "is missing");
    in->failed = true;
}

static double real(reader *in, const char *field, double min, double max) {
    size_t length = next_word(in);
    char *end;
    double value = strtod(in->at, &end);
    if (length == 0 || end != in->at + length || !(value >= min && value <= max)) {
        reject(in, field);
        return 0;
    }
    in->at = end;
    return value;
}

static int integer(reader *in, const char *field, int min, int max) {
    return (int)real(in, field, min, max);
}

static hl_viz_point point(reader *in, const char *field, int min, int max) {
    int x = integer(in, field, min, max);
    return (hl_viz_point){x, integer(in, field, min, max)};
}

/* An end of the range of values; HalideTraceViz takes any word that is no number as unset. */
static double limit(reader *in, const char *field) {
    size_t length = next_word(in);
    if (length == 0)
        reject(in, field);
    char *end;
    double value = strtod(in->at, &end);
    in->at += length;
    return end == in->at && isfinite(value) ? value : NAN;
}

static uint32_t color(reader *in) {
    uint32_t value = (uint32_t)real(in, "the colour of uninitialized memory", 0, UINT32_MAX);
    return value >> 24 ? HL_VIZ_NO_COLOR : value;
}

static hl_viz_label label(reader *in) {
    size_t length = next_word(in);
    char *text = hl_alloc(length + 1, 1), *to = text;
    for (const char *end = in->at + length; in->at < end; to++) {
        bool space = strncmp(in->at, "\\x20", 4) == 0;
        *to = *(space ? " " : in->at);
        in->at += space ? 4 : 1;
    }
    hl_viz_point offset = point(in, "a label's position", -HL_VIZ_MAX_PIXELS, HL_VIZ_MAX_PIXELS);
    integer(in, "a label's fade", INT_MIN, INT_MAX);
    real(in, "a label's scale", -DBL_MAX, DBL_MAX);
    return (hl_viz_label){text, offset};
}

void hl_viz_func_init(hl_viz_func *func) {
    *func = (hl_viz_func){.zoom = -1, .position = {INT_MIN, INT_MIN}, .color_dim = -2, .min = NAN, .max = NAN};
    func->uninitialized = HL_VIZ_NO_COLOR;
}

void hl_viz_func_fini(hl_viz_func *func) {
    for (size_t i = 0; i < func->labels.count; i++)
        free(func->labels.items[i].text);
    free(func->labels.items);
}

void hl_viz_frame_init(hl_viz_frame *frame) {
    *frame = (hl_viz_frame){.grid = {-1, -1}, .padding = {32, 32}, .uninitialized = HL_VIZ_NO_COLOR};
}

bool hl_viz_is_func_tag(const char *tag) {
    return strncmp(tag, FUNC_TAG, strlen(FUNC_TAG)) == 0;
}

bool hl_viz_is_frame_tag(const char *tag) {
    return strncmp(tag, FRAME_TAG, strlen(FRAME_TAG)) == 0;
}

/* Leaves in `from` the labels that are no longer wanted. */
static void merge(hl_viz_func *func, hl_viz_func *from, int blank) {
    func->zoom = from->zoom > 0 ? from->zoom : func->zoom;
    func->position.x = from->position.x != INT_MIN ? from->position.x : func->position.x;
    func->position.y = from->position.y != INT_MIN ? from->position.y : func->position.y;
    if (from->stride_count > 0) {
        func->stride_count = from->stride_count;
        memcpy(func->strides, from->strides, sizeof func->strides);
    }
    func->color_dim = from->color_dim >= -1 ? from->color_dim : func->color_dim;
    func->min = isnan(from->min) ? func->min : from->min;
    func->max = isnan(from->max) ? func->max : from->max;
    func->blank_at_end = blank >= 0 ? blank > 0 : func->blank_at_end;
    func->uninitialized = from->uninitialized != HL_VIZ_NO_COLOR ? from->uninitialized : func->uninitialized;
    if (from->labels.count > 0) {
        hl_viz_func old = *func;
        func->labels = from->labels;
        from->labels = old.labels;
    }
}

bool hl_viz_read_func(hl_viz_func *func, const char *tag, hl_error *error) {
    reader in = {.tag = tag, .at = tag + strlen(FUNC_TAG), .error = error};
    hl_viz_func read;
    hl_viz_func_init(&read);
    read.zoom = real(&in, "the zoom", -DBL_MAX, HL_VIZ_MAX_PIXELS);
    point(&in, "a cost", INT_MIN, INT_MAX);
    read.position = point(&in, "the position", INT_MIN, INT_MAX);
    read.stride_count = integer(&in, "the number of strides", 0, HL_MAX_DIMS);
    for (int i = 0; i < read.stride_count; i++)
        read.strides[i] = point(&in, "a stride", -HL_VIZ_MAX_PIXELS, HL_VIZ_MAX_PIXELS);
    read.color_dim = integer(&in, "the colour dimension", -2, HL_MAX_DIMS - 1);
    read.min = limit(&in, "the minimum");
    read.max = limit(&in, "the maximum");
    for (int count = integer(&in, "the number of labels", 0, HL_VIZ_MAX_LABELS); count > 0 && !in.failed; count--)
        HL_PUSH(read.labels, label(&in));
    int blank = integer(&in, "the blanking", INT_MIN, INT_MAX);
    read.uninitialized = color(&in);
    if (!in.failed)
        merge(func, &read, blank);
    hl_viz_func_fini(&read);
    return !in.failed;
}

bool hl_viz_read_frame(hl_viz_frame *frame, const char *tag, hl_error *error) {
    reader in = {.tag = tag, .at = tag + strlen(FRAME_TAG), .error = error};
    hl_viz_frame read;
    read.size = point(&in, "the frame's size", 16, HL_VIZ_MAX_PIXELS);
    point(&in, "a decay", INT_MIN, INT_MAX);
    read.hold_frames = integer(&in, "the number of frames to hold", 0, INT_MAX);
    read.timestep = integer(&in, "the time step", 1, INT_MAX);
    read.auto_layout = integer(&in, "the automatic layout", 0, 1);
    read.grid = point(&in, "the grid", -1, HL_VIZ_MAX_PIXELS);
    read.padding = point(&in, "the padding", 0, HL_VIZ_MAX_PIXELS);
    read.uninitialized = color(&in);
    if (!in.failed)
        *frame = read;
    return !in.failed;
}
