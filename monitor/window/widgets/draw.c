/* Shapes go into the command list here. */
#include "monitor/window/widgets/state.h"

#include <math.h>
#include <stdlib.h>

/* A zoomed canvas puts corners far outside what an int can hold. */
static int to_pixel(float position) {
    return (int)floorf(fmaxf(-1e8F, fminf(1e8F, position)) + 0.5F);
}

hl_pixel_box hl_ui_box(const hl_ui *ui, hl_rect rect) {
    return (hl_pixel_box){to_pixel(rect.x * ui->scale), to_pixel(rect.y * ui->scale),
                          to_pixel((rect.x + rect.w) * ui->scale), to_pixel((rect.y + rect.h) * ui->scale)};
}

hl_draw *hl_ui_add(hl_ui *ui, hl_draw_kind kind, hl_pixel_box box, hl_colour colour) {
    hl_pixel_box clip = hl_ui_box(ui, ui->clips.items[ui->clips.count - 1]);
    hl_pixel_box seen = {HL_MAX(box.x0, clip.x0), HL_MAX(box.y0, clip.y0), HL_MIN(box.x1, clip.x1),
                         HL_MIN(box.y1, clip.y1)};
    if (seen.x0 >= seen.x1 || seen.y0 >= seen.y1)
        return NULL;
    HL_PUSH(ui->commands, (hl_draw){.kind = kind, .colour = colour, .box = box, .seen = seen, .layer = ui->layer});
    return &ui->commands.items[ui->commands.count - 1];
}

void hl_ui_fill(hl_ui *ui, hl_rect rect, hl_colour colour) {
    if (!(rect.w > 0 && rect.h > 0))
        return;
    hl_pixel_box box = hl_ui_box(ui, rect);
    box.x1 = HL_MAX(box.x1, box.x0 + 1);
    box.y1 = HL_MAX(box.y1, box.y0 + 1);
    hl_ui_add(ui, HL_DRAW_FILL, box, colour);
}

void hl_ui_round(hl_ui *ui, hl_rect rect, float radius, hl_colour colour) {
    hl_draw *draw = hl_ui_add(ui, HL_DRAW_ROUND, hl_ui_box(ui, rect), colour);
    if (draw)
        draw->radius = fminf(radius, fminf(rect.w, rect.h) / 2) * ui->scale;
}

void hl_ui_outline(hl_ui *ui, hl_rect rect, float width, hl_colour colour) {
    hl_pixel_box box = hl_ui_box(ui, rect);
    int edge = HL_MAX(1, to_pixel(width * ui->scale));
    if (box.x1 - box.x0 <= 2 * edge || box.y1 - box.y0 <= 2 * edge) {
        hl_ui_fill(ui, rect, colour);
        return;
    }
    hl_ui_add(ui, HL_DRAW_FILL, (hl_pixel_box){box.x0, box.y0, box.x1, box.y0 + edge}, colour);
    hl_ui_add(ui, HL_DRAW_FILL, (hl_pixel_box){box.x0, box.y1 - edge, box.x1, box.y1}, colour);
    hl_ui_add(ui, HL_DRAW_FILL, (hl_pixel_box){box.x0, box.y0 + edge, box.x0 + edge, box.y1 - edge}, colour);
    hl_ui_add(ui, HL_DRAW_FILL, (hl_pixel_box){box.x1 - edge, box.y0 + edge, box.x1, box.y1 - edge}, colour);
}

static void add_points(hl_ui *ui, hl_draw_kind kind, const float *points, int count, float radius, hl_colour colour) {
    float low[2] = {points[0], points[1]}, high[2] = {points[0], points[1]};
    for (int i = 0; i < 2 * count; i++) {
        if (!isfinite(points[i]))
            return;
        low[i % 2] = fminf(low[i % 2], points[i]);
        high[i % 2] = fmaxf(high[i % 2], points[i]);
    }
    hl_rect around = hl_inset((hl_rect){low[0], low[1], high[0] - low[0], high[1] - low[1]}, -radius - 1, -radius - 1);
    hl_draw *draw = hl_ui_add(ui, kind, hl_ui_box(ui, around), colour);
    if (!draw)
        return;
    draw->radius = radius * ui->scale;
    for (int i = 0; i < 2 * count; i++)
        draw->points[i] = points[i] * ui->scale;
}

void hl_ui_line(hl_ui *ui, float x0, float y0, float x1, float y1, float width, hl_colour colour) {
    add_points(ui, HL_DRAW_LINE, (float[]){x0, y0, x1, y1}, 2, width / 2, colour);
}

void hl_ui_triangle(hl_ui *ui, float x0, float y0, float x1, float y1, float x2, float y2, hl_colour colour) {
    add_points(ui, HL_DRAW_TRIANGLE, (float[]){x0, y0, x1, y1, x2, y2}, 3, 0, colour);
}

hl_ui_picture hl_ui_pixels(hl_ui *ui, hl_rect rect) {
    hl_draw *draw = hl_ui_add(ui, HL_DRAW_PICTURE, hl_ui_box(ui, rect), 0);
    if (!draw)
        return (hl_ui_picture){0};
    hl_pixel_box seen = draw->seen;
    if (ui->stores_used == ui->stores.count)
        HL_PUSH(ui->stores, (hl_pixel_store){0});
    hl_pixel_store *store = &ui->stores.items[ui->stores_used++];
    size_t needed = (size_t)(seen.x1 - seen.x0) * (size_t)(seen.y1 - seen.y0);
    if (store->capacity < needed || store->capacity > 4 * needed + 4096) {
        free(store->pixels);
        store->capacity = needed + needed / 4;
        store->pixels = hl_alloc(store->capacity, sizeof *store->pixels);
    }
    draw->pixels = store->pixels;
    return (hl_ui_picture){store->pixels, seen.x0, seen.y0, seen.x1 - seen.x0, seen.y1 - seen.y0};
}

void hl_ui_card(hl_ui *ui, hl_rect rect) {
    ui->layer++;
    hl_ui_round(ui, hl_inset(rect, -3, -3), 8, 0x50000000U);
    hl_ui_round(ui, rect, 5, 0xff424957U);
    hl_ui_round(ui, hl_inset(rect, 1, 1), 4, 0xff1e222aU);
}

const hl_draw *hl_ui_commands(const hl_ui *ui, size_t *count) {
    *count = ui->commands.count;
    return ui->commands.items;
}
