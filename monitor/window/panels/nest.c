/* The Loop nest panel: a .stmt, from a file or from the stream, or else the nest that the trace implies, with a mark
 * where each thread is. For an untraced pipeline it has the loops' shares, and loops.c is its usual view. */
#include "monitor/pipeline/stmt/implied.h"
#include "monitor/text/name.h"
#include "monitor/window/panels/panel_state.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define SHARE_WIDTH 66.0F

enum {
    MARKS_A_LINE = 4,
    MAX_PLACED_SCOPES = 512, /* Each costs a search of the outline, at every frame. */
    MAX_SHOWN_BYTES = 600,
};

typedef struct mark {
    int row, line;
    uint32_t thread;
    bool innermost; /* Of its thread's scopes. */
} mark;

typedef struct nest_view {
    hl_app *app;
    hl_nest_panel *panel;
    const hl_stmt *stmt;
    const char *picked; /* The picked Func, as the nest spells it. */
    HL_ARRAY(mark) marks;
    const hl_sampled_pipeline *sampled; /* Or NULL, as are the next two. */
    int *places;                        /* By line: the place that it opens, plus one. */
    hl_sampled *heat;                   /* By line: its own samples. */
    int hottest;                        /* A line. */
} nest_view;

static int outer_first(const void *a, const void *b) {
    const hl_scope *left = *(const hl_scope *const *)a, *right = *(const hl_scope *const *)b;
    return (left->serial > right->serial) - (left->serial < right->serial);
}

/* A .stmt is of one pipeline, so the scopes of others are not in it, unless their names cannot be matched at all. */
static bool belongs(const hl_scope *scope, const int *rows, bool some_run_matches) {
    return !scope->run || scope->run == scope || rows[scope->run->slot] >= 0 || !some_run_matches;
}

/* Sliding windows leave scopes open. Of a thread's productions and consumptions of one Func, in one realization or
 * task, only the newest is real. */
static uint64_t step_key(const hl_scope *scope) {
    uint64_t key = hl_mix((uint64_t)scope->thread << 32 | scope->name);
    const hl_scope *around = scope;
    while (around && (around->kind == HL_PRODUCE || around->kind == HL_CONSUME))
        around = around->outer;
    return key + (around ? around->serial : 0);
}

static void add_mark(nest_view *view, int row, uint32_t thread, size_t outer_mark) {
    for (size_t i = 0; i < view->marks.count; i++) {
        mark *earlier = &view->marks.items[i];
        if (earlier->thread ? earlier->thread == thread : i + 1 == outer_mark)
            earlier->innermost = false;
    }
    HL_PUSH(view->marks, (mark){row, view->stmt->outline.items[row].line, thread, true});
}

static void place_threads(nest_view *view) {
    const hl_stream *stream = view->app->look.stream;
    const hl_scope **scopes = hl_alloc(stream->slots.count, sizeof *scopes);
    int *rows = hl_alloc(stream->slots.count, sizeof *rows);
    size_t *marks = hl_alloc(stream->slots.count, sizeof *marks), count = 0; /* By slot: its own or its outer's. */
    for (size_t slot = 0; slot < stream->slots.count; slot++)
        if (stream->slots.items[slot])
            scopes[count++] = stream->slots.items[slot];
    qsort((void *)scopes, count, sizeof *scopes, outer_first);
    count = HL_MIN(count, MAX_PLACED_SCOPES);
    hl_map newest = {0};
    for (size_t i = 0; i < count; i++)
        hl_map_set(&newest, step_key(scopes[i]), scopes[i]->serial);
    bool some_run_matches = false;
    for (size_t i = 0; i < count; i++) {
        const hl_scope *scope = scopes[i];
        int within = scope->outer ? rows[scope->outer->slot] : -1, row = -1;
        bool left_open = (scope->kind == HL_PRODUCE || scope->kind == HL_CONSUME) &&
                         hl_map_get(&newest, step_key(scope)) != scope->serial;
        if (!left_open && belongs(scope, rows, some_run_matches))
            row = hl_stmt_find(view->stmt, within, hl_stmt_kind_of(scope->kind), hl_stream_name(stream, scope->name));
        some_run_matches |= scope->kind == HL_BEGIN_PIPELINE && row >= 0;
        /* An allocation is a line of a .stmt, and no block. */
        bool marked = row >= 0 && scope->kind != HL_BEGIN_REALIZATION;
        size_t outer_mark = marks[scope->slot] = scope->outer ? marks[scope->outer->slot] : 0;
        rows[scope->slot] = marked ? row : within;
        if (!marked)
            continue;
        add_mark(view, row, scope->thread, outer_mark);
        marks[scope->slot] = view->marks.count;
    }
    hl_map_fini(&newest);
    free(marks);
    free(rows);
    free((void *)scopes);
}

