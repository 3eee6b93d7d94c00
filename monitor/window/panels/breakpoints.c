/* The Breaks panel: a form that adds a breakpoint, the list of them, and what the cursor has stopped on. */
#include "monitor/player/origin.h"
#include "monitor/player/trap.h"
#include "monitor/text/text.h"
#include "monitor/window/panels/panel_state.h"

#include <stdlib.h>
#include <string.h>

static void turn_to_hit(hl_app *app, const hl_access *access) {
    if (access->kind == HL_STORE) {
        hl_pick_element_id(app, &access->element);
    } else {
        int func = hl_func_with_ids(app, access->element.pipeline, access->element.name);
        if (func >= 0)
            hl_app_pick_func(app, (uint32_t)func);
        app->reveal = true;
    }
    app->panel = HL_PANEL_BREAKPOINTS;
}

void hl_breaks_update(hl_app *app) {
    hl_breaks_panel *panel = &app->panels->breaks;
    hl_hit hit;
    bool was_stopped = panel->stopped;
    panel->stopped = hl_player_hit(app->player, &hit);
    if (panel->stopped && (!was_stopped || hit.access.packet != panel->hit.access.packet)) {
        panel->hit = hit;
        turn_to_hit(app, &hit.access);
    }
}

/* What the user picks is most likely what the next breakpoint is about. */
static void fill_from_pick(const hl_app *app, hl_breaks_panel *panel) {
    const hl_func *func = app->model->funcs.items[app->picked.func];
    hl_text_field_set(&panel->func, func->name);
    char coords[HL_MAX_DIMS * 16] = "";
    size_t length = 0;
    for (unsigned d = 0; app->has_element && d < func->dims; d++)
        length +=
            (size_t)snprintf(coords + length, sizeof coords - length, "%s%d", d ? "," : "", app->picked.coords[d]);
    hl_text_field_set(&panel->coords, coords);
}

/* The form as --break takes it. NULL, with the reason, if something is missing. */
static char *form_text(hl_breaks_panel *panel) {
    const char *func = panel->func.text;
    if (panel->kind == HL_BREAK_NAN)
        return hl_format("nan%s%s", *func ? ":" : "", func);
    if (!*func)
        hl_fail(&panel->problem, "Name a Func, or click one on the canvas. * stands for any.");
    else if (panel->kind == HL_BREAK_PRODUCE)
        return hl_format("produce:%s", func);
    else if (panel->kind == HL_BREAK_STORE)
        return hl_format("store:%s:%s", func, *panel->coords.text ? panel->coords.text : "*");
    else if (!*panel->low.text && !*panel->high.text)
        hl_fail(&panel->problem, "Give the lowest or the highest value that is allowed, or both.");
    else
        return hl_format("range:%s:%s..%s", func, panel->low.text, panel->high.text);
    return NULL;
}

static void add_from_form(hl_app *app, hl_breaks_panel *panel) {
    char *text = form_text(panel);
    hl_condition condition;
    if (text && hl_condition_parse(text, &condition, &panel->problem) &&
        hl_player_add_break(app->player, &condition, &panel->problem))
        panel->problem.message[0] = 0;
    free(text);
}

static bool entered(hl_ui *ui, hl_rect *row, float width, hl_text_field *field, const char *hint, const char *tip) {
    hl_rect rect = hl_cut_left(row, width);
    hl_cut_left(row, HL_GAP_SIZE);
    return hl_ui_field(ui, rect, field, hint, tip) == HL_EDIT_ENTERED;
}

static void draw_form(hl_app *app, hl_breaks_panel *panel, hl_rect *area) {
    /* In the order of hl_break_kind. */
    static const char *const kinds[] = {"A NaN or Inf is stored", "An element is stored", "A value is out of range",
                                        "A production starts"};
    hl_ui *ui = app->ui;
    hl_rect row = hl_cut_top(area, HL_ROW);
    hl_ui_label(ui, &row, 0, HL_COLOUR_DIM, "Stop when");
    bool add = hl_ui_button(ui, hl_cut_right(&row, 50), "Add", "Add this breakpoint. Enter in a field does so too.");
    hl_cut_right(&row, HL_GAP_SIZE);
    if (hl_ui_menu(ui, row, kinds, (int)HL_COUNT(kinds), &panel->kind, "The kind of breakpoint."))
        panel->problem.message[0] = 0;
    hl_cut_top(area, HL_GAP_SIZE);
    row = hl_cut_top(area, HL_ROW);
    bool more = panel->kind == HL_BREAK_STORE || panel->kind == HL_BREAK_RANGE;
    add |= entered(ui, &row, more ? row.w * 0.45F : row.w, &panel->func,
                   panel->kind == HL_BREAK_NAN ? "in any Func" : "in which Func",
                   "A Func's name, or a pattern such as blur_*. Clicking a Func fills it in.");
    if (panel->kind == HL_BREAK_STORE) {
        add |= entered(ui, &row, row.w, &panel->coords, "x,y",
                       "The element's coordinates; * or one left out matches any. Clicking an element fills them in.");
    } else if (panel->kind == HL_BREAK_RANGE) {
        add |= entered(ui, &row, row.w / 2, &panel->low, "lowest", "The lowest value that is allowed, if any.");
        add |= entered(ui, &row, row.w, &panel->high, "highest", "The highest value that is allowed, if any.");
    }
    if (add)
        add_from_form(app, panel);
    hl_cut_top(area, HL_GAP_SIZE);
    if (panel->problem.message[0])
        hl_ui_paragraph(ui, area, 0, HL_COLOUR_ERROR, "%s", panel->problem.message);
}

