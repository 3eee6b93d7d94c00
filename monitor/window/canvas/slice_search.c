/* Finds the slice that is worth showing, of a Func that has several: one with a NaN or an infinity, or else one that is
 * not mostly zeros. The slice on show is kept unless another is much better, so that the picture does not flicker. */
#include "monitor/window/canvas/canvas_state.h"

#include <math.h>

#define SEARCH_PERIOD (300 * HL_MILLISECOND)
enum { GRID = 16, MOST_CANDIDATES = 64, TILES_A_PIECE = 16 };

/* The user's own choice stays, and so does a picture that they are looking into. */
static bool may_turn(const hl_app *app, const hl_node *node) {
    return !node->own_slice && node != app->canvas->hovered &&
           !(app->has_element && app->picked.func == node->func->index);
}

static void turn(hl_node *node, const hl_slice *to) {
    node->search.has_choice = true;
    node->search.choice = node->search.searched = node->slice = *to;
}

/* How many points of a grid over the slice have a value other than zero. */
static int count_values(const hl_node *node, const hl_slice *slice) {
    const hl_box *box = &node->func->figures.touched;
    int64_t width = slice->x_axis < 0 ? 1 : box->max[slice->x_axis] - box->min[slice->x_axis];
    int64_t height = slice->y_axis < 0 ? 1 : box->max[slice->y_axis] - box->min[slice->y_axis];
    int64_t step = width / GRID + 1, row_step = height / GRID + 1;
    hl_area row = {slice->x_axis < 0 ? 0 : box->min[slice->x_axis] + step / 2, 0, GRID, 1, (uint32_t)step};
    int count = 0;
    for (int64_t y = row_step / 2; y < height; y += row_step) {
        double numbers[GRID];
        bool touched[GRID];
        row.y = slice->y_axis < 0 ? 0 : box->min[slice->y_axis] + y;
        hl_func_read(node->func, slice, HL_FIELD_VALUE, row, numbers, touched);
        for (int i = 0; i < GRID; i++)
            count += numbers[i] != 0;
    }
    return count;
}

/* Of a Func with many slices it tries a scattered few. */
static void turn_to_values(hl_node *node) {
    const hl_box *box = &node->func->figures.touched;
    double slices = 1;
    for (int d = 0; d < (int)node->func->dims; d++)
        slices *= hl_is_free_axis(&node->slice, d) ? (double)(box->max[d] - box->min[d]) : 1;
    hl_slice slice = node->slice, best = slice;
    int shown = count_values(node, &slice), most = shown;
    for (uint64_t n = 0; 2 * shown < GRID * GRID && (double)n < fmin(slices, MOST_CANDIDATES); n++) {
        uint64_t rest = slices > MOST_CANDIDATES ? hl_mix(n + 1) : n;
        for (int d = 0; d < (int)node->func->dims; d++) {
            if (!hl_is_free_axis(&slice, d))
                continue;
            uint64_t extent = (uint64_t)(box->max[d] - box->min[d]);
            slice.at[d] = (int32_t)(box->min[d] + (int64_t)(rest % extent));
            rest /= extent;
        }
        int count = count_values(node, &slice);
        if (count > most) {
            most = count;
            best = slice;
        }
    }
    if (most > 2 * shown)
        turn(node, &best);
}

/* Returns whether the tile has a fault in the slice on show. It notes the first that it meets in any other. */
static bool search_tile(hl_node *node, const hl_part *part, const hl_tile *tile) {
    hl_slice_search *search = &node->search;
    hl_area area;
    bool on_show = part->index == node->slice.part && hl_tile_area(node->func, &node->slice, tile, &area);
    for (uint32_t cell = 0; cell < tile->cells && (on_show || !search->has_other); cell++) {
        uint64_t bits;
        if (!hl_tile_value(&part->tiles, tile, cell, &bits) || isfinite(hl_value_double(part->type, bits)))
            continue;
        hl_address fault = {node->func->index, part->value_index, {0}};
        hl_tile_coords(&part->tiles, tile, cell, fault.coords);
        if (hl_node_shows(node, &fault))
            return true;
        if (!search->has_other)
            search->other = hl_node_slice_through(node, &fault);
        search->has_other = true;
    }
    return false;
}

/* Goes on from where the last frame's time ran out. Returns whether it is done, and has then set `faults`. */
static bool search_faults(hl_node *node, hl_time_budget *budget) {
    hl_slice_search *search = &node->search;
    for (; search->next_part < node->func->parts.count; search->next_part++, search->next_tile = 0) {
        const hl_part *part = node->func->parts.items[search->next_part];
        while (hl_type_is_float(part->type) && search->next_tile < part->tiles.all.count) {
            if (budget->spent)
                return false;
            if (search_tile(node, part, part->tiles.all.items[search->next_tile++])) {
                search->faults = HL_FAULTS_SHOWN;
                return true;
            }
            if (search->next_tile % TILES_A_PIECE == 0)
                hl_time_budget_check(budget);
        }
    }
    search->faults = search->has_other ? HL_FAULTS_ELSEWHERE : HL_FAULTS_OVERWRITTEN;
    return true;
}

static bool is_same_slice(const hl_slice *a, const hl_slice *b) {
    return hl_shading_reads_alike(&(hl_shading){.slice = *a}, &(hl_shading){.slice = *b});
}

/* Begins a search if one is due, and returns whether one is under way. */
static bool begin_if_due(hl_app *app, hl_node *node, bool seeks_faults) {
    hl_slice_search *search = &node->search;
    bool asked_anew = !is_same_slice(&search->searched, &node->slice) || seeks_faults != search->seeks_faults ||
                      app->look.jumps != app->canvas->jumps;
    bool can_turn_again = search->held_still && may_turn(app, node);
    if (!asked_anew && (search->under_way || (node->func->changed <= search->clock && !can_turn_again)))
        return search->under_way;
    if (!asked_anew && app->interactive && app->now - search->began < SEARCH_PERIOD) {
        hl_ui_animate(app->ui);
        return false;
    }
    *search = (hl_slice_search){.has_choice = search->has_choice,
                                .choice = search->choice,
                                .faults = asked_anew ? HL_FAULTS_SHOWN : search->faults,
                                .under_way = true,
                                .seeks_faults = seeks_faults,
                                .searched = node->slice,
                                .clock = app->model->clock,
                                .began = app->now};
    return true;
}

void hl_node_search_slices(hl_app *app, hl_node *node, hl_time_budget *budget) {
    hl_slice_search *search = &node->search;
    const hl_figures *figures = &node->func->figures;
    bool seeks_faults = app->canvas->overlays && (figures->nan_stores || figures->inf_stores);
    if (!(seeks_faults || hl_node_is_sliced(node)) || !(figures->stores || figures->loads) ||
        !begin_if_due(app, node, seeks_faults))
        return;
    if (budget->spent || (seeks_faults && !search_faults(node, budget))) {
        hl_ui_animate(app->ui);
        return;
    }
    search->under_way = false;
    search->held_still = !may_turn(app, node);
    if (!search->held_still && search->faults == HL_FAULTS_ELSEWHERE) {
        turn(node, &search->other);
        search->faults = HL_FAULTS_SHOWN;
    } else if (!search->held_still && hl_node_is_sliced(node) &&
               (!seeks_faults || search->faults == HL_FAULTS_OVERWRITTEN)) {
        turn_to_values(node);
    }
    hl_time_budget_check(budget);
}
