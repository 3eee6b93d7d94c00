/* The dialogs: keys, open, save and filter. */
#include "monitor/window/shell/shell.h"
#include "proto/recording/overwrite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MOST_GLOBS = 64 };

#define WIDTH 520.0F

/* From the note of the filter in force, "--func a* --region 0:8,0:8". */
static void recall_filter(hl_shell *shell, const char *note) {
    char *copy = hl_strdup(note), *rest = copy, funcs[sizeof shell->funcs.text] = "";
    hl_text_field_set(&shell->region, "");
    for (char *option, *value; (option = strsep(&rest, " ")) && (value = strsep(&rest, " "));) {
        size_t length = strlen(funcs);
        if (strcmp(option, "--region") == 0)
            hl_text_field_set(&shell->region, value);
        else
            snprintf(funcs + length, sizeof funcs - length, "%s%s", length ? " " : "", value);
    }
    hl_text_field_set(&shell->funcs, funcs);
    free(copy);
}

void hl_dialog_open(hl_app *app, hl_dialog dialog) {
    hl_shell *shell = app->shell;
    if (dialog == HL_DIALOG_FILTER && !(app->status.can_filter && app->status.reading)) {
        hl_app_say(app, HL_COLOUR_TEXT, "Only a running program can be filtered.");
        return;
    }
    char name[64] = "";
    struct tm local;
    time_t now = time(NULL);
    if (dialog == HL_DIALOG_SAVE && localtime_r(&now, &local))
        strftime(name, sizeof name, "trace-%Y%m%d-%H%M%S.hlive", &local);
    hl_text_field_set(&shell->path, name);
    const char *filter = dialog == HL_DIALOG_FILTER ? hl_stream_note(app->look.stream, -1, HL_NOTE_FILTER) : NULL;
    /* The note at the cursor may be older than what the user set here. */
    if (filter && !shell->filter_set)
        recall_filter(shell, filter);
    shell->dialog = dialog;
    shell->complaint.message[0] = 0;
    shell->replace_agreed = false;
    hl_ui_focus(app->ui, dialog == HL_DIALOG_KEYS ? NULL : dialog == HL_DIALOG_FILTER ? &shell->funcs : &shell->path);
}

/* The caller frees it. */
static char *typed_path(const hl_shell *shell) {
    const char *text = shell->path.text, *home = getenv("HOME");
    return home && strncmp(text, "~/", 2) == 0 ? hl_format("%s%s", home, text + 1) : hl_strdup(text);
}

static bool save(hl_app *app, const char *path, hl_error *error) {
    if (!hl_may_overwrite(path, HL_FILE_RECORDING, false, error))
        return hl_fail(error, "That file exists and is not a recording. Type another name.");
    bool agreed = app->shell->replace_agreed;
    app->shell->replace_agreed = true;
    if (!agreed && access(path, F_OK) == 0)
        return hl_fail(error, "That file exists. Save again to replace it.");
    return hl_player_save(app->player, path, error);
}

static bool apply_filter(hl_app *app, hl_error *error) {
    hl_shell *shell = app->shell;
    char *copy = hl_strdup(shell->funcs.text), *rest = copy;
    const char *globs[MOST_GLOBS];
    size_t count = 0;
    bool ok = true;
    for (char *word; ok && (word = strsep(&rest, " ,"));) {
        if (*word && count == MOST_GLOBS)
            ok = hl_fail(error, "at most %d names can be given", MOST_GLOBS);
        else if (*word)
            globs[count++] = word;
    }
    ok = ok && hl_player_set_filter(app->player, globs, count, shell->region.text, error);
    free(copy);
    shell->filter_set |= ok;
    if (ok)
        hl_app_say(app, HL_COLOUR_TEXT,
                   "The filter holds from where the program is now, which may be past the cursor.");
    return ok;
}

static bool carry_out(hl_app *app, hl_error *error) {
    if (app->shell->dialog == HL_DIALOG_FILTER)
        return apply_filter(app, error);
    char *path = typed_path(app->shell);
    bool ok = !*path                                 ? hl_fail(error, "Type a file's path.")
              : app->shell->dialog == HL_DIALOG_SAVE ? save(app, path, error)
                                                     : hl_shell_open_path(app, path, error);
    free(path);
    return ok;
}

/* Returns the room under the title. */
static hl_rect draw_frame(hl_app *app, hl_rect screen, float width, float height, const char *title) {
    hl_rect card = hl_centered(hl_inset(screen, HL_PAD, HL_PAD), width + 32, height + 66);
    hl_ui_fill(app->ui, screen, 0x90000000U);
    hl_ui_card(app->ui, card);
    hl_ui_name(app->ui, card, "dialog");
    const hl_ui_input *input = hl_ui_get_input(app->ui);
    hl_rect area = hl_inset(card, 16, 16), top = hl_cut_top(&area, HL_ROW);
    if (hl_ui_icon_button(app->ui, hl_cut_right(&top, HL_ROW), HL_ICON_CLOSE, "close dialog", "Close\nKey\tEscape") ||
        (input->pressed && !hl_contains(card, input->x, input->y)) || input->key == HL_KEY_ESCAPE)
        app->shell->dialog = HL_DIALOG_NONE;
    hl_ui_text(app->ui, top, HL_TEXT_TITLE, HL_COLOUR_TEXT, "%s", title);
    hl_cut_top(&area, 12);
    return area;
}

