#include "monitor/window/shell/remember.h"

#include "monitor/player/inspect.h"
#include "monitor/window/canvas/node_settings.h"
#include "monitor/window/canvas/tag_view.h"
#include "monitor/window/shell/shell.h"
#include "proto/os/clock.h"

#include <stdlib.h>
#include <string.h>

/* From the user's first action, so that a crash or a kill loses little. */
#define SAVE_DELAY HL_SECOND

typedef struct hl_remembered {
    hl_node_settings nodes;
    /* Those that have the panels' sizes and the breakpoints, once they have been taken; else NULL. */
    hl_settings *window;
    bool same_program;
    HL_ARRAY(hl_condition) breaks; /* On their way to the next version. */
    uint64_t save_at;              /* Or 0. */
} hl_remembered;

void hl_remember_begin(hl_app *app) {
    app->shell->remembered = hl_alloc(1, sizeof(hl_remembered));
    hl_canvas_use_settings(app, &app->shell->remembered->nodes);
}

void hl_remember_end(hl_app *app) {
    hl_remembered *self = app->shell->remembered;
    if (!self)
        return;
    hl_canvas_leave_settings(app, false);
    free(self->breaks.items);
    free(self);
}

static bool is_among(const char *text, const char *const *texts, size_t count) {
    while (count && strcmp(texts[count - 1], text) != 0)
        count--;
    return count;
}

static bool is_from_command_line(const hl_app *app, const char *text) {
    return is_among(text, app->shell->options.breaks, app->shell->options.break_count);
}

static void note_window(const hl_app *app, hl_settings *settings) {
    const hl_shell *shell = app->shell;
    settings->panels =
        (hl_panel_sizes){shell->side_width, shell->timeline_height, shell->side_hidden, shell->timeline_hidden};
    settings->tags_on = hl_canvas_tag_choice(app) == HL_TAGS_ON;
    settings->tags_off = hl_canvas_tag_choice(app) == HL_TAGS_OFF;
    __typeof__(settings->breaks) breaks = {0};
    const hl_condition *condition;
    for (size_t i = 0; (condition = hl_player_break(app->player, i)); i++)
        if (!is_from_command_line(app, condition->text) ||
            is_among(condition->text, (const char *const *)settings->breaks.items, settings->breaks.count))
            HL_PUSH(breaks, hl_strdup(condition->text));
    hl_settings_clear_breaks(settings);
    free((void *)settings->breaks.items);
    settings->breaks = breaks;
}

static bool save(hl_app *app, hl_error *error) {
    hl_remembered *self = app->shell->remembered;
    self->save_at = 0;
    hl_canvas_note_settings(app);
    if (self->window)
        note_window(app, self->window);
    bool ok = true;
    for (size_t i = 0; i < self->nodes.pipelines.count; i++)
        ok &= hl_settings_save(self->nodes.pipelines.items[i], error);
    return ok || hl_fail_within(error, "The layout, aliases and breakpoints cannot be remembered");
}

void hl_remember_place(hl_app *app) {
    if (app->shell->remembered && app->player)
        app->shell->remembered->same_program = true;
}

void hl_remember_closing(hl_app *app) {
    hl_remembered *self = app->shell->remembered;
    if (!self)
        return;
    hl_error error;
    if (!save(app, &error))
        hl_say("%s", error.message);
    hl_canvas_leave_settings(app, self->same_program);
    self->breaks.count = 0;
    for (size_t i = 0; self->same_program && hl_player_break(app->player, i); i++)
        HL_PUSH(self->breaks, *hl_player_break(app->player, i));
    self->window = self->same_program ? self->window : NULL;
    self->same_program = false;
}

/* One that is there already keeps its state. Returns its index. */
static size_t add_break(hl_app *app, const hl_condition *condition) {
    size_t index = 0;
    const hl_condition *there;
    while ((there = hl_player_break(app->player, index)) && strcmp(there->text, condition->text) != 0)
        index++;
    hl_error error;
    if (!there && !hl_player_add_break(app->player, condition, &error))
        hl_app_say(app, HL_COLOUR_WARNING, "%s is left out: %s", condition->text, error.message);
    return index;
}

