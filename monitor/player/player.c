/* The player's life, and what it tells of itself. */
#include "monitor/player/state.h"

#include <math.h>
#include <stdlib.h>

/* The work in a segment. The planes that it writes should fit the processor's cache, since its checkpoint reads them
 * again. In a shorter one, most tiles would be left half written, and saved twice. */
enum { DEFAULT_INTERVAL = 150000 };
#define LIVE_SPOOL (UINT64_C(4) << 30)
#define FILE_SPOOL (UINT64_C(32) << 30)

static void init_locks(hl_player *player) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&player->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&player->lock, NULL);
}

static bool start_threads(hl_player *player, hl_error *error) {
    static const struct {
        const char *name;
        void *(*run)(void *);
    } threads[HL_COUNT(player->threads)] = {{"hlive-cursor", hl_cursor_run},
                                            {"hlive-reader", hl_reader_run},
                                            {"hlive-checkpointer", hl_checkpointer_run},
                                            {"hlive-query", hl_query_run}};
    for (size_t i = 0; i < HL_COUNT(threads); i++) {
        if (!hl_thread_start(&player->threads[i], threads[i].name, threads[i].run, player, error))
            return false;
        player->thread_count++;
    }
    return true;
}

hl_player *hl_player_open(hl_source *source, const hl_player_options *options, hl_error *error) {
    hl_player *player = hl_alloc(1, sizeof *player);
    uint64_t limit = options->spool ? options->spool : source->live ? LIVE_SPOOL : FILE_SPOOL;
    uint64_t most = options->spool ? options->spool : FILE_SPOOL;
    if (!hl_past_init(&player->past, &source->stream, limit, most, options->memory, error)) {
        source->close(source);
        free(player);
        return NULL;
    }
    player->source = source;
    player->options = *options;
    player->options.interval = options->interval ? options->interval : DEFAULT_INTERVAL;
    player->timeline = hl_timeline_new(player->past.temp_store);
    player->query = hl_query_new();
    hl_sums_init(&player->sums);
    hl_layout_tags_init(&player->layout_tags);
    player->reading = true;
    player->read_share = -1;
    player->speed = options->speed;
    player->clock_speed = isinf(options->speed) ? INFINITY : 0;
    player->playing = !options->paused;
    player->leading = player->playing && isinf(options->speed);
    player->following = source->live && !source->lossless;
    init_locks(player);
    hl_replica_init(&player->cursor, &player->past);
    hl_replica_restore(&player->cursor, 0);
    hl_view_init(&player->view, &player->past);
    hl_view_publish(player, &player->cursor, 0);
    player->reached = player->furthest = player->position;
    if (start_threads(player, error))
        return player;
    hl_player_close(player);
    return NULL;
}

void hl_player_close(hl_player *player) {
    if (!player)
        return;
    pthread_mutex_lock(&player->lock);
    player->closing = true;
    hl_player_signal(player);
    pthread_mutex_unlock(&player->lock);
    for (size_t i = 0; i < player->thread_count; i++)
        pthread_join(player->threads[i], NULL);
    player->source->close(player->source);
    hl_feed_finish(player);

    hl_replica_fini(&player->cursor);
    hl_view_fini(&player->view);
    hl_query_free(player->query);
    hl_timeline_free(player->timeline);
    hl_sums_fini(&player->sums);
    hl_layout_tags_fini(&player->layout_tags);
    hl_past_fini(&player->past);
    for (size_t i = 0; i < player->messages.count; i++)
        free((char *)player->messages.items[i].text);
    free(player->messages.items);
    free(player->breaks.items);
    pthread_cond_destroy(&player->changed);
    pthread_mutex_destroy(&player->lock);
    free(player);
}

hl_timeline *hl_player_timeline(hl_player *player) {
    return player->timeline;
}

const hl_times *hl_player_times(hl_player *player) {
    return hl_sums_latest(&player->sums);
}

uint64_t hl_player_length(const hl_player *player) {
    uint64_t newest = hl_spool_describe(player->past.spool).newest;
    return player->reading ? HL_MAX(player->length, newest) : newest;
}

static hl_player_state state_of(const hl_player *player) {
    bool behind = player->view.behind;
    if (player->goal.is_set || (behind && !player->playing))
        return HL_PLAYER_SEEKING;
    if (player->has_hit)
        return HL_PLAYER_BREAK;
    if (player->drained && !player->reading && !player->unpublished && !behind)
        return HL_PLAYER_ENDED;
    if (!player->playing)
        return HL_PLAYER_PAUSED;
    return player->drained ? HL_PLAYER_WAITING : HL_PLAYER_PLAYING;
}

