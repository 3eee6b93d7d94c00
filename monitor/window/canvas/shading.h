/* How a Func's elements become colours, and the distribution of them from which ranges and histograms come.
 *
 * A range leaves out numbers that lie far from the rest, such as those computed from past an input's edge, and they
 * take the colour of that end. For a Func of more than 16,384 positions, the distribution is of a sample. */
#pragma once

#include "monitor/analysis/model/read.h"
#include "monitor/export/image/colour.h"

/* Elements x to x + width - 1 along a slice's x axis, and likewise along its y axis. */
typedef struct hl_bounds {
    int64_t x, y, width, height;
} hl_bounds;

typedef struct hl_shading {
    hl_slice slice;
    hl_mode mode; /* RGB only if the slice has several channels. */
    hl_field field;
    hl_scale scale;
    uint32_t only_thread; /* The others are greyed; 0 for none. */
    bool overlays;        /* NaN and Inf have colours of their own. */
} hl_shading;

extern const char *const hl_mode_titles[HL_MODE_COUNT];

bool hl_shading_equal(const hl_shading *a, const hl_shading *b);
/* Whether the two read the same numbers, whatever colours they give them. */
bool hl_shading_reads_alike(const hl_shading *a, const hl_shading *b);
/* Whether its numbers lie on a scale, as threads do not. */
bool hl_shading_has_scale(const hl_shading *shading);
/* The numbers that make an element's colour: up to three in RGB, else one. */
unsigned hl_shading_planes(const hl_shading *shading);
hl_slice hl_shading_plane(const hl_shading *shading, unsigned plane);
/* Colours `count` elements, whose numbers are `stride` apart from plane to plane. In place of alpha each has its place
 * on the scale, from 1 to 255, or 0 if it is untouched. */
void hl_shading_colours(const hl_shading *shading, const double *numbers, const bool *touched, size_t count,
                        size_t stride, hl_colour *colours);

/* The finite numbers of the touched elements: all of a small Func's, and a spread of a large one's. */
typedef struct hl_distribution {
    HL_ARRAY(double) planes[3];
    bool sampled;
} hl_distribution;

void hl_distribution_take(hl_distribution *distribution, const hl_func *func, const hl_shading *shading,
                          hl_bounds bounds);
void hl_distribution_fini(hl_distribution *distribution);

typedef struct hl_limits {
    double low, high;
    bool known;
    bool cut_low, cut_high; /* Some numbers lie beyond. */
} hl_limits;

/* A round range for the distribution's numbers, which if `robust` leaves out those that lie far from the rest. */
hl_limits hl_distribution_limits(const hl_distribution *distribution, const hl_func *func, const hl_shading *shading,
                                 bool robust);
