/* The thread that moves the cursor. It plays the shown model forwards, a short turn at a time, and leaps to a
 * checkpoint to go far. To go a little way back it plays a spare model from the checkpoint, out of sight, and then
 * copies the difference: else each step back would flicker. */
#include "monitor/player/state.h"
#include "proto/os/clock.h"

#include <math.h>
#include <stdlib.h>

enum { NEAR_PACKETS = 1024, NEAR_SEGMENTS = 4, PACKETS_A_SIGNAL = HL_PLAYER_LEAD / 4 };
#define TICK (8 * HL_MILLISECOND)
#define AUTO_SECONDS 10.0
#define LEAST_AUTO_PACE 20.0
#define MOST_CREDIT_SECONDS 0.25

typedef struct cursor {
    hl_player *player;
    hl_replica spare;
    hl_matcher matcher;
    uint64_t breaks_serial;
    bool watching; /* Some breakpoint is enabled. */
    double credit; /* Packets that may be played. */
    uint64_t credited_at;
    uint64_t signalled_position, signalled_segment;
    hl_hit hit;
    hl_error error;
} cursor;

/* What to do next, decided under the lock and done outside it. */
typedef struct move {
    enum { REST, PLAY, LEAP, REWIND, CAST_OFF } kind;
    hl_stop stop;
    uint64_t segment; /* Whose checkpoint a leap or a rewind starts from. */
    uint64_t rest;    /* Nanoseconds, or 0 for until something changes. */
    bool paced;
} move;

static void update_breaks(cursor *self) {
    const hl_player *player = self->player;
    if (self->breaks_serial == player->breaks_serial)
        return;
    self->breaks_serial = player->breaks_serial;
    hl_matcher_set(&self->matcher, player->breaks.items, player->breaks.count);
    self->watching = false;
    for (size_t i = 0; i < player->breaks.count; i++)
        self->watching |= player->breaks.items[i].enabled;
}

static double pace_now(const hl_player *player) {
    if (player->speed > 0)
        return player->speed;
    if (player->following)
        return INFINITY;
    uint64_t known = hl_timeline_run_length(player->timeline, player->position);
    return HL_MAX((known ? (double)known : player->forecast) / AUTO_SECONDS, LEAST_AUTO_PACE);
}

static move play_to(cursor *self, uint64_t position, uint32_t kinds, bool watch) {
    return (move){PLAY, .stop = {position, kinds, watch && self->watching ? &self->matcher : NULL, &self->hit}};
}

static void finish_goal(hl_player *player) {
    player->goal.is_set = false;
    hl_player_announce(player);
}

static move plan_for_goal(cursor *self, hl_ahead ahead) {
    hl_player *player = self->player;
    const hl_goal *goal = &player->goal;
    hl_spool_facts facts = hl_spool_describe(player->past.spool);
    uint64_t position = player->position, segment = player->shown.spool_reader->segment;
    uint64_t target = player->reading ? goal->position : HL_MIN(goal->position, facts.newest);
    bool watches = goal->is_step && self->watching && position >= goal->seen;
    if (self->watching && position < goal->seen)
        target = HL_MIN(target, goal->seen);
    if (target < position || segment == HL_NONE)
        target = HL_MAX(target, segment == HL_NONE ? facts.oldest : HL_MIN(facts.oldest, position));

    uint64_t way = hl_spool_way_to(player->past.spool, target);
    bool sees_each_event = goal->kinds || watches;
    bool is_far = way > segment + (target - position < NEAR_PACKETS) && !sees_each_event;
    bool is_just_behind = target < position && segment != HL_NONE && segment - way <= NEAR_SEGMENTS;
    if (way != HL_NONE && (target < position || segment == HL_NONE || is_far))
        return (move){is_just_behind ? REWIND : LEAP, .stop = {.position = HL_MIN(target, facts.newest)},
                      .segment = way};
    if (target > position && ahead != HL_AHEAD_NOTHING)
        return play_to(self, target, goal->kinds, watches);
    if (target <= position || !player->reading)
        finish_goal(player);
    return (move){.kind = REST};
}

