#include "tests/unit/support/test.h"

#include "monitor/window/widgets/damage.h"

#include <stdlib.h>
#include <string.h>

enum { WIDTH = 400, HEIGHT = 300 };

static const hl_rect place = {20, 20, 100, HL_ROW};

#define PRESS(at_x, at_y) ((hl_ui_input){.x = (at_x), .y = (at_y), .down = true, .pressed = true})
#define HOLD(at_x, at_y) ((hl_ui_input){.x = (at_x), .y = (at_y), .down = true})
#define RELEASE(at_x, at_y) ((hl_ui_input){.x = (at_x), .y = (at_y), .released = true})

static int set_up(void **state) {
    hl_error error;
    return (*state = hl_ui_create(1, &error)) ? 0 : -1;
}

static int tear_down(void **state) {
    hl_ui_destroy(*state);
    return 0;
}

static const hl_draw *drawn(const hl_ui *ui, const char *text) {
    size_t count;
    const hl_draw *commands = hl_ui_commands(ui, &count);
    while (count--)
        if (commands[count].text && strstr(commands[count].text, text))
            return &commands[count];
    return NULL;
}

static bool button_frame(hl_ui *ui, hl_ui_input input) {
    hl_ui_begin(ui, WIDTH, HEIGHT, &input);
    bool clicked = hl_ui_button(ui, place, "Go", "Makes it go");
    hl_ui_end(ui);
    return clicked;
}

static void a_button_needs_both_press_and_release(void **state) {
    assert_false(button_frame(*state, PRESS(30, 30)));
    assert_true(button_frame(*state, RELEASE(60, 30)));
    button_frame(*state, PRESS(30, 30));
    assert_false(button_frame(*state, RELEASE(300, 30)));
    button_frame(*state, PRESS(300, 30));
    assert_false(button_frame(*state, RELEASE(30, 30)));
}

static void a_tooltip_shows_on_hover_and_stays_on_screen(void **state) {
    hl_ui *ui = *state;
    button_frame(ui, (hl_ui_input){.x = 200, .y = 200});
    assert_null(drawn(ui, "Makes it go"));
    button_frame(ui, (hl_ui_input){.x = 30, .y = 30});
    assert_non_null(drawn(ui, "Makes it go"));
    hl_rect screen = hl_ui_begin(ui, WIDTH, HEIGHT, &(hl_ui_input){.x = WIDTH - 2, .y = HEIGHT - 2});
    hl_ui_tooltip(ui, screen, "Label\tsomething of some length");
    hl_ui_end(ui);
    assert_true(drawn(ui, "tooltip")->box.x1 <= WIDTH && drawn(ui, "tooltip")->box.y1 <= HEIGHT);
    assert_true(drawn(ui, "Label")->box.x1 < drawn(ui, "something")->box.x0);
}

static void text_stays_in_its_rectangle_at_any_scale(void **state) {
    hl_ui *ui = *state;
    for (int halves = 2; halves <= 4; halves++) {
        hl_ui_set_scale(ui, (float)halves / 2);
        hl_ui_begin(ui, WIDTH, HEIGHT, NULL);
        hl_ui_text(ui, place, 0, HL_COLOUR_TEXT, "a name that is far too long for its place");
        hl_ui_text(ui, (hl_rect){0, 60, 190, HL_ROW}, 0, HL_COLOUR_TEXT, "bad\xff\033");
        hl_ui_end(ui);
        assert_in_range(drawn(ui, "…")->box.x1, 50 * halves, 60 * halves);
        assert_non_null(drawn(ui, "bad\\xff\\x1b"));
    }
}

static void paragraphs_wrap_at_spaces(void **state) {
    hl_ui *ui = *state;
    hl_ui_begin(ui, WIDTH, HEIGHT, NULL);
    hl_rect area = {0, 0, hl_ui_text_width(ui, 0, "first second thi"), 200};
    hl_ui_paragraph(ui, &area, 0, HL_COLOUR_TEXT, "first second third\nfourth");
    hl_ui_end(ui);
    assert_string_equal(drawn(ui, "first")->text, "first second");
    assert_string_equal(drawn(ui, "third")->text, "third");
    assert_float_equal(area.y, 3 * HL_LINE, 0);
}

static void a_name_keeps_its_end_and_a_paragraph_shows_that_it_is_cut(void **state) {
    hl_ui *ui = *state;
    hl_ui_begin(ui, WIDTH, HEIGHT, NULL);
    hl_ui_text(ui, (hl_rect){0, 40, 70, HL_LINE}, HL_TEXT_KEEP_END, HL_COLOUR_TEXT, "merged_and_enlarged_17");
    hl_rect area = {0, 0, hl_ui_text_width(ui, 0, "first second thi"), HL_LINE};
    hl_ui_paragraph(ui, &area, 0, HL_COLOUR_TEXT, "first second third");
    hl_ui_end(ui);
    const hl_draw *name = drawn(ui, "_17");
    assert_true(strncmp(name->text, "me", 2) == 0 && strstr(name->text, "…") && name->box.x1 <= 70);
    assert_non_null(strstr(drawn(ui, "first")->text, "…"));
}

