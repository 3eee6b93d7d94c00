/* Writes one part of one Func, in one mode, as a file of `hlive snapshot`. */
#pragma once

#include "monitor/analysis/model/read.h"
#include "proto/trace/stream.h"

typedef enum hl_shot_format { HL_SHOT_NPY, HL_SHOT_JSON, HL_SHOT_PNG } hl_shot_format;
/* "npy", "json", "png", then NULL. */
extern const char *const hl_shot_formats[];

typedef struct hl_shot {
    const hl_stream *stream;
    const hl_func *func;
    size_t part;
    hl_mode mode;
    hl_shot_format format;
} hl_shot;

/* Whether the elements are close enough together for an array or picture of their bounds to make sense. */
bool hl_shot_fits(const hl_shot *shot);
/* Needs hl_shot_fits. */
bool hl_shot_write(const hl_shot *shot, const char *path, hl_error *error);
/* For any Func: a JSON array of {coords, value}, of the elements that were touched. */
bool hl_shot_write_points(const hl_shot *shot, const char *path, hl_error *error);
