/* Turns the command list into pixels. SDL's software renderer draws no smooth edges, and this way a window, a picture
 * and a test all get the same pixels. */
#include "monitor/window/widgets/state.h"
#include "proto/base/bytes.h"
#include "proto/base/dispatch.h"

#include <math.h>
#include <wchar.h>

enum { LINE_PIECE = 8 };

static uint32_t opacity(hl_colour colour) {
    return (colour >> 24) + (colour >> 31);
}

static inline void cover(uint32_t *pixel, hl_colour colour, float coverage) {
    if (coverage > 0)
        *pixel = hl_blend(*pixel, colour, (uint32_t)((float)opacity(colour) * HL_MIN(coverage, 1)));
}

HL_INLINE void fill_box_body(hl_surface out, hl_pixel_box box, hl_pixel_box seen, hl_colour colour) {
    _Static_assert(sizeof(wchar_t) == sizeof(uint32_t), "wmemset is libc's vectorized fill of 32-bit words");
    uint32_t amount = opacity(colour);
    if (!hl_clip_pixels(&box, seen))
        return;
    for (int y = box.y0; y < box.y1; y++) {
        uint32_t *row = hl_surface_row(out, y);
        if (amount == 256 && box.x1 - box.x0 > 2)
            wmemset((wchar_t *)row + box.x0, (wchar_t)colour, (size_t)(box.x1 - box.x0));
        else
            for (int x = box.x0; x < box.x1; x++)
                row[x] = hl_blend(row[x], colour, amount);
    }
}
HL_DISPATCHED(void, fill_box, , (hl_surface out, hl_pixel_box box, hl_pixel_box seen, hl_colour colour),
              (out, box, seen, colour))

static void paint_outline(hl_surface out, const hl_draw *draw, hl_pixel_box seen) {
    hl_pixel_box box = draw->box;
    int edge = (int)draw->radius;
    fill_box(out, (hl_pixel_box){box.x0, box.y0, box.x1, box.y0 + edge}, seen, draw->colour);
    fill_box(out, (hl_pixel_box){box.x0, box.y1 - edge, box.x1, box.y1}, seen, draw->colour);
    fill_box(out, (hl_pixel_box){box.x0, box.y0 + edge, box.x0 + edge, box.y1 - edge}, seen, draw->colour);
    fill_box(out, (hl_pixel_box){box.x1 - edge, box.y0 + edge, box.x1, box.y1 - edge}, seen, draw->colour);
}

static void paint_round(hl_surface out, const hl_draw *draw, hl_pixel_box seen) {
    hl_pixel_box box = draw->box;
    float radius = draw->radius;
    for (int y = seen.y0; y < seen.y1; y++) {
        float dy = radius - 0.5F - (float)HL_MIN(y - box.y0, box.y1 - 1 - y);
        int corner = dy > 0 ? (int)ceilf(radius) : 0;
        hl_pixel_box middle = {box.x0 + corner, y, box.x1 - corner, y + 1};
        fill_box(out, middle, seen, draw->colour);
        for (int x = seen.x0; x < seen.x1; x++) {
            float dx = HL_MAX(0, radius - 0.5F - (float)HL_MIN(x - box.x0, box.x1 - 1 - x));
            if (x >= middle.x0 && x < middle.x1)
                x = middle.x1 - 1;
            else
                cover(&hl_surface_row(out, y)[x], draw->colour, radius + 0.5F - sqrtf(dx * dx + dy * dy));
        }
    }
}

