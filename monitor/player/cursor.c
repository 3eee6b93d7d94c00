/* The thread that moves the cursor. It plays its model forwards, a short turn at a time, and goes back or far ahead by
 * way of a checkpoint. About once a frame, and wherever it stops, it publishes the model to the view. */
#include "monitor/player/state.h"
#include "proto/os/clock.h"

#include <math.h>
#include <stdlib.h>

enum { NEAR_PACKETS = 1024, PACKETS_A_SIGNAL = HL_PLAYER_LEAD / 4 };
#define TICK (8 * HL_MILLISECOND)
/* Between updates of a view that waits for the next, and of one that is held or that nobody looks at. After each, the
 * planes in use have to be copied. */
#define SHORT_PERIOD (8 * HL_MILLISECOND)
#define LONG_PERIOD (50 * HL_MILLISECOND)
#define PERIOD_A_COPY (HL_MILLISECOND / 100) /* Several times what a Func or a tile takes. */
#define AUTO_SECONDS 10.0
#define LEAST_AUTO_PACE 20.0
#define MOST_CREDIT_SECONDS 0.25

typedef struct cursor {
    hl_player *player;
    hl_replica *replica;
    hl_matcher matcher;
    uint64_t breaks_serial;
    bool watching; /* Some breakpoint is enabled. */
    double credit; /* Packets that may be played. */
    uint64_t credited_at;
    uint64_t signalled_position, signalled_segment;
    uint64_t jumps, published_at, published_segment;
    bool published; /* At the end of the latest move. */
    hl_hit hit;
    hl_error error;
} cursor;

