/* Colours and sizes. The ground is dark and grey, so that colour is left to mean data. */
#pragma once

#include "monitor/export/image/colour.h"

#define HL_COLOUR_GROUND 0xff101216U /* Behind the canvas and plots. */
#define HL_COLOUR_PANEL 0xff191c22U
#define HL_COLOUR_RAISED 0xff262a33U /* Buttons, headers, menus. */
#define HL_COLOUR_HOVER 0xff333946U
#define HL_COLOUR_BORDER 0xff30353fU
#define HL_COLOUR_SELECTED 0xff2b4263U /* Behind text. */
#define HL_COLOUR_TEXT 0xffdde1e8U
#define HL_COLOUR_DIM 0xff939babU
#define HL_COLOUR_FAINT 0xff5d6574U
#define HL_COLOUR_ACCENT 0xff7db4ffU
#define HL_COLOUR_GOOD 0xff6fd3a0U
#define HL_COLOUR_WARNING 0xfff0c35aU
#define HL_COLOUR_ERROR 0xffff7a7aU

/* Each means the same in every view. */
#define HL_COLOUR_STORE 0xffff9a2eU
#define HL_COLOUR_LOAD 0xff3fa2ffU
#define HL_COLOUR_PRODUCE HL_COLOUR_STORE
#define HL_COLOUR_CONSUME HL_COLOUR_LOAD
#define HL_COLOUR_REALIZED 0xff5cc9a7U
#define HL_COLOUR_WAITING 0xff6b3440U /* A thread, for others. */

/* In points. */
#define HL_ROW 22.0F  /* The height of a control or a table's row. */
#define HL_LINE 17.0F /* The height of a line of text. */
#define HL_PAD 8.0F
#define HL_GAP_SIZE 4.0F

/* `colour` with its opacity multiplied by `alpha`, from 0 to 1. */
static inline hl_colour hl_fade(hl_colour colour, float alpha) {
    return (colour & 0xffffffU) | (uint32_t)((float)(colour >> 24) * alpha) << 24;
}

/* Opaque: `under` with `amount` / 256 of `over`. */
static inline hl_colour hl_blend(hl_colour under, hl_colour over, uint32_t amount) {
    uint32_t red_blue = ((over & 0xff00ffU) * amount + (under & 0xff00ffU) * (256 - amount)) >> 8;
    uint32_t green = ((over & 0xff00U) * amount + (under & 0xff00U) * (256 - amount)) >> 8;
    return 0xff000000U | (red_blue & 0xff00ffU) | (green & 0xff00U);
}

/* Dark or light, whichever can be read on `ground`. */
static inline hl_colour hl_ink_for(hl_colour ground) {
    uint32_t lightness = 3 * (ground >> 16 & 0xff) + 6 * (ground >> 8 & 0xff) + (ground & 0xff);
    return lightness > 1250 ? 0xff0c0e12U : 0xfff2f4f8U;
}