/* A .stmt that the user gave is as a rule the one that the code was made from. If not, names are all there is. */
static int line_of(const nest_view *view, const hl_place *place) {
    const hl_stmt *stmt = view->stmt;
    if (stmt == &view->sampled->map->stmt)
        return place->line;
    const hl_stmt_line *same =
        place->line >= 0 && (size_t)place->line < stmt->lines.count ? &stmt->lines.items[place->line] : NULL;
    if (same && same->name && same->kind == place->kind && strcmp(same->name, place->name) == 0)
        return place->line;
    int row = hl_stmt_find(stmt, -1, place->kind, place->name);
    return row < 0 ? -1 : stmt->outline.items[row].line;
}

static void find_heat(nest_view *view) {
    const hl_sampled_pipeline *pipeline = view->sampled;
    const hl_code_map *map = pipeline->map;
    const hl_stmt *stmt = view->stmt;
    bool exact = map->detail == HL_KNOWS_LINES && view->panel->all_lines && pipeline->instructions &&
                 stmt->lines.count == map->stmt.lines.count;
    view->places = hl_alloc(stmt->lines.count, sizeof *view->places);
    view->heat = hl_alloc(stmt->lines.count, sizeof *view->heat);
    for (size_t i = 0; i < map->places.count; i++) {
        int line = line_of(view, &map->places.items[i]);
        if (line >= 0 && !view->places[line])
            view->places[line] = (int)i + 1;
        if (line >= 0 && !exact)
            hl_sampled_add(&view->heat[line], pipeline->places.items[i]);
    }
    for (size_t i = 0; exact && i < map->instructions.count; i++)
        if (map->instructions.items[i].line >= 0)
            hl_sampled_add(&view->heat[map->instructions.items[i].line], pipeline->instructions[i]);
    for (int line = 0; line < (int)stmt->lines.count; line++)
        view->hottest = view->heat[line].time > view->heat[view->hottest].time ? line : view->hottest;
    for (size_t i = 0; i < view->app->instant.threads.count; i++) {
        const hl_thread_instant *thread = &view->app->instant.threads.items[i];
        int place = hl_sampled_place(view->app, view->app->sampled->chosen, thread->at);
        int line = place < 0 ? -1 : line_of(view, &map->places.items[place]);
        if (line >= 0)
            HL_PUSH(view->marks, (mark){0, line, thread->thread, true});
    }
}

static const char *spelling_of(const hl_stmt *stmt, const char *name) {
    const char *found = NULL;
    for (size_t i = 0; name && i < stmt->outline.count; i++) {
        const char *func = stmt->lines.items[stmt->outline.items[i].line].own_func;
        if (func && strcmp(func, name) == 0)
            return func;
        if (func && !found && hl_same_func_name(func, name))
            found = func;
    }
    return found;
}

hl_colour hl_stmt_colour(hl_stmt_kind kind) {
    static const hl_colour colours[HL_STMT_STORE + 1] = {
        [HL_STMT_PIPELINE] = HL_COLOUR_TEXT,   [HL_STMT_PRODUCE] = HL_COLOUR_PRODUCE,
        [HL_STMT_CONSUME] = HL_COLOUR_CONSUME, [HL_STMT_PARALLEL] = HL_COLOUR_WARNING,
        [HL_STMT_LOOP] = HL_COLOUR_TEXT,       [HL_STMT_ALLOCATE] = HL_COLOUR_REALIZED};
    return colours[kind] ? colours[kind] : HL_COLOUR_DIM;
}