/* What to do next, decided under the lock and done outside it. */
typedef struct move {
    enum { REST, PLAY, JUMP, DETACH, PUBLISH } kind;
    hl_stop stop;
    uint64_t segment; /* Whose checkpoint a jump starts from. */
    uint64_t rest;    /* Nanoseconds, or 0 for until something changes. */
    bool paced, by_clock;
    uint64_t pauses_at; /* A position, or 0. */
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

static double pace_now(const hl_player *player, hl_traced_stretch run) {
    if (player->speed > 0)
        return player->speed;
    if (player->following)
        return INFINITY;
    double length = run.end != UINT64_MAX ? (double)(run.end - run.begin + 1) : player->forecast;
    return HL_MAX(length / AUTO_SECONDS, LEAST_AUTO_PACE);
}

static double clock_pace_now(const hl_player *player) {
    if (player->following && player->clock_speed == 0)
        return INFINITY;
    double whole = (double)player->run_time / (AUTO_SECONDS * (double)HL_SECOND);
    return player->clock_speed > 0 ? player->clock_speed : whole > 0 && whole < 1 ? whole : 1;
}

static move play_to(cursor *self, uint64_t position, uint32_t kinds, bool watch) {
    return (move){PLAY, .stop = {position, kinds, watch && self->watching ? &self->matcher : NULL, &self->hit}};
}

static move plan_for_goal(cursor *self, hl_ahead ahead) {
    hl_player *player = self->player;
    const hl_goal *goal = &player->goal;
    hl_spool_facts facts = hl_spool_describe(player->past.spool);
    uint64_t position = player->reached, segment = self->replica->spool_reader->segment;
    uint64_t target = player->reading ? goal->position : HL_MIN(goal->position, facts.newest);
    bool watches = goal->is_step && self->watching && position >= goal->seen;
    if (self->watching && position < goal->seen)
        target = HL_MIN(target, goal->seen);
    if (target < position || segment == HL_NONE)
        target = HL_MAX(target, segment == HL_NONE ? facts.oldest : HL_MIN(facts.oldest, position));

    uint64_t way = hl_spool_way_to(player->past.spool, target);
    bool sees_each_event = goal->kinds || watches;
    bool is_far = way > segment + (target - position < NEAR_PACKETS) && !sees_each_event;
    if (way != HL_NONE && (target < position || segment == HL_NONE || is_far))
        return (move){JUMP, .stop = {.position = HL_MIN(target, facts.newest)}, .segment = way};
    if (target > position && ahead != HL_AHEAD_NOTHING)
        return play_to(self, target, goal->kinds, watches);
    if (target > position && player->reading)
        return (move){.kind = REST};
    if (player->unpublished)
        return (move){.kind = PUBLISH};
    player->goal.is_set = false;
    hl_player_announce(player);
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
    move next = play_to(self, player->reached + (uint64_t)HL_MIN(self->credit, 1e15), 0, true);
    next.paced = true;
    return next;
}

/* Through untraced code, up to the next traced run. In a stream that is there for its traced runs, it goes at once. */
static move plan_by_clock(cursor *self, hl_ahead ahead, hl_traced_stretch next) {
    hl_player *player = self->player;
    uint64_t now = hl_now(), limit = next.begin;
    if (isinf(player->clock_pace) || player->content.traced) {
        player->moment = 0;
        return ahead == HL_AHEAD_NOTHING ? (move){REST, .rest = 1} : play_to(self, limit, 0, true);
    }
    hl_extent extent = hl_timeline_extent(player->timeline);
    uint64_t moment = player->moment ? player->moment : self->replica->spool_reader->stream.time;
    if (!self->credited_at || now - self->credited_at >= TICK) {
        double passed = self->credited_at ? HL_MIN((double)(now - self->credited_at), MOST_CREDIT_SECONDS * 1e9) : 0;
        self->credited_at = now;
        moment = HL_MAX(moment, extent.from[HL_AXIS_TIME]) + (uint64_t)ceil(passed * player->clock_pace);
        if (player->clock_speed == 0)
            moment = hl_activity_next_work(player->timeline, moment);
        hl_player_redraw(player);
    }
    player->moment = moment = HL_MIN(moment, limit == UINT64_MAX ? extent.to[HL_AXIS_TIME] : next.begin_time);
    uint64_t target =
        moment >= extent.to[HL_AXIS_TIME] ? UINT64_MAX : hl_timeline_position_at(player->timeline, moment);
    move chosen = {REST, .rest = TICK};
    if (ahead != HL_AHEAD_NOTHING && target > player->reached)
        chosen = play_to(self, HL_MIN(target, limit + (limit == player->reached)), 0, true);
    chosen.by_clock = true;
    return chosen;
}

/* `run` is the traced run that the cursor is in, or else the next. */
static move plan_to_play(cursor *self, hl_ahead ahead, hl_traced_stretch run) {
    hl_player *player = self->player;
    if (!player->content.sampled || player->content.stray)
        return plan_for_pace(self);
    bool is_due = run.begin == player->reached && (!player->moment || player->moment >= run.begin_time);
    if (run.begin >= player->reached && !is_due)
        return plan_by_clock(self, ahead, run);
    player->moment = 0;
    if (ahead == HL_AHEAD_NOTHING)
        return (move){.kind = REST};
    if (player->content.traced)
        return plan_for_pace(self);
    player->following = false;
    player->pace = pace_now(player, run);
    move next = plan_for_pace(self);
    next.stop.position = HL_MIN(next.stop.position, hl_add_within_range(run.end, 1));
    next.pauses_at = hl_add_within_range(run.end, 1);
    return next;
}

static move plan_move(cursor *self) {
    hl_player *player = self->player;
    hl_spool *spool = player->past.spool;
    const hl_spool_reader *spool_reader = self->replica->spool_reader;
    hl_ahead ahead = hl_replica_peek(self->replica);
    update_breaks(self);
    hl_traced_stretch run = hl_timeline_traced(player->timeline, player->reached);
    player->pace = pace_now(player, run);
    player->clock_pace = clock_pace_now(player);
    player->detached = spool_reader->detached;
    /* Samples may go on after the last packet. */
    bool has_time_left = player->moment && player->moment < hl_timeline_extent(player->timeline).to[HL_AXIS_TIME];
    bool drained = ahead == HL_AHEAD_NOTHING && !spool_reader->detached && !has_time_left;
    if (drained != player->drained) {
        player->drained = drained;
        hl_player_announce(player);
    }
    if (spool_reader->detached && player->playing && !player->goal.is_set) {
        player->goal = (hl_goal){true, .position = hl_spool_describe(spool).newest, .serial = player->goal.serial + 1};
        player->following = true;
        player->moment = 0;
    }
    if (player->goal.is_set) {
        move next = plan_for_goal(self, ahead);
        if (player->goal.is_set)
            return next;
    }
    /* The cursor must not stand in the way of a program that does not wait, if there is a later place to come back
     * to. */
    bool may_wait = player->source->lossless && (hl_player_paces_program(player) || player->in_traced_run);
    if (player->crowded && player->source->live && !may_wait && !spool_reader->detached) {
        hl_spool_facts facts = hl_spool_describe(spool);
        uint64_t later = hl_spool_way_to(spool, facts.newest);
        if (spool_reader->segment == facts.first && later != HL_NONE && later > spool_reader->segment)
            return (move){.kind = DETACH};
    }
    if (ahead == HL_AHEAD_NOTHING && !(has_time_left && player->playing)) {
        if (drained && !player->reading && player->playing) {
            player->playing = player->following = false;
            hl_player_announce(player);
        }
        return (move){.kind = REST};
    }
    if (player->playing)
        return plan_to_play(self, ahead, run);
    /* What follows the last packet, such as how the program ended, belongs to the last position. */
    if (!player->reading && player->reached == hl_spool_describe(spool).newest)
        return play_to(self, UINT64_MAX, 0, false);
    return (move){.kind = REST};
}

static move plan(cursor *self) {
    const hl_player *player = self->player;
    const hl_player_view *view = &player->view;
    move next = plan_move(self);
    if (!player->unpublished || (next.kind != PLAY && next.kind != REST))
        return next;
    const hl_model *model = &self->replica->model;
    uint64_t period = view->seen && !view->held ? SHORT_PERIOD + PERIOD_A_COPY * model->unpublished.count : LONG_PERIOD;
    period = HL_MAX(HL_MIN(period, LONG_PERIOD), PERIOD_A_COPY * model->funcs.count);
    bool is_due = hl_now() - self->published_at >= period;
    bool has_stopped = next.kind == REST && !player->playing && !player->goal.is_set;
    if (has_stopped || (is_due && (!view->behind || self->replica->saving)))
        return (move){PUBLISH, .paced = next.paced, .by_clock = next.by_clock};
    next.rest = next.rest ? HL_MIN(next.rest, SHORT_PERIOD) : SHORT_PERIOD;
    return next;
}

static bool is_superseded(hl_player *player, uint64_t serial) {
    pthread_mutex_lock(&player->lock);
    bool superseded = player->goal.serial != serial;
    pthread_mutex_unlock(&player->lock);
    return superseded || player->closing;
}

/* To the checkpoint, and a few segments on: the view must not show the way, or each step back would flicker. The first
 * segment is finished even if there is a newer request, or dragging the scrubber would show nothing. */
static hl_played jump(cursor *self, const move *next, uint64_t serial) {
    hl_replica *replica = self->replica;
    hl_played played = HL_PLAYED_SOME;
    if (!hl_replica_restore(replica, next->segment))
        return played;
    self->jumps++;
    const hl_spool_reader *spool_reader = replica->spool_reader;
    while (played == HL_PLAYED_SOME && spool_reader->stream.packets < next->stop.position) {
        if (hl_replica_peek(replica) == HL_AHEAD_SEGMENT &&
            (spool_reader->segment - next->segment >= HL_MOST_SPACING || is_superseded(self->player, serial)))
            break;
        played = hl_replica_play(replica, &next->stop, &self->error);
    }
    return played;
}

static void publish(cursor *self) {
    self->published_segment = self->replica->spool_reader->segment;
    hl_view_publish(self->player, self->replica, self->jumps);
    self->published_at = hl_now();
}

static hl_played make_move(cursor *self, const move *next, uint64_t serial) {
    hl_replica *replica = self->replica;
    const hl_player_view *view = &self->player->view;
    bool crosses = next->kind == PLAY && hl_replica_peek(replica) == HL_AHEAD_SEGMENT;
    if (crosses || next->kind != PLAY)
        hl_replica_finish_saving(replica);
    /* Updates must not pile up behind a view that is held. */
    if (crosses && !view->behind && hl_replica_start_saving(replica))
        publish(self);
    hl_played played = HL_PLAYED_SOME;
    if (next->kind == PLAY)
        played = hl_replica_play(self->replica, &next->stop, &self->error);
    else if (next->kind == JUMP)
        played = jump(self, next, serial);
    else if (next->kind == DETACH)
        hl_replica_detach(self->replica);
    /* The view holds on to the past from its segment on, so it follows into each new one: at once, or while that one's
     * checkpoint is being written, before the cursor runs out of events. */
    bool follows = replica->saving ? hl_replica_peek(replica) == HL_AHEAD_NOTHING
                                   : replica->spool_reader->segment != self->published_segment && !view->behind;
    if ((self->published = next->kind != PLAY || played != HL_PLAYED_SOME || follows)) {
        hl_replica_finish_saving(replica);
        publish(self);
    }
    return played;
}

/* Needs the lock. */
static void report(cursor *self, const move *made, hl_played played, uint64_t serial) {
    hl_player *player = self->player;
    uint64_t position = self->replica->spool_reader->stream.packets, segment = self->replica->spool_reader->segment;
    uint64_t advance = made->kind == PLAY ? position - player->reached : 0;
    player->reached = position;
    player->unpublished = !self->published;
    player->played += advance;
    self->credit -= made->paced ? (double)advance : 0;
    player->furthest = HL_MAX(player->furthest, position);
    if (played == HL_PLAYED_ERROR)
        hl_player_fail(player, &self->error);
    if (made->pauses_at && position == made->pauses_at && player->goal.serial == serial)
        player->playing = false;
    /* A hit counts even if the user has asked to pause or play meanwhile, but not to go elsewhere. */
    if (played != HL_PLAYED_SOME && (player->goal.serial == serial || !player->goal.is_set)) {
        player->goal.is_set = false;
        if (played != HL_PLAYED_KIND)
            player->playing = player->following = false;
        player->has_hit = played == HL_PLAYED_HIT;
        player->hit = self->hit;
    }
    if (hl_player_measure(player) || !player->unpublished)
        hl_player_redraw(player);
    /* Waking the other threads after every turn would cost a tenth of the time. */
    if ((player->held && position - self->signalled_position >= PACKETS_A_SIGNAL) ||
        segment != self->signalled_segment) {
        self->signalled_position = position;
        self->signalled_segment = segment;
        hl_player_signal(player);
    }
}

/* Needs the lock. Signals only a change, lest two waiting threads keep waking each other. */
static void declare(hl_player *player, const move *next) {
    bool moving = next->kind != REST;
    bool unpaced = player->goal.is_set || (player->playing && isinf(player->pace));
    uint64_t newest = hl_spool_checkpoint(player->past.spool, hl_spool_describe(player->past.spool).frontier);
    bool leading =
        unpaced && !player->cursor.spool_reader->detached && (player->cursor.base == newest || player->cursor.saving);
    if (moving != player->moving || leading != player->leading)
        hl_player_signal(player);
    player->moving = moving;
    player->leading = leading;
}

void *hl_cursor_run(void *context) {
    hl_thread_give_way(); /* A frame comes first. */
    hl_player *player = context;
    cursor *self = hl_alloc(1, sizeof *self);
    self->player = player;
    self->replica = &player->cursor;
    pthread_mutex_lock(&player->lock);
    while (!player->closing) {
        move next = plan(self);
        declare(player, &next);
        if (!next.paced && !next.by_clock) {
            self->credit = 0;
            self->credited_at = 0;
        }
        if (next.kind == REST) {
            hl_player_sleep(player, next.rest);
            continue;
        }
        uint64_t serial = player->goal.serial;
        pthread_mutex_unlock(&player->lock);
        hl_played played = make_move(self, &next, serial);
        pthread_mutex_lock(&player->lock);
        report(self, &next, played, serial);
    }
    pthread_mutex_unlock(&player->lock);
    hl_replica_finish_saving(self->replica);
    hl_matcher_fini(&self->matcher);
    free(self);
    return NULL;
}
