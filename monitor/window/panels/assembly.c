/* A loop's assembly, in the canvas's place: its title, what its instructions come to, and the legend. */
#include "monitor/window/panels/assembly.h"

#include <stdlib.h>

enum { WIDEST_VECTOR = 64 };

typedef struct summary {
    hl_sampled vector, scalar, calls, other, stack;
    size_t instructions, vectors, spills, reloads, gathers;
    uint64_t widths[WIDEST_VECTOR + 1]; /* The weight of the vector instructions of so many bytes. */
} summary;

static summary summarize(hl_assembly_view *view) {
    summary sum = {0};
    uint64_t most = 0;
    view->hottest = -1;
    for (size_t row = 0; row < view->panel->rows.count; row++) {
        if (view->panel->rows.items[row].heading)
            continue;
        const hl_instruction *instruction = &view->map->instructions.items[view->panel->rows.items[row].instruction];
        hl_sampled own = hl_assembly_samples(view, row);
        hl_sampled_add(&view->total, own);
        if (own.time > most) {
            most = own.time;
            view->hottest = (int)row;
        }
        if (instruction->traits & HL_INSTRUCTION_VECTOR) {
            hl_sampled_add(&sum.vector, own);
            sum.widths[HL_MIN(instruction->vector_bytes, WIDEST_VECTOR)] += own.time + 1;
            sum.vectors++;
        }
        if (instruction->traits & HL_INSTRUCTION_SCALAR)
            hl_sampled_add(&sum.scalar, own);
        if (!(instruction->traits & (HL_INSTRUCTION_VECTOR | HL_INSTRUCTION_SCALAR)))
            hl_sampled_add(instruction->traits & HL_INSTRUCTION_CALL ? &sum.calls : &sum.other, own);
        if (instruction->traits & (HL_INSTRUCTION_SPILL | HL_INSTRUCTION_RELOAD))
            hl_sampled_add(&sum.stack, own);
        sum.instructions++;
        sum.spills += (instruction->traits & HL_INSTRUCTION_SPILL) != 0;
        sum.reloads += (instruction->traits & HL_INSTRUCTION_RELOAD) != 0;
        sum.gathers += (instruction->traits & HL_INSTRUCTION_GATHER) != 0;
    }
    return sum;
}

static void describe_vectors(const hl_assembly_view *view, const summary *sum, char **text) {
    int width = 0, widths = 0;
    for (int bytes = 1; bytes <= WIDEST_VECTOR; bytes++) {
        width = sum->widths[bytes] > sum->widths[width] ? bytes : width;
        widths += sum->widths[bytes] > 0;
    }
    if (!sum->vectors)
        hl_append(text, "No vector instruction");
    else if (view->total.samples)
        hl_append(text, "%s of its time in vector instructions", hl_sampled_share(sum->vector, view->total).text.text);
    else
        hl_append(text, "%s vector instructions", hl_count_text(sum->vectors).text);
    if (width)
        hl_append(text, ", %sof %d bits", widths > 1 ? "mostly " : "", 8 * width);
    if (sum->scalar.time > view->total.time / 100)
        hl_append(text, " · %s in scalar arithmetic", hl_sampled_share(sum->scalar, view->total).text.text);
    if (sum->calls.time > view->total.time / 100)
        hl_append(text, " · %s in calls", hl_sampled_share(sum->calls, view->total).text.text);
    if (sum->other.time > view->total.time / 5)
        hl_append(text, " · %s in integer code", hl_sampled_share(sum->other, view->total).text.text);
}

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

static void draw_summary(const hl_assembly_view *view, const summary *sum, hl_rect row) {
    char *text = hl_strdup("");
    describe_vectors(view, sum, &text);
    if (sum->spills || sum->reloads)
        hl_append(&text, " · %zu spill%s, %zu reload%s", sum->spills, plural(sum->spills), sum->reloads,
                  plural(sum->reloads));
    else
        hl_append(&text, " · no spill");
    if (sum->stack.samples)
        hl_append(&text, " (%s)", hl_sampled_share(sum->stack, view->total).text.text);
    if (sum->gathers)
        hl_append(&text, " · %zu gather%s or scatter%s", sum->gathers, plural(sum->gathers), plural(sum->gathers));
    hl_ui_text(view->app->ui, row, 0, HL_COLOUR_TEXT, "%s", text);
    hl_ui_tooltip(view->app->ui, row,
                  "%s\nShares are of the instructions listed, and are rough: a sample lands just after the slow "
                  "instruction, which may be of another kind. Counts are of the code, not of what ran.",
                  text);
    free(text);
}

/* The next in the order of their samples, after the marked one; or the hottest again. */
static int next_hot(const hl_assembly_view *view) {
    int marked = view->panel->marked, best = -1;
    uint64_t limit = marked < 0 ? 0 : hl_assembly_samples(view, (size_t)marked).time, most = 0;
    for (int row = 0; row < (int)view->panel->rows.count; row++) {
        uint64_t time = hl_assembly_samples(view, (size_t)row).time;
        if ((time < limit || (time == limit && row > marked)) && time > most) {
            most = time;
            best = row;
        }
    }
    return best >= 0 ? best : view->hottest;
}

static hl_rect cut_button(hl_ui *ui, hl_rect *row, const char *label) {
    hl_rect place = hl_cut_right(row, hl_ui_text_width(ui, 0, label) + 24);
    hl_cut_right(row, HL_GAP_SIZE);
    return place;
}