/* Draws a dot for each thread that is in the line's scope, solid if it is no deeper, and names them in `words`. */
static void draw_marks(const nest_view *view, int line, hl_rect row, hl_rect gutter, char *words, size_t size) {
    hl_ui *ui = view->app->ui;
    uint32_t threads[MARKS_A_LINE];
    bool solid[MARKS_A_LINE] = {0}, here = false;
    size_t count = 0, more = 0, length = 0;
    for (const mark *at = view->marks.items; at < view->marks.items + view->marks.count; at++) {
        if (at->line != line)
            continue;
        size_t i = 0;
        while (i < count && (threads[i] != at->thread || at->thread == 0))
            i++;
        here |= at->innermost;
        if (i == MARKS_A_LINE) {
            more++;
            continue;
        }
        count += i == count;
        threads[i] = at->thread;
        solid[i] |= at->innermost;
    }
    if (here)
        hl_ui_fill(ui, row, hl_fade(HL_COLOUR_TEXT, 0.1F));
    for (size_t i = 0; i < count; i++) {
        hl_rect dot = hl_centered(hl_cut_right(&gutter, 9), solid[i] ? 8 : 4, solid[i] ? 8 : 4);
        int32_t id = hl_thread_id(view->app, threads[i]);
        hl_ui_round(ui, dot, dot.w / 2, hl_colour_thread(threads[i]));
        hl_ui_name(ui, dot, "thread %d %s line %d", id, solid[i] ? "at" : "within", line + 1);
        if (threads[i])
            length += (size_t)snprintf(words + length, size - length, "\nThread %d is %s.", id,
                                       solid[i] ? "here" : "inside this");
        else if (i == 0)
            length += (size_t)snprintf(words + length, size - length, "\nOpen now. The trace names no thread.");
    }
    if (more) {
        hl_ui_text(ui, gutter, HL_TEXT_SMALL | HL_TEXT_RIGHT, HL_COLOUR_DIM, "+");
        snprintf(words + length, size - length, "\nAnd %zu more.", more);
    }
}

static const char *pipeline_of(const hl_stmt *stmt, int line) {
    while (line >= 0 && stmt->lines.items[line].kind != HL_STMT_PIPELINE)
        line = stmt->lines.items[line].outer;
    return line < 0 ? NULL : stmt->lines.items[line].name;
}

static void draw_line(const nest_view *view, hl_rect row, int number, float indent) {
    hl_ui *ui = view->app->ui;
    const hl_stmt_line *line = &view->stmt->lines.items[number];
    const char *func = hl_stmt_func(view->stmt, number);
    bool picked = func && view->picked && strcmp(func, view->picked) == 0;
    hl_touch touch = hl_ui_row(ui, row, picked && line->name && line->kind != HL_STMT_LOOP);
    hl_rect text = row, gutter = hl_cut_left(&text, MARKS_A_LINE * 9 + 10), edge = hl_cut_left(&text, 7);
    int place = view->sampled ? view->places[number] - 1 : -1;
    if (view->sampled)
        hl_heat_draw(ui, hl_cut_right(&text, SHARE_WIDTH), hl_sampled_share(view->heat[number], view->sampled->work),
                     hl_sampled_share(view->heat[view->hottest], view->sampled->work).fraction);
    char threads[(MARKS_A_LINE + 1) * 48] = "";
    draw_marks(view, number, row, gutter, threads, sizeof threads);
    if (picked) {
        hl_ui_fill(ui, hl_centered(edge, 2, edge.h), HL_COLOUR_ACCENT);
        hl_ui_name(ui, edge, "picked line %d", number + 1);
    }
    const char *shown = line->summary && !view->panel->all_lines ? line->summary : line->text;
    float hidden = (float)view->panel->first_column - indent;
    shown += hidden > 0 ? strnlen(shown, (size_t)hidden) : 0;
    hl_cut_left(&text, HL_MAX(-hidden, 0) * hl_ui_text_width(ui, HL_TEXT_MONO, " "));
    hl_ui_text(ui, text, HL_TEXT_MONO, hl_stmt_colour(line->kind), "%.*s", MAX_SHOWN_BYTES, shown);
    if (touch.hovered) {
        char where[32] = "";
        if (view->stmt != &view->panel->implied)
            snprintf(where, sizeof where, "Line %d: ", number + 1);
        hl_ui_tooltip(ui, row, "%s%.*s%s%s", where, MAX_SHOWN_BYTES, line->text, threads,
                      func || place >= 0 || (view->sampled && view->heat[number].samples) ? "\n" : "");
        if (view->sampled && view->heat[number].samples)
            hl_share_explain(ui, "Its own", view->heat[number], view->sampled);
        if (place >= 0)
            hl_ui_tooltip_add(ui, "Click for its assembly.");
        else if (func)
            hl_ui_tooltip_add(ui, "Click to select %s.", func);
    }
    if (touch.clicked && place >= 0)
        hl_open_place(view->app, place);
    else if (touch.clicked && func)
        hl_pick_named(view->app, pipeline_of(view->stmt, number), func);
    if (touch.clicked)
        view->panel->pick_count = view->app->pick_count;
}

