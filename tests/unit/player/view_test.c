/* The view stays as it is while it is held, and the cursor plays on. */
#include "monitor/player/state.h"
#include "tests/unit/player/loops.h"
#include "tests/unit/player/support.h"

#include <math.h>

static uint64_t reached(hl_player *player) {
    pthread_mutex_lock(&player->lock);
    uint64_t position = player->reached;
    pthread_mutex_unlock(&player->lock);
    return position;
}

/* Reads the whole view again and again, until the cursor has come to the position. */
static void read_until(hl_player *player, hl_look look, uint64_t position, uint64_t expected) {
    for (bool arrived = false; !arrived;) {
        arrived = reached(player) == position;
        assert_int_equal(digest(look.model, look.stream), expected);
        assert_int_equal(hl_player_get_status(player).position, look.stream->packets);
    }
}

static void a_held_view_stays_while_the_cursor_plays_and_seeks(void **state) {
    (void)state;
    script_options script = {.runs = 4, .width = 68, .height = 36, .rough = true};
    uint64_t packets = count_packets(script_open(script)), digests[] = {3000, 9000, UINT64_MAX};
    digest_by_playing(script_open(script), digests, 3);
    hl_player *player = open_and_read(script_open(script), (hl_player_options){INFINITY, .interval = 4000});
    hl_player_seek(player, 9000);
    settle(player);

    hl_look held = hl_player_look(player);
    uint64_t clock = held.model->clock;
    hl_player_play(player);
    read_until(player, held, packets, digests[1]);
    assert_int_not_equal(hl_player_get_status(player).state, HL_PLAYER_ENDED);
    hl_player_seek(player, 3000);
    hl_player_pause(player);
    read_until(player, held, 3000, digests[1]);
    hl_player_release(player);

    assert_int_equal(settle(player), 3000);
    hl_look look = hl_player_look(player);
    assert_true(look.model == held.model && look.model->clock > clock && look.jumps > held.jumps);
    assert_int_equal(digest(look.model, look.stream), digests[0]);
    hl_player_release(player);
    hl_player_close(player);
}

static void a_held_view_keeps_what_it_borrows_from_a_full_spool(void **state) {
    (void)state;
    script_options script = {.runs = 24, .width = 68, .height = 36};
    uint64_t packets = count_packets(script_open(script)), digests[] = {20000, UINT64_MAX};
    digest_by_playing(script_open(script), digests, 2);
    script.live = script.lossless = true;
    hl_player *player = open_player(script_open(script),
                                    (hl_player_options){INFINITY, .paused = true, .spool = 1 << 20, .interval = 4000});
    hl_player_seek(player, 20000);
    settle(player);
    hl_look held = hl_player_look(player);
    hl_player_play(player);
    read_until(player, held, packets, digests[0]);
    hl_player_release(player);
    assert_int_equal(settle(player), packets);
    assert_int_equal(player_digest(player), digests[1]);
    hl_player_close(player);
}

static void every_view_of_a_playing_cursor_is_of_one_position(void **state) {
    (void)state;
    enum { MOST_LOOKS = 16 };
    loops_options loops = {.seed = 3, .runs = 2, .loops = 60};
    uint64_t packets = count_packets(loops_open(loops)), positions[MOST_LOOKS], digests[MOST_LOOKS];
    hl_player *player = open_and_read(loops_open(loops), (hl_player_options){4.0 * (double)packets, .interval = 500});
    hl_player_play(player);
    size_t count = 0;
    for (uint64_t position = 0; count < MOST_LOOKS && position < packets - 1; count++) {
        EVENTUALLY(hl_player_get_status(player).position > position);
        hl_look look = hl_player_look(player);
        position = look.stream->packets;
        positions[count] = position == packets ? UINT64_MAX : position;
        digests[count] = digest(look.model, look.stream);
        assert_true(look.event->kind < HL_KIND_COUNT);
        hl_player_release(player);
    }
    hl_player_close(player);
    digest_by_playing(loops_open(loops), positions, count);
    assert_memory_equal(positions, digests, count * sizeof *digests);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_held_view_stays_while_the_cursor_plays_and_seeks),
        cmocka_unit_test(a_held_view_keeps_what_it_borrows_from_a_full_spool),
        cmocka_unit_test(every_view_of_a_playing_cursor_is_of_one_position),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
