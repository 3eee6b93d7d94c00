/* The whole screen, apart from any display: the canvas and the panels, with the toolbar, status line, dialogs and start
 * screen around them. The window and `hlive render` each drive one. */
#pragma once

#include "monitor/capture/process/processes.h"
#include "monitor/text/text.h"
#include "monitor/window/app/app.h"
#include "monitor/window/compare/compare.h"
#include "monitor/window/module.h"
#include "monitor/window/shell/history.h"

typedef enum hl_dialog { HL_DIALOG_NONE, HL_DIALOG_KEYS, HL_DIALOG_OPEN, HL_DIALOG_SAVE, HL_DIALOG_FILTER } hl_dialog;

/* What to run in this process's place once the window has closed, such as "demo" and "tiled"; or empty. */
typedef struct hl_next_command {
    char verb[16], operand[64];
} hl_next_command;

/* Recordings that are shown in place of the window's own. Empty when zeroed. */
typedef struct hl_side_by_side {
    hl_compare_view *view;
    hl_app *panes[HL_MAX_COMPARED];
    size_t count;
    char *title;
    bool closable; /* There is something under them to go back to. */
} hl_side_by_side;

typedef struct hl_shell {
    hl_window_options options;
    hl_side_by_side side_by_side;
    bool canvas_only; /* For pictures: a frame shows only the canvas and its legend. */
    /* Set by the display: called on another thread when a frame is due. */
    void (*wake)(void *context);
    /* For the display. */
    uint64_t frame_due; /* A time by which to draw again, or 0. */
    bool closing;
    hl_next_command next;

    int step; /* The hl_step of the toolbar's buttons. */
    float side_width, timeline_height;
    bool side_hidden, timeline_hidden, overview_hidden;
    size_t messages_seen;
    struct hl_remembered *remembered; /* Or NULL. */

    hl_dialog dialog;
    hl_text_field path, funcs, region;
    hl_error complaint;  /* About what was typed in the dialog. */
    bool replace_agreed; /* The user has been told that the file exists. */
    bool filter_set;
    hl_scroll scroll;

    hl_processes processes;
    uint64_t processes_time;
    hl_scroll start_scroll;

    hl_history_view history;
} hl_shell;

/* Fails if the options' .stmt or profile cannot be read, or there is no font. */
hl_app *hl_shell_create(const hl_window_options *options, hl_error *error);
/* An app that draws into the window's `ui`, for one of several recordings. */
hl_app *hl_shell_create_pane(const hl_app *window, const hl_window_options *options);
void hl_shell_destroy(hl_app *app);
/* Starts a player on the source, in place of any other, and closes the source in the end, even on failure. */
bool hl_shell_open(hl_app *app, hl_source *source, hl_error *error);
/* By its ending, a file is a profile, a .stmt or else a recording. */
bool hl_shell_open_path(hl_app *app, const char *path, hl_error *error);

/* Draws a frame of that many pixels, for hl_ui_paint(app->ui, ...). Without a user, give an input that has only `time`
 * and a negative `x` and `y`. */
void hl_shell_frame(hl_app *app, int width, int height, const hl_ui_input *input);
/* Asks for another frame by that time. */
void hl_shell_draw_by(hl_app *app, uint64_t time);

/* Whether the cursor is in an untraced program, and in no captured run. */
static inline bool hl_shell_is_by_clock(const hl_app *app) {
    return app->status.untraced && !app->status.in_traced_run;
}

/* Shows `options->compared`. */
bool hl_side_by_side_open(hl_app *app, const hl_window_options *options, hl_error *error);
void hl_side_by_side_close(hl_app *app);
/* Returns whether there are any, which then have taken the whole frame. */
bool hl_side_by_side_draw(hl_app *app, hl_rect screen);

void hl_toolbar_draw(hl_app *app, hl_rect area);
/* Multiplies the pace. */
void hl_toolbar_change_speed(hl_app *app, double factor);
/* 0 for auto, or INFINITY for max. */
void hl_toolbar_set_speed(hl_app *app, double speed);
void hl_toolbar_toggle_play(hl_app *app);
void hl_toolbar_step(hl_app *app, hl_step step, bool forwards);
/* Of the captured run, if the cursor is in one. */
void hl_toolbar_go_to_start(hl_app *app);
void hl_toolbar_capture(hl_app *app);

void hl_status_draw(hl_app *app, hl_rect area);
/* The latest messages, over the bottom of `area`. */
void hl_notices_draw(hl_app *app, hl_rect area);
/* Makes a notice in `app` of the next message from the player of `from`. */
void hl_notices_take_message(hl_app *app, hl_app *from);

bool hl_keys_ask_to_quit(const hl_app *app);
void hl_keys_handle(hl_app *app);
/* The height that the list wants at that width. */
float hl_keys_list_height(float width);
void hl_keys_list_draw(hl_app *app, hl_rect area);

void hl_dialog_open(hl_app *app, hl_dialog dialog);
void hl_dialog_draw(hl_app *app, hl_rect screen);

void hl_start_draw(hl_app *app, hl_rect area);
