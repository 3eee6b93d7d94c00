/* Which loads and stores to keep: --func and --region. Plain bytes, so that it can lie in shared memory or travel in a
 * message; whatever those bytes are, the functions stay within them. Zeroed, it keeps everything. Needs libc alone. */
#pragma once

#include "proto/base/error.h"
#include "proto/trace/event.h"

enum { HL_FILTER_GLOB_BYTES = 2048, HL_FILTER_TEXT_BYTES = 12288 };

typedef struct hl_region {
    uint32_t dims; /* The leading dimensions that are limited. */
    int32_t first[HL_MAX_DIMS], last[HL_MAX_DIMS];
} hl_region;

typedef struct hl_filter {
    char globs[HL_FILTER_GLOB_BYTES]; /* Each ends in NUL, and an empty one ends the list. */
    hl_region region;
} hl_filter;

/* A pattern with *, ? and [a-z]. It is tried on a Func's name with and without Halide's suffix, such as $2. */
bool hl_filter_add_func(hl_filter *filter, const char *glob, hl_error *error);
/* "X0:X1,Y0:Y1,...": X0 is in and X1 is out, and either may be left open. */
bool hl_filter_set_region(hl_filter *filter, const char *text, hl_error *error);
/* As options, "--func a* --region 0:8,0:8"; empty for no filter. */
void hl_filter_describe(const hl_filter *filter, char text[HL_FILTER_TEXT_BYTES]);

bool hl_filter_is_empty(const hl_filter *filter);
/* Whether they have the same patterns, in any order, and the same region. */
bool hl_filter_same(const hl_filter *a, const hl_filter *b);
/* Makes it keep all that `other` keeps too, and as little else as one filter can. */
void hl_filter_widen(hl_filter *filter, const hl_filter *other);

bool hl_region_keeps_access(const hl_region *region, const hl_event *access);
bool hl_filter_keeps_func(const hl_filter *filter, const char *name);
/* Both tests, of a load or store of the Func `name`. The shim makes them apart, to try each name only once. */
bool hl_filter_keeps(const hl_filter *filter, const char *name, const hl_event *access);

/* Whether any lane is inside. Lane i of dimension d is at coords[d * pitch + i]. */
static inline bool hl_region_keeps(const hl_region *region, const int32_t *coords, uint32_t dims, uint32_t lanes,
                                   uint32_t pitch) {
    dims = dims < region->dims ? dims : region->dims;
    for (uint32_t lane = 0; lane < lanes; lane++) {
        uint32_t d = 0;
        while (d < dims && coords[d * pitch + lane] >= region->first[d] && coords[d * pitch + lane] <= region->last[d])
            d++;
        if (d == dims)
            return true;
    }
    return false;
}
