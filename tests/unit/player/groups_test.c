/* The player gives the same answers for groups of spans as for their accesses, one at a time. */
#include "monitor/player/inspect.h"
#include "monitor/player/timeline.h"
#include "proto/trace/value.h"
#include "tests/unit/player/loops.h"
#include "tests/unit/player/support.h"

#include <stdlib.h>

static const loops_options some = {.seed = 7, .runs = 2, .loops = 40};

static hl_source *unrolled(loops_options options) {
    options.unrolled = true;
    return loops_open(options);
}

static void assert_same_accesses(const hl_accesses *got, const hl_accesses *wanted) {
    assert_int_equal(got->count, wanted->count);
    for (size_t i = 0; i < HL_MIN(got->count, wanted->count); i++) {
        const hl_access *a = &got->items[i], *b = &wanted->items[i];
        assert_int_equal(a->packet, b->packet);
        assert_true(a->lane == b->lane && a->kind == b->kind && a->bits == b->bits);
        assert_memory_equal(&a->element, &b->element, sizeof a->element);
    }
}

static void a_seek_stops_inside_a_group(void **state) {
    (void)state;
    enum { SEEKS = 60 };
    uint64_t stride = count_packets(unrolled(some)) / SEEKS, digests[SEEKS];
    for (size_t i = 0; i < SEEKS; i++)
        digests[i] = (i + 1) * stride;
    digest_by_playing(unrolled(some), digests, SEEKS);
    hl_player *player = open_and_read(loops_open(some), (hl_player_options){.interval = 300});
    for (size_t i = 0, at = 0; i < SEEKS; i += ROUND_STEP, at = (at + 37) % SEEKS) {
        hl_player_seek(player, (at + 1) * stride);
        assert_int_equal(settle(player), (at + 1) * stride);
        assert_int_equal(player_digest(player), digests[at]);
    }
    hl_player_close(player);
}

static hl_accesses history_by_playing(const hl_element_id *element) {
    hl_accesses found = {0};
    hl_source *source = unrolled(some);
    hl_error error;
    for (const hl_event *event; source->next(source, &event, &error) == HL_NEXT_EVENT;)
        for (unsigned lane = 0; hl_is_access(event->kind) && lane < event->lanes; lane++) {
            hl_access access = hl_access_of(event, source->stream.packets - 1, lane);
            if (memcmp(&access.element, element, sizeof *element) == 0)
                HL_PUSH(found, access);
        }
    source->close(source);
    return found;
}

static void a_history_has_the_accesses_within_groups(void **state) {
    (void)state;
    hl_player *player = open_and_read(loops_open(some), (hl_player_options){.interval = 300});
    size_t total = 0;
    for (int i = 0; i < 100; i += ROUND_STEP) {
        hl_element_id element = {
            LOOPS_FIRST_FUNC + (uint32_t)i % LOOPS_FUNCS, LOOPS_PIPELINE, 0, 2, {i % 19 - 9, i % 17 - 8}};
        hl_accesses wanted = history_by_playing(&element);
        hl_player_history(player, &element);
        settle(player);
        assert_same_accesses(&hl_player_history(player, &element)->accesses, &wanted);
        total += wanted.count;
        free(wanted.items);
    }
    assert_true(total > 300 / ROUND_STEP);
    hl_player_close(player);
}