static void reveal(const nest_view *view, int row) {
    int place = view->panel->all_lines ? view->stmt->outline.items[row].line : row;
    hl_ui_scroll_to(view->app->ui, &view->panel->scroll, (float)HL_MAX(place - 1, 0) * HL_LINE, 4 * HL_LINE);
}

/* Once for each statement, picked run and way of showing it. */
static void reveal_hottest(const nest_view *view) {
    hl_nest_panel *panel = view->panel;
    uint64_t shown = hl_mix((uintptr_t)view->stmt + panel->all_lines) ^ view->app->sampled->run;
    if (panel->heat_shown == shown || !view->heat[view->hottest].samples)
        return;
    panel->heat_shown = shown;
    int place = panel->all_lines ? view->hottest : 0;
    for (int row = 0; !panel->all_lines && row < (int)view->stmt->outline.count; row++)
        place = view->stmt->outline.items[row].line == view->hottest ? row : place;
    panel->scroll.offset = (float)place * HL_LINE - panel->scroll.view.h / 2;
    hl_ui_animate(view->app->ui);
}

/* Goes to a Func that was picked elsewhere, or else after the first thread. */
static void follow(const nest_view *view, hl_rect area) {
    hl_nest_panel *panel = view->panel;
    int row = -1;
    for (size_t i = 0; i < view->marks.count && row < 0; i++)
        if (view->marks.items[i].innermost && view->marks.items[i].row > 0)
            row = view->marks.items[i].row;
    if (row >= 0 && row + 1 != panel->followed && !panel->hold_still && !hl_ui_hovered(view->app->ui, area))
        reveal(view, row);
    panel->followed = row + 1;
    if (panel->pick_count != view->app->pick_count && view->picked) {
        row = hl_stmt_find(view->stmt, -1, HL_STMT_PRODUCE, view->picked);
        if (row >= 0)
            reveal(view, row);
    }
    panel->pick_count = view->app->pick_count;
}

static void draw_controls(const nest_view *view, hl_rect row) {
    hl_ui *ui = view->app->ui;
    hl_nest_panel *panel = view->panel;
    const char *hint = "Shift + wheel scrolls sideways.";
    bool following = !panel->hold_still, from_file = view->stmt != &panel->implied;
    bool changed = !view->sampled && hl_ui_toggle(ui, hl_ui_cut_for(ui, &row, "Follow"), "Follow", &following,
                                                  "Scroll to where the first thread is.");
    panel->hold_still = !following;
    if (from_file)
        changed |= hl_ui_toggle(ui, hl_ui_cut_for(ui, &row, "All lines"), "All lines", &panel->all_lines,
                                "Show the file as it is. Else lets and assertions are left out, and each parallel "
                                "loop's body stands where it is launched.");
    if (changed)
        panel->followed = 0;
    if (view->stmt->cut_short)
        hl_ui_text(ui, row, HL_TEXT_SMALL | HL_TEXT_RIGHT, HL_COLOUR_WARNING, "The file is cut short.");
    else if (!from_file)
        hl_ui_text(ui, row, HL_TEXT_SMALL | HL_TEXT_RIGHT, HL_COLOUR_DIM, "From the trace. For loops: --stmt FILE");
    else if (hl_ui_text_width(ui, HL_TEXT_SMALL, hint) <= row.w)
        hl_ui_text(ui, row, HL_TEXT_SMALL | HL_TEXT_RIGHT, HL_COLOUR_DIM, "%s", hint);
}

static int depth_at(const nest_view *view, size_t place) {
    return view->panel->all_lines ? view->stmt->lines.items[place].indent : view->stmt->outline.items[place].depth;
}

