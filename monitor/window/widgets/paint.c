/* Turns the command list into pixels. SDL's software renderer draws no smooth edges, and this way a window, a picture
 * and a test all get the same pixels. */
#include "monitor/window/widgets/state.h"

#include <math.h>
#include <string.h>
#include <wchar.h>

typedef struct surface {
    uint32_t *pixels;
    int stride;
} surface;

static uint32_t *row_of(surface out, int y) {
    return out.pixels + (ptrdiff_t)y * out.stride;
}

static uint32_t opacity(hl_colour colour) {
    return (colour >> 24) + (colour >> 31);
}

static void cover(uint32_t *pixel, hl_colour colour, float coverage) {
    if (coverage > 0)
        *pixel = hl_blend(*pixel, colour, (uint32_t)((float)opacity(colour) * HL_MIN(coverage, 1)));
}

HL_VECTORIZED static void fill_row(uint32_t *row, int x0, int x1, hl_colour colour) {
    _Static_assert(sizeof(wchar_t) == sizeof(uint32_t), "wmemset is libc's vectorized fill of 32-bit words");
    uint32_t amount = opacity(colour);
    if (amount == 256 && x0 < x1)
        wmemset((wchar_t *)row + x0, (wchar_t)colour, (size_t)(x1 - x0));
    else
        for (int x = x0; x < x1; x++)
            row[x] = hl_blend(row[x], colour, amount);
}

static void paint_round(surface out, const hl_draw *draw) {
    hl_pixel_box box = draw->box, seen = draw->seen;
    float radius = draw->radius;
    int corner = (int)ceilf(radius);
    for (int y = seen.y0; y < seen.y1; y++) {
        uint32_t *row = row_of(out, y);
        float dy = radius - 0.5F - (float)HL_MIN(y - box.y0, box.y1 - 1 - y);
        if (dy <= 0) {
            fill_row(row, seen.x0, seen.x1, draw->colour);
            continue;
        }
        int x0 = HL_MAX(seen.x0, box.x0 + corner), x1 = HL_MIN(seen.x1, box.x1 - corner);
        fill_row(row, x0, x1, draw->colour);
        for (int x = seen.x0; x < seen.x1; x++) {
            if (x == x0 && x0 < x1)
                x = x1;
            float dx = HL_MAX(0, radius - 0.5F - (float)HL_MIN(x - box.x0, box.x1 - 1 - x));
            if (x < seen.x1)
                cover(&row[x], draw->colour, radius + 0.5F - sqrtf(dx * dx + dy * dy));
        }
    }
}

static void paint_line(surface out, const hl_draw *draw) {
    const float *p = draw->points;
    float dx = p[2] - p[0], dy = p[3] - p[1], squared = dx * dx + dy * dy, reach = draw->radius + 0.5F;
    float inverse = squared > 0 ? 1 / squared : 0;
    bool slanted = fabsf(dy) > 0.01F;
    float slope = slanted ? dx / dy : 0, half = slanted ? reach * sqrtf(squared) / fabsf(dy) + 1 : 0;
    for (int y = draw->seen.y0; y < draw->seen.y1; y++) {
        float py = (float)y + 0.5F - p[1], from = (float)draw->seen.x0, to = (float)draw->seen.x1;
        if (slanted) {
            float middle = p[0] + py * slope;
            from = HL_MAX(from, middle - half);
            to = HL_MIN(to, middle + half);
        }
        if (!(from < to))
            continue;
        uint32_t *row = row_of(out, y);
        for (int x = (int)from; x < (int)to; x++) {
            float px = (float)x + 0.5F - p[0], along = (px * dx + py * dy) * inverse;
            along = HL_MAX(0, HL_MIN(1, along));
            float ex = px - along * dx, ey = py - along * dy;
            cover(&row[x], draw->colour, reach - sqrtf(ex * ex + ey * ey));
        }
    }
}

