/* A small picture of each traced Func: its values, and how often each element was stored and loaded. */
#include "monitor/export/html/sections.h"
#include "monitor/export/image/func_picture.h"
#include "monitor/export/image/png.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Noise takes 4 bytes a pixel as text, and counts seldom more than 1, so these come to under 3 MB for the page. */
enum { ALL_PIXELS = 500000, LONGEST_SIDE = 384, MOST_PICTURES = 400 };
/* Every channel of a pixel is read, so with more than this a picture has fewer pixels. */
enum { CHEAP_CHANNELS = 8 };

static const hl_mode modes[] = {HL_MODE_RGB, HL_MODE_STORE_FREQUENCY, HL_MODE_LOAD_FREQUENCY};

static bool has_elements(const hl_func *func) {
    return func && func->parts.count && (func->figures.stores || func->figures.loads);
}

static int64_t extent(const hl_box *box, int dim) {
    return dim < 0 ? 1 : HL_MAX(box->max[dim] - box->min[dim], 1);
}

hl_area hl_picture_area(const hl_box *box, const hl_slice *slice, double pixels) {
    double width = (double)extent(box, slice->x_axis), height = (double)extent(box, slice->y_axis);
    pixels *= fmin(1, (double)CHEAP_CHANNELS / HL_MAX(slice->channels, 1));
    double step = ceil(fmax(sqrt(width * height / pixels), fmax(width, height) / LONGEST_SIDE));
    return (hl_area){slice->x_axis < 0 ? 0 : box->min[slice->x_axis], slice->y_axis < 0 ? 0 : box->min[slice->y_axis],
                     (uint32_t)ceil(width / step), (uint32_t)ceil(height / step), (uint32_t)step};
}

/* Up to four channels are a colour. More are averaged, and of each further dimension the middle is shown. */
static hl_slice slice_of(const hl_func *func, char **caption) {
    const hl_box *box = &func->figures.touched;
    hl_slice slice = hl_func_slice(func);
    int channel = slice.channel_axis;
    for (int d = 3; d < (int)func->dims; d++) {
        slice.at[d] = (int32_t)(box->min[d] + extent(box, d) / 2);
        hl_append(caption, "; at %d in dimension %d", slice.at[d], d);
    }
    if (slice.channels > 4)
        hl_append(caption, "; over %u of dimension %d", slice.channels, channel);
    if (func->parts.count > 1)
        hl_append(caption, "; first component");
    return slice;
}

void hl_put_image(hl_page *page, const char *name, hl_colour *pixels, hl_area area) {
    size_t size;
    void *png = hl_png_encode(pixels, area.width, area.height, &size);
    bool is_thin = area.width > 16 * area.height || area.height > 16 * area.width;
    hl_html(page->out, "<img class=\"%s\" alt=\"%s\" src=\"data:image/png;base64,", is_thin ? "thin" : "", name);
    hl_html_base64(page->out, png, size);
    hl_html(page->out, "\">");
    free(png);
    free(pixels);
}

static void put_mode(hl_page *page, const hl_func *func, const hl_slice *slice, size_t mode, hl_area area) {
    bool is_colour = slice->channels == 3 || slice->channels == 4;
    hl_scale scale;
    hl_colour *pixels = hl_func_picture(func, slice, mode || is_colour ? modes[mode] : HL_MODE_GRAYSCALE, area, &scale);
    hl_html(page->out, "<div class=\"mode%zu\">", mode);
    hl_put_image(page, func->name, pixels, area);
    hl_html(page->out, "<div class=\"legend\">%s<i style=\"background:linear-gradient(90deg",
            hl_brief_number(scale.low, 3).text);
    for (int i = 0; i <= 4; i++)
        hl_html(page->out, ",#%06x", (mode ? hl_colour_heat : hl_colour_gray)(i / 4.0));
    hl_html(page->out, ")\"></i>%s</div></div>", hl_brief_number(scale.high, 3).text);
}

static void put_picture(hl_page *page, const hl_func *func, double pixels) {
    char *caption = hl_func_type_text(func);
    for (int d = 0; d < (int)func->dims; d++)
        hl_append(&caption, "%s%" PRId64, d ? "×" : ", ", extent(&func->figures.touched, d));
    hl_slice slice = slice_of(func, &caption);
    hl_html(page->out, "<figure><code title=\"%s\"><s style=\"background:#%06x\"></s>%s</code>", func->name,
            hl_page_colour(page, func->name), func->name);
    for (size_t mode = 0; mode < HL_COUNT(modes); mode++)
        put_mode(page, func, &slice, mode, hl_picture_area(&func->figures.touched, &slice, pixels));
    hl_html(page->out, "<figcaption>%s", caption);
    if (func->figures.nan_stores)
        hl_html(page->out, " <b style=\"color:#%06x\">%s NaN</b>", HL_COLOUR_NAN,
                hl_count_text(func->figures.nan_stores).text);
    if (func->figures.inf_stores)
        hl_html(page->out, " <b style=\"color:#%06x\">%s infinite</b>", HL_COLOUR_INF,
                hl_count_text(func->figures.inf_stores).text);
    hl_html(page->out, "</figcaption></figure>\n");
    free(caption);
}

static double plane_pixels(const hl_func *func) {
    hl_slice slice = hl_func_slice(func);
    return (double)extent(&func->figures.touched, slice.x_axis) * (double)extent(&func->figures.touched, slice.y_axis);
}

/* The most pixels that a picture may have. What small ones do not need goes to the others. */
static double fair_pixels(const hl_shown_pipeline *pipeline, double all) {
    for (double each = LONGEST_SIDE * LONGEST_SIDE;; each *= 0.9) {
        double sum = 0;
        for (size_t i = 0; i < pipeline->funcs.count; i++)
            if (has_elements(pipeline->funcs.items[i].traced))
                sum += fmin(each, plane_pixels(pipeline->funcs.items[i].traced));
        if (sum <= all || each < 16)
            return each;
    }
}

void hl_put_pictures(hl_page *page, const hl_subject *subject, const hl_shown_pipeline *pipeline) {
    size_t count = 0, most = MOST_PICTURES / page->views;
    for (size_t i = 0; i < pipeline->funcs.count; i++)
        count += has_elements(pipeline->funcs.items[i].traced);
    if (!count) {
        hl_page_missing(page, "Pictures need a run whose loads and stores are traced:", page->to_trace);
        return;
    }
    double pixels = fair_pixels(pipeline, (double)ALL_PIXELS / (double)page->views);
    hl_html(page->out, "<div>");
    hl_page_switch(page, (const char *const[]){"Values", "Stores", "Loads", NULL});
    hl_html(page->out, "<div class=\"pictures%s\">", count <= 8 ? " few" : "");
    for (size_t i = 0, shown = 0; i < pipeline->funcs.count; i++)
        if (has_elements(pipeline->funcs.items[i].traced) && shown++ < most)
            put_picture(page, pipeline->funcs.items[i].traced, pixels);
    hl_html(page->out, "</div></div><p>After the first traced run; large Funcs show every few elements. Over channels, "
                       "counts are summed. Blue-grey was never touched.");
    if (count > most)
        hl_html(page->out, " The last %zu Funcs are left out.", count - most);
    if (subject->digest->is_filtered)
        hl_html(page->out, " The trace was filtered.");
    if (subject->digest->failure)
        hl_html(page->out, " The pictures stop short: %s.", subject->digest->failure);
    hl_html(page->out, "</p>\n");
}