void hl_remember_opened(hl_app *app) {
    hl_remembered *self = app->shell->remembered;
    for (size_t i = 0; self && i < self->breaks.count; i++) {
        size_t index = add_break(app, &self->breaks.items[i]);
        if (hl_player_break(app->player, index))
            hl_player_enable_break(app->player, index, self->breaks.items[i].enabled);
    }
}

static void take_window(hl_app *app, const hl_settings *settings) {
    hl_shell *shell = app->shell;
    const hl_panel_sizes *panels = &settings->panels;
    shell->side_width = panels->side_width > 0 ? panels->side_width : shell->side_width;
    shell->timeline_height = panels->timeline_height > 0 ? panels->timeline_height : shell->timeline_height;
    shell->side_hidden |= panels->side_hidden;
    shell->timeline_hidden |= panels->timeline_hidden;
    hl_canvas_choose_tags(app, settings->tags_on ? HL_TAGS_ON : settings->tags_off ? HL_TAGS_OFF : HL_TAGS_UNCHOSEN);
    for (size_t i = 0; i < settings->breaks.count; i++) {
        hl_condition condition;
        hl_error checked_on_loading;
        if (hl_condition_parse(settings->breaks.items[i], &condition, &checked_on_loading)) {
            condition.enabled = false;
            add_break(app, &condition);
        }
    }
    hl_ui_animate(app->ui);
}

static void announce(hl_app *app, const hl_settings *settings) {
    size_t aliases = hl_settings_alias_count(settings), breaks = settings->breaks.count;
    char *what = hl_strdup(hl_settings_have_layout(settings) ? "the layout" : "");
    if (aliases)
        hl_append(&what, "%s%zu alias%s", *what ? ", " : "", aliases, aliases == 1 ? "" : "es");
    if (breaks)
        hl_append(&what, "%s%zu breakpoint%s (off until you turn %s on, under Breaks)", *what ? ", " : "", breaks,
                  breaks == 1 ? "" : "s", breaks == 1 ? "it" : "them");
    if (*what)
        hl_app_say(app, HL_COLOUR_TEXT, "Remembered for %s: %s.\nTo forget all that, press Ctrl Delete.",
                   settings->pipeline, what);
    free(what);
}

void hl_remember_update(hl_app *app) {
    hl_remembered *self = app->shell->remembered;
    if (!self || !app->player)
        return;
    if (self->nodes.first && self->window != self->nodes.first) {
        self->window = self->nodes.first;
        take_window(app, self->window);
        announce(app, self->window);
    }
    const hl_ui_input *input = hl_ui_get_input(app->ui);
    if (!self->save_at && (input->released || input->key || input->text))
        self->save_at = app->now + SAVE_DELAY;
    hl_error error;
    if (self->save_at && app->now >= self->save_at && !save(app, &error))
        hl_app_say(app, HL_COLOUR_WARNING, "%s", error.message);
    if (self->save_at)
        hl_shell_draw_by(app, self->save_at);
}

void hl_remember_forget(hl_app *app) {
    hl_shell *shell = app->shell;
    if (!shell->remembered)
        return;
    hl_canvas_clear_settings(app);
    hl_canvas_choose_tags(app, HL_TAGS_UNCHOSEN);
    shell->side_width = shell->timeline_height = 0;
    shell->side_hidden = shell->timeline_hidden = false;
    for (size_t i = HL_MAX_BREAKPOINTS; i--;)
        if (hl_player_break(app->player, i) && !is_from_command_line(app, hl_player_break(app->player, i)->text))
            hl_player_remove_break(app->player, i);
    hl_error error;
    if (save(app, &error))
        hl_app_say(app, HL_COLOUR_TEXT, "The layout, aliases and breakpoints are forgotten.");
    else
        hl_app_say(app, HL_COLOUR_WARNING, "%s", error.message);
}
