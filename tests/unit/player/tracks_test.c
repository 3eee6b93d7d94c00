/* The timeline's data. */
#include "monitor/player/timeline.h"
#include "tests/unit/player/support.h"

#include <math.h>
#include <stdlib.h>

static const hl_stretch everything = {HL_AXIS_PACKETS, 0, UINT64_MAX, 0, false};

static size_t track_of(hl_timeline *timeline, hl_track_kind kind, uint32_t thread) {
    hl_tracks tracks = {0};
    hl_timeline_tracks(timeline, &tracks);
    size_t i = 0;
    while (i < tracks.count && (tracks.items[i].kind != kind || tracks.items[i].thread != thread))
        i++;
    assert_true(i < tracks.count);
    free(tracks.items);
    return i;
}

static void scopes_nest_on_their_threads(void **state) {
    (void)state;
    script_options script = {.seed = 2, .runs = 2, .width = 40, .height = 12, .rough = true};
    hl_player *player = open_and_read(script_open(script), (hl_player_options){0});
    hl_timeline *timeline = hl_player_timeline(player);
    hl_track_bars bars = {0};
    hl_timeline_bars(timeline, track_of(timeline, HL_TRACK_THREAD, 1), 0, everything, &bars);
    assert_int_equal(bars.count, 2);
    assert_string_equal(hl_timeline_name(timeline, bars.items[1].name), "p");
    assert_int_equal(bars.items[1].end[HL_AXIS_PACKETS] + 1, hl_player_get_status(player).newest);

    hl_timeline_bars(timeline, track_of(timeline, HL_TRACK_THREAD, 1), 2, everything, &bars);
    assert_int_equal(bars.count, 4);
    assert_true(bars.items[0].kind == HL_PRODUCE && !bars.items[0].unfinished);
    assert_true(bars.items[1].kind == HL_CONSUME && bars.items[1].unfinished);

    hl_timeline_bars(timeline, track_of(timeline, HL_TRACK_THREAD, 2), 0, everything, &bars);
    assert_int_equal(bars.count, 2 * 2 * 12 / SCRIPT_THREADS);

    hl_timeline_bars(timeline, track_of(timeline, HL_TRACK_FUNC, 0), 0, everything, &bars);
    assert_int_equal(bars.count, 2);
    assert_int_equal(bars.items[0].begin[HL_AXIS_PACKETS], 4);
    assert_int_equal(bars.items[0].amount, 41 * 12 * 8);

    hl_timeline_bars(timeline, track_of(timeline, HL_TRACK_MARKS, 0), 0, everything, &bars);
    assert_int_equal(bars.count, 2);
    assert_string_equal(bars.items[0].text, "halfway");

    hl_stretch one_pixel = {HL_AXIS_PACKETS, 0, UINT64_MAX, 1 << 30, false};
    hl_timeline_bars(timeline, track_of(timeline, HL_TRACK_GAPS, 0), 0, one_pixel, &bars);
    assert_true(bars.count == 1 && bars.items[0].count > 2);
    assert_int_equal(bars.items[0].amount, hl_player_get_status(player).lost);
    free(bars.items);
    hl_player_close(player);
}

