/* The assembly view's list. Only the rows in view are disassembled and drawn. */
#include "monitor/window/panels/assembly.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SHARE_WIDTH 100.0F
#define LINE_WIDTH 46.0F
#define LANE_PITCH 5.0F
#define LABEL_WIDTH 40.0F
#define KIND_WIDTH 46.0F
#define MAP_WIDTH 10.0F

enum { LANES = 6, MNEMONIC_COLUMNS = 13, MAP_CELLS = 256 };

#define JUMPS_WIDTH (LANES * LANE_PITCH + 8)

void hl_assembly_list(hl_assembly_panel *panel) {
    const hl_code_map *map = panel->map;
    const hl_instruction *instructions = map->instructions.items;
    int end = panel->with_inner ? map->places.items[panel->place].end : panel->place + 1, previous = -1;
    int *rows = hl_alloc(map->instructions.count, sizeof *rows); /* Each instruction's, plus one. */
    panel->rows.count = 0;
    for (int i = 0; i < (int)map->instructions.count; i++) {
        /* What has no place belongs to the pipeline all the same. */
        int place = HL_MAX(instructions[i].place, 0);
        if (place < panel->place || place >= end)
            continue;
        if (previous < 0 || previous != i - 1 || instructions[previous].place != instructions[i].place)
            HL_PUSH(panel->rows, (hl_assembly_row){i, .target = -1, .heading = true});
        HL_PUSH(panel->rows, (hl_assembly_row){i, .target = -1});
        rows[previous = i] = (int)panel->rows.count;
    }
    for (size_t i = 0; i < panel->rows.count; i++) {
        hl_assembly_row *row = &panel->rows.items[i];
        const hl_instruction *instruction = &instructions[row->instruction];
        if (!row->heading && instruction->target >= 0 && instruction->traits & HL_INSTRUCTION_BRANCH)
            row->target = rows[instruction->target] - 1;
        if (row->target >= 0)
            panel->rows.items[row->target].label = 1;
    }
    for (size_t i = 0, labels = 0; i < panel->rows.count; i++)
        panel->rows.items[i].label = panel->rows.items[i].label ? (int)++labels : 0;
    free(rows);
    panel->marked = -1;
    panel->first_column = 0;
    panel->scroll.offset = 0;
    panel->at_hottest = false;
}

hl_sampled hl_assembly_samples(const hl_assembly_view *view, size_t row) {
    const hl_assembly_row *listed = &view->panel->rows.items[row];
    const hl_sampled *samples = view->pipeline->instructions;
    return samples && !listed->heading ? samples[listed->instruction] : (hl_sampled){0};
}

void hl_assembly_go_to(const hl_assembly_view *view, int row) {
    view->panel->marked = row;
    view->panel->scroll.offset = ((float)row + 0.5F) * HL_LINE - view->panel->scroll.view.h / 2;
    hl_ui_animate(view->app->ui);
}

static const hl_instruction *instruction_of(const hl_assembly_view *view, const hl_assembly_row *row) {
    return &view->map->instructions.items[row->instruction];
}

static bool has_lines(const hl_assembly_view *view) {
    return view->map->detail == HL_KNOWS_LINES;
}

/* The caller frees it. */
static char *place_text(const hl_code_map *map, int place) {
    return place < 0 ? hl_strdup("code of no known loop")
                     : hl_format("%s %s", hl_place_keyword(&map->places.items[place]), map->places.items[place].name);
}

static void draw_heading(const hl_assembly_view *view, const hl_assembly_row *row, hl_rect area) {
    hl_ui *ui = view->app->ui;
    int place = instruction_of(view, row)->place;
    char *text = place_text(view->map, place);
    int func = place < 0 ? -1 : view->map->places.items[place].func;
    hl_cut_left(&area, SHARE_WIDTH + (has_lines(view) ? LINE_WIDTH : 0) + JUMPS_WIDTH);
    hl_ui_fill(ui, hl_centered(hl_cut_left(&area, 12), 7, 7),
               hl_app_func_colour(view->app, func < 0 ? NULL : view->map->funcs.items[func].name));
    hl_ui_label(ui, &area, HL_TEXT_SMALL, HL_COLOUR_DIM, "%s", text);
    hl_ui_fill(ui, hl_centered(area, area.w, 1), HL_COLOUR_BORDER);
    free(text);
}