static void draw_keys(hl_app *app, hl_rect screen) {
    float width = screen.w >= 940 ? 890 : 340, height = hl_keys_list_height(width);
    hl_rect area = draw_frame(app, screen, width, height + 1, "Keys");
    hl_keys_list_draw(app, hl_ui_begin_scroll(app->ui, area, &app->shell->scroll, height));
    hl_ui_end_scroll(app->ui, &app->shell->scroll);
    if (hl_ui_key(app->ui, '?'))
        app->shell->dialog = HL_DIALOG_NONE;
}

static hl_edit draw_field(hl_app *app, hl_rect *area, const char *label, hl_text_field *field, const char *hint) {
    hl_rect row = hl_cut_top(area, HL_ROW + 2);
    hl_cut_top(area, HL_PAD);
    hl_ui_text(app->ui, hl_cut_left(&row, 56), 0, HL_COLOUR_DIM, "%s", label);
    hl_ui_name(app->ui, row, "field %s", label);
    hl_edit edit = hl_ui_field(app->ui, row, field, hint, NULL);
    if (edit == HL_EDIT_ENTERED)
        hl_ui_focus(app->ui, field);
    return edit;
}

static void draw_form(hl_app *app, hl_rect screen) {
    static const struct {
        const char *title, *verb, *help;
    } forms[] = {
        [HL_DIALOG_OPEN] =
            {"Open a file", "Open",
             "A recording (.hlive or .hltrace), a profile (.json or .txt), or Halide's .stmt. Dropping a "
             "file on the window opens it too."},
        [HL_DIALOG_SAVE] =
            {"Save a recording", "Save",
             "All that has been read so far. An .hlive keeps times and gaps; an .hltrace is Halide's own "
             "format."},
        [HL_DIALOG_FILTER] = {"Filter the program", "Apply",
                              "This window gets only these loads and stores. The program runs faster for it, unless "
                              "another viewer wants the rest. Leave both empty for all of them."},
    };
    hl_shell *shell = app->shell;
    hl_ui *ui = app->ui;
    hl_dialog dialog = shell->dialog;
    bool filter = dialog == HL_DIALOG_FILTER;
    float width = fminf(WIDTH, screen.w - 48), height = hl_ui_paragraph_height(ui, width, 0, forms[dialog].help) +
                                                        hl_ui_paragraph_height(ui, width, 0, shell->complaint.message);
    hl_rect area = draw_frame(app, screen, width, height + (filter ? 104.0F : 72.0F), forms[dialog].title);
    hl_ui_paragraph(ui, &area, 0, HL_COLOUR_DIM, "%s", forms[dialog].help);
    hl_cut_top(&area, 12);
    if (filter && (hl_ui_get_input(ui)->key & ~HL_SHIFT) == HL_KEY_TAB)
        hl_ui_focus(ui, hl_ui_focused(ui, &shell->funcs) ? &shell->region : &shell->funcs);
    hl_edit edit = filter ? draw_field(app, &area, "Funcs", &shell->funcs, "Names or globs, such as blur_* input")
                          : draw_field(app, &area, "Path", &shell->path, NULL);
    if (filter) {
        hl_edit second = draw_field(app, &area, "Region", &shell->region, "X0:X1,Y0:Y1");
        edit = edit == HL_EDIT_NONE ? second : edit;
    }
    hl_rect buttons = hl_cut_bottom(&area, HL_ROW + 2);
    hl_ui_paragraph(ui, &area, 0, HL_COLOUR_ERROR, "%s", shell->complaint.message);
    if (edit == HL_EDIT_CHANGED)
        shell->replace_agreed = false;
    bool accepted = hl_ui_button(ui, hl_cut_right(&buttons, 84), forms[dialog].verb, "Key\tEnter");
    if ((accepted || edit == HL_EDIT_ENTERED) && carry_out(app, &shell->complaint))
        shell->dialog = HL_DIALOG_NONE;
}

void hl_dialog_draw(hl_app *app, hl_rect screen) {
    if (app->shell->dialog == HL_DIALOG_NONE)
        return;
    if (app->shell->dialog == HL_DIALOG_KEYS)
        draw_keys(app, screen);
    else
        draw_form(app, screen);
    if (app->shell->dialog == HL_DIALOG_NONE)
        hl_ui_focus(app->ui, NULL);
}
