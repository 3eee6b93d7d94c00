#include "monitor/window/canvas/tag_view.h"

#include "monitor/player/layout_tags.h"
#include "monitor/text/coords.h"
#include "monitor/window/canvas/canvas_state.h"
#include "monitor/window/canvas/tag_layout.h"
#include "proto/trace/value.h"

#include <math.h>
#include <stdlib.h>

#define ZOOM_A_NOTCH 1.3
#define MOST_ZOOM 200.0
#define FLASH_HALF_LIFE 0.08 /* Seconds. */
#define PAINTING_A_FRAME (6 * HL_MILLISECOND)

/* Pixels, and what they are a picture of. */
typedef struct sheet {
    hl_tag_picture picture;
    uint64_t clock, layouts;
} sheet;

struct hl_tag_view {
    bool by_default;
    hl_tag_choice choice;
    bool moved;       /* Else the camera fits the frame. */
    hl_camera camera; /* In the frame's pixels, and points for each. */
    hl_rect area;

    hl_tag_layout layout;
    uint64_t layouts; /* Made so far. */
    size_t tags, funcs, problems_told;
    uint64_t settled_clock;
    bool fits;        /* The canvas had room for the frame at its full size, when the last tag came. */
    bool after_a_run; /* It was settled between runs. */

    /* Many elements take several frames to paint, and meanwhile the last whole picture is shown. */
    sheet shown, next;
    bool painting;
    uint64_t paintings;
};

void hl_canvas_offer_tags(hl_app *app, bool by_default) {
    app->canvas->tag_view = hl_alloc(1, sizeof(hl_tag_view));
    app->canvas->tag_view->by_default = by_default;
}

hl_tag_choice hl_canvas_tag_choice(const hl_app *app) {
    return app->canvas->tag_view ? app->canvas->tag_view->choice : HL_TAGS_UNCHOSEN;
}

void hl_canvas_choose_tags(hl_app *app, hl_tag_choice choice) {
    if (app->canvas->tag_view)
        app->canvas->tag_view->choice = choice;
}

void hl_tag_view_reset(hl_tag_view *view) {
    if (!view)
        return;
    hl_tag_layout_fini(&view->layout);
    free(view->shown.picture.out.pixels);
    free(view->next.picture.out.pixels);
    *view = (hl_tag_view){view->by_default, view->choice, view->moved, view->camera, .paintings = view->paintings};
}

void hl_tag_view_free(hl_tag_view *view) {
    hl_tag_view_reset(view);
    free(view);
}

static bool is_offered(const hl_app *app) {
    return app->canvas->tag_view && !hl_tag_layout_is_empty(&app->canvas->tag_view->layout);
}

/* A frame that is shrunk is too small to read, and a captured run is not what its program is being watched for. */
static bool is_shown(const hl_app *app) {
    const hl_tag_view *view = app->canvas->tag_view;
    return is_offered(app) &&
           (view->choice ? view->choice == HL_TAGS_ON : view->by_default && view->fits && !app->status.untraced);
}

/* What the tags leave unset follows the first run as it goes, and later only the ends of runs. */
static void update_layout(hl_app *app, hl_rect area) {
    hl_tag_view *view = app->canvas->tag_view;
    const hl_model *model = app->model;
    size_t tags = hl_player_layout_tag_count(app->player);
    bool between_runs = app->look.stream->packets && !app->look.stream->open_count;
    bool is_stale = model->clock != view->settled_clock && (between_runs || !view->after_a_run);
    if (!tags ||
        (tags == view->tags && model->funcs.count == view->funcs && (!is_shown(app) || !is_stale || view->painting)))
        return;
    hl_tag_layout_fini(&view->layout);
    hl_tag_layout_read(&view->layout, app->player, model);
    hl_tag_layout_settle(&view->layout, model, between_runs);
    for (; view->problems_told < view->layout.problems.count; view->problems_told++)
        hl_app_say(app, HL_COLOUR_WARNING, "%s", view->layout.problems.items[view->problems_told]);
    if (tags != view->tags)
        view->fits = (float)view->layout.frame.size.x <= area.w && (float)view->layout.frame.size.y <= area.h;
    view->layouts++;
    view->tags = tags;
    view->funcs = model->funcs.count;
    view->settled_clock = model->clock;
    view->after_a_run = between_runs;
    view->painting = false;
    hl_ui_animate(app->ui);
}

static double fitting_zoom(const hl_tag_view *view) {
    return fmin((double)view->area.w / view->layout.frame.size.x, (double)view->area.h / view->layout.frame.size.y);
}

static void zoom(hl_tag_view *view, double factor, float x, float y) {
    hl_camera *camera = &view->camera;
    double wanted = fmax(fitting_zoom(view) / 4, fmin(MOST_ZOOM, camera->zoom * factor));
    double shift = 1 / camera->zoom - 1 / wanted;
    *camera = (hl_camera){camera->x + (x - view->area.x - view->area.w / 2) * shift,
                          camera->y + (y - view->area.y - view->area.h / 2) * shift, wanted};
    view->moved = true;
}

