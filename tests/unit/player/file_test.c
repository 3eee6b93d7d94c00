/* A recording that was closed properly is played from its own blocks. */
#include "monitor/player/inspect.h"
#include "monitor/source/file.h"
#include "proto/recording/recording.h"
#include "tests/unit/player/loops.h"
#include "tests/unit/player/support.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { LOOPS = 160, LOOPS_A_BLOCK = 20, SEEKS = 20 };

static char folder[] = "/tmp/hlive-test-XXXXXX", path[64], copy[64];
static uint64_t packets;
static off_t size;

static int record(void **state) {
    (void)state;
    hl_error unused;
    unlink(path);
    hl_sink *sink = hl_recording_open(path, &(hl_recording_options){0}, &unused);
    if (!sink)
        return 1;
    hl_source *source = loops_open((loops_options){.seed = 5, .runs = 1, .loops = LOOPS});
    source->groups_until = UINT64_MAX;
    const hl_event *event;
    for (int i = 1; source->next(source, &event, &unused) == HL_NEXT_EVENT; i++)
        CHECK(sink->put(sink, &source->stream, event, &error) && (i % LOOPS_A_BLOCK || sink->flush(sink, &error)));
    CHECK(sink->close(sink, &error));
    packets = source->stream.packets;
    source->close(source);
    struct stat about;
    assert_int_equal(stat(path, &about), 0);
    size = about.st_size;
    return 0;
}

static hl_source *open_file(const char *which) {
    hl_source *source;
    CHECK(source = hl_file_open(which, false, &error));
    return source;
}

static void flip_byte(off_t offset) {
    int fd = open(path, O_RDWR);
    uint8_t byte;
    assert_int_equal(pread(fd, &byte, 1, offset), 1);
    byte ^= 1;
    assert_int_equal(pwrite(fd, &byte, 1, offset), 1);
    close(fd);
}

/* Returns the player, with all read. */
static hl_player *assert_seeks_as_it_plays(void) {
    uint64_t length = count_packets(open_file(path)), digests[SEEKS];
    for (size_t i = 0; i < SEEKS; i++)
        digests[i] = (i + 1) * length / SEEKS - 1;
    digest_by_playing(open_file(path), digests, SEEKS);
    hl_player *player = open_and_read(open_file(path), (hl_player_options){.interval = 1000});
    for (size_t i = 0, at = SEEKS - 1; i < SEEKS; i += ROUND_STEP, at = (at + 7) % SEEKS) {
        hl_player_seek(player, (at + 1) * length / SEEKS - 1);
        settle(player);
        assert_int_equal(player_digest(player), digests[at]);
    }
    assert_int_equal(hl_player_get_status(player).length, length);
    return player;
}

static void it_plays_as_the_file_reads(void **state) {
    (void)state;
    hl_player *player = assert_seeks_as_it_plays();
    assert_true(hl_player_get_status(player).complete);
    hl_player_close(player);
}

static void the_quick_pass_unpacks_no_values(void **state) {
    (void)state;
    hl_source *source = open_file(path);
    source->keeps_batches = true;
    source->groups_until = UINT64_MAX;
    uint64_t in_place = 0;
    const hl_event *event;
    hl_error error;
    for (hl_next next; (next = source->next(source, &event, &error)) != HL_NEXT_END;) {
        assert_true(next != HL_NEXT_ERROR && source->length == packets);
        if (next == HL_NEXT_EVENT && event->kind == HL_SPAN_GROUP) {
            assert_int_equal(event->group->spans[0].first.value == NULL, source->batch.size != 0);
            in_place += source->batch.size ? event->count : 0;
        }
    }
    assert_true(in_place > packets * 3 / 4);
    source->close(source);
}

/* With no cut for a checkpoint, the temporary file has the first block and no more. */
static void its_blocks_are_not_copied(void **state) {
    (void)state;
    hl_player *player = open_and_read(open_file(path), (hl_player_options){.interval = UINT32_MAX});
    assert_in_range(hl_player_get_status(player).spool_bytes, 1, size / 2);
    hl_player_close(player);
}

static hl_next (*file_next)(hl_source *source, const hl_event **event, hl_error *error);

static hl_next stall_after_a_block(hl_source *source, const hl_event **event, hl_error *error) {
    if (source->batch.size) {
        usleep(1000);
        return HL_NEXT_IDLE;
    }
    source->next = file_next;
    hl_next next = source->next(source, event, error);
    file_next = source->next;
    source->next = stall_after_a_block;
    return next;
}