/* It goes along the line, a vector of pixels at a time, so that an upright one is as quick as a level one. */
HL_INLINE void paint_line_body(hl_surface out, const hl_draw *draw, hl_pixel_box seen) {
    float x0 = draw->points[0], y0 = draw->points[1], dx = draw->points[2] - x0, dy = draw->points[3] - y0;
    float squared = dx * dx + dy * dy, inverse = squared > 0 ? 1 / squared : 0, reach = draw->radius + 0.5F;
    hl_colour colour = draw->colour;
    int most = (int)opacity(colour), width = seen.x1 - seen.x0, height = seen.y1 - seen.y0;
    int down = height > width, across = !down, length = HL_MAX(width, height), step = down ? out.stride : 1;
    for (int lane = 0; lane < HL_MIN(width, height); lane++) {
        int x = seen.x0 + lane * down, y = seen.y0 + lane * across, amounts[LINE_PIECE];
        uint32_t *pixels = hl_surface_row(out, y) + x;
        for (int first = 0;; first += LINE_PIECE) {
            /* Hundreds of edges may share a way, and each but the first finds it drawn. */
            while (first < length && pixels[first * step] == colour)
                first++;
            if (first >= length)
                break;
#pragma GCC unroll 1
            for (int i = 0; i < LINE_PIECE; i++) {
                float px = (float)(x + (first + i) * across) + 0.5F - x0,
                      py = (float)(y + (first + i) * down) + 0.5F - y0;
                float along = HL_MIN((px * dx + py * dy) * inverse, 1);
                along = HL_MAX(along, 0);
                float ex = px - along * dx, ey = py - along * dy;
                int amount = (int)((float)most * (reach - sqrtf(ex * ex + ey * ey)));
                amounts[i] = HL_MAX(HL_MIN(amount, most), 0);
            }
            for (int i = first; i < HL_MIN(first + LINE_PIECE, length); i++)
                pixels[i * step] = hl_blend(pixels[i * step], colour, (uint32_t)amounts[i - first]);
        }
    }
}
HL_DISPATCHED(void, paint_line, , (hl_surface out, const hl_draw *draw, hl_pixel_box seen), (out, draw, seen))

static void paint_triangle(hl_surface out, const hl_draw *draw, hl_pixel_box seen) {
    const float *p = draw->points;
    float area = (p[2] - p[0]) * (p[5] - p[1]) - (p[3] - p[1]) * (p[4] - p[0]), normals[6];
    if (area == 0)
        return;
    for (int i = 0; i < 6; i += 2) {
        float dx = p[(i + 2) % 6] - p[i], dy = p[(i + 3) % 6] - p[i + 1], length = copysignf(hypotf(dx, dy), area);
        normals[i] = -dy / length;
        normals[i + 1] = dx / length;
    }
    for (int y = seen.y0; y < seen.y1; y++) {
        for (int x = seen.x0; x < seen.x1; x++) {
            float inside = 1;
            for (int i = 0; i < 6; i += 2) {
                float depth = ((float)x + 0.5F - p[i]) * normals[i] + ((float)y + 0.5F - p[i + 1]) * normals[i + 1];
                inside = HL_MIN(inside, depth + 0.5F);
            }
            cover(&hl_surface_row(out, y)[x], draw->colour, inside);
        }
    }
}

static void paint_text(hl_surface out, const hl_draw *draw, hl_pixel_box seen, hl_fonts *fonts) {
    uint32_t amount = opacity(draw->colour);
    int pen = draw->box.x0;
    for (const char *at = draw->text; *at && pen < seen.x1;) {
        const hl_glyph *glyph = hl_fonts_next(fonts, draw->face, &at);
        int left = pen + glyph->x, top = draw->box.y0 + glyph->y;
        int x0 = HL_MAX(left, seen.x0), x1 = HL_MIN(left + glyph->width, seen.x1);
        for (int y = HL_MAX(top, seen.y0); y < HL_MIN(top + glyph->height, seen.y1); y++) {
            uint32_t *row = hl_surface_row(out, y);
            for (int x = x0; x < x1; x++) {
                uint32_t coverage = glyph->coverage[(y - top) * glyph->width + x - left];
                if (coverage)
                    row[x] = hl_blend(row[x], draw->colour, (coverage + (coverage >> 7)) * amount >> 8);
            }
        }
        pen += glyph->advance;
    }
}

void hl_ui_paint_command(const hl_ui *ui, const hl_draw *draw, hl_surface out, hl_pixel_box part) {
    if (!hl_clip_pixels(&part, draw->seen))
        return;
    switch (draw->kind) {
    case HL_DRAW_FILL:
        fill_box(out, part, part, draw->colour);
        break;
    case HL_DRAW_OUTLINE:
        paint_outline(out, draw, part);
        break;
    case HL_DRAW_PICTURE:
        draw->painter(draw->what, out, part);
        break;
    case HL_DRAW_ROUND:
        paint_round(out, draw, part);
        break;
    case HL_DRAW_LINE:
        paint_line(out, draw, part);
        break;
    case HL_DRAW_TRIANGLE:
        paint_triangle(out, draw, part);
        break;
    case HL_DRAW_TEXT:
        paint_text(out, draw, part, ui->fonts);
        break;
    case HL_DRAW_NAME:
        break;
    }
}

void hl_ui_paint(const hl_ui *ui, hl_surface out) {
    for (size_t i = 0; i < ui->commands.count; i++)
        hl_ui_paint_command(ui, &ui->commands.items[i], out, ui->commands.items[i].seen);
}
