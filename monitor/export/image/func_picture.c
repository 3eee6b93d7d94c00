#include "monitor/export/image/func_picture.h"

#include "proto/trace/value.h"

#include <math.h>
#include <stdlib.h>

/* Bytes are taken as a picture's own; any other type is stretched from its least value to its greatest. */
static hl_scale value_scale(const hl_part *part) {
    hl_sample low, high;
    if (hl_type_equal(part->type, (hl_type){HL_UINT, 8}) || !hl_part_range(part, &low, &high))
        return (hl_scale){0, UINT8_MAX, false};
    return (hl_scale){hl_value_double(low.type, low.bits), hl_value_double(high.type, high.bits), false};
}

static hl_colour colour_of(hl_mode mode, hl_scale scale, double number) {
    if (!isfinite(number))
        return isnan(number) ? HL_COLOUR_NAN : HL_COLOUR_INF;
    if (mode == HL_MODE_THREAD_COVERAGE)
        return hl_colour_thread((uint32_t)number);
    if (mode == HL_MODE_UNUSED)
        return number > 0 ? HL_COLOUR_UNUSED : HL_COLOUR_USED;
    double fraction = hl_scale_fraction(scale, number);
    return hl_mode_field(mode) == HL_FIELD_VALUE ? hl_colour_gray(fraction) : hl_colour_heat(fraction);
}

typedef struct picture {
    const hl_func *func;
    hl_slice slice;
    hl_mode mode;
    hl_scale scale;
    hl_area area;
    size_t count;
    double *numbers;
    bool *touched;
    hl_colour *pixels;
} picture;

static void paint_plain(picture *it) {
    hl_func_read(it->func, &it->slice, hl_mode_field(it->mode), it->area, it->numbers, it->touched);
    for (size_t i = 0; hl_mode_field(it->mode) != HL_FIELD_VALUE && i < it->count; i++)
        it->scale.high = HL_MAX(it->scale.high, it->numbers[i]);
    for (size_t i = 0; i < it->count; i++)
        it->pixels[i] = it->touched[i] ? colour_of(it->mode, it->scale, it->numbers[i]) : HL_COLOUR_UNTOUCHED;
}

/* Until the end, a pixel's alpha says what it holds so far. */
static void paint_rgb(picture *it) {
    enum { COLOUR = 1, NOT_FINITE = 0xff };
    hl_slice one = it->slice;
    one.channels = 1;
    for (uint32_t channel = 0; channel < HL_MIN(it->slice.channels, 3); channel++) {
        one.at[one.channel_axis] = it->slice.at[one.channel_axis] + (int32_t)channel;
        hl_func_read(it->func, &one, HL_FIELD_VALUE, it->area, it->numbers, it->touched);
        for (size_t i = 0; i < it->count; i++) {
            if (!it->touched[i] || it->pixels[i] >> 24 == NOT_FINITE)
                continue;
            hl_colour gray = colour_of(it->mode, it->scale, it->numbers[i]);
            hl_colour mixed = it->pixels[i] | COLOUR << 24 | (gray & 0xff0000U >> 8 * channel);
            it->pixels[i] = isfinite(it->numbers[i]) ? mixed : gray;
        }
    }
    for (size_t i = 0; i < it->count; i++)
        it->pixels[i] = it->pixels[i] ? it->pixels[i] : HL_COLOUR_UNTOUCHED;
}

hl_colour *hl_func_picture(const hl_func *func, const hl_slice *slice, hl_mode mode, hl_area area, hl_scale *scale) {
    picture it = {func, *slice, mode, {0, 1, false}, area, .count = (size_t)area.width * area.height};
    if (hl_mode_field(mode) == HL_FIELD_VALUE)
        it.scale = value_scale(func->parts.items[slice->part]);
    it.numbers = hl_alloc(it.count, sizeof *it.numbers);
    it.touched = hl_alloc(it.count, sizeof *it.touched);
    it.pixels = hl_alloc(it.count, sizeof *it.pixels);
    (mode == HL_MODE_RGB && slice->channels > 1 ? paint_rgb : paint_plain)(&it);
    free(it.numbers);
    free(it.touched);
    *scale = it.scale;
    return it.pixels;
}