/* In points. */
static hl_tag_placing placing_of(const hl_tag_view *view) {
    hl_camera camera = view->camera;
    return (hl_tag_placing){view->area.x + view->area.w / 2 - camera.x * camera.zoom,
                            view->area.y + view->area.h / 2 - camera.y * camera.zoom, camera.zoom};
}

static hl_touch follow_pointer(hl_app *app) {
    hl_tag_view *view = app->canvas->tag_view;
    hl_touch touch = hl_ui_touch(app->ui, view->area, view);
    float notches = hl_ui_wheel(app->ui, view->area);
    view->moved &= !touch.double_clicked;
    if (!view->moved)
        view->camera =
            (hl_camera){view->layout.frame.size.x / 2.0, view->layout.frame.size.y / 2.0, fitting_zoom(view)};
    if (touch.dragging) {
        view->camera.x -= touch.dx / view->camera.zoom;
        view->camera.y -= touch.dy / view->camera.zoom;
        view->moved = true;
    }
    if (notches != 0)
        zoom(view, pow(ZOOM_A_NOTCH, notches), touch.x, touch.y);
    return touch;
}

static bool same_sheet(const sheet *a, const sheet *b) {
    const hl_tag_picture *left = &a->picture, *right = &b->picture;
    return a->clock == b->clock && a->layouts == b->layouts && left->out.stride == right->out.stride &&
           left->height == right->height && left->placing.x == right->placing.x &&
           left->placing.y == right->placing.y && left->placing.scale == right->placing.scale &&
           (left->half_life > 0) == (right->half_life > 0);
}

static void paint(hl_app *app, hl_pixel_box box, hl_tag_placing placing) {
    hl_tag_view *view = app->canvas->tag_view;
    bool flashes = app->canvas->flashes && app->status.state == HL_PLAYER_PLAYING;
    sheet wanted = {{.out.stride = box.x1 - box.x0,
                     .height = box.y1 - box.y0,
                     .placing = placing,
                     .half_life = flashes ? app->status.rate * FLASH_HALF_LIFE : 0},
                    app->model->clock,
                    view->layouts};
    if (!view->painting && same_sheet(&wanted, &view->shown))
        return;
    if (!view->painting) {
        wanted.picture.out.pixels =
            hl_realloc(view->next.picture.out.pixels, (size_t)wanted.picture.out.stride * (size_t)wanted.picture.height,
                       sizeof(uint32_t));
        view->next = wanted;
    }
    view->painting = !hl_tag_layout_paint(&view->layout, app->model, &view->next.picture,
                                          (hl_time_budget){hl_now() + PAINTING_A_FRAME, false});
    if (!view->painting) {
        sheet spare = view->shown;
        view->shown = view->next;
        view->next = spare;
        view->paintings++;
    }
    if (!same_sheet(&wanted, &view->shown))
        hl_ui_animate(app->ui);
}

/* It has no padding, since its bytes tell whether it has changed. */
typedef struct copying {
    const uint32_t *pixels;
    int64_t width, height;
    uint64_t painting;
    double x, y, step; /* In the sheet: the screen's corner, and one of its pixels. */
} copying;

static void copy_sheet(const void *what, hl_surface out, hl_pixel_box part) {
    const copying *from = what;
    for (int y = part.y0; y < part.y1; y++) {
        double down = from->y + (y + 0.5) * from->step;
        const uint32_t *line =
            down >= 0 && down < (double)from->height ? from->pixels + (int64_t)down * from->width : NULL;
        uint32_t *row = hl_surface_row(out, y);
        for (int x = part.x0; x < part.x1; x++) {
            double across = from->x + (x + 0.5) * from->step;
            row[x] = line && across >= 0 && across < (double)from->width ? line[(int64_t)across] : HL_TAG_GROUND;
        }
    }
}

static void draw_picture(hl_app *app) {
    hl_tag_view *view = app->canvas->tag_view;
    hl_pixel_box box;
    if (!hl_ui_pixels(app->ui, view->area, &box))
        return;
    hl_tag_placing points = placing_of(view);
    double scale = hl_ui_scale(app->ui), x = points.x * scale, y = points.y * scale;
    paint(app, box, (hl_tag_placing){x - box.x0, y - box.y0, points.scale * scale});
    const hl_tag_picture *shown = &view->shown.picture;
    double step = shown->placing.scale / (points.scale * scale);
    copying from = {shown->out.pixels,           shown->out.stride,           shown->height, view->paintings,
                    shown->placing.x - x * step, shown->placing.y - y * step, step};
    hl_ui_picture(app->ui, box, copy_sheet, &from, sizeof from);
}

static void mark(hl_app *app, const hl_address *element, hl_colour colour, const char *name) {
    const hl_tag_view *view = app->canvas->tag_view;
    hl_rect rect;
    if (!hl_tag_layout_rect(&view->layout, app->model, placing_of(view), element, &rect) ||
        !hl_ui_visible(app->ui, hl_inset(rect, -2, -2)))
        return;
    hl_ui_outline(app->ui, hl_inset(rect, -2, -2), 1.5F, colour);
    hl_ui_name(app->ui, rect, "%s %s", name, app->model->funcs.items[element->func]->name);
}

