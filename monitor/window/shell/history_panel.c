/* The History panel: the versions, newest first, with the chosen one's details below; and a failed one's error. */
#include "monitor/rerun/changes.h"
#include "monitor/rerun/standing.h"
#include "monitor/window/shell/shell.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PANEL_WIDTH 290.0F
#define TITLE_HEIGHT 34.0F
#define ROW_HEIGHT (3 * HL_LINE + 8)
#define NUMBER_WIDTH 30.0F
#define SLOW (5 * HL_SECOND)
enum { MOST_ERROR_LINES = 7 };

static hl_colour standing_colour(hl_standing standing) {
    return standing.within_noise ? HL_COLOUR_DIM : standing.speedup > 1 ? HL_COLOUR_GOOD : HL_COLOUR_WARNING;
}

static hl_colour output_colour(const hl_version *version) {
    static const hl_colour colours[HL_OUTPUT_VERDICTS] = {HL_COLOUR_WARNING, HL_COLOUR_DIM, HL_COLOUR_DIM,
                                                          HL_COLOUR_DIM, HL_COLOUR_ERROR};
    return colours[version->output];
}

static const char *output_label(const hl_version *version) {
    static const char *const labels[HL_OUTPUT_VERDICTS] = {"output unknown", "first output", "output agrees",
                                                           "output is close", "output differs"};
    return labels[version->output];
}

/* Its untraced recording is about to be replaced. */
static bool is_being_traced(const hl_app *app, const hl_version *version) {
    const hl_rerun *rerun = app->shell->options.rerun;
    return rerun->state == HL_RERUN_TRACING && version == rerun->latest;
}

static void draw_title(hl_app *app, hl_rerun *rerun, hl_rect row) {
    hl_ui *ui = app->ui;
    row = hl_inset(row, HL_PAD, (TITLE_HEIGHT - HL_ROW) / 2);
    if (hl_ui_button(ui, hl_cut_right(&row, 78), "Run again", "Make a new version, though no source has changed."))
        hl_rerun_again(rerun);
    hl_ui_label(ui, &row, HL_TEXT_BOLD, HL_COLOUR_TEXT, "History");
    if (rerun->state != HL_RERUN_WAITING) {
        hl_ui_text(ui, row, 0, HL_COLOUR_ACCENT, "%s version %u…",
                   rerun->state == HL_RERUN_TIMING ? "running" : "tracing", rerun->latest->number);
        return;
    }
    size_t count = rerun->sources.files.count;
    hl_ui_text(ui, row, 0, HL_COLOUR_DIM, "watching %zu file%s", count, count == 1 ? "" : "s");
    if (!hl_ui_tooltip(ui, row, "A save of any of these makes a new version. --watch-path adds more."))
        return;
    for (size_t i = 0; i < HL_MIN(count, 12); i++)
        hl_ui_tooltip_add(ui, "\n%s", hl_path_from(rerun->versions.directory, rerun->sources.files.items[i].path));
    if (count > 12)
        hl_ui_tooltip_add(ui, "\nand %zu more", count - 12);
}

static void draw_figures(hl_ui *ui, const hl_versions *versions, const hl_version *version, hl_rect top,
                         hl_rect below) {
    const hl_version *best = hl_versions_best(versions);
    hl_standing on_previous = hl_standing_against(version, hl_versions_previous(versions, version->number));
    hl_standing on_best = hl_standing_against(version, best);
    hl_ui_label(ui, &top, HL_TEXT_BOLD, HL_COLOUR_TEXT, "%s",
                version->measured.time > 0 ? hl_duration_text(version->measured.time).text : "untimed");
    if (on_previous.other)
        hl_ui_text(ui, top, HL_TEXT_RIGHT, standing_colour(on_previous), "%s %s %u", on_previous.text.text,
                   on_previous.within_noise ? "of" : "than", on_previous.other->number);
    hl_ui_label(ui, &below, HL_TEXT_SMALL, output_colour(version), "%s", output_label(version));
    if (version == best)
        hl_ui_text(ui, below, HL_TEXT_SMALL | HL_TEXT_RIGHT, HL_COLOUR_GOOD, "best");
    else if (on_best.other)
        hl_ui_text(ui, below, HL_TEXT_SMALL | HL_TEXT_RIGHT, HL_COLOUR_DIM, "%s %s best", on_best.text.text,
                   on_best.within_noise ? "of" : "than");
}