static void its_length_is_known_before_it_has_been_read(void **state) {
    (void)state;
    hl_source *source = open_file(path);
    file_next = source->next;
    source->next = stall_after_a_block;
    hl_player *player = open_player(source, (hl_player_options){.paused = true});
    EVENTUALLY(hl_player_get_status(player).length == packets);
    assert_true(hl_player_get_status(player).newest < packets / 4);
    hl_player_seek(player, packets / 2);
    assert_int_equal(hl_player_get_status(player).target, packets / 2);
    hl_player_go_present(player);
    assert_int_equal(hl_player_get_status(player).target, packets);
    hl_player_step(player, HL_STEP_PACKET, false);
    assert_int_equal(hl_player_get_status(player).target, packets - 1);
    hl_player_close(player);
}

/* Values are most of the file, so most of these bytes are in them. */
static void damage_is_passed_over_when_it_is_opened(void **state) {
    for (int place = 1; place < 10; place += ROUND_STEP) {
        assert_int_equal(record(state), 0);
        flip_byte(size * place / 10);
        hl_player *player = assert_seeks_as_it_plays();
        hl_player_status status = hl_player_get_status(player);
        assert_true(!status.complete && status.lost > 0 && status.lost + status.newest == packets);
        assert_true(has_message(player, "is damaged at byte"));
        hl_player_close(player);
    }
}

static void one_that_is_cut_short_is_copied(void **state) {
    (void)state;
    assert_int_equal(truncate(path, size - 1), 0);
    hl_player *player = open_and_read(open_file(path), (hl_player_options){0});
    assert_int_equal(truncate(path, 0), 0);
    hl_player_seek(player, UINT64_MAX);
    assert_int_equal(settle(player), packets);
    hl_player_close(player);
}

static void a_change_under_the_player_is_told(void **state) {
    enum { SEEK, HISTORY, FOOTPRINT, SAVE, WAYS };
    for (int round = 0; round < 2 * WAYS; round++) {
        assert_int_equal(record(state), 0);
        hl_player *player = open_and_read(open_file(path), (hl_player_options){.interval = UINT32_MAX});
        if (round < WAYS)
            assert_int_equal(truncate(path, size / 2), 0);
        else
            flip_byte(size / 2);
        if (round % WAYS == SEEK)
            hl_player_seek(player, UINT64_MAX);
        else if (round % WAYS == HISTORY)
            hl_player_history(player, &(hl_element_id){LOOPS_FIRST_FUNC, .dims = 2});
        else if (round % WAYS == FOOTPRINT)
            hl_player_footprint(player, &(hl_access){.packet = packets - 1});
        else
            CHECK(hl_player_save(player, copy, &error));
        hl_error error;
        assert_int_equal(hl_player_wait(player, &error), round % WAYS == SAVE);
        assert_true(has_message(player, "the file has changed since it was opened"));
        /* What comes before the change is still there. */
        hl_player_seek(player, 100);
        hl_player_wait(player, &error);
        assert_int_equal(hl_player_get_status(player).position, 100);
        hl_player_close(player);
        unlink(copy);
    }
}

static void a_save_outlasts_the_player_and_spares_the_open_file(void **state) {
    (void)state;
    uint64_t digests[] = {UINT64_MAX, UINT64_MAX};
    digest_by_playing(open_file(path), digests, 1);
    hl_player *player = open_and_read(open_file(path), (hl_player_options){0});
    hl_error refusal;
    assert_false(hl_player_save(player, path, &refusal));
    assert_non_null(strstr(refusal.message, "is the recording that is open"));
    assert_int_equal(unlink(path), 0);
    CHECK(hl_player_save(player, copy, &error));
    hl_player_close(player);
    digest_by_playing(open_file(copy), digests + 1, 1);
    assert_int_equal(digests[0], digests[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(it_plays_as_the_file_reads, record),
        cmocka_unit_test_setup(the_quick_pass_unpacks_no_values, record),
        cmocka_unit_test_setup(its_blocks_are_not_copied, record),
        cmocka_unit_test_setup(its_length_is_known_before_it_has_been_read, record),
        cmocka_unit_test(damage_is_passed_over_when_it_is_opened),
        cmocka_unit_test_setup(one_that_is_cut_short_is_copied, record),
        cmocka_unit_test(a_change_under_the_player_is_told),
        cmocka_unit_test_setup(a_save_outlasts_the_player_and_spares_the_open_file, record),
    };
    if (!mkdtemp(folder))
        return 1;
    snprintf(path, sizeof path, "%s/loops.hlive", folder);
    snprintf(copy, sizeof copy, "%s/copy.hlive", folder);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    unlink(copy);
    return failures || rmdir(folder) != 0;
}