static void inspect(hl_app *app, hl_touch touch) {
    const hl_tag_view *view = app->canvas->tag_view;
    hl_address at;
    hl_element element;
    if (!touch.hovered || touch.dragging ||
        !hl_tag_layout_element_at(&view->layout, app->model, placing_of(view), touch.x, touch.y, &at)) {
        if (touch.clicked)
            hl_app_pick_nothing(app);
        return;
    }
    const hl_func *func = app->model->funcs.items[at.func];
    char *name = hl_printable(hl_app_func_name(app, at.func));
    hl_ui_tooltip(app->ui, view->area, "%s(%s)", name, hl_coords_text(at.coords, func->dims).text);
    free(name);
    if (hl_func_element(func, 0, at.coords, &element))
        hl_ui_tooltip_add(app->ui, "\nValue\t%s\nStores\t%s\nLoads\t%s",
                          hl_value_text(element.value.type, element.value.bits).text,
                          hl_count_text(element.stores).text, hl_count_text(element.loads).text);
    else
        hl_ui_tooltip_add(app->ui, "\nNot loaded or stored so far");
    if (touch.clicked) {
        hl_app_pick_element(app, &at);
        app->panel = HL_PANEL_INSPECTOR;
    }
}

bool hl_tag_view_draw(hl_app *app, hl_rect area) {
    hl_tag_view *view = app->canvas->tag_view;
    if (view)
        update_layout(app, area);
    if (!view || !is_shown(app) || area.w < 1 || area.h < 1 + HL_ROW)
        return false;
    hl_rect strip = hl_cut_bottom(&area, HL_ROW);
    hl_ui_fill(app->ui, strip, HL_COLOUR_PANEL);
    hl_ui_text(app->ui, hl_inset(strip, HL_PAD, 0), HL_TEXT_SMALL, HL_COLOUR_DIM,
               "Laid out by the pipeline's HalideTraceViz tags. Turn Tags off for the graph and the other modes.");
    view->area = area;
    hl_ui_name(app->ui, area, "tags");
    hl_touch touch = follow_pointer(app);
    hl_ui_push_clip(app->ui, area);
    draw_picture(app);
    hl_tag_layout_label(&view->layout, app->model, app->ui, placing_of(view), area.x + area.w);
    for (size_t i = 0; i < app->footprint.count; i++)
        mark(app, &app->footprint.items[i], HL_COLOUR_LOAD, "footprint");
    if (app->has_element)
        mark(app, &app->picked, HL_COLOUR_TEXT, "picked");
    inspect(app, touch);
    hl_ui_pop_clip(app->ui);
    return true;
}

bool hl_tag_view_tools(hl_app *app, hl_rect *row) {
    hl_tag_view *view = app->canvas->tag_view;
    hl_ui *ui = app->ui;
    bool shown = is_shown(app);
    if (is_offered(app) && hl_ui_toggle(ui, hl_ui_cut_for(ui, row, "Tags"), "Tags", &shown,
                                        "Lay the Funcs out as the pipeline's HalideTraceViz tags ask\nKey\tT"))
        view->choice = shown ? HL_TAGS_ON : HL_TAGS_OFF;
    if (shown && hl_ui_button(ui, hl_ui_cut_for(ui, row, "Fit"), "Fit", "Show the tags' whole frame\nKey\tf"))
        view->moved = false;
    return shown;
}

void hl_tag_view_keys(hl_app *app) {
    hl_tag_view *view = app->canvas->tag_view;
    hl_ui *ui = app->ui;
    if (is_offered(app) && hl_ui_key(ui, 'T'))
        view->choice = is_shown(app) ? HL_TAGS_OFF : HL_TAGS_ON;
    if (!is_shown(app) || view->camera.zoom <= 0)
        return;
    view->moved &= !hl_ui_key(ui, 'f');
    double factor = hl_ui_key(ui, '+') || hl_ui_key(ui, '=') ? 2 : hl_ui_key(ui, '-') ? 0.5 : 1;
    if (factor != 1)
        zoom(view, factor, view->area.x + view->area.w / 2, view->area.y + view->area.h / 2);
    /* These would act on what is hidden. */
    for (const int *key = (const int[]){'/', HL_CTRL | 'f', 'n', 'o', 'a', 'z', 0}; *key; key++)
        if (hl_ui_key(ui, *key))
            hl_app_say(app, HL_COLOUR_TEXT, "That key is for the usual canvas: turn Tags off first.");
    /* Only the canvas's own layout has modes. */
    for (int mode = 0; mode < HL_MODE_COUNT; mode++) {
        if (hl_ui_key(ui, '1' + mode)) {
            app->canvas->mode = (hl_mode)mode;
            view->choice = HL_TAGS_OFF;
        }
    }
}
