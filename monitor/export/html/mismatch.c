/* Which elements differ, in the first Func that does. A picture passes over elements, but this map looks at them all.
 */
#include "monitor/analysis/diff/compare.h"
#include "monitor/export/html/sections.h"
#include "monitor/export/image/func_picture.h"

#include <math.h>
#include <stdlib.h>

enum { PIXELS = 100000, CHUNK = 1024, MOST_ELEMENTS = 1 << 28 };

typedef struct plane {
    const hl_func *func;
    hl_slice slice;
} plane;

/* The plane that holds the first difference. */
static bool find_plane(plane *it, const hl_model *model, const hl_row *row, const hl_difference *first) {
    for (size_t i = 0; row && i < model->funcs.count; i++) {
        const hl_func *func = model->funcs.items[i];
        if (strcmp(func->name, row->name) != 0 || strcmp(func->pipeline, row->pipeline) != 0 ||
            func->dims != first->dims || hl_func_is_coarse(func))
            continue;
        *it = (plane){func, hl_func_slice(func)};
        it->slice.channels = 1;
        memcpy(it->slice.at, first->coords, first->dims * sizeof *first->coords);
        for (; it->slice.part < func->parts.count; it->slice.part++)
            if (func->parts.items[it->slice.part]->value_index == first->value_index)
                return true;
    }
    return false;
}

static void mark_row(const plane planes[2], hl_area row, hl_area area, double tolerance, hl_colour *pixels) {
    double values[2][CHUNK];
    bool touched[2][CHUNK];
    for (int side = 0; side < 2; side++)
        hl_func_read(planes[side].func, &planes[side].slice, HL_FIELD_VALUE, row, values[side], touched[side]);
    for (uint32_t i = 0; i < row.width; i++) {
        double a = values[0][i], b = values[1][i];
        hl_colour *pixel = &pixels[(row.y - area.y) / area.step * area.width + (row.x + i - area.x) / area.step];
        if (touched[0][i] && touched[1][i] && *pixel != HL_COLOUR_UNUSED)
            *pixel = a == b || fabs(a - b) <= tolerance || (isnan(a) && isnan(b)) ? HL_COLOUR_USED : HL_COLOUR_UNUSED;
    }
}

static hl_colour *map_differences(const plane planes[2], hl_area area, double tolerance) {
    hl_colour *pixels = hl_alloc((size_t)area.width * area.height, sizeof *pixels);
    for (size_t i = 0; i < (size_t)area.width * area.height; i++)
        pixels[i] = HL_COLOUR_UNTOUCHED;
    int64_t right = area.x + (int64_t)area.width * area.step;
    int64_t bottom = area.y + (planes[0].slice.y_axis < 0 ? 1 : (int64_t)area.height * area.step);
    for (int64_t y = area.y; y < bottom; y++)
        for (int64_t x = area.x; x < right; x += CHUNK)
            mark_row(planes, (hl_area){x, y, (uint32_t)HL_MIN(right - x, CHUNK), 1, 1}, area, tolerance, pixels);
    return pixels;
}

static void put_figure(hl_page *page, const char *name, const char *what, hl_colour *pixels, hl_area area) {
    hl_html(page->out, "<figure><code>%s %s</code>", name, what);
    hl_put_image(page, name, pixels, area);
    hl_html(page->out, "</figure>\n");
}

void hl_put_mismatch(hl_page *page, const hl_comparison *comparison) {
    const hl_mismatch *first = &comparison->first;
    plane planes[2];
    for (int side = 0; side < 2; side++)
        if (!first->difference.count || first->runs[side] != 1 ||
            !find_plane(&planes[side], &page->digests[side]->model, first->func.rows[side], &first->difference))
            return;
    hl_area area = hl_picture_area(&planes[0].func->figures.touched, &planes[0].slice, PIXELS);
    if ((double)area.width * area.height * area.step * area.step > MOST_ELEMENTS)
        return;
    hl_page_section(page, "Where they differ");
    hl_html(page->out, "<div class=\"view\"><div class=\"pictures few\">");
    for (int side = 0; side < 2; side++) {
        hl_scale scale;
        put_figure(page, planes[side].func->name, side ? "in B" : "in A",
                   hl_func_picture(planes[side].func, &planes[side].slice, HL_MODE_GRAYSCALE, area, &scale), area);
    }
    put_figure(page, planes[0].func->name, "compared", map_differences(planes, area, comparison->options.tolerance),
               area);
    hl_html(page->out, "</div><p>The plane of the first difference. Orange differs, and blue agrees.</p></div>\n");
}
