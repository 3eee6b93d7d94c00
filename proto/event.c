#include "proto/event.h"

#include <string.h>

const char *hl_kind_name(unsigned kind) {
    static const char *const names[HL_KIND_COUNT] = {
        "load",
        "store",
        "begin_realization",
        "end_realization",
        "produce",
        "end_produce",
        "consume",
        "end_consume",
        "begin_pipeline",
        "end_pipeline",
        "tag",
        "begin_parallel_task",
        "end_parallel_task",
        "gap",
        "mark",
        "note",
    };
    return kind < HL_KIND_COUNT ? names[kind] : "unknown";
}

bool hl_event_is_row(const hl_event *access) {
    size_t lanes = access->lanes;
    int32_t differences = !access->dims;
    for (size_t d = 1; d < access->dims; d++) {
        const int32_t *coords = access->coords + d * lanes;
        if (access->strides)
            differences |= access->strides[d];
        else
            differences |= memcmp(coords, coords + 1, (lanes - 1) * sizeof *coords);
    }
    return !differences;
}
