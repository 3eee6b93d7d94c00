/* Colours and sizes. The ground is dark and grey, so that colour is left to mean data. */
#pragma once

#include <stdint.h>

typedef uint32_t hl_color; /* 0xAARRGGBB, not premultiplied. */

#define HL_COLOR_GROUND 0xff101216U /* Behind the canvas and plots. */
#define HL_COLOR_PANEL 0xff191c22U
#define HL_COLOR_RAISED 0xff262a33U /* Buttons, headers, menus. */
#define HL_COLOR_HOVER 0xff333946U
#define HL_COLOR_BORDER 0xff30353fU
#define HL_COLOR_SELECTED 0xff2b4263U /* Behind text. */
#define HL_COLOR_TEXT 0xffdde1e8U
#define HL_COLOR_DIM 0xff939babU
#define HL_COLOR_FAINT 0xff5d6574U
#define HL_COLOR_ACCENT 0xff7db4ffU
#define HL_COLOR_GOOD 0xff6fd3a0U
#define HL_COLOR_WARNING 0xfff0c35aU
#define HL_COLOR_ERROR 0xffff7a7aU

/* Each means the same in every view. */
#define HL_COLOR_STORE 0xffff9a2eU
#define HL_COLOR_LOAD 0xff3fa2ffU
#define HL_COLOR_PRODUCE HL_COLOR_STORE
#define HL_COLOR_CONSUME HL_COLOR_LOAD
#define HL_COLOR_REALIZED 0xff5cc9a7U
#define HL_COLOR_NAN 0xffff3df2U
#define HL_COLOR_INF 0xff3dfff0U

/* In points. */
#define HL_ROW 22.0F  /* The height of a control or a table's row. */
#define HL_LINE 17.0F /* The height of a line of text. */
#define HL_PAD 8.0F
#define HL_GAP_SIZE 4.0F

/* `color` with its opacity multiplied by `alpha`, from 0 to 1. */
static inline hl_color hl_fade(hl_color color, float alpha) {
    return (color & 0xffffffU) | (uint32_t)((float)(color >> 24) * alpha) << 24;
}

/* Opaque: `under` with `amount` / 256 of `over`. */
static inline hl_color hl_blend(hl_color under, hl_color over, uint32_t amount) {
    uint32_t red_blue = ((over & 0xff00ffU) * amount + (under & 0xff00ffU) * (256 - amount)) >> 8;
    uint32_t green = ((over & 0xff00U) * amount + (under & 0xff00U) * (256 - amount)) >> 8;
    return 0xff000000U | (red_blue & 0xff00ffU) | (green & 0xff00U);
}

/* For an index into the stream's threads. */
hl_color hl_ui_thread_color(uint32_t thread);
/* Dark or light, whichever can be read on `ground`. */
hl_color hl_ink_for(hl_color ground);