static void paint_triangle(surface out, const hl_draw *draw) {
    const float *p = draw->points;
    float area = (p[2] - p[0]) * (p[5] - p[1]) - (p[3] - p[1]) * (p[4] - p[0]), normals[6];
    if (area == 0)
        return;
    for (int i = 0; i < 6; i += 2) {
        float dx = p[(i + 2) % 6] - p[i], dy = p[(i + 3) % 6] - p[i + 1], length = copysignf(hypotf(dx, dy), area);
        normals[i] = -dy / length;
        normals[i + 1] = dx / length;
    }
    for (int y = draw->seen.y0; y < draw->seen.y1; y++) {
        for (int x = draw->seen.x0; x < draw->seen.x1; x++) {
            float inside = 1;
            for (int i = 0; i < 6; i += 2) {
                float depth = ((float)x + 0.5F - p[i]) * normals[i] + ((float)y + 0.5F - p[i + 1]) * normals[i + 1];
                inside = HL_MIN(inside, depth + 0.5F);
            }
            cover(&row_of(out, y)[x], draw->colour, inside);
        }
    }
}

static void paint_text(surface out, const hl_draw *draw, hl_fonts *fonts) {
    hl_pixel_box seen = draw->seen;
    uint32_t amount = opacity(draw->colour);
    int pen = draw->box.x0;
    for (const char *at = draw->text; *at && pen < seen.x1;) {
        const hl_glyph *glyph = hl_fonts_next(fonts, draw->face, &at);
        int left = pen + glyph->x, top = draw->box.y0 + glyph->y;
        int x0 = HL_MAX(left, seen.x0), x1 = HL_MIN(left + glyph->width, seen.x1);
        for (int y = HL_MAX(top, seen.y0); y < HL_MIN(top + glyph->height, seen.y1); y++) {
            uint32_t *row = row_of(out, y);
            for (int x = x0; x < x1; x++) {
                uint32_t coverage = glyph->coverage[(y - top) * glyph->width + x - left];
                if (coverage)
                    row[x] = hl_blend(row[x], draw->colour, (coverage + (coverage >> 7)) * amount >> 8);
            }
        }
        pen += glyph->advance;
    }
}

static void paint_command(surface out, const hl_draw *draw, hl_pixel_box whole, hl_fonts *fonts) {
    hl_pixel_box seen = draw->seen;
    switch (draw->kind) {
    case HL_DRAW_FILL:
        for (int y = seen.y0; y < seen.y1; y++)
            fill_row(row_of(out, y), seen.x0, seen.x1, draw->colour);
        break;
    case HL_DRAW_PICTURE:
        for (int y = seen.y0; y < seen.y1; y++)
            memcpy(row_of(out, y) + seen.x0,
                   draw->pixels + (ptrdiff_t)(y - whole.y0) * (whole.x1 - whole.x0) + (seen.x0 - whole.x0),
                   (size_t)(seen.x1 - seen.x0) * sizeof *out.pixels);
        break;
    case HL_DRAW_ROUND:
        paint_round(out, draw);
        break;
    case HL_DRAW_LINE:
        paint_line(out, draw);
        break;
    case HL_DRAW_TRIANGLE:
        paint_triangle(out, draw);
        break;
    case HL_DRAW_TEXT:
        paint_text(out, draw, fonts);
        break;
    case HL_DRAW_NAME:
        break;
    }
}

void hl_ui_paint_part(hl_ui *ui, uint32_t *pixels, int stride, hl_pixel_box part) {
    for (size_t i = 0; i < ui->commands.count; i++) {
        hl_pixel_box seen = ui->commands.items[i].seen;
        if (seen.y1 <= part.y0 || seen.y0 >= part.y1 || seen.x1 <= part.x0 || seen.x0 >= part.x1)
            continue;
        hl_draw clipped = ui->commands.items[i];
        clipped.seen = (hl_pixel_box){HL_MAX(seen.x0, part.x0), HL_MAX(seen.y0, part.y0), HL_MIN(seen.x1, part.x1),
                                      HL_MIN(seen.y1, part.y1)};
        paint_command((surface){pixels, stride}, &clipped, seen, ui->fonts);
    }
}

void hl_ui_paint(hl_ui *ui, uint32_t *pixels, int stride) {
    hl_ui_paint_part(ui, pixels, stride, hl_ui_box(ui, ui->screen));
}
