/* The canvas's part of the toolbar, and its keys. */
#include "monitor/window/canvas/canvas_state.h"

#include <math.h>
#include <string.h>

/* Goes to the next match after the picked Func; the first time, to one of exactly that name. */
static void find_next(hl_app *app) {
    hl_canvas *canvas = app->canvas;
    const hl_node *picked = hl_canvas_picked(app), *found = NULL;
    bool going_on = picked && hl_node_matches(app, picked);
    size_t start = going_on ? picked->index + 1 : 0;
    for (size_t n = 0; n < canvas->all.count; n++) {
        const hl_node *node = canvas->all.items[(start + n) % canvas->all.count];
        bool exact = !going_on && strcmp(hl_node_title(app, node), canvas->search.text) == 0;
        if (node->placed && hl_node_matches(app, node) && (!found || exact))
            found = node;
    }
    if (!found) {
        hl_app_say(app, HL_COLOUR_WARNING, "No Func's name has \"%s\" in it.", canvas->search.text);
        return;
    }
    hl_node_pick(app, found);
    if (found->room.h < (found->as_card ? 46 : 96))
        hl_camera_show(canvas, found);
    else
        app->reveal = true;
}

static void open_card(hl_app *app) {
    hl_canvas *canvas = app->canvas;
    if (!hl_canvas_picked(app) && canvas->subject)
        hl_app_pick_func(app, canvas->subject->func->index);
    canvas->card_open = true;
}

static void draw_picture_tools(hl_app *app, hl_rect *row) {
    hl_canvas *canvas = app->canvas;
    hl_ui *ui = app->ui;
    int mode = (int)canvas->mode;
    char tip[512];
    snprintf(tip, sizeof tip, "%s\nKeys\t1 to 8 choose what all pictures show", hl_mode_help(canvas->mode));
    hl_ui_menu(ui, hl_ui_cut_for(ui, row, "Redundant stores"), hl_mode_titles, HL_MODE_COUNT, &mode, tip);
    canvas->mode = (hl_mode)mode;
    bool open = canvas->card_open;
    if (row->w > 200 && hl_ui_toggle(ui, hl_ui_cut_for(ui, row, "Func…"), "Func…", &open,
                                     "One Func's own alias, mode, axes, slice and Tuple component\nKey\to")) {
        canvas->card_open = false;
        if (open)
            open_card(app);
    }
}

void hl_canvas_tools(hl_app *app, hl_rect row) {
    hl_canvas *canvas = app->canvas;
    hl_ui *ui = app->ui;
    if (hl_tag_view_tools(app, &row))
        return;
    bool pictures = !canvas->pictures_off;
    if (canvas->nodes.count && canvas->sampled.count)
        canvas->pictures_off ^= hl_ui_toggle(ui, hl_ui_cut_for(ui, &row, "Pictures"), "Pictures", &pictures,
                                             "Show the captured run's pictures, or else each Func's time alone");
    if ((canvas->nodes.count && pictures) || !(app->sampled->untraced || app->status.untraced))
        draw_picture_tools(app, &row);
    if (row.w > 130 && hl_ui_button(ui, hl_ui_cut_for(ui, &row, "Fit"), "Fit", "Show every Func\nKey\tf"))
        canvas->fitted = true;
    if (row.w > 180 && !canvas->fixed &&
        hl_ui_button(ui, hl_ui_cut_for(ui, &row, "Arrange"), "Arrange",
                     "Lay the Funcs out afresh, by the edges seen so far\nKey\ta"))
        hl_canvas_arrange(app);
    hl_rect place = hl_cut_left(&row, 170);
    hl_edit edit = hl_ui_field(ui, hl_centered(place, place.w, HL_ROW), &canvas->search, "Find a Func",
                               "Dims the Funcs that do not match. Enter goes to the next that does.\nKey\t/");
    if (edit == HL_EDIT_ENTERED && canvas->search.text[0])
        find_next(app);
    else if (edit == HL_EDIT_CANCELLED)
        hl_text_field_set(&canvas->search, "");
}

static void move_by_keys(hl_app *app) {
    static const struct {
        int key;
        float dx, dy;
    } pans[] = {{HL_KEY_LEFT, 1, 0}, {HL_KEY_RIGHT, -1, 0}, {HL_KEY_UP, 0, 1}, {HL_KEY_DOWN, 0, -1}};
    hl_canvas *canvas = app->canvas;
    hl_rect view = canvas->view;
    if (canvas->camera.zoom <= 0)
        return;
    for (size_t i = 0; i < HL_COUNT(pans); i++)
        if (hl_ui_key(app->ui, HL_ALT | pans[i].key))
            hl_camera_pan(canvas, pans[i].dx * 80, pans[i].dy * 80);
    if (hl_ui_key(app->ui, '+') || hl_ui_key(app->ui, '='))
        hl_camera_zoom(canvas, 2, view.x + view.w / 2, view.y + view.h / 2);
    if (hl_ui_key(app->ui, '-'))
        hl_camera_zoom(canvas, 0.5, view.x + view.w / 2, view.y + view.h / 2);
    if (hl_ui_key(app->ui, 'f'))
        canvas->fitted = true;
    const hl_node *subject = canvas->subject ? canvas->subject : hl_canvas_picked(app);
    if (hl_ui_key(app->ui, 'z') && subject)
        hl_camera_show(canvas, subject);
    if (!canvas->fixed && hl_ui_key(app->ui, 'a'))
        hl_canvas_arrange(app);
}

void hl_canvas_keys(hl_app *app) {
    hl_canvas *canvas = app->canvas;
    hl_ui *ui = app->ui;
    const struct {
        int key;
        bool *setting;
    } switches[] = {{'e', &canvas->edges},       {'r', &canvas->liveness}, {'p', &canvas->activity},
                    {'h', &canvas->flashes},     {'i', &canvas->overlays}, {'g', &canvas->log},
                    {'c', &canvas->shared_scale}};
    hl_tag_view_keys(app);
    for (size_t i = 0; i < HL_COUNT(switches); i++)
        *switches[i].setting ^= hl_ui_key(ui, switches[i].key);
    for (int mode = 0; mode < HL_MODE_COUNT; mode++)
        if (hl_ui_key(ui, '1' + mode))
            canvas->mode = (hl_mode)mode;
    move_by_keys(app);
    if (hl_ui_key(ui, '/') || hl_ui_key(ui, HL_CTRL | 'f')) {
        hl_text_field_set(&canvas->search, "");
        hl_ui_focus(ui, &canvas->search);
    }
    if (hl_ui_key(ui, 'n') && canvas->search.text[0])
        find_next(app);
    if (!canvas->card_open && hl_ui_key(ui, 'o'))
        open_card(app);
    if (canvas->card_open && (hl_ui_key(ui, 'o') || hl_ui_key(ui, HL_KEY_ESCAPE)))
        canvas->card_open = false;
    if (canvas->search.text[0] && hl_ui_key(ui, HL_KEY_ESCAPE))
        hl_text_field_set(&canvas->search, "");
    if (hl_ui_key(ui, HL_KEY_ESCAPE))
        hl_app_pick_nothing(app);
}