static void a_coarse_view_counts_what_a_fine_one_lists(void **state) {
    (void)state;
    hl_player *player =
        open_and_read(script_open((script_options){.runs = 700, .width = 4, .height = 9}), (hl_player_options){0});
    hl_timeline *timeline = hl_player_timeline(player);
    hl_extent extent = hl_timeline_extent(timeline);
    size_t track = track_of(timeline, HL_TRACK_THREAD, 3);
    hl_track_bars all = {0}, some = {0};
    hl_timeline_bars(timeline, track, 0, everything, &all);
    assert_int_equal(all.count, 700 * 6);
    for (uint64_t round = 0, seed = 1; round < 100; round++) {
        hl_axis axis = round % 2 ? HL_AXIS_TIME : HL_AXIS_PACKETS;
        uint64_t from = extent.from[axis] + test_random(&seed) % (extent.to[axis] - extent.from[axis]);
        uint64_t to = from + test_random(&seed) % (extent.to[axis] - from), grain = (to - from) / 20 + 1;
        hl_timeline_bars(timeline, track, 0, (hl_stretch){axis, from, to, grain, false}, &some);
        assert_true(some.count <= 2 * 22);
        size_t at = 0;
        while (at < all.count && all.items[at].end[axis] < from)
            at++;
        for (size_t i = 0; i < some.count; at += some.items[i++].count) {
            assert_int_equal(some.items[i].begin[axis], all.items[at].begin[axis]);
            assert_int_equal(some.items[i].end[axis], all.items[at + some.items[i].count - 1].end[axis]);
        }
        assert_true(at == all.count || all.items[at].begin[axis] > to);

        /* The script's clock goes ten to a packet. */
        uint64_t packet = test_random(&seed) % (extent.to[HL_AXIS_PACKETS] - 1);
        uint64_t time = hl_timeline_convert(timeline, HL_AXIS_PACKETS, packet);
        assert_in_range(time, 1000000 + 10 * packet - 1, 1000000 + 10 * packet);
        assert_int_equal(hl_timeline_convert(timeline, HL_AXIS_TIME, time + 5), packet);
    }
    free(all.items);
    free(some.items);
    hl_player_close(player);
}

static void the_curve_is_the_models_realized_bytes(void **state) {
    (void)state;
    hl_player *player = open_and_read(open_packed(FIXTURES "/halide22/blur_rows.hltrace.xz"), (hl_player_options){0});
    hl_timeline *timeline = hl_player_timeline(player);
    enum { PACKETS = 1500, COLUMNS = 10 };
    uint64_t least[COLUMNS], most[COLUMNS], low = UINT64_MAX, high = 0;
    hl_timeline_bytes(timeline, (hl_stretch){HL_AXIS_PACKETS, 0, PACKETS - 1, 0, false}, COLUMNS, least, most);
    for (uint64_t packet = 0; packet < PACKETS; packet++) {
        hl_player_seek(player, packet + 1);
        settle(player);
        uint64_t bytes = hl_player_look(player).model->live_bytes;
        hl_player_release(player);
        low = HL_MIN(low, bytes);
        high = HL_MAX(high, bytes);
        if ((packet + 1) % (PACKETS / COLUMNS))
            continue;
        assert_int_equal(least[packet / (PACKETS / COLUMNS)], low);
        assert_int_equal(most[packet / (PACKETS / COLUMNS)], high);
        assert_true(high > 0 && high <= hl_timeline_extent(timeline).peak_bytes);
        low = UINT64_MAX;
        high = 0;
    }
    hl_player_close(player);
}

static void the_timeline_goes_with_the_past(void **state) {
    (void)state;
    script_options script = {.runs = 2000, .width = 4, .height = 9, .live = true, .lossless = true};
    hl_player *player = open_player(script_open(script), (hl_player_options){INFINITY, .spool = 2 << 20});
    uint64_t packets = settle(player);
    hl_timeline *timeline = hl_player_timeline(player);
    assert_in_range(hl_timeline_extent(timeline).from[HL_AXIS_PACKETS], packets / 2,
                    hl_player_get_status(player).oldest);
    assert_true(hl_player_get_status(player).spool_bytes <= 2 << 20);
    hl_track_bars bars = {0};
    hl_timeline_bars(timeline, track_of(timeline, HL_TRACK_THREAD, 3), 0, everything, &bars);
    assert_in_range(bars.count, 6, 2000 * 6 / 2);
    free(bars.items);
    hl_player_close(player);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scopes_nest_on_their_threads),
        cmocka_unit_test(a_coarse_view_counts_what_a_fine_one_lists),
        cmocka_unit_test(the_curve_is_the_models_realized_bytes),
        cmocka_unit_test(the_timeline_goes_with_the_past),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