static move plan_for_pace(cursor *self) {
    hl_player *player = self->player;
    if (isinf(player->pace))
        return play_to(self, UINT64_MAX, 0, true);
    uint64_t now = hl_now();
    if (self->credit < 1 && self->credited_at && now - self->credited_at < TICK)
        return (move){REST, .rest = TICK - (now - self->credited_at), .paced = true};
    if (self->credit < 1) {
        double seconds = self->credited_at ? (double)(now - self->credited_at) / (double)HL_SECOND : 0;
        self->credit = HL_MIN(self->credit + seconds * player->pace, 1 + MOST_CREDIT_SECONDS * player->pace);
        self->credited_at = now;
    }
    if (self->credit < 1) {
        double nanoseconds = (1 - self->credit) / player->pace * (double)HL_SECOND;
        return (move){REST, .rest = (uint64_t)HL_MIN(nanoseconds, 1e12) + 1, .paced = true};
    }
    self->credit = HL_MIN(self->credit, 1 + MOST_CREDIT_SECONDS * player->pace);
    move next = play_to(self, player->position + (uint64_t)HL_MIN(self->credit, 1e15), 0, true);
    next.paced = true;
    return next;
}

static move plan(cursor *self) {
    hl_player *player = self->player;
    hl_spool *spool = player->past.spool;
    const hl_spool_reader *spool_reader = player->shown.spool_reader;
    hl_ahead ahead = hl_spool_reader_peek(spool_reader);
    update_breaks(self);
    player->pace = pace_now(player);
    player->detached = spool_reader->detached;
    bool drained = ahead == HL_AHEAD_NOTHING && !spool_reader->detached;
    if (drained != player->drained) {
        player->drained = drained;
        hl_player_announce(player);
    }
    if (spool_reader->detached && player->playing && !player->goal.is_set) {
        player->goal = (hl_goal){true, .position = hl_spool_describe(spool).newest, .serial = player->goal.serial + 1};
        player->following = true;
    }
    if (player->goal.is_set) {
        move next = plan_for_goal(self, ahead);
        if (player->goal.is_set)
            return next;
    }
    /* The cursor must not stand in the way of a program that does not wait, if there is a later place to come back
     * to. */
    if (player->crowded && player->source->live && !player->source->lossless && !spool_reader->detached) {
        hl_spool_facts facts = hl_spool_describe(spool);
        uint64_t later = hl_spool_way_to(spool, facts.newest);
        if (spool_reader->segment == facts.first && later != HL_NONE && later > spool_reader->segment)
            return (move){.kind = CAST_OFF};
    }
    if (ahead == HL_AHEAD_NOTHING) {
        if (drained && !player->reading && player->playing) {
            player->playing = player->following = false;
            hl_player_announce(player);
        }
        return (move){.kind = REST};
    }
    if (player->playing)
        return plan_for_pace(self);
    /* What follows the last packet, such as how the program ended, belongs to the last position. */
    if (!player->reading && player->position == hl_spool_describe(spool).newest)
        return play_to(self, UINT64_MAX, 0, false);
    return (move){.kind = REST};
}

static void show_position(hl_player *player) {
    player->position = player->shown.spool_reader->stream.packets;
    player->time = player->shown.spool_reader->stream.time;
}

static void take_turn(void *player) {
    hl_turn_take(&((hl_player *)player)->turns);
}

static void pass_turn(void *player) {
    hl_turn_pass(&((hl_player *)player)->turns);
}

static hl_played play(cursor *self, const hl_stop *stop) {
    hl_player *player = self->player;
    if (hl_spool_reader_peek(player->shown.spool_reader) == HL_AHEAD_SEGMENT && hl_replica_cross(&player->shown))
        hl_replica_shed(&player->shown, (hl_turn_taker){take_turn, pass_turn, player});
    hl_turn_take(&player->turns);
    hl_played played = hl_replica_play(&player->shown, stop, &self->error);
    show_position(player);
    hl_turn_pass(&player->turns);
    return played;
}

static void pass_turn_in_a_jump(void *context) {
    hl_player *player = context;
    show_position(player);
    player->jumps++;
    hl_turn_pass(&player->turns);
}

static bool is_superseded(hl_player *player, uint64_t serial) {
    pthread_mutex_lock(&player->lock);
    bool superseded = player->goal.serial != serial;
    pthread_mutex_unlock(&player->lock);
    return superseded;
}

/* To the checkpoint, and a little on; the rest of the way is played in sight. */
static hl_played leap(cursor *self, const move *next) {
    hl_player *player = self->player;
    hl_turn_taker turns = {take_turn, pass_turn_in_a_jump, player};
    bool has_leapt = hl_replica_leap(&player->shown, &self->spare, next->segment, turns);
    return has_leapt && player->position < next->stop.position ? play(self, &next->stop) : HL_PLAYED_SOME;
}