/* A branch names its target by a label of the list, or else by the loop that it is in. The caller frees it. */
static char *text_of(const hl_assembly_view *view, const hl_assembly_row *row) {
    const hl_instruction *instruction = instruction_of(view, row);
    char *plain = hl_code_map_disassemble(view->map, row->instruction);
    int length = (int)strcspn(plain, " ");
    char *text = hl_format("%-*.*s ", MNEMONIC_COLUMNS - 1, length, plain);
    if (row->target >= 0) {
        bool back = view->panel->rows.items[row->target].instruction <= row->instruction;
        hl_append(&text, "L%d %s", view->panel->rows.items[row->target].label, back ? "↑" : "↓");
    } else if (instruction->target >= 0 && instruction->traits & HL_INSTRUCTION_BRANCH) {
        char *place = place_text(view->map, view->map->instructions.items[instruction->target].place);
        hl_append(&text, "→ %s", place);
        free(place);
    } else if (plain[length]) {
        hl_append(&text, "%s", plain + length + 1);
    }
    free(plain);
    return text;
}

static hl_colour colour_of(const hl_instruction *instruction) {
    return instruction->traits & (HL_INSTRUCTION_SPILL | HL_INSTRUCTION_RELOAD) ? HL_COLOUR_SPILL
           : instruction->traits & HL_INSTRUCTION_VECTOR                        ? HL_COLOUR_VECTOR
           : instruction->traits & HL_INSTRUCTION_SCALAR                        ? HL_COLOUR_SCALAR
                                                                                : HL_COLOUR_DIM;
}

/* In words too, for those who cannot tell the colours apart. */
static hl_short_text kind_of(const hl_instruction *instruction) {
    hl_short_text kind;
    const char *word = instruction->traits & HL_INSTRUCTION_SPILL    ? "spill"
                       : instruction->traits & HL_INSTRUCTION_RELOAD ? "reload"
                       : instruction->traits & HL_INSTRUCTION_GATHER ? "gather"
                       : instruction->traits & HL_INSTRUCTION_SCALAR ? "scalar"
                                                                     : "";
    if (!*word && instruction->traits & HL_INSTRUCTION_VECTOR && instruction->vector_bytes)
        snprintf(kind.text, sizeof kind.text, "%d", 8 * instruction->vector_bytes);
    else
        snprintf(kind.text, sizeof kind.text, "%s", word);
    return kind;
}

static void explain(const hl_assembly_view *view, size_t index, hl_rect area) {
    hl_ui *ui = view->app->ui;
    const hl_assembly_row *row = &view->panel->rows.items[index];
    const hl_instruction *instruction = instruction_of(view, row);
    hl_sampled own = hl_assembly_samples(view, index);
    char *text = hl_code_map_disassemble(view->map, row->instruction),
         *place = place_text(view->map, instruction->place);
    hl_ui_tooltip(ui, area, "%s\nAddress\t%llx\nIn\t%s", text, (unsigned long long)instruction->address, place);
    if (has_lines(view) && instruction->line >= 0)
        hl_ui_tooltip_add(ui, "\nLine %d\t%.400s", instruction->line + 1,
                          view->map->stmt.lines.items[instruction->line].text);
    if (own.samples) {
        hl_ui_tooltip_add(ui, "\nOf this list\t%s\n", hl_sampled_share(own, view->total).text.text);
        hl_share_explain(ui, "Of the pipeline", own, view->pipeline);
        hl_ui_tooltip_add(ui, "%s",
                          instruction->traits & HL_INSTRUCTION_CALL ? "A call has the time of what it called."
                                                                    : HL_SKID_NOTE);
    }
    if (row->target >= 0)
        hl_ui_tooltip_add(ui, "\nClick to go to its target.");
    free(place);
    free(text);
}

static void draw_text(const hl_assembly_view *view, const hl_assembly_row *row, hl_rect area) {
    hl_ui *ui = view->app->ui;
    hl_colour colour = colour_of(instruction_of(view, row));
    char *text = text_of(view, row);
    int mnemonic = (int)HL_MAX(strcspn(text, " ") + 1, MNEMONIC_COLUMNS);
    float pitch = hl_ui_text_width(ui, HL_TEXT_MONO, " ");
    const char *operands = text + strnlen(text, (size_t)mnemonic);
    operands += row->target < 0 ? strnlen(operands, (size_t)view->panel->first_column) : 0;
    hl_ui_text(ui, hl_cut_left(&area, pitch * (float)mnemonic), HL_TEXT_MONO, colour, "%.*s", (int)strcspn(text, " "),
               text);
    hl_ui_text(ui, area, HL_TEXT_MONO,
               row->target >= 0          ? HL_COLOUR_ACCENT
               : colour == HL_COLOUR_DIM ? colour
                                         : HL_COLOUR_TEXT,
               "%s", operands);
    free(text);
}

