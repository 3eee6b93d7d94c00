/* Groups of spans from the relay's server, through a live source, into the player. */
#include "monitor/relay/server.h"
#include "monitor/source/live.h"
#include "proto/os/thread_start.h"
#include "tests/unit/player/loops.h"
#include "tests/unit/player/support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { EVENTS_A_BATCH = 20, SEEKS = 10 };

typedef struct relay {
    loops_options loops;
    int unseen;     /* The events before the viewer comes. */
    int busy_after; /* If set: from that event on it answers nobody, until a viewer that never blocks has a gap. */

    char folder[32], url[64];
    hl_source *program;
    hl_server *server;
    bool is_watched;
    pthread_t thread;
} relay;

static void note_demand(void *context, hl_demand demand) {
    ((relay *)context)->is_watched |= demand != HL_DEMAND_NONE;
}

static void *serve(void *context) {
    relay *self = context;
    while (!self->is_watched)
        hl_server_tend(self->server, true, 1);
    const hl_event *event;
    hl_error error;
    for (int i = 1; self->program->next(self->program, &event, &error) == HL_NEXT_EVENT; i++) {
        hl_server_put(self->server, event);
        bool is_busy =
            self->busy_after && i > self->busy_after && self->program->stream.packets < HL_SERVER_HISTORY / 8;
        if (i % EVENTS_A_BATCH == 0 && !is_busy)
            hl_server_tend(self->server, true, 5);
    }
    hl_server_end(self->server, NULL);
    while (hl_server_viewers(self->server))
        hl_server_tend(self->server, true, 1);
    return NULL;
}

static hl_source *watch(relay *self) {
    strcpy(self->folder, "/tmp/hlive-test-XXXXXX");
    assert_non_null(mkdtemp(self->folder));
    snprintf(self->url, sizeof self->url, "ipc://%s/sock", self->folder);
    self->program = loops_open(self->loops);
    self->program->groups_until = UINT64_MAX;
    const hl_event *event;
    for (int i = 0; i < self->unseen; i++)
        CHECK(self->program->next(self->program, &event, &error) == HL_NEXT_EVENT);
    hl_server_options options = {&self->program->stream, UINT64_MAX / 2, self, .demand = note_demand};
    CHECK(self->server = hl_server_open(self->url + strlen("ipc://"), &options, &error));
    self->is_watched = false;
    CHECK(hl_thread_start(&self->thread, "server", serve, self, &error));
    hl_source *source;
    bool refused;
    hl_live_options live = {self->url, .label = "loops", .lossless = !self->busy_after};
    CHECK(source = hl_live_open(&live, &refused, &error));
    return source;
}

/* Returns the packets that the program emitted. */
static uint64_t finish(relay *self) {
    pthread_join(self->thread, NULL);
    hl_server_close(self->server);
    unlink(self->url + strlen("ipc://"));
    assert_int_equal(rmdir(self->folder), 0);
    uint64_t packets = self->program->stream.packets;
    self->program->close(self->program);
    return packets;
}

static hl_player *play_to_end(relay *self, uint64_t spool) {
    hl_player *player = open_player(watch(self), (hl_player_options){INFINITY, .spool = spool, .interval = 2000});
    settle(player);
    assert_true(hl_player_get_status(player).complete);
    return player;
}

static void batches_are_offered_unless_the_viewer_is_late(void **state) {
    (void)state;
    for (int unseen = 0; unseen <= 10; unseen += 10) {
        relay self = {{.seed = 2, .runs = 1, .loops = 3000}, .unseen = unseen};
        hl_source *source = watch(&self);
        source->keeps_batches = true;
        source->groups_until = UINT64_MAX;
        uint64_t offered = 0, groups = 0;
        const hl_event *event;
        for (hl_next next = HL_NEXT_IDLE; next != HL_NEXT_END;) {
            CHECK((next = source->next(source, &event, &error)) != HL_NEXT_ERROR);
            if (next == HL_NEXT_EVENT && event->kind == HL_SPAN_GROUP) {
                assert_int_equal(event->group->spans[0].first.value == NULL, source->batch.size > 0);
                offered += source->batch.size > 0;
                groups++;
            }
        }
        source->close(source);
        finish(&self);
        assert_true(groups > 2900);
        assert_int_equal(offered > groups / 2, !unseen);
        assert_int_equal(offered > 0, !unseen);
    }
}

/* A small spool keeps none of the source's batches. */
static void the_past_is_the_same_whether_they_are_kept_or_not(void **state) {
    (void)state;
    for (uint64_t spool = 0; spool <= 64 << 20; spool += 64 << 20) {
        relay self = {.loops = {.seed = 4, .runs = 2, .loops = 100}};
        uint64_t stride = count_packets(loops_open(self.loops)) / SEEKS, digests[SEEKS];
        for (size_t i = 0; i < SEEKS; i++)
            digests[i] = (i + 1) * stride;
        digest_by_playing(loops_open(self.loops), digests, SEEKS);
        hl_player *player = play_to_end(&self, spool);
        for (size_t i = SEEKS; i--;) {
            hl_player_seek(player, (i + 1) * stride);
            settle(player);
            assert_int_equal(player_digest(player), digests[i]);
        }
        hl_player_close(player);
        finish(&self);
    }
}

static void the_spool_goes_on_after_a_gap(void **state) {
    (void)state;
    relay self = {{.seed = 6, .runs = 29, .loops = 1000}, .busy_after = 10 * EVENTS_A_BATCH};
    hl_player *player = play_to_end(&self, 0);
    hl_player_status status = hl_player_get_status(player);
    uint64_t at_end = player_digest(player);
    hl_player_seek(player, 1);
    assert_int_equal(settle(player), 1);
    hl_player_play(player);
    settle(player);
    assert_int_equal(player_digest(player), at_end);
    hl_player_close(player);
    assert_true(status.lost > 0);
    assert_int_equal(status.newest + status.lost, finish(&self));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batches_are_offered_unless_the_viewer_is_late),
        cmocka_unit_test(the_past_is_the_same_whether_they_are_kept_or_not),
        cmocka_unit_test(the_spool_goes_on_after_a_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
