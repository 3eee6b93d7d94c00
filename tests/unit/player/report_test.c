/* The report as the window makes it: the player's feed drives the analysis, which has a second thread for elements. */
#include "monitor/analysis/report/job.h"
#include "tests/unit/player/support.h"

#include <string.h>

/* Enough events that the elements' thread is handed two backlogs, the second with a run's end in it. */
enum { RUNS = 2, WIDTH = 256, HEIGHT = 96 };

static void assert_figure(const hl_report *report, const char *func, hl_figure figure, uint64_t expected) {
    size_t row = 0;
    while (row < report->rows.count && strcmp(report->rows.items[row].name, func) != 0)
        row++;
    assert_true(row < report->rows.count);
    assert_int_equal((uint64_t)report->rows.items[row].figures[figure], expected);
}

static void a_report_counts_every_element_while_the_cursor_moves(void **state) {
    (void)state;
    script_options script = {.runs = RUNS, .width = WIDTH, .height = HEIGHT};
    hl_player *player = open_and_read(script_open(script), (hl_player_options){0});
    hl_sink *sink;
    hl_report_job *job = hl_report_job_new(&sink);
    CHECK(hl_player_feed(player, sink, &error));
    CHECK(hl_player_save(player, "/dev/null", &error)); /* The window analyses unasked, so that must not stop a save. */
    hl_player_seek(player, UINT64_MAX);

    hl_report report;
    uint64_t packets;
    EVENTUALLY(hl_report_job_take(job, NULL, &report, &packets));
    assert_int_equal(packets, settle(player));
    assert_int_equal(report.runs, RUNS);
    assert_figure(&report, "in", HL_FIGURE_LOADS, RUNS * (WIDTH + 1) * HEIGHT);
    assert_figure(&report, "g", HL_FIGURE_STORES, RUNS * WIDTH * HEIGHT);
    assert_figure(&report, "g", HL_FIGURE_ELEMENTS, RUNS * WIDTH * HEIGHT);
    hl_report_fini(&report);
    hl_report_job_release(job);
    hl_player_close(player);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_report_counts_every_element_while_the_cursor_moves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