static void draw_title(const hl_assembly_view *view, hl_rect row) {
    hl_ui *ui = view->app->ui;
    hl_assembly_panel *panel = view->panel;
    const hl_place *place = &view->map->places.items[panel->place];
    bool inner = !panel->own_only;
    if (hl_ui_button(ui, hl_ui_cut_for(ui, &row, "← Graph"), "← Graph", "Back to the Funcs\nKey\tEscape")) {
        panel->open = false;
        hl_ui_animate(ui);
    }
    if (view->hottest >= 0 && hl_ui_button(ui, cut_button(ui, &row, "Next hot"), "Next hot",
                                           "Go to the instruction with the next most samples"))
        hl_assembly_go_to(view, next_hot(view));
    if (place->end > panel->place + 1 && hl_ui_toggle(ui, cut_button(ui, &row, "Inner loops"), "Inner loops", &inner,
                                                      "List also the instructions of the loops inside it")) {
        panel->own_only = !inner;
        hl_ui_animate(ui);
    }
    hl_cut_left(&row, HL_GAP_SIZE);
    hl_ui_label(ui, &row, HL_TEXT_BOLD, HL_COLOUR_TEXT, "%s %s", hl_place_keyword(place), place->name);
    hl_sampled time =
        panel->with_inner ? hl_place_total(view->pipeline, panel->place) : view->pipeline->places.items[panel->place];
    if (time.samples)
        hl_ui_text(ui, row, 0, HL_COLOUR_DIM, "%s of %s, %s a run",
                   hl_sampled_share(time, view->pipeline->work).text.text, view->pipeline->name,
                   hl_time_a_run(time, view->pipeline).text);
}

static void draw_legend(const hl_assembly_view *view, const summary *sum, hl_rect row) {
    hl_ui *ui = view->app->ui;
    hl_legend_entry(ui, &row, HL_COLOUR_SPILL, "spill, reload",
                    "It saves a register on the stack, or takes it back, for want of registers. Less unrolling, or "
                    "narrower vectors, need fewer.");
    hl_legend_entry(ui, &row, HL_COLOUR_DIM, "other", "Addresses, counters, scalar integers and branches.");
    hl_legend_entry(ui, &row, HL_COLOUR_SCALAR, "scalar", "Arithmetic on a single floating-point number.");
    hl_legend_entry(ui, &row, HL_COLOUR_VECTOR, "vector",
                    "It works on several lanes. The figure is its width in bits.");
    hl_ui_text(ui, row, HL_TEXT_SMALL, HL_COLOUR_DIM, "%s instruction%s, %s sample%s of %s",
               hl_count_text(sum->instructions).text, plural(sum->instructions),
               hl_count_text(view->total.samples).text, plural(view->total.samples), hl_runs_text(view->pipeline).text);
}

/* It follows the selection: a loop that was picked, or else the hottest of a Func that was. */
static int place_to_show(const hl_app *app, const hl_sampled_pipeline *pipeline) {
    if (!pipeline || !pipeline->map)
        return -1;
    return app->has_place ? hl_sampled_place(app, app->sampled->chosen, app->place) : hl_picked_func_place(app);
}

void hl_assembly_keys(hl_app *app) {
    if (app->panels->assembly.open && hl_ui_key(app->ui, HL_KEY_ESCAPE))
        app->panels->assembly.open = false;
}

bool hl_assembly_draw(hl_app *app, hl_rect area) {
    hl_assembly_panel *panel = &app->panels->assembly;
    const hl_sampled_pipeline *pipeline = panel->open ? hl_chosen_untraced(app) : NULL;
    /* A Func's hottest loop may change as samples come, and the view must not. */
    bool same = pipeline && pipeline->map == panel->map && panel->pick_count == app->pick_count;
    int place = same ? panel->place : place_to_show(app, pipeline);
    panel->open = place >= 0 && !app->has_element;
    if (!pipeline || !panel->open)
        return false;
    panel->pick_count = app->pick_count;
    if (panel->map != pipeline->map || panel->place != place || panel->with_inner == panel->own_only) {
        panel->map = pipeline->map;
        panel->place = place;
        panel->with_inner = !panel->own_only;
        hl_assembly_list(panel);
    }
    hl_assembly_view view = {app, panel, pipeline, .map = pipeline->map};
    summary sum = summarize(&view);

    hl_ui *ui = app->ui;
    hl_ui_fill(ui, area, HL_COLOUR_GROUND);
    hl_ui_push_clip(ui, area);
    hl_ui_name(ui, area, "assembly %s", view.map->places.items[place].name);
    hl_rect top = hl_cut_top(&area, HL_ROW + HL_LINE + 3 * HL_GAP_SIZE), bottom = hl_cut_bottom(&area, HL_ROW);
    hl_ui_fill(ui, top, HL_COLOUR_PANEL);
    hl_ui_fill(ui, bottom, HL_COLOUR_PANEL);
    top = hl_inset(top, HL_PAD, HL_GAP_SIZE);
    draw_title(&view, hl_cut_top(&top, HL_ROW));
    if (sum.instructions) {
        draw_summary(&view, &sum, hl_cut_bottom(&top, HL_LINE));
        draw_legend(&view, &sum, hl_inset(bottom, HL_PAD, 0));
        hl_assembly_draw_rows(&view, area);
    } else if (!view.map->instructions.count) {
        hl_ui_empty(ui, area, "No machine code", "The stream does not have this pipeline's instructions.");
    } else {
        hl_ui_empty(ui, area, "It has no instruction of its own",
                    "The compiler has unrolled it, merged it into the loop around it, or left it out. Click another "
                    "loop.");
    }
    hl_ui_pop_clip(ui);
    return true;
}
