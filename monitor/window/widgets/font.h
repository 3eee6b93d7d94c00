/* Glyphs, drawn once by SDL2_ttf from the DejaVu fonts among hlive's parts. Sizes are in pixels. */
#pragma once

#include "proto/base/error.h"

#include <stdint.h>

/* In the order of the HL_TEXT_* styles. */
typedef enum hl_face { HL_FACE_PLAIN, HL_FACE_BOLD, HL_FACE_MONO, HL_FACE_SMALL, HL_FACE_TITLE, HL_FACE_COUNT } hl_face;

typedef struct hl_glyph {
    int advance;
    int x, y, width, height; /* Of its coverage, from the pen at the top of the line. */
    uint8_t *coverage;
} hl_glyph;

typedef struct hl_fonts hl_fonts;

hl_fonts *hl_fonts_open(float scale, hl_error *error);
void hl_fonts_close(hl_fonts *fonts);
void hl_fonts_set_scale(hl_fonts *fonts, float scale);
int hl_fonts_height(const hl_fonts *fonts, hl_face face);
/* The glyph of the character at `*text`, which is valid UTF-8 and is moved past it. Good until the next call. */
const hl_glyph *hl_fonts_next(hl_fonts *fonts, hl_face face, const char **text);
