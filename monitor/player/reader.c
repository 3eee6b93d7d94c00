/* The thread that reads the source into the spool and the timeline. It keeps the batches that the source offers, and
 * encodes all other events. Not reading is how a lossless program is made to wait. */
#include "monitor/player/forecast.h"
#include "monitor/player/state.h"
#include "monitor/text/text.h"
#include "proto/os/clock.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    BATCH_WORK = 1 << 15,
    PACKETS_A_WORK = 16, /* More than the cheapest groups have. */
    BYTES_A_PACKET = 16, /* As a rule, at the most. */
    WORK_A_LOOK = 128,   /* The clock costs as much as an event, so a stream that runs fast is asked only so often. */
    LEAST_BATCH_PACKETS = HL_PLAYER_LEAD / 4,
    MOST_LEAD = HL_PLAYER_LEAD * 16,
    SEGMENT_BATCHES = 4096,
    SEGMENTS_IN_LIMIT = 64,   /* The past is given up a segment at a time, so one must be a small part of it. */
    BYTES_A_SCOPE_EVENT = 96, /* In the timeline. */
    LARGEST_KEPT = 4 << 20,   /* About the most that a source's batch takes, with that. A small spool cuts its own. */
};
#define MOST_DELAY (8 * HL_MILLISECOND)
#define LEAD_SECONDS 0.02
#define SHED_PERIOD (5 * HL_SECOND)

typedef struct reader {
    hl_player *player;
    hl_source *source;
    hl_encoder *encoder;
    hl_bytes bytes;
    hl_forecast forecast;

    uint64_t may_read_to; /* The position. */
    hl_source_batch kept; /* The open batch, unless the encoder has that. The next five are of it too. */
    uint32_t events;
    uint64_t work, next_look, began;
    size_t scope_events;

    uint64_t segment_work, segment_bytes, segment_batches;
    hl_name_set names;
    /* For each name, `generation` if it has been accessed since the segment or a run began. */
    HL_ARRAY(uint64_t) accessed;
    uint64_t generation;

    uint64_t shed_at;
    size_t warnings;
    bool told_of_past, told_of_disk, told_of_room;
} reader;

static void pass_on_warnings(reader *self) {
    hl_player *player = self->player;
    const hl_past *past = &player->past;
    for (; self->warnings < self->source->warnings.count; self->warnings++)
        hl_player_say(player, HL_WARNING, "%s", self->source->warnings.items[self->warnings]);
    hl_short_text limit = {{0}};
    bool gave_up = !self->told_of_past && hl_spool_describe(past->spool).first > 0;
    bool cramped = !self->told_of_room && past->cramped;
    if (gave_up || cramped)
        limit = hl_bytes_text((double)hl_temp_store_limit(past->temp_store));
    if (gave_up)
        hl_player_say(player, HL_WARNING,
                      "the spool is full (%s), so the oldest past is being given up; --spool keeps more", limit.text);
    if (cramped)
        hl_player_say(player, HL_WARNING,
                      "the spool (%s) has no room for some checkpoints, so seeking is slower or reaches less far back; "
                      "raise --spool",
                      limit.text);
    if (!self->told_of_disk && hl_temp_store_failure(past->temp_store)) {
        self->told_of_disk = true;
        hl_player_say(player, HL_WARNING, "cannot write the spool (%s), so less of the past is kept; see TMPDIR",
                      strerror(hl_temp_store_failure(past->temp_store)));
    }
    self->told_of_past |= gave_up;
    self->told_of_room |= cramped;
}

static void cut_segment_if_due(reader *self) {
    hl_player *player = self->player;
    if (self->segment_work < player->options.interval && self->segment_batches < SEGMENT_BATCHES &&
        self->segment_bytes < hl_temp_store_limit(player->past.temp_store) / SEGMENTS_IN_LIMIT)
        return;
    hl_spool_cut(player->past.spool, &self->source->stream);
    self->segment_work = self->segment_bytes = self->segment_batches = 0;
    self->names = (hl_name_set){0};
    self->generation++;
}

static void cover(hl_player *player) {
    hl_spool_facts facts = hl_spool_describe(player->past.spool);
    hl_timeline_cover(player->timeline, &player->source->stream, facts.start, facts.first ? facts.start_time : 0);
}

/* Needs the lock. The reader is the timeline's only writer, and so may look inside. */
static void pass_on_content(hl_player *player) {
    bool was_paced = hl_player_paces_program(player);
    player->content = player->timeline->content;
    player->in_traced_run = player->timeline->open_runs;
    if (was_paced != hl_player_paces_program(player))
        player->following = was_paced && player->playing && !player->goal.is_set;
    player->run_time = 0;
    for (size_t i = 0; i < player->sums.times.pipelines.count; i++)
        player->run_time +=
            player->sums.times.pipelines.items[i]->warm.sum + player->sums.times.pipelines.items[i]->cold;
}

