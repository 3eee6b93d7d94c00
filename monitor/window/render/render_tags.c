#include "monitor/window/render/render_tags.h"

#include "monitor/analysis/model/read.h"
#include "monitor/player/timeline.h"
#include "monitor/text/text.h"
#include "proto/trace/value.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

#define BLACK 0xff000000U

static hl_viz_func *tags_of(hl_tag_layout *layout, uint32_t func) {
    for (size_t i = 0; i < layout->funcs.count; i++)
        if (layout->funcs.items[i].func == func)
            return &layout->funcs.items[i].tags;
    hl_tagged_func added = {.func = func};
    hl_viz_func_init(&added.tags);
    HL_PUSH(layout->funcs, added);
    return &layout->funcs.items[layout->funcs.count - 1].tags;
}

static void take_tag(hl_tag_layout *layout, const hl_look *look) {
    const char *text = look->event->text;
    const hl_func *func = hl_model_func(look->model, look->event);
    hl_error problem;
    bool ok = true;
    if (hl_viz_is_frame_tag(text)) {
        ok = hl_viz_read_frame(&layout->frame, text, &problem);
    } else if (hl_viz_is_func_tag(text) && func) {
        size_t before = layout->funcs.count;
        ok = hl_viz_read_func(tags_of(layout, func->index), text, &problem);
        layout->funcs.count = ok ? layout->funcs.count : before;
    }
    if (!ok)
        hl_say("passing over a malformed tag of %s, \"%.200s\": %s", hl_stream_name(look->stream, look->event->name),
               text, problem.message);
}

/* Tags follow their pipeline's begin. */
static bool read_run(hl_tag_layout *layout, hl_player *player, uint64_t begin, hl_error *error) {
    for (uint64_t position = begin + 2, more = true; more; position++) {
        hl_player_seek(player, position);
        if (!hl_player_wait(player, error))
            return false;
        hl_look look = hl_player_look(player);
        more = look.stream->packets == position && look.event && look.event->kind == HL_TAG;
        if (more && look.event->text)
            take_tag(layout, &look);
        hl_player_release(player);
    }
    return true;
}

bool hl_tag_layout_read(hl_tag_layout *layout, hl_player *player, hl_error *error) {
    *layout = (hl_tag_layout){0};
    hl_viz_frame_init(&layout->frame);
    hl_timeline *timeline = hl_player_timeline(player);
    hl_extent extent = hl_timeline_extent(timeline);
    /* A grain of a few packets keeps the answer small even if there are millions of tiny runs. */
    hl_stretch all = {HL_AXIS_PACKETS, extent.from[HL_AXIS_PACKETS], extent.to[HL_AXIS_PACKETS],
                      extent.to[HL_AXIS_PACKETS] >> 16, false};
    hl_tracks tracks = {0};
    hl_track_bars bars = {0};
    hl_map seen = {0};
    hl_timeline_tracks(timeline, &tracks);
    bool ok = true;
    for (size_t track = 0; track < tracks.count; track++) {
        if (tracks.items[track].kind != HL_TRACK_THREAD)
            continue;
        hl_timeline_bars(timeline, track, 0, all, &bars);
        for (const hl_track_bar *bar = bars.items; ok && bar < bars.items + bars.count; bar++) {
            if (bar->kind == HL_BEGIN_PIPELINE && !hl_map_get(&seen, bar->name)) {
                hl_map_set(&seen, bar->name, 1);
                ok = read_run(layout, player, bar->begin[HL_AXIS_PACKETS], error);
            }
        }
    }
    hl_map_fini(&seen);
    free(bars.items);
    free(tracks.items);
    return ok;
}

void hl_tag_layout_fini(hl_tag_layout *layout) {
    for (size_t i = 0; i < layout->funcs.count; i++)
        hl_viz_func_fini(&layout->funcs.items[i].tags);
    free(layout->funcs.items);
}

bool hl_tag_layout_is_empty(const hl_tag_layout *layout) {
    return layout->funcs.count == 0 && !layout->frame.auto_layout;
}

/* The elements of a box, in units of the zoom from the Func's position. */
typedef struct reach {
    double left, top, right, bottom;
} reach;

static reach reach_of(const hl_viz_func *tags, const hl_box *box, unsigned dims) {
    reach all = {0, 0, 1, 1};
    for (unsigned d = 0; d < dims; d++) {
        double low = (double)box->min[d], high = (double)HL_MAX(box->max[d] - 1, box->min[d]);
        all.left += fmin(low * tags->strides[d].x, high * tags->strides[d].x);
        all.right += fmax(low * tags->strides[d].x, high * tags->strides[d].x);
        all.top += fmin(low * tags->strides[d].y, high * tags->strides[d].y);
        all.bottom += fmax(low * tags->strides[d].y, high * tags->strides[d].y);
    }
    return all;
}

