/* The key to the canvas's colours, whose entries switch the overlays. */
#include "monitor/window/canvas/canvas_state.h"

typedef enum swatch { SOLID, OUTLINE, HATCHED, ARROW, DOT, RING } swatch;

typedef struct key_entry {
    swatch look;
    hl_colour colour;
    const char *text;
    bool *setting;
    const char *tip;
} key_entry;

static void draw_entry(hl_ui *ui, hl_rect rect, const key_entry *entry) {
    hl_touch touch = entry->setting ? hl_ui_row(ui, rect, false) : (hl_touch){0};
    if (entry->setting && touch.clicked)
        *entry->setting ^= true;
    bool on = !entry->setting || *entry->setting;
    hl_ui_tooltip(ui, rect, "%s", entry->tip);
    hl_rect box = hl_centered(hl_cut_left(&rect, 17), 10, 10);
    hl_colour colour = on ? entry->colour : HL_COLOUR_BORDER;
    if (entry->look == ARROW) {
        hl_ui_line(ui, box.x, box.y + 5, box.x + 6, box.y + 5, 1.4F, colour);
        hl_ui_triangle(ui, box.x + 5, box.y + 1.5F, box.x + 11, box.y + 5, box.x + 5, box.y + 8.5F, colour);
    } else if (entry->look == DOT || entry->look == RING) {
        hl_ui_round(ui, hl_inset(box, 1, 1), 4, colour);
        hl_ui_round(ui, hl_inset(box, 3, 3), 2, entry->look == RING ? HL_COLOUR_PANEL : colour);
    } else if (entry->look == OUTLINE) {
        hl_ui_outline(ui, box, 1.5F, colour);
    } else {
        hl_ui_fill(ui, box, colour);
        hl_ui_outline(ui, box, 1, 0x28ffffffU);
    }
    for (int i = 0; entry->look == HATCHED && i < 2; i++)
        hl_ui_line(ui, box.x + 4 * (float)i, box.y + 6 + 4 * (float)i, box.x + 6 + 4 * (float)i, box.y + 4 * (float)i,
                   1, HL_COLOUR_GROUND);
    hl_ui_text(ui, rect, HL_TEXT_SMALL, on ? HL_COLOUR_DIM : HL_COLOUR_FAINT, "%s", entry->text);
}

void hl_legend_draw_key(hl_app *app, hl_rect area) {
    hl_canvas *canvas = app->canvas;
    double nans = 0, infinities = 0;
    for (size_t i = 0; i < canvas->nodes.count; i++) {
        nans += (double)canvas->nodes.items[i]->func->figures.nan_stores;
        infinities += (double)canvas->nodes.items[i]->func->figures.inf_stores;
    }
    char nan_text[48], inf_text[48];
    snprintf(nan_text, sizeof nan_text, "%s NaN", hl_rounded_text(nans).text);
    snprintf(inf_text, sizeof inf_text, "%s Inf", hl_rounded_text(infinities).text);
    const key_entry entries[] = {
        {SOLID, HL_COLOUR_STORE, "store", &canvas->flashes, "Stores flash orange.\nOn or off\tclick, or h"},
        {SOLID, HL_COLOUR_LOAD, "load", &canvas->flashes, "Loads flash blue.\nOn or off\tclick, or h"},
        {SOLID, HL_COLOUR_UNTOUCHED, "untouched", NULL, "Neither loaded nor stored so far."},
        {OUTLINE, HL_COLOUR_PRODUCE, "producing", &canvas->activity,
         "A thread is in its produce scope.\nOn or off\tclick, or p"},
        {OUTLINE, HL_COLOUR_CONSUME, "consumed", &canvas->activity,
         "A thread is in its consume scope.\nOn or off\tclick, or p"},
        {ARROW, HL_COLOUR_DIM, "edges", &canvas->edges,
         "From producer to consumer: blue while data flows, dashed where it is a guess.\nOn or off\tclick, or e"},
        {OUTLINE, HL_COLOUR_REALIZED, "realized", &canvas->liveness,
         "The logical region of an open realization. Storage folding may allocate less.\nOn or off\tclick, or r"},
        {HATCHED, 0xff646c7cU, "not live", &canvas->liveness,
         "Outside every open realization, while a pipeline runs.\nOn or off\tclick, or r"},
        {SOLID, 0, NULL, NULL, NULL},
        {SOLID, HL_COLOUR_NAN, nan_text, &canvas->overlays, "Stores of a NaN so far.\nOn or off\tclick, or i"},
        {SOLID, HL_COLOUR_INF, inf_text, &canvas->overlays, "Stores of an infinity so far.\nOn or off\tclick, or i"},
    };
    static const float widths[] = {76, 76, 66, 74};
    for (size_t i = 0; i < HL_COUNT(entries); i += 3) {
        hl_rect column = hl_cut_left(&area, widths[i / 3]);
        for (size_t j = i; j < HL_MIN(i + 3, HL_COUNT(entries)) && entries[j].text; j++)
            draw_entry(app->ui, hl_cut_top(&column, 16), &entries[j]);
    }
}

void hl_legend_draw_time_key(hl_app *app, hl_rect area) {
    hl_canvas *canvas = app->canvas;
    const key_entry entries[] = {
        {OUTLINE, HL_COLOUR_PRODUCE, "producing", &canvas->activity,
         "At the cursor, a thread is in its loops: by its nearest sample, or else by its task.\nOn or off\tclick, or "
         "p"},
        {OUTLINE, HL_COLOUR_CONSUME, "consumed", &canvas->activity,
         "At the cursor, a thread is in a Func that loads from it.\nOn or off\tclick, or p"},
        {SOLID, HL_COLOUR_REALIZED, "allocated", &canvas->liveness,
         "It holds these bytes of the heap at the cursor. In grey: the most that it has held. What is on the stack "
         "does not show.\nOn or off\tclick, or r"},
        {DOT, HL_COLOUR_DIM, "by thread", &canvas->activity, "A thread that produces it, in the thread's colour."},
        {RING, HL_COLOUR_DIM, "by thread", &canvas->activity, "A thread that consumes it, in the thread's colour."},
        {ARROW, HL_COLOUR_DIM, "edges", &canvas->edges,
         "From producer to consumer: blue while a thread is in the consumer.\nOn or off\tclick, or e"},
    };
    for (size_t i = 0; i < HL_COUNT(entries); i++)
        draw_entry(app->ui, (hl_rect){area.x + (i < 3 ? 0 : area.w / 2), area.y + 16 * (float)(i % 3), area.w / 2, 16},
                   &entries[i]);
}
