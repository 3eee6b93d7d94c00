/* The thread that writes checkpoints ahead of a cursor that is paused or slow, so that a seek forwards is as quick as
 * one backwards. It rests while the cursor is at the newest checkpoint and going at full speed: then no event is
 * applied twice. */
#include "monitor/player/state.h"

/* Plays from the start of one segment to that of another. */
static bool write_next(hl_player *player, hl_replica *replica, uint64_t from, uint64_t to) {
    /* The cursor tells of an event that the model refuses, when it gets there. */
    hl_error error;
    if (!hl_replica_restore(replica, from))
        return true;
    bool ok = true;
    while (ok && (hl_replica_peek(replica) == HL_AHEAD_EVENT || replica->spool_reader->segment + 1 < to))
        ok = !player->closing && hl_replica_play(replica, &(hl_stop){.position = UINT64_MAX}, &error) == HL_PLAYED_SOME;
    ok = ok && hl_past_checkpoint(&player->past, &replica->model, to, false) != HL_NONE;
    hl_spool_reader_release(replica->spool_reader);
    return ok;
}

void *hl_checkpointer_run(void *context) {
    hl_thread_give_way();
    hl_player *player = context;
    hl_replica replica;
    hl_replica_init(&replica, &player->past);
    hl_spool_facts failed = {.frontier = HL_NONE};
    pthread_mutex_lock(&player->lock);
    while (!player->closing) {
        hl_spool_facts facts = hl_spool_describe(player->past.spool);
        uint64_t due = player->past.due;
        bool hopeless = facts.frontier == failed.frontier && facts.first == failed.first;
        bool wanted = facts.frontier >= facts.first && due <= facts.last && !hopeless && !player->leading;
        if (wanted != player->checkpointing) {
            player->checkpointing = wanted;
            hl_player_announce(player);
        }
        if (!wanted) {
            hl_player_sleep(player, 0);
            continue;
        }
        pthread_mutex_unlock(&player->lock);
        if (!write_next(player, &replica, facts.frontier, due))
            failed = (hl_spool_facts){.frontier = facts.frontier, .first = hl_spool_describe(player->past.spool).first};
        pthread_mutex_lock(&player->lock);
        hl_player_announce(player);
    }
    pthread_mutex_unlock(&player->lock);
    hl_replica_fini(&replica);
    return NULL;
}
