/* The Loop nest panel's view of an untraced pipeline: its loops as a tree, each with its share of the samples. */
#include "monitor/window/panels/panel_state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ROW_HEIGHT 19.0F
#define TOTAL_WIDTH 46.0F
#define OWN_WIDTH 70.0F
#define FOLD_WIDTH 13.0F
#define DOT_PITCH 7.0F
#define HOT_SHARE 0.03 /* What holds a place with this much is unfolded. */

enum { MOST_DOTS = 6 };

typedef struct loops_view {
    hl_app *app;
    hl_loops_panel *panel;
    const hl_sampled_pipeline *pipeline;
    const hl_place *places;
    int count;
    hl_sampled *totals;
    int hottest, picked, picked_func; /* Two places, and a Func of the map; or -1. */
    HL_ARRAY(int) rows;               /* The places that no fold hides. */
    float step;                       /* Of the indentation. */
} loops_view;

static void sum_up(loops_view *view) {
    const hl_sampled *own = view->pipeline->places.items;
    view->totals = hl_memdup(own, (size_t)view->count * sizeof *own);
    view->hottest = -1;
    for (int i = view->count; i--;) {
        if (view->places[i].outer >= 0)
            hl_sampled_add(&view->totals[view->places[i].outer], view->totals[i]);
        if (own[i].samples && (view->hottest < 0 || own[i].time >= own[view->hottest].time))
            view->hottest = i;
    }
}

static void unfold_to(const loops_view *view, int place) {
    for (int outer = view->places[place].outer; outer >= 0; outer = view->places[outer].outer)
        view->panel->folds[outer] = HL_UNFOLDED;
}

/* What was unfolded for its heat stays so, or rows would come and go as the samples arrive. Returns the place to bring
 * into view, or -1. */
static int unfold(const loops_view *view) {
    hl_loops_panel *panel = view->panel;
    const hl_app *app = view->app;
    if (panel->map != view->pipeline->map || panel->run != app->sampled->run) {
        free(panel->folds);
        *panel = (hl_loops_panel){panel->as_statement,
                                  view->pipeline->map,
                                  app->sampled->run,
                                  panel->pick_count,
                                  hl_alloc((size_t)view->count, sizeof *panel->folds),
                                  .hottest = -1};
        panel->folds[0] = HL_UNFOLDED;
    }
    for (int i = 1; i < view->count; i++) {
        hl_shown_share share = hl_sampled_share(view->totals[i], view->pipeline->work);
        bool hot = share.fraction >= HOT_SHARE && (!share.rough || !app->status.reading || view->pipeline->of_one_run);
        if (hot && panel->folds[view->places[i].outer] == HL_FOLDED)
            panel->folds[view->places[i].outer] = HL_UNFOLDED;
    }
    int wanted = -1;
    if (panel->pick_count != app->pick_count)
        wanted = view->picked >= 0 ? view->picked : hl_picked_func_place(app);
    panel->pick_count = app->pick_count;
    panel->hold_still |= wanted >= 0;
    const hl_sampled *own = view->pipeline->places.items;
    if (!panel->hold_still && view->hottest >= 0 &&
        (panel->hottest < 0 || own[view->hottest].time > own[panel->hottest].time + own[panel->hottest].time / 4))
        panel->hottest = view->hottest;
    /* Rows that unfold above it would push it out of view. */
    wanted = panel->hold_still ? wanted : panel->hottest;
    if (wanted >= 0)
        unfold_to(view, wanted);
    return wanted;
}

static bool is_open(const loops_view *view, int place) {
    return view->panel->folds[place] == HL_UNFOLDED;
}

