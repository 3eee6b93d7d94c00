/* The monitor's screen, apart from any display: what is being watched, what the user has selected, and the frame that
 * shows it. The window and `hlive render` each drive one. Panels get it with a rectangle to draw in, and are called
 * while the model may be read. */
#pragma once

#include "monitor/player/player.h"
#include "monitor/window/module.h"
#include "monitor/window/widgets/ui.h"

/* Coordinates of one Tuple component of a Func, which is an index into the model's Funcs. */
typedef struct hl_address {
    uint32_t func;
    int32_t value_index;
    int32_t coords[HL_MAX_DIMS];
} hl_address;

typedef struct hl_app {
    hl_ui *ui;
    hl_player *player; /* NULL while there is no trace, as with a profile alone. */
    /* Within a frame, the player is held still, and these are at its cursor. Otherwise only `status` is good. */
    const hl_model *model;
    hl_look look;
    hl_player_status status;
    struct hl_panels *panels;
    uint64_t now; /* The frame's time, by which flashes fade. */
    /* A user is watching: things ease into place, and a frame leaves what does not fit in its time to the next. */
    bool interactive;

    /* What the user picked. Change it with the functions below. */
    bool has_func, has_element;
    hl_address picked;
    uint64_t pick_count; /* Rises with each change, so that a panel can scroll to what was picked elsewhere. */
    /* Elements that the canvas lights up: the loads that fed the picked one. The inspector keeps it up to date. */
    HL_ARRAY(hl_address) footprint;

    struct hl_canvas *canvas;
    struct hl_shell *shell; /* The toolbar, tabs and status line. */
} hl_app;

/* Fails if the options' .stmt or profile cannot be read, or there is no font. */
hl_app *hl_app_create(const hl_window_options *options, hl_error *error);
void hl_app_destroy(hl_app *app);
/* Starts a player on the source, in place of any other, and closes the source in the end, even on failure. */
bool hl_app_open(hl_app *app, hl_source *source, hl_error *error);

/* For pictures: what a frame shows. */
typedef enum hl_app_view {
    HL_VIEW_WINDOW, /* Everything, with its controls. */
    HL_VIEW_CANVAS, /* The canvas and its legend, always fitted. */
} hl_app_view;
void hl_app_set_view(hl_app *app, hl_app_view view);
/* Shows only the Funcs so named, which need not have arrived yet. */
void hl_app_only_func(hl_app *app, const char *name);

/* Draws a frame of that many pixels, for hl_ui_paint(app->ui, ...). Without a user, give an input that has only `time`
 * and a negative `x` and `y`. */
void hl_app_frame(hl_app *app, int width, int height, const hl_ui_input *input);

/* ---- For panels ---- */

void hl_app_pick_func(hl_app *app, uint32_t func);
void hl_app_pick_element(hl_app *app, const hl_address *element);
void hl_app_pick_nothing(hl_app *app);
/* Moves the canvas to the picked element or Func, if that is out of sight. */
void hl_app_reveal(hl_app *app);
/* The user's alias for the Func, or else its name. Good until the frame ends. */
const char *hl_app_func_name(const hl_app *app, uint32_t func);
/* Brings the side panel of that name to the front. */
void hl_app_show_panel(hl_app *app, const char *name);
/* Shows a sentence for some seconds: HL_COLOUR_TEXT for news, HL_COLOUR_WARNING or HL_COLOUR_ERROR. */
void hl_app_say(hl_app *app, hl_colour colour, const char *format, ...) HL_PRINTF(3, 4);