/* What has been read of the spool counts as resident, and an untraced program is watched for hours. */
static void shed_pages_if_due(reader *self) {
    if (!self->source->live || !hl_content_is_untraced(self->player->content) || hl_now() - self->shed_at < SHED_PERIOD)
        return;
    hl_temp_store_shed(self->player->past.temp_store);
    self->shed_at = hl_now();
}

static void publish(reader *self) {
    hl_player *player = self->player;
    const hl_source *source = self->source;
    bool has_batch = self->events > 0;
    if (has_batch) {
        self->bytes.count = 0;
        if (self->kept.size) {
            hl_spool_keep(player->past.spool, self->kept, self->events, source->stream.packets, &self->names);
        } else {
            hl_encoder_finish(self->encoder, &self->bytes);
            hl_spool_add(player->past.spool, &self->bytes, self->events, source->stream.packets, &self->names);
        }
        self->segment_work += self->work;
        self->segment_bytes += self->kept.bytes ? self->kept.size : self->bytes.count;
        self->segment_bytes += self->scope_events * BYTES_A_SCOPE_EVENT;
        self->segment_batches++;
        self->work = self->next_look = self->scope_events = self->events = 0;
        cut_segment_if_due(self);
        cover(player);
    }
    double share = source->bytes_total ? HL_MIN((double)source->bytes_read / (double)source->bytes_total, 1) : -1;
    const char *ended = hl_stream_note(&source->stream, -1, HL_NOTE_ENDED);
    bool has_sums = hl_sums_publish(&player->sums, false);
    shed_pages_if_due(self);

    pthread_mutex_lock(&player->lock);
    player->lost = source->stream.lost;
    player->read_share = share;
    player->length = source->length;
    player->forecast = hl_forecast_length(&self->forecast, &source->stream, HL_MAX(share, 0));
    snprintf(player->ended, sizeof player->ended, "%s", ended ? ended : "");
    player->drained &= !has_batch;
    pass_on_content(player);
    pass_on_warnings(self);
    if (hl_player_measure(player) || has_batch || has_sums)
        hl_player_announce(player);
    pthread_mutex_unlock(&player->lock);
}

/* Needs the lock. A fast cursor gets a longer lead, or the two threads would do little but wake each other. */
static uint64_t reading_limit(const hl_player *player) {
    if (!hl_player_paces_program(player))
        return UINT64_MAX;
    double lead = player->playing ? player->pace * LEAD_SECONDS : 0;
    return player->furthest + (uint64_t)HL_MIN(HL_MAX(lead, (double)HL_PLAYER_LEAD), (double)MOST_LEAD);
}

static bool make_room(reader *self) {
    hl_past *past = &self->player->past;
    /* Each segment that goes lets some of the timeline go too. */
    while (hl_temp_store_share(past->temp_store) > HL_SHARE_TO_READ) {
        if (!hl_past_give_up(past))
            return false;
        cover(self->player);
    }
    return true;
}

static void wait_for_leave(reader *self) {
    hl_player *player = self->player;
    for (bool waits = true; waits && !player->closing;) {
        uint64_t signals = player->signals;
        bool has_room = make_room(self);
        pthread_mutex_lock(&player->lock);
        /* A cursor that has nothing left to play must be fed, however full the spool is. */
        bool crowded = !has_room && (!player->drained || player->feeding);
        self->may_read_to = reading_limit(player);
        waits = crowded || self->source->stream.packets + LEAST_BATCH_PACKETS > self->may_read_to;
        if (waits != player->held || crowded != player->crowded) {
            player->held = waits;
            player->crowded = crowded;
            hl_player_signal(player);
        }
        pass_on_warnings(self);
        /* Closing is signalled once, perhaps just before `signals` was read. */
        if (waits && signals == player->signals && !player->closing) {
            if (hl_player_measure(player))
                hl_player_announce(player);
            bool settled = player->read_rate.rate == 0 && player->rate.rate == 0;
            hl_player_sleep(player, settled ? 0 : HL_SECOND / 2);
        }
        pthread_mutex_unlock(&player->lock);
    }
}

/* `access` is that packet, and stands for as many as there are `rounds`. */
static inline bool index_accesses(reader *self, const hl_event *access, uint64_t packet, uint32_t rounds,
                                  hl_error *error) {
    hl_forecast_count(&self->forecast, access, rounds);
    if (HL_LIKELY(access->name < self->accessed.capacity && self->accessed.items[access->name] == self->generation))
        return true;
    HL_RESERVE(self->accessed, (size_t)access->name + 1);
    self->accessed.items[access->name] = self->generation;
    hl_name_set_add(&self->names, access->name);
    return hl_timeline_put_access(self->player->timeline, &self->source->stream, access, packet, error);
}