/* Returns whether the button that the open menu covers was clicked. */
static bool menu_frame(hl_ui *ui, hl_ui_input input, int *choice) {
    hl_ui_begin(ui, WIDTH, HEIGHT, &input);
    bool covered = hl_ui_button(ui, (hl_rect){20, 50, 100, 100}, "Under", NULL);
    hl_ui_menu(ui, place, (const char *[]){"one", "two", "three"}, 3, choice, NULL);
    hl_ui_end(ui);
    return covered;
}

static void a_menu_takes_the_click_from_what_it_covers(void **state) {
    int choice = 0;
    menu_frame(*state, PRESS(30, 30), &choice);
    menu_frame(*state, RELEASE(30, 30), &choice);
    float y = (float)drawn(*state, "three")->box.y0 + 5;
    assert_false(menu_frame(*state, PRESS(40, y), &choice));
    assert_false(menu_frame(*state, RELEASE(40, y), &choice));
    assert_int_equal(choice, 2);
    assert_null(drawn(*state, "two"));

    menu_frame(*state, PRESS(30, 30), &choice);
    menu_frame(*state, (hl_ui_input){.key = HL_KEY_UP}, &choice);
    menu_frame(*state, (hl_ui_input){.key = HL_KEY_ENTER}, &choice);
    assert_int_equal(choice, 1);
}

static hl_edit field_frame(hl_ui *ui, hl_ui_input input, hl_text_field *field) {
    hl_ui_begin(ui, WIDTH, HEIGHT, &input);
    assert_false(hl_ui_key(ui, 'x'));
    hl_edit edit = hl_ui_field(ui, place, field, NULL, NULL);
    hl_ui_end(ui);
    return edit;
}

static void a_field_keeps_the_keys_and_edits_whole_characters(void **state) {
    hl_text_field field = {0};
    field_frame(*state, PRESS(30, 30), &field);
    field_frame(*state, (hl_ui_input){.text = "aé"}, &field);
    assert_int_equal(field_frame(*state, (hl_ui_input){.key = 'x', .text = "x"}, &field), HL_EDIT_CHANGED);
    field_frame(*state, (hl_ui_input){.key = HL_KEY_LEFT}, &field);
    field_frame(*state, (hl_ui_input){.key = HL_KEY_BACKSPACE}, &field);
    assert_string_equal(field.text, "ax");
    for (size_t i = 0; i < sizeof field.text / 8 + 2; i++)
        field_frame(*state, (hl_ui_input){.text = "12345678"}, &field);
    assert_in_range(strlen(field.text), sizeof field.text - 8, sizeof field.text - 1);
    assert_int_equal(field_frame(*state, (hl_ui_input){.key = HL_KEY_ENTER}, &field), HL_EDIT_ENTERED);
    assert_false(hl_ui_focused(*state, &field));
}

static void grid_frame(hl_ui *ui, hl_ui_input input, hl_grid *grid) {
    static const hl_column columns[] = {
        {"Name", NULL, 0, false}, {"Count", NULL, 100, true}, {"Wide", NULL, 300, true}};
    hl_ui_begin_grid(ui, hl_ui_begin(ui, WIDTH, HEIGHT, &input), grid, columns, 3, 100000);
    for (size_t i = grid->first; i < grid->end; i++) {
        hl_ui_grid_row(ui, grid, i, false);
        hl_ui_cell(ui, grid, HL_COLOUR_TEXT, "row %zu.", i);
    }
    hl_ui_end_grid(ui, grid);
    hl_ui_end(ui);
}

static void a_table_draws_only_what_is_in_view(void **state) {
    hl_grid grid = {.sortable = true};
    grid_frame(*state, (hl_ui_input){.x = 50, .y = 100, .wheel_y = -10}, &grid);
    grid_frame(*state, PRESS(350, 10), &grid);
    grid_frame(*state, RELEASE(350, 10), &grid);
    assert_non_null(drawn(*state, "row 30."));
    assert_null(drawn(*state, "row 29."));
    assert_null(drawn(*state, "Wide"));
    assert_in_range(grid.end - grid.first, 12, 14);
    assert_true(grid.sorted_by == 2 && grid.descending);
}

