/* What Halide's code says of its own arguments, as in HalideRuntime.h. */
#pragma once

#include "proto/trace/probe.h"

enum { HL_METADATA_VERSION = 1 };

/* halide_filter_argument_t. */
typedef struct hl_argument {
    const char *name;
    int32_t kind, dimensions;
    hl_type type;
    uint16_t lanes;
    const void *values[5]; /* Its default, limits and estimates. */
} hl_argument;

/* halide_filter_metadata_t. */
typedef struct hl_metadata {
    int32_t version, argument_count;
    const hl_argument *arguments;
    const char *target, *name;
} hl_metadata;

/* halide_buffer_t. */
typedef struct hl_buffer {
    uint64_t device;
    const void *device_interface;
    uint8_t *host;
    uint64_t flags;
    hl_type type;
    uint16_t lanes;
    int32_t dimensions;
    struct hl_dimension {
        int32_t min, extent, stride;
        uint32_t flags;
    } * dim;
    void *padding;
} hl_buffer;
