/* The distributions and ranges of shading.h. */
#include "monitor/window/canvas/shading.h"
#include "proto/trace/value.h"

#include <math.h>
#include <stdlib.h>

enum { WHOLE_LIMIT = 1 << 14, TILES_SAMPLED = 192, RUN = 1024, SORTED = 768 };

/* A number is garbage if it lies this many times the bulk's width outside the bulk: all but 2% at each end. */
#define FENCE 3.0
/* Where the bulk is this many times as wide as its densest 60%, the fences go around that instead. */
#define SPREAD 64.0

static void read_run(hl_distribution *distribution, const hl_func *func, const hl_shading *shading, hl_area area) {
    double numbers[RUN];
    bool touched[RUN];
    size_t count = (size_t)area.width * area.height;
    for (unsigned plane = 0; plane < hl_shading_planes(shading); plane++) {
        hl_slice slice = hl_shading_plane(shading, plane);
        hl_func_read(func, &slice, shading->field, area, numbers, touched);
        HL_RESERVE(distribution->planes[plane], distribution->planes[plane].count + count);
        for (size_t i = 0; i < count; i++)
            if (touched[i] && isfinite(numbers[i]))
                distribution->planes[plane].items[distribution->planes[plane].count++] = numbers[i];
    }
}

static void read_all(hl_distribution *distribution, const hl_func *func, const hl_shading *shading, hl_bounds bounds) {
    int64_t rows = HL_MAX(1, RUN / bounds.width);
    for (int64_t y = 0; y < bounds.height; y += rows)
        for (int64_t x = 0; x < bounds.width; x += RUN)
            read_run(distribution, func, shading,
                     (hl_area){bounds.x + x, bounds.y + y, (uint32_t)HL_MIN(RUN, bounds.width - x),
                               (uint32_t)HL_MIN(rows, bounds.height - y), 1});
}

/* The part of a sparse tile's area that has its elements. */
static hl_area area_in_use(const hl_tiles *tiles, const hl_tile *tile, const hl_slice *slice) {
    int64_t x0 = INT64_MAX, y0 = INT64_MAX, x1 = INT64_MIN, y1 = INT64_MIN;
    for (uint32_t cell = 0; cell < tile->cells; cell++) {
        int32_t coords[HL_MAX_DIMS];
        hl_tile_coords(tiles, tile, cell, coords);
        int64_t x = slice->x_axis < 0 ? 0 : coords[slice->x_axis], y = slice->y_axis < 0 ? 0 : coords[slice->y_axis];
        x0 = HL_MIN(x0, x), x1 = HL_MAX(x1, x), y0 = HL_MIN(y0, y), y1 = HL_MAX(y1, y);
    }
    return (hl_area){x0, y0, (uint32_t)(x1 - x0 + 1), (uint32_t)(y1 - y0 + 1), 1};
}

void hl_distribution_take(hl_distribution *distribution, const hl_func *func, const hl_shading *shading,
                          hl_bounds bounds) {
    for (size_t plane = 0; plane < HL_COUNT(distribution->planes); plane++)
        distribution->planes[plane].count = 0;
    distribution->sampled = false;
    if (shading->slice.part >= func->parts.count)
        return;
    if ((double)bounds.width * (double)bounds.height <= WHOLE_LIMIT) {
        read_all(distribution, func, shading, bounds);
        return;
    }
    const hl_tiles *tiles = &func->parts.items[shading->slice.part]->tiles;
    size_t count = tiles->all.count, stride = count / TILES_SAMPLED + 1;
    for (size_t i = 0; i < count; i += stride) {
        /* Random tiles and rows, since a regular pattern could fall in step with the schedule's. */
        uint64_t random = hl_mix(i + 1);
        hl_area area;
        size_t at = i + random % stride, end = HL_MIN(count, at + 64);
        while (at < end && !hl_tile_area(func, &shading->slice, tiles->all.items[at], &area))
            at++;
        if (at >= end)
            continue;
        const hl_tile *tile = tiles->all.items[at];
        if (!tile->dense && tile->cells && !tiles->coarseness)
            area = area_in_use(tiles, tile, &shading->slice);
        if (tile->dense && count > 16) {
            uint32_t rows = HL_MIN(area.height, HL_MAX(1, (uint32_t)(TILES_SAMPLED / count) + 1));
            area.y += (int64_t)((random >> 32) % (area.height - rows + 1));
            area.height = rows;
            distribution->sampled = true;
        }
        distribution->sampled |= stride > 1 || at > i;
        read_all(distribution, func, shading, (hl_bounds){area.x, area.y, area.width, area.height});
    }
}

