/* The track of a thread that has no room for its rows: its tasks, over a strip in which inner scopes cover outer ones,
 * and which names the Funcs that it computes. There may be hundreds of rows, so they are laid over each other, in
 * columns of pixels, before anything is drawn. */
#include "monitor/window/panels/timeline.h"

#include <math.h>
#include <stdlib.h>
#include <wchar.h>

#define THIN_TASKS 3.0F /* Their height where only the Funcs can be named. */
enum { MOST_LISTED = 8 };

/* Sets the columns that the box covers. */
static void cover(hl_ui *ui, hl_rect box, uint32_t *columns, uint32_t value) {
    hl_pixel_box pixels;
    if (box.w > 0 && hl_ui_pixels(ui, (hl_rect){box.x, box.y, HL_MAX(box.w, 1 / hl_ui_scale(ui)), box.h}, &pixels))
        wmemset((wchar_t *)columns + pixels.x0, (wchar_t)value, (size_t)(pixels.x1 - pixels.x0));
}

static int end_of_like(const uint32_t *columns, int first, int count) {
    int end = first;
    while (end < count && columns[end] == columns[first])
        end++;
    return end;
}

static hl_rect columns_box(const hl_ui *ui, hl_rect strip, int first, int end) {
    float scale = hl_ui_scale(ui);
    return (hl_rect){(float)first / scale, strip.y, (float)(end - first) / scale, strip.h - (strip.h >= 5 ? 1.0F : 0)};
}

static void draw_columns(hl_ui *ui, hl_rect strip, const hl_colour *columns, int count) {
    for (int first = 0, end; first < count; first = end) {
        end = end_of_like(columns, first, count);
        if (columns[first])
            hl_ui_fill(ui, columns_box(ui, strip, first, end), columns[first]);
    }
}

/* For each column: the name, plus one, of the innermost Func that is produced there, or 0; and its pipeline. */
typedef struct producers {
    uint32_t *names, *pipelines;
    int count;
} producers;

static const char *name_at(const hl_app *app, producers all, int column) {
    return hl_name_with_ids(app, all.pipelines[column], all.names[column] - 1);
}

/* Lists the Funcs of those columns, as many as fit, from the one that has the most. */
static void name_columns(const hl_timeline_view *view, hl_rect strip, producers all, int first, int end) {
    hl_ui *ui = view->app->ui;
    hl_rect box = hl_inset(columns_box(ui, strip, first, end), 3, 0);
    struct listed {
        int column, count;
    } found[MOST_LISTED] = {{0}};
    size_t count = 0;
    for (int column = first; box.w >= HL_LEAST_NAMED_BAR && column < end; column++) {
        size_t at = 0;
        while (at < count && all.names[found[at].column] != all.names[column])
            at++;
        if (!all.names[column] || at == MOST_LISTED)
            continue;
        count = HL_MAX(count, at + 1);
        struct listed counted = {column, found[at].count + 1};
        for (; at && found[at - 1].count < counted.count; at--)
            found[at] = found[at - 1];
        found[at] = counted;
    }
    if (!count)
        return;
    char *text = hl_strdup(name_at(view->app, all, found[0].column));
    for (size_t i = 1; i < count; i++)
        hl_append(&text, ", %s", name_at(view->app, all, found[i].column));
    hl_ui_text(ui, box, HL_TEXT_SMALL, HL_COLOUR_TEXT, "%s", text);
    free(text);
}

/* A Func that has a stretch to itself is named there. Those that take turns quickly are named together. */
static void name_funcs(const hl_timeline_view *view, hl_rect strip, producers all) {
    hl_ui *ui = view->app->ui;
    int mixed = 0;
    for (int first = 0, end; first < all.count; first = end) {
        end = end_of_like(all.names, first, all.count);
        float room = columns_box(ui, strip, first, end).w - 6;
        if (room < HL_LEAST_NAMED_BAR ||
            (all.names[first] && room < hl_ui_text_width(ui, HL_TEXT_SMALL, name_at(view->app, all, first))))
            continue;
        name_columns(view, strip, all, mixed, first);
        name_columns(view, strip, all, first, end);
        mixed = end;
    }
    name_columns(view, strip, all, mixed, all.count);
}

static int earliest_first(const void *a, const void *b) {
    uint64_t left = ((const hl_track_bar *)a)->begin[HL_AXIS_PACKETS];
    uint64_t right = ((const hl_track_bar *)b)->begin[HL_AXIS_PACKETS];
    return (left > right) - (left < right);
}

void hl_timeline_draw_folded(hl_timeline_view *view, size_t index, hl_rect rect) {
    hl_ui *ui = view->app->ui;
    const hl_track *track = &view->panel->tracks.items[index];
    hl_track_bars *bars = &view->panel->bars, tasks = {0};
    hl_rect scopes = {view->left, rect.y, view->width, rect.h};
    hl_rect above = hl_cut_top(&scopes, !track->thread               ? 0
                                        : rect.h >= 2 * HL_NAMED_ROW ? floorf(rect.h / 2)
                                                                     : THIN_TASKS);
    int count = (int)((view->left + view->width) * hl_ui_scale(ui)) + 2;
    hl_colour *of_scopes = hl_alloc(4 * (size_t)count, sizeof *of_scopes), *of_tasks = of_scopes + count;
    producers produced = {of_tasks + count, of_tasks + 2 * (size_t)count, count};
    for (uint32_t row = 0; row < track->rows; row++) {
        hl_timeline_bars(view->data, index, row, hl_timeline_stretch(view), bars);
        for (const hl_track_bar *bar = bars->items; bar < bars->items + bars->count; bar++) {
            bool task = bar->kind == HL_BEGIN_TASK && above.h > 0;
            hl_colour colour;
            hl_rect box = hl_timeline_place_bar(view, bar, task ? above : scopes, &colour);
            cover(ui, box, task ? of_tasks : of_scopes, colour);
            if (bar->kind == HL_PRODUCE) {
                cover(ui, box, produced.names, bar->name + 1);
                cover(ui, box, produced.pipelines, bar->pipeline);
            }
            if (task)
                HL_PUSH(tasks, *bar);
        }
    }
    draw_columns(ui, scopes, of_scopes, count);
    draw_columns(ui, above, of_tasks, count);
    if (tasks.count)
        qsort(tasks.items, tasks.count, sizeof *tasks.items, earliest_first);
    hl_timeline_name_bars(view, &tasks, above);
    name_funcs(view, scopes, produced);
    /* In place of the tooltip that shortened text gets. */
    if (view->pointed && hl_ui_hovered(ui, scopes))
        hl_timeline_describe_bar(view, &view->bar, scopes);
    free(tasks.items);
    free(of_scopes);
}