/* A capture that was asked for ends in a traced run, or in a note that says why not. */
static void watch_for_capture(hl_player *player, const hl_stream *stream, const hl_event *event) {
    bool declined = hl_is_note(stream, event, HL_NOTE_DECLINED) && event->text && *event->text;
    if (!declined && (event->kind != HL_BEGIN_PIPELINE || event->count & HL_RUN_UNTRACED))
        return;
    pthread_mutex_lock(&player->lock);
    player->capturing = false;
    if (declined) {
        const char *last_line = strrchr(event->text, '\n');
        hl_player_say(player, HL_WARNING, "%s", last_line ? last_line + 1 : event->text);
    }
    pthread_mutex_unlock(&player->lock);
}

static bool index_event(reader *self, const hl_event *event, hl_error *error) {
    const hl_stream *stream = &self->source->stream;
    if (hl_is_access(event->kind))
        return index_accesses(self, event, stream->packets - 1, 1, error);
    if (event->kind == HL_SPAN_GROUP) {
        const hl_span_group *group = event->group;
        for (uint32_t s = 0; s < group->span_count; s++)
            if (!index_accesses(self, &group->spans[s].first, stream->packets - event->count + s, group->rounds, error))
                return false;
        return true;
    }
    hl_player *player = self->player;
    hl_forecast_put(&self->forecast, stream, event);
    self->generation += event->kind == HL_BEGIN_PIPELINE;
    self->scope_events++;
    watch_for_capture(player, stream, event);
    hl_layout_tags_put(&player->layout_tags, stream, event);
    uint64_t segment = event->kind == HL_CODE ? hl_spool_describe(player->past.spool).last : 0;
    hl_attribution at = hl_sums_put(&player->sums, stream, event, segment);
    return hl_timeline_put(player->timeline, stream, event, &player->sums.times, at, error);
}

static bool is_due(reader *self, uint64_t most_work, uint64_t most_bytes) {
    if (self->work >= most_work || self->source->stream.packets >= self->source->groups_until)
        return true;
    if (self->work < self->next_look)
        return false;
    if (!self->next_look)
        self->began = hl_now();
    self->next_look = self->work + (self->work < WORK_A_LOOK ? 1 : WORK_A_LOOK);
    return hl_encoder_size(self->encoder) + self->scope_events * BYTES_A_SCOPE_EVENT > most_bytes ||
           (self->source->follows && hl_now() - self->began > MOST_DELAY);
}

static hl_next read_batch(reader *self, hl_error *error) {
    hl_source *source = self->source;
    uint64_t most_work = HL_MIN(BATCH_WORK, self->player->options.interval / 2 + 1);
    uint64_t most_bytes = hl_temp_store_limit(self->player->past.temp_store) / SEGMENTS_IN_LIMIT;
    uint64_t most_packets = HL_MIN(most_work * PACKETS_A_WORK, most_bytes / BYTES_A_PACKET);
    source->keeps_batches = most_bytes >= LARGEST_KEPT;
    self->kept = source->batch;
    bool encodes = !self->kept.size;
    source->groups_until = encodes ? HL_MIN(source->stream.packets + most_packets, self->may_read_to) : UINT64_MAX;
    hl_next next;
    for (const hl_event *event; (next = source->next(source, &event, error)) == HL_NEXT_EVENT;) {
        if (encodes)
            hl_encoder_put(self->encoder, &source->stream, event);
        self->work += hl_event_work(event);
        self->events += hl_event_count(event);
        if (!index_event(self, event, error))
            return HL_NEXT_ERROR;
        if (encodes && is_due(self, most_work, most_bytes))
            break;
    }
    return next;
}

void *hl_reader_run(void *context) {
    hl_player *player = context;
    reader self = {player, player->source, hl_encoder_new(), .generation = 1};
    hl_error error;
    hl_next next = HL_NEXT_IDLE;
    while (next != HL_NEXT_END && next != HL_NEXT_ERROR) {
        wait_for_leave(&self);
        next = player->closing ? HL_NEXT_END : read_batch(&self, &error);
        publish(&self);
    }
    hl_times_end(&player->sums.times, &player->source->stream);
    player->sums.changed = true;
    hl_sums_publish(&player->sums, true);
    /* A file is worth more whole than quick to seek in; a program's newest events matter most. */
    player->past.growing = player->source->live;

    pthread_mutex_lock(&player->lock);
    if (next == HL_NEXT_ERROR)
        hl_player_fail(player, &error);
    player->complete = next == HL_NEXT_END && player->source->complete;
    player->reading = player->held = player->crowded = false;
    hl_player_announce(player);
    /* The other threads may yet give up some past, or find no room. */
    while (!player->closing) {
        cover(player);
        pass_on_warnings(&self);
        hl_player_sleep(player, 0);
    }
    pthread_mutex_unlock(&player->lock);

    hl_encoder_free(self.encoder);
    hl_forecast_fini(&self.forecast);
    free(self.bytes.items);
    free(self.accessed.items);
    return NULL;
}