static void draw_instruction(const hl_assembly_view *view, size_t index, hl_rect area) {
    hl_ui *ui = view->app->ui;
    const hl_assembly_row *row = &view->panel->rows.items[index];
    const hl_instruction *instruction = instruction_of(view, row);
    hl_touch touch = hl_ui_row(ui, area, (int)index == view->panel->marked);
    hl_rect rest = area, cell = hl_cut_left(&rest, SHARE_WIDTH);
    if (view->hottest >= 0)
        hl_heat_draw(ui, cell, hl_sampled_share(hl_assembly_samples(view, index), view->total),
                     hl_sampled_share(hl_assembly_samples(view, (size_t)view->hottest), view->total).fraction);
    if ((int)index == view->hottest)
        hl_ui_name(ui, area, "hottest instruction");
    cell = hl_cut_left(&rest, has_lines(view) ? LINE_WIDTH : 0);
    if (has_lines(view) && instruction->line >= 0)
        hl_ui_text(ui, cell, HL_TEXT_SMALL | HL_TEXT_RIGHT, HL_COLOUR_DIM, "%d", instruction->line + 1);
    hl_cut_left(&rest, JUMPS_WIDTH);
    cell = hl_cut_left(&rest, LABEL_WIDTH);
    if (row->label)
        hl_ui_text(ui, cell, HL_TEXT_SMALL, HL_COLOUR_ACCENT, "L%d", row->label);
    hl_ui_text(ui, hl_cut_left(&rest, KIND_WIDTH), HL_TEXT_SMALL, colour_of(instruction), "%s",
               kind_of(instruction).text);
    draw_text(view, row, rest);
    if (touch.hovered)
        explain(view, index, area);
    if (touch.clicked && row->target >= 0)
        hl_assembly_go_to(view, row->target);
    else if (touch.clicked)
        view->panel->marked = (int)index;
}

/* A line from each branch in view to its target, and from each that goes back over what is in view. The longer it is,
 * the further left it lies. */
static void draw_jumps(const hl_assembly_view *view, hl_rect content, int first, int end) {
    hl_ui *ui = view->app->ui;
    float right = content.x + SHARE_WIDTH + (has_lines(view) ? LINE_WIDTH : 0) + JUMPS_WIDTH - 3;
    bool passes[LANES] = {0};
    for (int from = 0; from < (int)view->panel->rows.count; from++) {
        int to = view->panel->rows.items[from].target;
        bool seen = (from >= first && from < end) || (to >= first && to < end);
        if (to < 0 || (!seen && !(to < first && from >= end)))
            continue;
        int lane = (int)fmin(LANES - 1, log2(abs(to - from) + 1) / 1.6);
        if (!seen && passes[lane])
            continue;
        passes[lane] |= !seen;
        float x = right - 5 - (float)lane * LANE_PITCH;
        float y0 = content.y + ((float)HL_MAX(first - 1, HL_MIN(from, end)) + 0.5F) * HL_LINE;
        float y1 = content.y + ((float)HL_MAX(first - 1, HL_MIN(to, end)) + 0.5F) * HL_LINE;
        hl_colour colour = to <= from ? hl_fade(HL_COLOUR_ACCENT, 0.8F) : HL_COLOUR_FAINT;
        hl_ui_fill(ui, (hl_rect){x, fminf(y0, y1), 1, fabsf(y1 - y0) + 1}, colour);
        hl_ui_fill(ui, (hl_rect){x, y0, right - x, 1}, colour);
        hl_ui_fill(ui, (hl_rect){x, y1, right - x - 2, 1}, colour);
        hl_ui_triangle(ui, right - 4, y1 - 2.5F, right, y1 + 0.5F, right - 4, y1 + 3.5F, colour);
    }
}