/* A folded row has the threads of all inside it. Cuts their dots off the right of `*row`. */
static void draw_threads(const loops_view *view, int place, hl_rect *row) {
    const hl_app *app = view->app;
    int end = is_open(view, place) ? place + 1 : view->places[place].end, dots = 0;
    for (size_t i = 0; i < app->instant.threads.count; i++) {
        const hl_thread_instant *thread = &app->instant.threads.items[i];
        int at = hl_sampled_place(app, app->sampled->chosen, thread->at);
        if (at < place || at >= end)
            continue;
        hl_rect dot = hl_centered(hl_cut_right(row, dots < MOST_DOTS ? DOT_PITCH : 1), 0, 0);
        dot = hl_inset(dot, -3.5F, -3.5F);
        hl_ui_round(app->ui, dot, 3.5F, hl_colour_thread(thread->thread));
        hl_ui_name(app->ui, dot, "thread %d in %s", thread->ids.tid, view->places[place].name);
        dots++;
    }
}

static void explain(const loops_view *view, int index, hl_rect row) {
    hl_ui *ui = view->app->ui;
    const hl_place *place = &view->places[index];
    const hl_code_map *map = view->pipeline->map;
    char *name = hl_printable(place->name);
    hl_ui_tooltip(ui, row, "%s %s\n", hl_place_keyword(place), name);
    free(name);
    hl_share_explain(ui, "Its own", view->pipeline->places.items[index], view->pipeline);
    hl_share_explain(ui, "With all inside", view->totals[index], view->pipeline);
    if (place->stage > 0)
        hl_ui_tooltip_add(ui, "Stage\tupdate %d\n", place->stage - 1);
    if (place->line >= 0)
        hl_ui_tooltip_add(ui, "Line %d\t%.200s\n", place->line + 1, map->stmt.lines.items[place->line].text);
    hl_ui_tooltip_add(ui, "Click for its assembly.");
}

static void draw_fold(const loops_view *view, int index, hl_rect box) {
    hl_ui *ui = view->app->ui;
    bool open = is_open(view, index);
    hl_touch touch = hl_ui_touch(ui, box, NULL);
    if (touch.clicked) {
        view->panel->folds[index] = open ? HL_KEPT_FOLDED : HL_UNFOLDED;
        view->panel->hold_still = true;
        hl_ui_animate(ui);
    }
    hl_ui_name(ui, box, "%s %s", open ? "fold" : "unfold", view->places[index].name);
}

static void draw_arrow(hl_ui *ui, hl_rect box, bool open) {
    float x = box.x + box.w / 2, y = box.y + box.h / 2;
    if (open)
        hl_ui_triangle(ui, x - 3.5F, y - 2, x + 3.5F, y - 2, x, y + 2.5F, HL_COLOUR_FAINT);
    else
        hl_ui_triangle(ui, x - 2, y - 3.5F, x - 2, y + 3.5F, x + 2.5F, y, HL_COLOUR_DIM);
}

/* A loop is told by its Func and its last Var. So a name that does not fit loses what lowering has added, then what is
 * between those two, and then the end of the Func's. The caller frees it. */
static char *fitting_name(hl_ui *ui, const hl_place *place, float width) {
    size_t length = hl_stmt_loop_func(place->name);
    if (!length || hl_ui_text_width(ui, HL_TEXT_MONO, place->name) <= width)
        return hl_strdup(place->name);
    char *func = hl_format("%.*s", (int)length, place->name), *label = hl_stmt_loop_label(place->name, func);
    char *name = hl_strdup(label);
    const char *dot = strrchr(label, '.');
    for (size_t kept = length; dot && kept && hl_ui_text_width(ui, HL_TEXT_MONO, name) > width; kept--) {
        if ((func[kept] & 0xc0) == 0x80) /* Within a UTF-8 character. */
            continue;
        free(name);
        name = hl_format("%.*s…%s", (int)kept, func, dot + 1);
    }
    free(label);
    free(func);
    return name;
}