static void a_span_is_passed_over_only_where_it_misses_the_element(void **state) {
    (void)state;
    hl_source *source = loops_open((loops_options){.seed = 3, .runs = 1, .loops = 200 / ROUND_STEP});
    source->groups_until = UINT64_MAX;
    hl_error error;
    for (const hl_event *event; source->next(source, &event, &error) == HL_NEXT_EVENT;)
        for (uint32_t i = 0; event->kind == HL_SPAN_GROUP && i < event->count; i++) {
            uint32_t span = i % event->group->span_count, round = i / event->group->span_count;
            hl_event access;
            int32_t room[8];
            hl_span_access(event->group, span, round, &access, room);
            hl_element_id element = hl_access_of(&access, 0, i % access.lanes).element;
            hl_rounds rounds = hl_element_rounds(&element, &event->group->spans[span], event->group->rounds);
            assert_true(rounds.first <= round && round < rounds.end);
        }
    source->close(source);

    hl_span row = {{HL_STORE, .lanes = 4, .dims = 2, .coords = (int32_t[]){0, 5}, .strides = (int32_t[]){1, 0}},
                   (int32_t[]){4, 0}};
    hl_rounds rounds = hl_element_rounds(&(hl_element_id){.dims = 2, .coords = {41, 5}}, &row, 100);
    assert_true(rounds.first >= 9 && rounds.end == 11);
    assert_int_equal(hl_element_rounds(&(hl_element_id){.dims = 2, .coords = {41, 6}}, &row, 100).end, 0);
    assert_int_equal(hl_element_rounds(&(hl_element_id){.dims = 2, .coords = {400, 5}}, &row, 100).end, 0);
}

static void a_footprint_reaches_back_through_groups(void **state) {
    (void)state;
    hl_player *player = open_and_read(loops_open(some), (hl_player_options){0});
    hl_source *source = unrolled(some);
    hl_operands *operands = hl_operands_new();
    hl_accesses wanted = {0};
    hl_error error;
    size_t stores = 0, total = 0;
    for (const hl_event *event; source->next(source, &event, &error) == HL_NEXT_EVENT;) {
        hl_operands_put(operands, &source->stream, event);
        if (event->kind != HL_STORE || stores++ % (3 * (size_t)ROUND_STEP))
            continue;
        hl_access store = hl_access_of(event, source->stream.packets - 1, event->lanes - 1U);
        bool whole = hl_operands_get(operands, event, store.lane, &wanted);
        hl_player_footprint(player, &store);
        settle(player);
        assert_int_equal(hl_player_footprint(player, &store)->whole, whole);
        assert_same_accesses(&hl_player_footprint(player, &store)->loads, &wanted);
        total += wanted.count;
    }
    assert_true(total > 1000 / ROUND_STEP);
    free(wanted.items);
    hl_operands_free(operands);
    source->close(source);
    hl_player_close(player);
}

/* With no tag, a realization has a size from its first access on. */
static void bytes_are_realized_from_the_very_packet(void **state) {
    (void)state;
    enum { COLUMNS = 1000 };
    for (loops_options options = some; options.seed < some.seed + 10; options.seed += ROUND_STEP) {
        uint64_t least[COLUMNS], most[2][COLUMNS];
        for (int i = 0; i < 2; i++) {
            hl_player *player = open_and_read(i ? unrolled(options) : loops_open(options), (hl_player_options){0});
            hl_timeline_bytes(hl_player_timeline(player), (hl_stretch){.to = COLUMNS - 1}, COLUMNS, least, most[i]);
            hl_player_close(player);
        }
        assert_true(most[0][0] == 0 && most[0][COLUMNS - 1] > 0);
        assert_memory_equal(most[0], most[1], sizeof most[0]);
    }
}

static void a_group_does_not_take_a_lossless_program_past_the_lead(void **state) {
    (void)state;
    loops_options options = {.seed = 1, .runs = 1, .loops = HL_PLAYER_LEAD, .lossless = true};
    hl_player *player = open_and_read(loops_open(options), (hl_player_options){0});
    assert_in_range(hl_player_get_status(player).newest, HL_PLAYER_LEAD / 2, HL_PLAYER_LEAD);
    hl_player_close(player);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_seek_stops_inside_a_group),
        cmocka_unit_test(a_history_has_the_accesses_within_groups),
        cmocka_unit_test(a_span_is_passed_over_only_where_it_misses_the_element),
        cmocka_unit_test(a_footprint_reaches_back_through_groups),
        cmocka_unit_test(bytes_are_realized_from_the_very_packet),
        cmocka_unit_test(a_group_does_not_take_a_lossless_program_past_the_lead),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