static void settle_shading(hl_viz_func *tags, const hl_func *func) {
    hl_slice slice = hl_func_slice(func);
    if (tags->color_dim == -2)
        tags->color_dim =
            tags->stride_count == 0 && (slice.channels == 3 || slice.channels == 4) ? slice.channel_axis : -1;
    if (tags->stride_count == 0) {
        int x_axis = tags->color_dim == 0, y_axis = x_axis + 1 + (tags->color_dim == 1);
        tags->strides[x_axis].x = tags->strides[y_axis].y = 1;
    }
    hl_sample low, high;
    bool known = hl_func_range(func, &low, &high);
    if (isnan(tags->min))
        tags->min = known ? fmin(hl_value_double(low.type, low.bits), 0) : 0;
    if (isnan(tags->max))
        tags->max = known ? hl_value_double(high.type, high.bits) : 1;
}

static int to_pixel(double place) {
    return (int)fmin(fmax(floor(place), INT_MIN / 2.0), INT_MAX / 2.0);
}

/* Fits the Func into one cell of the grid, under its name. */
static void settle_place(const hl_viz_frame *frame, hl_viz_func *tags, const hl_func *func, int cell, int cells) {
    int columns = frame->grid.x > 0 ? frame->grid.x : (int)ceil(sqrt(cells));
    int rows = frame->grid.y > 0 ? frame->grid.y : (cells + columns - 1) / columns, row = cell / columns;
    double width = (double)frame->size.x / columns, height = (double)frame->size.y / rows;
    hl_box bounds = func->figures.loads || func->figures.stores ? func->figures.touched : hl_func_bounds(func);
    reach all = reach_of(tags, &bounds, func->dims);
    if (tags->zoom <= 0) {
        tags->zoom = fmin(fmax(width - frame->padding.x, 1) / (all.right - all.left),
                          fmax(height - frame->padding.y, 1) / (all.bottom - all.top));
        tags->zoom = tags->zoom > 1 ? floor(tags->zoom) : tags->zoom;
    }
    if (tags->position.x == INT_MIN)
        tags->position.x = to_pixel(cell % columns * width + frame->padding.x / 2.0 - all.left * tags->zoom);
    if (tags->position.y == INT_MIN)
        tags->position.y = to_pixel(row * height + frame->padding.y * 0.75 - all.top * tags->zoom);
    hl_viz_point corner = {to_pixel(all.left * tags->zoom), to_pixel(all.top * tags->zoom)};
    if (tags->labels.count == 0)
        HL_PUSH(tags->labels, (hl_viz_label){hl_strdup(func->name), corner});
}

void hl_tag_layout_settle(hl_tag_layout *layout, const hl_model *model) {
    if (layout->frame.size.x == 0)
        layout->frame.size = (hl_viz_point){1920, 1080};
    for (uint32_t i = 0; layout->frame.auto_layout && i < model->funcs.count; i++)
        if (model->funcs.items[i]->figures.loads || model->funcs.items[i]->figures.stores)
            tags_of(layout, i);
    for (size_t i = 0; i < layout->funcs.count; i++) {
        hl_viz_func *tags = &layout->funcs.items[i].tags;
        const hl_func *func = model->funcs.items[layout->funcs.items[i].func];
        settle_shading(tags, func);
        if (tags->position.x == INT_MIN || tags->position.y == INT_MIN)
            settle_place(&layout->frame, tags, func, (int)i, (int)layout->funcs.count);
        tags->zoom = tags->zoom > 0 ? tags->zoom : 1;
        if (tags->uninitialized == HL_VIZ_NO_COLOR)
            tags->uninitialized = layout->frame.uninitialized;
    }
}

typedef struct painter {
    hl_surface out;
    int height;
    const hl_viz_func *tags;
    const hl_func *func;
    double x, y, zoom; /* Of the Func, in the picture's pixels. */
    uint64_t position;
    double half_life;
} painter;

/* Sets the bits of `mask` in each pixel from those of `colour`; with no mask, draws a checkerboard. */
static void fill(const painter *with, reach box, hl_colour colour, uint32_t mask) {
    int left = to_pixel(with->x + box.left * with->zoom), top = to_pixel(with->y + box.top * with->zoom);
    int right = HL_MIN(HL_MAX(to_pixel(with->x + box.right * with->zoom), left + 1), with->out.stride);
    int bottom = HL_MIN(HL_MAX(to_pixel(with->y + box.bottom * with->zoom), top + 1), with->height);
    for (int y = HL_MAX(top, 0); y < bottom; y++) {
        uint32_t *row = hl_surface_row(with->out, y);
        for (int x = HL_MAX(left, 0); x < right; x++)
            row[x] = mask ? (row[x] & ~mask) | (colour & mask) : hl_colour_gray((x ^ y) & 8 ? 0.25 : 0.4);
    }
}

