/* The window's keys, and their list. The canvas takes its own in canvas/tools.c. */
#include "monitor/window/app/selection.h"
#include "monitor/window/canvas/canvas.h"
#include "monitor/window/panels/panels.h"
#include "monitor/window/shell/remember.h"
#include "monitor/window/shell/shell.h"

#include <math.h>

#define LIST_LINE 19.0F
#define GROUP_HEIGHT (GROUP_LINES * LIST_LINE)
#define LEAST_COLUMN 290.0F

typedef struct binding {
    const char *keys, *meaning; /* A heading has no meaning. */
} binding;

enum { GROUPS = 3, GROUP_LINES = 20 };

static const binding bindings[GROUPS][GROUP_LINES] = {
    {{"Time", NULL},
     {"Space", "Play or pause"},
     {"← →", "Step a packet, or a sample"},
     {"Shift ← →", "Step a scope"},
     {"Ctrl ← →", "Step a task"},
     {"PgUp PgDn", "Step a run"},
     {"Home", "Go to the start"},
     {"End", "Go to the present"},
     {"[ ]", "Slower, faster"},
     {"0 m", "Auto speed, max speed"},
     {"", NULL},
     {"Files", NULL},
     {"Ctrl O", "Open a file, or drop one here"},
     {"Ctrl S", "Save what has been seen"},
     {"F", "Filter a live program"},
     {"Ctrl Q", "Close the window"}},
    {{"Canvas", NULL},
     {"Wheel, + -", "Zoom"},
     {"Drag", "Pan, or move a Func"},
     {"Alt arrows", "Pan"},
     {"Click", "Inspect an element"},
     {"Double-click", "Zoom to a Func"},
     {"Right-click, o", "A Func's own settings"},
     {"f z", "Fit all Funcs, or one"},
     {"a", "Arrange by the edges"},
     {"T", "Follow the layout tags"},
     {"/ n", "Find a Func, find the next"},
     {"Escape", "Select nothing"},
     {"", NULL},
     {"Window", NULL},
     {"Tab", "Next side panel"},
     {"s t v", "Hide side, timeline, overview"},
     {"H", "Hide --watch's History"},
     {"Ctrl + -", "Larger, smaller text"},
     {"Ctrl Delete", "Forget layout, aliases, breaks"}},
    {{"Modes", NULL},
     {"1 2", "Grayscale, RGB"},
     {"3 4", "Store, load frequency"},
     {"5", "Redundant stores"},
     {"6", "Reuse distance"},
     {"7", "Thread coverage"},
     {"8", "Unused"},
     {"g", "Logarithmic scale"},
     {"c", "One range across Funcs"},
     {"", NULL},
     {"Overlays", NULL},
     {"h", "Flashes"},
     {"r", "Realized regions"},
     {"p", "Producers and consumers"},
     {"e", "Edges"},
     {"i", "NaN and Inf"},
     {"", NULL},
     {"Untraced code", NULL},
     {"C", "Capture the next run"},
     {"S", "Pick the slowest run"}},
};

float hl_keys_list_height(float width) {
    return width >= GROUPS * LEAST_COLUMN ? GROUP_HEIGHT : GROUPS * (GROUP_HEIGHT + LIST_LINE);
}

void hl_keys_list_draw(hl_app *app, hl_rect area) {
    bool across = area.w >= GROUPS * LEAST_COLUMN;
    float width = area.w / GROUPS;
    for (int group = 0; group < GROUPS; group++) {
        hl_rect column = across ? hl_cut_left(&area, width) : hl_cut_top(&area, GROUP_HEIGHT + LIST_LINE);
        for (const binding *line = bindings[group]; line < bindings[group] + GROUP_LINES && line->keys; line++) {
            hl_rect row = hl_cut_top(&column, LIST_LINE);
            if (!line->meaning) {
                hl_ui_text(app->ui, row, HL_TEXT_BOLD, HL_COLOUR_TEXT, "%s", line->keys);
                continue;
            }
            float keys = across ? (const float[]){84, 112, 44}[group] : 112;
            hl_ui_text(app->ui, hl_cut_left(&row, keys), HL_TEXT_MONO, HL_COLOUR_ACCENT, "%s", line->keys);
            hl_ui_text(app->ui, row, 0, HL_COLOUR_DIM, "%s", line->meaning);
        }
    }
}

