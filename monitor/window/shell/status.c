/* The status line. */
#include "monitor/window/shell/shell.h"
#include "proto/os/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WARNINGS_LISTED = 6 };

#define LEAST_LABEL 110.0F

static void draw_state(hl_app *app, hl_rect *row) {
    const hl_player_status *status = &app->status;
    bool live = status->live && status->reading;
    const char *text = "Paused";
    bool by_clock = hl_shell_is_by_clock(app);
    const char *tip = !live              ? "Space plays."
                      : by_clock         ? "The program runs on at full speed. Space or End returns to the present."
                      : status->untraced ? "The program runs on at full speed. End returns to the present."
                      : status->lossless ? "The program waits, a little ahead of the cursor. Space plays."
                                         : "The program runs on. End returns to the present.";
    hl_colour colour = HL_COLOUR_WARNING;
    if (status->state == HL_PLAYER_BREAK) {
        text = "Breakpoint";
        colour = HL_COLOUR_ERROR;
    } else if (status->state == HL_PLAYER_ENDED) {
        text = status->error ? "Failed" : "Ended";
        tip = status->error ? status->error : "There is no more. Space plays it again.";
        colour = status->error ? HL_COLOUR_ERROR : HL_COLOUR_DIM;
    } else if (live && by_clock && status->following) {
        text = "Live";
        tip = "The view follows the program, which runs at full speed. Space pauses the view alone.";
        colour = HL_COLOUR_GOOD;
    } else if (status->state != HL_PLAYER_PAUSED) {
        text = status->state == HL_PLAYER_SEEKING   ? "Seeking"
               : status->state == HL_PLAYER_PLAYING ? "Playing"
               : live                               ? "Live"
                                                    : "Waiting";
        tip = status->state == HL_PLAYER_WAITING ? "All that has come is on show. Space pauses." : "Space pauses.";
        colour = HL_COLOUR_GOOD;
    }
    hl_rect place = hl_cut_left(row, 90);
    hl_ui_tooltip(app->ui, place, "%s", tip);
    hl_ui_name(app->ui, place, "state %s", text);
    hl_ui_round(app->ui, hl_centered(hl_cut_left(&place, 8), 8, 8), 4, colour);
    hl_cut_left(&place, 6);
    hl_ui_text(app->ui, place, 0, HL_COLOUR_TEXT, "%s", text);
}

/* Takes its room from the right, if the program's name is left some. `least` keeps a changing number's place still. */
static void chip(hl_ui *ui, hl_rect *row, float least, hl_colour colour, const char *text, const char *tip) {
    float width = fmaxf(least, fminf(260, hl_ui_text_width(ui, 0, text)));
    if (row->w - width - 21 < LEAST_LABEL)
        return;
    hl_ui_fill(ui, hl_centered(hl_cut_right(row, 21), 1, 12), HL_COLOUR_BORDER);
    hl_rect place = hl_cut_right(row, width);
    hl_ui_text(ui, place, HL_TEXT_RIGHT, colour, "%s", text);
    hl_ui_tooltip(ui, place, "%s", tip);
}

static void draw_warnings(hl_app *app, hl_rect *row) {
    char text[48], tip[3072] = "";
    size_t count = 0, length = 0;
    for (size_t i = app->status.message_count; i--;) {
        hl_player_notice message = hl_player_message(app->player, i);
        if (message.severity != HL_NEWS && count++ < MOST_WARNINGS_LISTED && length < sizeof tip)
            length += (size_t)snprintf(tip + length, sizeof tip - length, "%s\n", message.text);
    }
    snprintf(text, sizeof text, "%zu warning%s", count, count == 1 ? "" : "s");
    if (count)
        chip(app->ui, row, 0, HL_COLOUR_WARNING, text, tip);
}

static void draw_caveats(hl_app *app, hl_rect *row) {
    const hl_player_status *status = &app->status;
    const char *filter = hl_stream_note(app->look.stream, -1, HL_NOTE_FILTER);
    char *coarse = hl_model_coarse_text(app->model);
    if (app->model->lost)
        chip(app->ui, row, 0, HL_COLOUR_WARNING, "partial",
             "Events were lost before the cursor, so the pictures and figures of the Funcs marked partial lack some.");
    if (coarse)
        chip(app->ui, row, 0, HL_COLOUR_WARNING, "coarsened", coarse);
    free(coarse);
    if (!status->reading && !status->complete && !status->error)
        chip(app->ui, row, 0, HL_COLOUR_WARNING, "incomplete",
             "The stream was cut short or damaged. What is whole is shown.");
    draw_warnings(app, row);
    if (filter && *filter)
        chip(app->ui, row, 0, HL_COLOUR_ACCENT, filter,
             "Other loads and stores are left out by the program. They are not lost.");
}

static void draw_sampler(hl_app *app, hl_rect *row) {
    const char *sampler = hl_stream_note(app->look.stream, -1, HL_NOTE_SAMPLER);
    const char *limits = hl_stream_note(app->look.stream, -1, HL_NOTE_SAMPLER_LIMITS);
    bool limited = limits && *limits;
    char text[64], tip[2048];
    snprintf(text, sizeof text, "%s%s", hl_samples_text(app->all_times->all.samples).text, limited ? " (limited)" : "");
    snprintf(tip, sizeof tip, "Each sample tells where a thread was, with nothing compiled in.%s%s%s%s",
             sampler ? "\nSampler\t" : "", sampler ? sampler : "", limited ? "\nLimits\t" : "", limited ? limits : "");
    chip(app->ui, row, 96, limited ? HL_COLOUR_WARNING : HL_COLOUR_DIM, text, tip);
}