void hl_distribution_fini(hl_distribution *distribution) {
    for (size_t plane = 0; plane < HL_COUNT(distribution->planes); plane++)
        free(distribution->planes[plane].items);
}

static int compare_numbers(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The limits past which a number is garbage, if there are any. A bulk within `least_width` is all data. */
static void find_fences(const hl_distribution *distribution, double least_width, double *low, double *high) {
    double some[SORTED];
    size_t count = 0;
    for (size_t plane = 0; plane < HL_COUNT(distribution->planes); plane++) {
        size_t have = distribution->planes[plane].count, wanted = HL_MIN(have, SORTED / HL_COUNT(distribution->planes));
        for (size_t i = 0; i < wanted; i++)
            some[count++] = distribution->planes[plane].items[wanted == have ? i : hl_mix(i + 1) % have];
    }

    if (count < 16)
        return;
    qsort(some, count, sizeof *some, compare_numbers);
    size_t few = HL_MAX(2, count / 50);
    double width = some[count - 1 - few] - some[few];
    if (width > 0) {
        *low = some[few] - FENCE * width;
        *high = some[count - 1 - few] + FENCE * width;
    }
    /* Computing past the edge of an input can fill a third of a Func with garbage, far more widely spread. */
    size_t most = count * 3 / 5, first = 0;
    for (size_t i = 1; i + most < count; i++)
        if (some[i + most] - some[i] < some[first + most] - some[first])
            first = i;
    double core = some[first + most] - some[first];
    if (count >= 100 && core > 0 && width > SPREAD * core && width > least_width) {
        *low = some[first] - FENCE * core;
        *high = some[first + most] + FENCE * core;
    }
}

/* Round limits read better, and change seldom while a Func fills in. */
static void round_out(hl_limits *limits, bool whole, bool values) {
    if (limits->low > 0 && limits->low <= limits->high / 2)
        limits->low = 0;
    double width = limits->high - limits->low, all_ones = exp2(ceil(log2(limits->high + 1))) - 1;
    if (whole && values && limits->low == 0 && limits->high > 31 && limits->high > 0.7 * all_ones) {
        limits->high = all_ones;
        return;
    }
    if (!(width > 0) || !isfinite(width) || (whole && width <= 50))
        return;
    double unit = pow(10, floor(log10(width)));
    unit /= width < 2 * unit ? 5 : width < 5 * unit ? 2 : 1;
    if (unit > 1e-300) {
        limits->low = floor(limits->low / unit) * unit;
        limits->high = ceil(limits->high / unit) * unit;
    }
}

hl_limits hl_distribution_limits(const hl_distribution *distribution, const hl_func *func, const hl_shading *shading,
                                 bool robust) {
    double low_fence = -INFINITY, high_fence = INFINITY, least = INFINITY, most = -INFINITY;
    if (shading->slice.part >= func->parts.count)
        return (hl_limits){.high = 1};
    const hl_part *part = func->parts.items[shading->slice.part];
    bool values = shading->field == HL_FIELD_VALUE, whole = !values || !hl_type_is_float(part->type);
    if (robust)
        find_fences(distribution, !values ? INFINITY : whole ? 255 : 0, &low_fence, &high_fence);
    hl_limits limits = {.low = INFINITY, .high = -INFINITY};
    for (size_t plane = 0; plane < HL_COUNT(distribution->planes); plane++) {
        for (size_t i = 0; i < distribution->planes[plane].count; i++) {
            double number = distribution->planes[plane].items[i];
            least = HL_MIN(least, number);
            most = HL_MAX(most, number);
            if (number >= low_fence && number <= high_fence) {
                limits.low = HL_MIN(limits.low, number);
                limits.high = HL_MAX(limits.high, number);
            }
        }
    }
    if (limits.low > limits.high)
        return (hl_limits){.high = 1};
    hl_sample low, high;
    if (values && hl_part_range(part, &low, &high)) {
        least = hl_value_double(low.type, low.bits);
        most = hl_value_double(high.type, high.bits);
        limits.low = least >= low_fence ? least : limits.low;
        limits.high = most <= high_fence ? most : limits.high;
    } else if (!values) {
        limits.low = 0;
        limits.high = fmax(limits.high, 1);
    }
    if (limits.low == limits.high) {
        limits.low = fmin(limits.low, 0);
        limits.high = limits.high == 0 ? 1 : fmax(limits.high, 0);
    }
    round_out(&limits, whole, values);
    limits.known = true;
    limits.cut_low = least < limits.low;
    limits.cut_high = most > limits.high;
    return limits;
}
