/* The colours of data, the same in the window and in files. A colour is 0xAARRGGBB, as SDL's ARGB8888. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint32_t hl_colour;

#define HL_COLOUR_UNTOUCHED UINT32_C(0xff1b2230) /* A blue-grey that no map holds, so that it differs from zero. */
#define HL_COLOUR_NAN UINT32_C(0xffff2fd0)
#define HL_COLOUR_INF UINT32_C(0xff22e5ff)
#define HL_COLOUR_USED UINT32_C(0xff3d6a96) /* The two of the mode `unused`. */
#define HL_COLOUR_UNUSED UINT32_C(0xffffb000)
#define HL_COLOUR_NO_FUNC UINT32_C(0xff8a909c) /* Work that belongs to no Func, or to one that is not known. */

/* Maps numbers to 0 .. 1. */
typedef struct hl_scale {
    double low, high;
    bool log; /* Of the distance from `low`, so that any range works. */
} hl_scale;

/* Clamped; 0 for NaN. If the range is a single number: 0 up to zero, else 1. */
double hl_scale_fraction(hl_scale scale, double number);
/* The reverse, for a legend. */
double hl_scale_number(hl_scale scale, double fraction);

/* Fractions are clamped to 0 .. 1. */
hl_colour hl_colour_gray(double fraction);
/* Violet through teal to yellow. Lightness rises evenly, so it reads without colour vision. */
hl_colour hl_colour_heat(double fraction);
/* Of an index among the stream's threads; grey for 0, the unknown one. */
hl_colour hl_colour_thread(uint32_t thread);
/* Of the Funcs of untraced code, in the order that they appear. None is grey. */
hl_colour hl_colour_func(size_t index);
