/* The Profile panel's charts: shares of run time, the treemap of peak memory, and allocation churn. */
#include "monitor/pipeline/profile/treemap.h"
#include "monitor/text/text.h"
#include "monitor/window/panels/panel_state.h"

#include <stdlib.h>

enum { SHARE_LEVELS = 4 };

/* A named box. `figure` goes under the name, or beside it, if there is room. */
static void draw_box(const hl_profile_view *view, const hl_profile_entry *entry, hl_rect rect, hl_colour colour,
                     const char *figure) {
    hl_ui *ui = view->app->ui;
    hl_touch touch = hl_ui_touch(ui, rect, NULL);
    rect.w = HL_MAX(rect.w - 1, 0.5F);
    rect.h = HL_MAX(rect.h - 1, 0.5F);
    hl_ui_fill(ui, rect, touch.hovered ? hl_blend(colour, HL_COLOUR_TEXT, 40) : colour);
    if (hl_profile_is_picked(view, entry))
        hl_ui_outline(ui, rect, 2, HL_COLOUR_TEXT);
    hl_rect text = hl_inset(rect, HL_GAP_SIZE, 0);
    if (text.w >= 22 && text.h >= HL_LINE - 2) {
        hl_rect line = hl_cut_top(&text, HL_LINE + 2);
        hl_ui_label(ui, &line, HL_TEXT_SMALL, hl_ink_for(colour), "%s", hl_profile_entry_name(view, entry));
        hl_rect place = text.h >= HL_LINE ? hl_cut_top(&text, HL_LINE - 4) : line;
        if (place.w >= hl_ui_text_width(ui, HL_TEXT_SMALL, figure))
            hl_ui_text(ui, place, HL_TEXT_SMALL, hl_fade(hl_ink_for(colour), 0.75F), "%s", figure);
    }
    hl_profile_respond(view, entry, rect, touch);
}

void hl_profile_draw_shares(const hl_profile_view *view, hl_rect *area) {
    const hl_profile_entry *entries = view->pipeline->entries.items;
    int levels = 0;
    double total = 0;
    for (size_t i = 0; i < view->pipeline->entries.count; i++) {
        total += entries[i].cost.time;
        if (entries[i].nested_time > 0)
            levels = HL_MAX(levels, HL_MIN(entries[i].depth + 1, SHARE_LEVELS));
    }
    if (levels == 0)
        return;
    hl_heading(view->app->ui, area, "Share of run time",
               "Each bar is as wide as a Func's time, with the Funcs that are computed inside it underneath.");
    hl_rect chart = hl_cut_top(area, (float)levels * (HL_LINE + 3));
    hl_cut_top(area, HL_PAD);
    float next_x[SHARE_LEVELS + 1] = {chart.x};
    for (size_t i = 0; i < view->pipeline->entries.count; i++) {
        const hl_profile_entry *entry = &entries[i];
        if (entry->depth >= levels || entry->nested_time <= 0)
            continue;
        hl_rect box = {next_x[entry->depth], chart.y + (float)entry->depth * (HL_LINE + 3),
                       chart.w * (float)(entry->nested_time / total), HL_LINE + 3};
        next_x[entry->depth + 1] = box.x;
        next_x[entry->depth] += box.w;
        hl_short_text share = hl_share_text(hl_profile_share(view->pipeline, entry->nested_time));
        uint32_t strength = 140 - 22 * (uint32_t)entry->depth;
        draw_box(view, entry, box,
                 hl_profile_is_func(entry) ? hl_blend(HL_COLOUR_PANEL, HL_COLOUR_STORE, strength) : HL_COLOUR_FAINT,
                 share.text);
    }
}

static double peak_memory(const hl_profile_cost *cost) {
    return cost->heap_peak + cost->stack_peak;
}

static double allocated_bytes(const hl_profile_cost *cost) {
    return cost->allocated_bytes;
}

/* The entries that have any of the figure, placed in `area`, largest first. The caller frees them. */
static hl_piece *rank(const hl_profile_view *view, double (*figure)(const hl_profile_cost *), hl_rect area,
                      size_t *count) {
    hl_piece *pieces = hl_alloc(view->pipeline->entries.count, sizeof *pieces);
    *count = 0;
    for (size_t i = 0; i < view->pipeline->entries.count; i++) {
        double weight = figure(&view->pipeline->entries.items[i].cost);
        if (weight > 0)
            pieces[(*count)++] = (hl_piece){.weight = weight, .item = i};
    }
    hl_treemap(pieces, *count, area.w, area.h);
    return pieces;
}

