/* The start screen of a bare `hlive`: running programs, the demo, and how to get a recording. */
#include "monitor/capture/process/demo.h"
#include "monitor/window/shell/shell.h"
#include "proto/os/clock.h"

#include <math.h>
#include <stdlib.h>

#define WIDTH 640.0F
#define ITEM 25.0F
#define HEADING 42.0F

static void refresh(hl_app *app) {
    hl_shell *shell = app->shell;
    if (app->now - shell->processes_time >= HL_SECOND) {
        hl_error error;
        free(shell->processes.items);
        shell->processes = (hl_processes){0};
        shell->processes_time = app->now;
        if (!hl_processes_find(&shell->processes, &error))
            hl_app_say(app, HL_COLOUR_WARNING, "%s", error.message);
    }
    hl_shell_draw_by(app, shell->processes_time + HL_SECOND);
}

static void heading(hl_ui *ui, hl_rect *area, const char *title) {
    hl_rect row = hl_cut_top(area, HEADING);
    hl_cut_bottom(&row, 3);
    hl_ui_fill(ui, hl_cut_bottom(&row, 1), HL_COLOUR_BORDER);
    hl_ui_text(ui, hl_inset(hl_cut_bottom(&row, HL_ROW), HL_PAD, 0), HL_TEXT_BOLD, HL_COLOUR_TEXT, "%s", title);
}

/* It can be clicked if it has a name. With a verb, its tooltip is the command that does the same. */
static bool item(hl_app *app, hl_rect *area, const char *verb, const char *name, const char *about) {
    hl_rect row = hl_cut_top(area, ITEM), inside = hl_inset(row, HL_PAD, 0);
    bool clicked = name && hl_ui_row(app->ui, row, false).clicked;
    if (name)
        hl_ui_text(app->ui, hl_cut_left(&inside, 110), 0, HL_COLOUR_ACCENT, "%s", name);
    hl_ui_text(app->ui, inside, 0, HL_COLOUR_DIM, "%s", about);
    if (name && verb)
        hl_ui_tooltip(app->ui, row, "hlive %s %s", verb, name);
    else if (name)
        hl_ui_tooltip(app->ui, row, "Key\tCtrl O");
    return clicked && !app->shell->closing;
}

static void close_and_run(hl_app *app, const char *verb, const char *operand) {
    snprintf(app->shell->next.verb, sizeof app->shell->next.verb, "%s", verb);
    snprintf(app->shell->next.operand, sizeof app->shell->next.operand, "%s", operand);
    app->shell->closing = true;
}

/* With no Halide the window stays, and says what to install. */
static void start_demo(hl_app *app, const char *schedule) {
    hl_demo demo;
    hl_error error;
    if (hl_demo_find(&demo, &error))
        close_and_run(app, "demo", schedule);
    else
        hl_app_say(app, HL_COLOUR_WARNING, "%s", error.message);
    hl_demo_fini(&demo);
}

static void draw_programs(hl_app *app, hl_rect *area) {
    const hl_processes *processes = &app->shell->processes;
    heading(app->ui, area, "Watch a running program");
    for (size_t i = 0; i < processes->count; i++) {
        const hl_process *process = &processes->items[i];
        char pid[16], *about = hl_format("%s (%s)", process->command, hl_process_state_name(process));
        snprintf(pid, sizeof pid, "%d", process->pid);
        if (item(app, area, "attach", pid, about))
            close_and_run(app, "attach", pid);
        free(about);
    }
    if (!processes->count) {
        item(app, area, NULL, NULL, "None is running with LD_PRELOAD set to libhlive.so.");
        item(app, area, NULL, NULL, "Start one with 'hlive run -- PROGRAM', or give any pid to 'hlive attach'.");
    }
}

static void draw_demos(hl_app *app, hl_rect *area) {
    heading(app->ui, area, "Try the demo");
    for (const hl_demo_schedule *schedule = hl_demo_schedules; schedule->name; schedule++)
        if (item(app, area, "demo", schedule->name, schedule->summary))
            start_demo(app, schedule->name);
}

void hl_start_draw(hl_app *app, hl_rect area) {
    hl_shell *shell = app->shell;
    hl_ui *ui = app->ui;
    refresh(app);
    size_t demos = 0;
    while (hl_demo_schedules[demos].name)
        demos++;
    size_t items = (shell->processes.count ? shell->processes.count : 2) + demos + 1;
    float height = 52 + 3 * HEADING + (float)items * ITEM;
    hl_rect page = hl_ui_begin_scroll(ui, area, &shell->start_scroll, fmaxf(area.h, height + 4 * HL_PAD));
    page = hl_centered(hl_inset(page, HL_PAD, 0), WIDTH, height + 1);
    hl_ui_text(ui, hl_inset(hl_cut_top(&page, 30), HL_PAD, 0), HL_TEXT_TITLE, HL_COLOUR_TEXT, "hlive");
    hl_ui_text(ui, hl_inset(hl_cut_top(&page, 22), HL_PAD, 0), 0, HL_COLOUR_DIM,
               "Watch a Halide schedule as it runs, stop it, and step back.");
    draw_programs(app, &page);
    draw_demos(app, &page);
    heading(ui, &page, "Open a recording");
    if (item(app, &page, NULL, "Type a path…", "or drop an .hlive, an .hltrace or a profile on this window"))
        hl_dialog_open(app, HL_DIALOG_OPEN);
    hl_ui_end_scroll(ui, &shell->start_scroll);
}