static void transport_keys(hl_app *app) {
    static const struct {
        int back, forwards;
    } steps[] = {
        [HL_STEP_PACKET] = {HL_KEY_LEFT, HL_KEY_RIGHT},
        [HL_STEP_SCOPE] = {HL_SHIFT | HL_KEY_LEFT, HL_SHIFT | HL_KEY_RIGHT},
        [HL_STEP_TASK] = {HL_CTRL | HL_KEY_LEFT, HL_CTRL | HL_KEY_RIGHT},
        [HL_STEP_RUN] = {HL_KEY_PAGE_UP, HL_KEY_PAGE_DOWN},
    };
    hl_ui *ui = app->ui;
    for (size_t step = 0; step < HL_COUNT(steps); step++) {
        bool forwards = hl_ui_key(ui, steps[step].forwards);
        if (forwards || hl_ui_key(ui, steps[step].back))
            hl_toolbar_step(app, (hl_step)step, forwards);
    }
    if (hl_ui_key(ui, ' '))
        hl_toolbar_toggle_play(app);
    if (hl_ui_key(ui, HL_KEY_HOME))
        hl_toolbar_go_to_start(app);
    if (hl_ui_key(ui, HL_KEY_END))
        hl_player_go_present(app->player);
    if (hl_ui_key(ui, '['))
        hl_toolbar_change_speed(app, 0.5);
    if (hl_ui_key(ui, ']'))
        hl_toolbar_change_speed(app, 2);
    if (hl_ui_key(ui, '0'))
        hl_toolbar_set_speed(app, 0);
    if (hl_ui_key(ui, 'm'))
        hl_toolbar_set_speed(app, INFINITY);
}

static void trace_keys(hl_app *app) {
    hl_shell *shell = app->shell;
    hl_ui *ui = app->ui;
    transport_keys(app);
    hl_assembly_keys(app);
    if (hl_ui_key(ui, 'C'))
        hl_toolbar_capture(app);
    if (app->status.untraced && hl_ui_key(ui, 'S'))
        hl_timeline_show_slowest(app);
    if (app->has_run && !hl_picked_name(app) && !app->has_place && hl_ui_key(ui, HL_KEY_ESCAPE))
        hl_app_pick_run(app, NULL);
    hl_canvas_keys(app);
    shell->side_hidden ^= hl_ui_key(ui, 's');
    shell->timeline_hidden ^= hl_ui_key(ui, 't');
    shell->overview_hidden ^= hl_ui_key(ui, 'v');
    int turn = hl_ui_key(ui, HL_KEY_TAB) ? 1 : hl_ui_key(ui, HL_SHIFT | HL_KEY_TAB) ? HL_PANEL_COUNT - 1 : 0;
    app->panel = (app->panel + turn) % HL_PANEL_COUNT;
    shell->side_hidden &= !turn;
    if (hl_ui_key(ui, HL_CTRL | 's'))
        hl_dialog_open(app, HL_DIALOG_SAVE);
    if (hl_ui_key(ui, HL_CTRL | HL_KEY_DELETE))
        hl_remember_forget(app);
    if (hl_ui_key(ui, 'F'))
        hl_dialog_open(app, HL_DIALOG_FILTER);
}

bool hl_keys_ask_to_quit(const hl_app *app) {
    int key = hl_ui_get_input(app->ui)->key;
    return key == (HL_CTRL | 'q') || key == (HL_CTRL | 'w');
}

void hl_keys_handle(hl_app *app) {
    hl_shell *shell = app->shell;
    hl_ui *ui = app->ui;
    shell->closing |= hl_keys_ask_to_quit(app);
    if (shell->dialog != HL_DIALOG_NONE)
        return;
    if (app->player)
        trace_keys(app);
    if (hl_ui_key(ui, '?'))
        hl_dialog_open(app, HL_DIALOG_KEYS);
    if (hl_ui_key(ui, HL_CTRL | 'o'))
        hl_dialog_open(app, HL_DIALOG_OPEN);
}