static void draw_name(const loops_view *view, int index, hl_rect area) {
    hl_ui *ui = view->app->ui;
    const hl_place *place = &view->places[index];
    const char *keyword = hl_place_keyword(place);
    bool cold = !view->totals[index].samples;
    hl_cut_left(&area, hl_ui_text(ui, area, HL_TEXT_SMALL,
                                  cold                              ? HL_COLOUR_FAINT
                                  : place->kind == HL_STMT_PARALLEL ? HL_COLOUR_WARNING
                                                                    : HL_COLOUR_DIM,
                                  "%s", keyword) +
                           5);
    char *name = fitting_name(ui, place, area.w);
    hl_ui_text(ui, area, place->kind == HL_STMT_LOOP || place->kind == HL_STMT_PARALLEL ? HL_TEXT_MONO : HL_TEXT_BOLD,
               cold ? HL_COLOUR_FAINT : HL_COLOUR_TEXT, "%s", name);
    free(name);
}

static void draw_row(const loops_view *view, int index, hl_rect row) {
    hl_app *app = view->app;
    const hl_place *place = &view->places[index];
    const hl_sampled_pipeline *pipeline = view->pipeline;
    hl_rect rest = row, total = hl_cut_left(&rest, TOTAL_WIDTH), own = hl_cut_left(&rest, OWN_WIDTH);
    hl_rect stripe = hl_inset(hl_cut_left(&rest, 7), 2, 0);
    hl_cut_left(&rest, view->step * (float)place->depth);
    hl_rect fold = hl_cut_left(&rest, FOLD_WIDTH);
    bool foldable = place->end > index + 1, open = is_open(view, index);
    if (foldable)
        draw_fold(view, index, fold);
    hl_touch touch = hl_ui_row(app->ui, row, index == view->picked);
    if (index != view->picked && place->func >= 0 && place->func == view->picked_func) {
        hl_ui_fill(app->ui, row, hl_fade(HL_COLOUR_SELECTED, 0.45F));
        hl_ui_name(app->ui, row, "picked loop %s", place->name);
    }
    if (foldable)
        draw_arrow(app->ui, fold, open);
    if (place->func >= 0)
        hl_ui_fill(app->ui, stripe, hl_app_func_colour(app, pipeline->map->funcs.items[place->func].name));
    hl_shown_share own_share = hl_sampled_share(pipeline->places.items[index], pipeline->work);
    hl_share_draw(app->ui, total, hl_sampled_share(view->totals[index], pipeline->work));
    if (own_share.fraction > 0)
        hl_heat_draw(app->ui, own, own_share,
                     hl_sampled_share(pipeline->places.items[view->hottest], pipeline->work).fraction);
    hl_ui_name(app->ui, row, "loop %s %s", place->name, own_share.text.text);
    hl_cut_right(&rest, HL_GAP_SIZE);
    draw_threads(view, index, &rest);
    draw_name(view, index, rest);
    if (touch.hovered)
        explain(view, index, row);
    if (touch.clicked) {
        hl_open_place(app, index);
        view->panel->pick_count = app->pick_count;
        view->panel->hold_still = true;
    }
}

static void draw_header(hl_ui *ui, hl_rect row) {
    static const struct {
        const char *title, *tip;
    } columns[] = {
        {"Total", "Its share of the pipeline's samples, with all that is inside it. A ~ marks too few samples."},
        {"Own", "Its share without the loops inside it. The hottest is yellow. A ~ marks too few samples."},
    };
    hl_ui_fill(ui, (hl_rect){row.x, row.y + row.h - 1, row.w, 1}, HL_COLOUR_BORDER);
    for (size_t i = 0; i < HL_COUNT(columns); i++) {
        hl_rect cell = hl_cut_left(&row, i ? OWN_WIDTH : TOTAL_WIDTH);
        hl_ui_text(ui, hl_inset(cell, 3, 0), HL_TEXT_SMALL | (i ? HL_TEXT_CENTER : HL_TEXT_RIGHT), HL_COLOUR_DIM, "%s",
                   columns[i].title);
        hl_ui_tooltip(ui, cell, "%s", columns[i].tip);
    }
    hl_ui_text(ui, hl_inset(row, 10, 0), HL_TEXT_SMALL, HL_COLOUR_DIM, "Click a loop for its assembly");
}