static void paint_element(const painter *with, const int32_t *coords, const hl_element *element) {
    const hl_viz_func *tags = with->tags;
    reach box = {0, 0, 0, 0};
    for (unsigned d = 0; d < with->func->dims; d++) {
        box.left += (double)coords[d] * tags->strides[d].x;
        box.top += (double)coords[d] * tags->strides[d].y;
    }
    box.right = box.left + 1;
    box.bottom = box.top + 1;
    double value = hl_value_double(element->value.type, element->value.bits);
    hl_colour colour =
        hl_colour_gray(isnan(value) || tags->max == tags->min ? 0 : (value - tags->min) / (tags->max - tags->min));
    bool stored = element->stores && (!element->loads || element->stored_at > element->loaded_at);
    double age = (double)(with->position - (stored ? element->stored_at : element->loaded_at));
    if (age < 8 * with->half_life)
        colour =
            hl_blend(colour, stored ? HL_COLOUR_STORE : HL_COLOUR_LOAD, (uint32_t)(220 * exp2(-age / with->half_life)));
    if (tags->color_dim < 0 || (unsigned)tags->color_dim >= with->func->dims)
        fill(with, box, colour, UINT32_MAX);
    else if (coords[tags->color_dim] >= 0 && coords[tags->color_dim] < 3)
        fill(with, box, colour, 0xff0000U >> 8 * coords[tags->color_dim]);
}

static bool is_realized(const hl_func *func, const int32_t *coords) {
    for (size_t i = 0; i < func->live.count; i++) {
        const hl_box *box = &func->live.items[i].box;
        unsigned d = 0;
        while (d < func->dims && coords[d] >= box->min[d] && coords[d] < box->max[d])
            d++;
        if (d == func->dims)
            return true;
    }
    return false;
}

static void paint_func(const painter *with) {
    const hl_func *func = with->func;
    uint32_t bgr = with->tags->uninitialized;
    for (size_t i = 0; bgr != HL_VIZ_NO_COLOR && i < func->live.count; i++)
        fill(with, reach_of(with->tags, &func->live.items[i].box, func->dims),
             BLACK | (bgr & 0xff) << 16 | (bgr & 0xff00) | bgr >> 16, bgr == HL_VIZ_CHECKERBOARD ? 0 : UINT32_MAX);
    if (func->parts.count == 0)
        return;
    bool blanks = with->tags->blank_at_end && func->figures.realizations > 0;
    const hl_tiles *tiles = &func->parts.items[0]->tiles;
    for (size_t i = 0; i < tiles->all.count; i++) {
        const hl_tile *tile = tiles->all.items[i];
        for (uint32_t cell = 0; cell < tile->cells; cell++) {
            hl_element element;
            int32_t coords[HL_MAX_DIMS];
            if (!hl_tile_element(func, 0, tile, cell, &element))
                continue;
            hl_tile_coords(tiles, tile, cell, coords);
            if (!blanks || is_realized(func, coords))
                paint_element(with, coords, &element);
        }
    }
}

void hl_tag_layout_draw(const hl_tag_layout *layout, hl_ui *ui, hl_surface out, int height, const hl_model *model,
                        double half_life) {
    painter with = {.out = out, .height = height, .position = model->packets, .half_life = half_life};
    int width = out.stride;
    for (size_t i = 0; i < (size_t)width * (size_t)height; i++)
        out.pixels[i] = BLACK;
    hl_viz_point size = layout->frame.size;
    double scale = fmin((double)width / size.x, (double)height / size.y), points = hl_ui_scale(ui);
    for (size_t i = 0; i < layout->funcs.count; i++) {
        with.tags = &layout->funcs.items[i].tags;
        with.func = model->funcs.items[layout->funcs.items[i].func];
        with.x = (width - size.x * scale) / 2 + with.tags->position.x * scale;
        with.y = (height - size.y * scale) / 2 + with.tags->position.y * scale;
        with.zoom = with.tags->zoom * scale;
        paint_func(&with);
        for (size_t l = 0; with.func->figures.seen && l < with.tags->labels.count; l++) {
            const hl_viz_label *label = &with.tags->labels.items[l];
            hl_rect line = {(float)((with.x + label->offset.x * scale) / points),
                            (float)((with.y + label->offset.y * scale) / points) - HL_LINE,
                            (float)width / (float)points, HL_LINE};
            line.w -= line.x;
            if (hl_ui_visible(ui, line))
                hl_ui_text(ui, line, 0, HL_COLOUR_TEXT, "%s", label->text);
        }
    }
}