static void draw_row(hl_app *app, const hl_versions *versions, const hl_version *version, hl_rect row) {
    hl_ui *ui = app->ui;
    hl_history_view *view = &app->shell->history;
    hl_ui_name(ui, row, "version %u%s", version->number, version->number == view->shown ? " shown" : "");
    if (hl_ui_row(ui, row, version->number == view->chosen).clicked) {
        view->chosen = version->number;
        view->error_closed = 0;
        view->details.offset = 0;
        if (!version->error && version->number != view->shown && !is_being_traced(app, version) &&
            hl_version_can_be_opened(version))
            view->wanted = version->number;
    }
    hl_ui_tooltip(ui, row, "%s",
                  version->error                   ? "Click for its error."
                  : version->number == view->shown ? "This version is on show."
                                                   : "Click to open this version.");
    hl_ui_fill(ui, (hl_rect){row.x, row.y + row.h - 1, row.w, 1}, HL_COLOUR_BORDER);
    if (version->number == view->shown)
        hl_ui_fill(ui, (hl_rect){row.x, row.y, 3, row.h - 1}, HL_COLOUR_ACCENT);
    row = hl_inset(row, HL_PAD, 4);
    hl_rect number = hl_cut_left(&row, NUMBER_WIDTH), top = hl_cut_top(&row, HL_LINE),
            below = hl_cut_top(&row, HL_LINE);
    hl_ui_text(ui, hl_cut_top(&number, HL_LINE), 0, HL_COLOUR_DIM, "%u", version->number);
    if (version->error) {
        hl_ui_text(ui, top, HL_TEXT_BOLD, HL_COLOUR_ERROR, "failed");
        hl_ui_text(ui, below, HL_TEXT_SMALL, HL_COLOUR_ERROR, "%s", version->error);
    } else {
        draw_figures(ui, versions, version, top, below);
    }
    char *summary = hl_changes_summary(version);
    hl_ui_text(ui, row, HL_TEXT_SMALL, HL_COLOUR_DIM, "%s", version->base ? summary : "as the watch began");
    free(summary);
}

static void draw_list(hl_app *app, const hl_versions *versions, hl_rect area) {
    hl_scroll *scroll = &app->shell->history.list;
    hl_rect content = hl_ui_begin_scroll(app->ui, area, scroll, (float)versions->all.count * ROW_HEIGHT);
    for (size_t i = versions->all.count; i--;) {
        hl_rect row = hl_cut_top(&content, ROW_HEIGHT);
        if (hl_ui_visible(app->ui, row))
            draw_row(app, versions, versions->all.items[i], row);
    }
    hl_ui_end_scroll(app->ui, scroll);
}

/* Each was compared with the first version, so two that differ from that may be anything to each other. */
static hl_known_outputs known_outputs(const hl_version *a, const hl_version *b) {
    if (a->output == HL_OUTPUT_UNKNOWN || b->output == HL_OUTPUT_UNKNOWN ||
        (a->output == HL_OUTPUT_DIFFERS && b->output == HL_OUTPUT_DIFFERS))
        return HL_KNOWN_NOTHING;
    hl_output_verdict worse = HL_MAX(a->output, b->output);
    return worse == HL_OUTPUT_DIFFERS ? HL_KNOWN_DIFFERENT : worse == HL_OUTPUT_CLOSE ? HL_KNOWN_CLOSE : HL_KNOWN_SAME;
}

static void offer_comparison(hl_app *app, hl_rect *row, const hl_version *version, const hl_version *other) {
    if (!other || other == version || version->error || is_being_traced(app, version) || is_being_traced(app, other))
        return;
    char *label = hl_format("Beside %u", other->number);
    char *tip = hl_format("Show versions %u and %u side by side.", other->number, version->number);
    if (hl_ui_button(app->ui, hl_ui_cut_for(app->ui, row, label), label, tip)) {
        const hl_version *sides[] = {other->number < version->number ? other : version,
                                     other->number < version->number ? version : other};
        char *paths[2], *labels[2];
        for (int i = 0; i < 2; i++) {
            paths[i] = hl_version_recording(sides[i]);
            labels[i] = hl_format("version %u", sides[i]->number);
        }
        if (hl_version_can_be_opened(version) && hl_version_can_be_opened(other))
            hl_app_compare(app, (const char *const *)paths, (const char *const *)labels, known_outputs(version, other));
        else
            hl_app_say(app, HL_COLOUR_WARNING, "One of their recordings was dropped to save room; --keep allows more.");
        for (int i = 0; i < 2; i++) {
            free(paths[i]);
            free(labels[i]);
        }
    }
    free(tip);
    free(label);
}

