#include "monitor/window/canvas/shading.h"

#include <math.h>
#include <string.h>

#define OTHER_THREAD 0xff30343cU

const char *const hl_mode_titles[HL_MODE_COUNT] = {
    "Grayscale",       "RGB",    "Store frequency", "Load frequency", "Redundant stores", "Reuse distance",
    "Thread coverage", "Unused",
};

bool hl_shading_reads_alike(const hl_shading *a, const hl_shading *b) {
    const hl_slice *p = &a->slice, *q = &b->slice;
    return a->mode == b->mode && a->field == b->field && p->part == q->part && p->x_axis == q->x_axis &&
           p->y_axis == q->y_axis && p->channel_axis == q->channel_axis && p->channels == q->channels &&
           memcmp(p->at, q->at, sizeof p->at) == 0;
}

bool hl_shading_equal(const hl_shading *a, const hl_shading *b) {
    return hl_shading_reads_alike(a, b) && a->scale.low == b->scale.low && a->scale.high == b->scale.high &&
           a->scale.log == b->scale.log && a->only_thread == b->only_thread && a->overlays == b->overlays;
}

bool hl_shading_has_scale(const hl_shading *shading) {
    return shading->mode != HL_MODE_THREAD_COVERAGE && shading->mode != HL_MODE_UNUSED;
}

unsigned hl_shading_planes(const hl_shading *shading) {
    return shading->mode == HL_MODE_RGB ? HL_MIN(shading->slice.channels, 3) : 1;
}

hl_slice hl_shading_plane(const hl_shading *shading, unsigned plane) {
    hl_slice slice = shading->slice;
    if (shading->mode == HL_MODE_RGB) {
        slice.at[slice.channel_axis] = (int32_t)((uint32_t)slice.at[slice.channel_axis] + plane);
        slice.channels = 1;
    }
    return slice;
}

/* From 0 to 255. `factor` is 0 unless the scale is linear and has some width. */
static uint32_t level_of(hl_scale scale, double factor, double number) {
    double level = factor > 0 ? (number - scale.low) * factor : 255 * hl_scale_fraction(scale, number);
    return level >= 255 ? 255 : level > 0 ? (uint32_t)(level + 0.5) : 0;
}

static hl_colour heat_of(uint32_t level) {
    static hl_colour table[256];
    if (!table[level])
        table[level] = hl_colour_heat(level / 255.0);
    return table[level];
}

static hl_colour with_level(hl_colour colour, uint32_t level) {
    return (colour & 0xffffffU) | HL_MAX(level, 1) << 24;
}

void hl_shading_colours(const hl_shading *shading, const double *numbers, const bool *touched, size_t count,
                        size_t stride, hl_colour *colours) {
    hl_scale scale = shading->scale;
    double factor = !scale.log && scale.high > scale.low ? 255 / (scale.high - scale.low) : 0;
    unsigned planes = hl_shading_planes(shading);
    for (size_t i = 0; i < count; i++) {
        double number = numbers[i];
        bool any = touched[i];
        for (unsigned plane = 1; plane < planes; plane++) {
            any |= touched[i + plane * stride];
            if (!isfinite(numbers[i + plane * stride]) && !isnan(number))
                number = numbers[i + plane * stride];
        }
        if (!any) {
            colours[i] = HL_COLOUR_UNTOUCHED & 0xffffffU;
        } else if (!isfinite(number) && shading->overlays) {
            colours[i] = isnan(number) ? HL_COLOUR_NAN : HL_COLOUR_INF;
        } else if (shading->mode == HL_MODE_RGB) {
            colours[i] = 0xff000000U;
            for (unsigned plane = 0; plane < planes; plane++)
                if (touched[i + plane * stride])
                    colours[i] |= level_of(scale, factor, numbers[i + plane * stride]) << (16 - 8 * plane);
        } else if (shading->mode == HL_MODE_THREAD_COVERAGE) {
            bool shown = !shading->only_thread || shading->only_thread == (uint32_t)number;
            colours[i] = shown ? hl_colour_thread((uint32_t)number) : OTHER_THREAD;
        } else if (shading->mode == HL_MODE_UNUSED) {
            colours[i] = number > 0 ? HL_COLOUR_UNUSED : HL_COLOUR_USED;
        } else {
            uint32_t level = level_of(scale, factor, number);
            colours[i] = with_level(shading->mode == HL_MODE_GRAYSCALE ? level * 0x010101U : heat_of(level), level);
        }
    }
}