static void a_splitter_follows_a_drag_within_its_limits(void **state) {
    const hl_ui_input steps[] = {PRESS(299, 50), HOLD(250, 50), HOLD(5, 50)};
    const float sizes[] = {100, 150, WIDTH - 40};
    float size = 100;
    for (size_t i = 0; i < HL_COUNT(steps); i++) {
        hl_rect area = hl_ui_begin(*state, WIDTH, HEIGHT, &steps[i]);
        hl_ui_split(*state, &area, HL_RIGHT, &size, 70, 40);
        hl_ui_end(*state);
        assert_float_equal(size, sizes[i], 0);
    }
}

static void painting_blends_and_stays_within_the_clip(void **state) {
    hl_ui *ui = *state;
    uint32_t *pixels = hl_alloc((size_t)WIDTH * HEIGHT, sizeof *pixels);
    hl_ui_begin(ui, WIDTH, HEIGHT, NULL);
    hl_ui_push_clip(ui, (hl_rect){10, 10, 100, 100});
    hl_ui_fill(ui, (hl_rect){-1e20F, -1e20F, 2e20F, 2e20F}, 0xff0000ffU);
    hl_ui_fill(ui, (hl_rect){10, 50, 5, 5}, 0x80ff0000U);
    hl_ui_line(ui, -1000, -1000, 1000, 1000, 3, 0xff00ff00U);
    hl_ui_round(ui, (hl_rect){90, 0, 50, 50}, 20, HL_COLOUR_TEXT);
    hl_ui_triangle(ui, 0, 100, 40, 100, 20, 200, HL_COLOUR_TEXT);
    hl_ui_text(ui, (hl_rect){80, 100, 200, HL_ROW}, 0, HL_COLOUR_TEXT, "over the edge");
    hl_ui_end(ui);
    hl_ui_paint(ui, (hl_surface){pixels, WIDTH});
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        assert_int_equal(pixels[i] != 0, i % WIDTH >= 10 && i % WIDTH < 110 && i / WIDTH >= 10 && i / WIDTH < 110);
    assert_int_equal(pixels[52 * WIDTH + 12], 0xff80007eU);
    assert_int_equal(pixels[70 * WIDTH + 70], 0xff00ff00U);
    free(pixels);
}

static void painting_only_the_damage_gives_the_whole_picture(void **state) {
    hl_ui *ui = *state;
    uint32_t *kept = hl_alloc((size_t)WIDTH * HEIGHT, sizeof *kept),
             *whole = hl_alloc((size_t)WIDTH * HEIGHT, sizeof *whole);
    hl_damage damage = {0};
    for (int frame = 0; frame < 40; frame++) {
        int step = frame / 2;
        float at = (float)step * 13.3F;
        hl_ui_fill(ui, hl_ui_begin(ui, WIDTH, HEIGHT, NULL), HL_COLOUR_GROUND);
        hl_ui_fill(ui, (hl_rect){5, 200, at, 50}, 0x80ff8000U);
        hl_ui_round(ui, (hl_rect){at, 20, 90, 50}, 12, HL_COLOUR_ACCENT);
        hl_ui_line(ui, 10, 290, 390, at, 2, HL_COLOUR_GOOD);
        hl_ui_text(ui, (hl_rect){50, 120, 200, HL_ROW}, 0, HL_COLOUR_TEXT, "step number %d", step);
        hl_ui_end(ui);
        hl_damage_paint(&damage, ui, (hl_surface){kept, WIDTH}, WIDTH, HEIGHT);
        assert_int_equal(damage.parts.count == 0, frame % 2);
        hl_ui_paint(ui, (hl_surface){whole, WIDTH});
        assert_memory_equal(kept, whole, sizeof(uint32_t[WIDTH * HEIGHT]));
    }
    hl_damage_fini(&damage);
    free(kept);
    free(whole);
}

#define WITH_UI(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_UI(a_button_needs_both_press_and_release),
        WITH_UI(a_tooltip_shows_on_hover_and_stays_on_screen),
        WITH_UI(text_stays_in_its_rectangle_at_any_scale),
        WITH_UI(paragraphs_wrap_at_spaces),
        WITH_UI(text_stays_in_its_rectangle_at_any_scale),
        WITH_UI(a_name_keeps_its_end_and_a_paragraph_shows_that_it_is_cut),
        WITH_UI(a_menu_takes_the_click_from_what_it_covers),
        WITH_UI(a_field_keeps_the_keys_and_edits_whole_characters),
        WITH_UI(a_table_draws_only_what_is_in_view),
        WITH_UI(a_splitter_follows_a_drag_within_its_limits),
        WITH_UI(painting_blends_and_stays_within_the_clip),
        WITH_UI(painting_only_the_damage_gives_the_whole_picture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