/* Reading and writing checkpoints count half each. */
static double progress_of(const hl_player *player, const hl_spool_facts *facts) {
    if (player->source->live || (player->reading && player->read_share < 0))
        return -1;
    double read = player->reading ? player->read_share : 1;
    double indexed = player->checkpointing ? (double)facts->frontier / (double)HL_MAX(facts->last, 1) : 1;
    return read * (1 + indexed) / 2;
}

static bool is_in_traced_run(const hl_player *player, uint64_t position) {
    if (!position)
        return false;
    hl_traced_stretch run = hl_timeline_traced(player->timeline, position - 1);
    bool has_left = player->moment || player->following;
    return run.begin < position && (position <= run.end || !has_left);
}

hl_player_status hl_player_get_status(hl_player *player) {
    const hl_source *source = player->source;
    pthread_mutex_lock(&player->lock);
    hl_spool_facts facts = hl_spool_describe(player->past.spool);
    uint64_t position = player->position, length = hl_player_length(player);
    hl_player_status status = {
        .state = state_of(player),
        .changes = player->changes,
        .playing = player->playing,
        .speed = player->speed,
        .pace = player->pace,
        .rate = player->playing ? player->rate.rate : 0,
        .read_rate = player->reading ? player->read_rate.rate : 0,
        .position = position,
        .target = player->goal.is_set ? HL_MIN(player->goal.position, length) : position,
        .oldest = player->detached ? facts.oldest : HL_MIN(facts.oldest, position),
        .newest = facts.newest,
        .length = length,
        .time = player->moment ? player->moment : player->time,
        .sampled = player->content.sampled,
        .untraced = hl_content_is_untraced(player->content),
        .in_traced_run = is_in_traced_run(player, position),
        .following = player->following,
        .clock_speed = player->clock_speed,
        .clock_pace = player->clock_pace,
        .capturing = player->capturing && player->reading,
        .can_capture = source->capture_next_run && player->reading,
        .lost = player->lost,
        .label = source->label,
        .live = source->live,
        .lossless = source->lossless,
        .can_filter = source->set_filter && player->reading,
        .reading = player->reading,
        .progress = progress_of(player, &facts),
        .complete = player->complete,
        .spool_bytes = hl_temp_store_used(player->past.temp_store),
        .spool_limit = hl_temp_store_limit(player->past.temp_store),
        .saving = player->feeding > 0,
        .analysing = player->feeding && !player->saving,
        .save_progress = player->feed_share,
        .message_count = player->messages.count,
        .error = player->error,
    };
    memcpy(status.ended, player->ended, sizeof status.ended);
    player->woken = false;
    pthread_mutex_unlock(&player->lock);
    return status;
}

hl_player_notice hl_player_message(hl_player *player, size_t index) {
    pthread_mutex_lock(&player->lock);
    hl_player_notice message = player->messages.items[index];
    pthread_mutex_unlock(&player->lock);
    return message;
}

bool hl_player_set_filter(hl_player *player, const char *const *funcs, size_t func_count, const char *region,
                          hl_error *error) {
    if (!player->source->set_filter)
        return hl_fail(error, "only a running program's filter can be changed");
    return player->source->set_filter(player->source, funcs, func_count, region, error);
}

static bool wait_until(hl_player *player, bool (*is_done)(const hl_player *), hl_error *error) {
    pthread_mutex_lock(&player->lock);
    while (!is_done(player))
        hl_player_sleep(player, 0);
    bool ok = !player->error || hl_fail(error, "%s", player->error);
    pthread_mutex_unlock(&player->lock);
    return ok;
}

static bool has_read(const hl_player *player) {
    return !player->reading || (player->held && !player->checkpointing);
}

static bool is_at_rest(const hl_player *player) {
    /* With the cursor at the last packet, it has yet to apply what follows that. */
    bool unfinished = !player->reading && !player->drained && !player->detached && !player->moment &&
                      player->position == hl_spool_describe(player->past.spool).newest;
    return !player->playing && !player->goal.is_set && !player->moving && !player->unpublished && !unfinished &&
           !player->feeding && !hl_query_is_busy(player);
}

bool hl_player_wait_read(hl_player *player, hl_error *error) {
    return wait_until(player, has_read, error);
}

bool hl_player_wait(hl_player *player, hl_error *error) {
    return wait_until(player, is_at_rest, error);
}
