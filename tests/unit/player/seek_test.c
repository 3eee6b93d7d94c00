/* Seeking to N equals playing to N. */
#include "tests/unit/player/support.h"

#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PLACES = ROUND_STEP == 1 ? 16 : 6 }; /* Six is the fewest with two neighbours among them. */

typedef struct places {
    uint64_t packets, positions[PLACES], digests[PLACES];
} places;

/* The start, the end, and others between, some of them neighbours. */
static places choose_places(hl_source *first, hl_source *second, uint64_t *seed) {
    places chosen = {.packets = count_packets(first)};
    for (size_t i = 1; i < PLACES - 1; i++) {
        uint64_t stride = i % 4 ? test_random(seed) % (chosen.packets / 6 + 1) : 1;
        chosen.positions[i] = HL_MIN(chosen.positions[i - 1] + stride, chosen.packets - 1);
    }
    chosen.positions[PLACES - 1] = UINT64_MAX;
    memcpy(chosen.digests, chosen.positions, sizeof chosen.digests);
    digest_by_playing(second, chosen.digests, PLACES);
    return chosen;
}

/* Returns whether the place could be reached, which it must unless it has been given up. */
static bool visit(hl_player *player, const places *chosen, size_t i) {
    hl_player_seek(player, chosen->positions[i]);
    uint64_t position = settle(player), wanted = HL_MIN(chosen->positions[i], chosen->packets);
    if (position != wanted) {
        assert_true(wanted < position && wanted < hl_player_get_status(player).oldest);
        return false;
    }
    assert_int_equal(player_digest(player), chosen->digests[i]);
    return true;
}

static void fixtures_seek_as_they_play(void **state) {
    (void)state;
    glob_t found;
    assert_int_equal(glob(FIXTURES "/halide*/*.hltrace.xz", 0, NULL, &found), 0);
    for (uint64_t i = 0, seed = 1; i < found.gl_pathc; i += ROUND_STEP) {
        const char *path = found.gl_pathv[i];
        places chosen = choose_places(open_packed(path), open_packed(path), &seed);
        hl_player *player = open_and_read(open_packed(path), (hl_player_options){.interval = chosen.packets / 9 + 1});
        for (int k = 0; k < 2 * PLACES; k++)
            assert_true(visit(player, &chosen, test_random(&seed) % PLACES));
        hl_player_close(player);
    }
    globfree(&found);
}

static script_options rough_script(uint64_t seed) {
    return (script_options){seed, .runs = 3, .width = 68, .height = 36, .rough = true};
}

/* With no wait for the source or the checkpointer, so that both models race to write the checkpoints. */
static void rough_streams_seek_as_they_play(void **state) {
    (void)state;
    for (uint64_t round = 0; round < 10; round += ROUND_STEP) {
        script_options script = rough_script(round);
        uint64_t seed = round;
        places chosen = choose_places(script_open(script), script_open(script), &seed);
        script.live = script.lossless = round % 2;
        hl_player *player = open_player(script_open(script),
                                        (hl_player_options){.paused = true, .interval = UINT64_C(300) << round % 5});
        for (int k = 0; k < 2 * PLACES; k++) {
            hl_player_seek(player, test_random(&seed) % chosen.packets); /* Never waited for. */
            assert_true(visit(player, &chosen, test_random(&seed) % PLACES));
        }
        hl_player_close(player);
    }
}

static void a_small_spool_gives_up_the_oldest_past(void **state) {
    (void)state;
    /* The least of these cannot hold one checkpoint. */
    for (uint64_t round = 0, limit = 64 << 10; round < 7; round += ROUND_STEP, limit <<= ROUND_STEP) {
        script_options script = rough_script(round);
        script.runs = 12;
        uint64_t seed = round, reached_again = 0;
        places chosen = choose_places(script_open(script), script_open(script), &seed);
        script.live = script.lossless = true;
        hl_player *player =
            open_player(script_open(script), (hl_player_options){.paused = true, .spool = limit, .interval = 2000});
        for (size_t i = 0; i < PLACES; i++) {
            assert_true(visit(player, &chosen, i));
            assert_in_range(hl_player_get_status(player).spool_bytes, 1, limit + limit / 4);
            reached_again += i && visit(player, &chosen, i - 1);
        }
        assert_false(visit(player, &chosen, 0));
        EVENTUALLY(has_message(player, "oldest past"));
        assert_true(limit < 2 << 20 || reached_again > 0);
        hl_player_close(player);
    }
}

static void a_file_larger_than_the_spool_plays_to_its_end(void **state) {
    (void)state;
    script_options script = rough_script(3);
    script.runs = 12;
    uint64_t last = UINT64_MAX;
    digest_by_playing(script_open(script), &last, 1);
    hl_player *player = open_and_read(script_open(script), (hl_player_options){INFINITY, .spool = 512 << 10});
    hl_player_status status = hl_player_get_status(player);
    assert_true(status.reading);
    assert_int_equal(status.oldest, 0);
    hl_player_play(player);
    settle(player);
    assert_int_equal(hl_player_get_status(player).state, HL_PLAYER_ENDED);
    assert_int_equal(player_digest(player), last);
    hl_player_close(player);
}

static void a_coarsened_model_seeks_too(void **state) {
    (void)state;
    script_options script = {.runs = 2, .width = 256, .height = 96};
    uint64_t packets = count_packets(script_open(script)), seed = 5;
    hl_player *player = open_and_read(script_open(script), (hl_player_options){.memory = 256 << 10, .interval = 9000});
    for (int i = 0; i < 20; i++) {
        uint64_t position = i == 19 ? packets : test_random(&seed) % packets;
        hl_player_seek(player, position);
        assert_int_equal(settle(player), position);
    }
    hl_look look = hl_player_look(player);
    assert_true(look.model->coarse);
    assert_int_equal(look.model->funcs.items[2]->figures.stores, 2 * 256 * 96);
    hl_player_release(player);
    hl_player_close(player);
}

static size_t packed_tiles(hl_player *player) {
    hl_look look = hl_player_look(player);
    size_t count = 0;
    for (size_t i = 0; i < look.model->funcs.count; i++) {
        const hl_tiles *tiles = &look.model->funcs.items[i]->parts.items[0]->tiles;
        for (size_t k = 0; k < tiles->all.count; k++)
            count += tiles->all.items[k]->packed != 0;
    }
    assert_false(look.model->coarse);
    hl_player_release(player);
    return count;
}

static void a_large_model_plays_on_from_its_checkpoints(void **state) {
    (void)state;
    script_options script = {.runs = 2, .width = 256, .height = 96};
    uint64_t seed = 1;
    places chosen = choose_places(script_open(script), script_open(script), &seed);
    hl_player *player =
        open_player(script_open(script), (hl_player_options){INFINITY, .memory = 4 << 20, .interval = 5000});
    assert_int_equal(settle(player), chosen.packets);
    assert_true(packed_tiles(player) > 0);
    for (size_t i = PLACES; i--;)
        assert_true(visit(player, &chosen, i));
    hl_player_close(player);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fixtures_seek_as_they_play),
        cmocka_unit_test(rough_streams_seek_as_they_play),
        cmocka_unit_test(a_small_spool_gives_up_the_oldest_past),
        cmocka_unit_test(a_file_larger_than_the_spool_plays_to_its_end),
        cmocka_unit_test(a_coarsened_model_seeks_too),
        cmocka_unit_test(a_large_model_plays_on_from_its_checkpoints),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
