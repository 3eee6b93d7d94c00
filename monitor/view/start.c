/* The start screen of a bare `hlive`: running programs, the demo, and how to get a recording. */
#include "monitor/parts.h"
#include "monitor/view/shell.h"
#include "proto/clock.h"

#include <fcntl.h>
#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define WIDTH 640.0F
#define ITEM 25.0F
#define HEADING 42.0F

/* What `hlive-demo --list` prints, or nothing. The caller frees it. */
static char *list_schedules(void) {
    hl_error error;
    char *program = hl_find_part("hlive-demo", &error), text[4096];
    size_t length = 0;
    int ends[2];
    if (program && pipe2(ends, O_CLOEXEC) == 0) {
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
        pid_t child;
        bool started = posix_spawn(&child, program, &actions, NULL, (char *[]){program, "--list", NULL}, environ) == 0;
        posix_spawn_file_actions_destroy(&actions);
        close(ends[1]);
        for (ssize_t got; (got = read(ends[0], text + length, sizeof text - length)) > 0;)
            length += (size_t)got;
        close(ends[0]);
        if (started)
            waitpid(child, NULL, 0);
    }
    free(program);
    return hl_format("%.*s", (int)length, length ? text : "");
}

static void refresh(hl_app *app) {
    hl_shell *shell = app->shell;
    if (!shell->schedules)
        shell->schedules = list_schedules();
    if (app->now - shell->processes_time >= HL_SECOND) {
        hl_error error;
        free(shell->processes.items);
        shell->processes = (hl_processes){0};
        shell->processes_time = app->now;
        if (!hl_processes_find(&shell->processes, &error))
            hl_app_say(app, HL_COLOUR_WARNING, "%s", error.message);
    }
    hl_app_draw_by(app, shell->processes_time + HL_SECOND);
}

static void heading(hl_ui *ui, hl_rect *area, const char *title) {
    hl_rect row = hl_cut_top(area, HEADING);
    hl_cut_bottom(&row, 3);
    hl_ui_fill(ui, hl_cut_bottom(&row, 1), HL_COLOUR_BORDER);
    hl_ui_text(ui, hl_inset(hl_cut_bottom(&row, HL_ROW), HL_PAD, 0), HL_TEXT_BOLD, HL_COLOUR_TEXT, "%s", title);
}

static bool item(hl_ui *ui, hl_rect *area, const char *name, const char *about, const char *tip) {
    hl_rect row = hl_cut_top(area, ITEM), inside = hl_inset(row, HL_PAD, 0);
    bool clicked = tip && hl_ui_row(ui, row, false).clicked;
    if (name)
        hl_ui_text(ui, hl_cut_left(&inside, 110), 0, HL_COLOUR_ACCENT, "%s", name);
    hl_ui_text(ui, inside, 0, HL_COLOUR_DIM, "%s", about);
    if (tip)
        hl_ui_tooltip(ui, row, "%s", tip);
    return clicked;
}

static void offer(hl_app *app, hl_rect *area, const char *verb, const char *operand, const char *about) {
    char *tip = hl_format("hlive %s %s", verb, operand);
    if (item(app->ui, area, operand, about, tip) && !app->shell->closing) {
        app->shell->command[0] = hl_strdup(verb);
        app->shell->command[1] = hl_strdup(operand);
        app->shell->closing = true;
    }
    free(tip);
}

static void draw_programs(hl_app *app, hl_rect *area) {
    const hl_processes *processes = &app->shell->processes;
    heading(app->ui, area, "Watch a running program");
    for (size_t i = 0; i < processes->count; i++) {
        const hl_process *process = &processes->items[i];
        char pid[16], *about = hl_format("%s (%s)", process->command, hl_process_state_name(process));
        snprintf(pid, sizeof pid, "%d", process->pid);
        offer(app, area, "attach", pid, about);
        free(about);
    }
    if (!processes->count) {
        item(app->ui, area, NULL, "None is running with LD_PRELOAD set to libhlive.so.", NULL);
        item(app->ui, area, NULL, "Start one with 'hlive run -- PROGRAM', or give any pid to 'hlive attach'.", NULL);
    }
}

static void draw_demos(hl_app *app, hl_rect *area) {
    char *copy = hl_strdup(app->shell->schedules), *rest = copy;
    heading(app->ui, area, "Try the demo");
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, " ");
        if (line)
            offer(app, area, "demo", name, line + strspn(line, " "));
    }
    if (!app->shell->schedules[0])
        item(app->ui, area, NULL, "It is built only where Halide is installed (on Debian 12: libhalide14-0-dev).",
             NULL);
    free(copy);
}

void hl_start_draw(hl_app *app, hl_rect area) {
    hl_shell *shell = app->shell;
    hl_ui *ui = app->ui;
    refresh(app);
    size_t demos = 0;
    for (const char *at = shell->schedules; *at; at++)
        demos += *at == '\n';
    size_t items = (shell->processes.count ? shell->processes.count : 2) + HL_MAX(demos, 1) + 1;
    float height = 52 + 3 * HEADING + (float)items * ITEM;
    hl_rect page = hl_ui_begin_scroll(ui, area, &shell->start_scroll, fmaxf(area.h, height + 4 * HL_PAD));
    page = hl_centered(hl_inset(page, HL_PAD, 0), WIDTH, height + 1);
    hl_ui_text(ui, hl_inset(hl_cut_top(&page, 30), HL_PAD, 0), HL_TEXT_TITLE, HL_COLOUR_TEXT, "hlive");
    hl_ui_text(ui, hl_inset(hl_cut_top(&page, 22), HL_PAD, 0), 0, HL_COLOUR_DIM,
               "Watch a Halide schedule as it runs, stop it, and step back.");
    draw_programs(app, &page);
    draw_demos(app, &page);
    heading(ui, &page, "Open a recording");
    if (item(ui, &page, "Type a path…", "or drop an .hlive, an .hltrace or a profile on this window", "Key\tCtrl O"))
        hl_dialog_open(app, HL_DIALOG_OPEN);
    hl_ui_end_scroll(ui, &shell->start_scroll);
}