void hl_profile_draw_treemap(const hl_profile_view *view, hl_rect area) {
    hl_ui *ui = view->app->ui;
    const hl_colour heap = hl_blend(HL_COLOUR_PANEL, HL_COLOUR_REALIZED, 120);
    const hl_colour stack = hl_blend(HL_COLOUR_PANEL, HL_COLOUR_ACCENT, 120);
    hl_rect key = hl_heading(ui, &area, "Peak memory",
                             "Each box's area is the most memory that a Func held. The peaks need not fall together.");
    hl_legend_entry(ui, &key, heap, "heap", "Mostly on the heap.");
    hl_legend_entry(ui, &key, stack, "stack", "Mostly on the stack, in each thread.");
    size_t count;
    hl_piece *pieces = rank(view, peak_memory, area, &count);
    for (const hl_piece *piece = pieces; piece < pieces + count; piece++) {
        const hl_profile_entry *entry = &view->pipeline->entries.items[piece->item];
        hl_rect box = {area.x + (float)piece->x, area.y + (float)piece->y, (float)piece->width, (float)piece->height};
        draw_box(view, entry, box, entry->cost.heap_peak >= entry->cost.stack_peak ? heap : stack,
                 hl_bytes_text(piece->weight).text);
    }
    if (count == 0)
        hl_ui_empty(ui, area, "No memory of its own", "Only Funcs with compute_root or compute_at take memory.");
    free(pieces);
}

void hl_profile_draw_churn(const hl_profile_view *view, hl_rect area) {
    static const hl_column columns[] = {
        {"Func", "Funcs that allocate on the heap, most bytes first.", 0, false},
        {"Bytes a run", "All that it allocated in a run.", 90, true},
        {"Allocs", "Heap allocations a run. If there are many, try store_at further out, or hoist_storage.", 60, true},
        {"Each", "The average size of an allocation.", 76, true},
    };
    hl_ui *ui = view->app->ui;
    hl_heading(ui, &area, "Allocation churn", "Heap memory that is allocated and freed again within each run.");
    size_t count;
    hl_piece *pieces = rank(view, allocated_bytes, area, &count);
    if (count == 0) {
        hl_ui_empty(ui, area, "No churn", "This pipeline allocates nothing on the heap, so there is nothing to fix.");
        free(pieces);
        return;
    }
    hl_grid *grid = &view->app->panels->profile_panel.churn;
    hl_ui_begin_grid(ui, area, grid, columns, (int)HL_COUNT(columns), count);
    for (size_t i = grid->first; i < grid->end; i++) {
        const hl_profile_entry *entry = &view->pipeline->entries.items[pieces[i].item];
        const hl_profile_cost *cost = &entry->cost;
        hl_touch touch = hl_ui_grid_row(ui, grid, i, hl_profile_is_picked(view, entry));
        hl_ui_cell(ui, grid, HL_COLOUR_TEXT, "%s", hl_profile_entry_name(view, entry));
        hl_rect cell = hl_grid_cell(grid), bar = hl_inset(cell, 0, 3);
        bar.w *= (float)(pieces[i].weight / pieces[0].weight);
        hl_ui_fill(ui, bar, hl_fade(HL_COLOUR_REALIZED, 0.35F));
        hl_ui_text(ui, cell, HL_TEXT_RIGHT, HL_COLOUR_TEXT, "%s", hl_bytes_text(cost->allocated_bytes).text);
        hl_ui_cell(ui, grid, HL_COLOUR_TEXT, "%s", hl_rounded_text(cost->allocations).text);
        hl_ui_cell(ui, grid, HL_COLOUR_TEXT, "%s",
                   hl_bytes_text(cost->allocations > 0 ? cost->allocated_bytes / cost->allocations : 0).text);
        hl_profile_respond(view, entry, grid->row, touch);
    }
    hl_ui_end_grid(ui, grid);
    free(pieces);
}
