#include "monitor/export/image/colour.h"

#include "proto/base/alloc.h"

#include <math.h>
#include <pthread.h>

enum { HEAT_STEPS = 256, THREAD_COLOURS = 64 };

static hl_colour heat[HEAT_STEPS], threads[THREAD_COLOURS];
static pthread_once_t made = PTHREAD_ONCE_INIT;

static double clamp(double fraction) {
    return fraction > 0 ? HL_MIN(fraction, 1) : 0;
}

/* Halves, so that the widest range of doubles does not overflow. */
double hl_scale_fraction(hl_scale scale, double number) {
    double span = scale.high / 2 - scale.low / 2, above = number / 2 - scale.low / 2;
    if (!(span > 0))
        return number > scale.high || (number == scale.high && number > 0);
    double fraction = clamp(above / span), ratio = HL_MAX(2 * HL_MIN(span, 1e300), 9);
    return scale.log ? log1p(fraction * ratio) / log1p(ratio) : fraction;
}

double hl_scale_number(hl_scale scale, double fraction) {
    double span = scale.high / 2 - scale.low / 2, ratio = HL_MAX(2 * HL_MIN(span, 1e300), 9);
    if (scale.log)
        fraction = expm1(fraction * log1p(ratio)) / ratio;
    return scale.low + span * fraction + span * fraction;
}

static hl_colour byte_of(double fraction) {
    return (hl_colour)(clamp(fraction) * 510 + 1) / 2;
}

hl_colour hl_colour_gray(double fraction) {
    return UINT32_C(0xff000000) | byte_of(fraction) * 0x10101;
}

static hl_colour from_rgb(double red, double green, double blue) {
    return UINT32_C(0xff000000) | byte_of(red) << 16 | byte_of(green) << 8 | byte_of(blue);
}

static double encode(double light) {
    return light <= 0.0031308 ? 12.92 * light : 1.055 * pow(light, 1 / 2.4) - 0.055;
}

/* From Oklab, in which equal steps look equal: lightness, chroma, and hue in degrees. */
static hl_colour from_oklab(double lightness, double chroma, double hue) {
    double a = chroma * cos(hue * M_PI / 180), b = chroma * sin(hue * M_PI / 180);
    double l = pow(lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
    double m = pow(lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
    double s = pow(lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
    return from_rgb(encode(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s),
                    encode(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s),
                    encode(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s));
}

static void make_tables(void) {
    for (int i = 0; i < HEAT_STEPS; i++) {
        double t = i / (HEAT_STEPS - 1.0);
        /* A screen has few strong teals, so the chroma dips in the middle. */
        heat[i] = from_oklab(0.30 + 0.62 * t, 0.095 + 0.24 * (t - 0.42) * (t - 0.42), 315 - 213 * t);
    }
    /* Okabe and Ito's set, which colour-blind people can tell apart, with a violet and a white; then hues and
     * lightnesses spread far apart. Orange, blue and green come late, since they also mean produce, consume and
     * realize. */
    static const hl_colour first[] = {0xff8a909c, 0xffcc79a7, 0xfff0e442, 0xff6f4fe0, 0xffeeeaf2,
                                      0xffd55e00, 0xff009e73, 0xff56b4e9, 0xffe69f00, 0xff0072b2};
    for (int i = 0; i < THREAD_COLOURS; i++)
        threads[i] = i < (int)HL_COUNT(first) ? first[i] : from_oklab(0.58 + 0.14 * (i % 3), 0.12, 137.5 * i);
}

hl_colour hl_colour_heat(double fraction) {
    pthread_once(&made, make_tables);
    return heat[byte_of(fraction)];
}

hl_colour hl_colour_thread(uint32_t thread) {
    pthread_once(&made, make_tables);
    return threads[thread ? 1 + (thread - 1) % (THREAD_COLOURS - 1) : 0];
}

/* The golden angle keeps neighbours' hues far apart, and three lightnesses part those whose hues come close. */
hl_colour hl_colour_func(size_t index) {
    static const double lightness[] = {0.72, 0.82, 0.62};
    return from_oklab(lightness[index % 3], 0.125, 250 + 137.508 * (double)(index % 4096));
}