static void draw_list(hl_app *app, hl_breaks_panel *panel, hl_rect area, size_t count) {
    hl_ui *ui = app->ui;
    area = hl_ui_begin_scroll(ui, area, &panel->list, (float)count * (HL_ROW + 2));
    size_t removed = count;
    for (size_t i = 0; i < count; i++) {
        const hl_condition *condition = hl_player_break(app->player, i);
        hl_rect row = hl_inset(hl_cut_top(&area, HL_ROW + 2), 0, 1);
        bool enabled = condition->enabled, hit = panel->stopped && !strcmp(panel->hit.condition.text, condition->text);
        if (hl_ui_icon_button(ui, hl_cut_right(&row, HL_ROW), HL_ICON_CLOSE, "Remove", "Remove this breakpoint."))
            removed = i;
        if (hl_ui_toggle(ui, hl_cut_left(&row, 40), enabled ? "On" : "Off", &enabled, "Turn it on or off."))
            hl_player_enable_break(app->player, i, enabled);
        hl_ui_text(ui, hl_inset(row, HL_PAD, 0), HL_TEXT_MONO,
                   hit       ? HL_COLOUR_ERROR
                   : enabled ? HL_COLOUR_TEXT
                             : HL_COLOUR_FAINT,
                   "%s", condition->text);
        hl_ui_tooltip(ui, row, "On the command line: --break %s", condition->text);
    }
    hl_ui_end_scroll(ui, &panel->list);
    if (removed < count)
        hl_player_remove_break(app->player, removed);
}

static void draw_hit(hl_app *app, hl_breaks_panel *panel, hl_rect area) {
    hl_ui *ui = app->ui;
    const hl_access *access = &panel->hit.access;
    hl_ui_fill(ui, hl_cut_top(&area, 1), HL_COLOUR_BORDER);
    hl_rect text = hl_inset(area, HL_PAD, HL_GAP_SIZE), row = hl_cut_top(&text, HL_ROW);
    if (hl_ui_button(ui, hl_cut_right(&row, 80), "Continue", "Play on, to the next hit. (Space)"))
        hl_player_play(app->player);
    hl_ui_text(ui, row, 0, HL_COLOUR_DIM, "Stopped at packet %s", hl_count_text(access->packet).text);
    char *summary = hl_hit_summary(&panel->hit, app->look.stream);
    hl_ui_paragraph(ui, &text, HL_TEXT_BOLD, HL_COLOUR_ERROR, "%s", summary);
    free(summary);
    if (access->kind != HL_STORE)
        return;
    const hl_footprint *footprint = hl_player_footprint(app->player, access);
    hl_cut_top(&area, text.y - area.y);
    bool has_formula = hl_formula_draw(app, &area, access, footprint);
    text = hl_inset(area, HL_PAD, 0);
    if (!has_formula)
        hl_ui_paragraph(ui, &text, HL_TEXT_SMALL, HL_COLOUR_DIM, "%s" HL_NO_FORMULA,
                        panel->hit.condition.kind == HL_BREAK_STORE
                            ? ""
                            : "Unless a load below has it already, it arose here, or in a Func inlined into it. ");
    hl_heading(ui, &text, "Loads that fed it", "What its thread loaded since the store before.");
    hl_cut_top(&area, text.y - area.y);
    hl_loads_draw(app, area, &panel->loads_grid, footprint);
}

void hl_breaks_draw(hl_app *app, hl_rect area) {
    hl_breaks_panel *panel = &app->panels->breaks;
    if (panel->pick_count != app->pick_count && app->has_func)
        fill_from_pick(app, panel);
    panel->pick_count = app->pick_count;
    hl_rect inner = hl_inset(area, HL_PAD, HL_PAD);
    draw_form(app, panel, &inner);
    size_t count = 0;
    while (hl_player_break(app->player, count))
        count++;
    hl_rect list = hl_cut_top(&inner, HL_MIN((float)count * (HL_ROW + 2), inner.h * (panel->stopped ? 0.3F : 0.7F)));
    draw_list(app, panel, list, count);
    hl_cut_top(&area, inner.y + HL_GAP_SIZE - area.y);
    if (panel->stopped)
        draw_hit(app, panel, area);
    else if (count == 0)
        hl_ui_empty(app->ui, area, "No breakpoints",
                    "Choose one above and press Add. Playing stops on that very event.");
    else
        hl_ui_empty(app->ui, area, "Not stopped",
                    "Play to run to the next hit. To search from the start, press Home first.");
}