static void draw_actions(hl_app *app, const hl_versions *versions, const hl_version *version, hl_rect row) {
    if (hl_ui_button(app->ui, hl_ui_cut_for(app->ui, &row, "Restore"), "Restore",
                     "Write this version's source back to its files, which runs it. The present text stays in the "
                     "history.")) {
        size_t count;
        hl_error error;
        if (!hl_versions_restore(versions, version, false, &count, &error))
            hl_app_say(app, HL_COLOUR_ERROR, "%s", error.message);
        else
            hl_app_say(app, HL_COLOUR_TEXT,
                       count ? "The source is that of version %u again." : "The source is that of version %u already.",
                       version->number);
    }
    const hl_version *previous = hl_versions_previous(versions, version->number), *best = hl_versions_best(versions);
    const hl_version *opened_before = hl_versions_find(versions, app->shell->history.shown_before);
    /* The one that was on show just before lets the user pick any two. */
    const hl_version *first = opened_before && opened_before != version ? opened_before : previous;
    offer_comparison(app, &row, version, first);
    offer_comparison(app, &row, version, best != first && best != version ? best : previous != first ? previous : NULL);
}

static void draw_changes(hl_ui *ui, const hl_version *version, hl_rect *area) {
    for (const char *line = version->changes, *end; line && (end = strchr(line, '\n')); line = end + 1) {
        const char *text = line + (line < end) + strspn(line + (line < end), " \t");
        if (*line == '@') {
            hl_ui_text(ui, hl_cut_top(area, HL_LINE + 2), HL_TEXT_SMALL, HL_COLOUR_DIM, "%.*s", (int)(end - text),
                       text);
            continue;
        }
        hl_colour colour = *line == '+' ? HL_COLOUR_GOOD : HL_COLOUR_ERROR;
        hl_rect code = *area, mark = hl_cut_left(&code, 13);
        hl_ui_text(ui, hl_cut_top(&mark, HL_LINE), HL_TEXT_MONO, colour, "%c", *line);
        hl_ui_paragraph(ui, &code, HL_TEXT_MONO, HL_COLOUR_TEXT, "%.*s", (int)(end - text), text);
        hl_ui_fill(ui, hl_cut_top(area, fmaxf(code.y - area->y, HL_LINE)), hl_fade(colour, 0.13F));
    }
}

static void draw_facts(hl_ui *ui, const hl_version *version, hl_rect *area) {
    if (version->output_note)
        hl_ui_paragraph(ui, area, 0, output_colour(version), "Against the first output: %s.", version->output_note);
    if (!version->error && version->log)
        hl_ui_paragraph(ui, area, 0, HL_COLOUR_WARNING, "It could not be traced; 'hlive history %u' says why.",
                        version->number);
    if (!version->error && !hl_version_can_be_opened(version))
        hl_ui_paragraph(ui, area, 0, HL_COLOUR_WARNING, "Its recording was dropped to save room; --keep allows more.");
    draw_changes(ui, version, area);
    hl_cut_top(area, HL_PAD);
    if (version->measured.time > 0) {
        char *spread = hl_measured_spread_text(&version->measured);
        hl_ui_paragraph(ui, area, HL_TEXT_SMALL, HL_COLOUR_DIM, "Its time is %s", spread);
        free(spread);
    }
}

static void draw_details(hl_app *app, const hl_versions *versions, const hl_version *version, hl_rect area) {
    hl_ui *ui = app->ui;
    hl_history_view *view = &app->shell->history;
    hl_rect title = hl_cut_top(&area, HL_ROW + 2);
    hl_ui_fill(ui, title, HL_COLOUR_RAISED);
    title = hl_inset(title, HL_PAD, 0);
    hl_ui_label(ui, &title, HL_TEXT_BOLD, HL_COLOUR_TEXT, "Version %u", version->number);
    if (version->base)
        hl_ui_text(ui, title, HL_TEXT_RIGHT, HL_COLOUR_DIM, "+%u −%u lines since %u", version->added, version->removed,
                   version->base);
    draw_actions(app, versions, version, hl_inset(hl_cut_top(&area, HL_ROW + 12), HL_PAD, 6));
    hl_rect content = hl_inset(hl_ui_begin_scroll(ui, area, &view->details, view->details_height), HL_PAD, 0);
    float top = content.y;
    content.h = 1e6F;
    draw_facts(ui, version, &content);
    view->details_height = content.y - top + HL_PAD;
    hl_ui_end_scroll(ui, &view->details);
}

static void draw_panel(hl_app *app, hl_rerun *rerun, hl_rect area) {
    const hl_versions *versions = &rerun->versions;
    const hl_version *chosen = hl_versions_find(versions, app->shell->history.chosen);
    hl_ui_fill(app->ui, area, HL_COLOUR_PANEL);
    hl_ui_name(app->ui, area, "panel History");
    hl_ui_fill(app->ui, hl_cut_right(&area, 1), HL_COLOUR_BORDER);
    draw_title(app, rerun, hl_cut_top(&area, TITLE_HEIGHT));
    if (chosen)
        draw_details(app, versions, chosen, hl_cut_bottom(&area, fminf(340, area.h * 0.42F)));
    draw_list(app, versions, area);
}

