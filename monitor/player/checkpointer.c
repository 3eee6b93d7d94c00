/* The thread that writes checkpoints ahead of a cursor that is paused or slow, so that a seek forwards is as quick as
 * one backwards. It rests while the cursor is at the newest checkpoint and going at full speed: then no event is
 * applied twice. It starts each segment from the checkpoint that it has just written, so it holds little memory. */
#include "monitor/player/state.h"

static bool checkpoint_segment(hl_player *player, hl_replica *replica, uint64_t segment) {
    /* The cursor tells of an event that the model refuses, when it gets there. */
    hl_error error;
    if (!hl_replica_restore(replica, segment))
        return true;
    bool played = true;
    while (played && !player->closing && hl_replica_peek(replica) == HL_AHEAD_EVENT)
        played = hl_replica_play(replica, &(hl_stop){.position = UINT64_MAX}, &error) == HL_PLAYED_SOME;
    bool written =
        played && !player->closing && hl_past_checkpoint(&player->past, &replica->model, segment + 1, false) != HL_NONE;
    hl_spool_reader_release(replica->spool_reader);
    return written;
}

void *hl_checkpointer_run(void *context) {
    hl_player *player = context;
    hl_replica replica;
    hl_replica_init(&replica, &player->past);
    hl_spool_facts failed = {.frontier = HL_NONE};
    pthread_mutex_lock(&player->lock);
    while (!player->closing) {
        hl_spool_facts facts = hl_spool_describe(player->past.spool);
        bool hopeless = facts.frontier == failed.frontier && facts.first == failed.first;
        bool wanted = facts.frontier >= facts.first && facts.frontier < facts.last && !hopeless && !player->leading;
        if (wanted != player->checkpointing) {
            player->checkpointing = wanted;
            hl_player_announce(player);
        }
        if (!wanted) {
            hl_player_sleep(player, 0);
            continue;
        }
        pthread_mutex_unlock(&player->lock);
        if (!checkpoint_segment(player, &replica, facts.frontier))
            failed = hl_spool_describe(player->past.spool);
        pthread_mutex_lock(&player->lock);
        hl_player_announce(player);
    }
    pthread_mutex_unlock(&player->lock);
    hl_replica_fini(&replica);
    return NULL;
}