static void draw_lines(const nest_view *view, hl_rect area) {
    hl_ui *ui = view->app->ui;
    hl_nest_panel *panel = view->panel;
    const hl_stmt *stmt = view->stmt;
    const hl_ui_input *input = hl_ui_get_input(ui);
    float sideways = input->modifiers & HL_SHIFT ? -hl_ui_wheel(ui, area) : 0;
    if (hl_ui_hovered(ui, area))
        panel->first_column = HL_MAX(0, panel->first_column + (int)(6 * (sideways + input->wheel_x)));
    size_t count = panel->all_lines ? stmt->lines.count : stmt->outline.count;
    hl_rect content = hl_ui_begin_scroll(ui, area, &panel->scroll, (float)count * HL_LINE);
    size_t first = (size_t)(HL_MAX(panel->scroll.offset, 0) / HL_LINE);
    size_t end = HL_MIN(first + (size_t)(HL_MAX(area.h, 0) / HL_LINE) + 2, count);
    /* Each Func at root nests all later ones, so the true indentation soon leaves any panel. */
    int least = INT_MAX, most = 0;
    for (size_t i = first; i < end; i++) {
        if (panel->all_lines && !*stmt->lines.items[i].text)
            continue;
        least = HL_MIN(least, depth_at(view, i));
        most = HL_MAX(most, depth_at(view, i));
    }
    float room = 0.3F * area.w / hl_ui_text_width(ui, HL_TEXT_MONO, " ");
    float step = HL_MIN(stmt == &panel->implied ? 2.0F : 1.0F, room / (float)HL_MAX(most - least, 1));
    for (size_t i = first; i < end; i++)
        draw_line(view, (hl_rect){content.x, content.y + (float)i * HL_LINE, content.w, HL_LINE},
                  panel->all_lines ? (int)i : stmt->outline.items[i].line, step * (float)(depth_at(view, i) - least));
    hl_ui_end_scroll(ui, &panel->scroll);
}

/* The user's, or else the stream's, or else what the trace implies. */
static const hl_stmt *choose_stmt(hl_app *app) {
    const hl_sampled_graph *graph = app->sampled;
    const hl_code_map *map = graph->pipelines.count ? graph->pipelines.items[graph->chosen].map : NULL;
    hl_nest_panel *panel = &app->panels->nest;
    if (app->panels->stmt.lines.count)
        return &app->panels->stmt;
    if (map && map->stmt.lines.count)
        return &map->stmt;
    panel->all_lines = false;
    hl_implied_nest_read(hl_timeline_nest(hl_player_timeline(app->player)), &panel->implied);
    return &panel->implied;
}

/* Returns whether the tree of loops is wanted. That is the usual view, unless the user gave a .stmt that the code
 * does not have. */
static bool choose_view(const nest_view *view, hl_rect *row) {
    hl_app *app = view->app;
    const hl_code_map *map = hl_chosen_untraced(app)->map;
    bool *turned = &app->panels->loops.as_statement, given = map && view->stmt->lines.count != map->stmt.lines.count;
    if (view->stmt == &view->panel->implied)
        return true;
    bool statement = *turned != given;
    *turned ^= hl_ui_toggle(app->ui, hl_ui_cut_for(app->ui, row, "Statement"), "Statement", &statement,
                            "Show the lowered statement, in place of its loops alone.");
    return !statement;
}

void hl_nest_draw(hl_app *app, hl_rect area) {
    nest_view view = {.app = app, .panel = &app->panels->nest, .stmt = choose_stmt(app)};
    const hl_sampled_pipeline *sampled = hl_chosen_untraced(app);
    if (!sampled && app->status.untraced && view.stmt == &view.panel->implied) {
        hl_ui_empty(app->ui, area, "No loops", "They show here with their times once a pipeline is known.");
        return;
    }
    if (!sampled && view.stmt->lines.count == 0) {
        hl_ui_empty(app->ui, area, "No loop nest yet",
                    "It grows from the trace's scopes. For Halide's own, give --stmt FILE or drop a .stmt here.");
        return;
    }
    hl_rect row = hl_inset(hl_cut_top(&area, HL_ROW + 2 * HL_GAP_SIZE), HL_PAD, HL_GAP_SIZE);
    if (sampled || view.stmt != &app->panels->stmt)
        hl_choose_pipeline(app, &row, false);
    if (sampled && choose_view(&view, &row)) {
        hl_ui_text(app->ui, row, HL_TEXT_SMALL, HL_COLOUR_DIM, "%s of %s", hl_samples_text(sampled->work.samples).text,
                   hl_runs_text(sampled).text);
        hl_loops_draw(app, area);
        return;
    }
    view.sampled = sampled && sampled->map ? sampled : NULL;
    view.picked = spelling_of(view.stmt, hl_picked_name(app));
    if (view.sampled)
        find_heat(&view);
    if (!view.sampled || app->model->funcs.count)
        place_threads(&view);
    draw_controls(&view, row);
    draw_lines(&view, area);
    if (view.sampled)
        reveal_hottest(&view);
    follow(&view, area);
    free(view.marks.items);
    free(view.places);
    free(view.heat);
}