/* In the last second of a running program; or else in all. */
static void draw_run_rate(hl_app *app, hl_rect *row) {
    const hl_player_status *status = &app->status;
    hl_timeline *timeline = hl_player_timeline(app->player);
    bool live = status->live && status->reading;
    uint64_t runs = 0, last = hl_timeline_extent(timeline).to[HL_AXIS_TIME];
    for (int i = 0; (size_t)i < app->all_times->pipelines.count; i++)
        runs += hl_activity_runs(timeline, i).end -
                (live ? hl_activity_run_at(timeline, i, last - HL_MIN(last, HL_SECOND)) : 1);
    char text[64], tip[256];
    snprintf(text, sizeof text, "%s run%s%s", hl_count_text(runs).text, runs == 1 ? "" : "s", live ? "/s" : "");
    snprintf(tip, sizeof tip, "The runs of all pipelines%s.\nPast kept\t%s of at most %s",
             live ? ", in the second before the newest event" : "", hl_bytes_text((double)status->spool_bytes).text,
             hl_bytes_text((double)status->spool_limit).text);
    chip(app->ui, row, 84, HL_COLOUR_DIM, text, tip);
}

static void draw_source(hl_app *app, hl_rect *row) {
    const hl_player_status *status = &app->status;
    const char *mechanism = hl_stream_note(app->look.stream, -1, HL_NOTE_MECHANISM);
    const char *missing = hl_stream_note(app->look.stream, -1, HL_NOTE_MISSING);
    char text[320], tip[2048];
    if (status->saving || (status->reading && !status->live && status->progress >= 0 && status->progress < 1)) {
        snprintf(text, sizeof text, "%s %.0f%%",
                 status->analysing ? "analysing"
                 : status->saving  ? "saving"
                                   : "reading",
                 100 * (status->saving ? status->save_progress : status->progress));
        chip(app->ui, row, 84, HL_COLOUR_ACCENT, text, "This goes on in the background.");
    }
    if (status->ended[0] || (status->live && status->reading)) {
        bool fine = !status->ended[0] || strcmp(status->ended, "exit 0") == 0;
        chip(app->ui, row, 0, fine ? HL_COLOUR_DIM : HL_COLOUR_ERROR,
             status->ended[0]   ? status->ended
             : status->untraced ? "running at full speed"
             : status->lossless ? "running, lossless"
                                : "running, never blocked",
             status->ended[0]   ? "How the program ended."
             : status->untraced ? "The program does not wait for the cursor. Closing the window leaves it running."
             : status->lossless ? "The program waits for this window. Closing the window lets it finish."
                                : "The program never waits. Events that cannot be kept up with are counted as lost.");
    }
    if (status->untraced)
        draw_sampler(app, row);
    if (!mechanism || status->untraced)
        return;
    bool limited = missing && *missing;
    snprintf(text, sizeof text, "%.256s%s", mechanism, limited ? " (limited)" : "");
    snprintf(tip, sizeof tip, "Events come from\t%s%s%s", mechanism, limited ? "\nLimits\t" : "",
             limited ? missing : "");
    chip(app->ui, row, 0, limited ? HL_COLOUR_WARNING : HL_COLOUR_DIM, text, tip);
}

void hl_status_draw(hl_app *app, hl_rect area) {
    const hl_player_status *status = &app->status;
    hl_ui *ui = app->ui;
    hl_ui_fill(ui, area, HL_COLOUR_PANEL);
    hl_ui_fill(ui, hl_cut_top(&area, 1), HL_COLOUR_BORDER);
    hl_rect row = hl_inset(area, HL_PAD + 2, 0);
    draw_state(app, &row);
    char text[96], tip[256];
    snprintf(text, sizeof text, "%s lost", hl_count_text(status->lost).text);
    hl_rect lost = hl_cut_right(&row, hl_ui_text_width(ui, 0, text));
    hl_ui_text(ui, lost, 0, status->lost ? HL_COLOUR_ERROR : HL_COLOUR_DIM, "%s", text);
    hl_ui_tooltip(ui, lost, "Events that the program emitted and that did not arrive.");
    snprintf(text, sizeof text, "%s events/s", hl_rounded_text(status->playing ? round(status->rate) : 0).text);
    snprintf(tip, sizeof tip, "Shown\t%s a second\nRead\t%s a second\nPast kept\t%s of at most %s",
             hl_rounded_text(round(status->rate)).text, hl_rounded_text(round(status->read_rate)).text,
             hl_bytes_text((double)status->spool_bytes).text, hl_bytes_text((double)status->spool_limit).text);
    if (hl_shell_is_by_clock(app))
        draw_run_rate(app, &row);
    else
        chip(ui, &row, 102, HL_COLOUR_DIM, text, tip);
    draw_caveats(app, &row);
    draw_source(app, &row);
    hl_cut_right(&row, 2 * HL_PAD);
    const char *command = hl_stream_note(app->look.stream, -1, HL_NOTE_COMMAND);
    hl_ui_text(ui, row, 0, HL_COLOUR_DIM, "%s", status->label);
    hl_ui_tooltip(ui, row, "%s\t%s%s%s", status->live ? "Program" : "File", status->label,
                  command && !status->live ? "\nProgram\t" : "", command && !status->live ? command : "");
}