static hl_played rewind_unseen(cursor *self, const move *next, uint64_t serial) {
    hl_player *player = self->player;
    hl_replica *spare = &self->spare;
    if (!hl_replica_restore(spare, next->segment))
        return HL_PLAYED_SOME;
    hl_stop stop = next->stop;
    hl_played played = HL_PLAYED_SOME;
    bool given_up = false;
    while (spare->spool_reader->stream.packets < stop.position && played == HL_PLAYED_SOME && !given_up) {
        if (hl_spool_reader_peek(spare->spool_reader) == HL_AHEAD_SEGMENT) {
            /* A short way is finished even so, or dragging the scrubber would show nothing. */
            given_up = player->closing || is_superseded(player, serial);
            hl_replica_cross(spare);
        }
        played = hl_replica_play(spare, &stop, &self->error);
    }
    if (given_up)
        hl_spool_reader_release(spare->spool_reader);
    else
        hl_replica_copy(&player->shown, spare, (hl_turn_taker){take_turn, pass_turn_in_a_jump, player});
    return played;
}

static void cast_off(hl_player *player) {
    hl_turn_take(&player->turns);
    hl_model_own(&player->shown.model);
    hl_spool_reader_detach(player->shown.spool_reader);
    hl_turn_pass(&player->turns);
}

/* Needs the lock. */
static void report(cursor *self, const move *made, hl_played played, uint64_t from, uint64_t serial) {
    hl_player *player = self->player;
    uint64_t advance = made->kind == PLAY ? player->position - from : 0;
    player->played += advance;
    self->credit -= made->paced ? (double)advance : 0;
    player->furthest = HL_MAX(player->furthest, player->position);
    if (played == HL_PLAYED_ERROR)
        hl_player_fail(player, &self->error);
    /* A hit counts even if the user has asked to pause or play meanwhile, but not to go elsewhere. */
    if (played != HL_PLAYED_SOME && (player->goal.serial == serial || !player->goal.is_set)) {
        player->goal.is_set = false;
        if (played != HL_PLAYED_KIND)
            player->playing = player->following = false;
        player->has_hit = played == HL_PLAYED_HIT;
        player->hit = self->hit;
    }
    hl_player_measure(player);
    hl_player_redraw(player);
    /* Waking the other threads after every turn would cost a tenth of the time. */
    uint64_t segment = player->shown.spool_reader->segment;
    if (player->position - self->signalled_position >= PACKETS_A_SIGNAL || segment != self->signalled_segment) {
        self->signalled_position = player->position;
        self->signalled_segment = segment;
        hl_player_signal(player);
    }
}

/* Needs the lock. Signals only a change, lest two waiting threads keep waking each other. */
static void declare(hl_player *player, const move *next) {
    bool moving = next->kind != REST;
    bool unpaced = player->goal.is_set || (player->playing && isinf(player->pace));
    uint64_t newest = hl_spool_checkpoint(player->past.spool, hl_spool_describe(player->past.spool).frontier);
    bool leading = unpaced && !player->shown.spool_reader->detached && player->shown.base == newest;
    if (moving != player->moving || leading != player->leading)
        hl_player_signal(player);
    player->moving = moving;
    player->leading = leading;
}

void *hl_cursor_run(void *context) {
    hl_player *player = context;
    cursor *self = hl_alloc(1, sizeof *self);
    self->player = player;
    hl_replica_init(&self->spare, &player->past);
    pthread_mutex_lock(&player->lock);
    while (!player->closing) {
        move next = plan(self);
        declare(player, &next);
        if (!next.paced) {
            self->credit = 0;
            self->credited_at = 0;
        }
        if (next.kind == REST) {
            hl_player_sleep(player, next.rest);
            continue;
        }
        uint64_t from = player->position, serial = player->goal.serial;
        pthread_mutex_unlock(&player->lock);
        hl_played played = HL_PLAYED_SOME;
        if (next.kind == PLAY)
            played = play(self, &next.stop);
        else if (next.kind == LEAP)
            played = leap(self, &next);
        else if (next.kind == REWIND)
            played = rewind_unseen(self, &next, serial);
        else
            cast_off(player);
        pthread_mutex_lock(&player->lock);
        report(self, &next, played, from, serial);
    }
    pthread_mutex_unlock(&player->lock);
    hl_replica_fini(&self->spare);
    hl_matcher_fini(&self->matcher);
    free(self);
    return NULL;
}