static void draw_rows(loops_view *view, hl_rect area, int wanted) {
    hl_ui *ui = view->app->ui;
    hl_loops_panel *panel = view->panel;
    int deepest = 1, wanted_row = -1;
    for (int i = 0; i < view->count; i = is_open(view, i) ? i + 1 : HL_MAX(view->places[i].end, i + 1)) {
        wanted_row = i == wanted ? (int)view->rows.count : wanted_row;
        deepest = HL_MAX(deepest, view->places[i].depth);
        HL_PUSH(view->rows, i);
    }
    view->step = fmaxf(1, fminf(10, (area.w - TOTAL_WIDTH - OWN_WIDTH) * 0.3F / (float)deepest));
    float top = (float)wanted_row * ROW_HEIGHT;
    bool pointed_at = !panel->hold_still && hl_ui_hovered(ui, area) && view->app->status.reading;
    if (wanted_row >= 0 && !pointed_at &&
        (top < panel->scroll.offset || top + 3 * ROW_HEIGHT > panel->scroll.offset + area.h))
        panel->scroll.offset = top - area.h * 0.6F;
    hl_rect content = hl_ui_begin_scroll(ui, area, &panel->scroll, (float)view->rows.count * ROW_HEIGHT);
    float offset = panel->scroll.offset;
    size_t first = (size_t)(offset / ROW_HEIGHT), end = first + (size_t)(HL_MAX(area.h, 0) / ROW_HEIGHT) + 2;
    for (size_t i = first; i < HL_MIN(end, view->rows.count); i++)
        draw_row(view, view->rows.items[i],
                 (hl_rect){content.x, content.y + (float)i * ROW_HEIGHT, content.w, ROW_HEIGHT});
    hl_ui_end_scroll(ui, &panel->scroll);
    panel->hold_still |= panel->scroll.offset != offset || (hl_ui_hovered(ui, area) && hl_ui_get_input(ui)->down);
}

/* Cuts a line for the samples that have no place off the bottom. */
static void draw_remainder(const loops_view *view, hl_rect *area) {
    hl_sampled work = view->pipeline->work, placed = view->totals[0];
    if (placed.samples >= work.samples || placed.time >= work.time)
        return;
    hl_ui *ui = view->app->ui;
    hl_rect row = hl_cut_bottom(area, ROW_HEIGHT + 2);
    hl_ui_fill(ui, hl_cut_top(&row, 1), HL_COLOUR_BORDER);
    hl_ui_tooltip(ui, row,
                  "Samples of this pipeline that no loop could be found for, or that are of a compilation with "
                  "other loops.");
    hl_sampled rest = {.samples = work.samples - placed.samples, .time = work.time - placed.time};
    hl_share_draw(ui, hl_cut_left(&row, TOTAL_WIDTH), hl_sampled_share(rest, work));
    hl_cut_left(&row, OWN_WIDTH + 10);
    hl_ui_text(ui, row, HL_TEXT_SMALL, HL_COLOUR_DIM, "not attributed to these loops");
}

void hl_loops_draw(hl_app *app, hl_rect area) {
    loops_view view = {.app = app, .panel = &app->panels->loops, .pipeline = hl_chosen_untraced(app)};
    const hl_code_map *map = view.pipeline->map;
    if (!map) {
        hl_ui_empty(app->ui, area, app->status.reading ? "No loops yet" : "No loops",
                    app->status.reading ? "They show once the pipeline's code has come, and has been sampled."
                                        : "The pipeline's code was not captured. Profile has the times of its runs.");
        return;
    }
    view.places = map->places.items;
    view.count = (int)map->places.count;
    sum_up(&view);
    view.picked = app->has_place ? hl_sampled_place(app, app->sampled->chosen, app->place) : -1;
    view.picked_func = hl_picked_code_func(app);
    int wanted = unfold(&view);
    draw_header(app->ui, hl_cut_top(&area, ROW_HEIGHT));
    draw_remainder(&view, &area);
    draw_rows(&view, area, wanted);
    free(view.rows.items);
    free(view.totals);
}
