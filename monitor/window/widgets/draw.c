/* Shapes go into the command list here. */
#include "monitor/window/widgets/state.h"

#include <math.h>

/* A zoomed canvas puts corners far outside what an int can hold. */
static int to_pixel(float position) {
    float rounded = HL_MAX(HL_MIN(position, 1e8F), -1e8F) + 0.5F;
    return (int)rounded - (rounded < (float)(int)rounded);
}

hl_pixel_box hl_ui_box(const hl_ui *ui, hl_rect rect) {
    return (hl_pixel_box){to_pixel(rect.x * ui->scale), to_pixel(rect.y * ui->scale),
                          to_pixel((rect.x + rect.w) * ui->scale), to_pixel((rect.y + rect.h) * ui->scale)};
}

void *hl_ui_keep(hl_ui *ui, const void *bytes, size_t size, size_t spare) {
    return memcpy(obstack_alloc(&ui->kept, (int)(size + spare)), bytes, size);
}

bool hl_ui_pixels(const hl_ui *ui, hl_rect rect, hl_pixel_box *seen) {
    *seen = hl_ui_box(ui, rect);
    return hl_clip_pixels(seen, ui->clips.items[ui->clips.count - 1].box);
}

hl_draw *hl_ui_add(hl_ui *ui, hl_draw_kind kind, hl_pixel_box box, hl_colour colour) {
    hl_pixel_box seen = box;
    if (!hl_clip_pixels(&seen, ui->clips.items[ui->clips.count - 1].box))
        return NULL;
    if (ui->commands.count == ui->commands.capacity)
        HL_RESERVE(ui->commands, ui->commands.count + 1);
    hl_draw *draw = &ui->commands.items[ui->commands.count++];
    *draw = (hl_draw){.kind = kind, .colour = colour, .box = box, .seen = seen, .layer = ui->layer};
    return draw;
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
    hl_draw *draw = hl_ui_add(ui, HL_DRAW_OUTLINE, box, colour);
    if (draw)
        draw->radius = (float)edge;
}

static void add_points(hl_ui *ui, hl_draw_kind kind, const float *points, int count, float radius, hl_colour colour) {
    float low[2] = {points[0], points[1]}, high[2] = {points[0], points[1]};
    for (int i = 0; i < 2 * count; i++) {
        if (!isfinite(points[i]))
            return;
        low[i % 2] = HL_MIN(low[i % 2], points[i]);
        high[i % 2] = HL_MAX(high[i % 2], points[i]);
    }
    /* A line touches only pixels whose middles are nearer than its radius and half a pixel. */
    float margin = kind == HL_DRAW_LINE ? radius + 0.499F / ui->scale : 1;
    hl_rect around = {low[0] - margin, low[1] - margin, high[0] - low[0] + 2 * margin, high[1] - low[1] + 2 * margin};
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

void hl_ui_picture(hl_ui *ui, hl_pixel_box box, hl_painter *painter, const void *what, size_t size) {
    hl_draw *draw = hl_ui_add(ui, HL_DRAW_PICTURE, box, 0);
    if (!draw)
        return;
    draw->painter = painter;
    draw->what = hl_ui_keep(ui, what, size, 0);
    draw->size = size;
}

void hl_ui_drop_pictures(hl_ui *ui) {
    for (size_t i = 0; i < ui->commands.count; i++)
        if (ui->commands.items[i].kind == HL_DRAW_PICTURE)
            ui->commands.items[i].seen = (hl_pixel_box){0};
}

void hl_ui_card(hl_ui *ui, hl_rect rect) {
    ui->layer++;
    hl_ui_round(ui, hl_inset(rect, -3, -3), 8, 0x50000000U);
    hl_ui_round(ui, rect, 5, 0xff424957U);
    hl_ui_round(ui, hl_inset(rect, 1, 1), 4, 0xff1e222aU);
}

void hl_ui_name(hl_ui *ui, hl_rect rect, const char *format, ...) {
    hl_draw *draw = ui->names_omitted ? NULL : hl_ui_add(ui, HL_DRAW_NAME, hl_ui_box(ui, rect), 0);
    if (!draw)
        return;
    HL_FORMAT_TEXT(format);
    draw->text = hl_ui_keep(ui, text, strlen(text) + 1, 0);
}

void hl_ui_omit_names(hl_ui *ui) {
    ui->names_omitted = true;
}

const hl_draw *hl_ui_commands(const hl_ui *ui, size_t *count) {
    *count = ui->commands.count;
    return ui->commands.items;
}