static size_t count_lines(const char *text, const char *end) {
    size_t count = 0;
    for (; text < end; text++)
        count += *text == '\n';
    return count;
}

/* It opens with the line that names the error in view. */
static void draw_log(hl_app *app, const hl_version *version, hl_rect area) {
    hl_history_view *view = &app->shell->history;
    const char *log = version->log ? version->log : "";
    /* The error may be two of its lines, joined after a colon. */
    const char *colon = strrchr(version->error, ':'), *headline = strstr(log, version->error);
    for (; !headline && colon && colon > version->error; colon--)
        if (*colon == ':')
            headline = memmem(log, strlen(log), version->error, (size_t)(colon - version->error));
    float height = (float)count_lines(log, log + strlen(log)) * HL_LINE;
    if (view->error_shown != version->number) {
        float top = headline ? ((float)count_lines(log, headline) - 2) * HL_LINE : height;
        view->log.offset = fmaxf(0, fminf(top, height - area.h));
    }
    view->error_shown = version->number;
    hl_rect content = hl_ui_begin_scroll(app->ui, area, &view->log, height);
    for (const char *line = log, *end; (end = strchr(line, '\n')); line = end + 1)
        hl_ui_text(app->ui, hl_cut_top(&content, HL_LINE), HL_TEXT_MONO,
                   headline >= line && headline < end ? HL_COLOUR_ERROR : HL_COLOUR_TEXT, "%.*s", (int)(end - line),
                   line);
    hl_ui_end_scroll(app->ui, &view->log);
}

static void draw_error(hl_app *app, const hl_version *version, hl_rect *screen) {
    hl_ui *ui = app->ui;
    hl_history_view *view = &app->shell->history;
    size_t lines = version->log ? count_lines(version->log, version->log + strlen(version->log)) : 0;
    float height = HL_ROW + 2 * HL_GAP_SIZE + (float)(app->player ? HL_MIN(lines, MOST_ERROR_LINES) : lines) * HL_LINE;
    hl_rect area = hl_cut_top(screen, fminf(height, screen->h * (app->player ? 0.3F : 0.7F)));
    hl_ui_fill(ui, area, hl_blend(HL_COLOUR_PANEL, HL_COLOUR_ERROR, 28));
    hl_ui_name(ui, area, "error of version %u", version->number);
    area = hl_inset(area, HL_PAD, HL_GAP_SIZE);
    hl_rect title = hl_cut_top(&area, HL_ROW);
    if (hl_ui_icon_button(ui, hl_cut_right(&title, HL_ROW), HL_ICON_CLOSE, "close error", "Hide the error."))
        view->error_closed = version->number;
    hl_ui_label(ui, &title, HL_TEXT_BOLD, HL_COLOUR_ERROR, "Version %u failed.", version->number);
    if (app->player)
        hl_ui_label(ui, &title, 0, HL_COLOUR_DIM, "Version %u is still on show.", view->shown);
    if (!lines)
        hl_ui_text(ui, title, 0, HL_COLOUR_TEXT, "%s", version->error);
    draw_log(app, version, area);
}

static void draw_waiting(hl_app *app, const hl_rerun *rerun, hl_rect area) {
    hl_ui_fill(app->ui, area, HL_COLOUR_GROUND);
    bool is_slow = app->now >= rerun->began + SLOW;
    if (rerun->state != HL_RERUN_WAITING && !is_slow)
        hl_shell_draw_by(app, rerun->began + SLOW);
    if (rerun->state == HL_RERUN_TRACING)
        hl_ui_empty(app->ui, area, "Tracing the program",
                    is_slow ? "A smaller input, --func or --region is quicker, and so is 'hlive profile --watch'."
                            : "Its pictures come next.");
    else if (rerun->state == HL_RERUN_TIMING || !rerun->latest)
        hl_ui_empty(app->ui, area, "Running the program", "It shows here when it has ended.");
    else
        hl_ui_empty(app->ui, area, "No version has worked yet", "Mend the source and save it, and it runs again.");
    hl_notices_draw(app, area);
}

bool hl_history_draw(hl_app *app, hl_rect *screen) {
    hl_rerun *rerun = app->shell->options.rerun;
    hl_history_view *view = &app->shell->history;
    if (!rerun)
        return false;
    view->hidden ^= hl_ui_key(app->ui, 'H');
    if (!view->hidden)
        draw_panel(app, rerun, hl_cut_left(screen, fminf(PANEL_WIDTH, screen->w * 0.35F)));
    const hl_version *chosen = hl_versions_find(&rerun->versions, view->chosen);
    if (chosen && chosen->error && chosen->number != view->error_closed)
        draw_error(app, chosen, screen);
    if (!app->player)
        draw_waiting(app, rerun, *screen);
    return !app->player;
}