/* Beside the scroll bar: where in the whole list the samples are. */
static void draw_map(const hl_assembly_view *view, hl_rect area) {
    hl_ui *ui = view->app->ui;
    size_t count = view->panel->rows.count, cells = (size_t)fmaxf(1, fminf(MAP_CELLS, area.h / 3));
    uint64_t times[MAP_CELLS] = {0}, most = 0;
    for (size_t row = 0; row < count; row++) {
        uint64_t *time = &times[row * cells / count];
        *time += hl_assembly_samples(view, row).time;
        most = HL_MAX(most, *time);
    }
    hl_ui_fill(ui, area, HL_COLOUR_PANEL);
    for (size_t i = 0; i < cells; i++)
        if (times[i])
            hl_ui_fill(
                ui, (hl_rect){area.x + 1, area.y + area.h * (float)i / (float)cells, area.w - 2, area.h / (float)cells},
                hl_heat_colour(fmax(0.15, (double)times[i] / (double)most)));
    hl_touch touch = hl_ui_touch(ui, area, NULL);
    if (touch.held)
        view->panel->scroll.offset = (touch.y - area.y) / area.h * (float)count * HL_LINE - area.h / 2;
    hl_ui_tooltip(ui, area, "Where in the whole list the samples are. Click to go there.");
}

static void draw_header(const hl_assembly_view *view, hl_rect row) {
    hl_ui *ui = view->app->ui;
    hl_ui_fill(ui, row, HL_COLOUR_PANEL);
    hl_ui_fill(ui, hl_cut_bottom(&row, 1), HL_COLOUR_BORDER);
    hl_cut_left(&row, HL_PAD);
    const hl_column columns[] = {
        {"Samples", "Its share of the samples of these instructions. " HL_SKID_NOTE, SHARE_WIDTH - HL_PAD, false},
        {"Line", "In the .stmt, from the code's DWARF. Point at an instruction to read it.",
         has_lines(view) ? LINE_WIDTH : 0, true},
        {"Jumps", "Blue ones go back, as a loop's does.", JUMPS_WIDTH + LABEL_WIDTH - 24, true},
        {"", "", 24, false},
        {"Kind", "A vector instruction's width in bits, or what else sets it apart.", KIND_WIDTH, false},
        {"Instruction", "In the order of their addresses. Shift + wheel scrolls the operands sideways.", row.w, false},
    };
    for (size_t i = 0; i < HL_COUNT(columns); i++) {
        hl_rect cell = hl_cut_left(&row, columns[i].width);
        hl_ui_text(ui, cell, HL_TEXT_SMALL | (columns[i].right ? HL_TEXT_RIGHT : 0), HL_COLOUR_DIM, "%s",
                   columns[i].title);
        hl_ui_tooltip(ui, cell, "%s", columns[i].tip);
    }
}

void hl_assembly_draw_rows(const hl_assembly_view *view, hl_rect area) {
    hl_ui *ui = view->app->ui;
    hl_assembly_panel *panel = view->panel;
    const hl_ui_input *input = hl_ui_get_input(ui);
    float height = (float)panel->rows.count * HL_LINE;
    draw_header(view, hl_cut_top(&area, HL_LINE + 1));
    float sideways = input->modifiers & HL_SHIFT ? -hl_ui_wheel(ui, area) : 0;
    if (hl_ui_hovered(ui, area))
        panel->first_column = HL_MAX(0, panel->first_column + (int)(6 * (sideways + input->wheel_x)));
    if (view->hottest >= 0 && (!panel->at_hottest || panel->run != view->app->sampled->run)) {
        panel->scroll.view = area;
        hl_assembly_go_to(view, view->hottest);
        panel->at_hottest = true;
        panel->run = view->app->sampled->run;
    }
    if (height > area.h && area.h > 0 && view->hottest >= 0)
        draw_map(view, hl_cut_right(&area, MAP_WIDTH));
    hl_rect content = hl_ui_begin_scroll(ui, area, &panel->scroll, height);
    size_t first = (size_t)(panel->scroll.offset / HL_LINE);
    size_t end = HL_MIN(first + (size_t)(HL_MAX(area.h, 0) / HL_LINE) + 2, panel->rows.count);
    for (size_t i = first; i < end; i++) {
        hl_rect row = {content.x, content.y + (float)i * HL_LINE, content.w, HL_LINE};
        if (panel->rows.items[i].heading)
            draw_heading(view, &panel->rows.items[i], row);
        else
            draw_instruction(view, i, row);
    }
    draw_jumps(view, content, (int)first, (int)end);
    hl_ui_end_scroll(ui, &panel->scroll);
}
