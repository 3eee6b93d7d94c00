/* Plays the spool into a sink, on a thread of its own: a save, or an analysis of what has been seen. */
#include "monitor/player/state.h"
#include "monitor/text/text.h"
#include "proto/recording/recording.h"

#include <stdlib.h>

struct hl_feed {
    hl_player *player;
    pthread_t thread;
    hl_sink *sink;
    hl_spool_reader *spool_reader;
    char *path; /* Of a save, which is finished even if the player closes. */
    uint64_t start, end;
    atomic_bool done;
};

static void show_progress(struct hl_feed *feed) {
    hl_player *player = feed->player;
    pthread_mutex_lock(&player->lock);
    if (feed->path || !player->saving)
        player->feed_share =
            (double)(feed->spool_reader->stream.packets - feed->start) / (double)(feed->end - feed->start + 1);
    hl_player_announce(player);
    pthread_mutex_unlock(&player->lock);
}

/* It goes on to the end of a batch: a sink must be left with the stream just after its last event. */
static bool pour(struct hl_feed *feed, hl_error *error) {
    hl_spool_reader *spool_reader = feed->spool_reader;
    while (spool_reader->stream.packets <= feed->end && hl_spool_reader_peek(spool_reader) != HL_AHEAD_NOTHING) {
        if (feed->player->closing && !feed->path)
            break;
        do {
            if (!hl_spool_reader_next(spool_reader, UINT64_MAX, error) ||
                !feed->sink->put(feed->sink, &spool_reader->stream, spool_reader->event, error))
                return false;
        } while (spool_reader->left);
        show_progress(feed);
    }
    return true;
}

/* A save of all that there was must not pass for whole if its source was not. */
static bool pass_on_flaws(struct hl_feed *feed, hl_error *error) {
    hl_player *player = feed->player;
    pthread_mutex_lock(&player->lock);
    bool flawed = !player->reading && !player->complete && !player->closing;
    pthread_mutex_unlock(&player->lock);
    return !flawed || !feed->path || feed->spool_reader->stream.packets == feed->start ||
           hl_sink_put_trouble(feed->sink, &feed->spool_reader->stream,
                               "what it was saved from was cut short or damaged", error);
}

static void *run(void *context) {
    struct hl_feed *feed = context;
    hl_player *player = feed->player;
    hl_error error, later;
    hl_spool_reader *from = feed->spool_reader;
    bool gave_up = from->segment > 0;
    bool poured = hl_sums_restate_codes(&player->sums, from->segment, &from->stream, feed->sink, &error) &&
                  pour(feed, &error) && pass_on_flaws(feed, &error);
    bool done = feed->sink->close(feed->sink, poured ? &error : &later) && poured;
    uint64_t packets = feed->spool_reader->stream.packets - feed->start;
    hl_spool_reader_free(feed->spool_reader);

    pthread_mutex_lock(&player->lock);
    if (!done)
        hl_player_say(player, HL_FAILURE, "%s%s", feed->path ? "the recording is incomplete: " : "", error.message);
    else if (feed->path && hl_content_is_untraced(player->content))
        hl_player_say(player, HL_NEWS, "saved the recording to %s%s", feed->path,
                      gave_up ? "; its oldest part had been given up" : "");
    else if (feed->path && !packets)
        hl_player_say(player, HL_WARNING, "there are no packets to save yet");
    else if (feed->path)
        hl_player_say(player, HL_NEWS, "saved %s packets to %s%s", hl_count_text(packets).text, feed->path,
                      feed->start ? "; earlier ones had been given up" : "");
    player->feeding--;
    player->saving &= !feed->path;
    feed->done = true;
    hl_player_announce(player);
    pthread_mutex_unlock(&player->lock);
    return NULL;
}

/* All of them, or those that are done. */
static void join_feeds(hl_player *player, bool all) {
    size_t kept = 0;
    for (size_t i = 0; i < player->feeds.count; i++) {
        struct hl_feed *feed = player->feeds.items[i];
        if (!all && !feed->done) {
            player->feeds.items[kept++] = feed;
            continue;
        }
        pthread_join(feed->thread, NULL);
        free(feed->path);
        free(feed);
    }
    player->feeds.count = kept;
}

void hl_feed_finish(hl_player *player) {
    join_feeds(player, true);
    free((void *)player->feeds.items);
}

static bool is_free(hl_player *player, hl_error *error) {
    pthread_mutex_lock(&player->lock);
    bool saving = player->saving;
    pthread_mutex_unlock(&player->lock);
    return !saving || hl_fail(error, "the trace is still being saved; try again when that is done");
}

/* One that begins, or that could not after all. */
static void count_feed(hl_player *player, bool is_save, bool begins) {
    pthread_mutex_lock(&player->lock);
    player->feeding += begins ? 1 : SIZE_MAX;
    if (is_save)
        player->saving = begins;
    if (is_save || !player->saving)
        player->feed_share = 0;
    hl_player_announce(player);
    pthread_mutex_unlock(&player->lock);
}

static bool start(hl_player *player, hl_sink *sink, const char *path, hl_error *error) {
    join_feeds(player, false);
    struct hl_feed *feed = hl_alloc(1, sizeof *feed);
    *feed = (struct hl_feed){player, .sink = sink, .spool_reader = hl_spool_reader_new(player->past.spool)};
    feed->path = path ? hl_strdup(path) : NULL;
    hl_spool_facts facts;
    do
        facts = hl_spool_describe(player->past.spool);
    while (!hl_spool_reader_seek(feed->spool_reader, facts.first));
    feed->start = facts.start;
    feed->end = facts.newest;
    count_feed(player, path, true);
    if (hl_thread_start(&feed->thread, "hlive-feed", run, feed, error)) {
        HL_PUSH(player->feeds, feed);
        return true;
    }
    hl_error ignored;
    sink->close(sink, &ignored);
    hl_spool_reader_free(feed->spool_reader);
    free(feed->path);
    free(feed);
    count_feed(player, path, false);
    return false;
}

bool hl_player_feed(hl_player *player, hl_sink *sink, hl_error *error) {
    return start(player, sink, NULL, error);
}

bool hl_player_save(hl_player *player, const char *path, hl_error *error) {
    /* Where the old file cannot be renamed, it would be emptied before it had been read. */
    if (hl_spool_uses_file(player->past.spool, path))
        return hl_fail(error, "%s is the recording that is open; name another file", path);
    hl_sink *sink =
        is_free(player, error) ? hl_recording_open(path, &(hl_recording_options){.small = true}, error) : NULL;
    return sink && start(player, sink, path, error);
}
