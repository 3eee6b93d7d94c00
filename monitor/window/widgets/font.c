#include "monitor/window/widgets/font.h"

#include "monitor/parts.h"
#include "monitor/text/text.h"
#include "proto/base/alloc.h"
#include "proto/base/map.h"

#include <SDL_ttf.h>

static const struct {
    const char *file;
    float points;
} faces[HL_FACE_COUNT] = {
    [HL_FACE_PLAIN] = {"DejaVuSans.ttf", 12},      [HL_FACE_BOLD] = {"DejaVuSans-Bold.ttf", 12},
    [HL_FACE_MONO] = {"DejaVuSansMono.ttf", 12},   [HL_FACE_SMALL] = {"DejaVuSans.ttf", 10},
    [HL_FACE_TITLE] = {"DejaVuSans-Bold.ttf", 17},
};

struct hl_fonts {
    TTF_Font *faces[HL_FACE_COUNT];
    HL_ARRAY(hl_glyph) glyphs;
    hl_map index;                       /* From face and character to a glyph's index plus one. */
    uint32_t ascii[HL_FACE_COUNT][128]; /* The same, quicker. */
};

hl_fonts *hl_fonts_open(float scale, hl_error *error) {
    if (TTF_Init() != 0) {
        hl_fail(error, "cannot start SDL2_ttf: %s", TTF_GetError());
        return NULL;
    }
    hl_fonts *fonts = hl_alloc(1, sizeof *fonts);
    for (int face = 0; face < HL_FACE_COUNT; face++) {
        char *path = hl_find_part(faces[face].file, error);
        if (path && !(fonts->faces[face] = TTF_OpenFont(path, 12)))
            hl_fail(error, "cannot open the font %s: %s", path, TTF_GetError());
        free(path);
        if (!fonts->faces[face]) {
            hl_fonts_close(fonts);
            return NULL;
        }
    }
    hl_fonts_set_scale(fonts, scale);
    return fonts;
}

static void forget_glyphs(hl_fonts *fonts) {
    for (size_t i = 0; i < fonts->glyphs.count; i++)
        free(fonts->glyphs.items[i].coverage);
    fonts->glyphs.count = 0;
    hl_map_fini(&fonts->index);
    memset(fonts->ascii, 0, sizeof fonts->ascii);
}

void hl_fonts_close(hl_fonts *fonts) {
    forget_glyphs(fonts);
    free(fonts->glyphs.items);
    for (int face = 0; face < HL_FACE_COUNT; face++)
        if (fonts->faces[face])
            TTF_CloseFont(fonts->faces[face]);
    free(fonts);
    TTF_Quit();
}

void hl_fonts_set_scale(hl_fonts *fonts, float scale) {
    forget_glyphs(fonts);
    for (int face = 0; face < HL_FACE_COUNT; face++)
        TTF_SetFontSize(fonts->faces[face], (int)lroundf(faces[face].points * scale));
}

int hl_fonts_height(const hl_fonts *fonts, hl_face face) {
    return TTF_FontHeight(fonts->faces[face]);
}

static hl_glyph render(TTF_Font *font, uint32_t character) {
    hl_glyph glyph = {0};
    int left = 0;
    TTF_GlyphMetrics32(font, character, &left, NULL, NULL, NULL, &glyph.advance);
    SDL_Surface *surface = TTF_RenderGlyph32_Blended(font, character, (SDL_Color){255, 255, 255, 255});
    if (!surface)
        return glyph;
    glyph.x = HL_MIN(left, 0);
    glyph.width = surface->w;
    glyph.coverage = hl_alloc((size_t)surface->w * (size_t)surface->h + 1, 1);
    uint8_t *out = glyph.coverage;
    for (int y = 0; y < surface->h; y++) {
        const uint32_t *row = (const uint32_t *)((const char *)surface->pixels + y * surface->pitch);
        uint8_t any = 0;
        for (int x = 0; x < surface->w; x++)
            any |= out[x] = (uint8_t)(row[x] >> 24);
        /* Blank rows above and below are left out. */
        if (any)
            glyph.height = y - glyph.y + 1;
        if (glyph.height)
            out += surface->w;
        else
            glyph.y++;
    }
    SDL_FreeSurface(surface);
    return glyph;
}

const hl_glyph *hl_fonts_next(hl_fonts *fonts, hl_face face, const char **text) {
    uint32_t character = (uint8_t) * *text;
    *text += character < 128 ? 1 : hl_utf8_decode((const uint8_t *)*text, &character);
    if (character < 128 && fonts->ascii[face][character])
        return &fonts->glyphs.items[fonts->ascii[face][character] - 1];
    uint64_t key = (uint64_t)face << 32 | character;
    uint64_t place = hl_map_get(&fonts->index, key);
    if (!place) {
        HL_PUSH(fonts->glyphs, render(fonts->faces[face], character));
        place = fonts->glyphs.count;
        hl_map_set(&fonts->index, key, place);
    }
    if (character < 128)
        fonts->ascii[face][character] = (uint32_t)place;
    return &fonts->glyphs.items[place - 1];
}
