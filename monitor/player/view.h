/* The view: what hl_player_look gives. It is a copy of the cursor's model and stream as they were when it last
 * published them, and shares the model's planes (save.h). While a frame holds the view, the cursor plays on, and what
 * it publishes waits for hl_player_release. */
#pragma once

#include "monitor/player/player.h"
#include "monitor/player/replica.h"

#include <pthread.h>

typedef struct hl_view_update hl_view_update;

typedef struct hl_player_view {
    pthread_mutex_t lock; /* Held while the view changes. */
    atomic_bool held;
    atomic_bool seen;   /* It has been looked at since the last update was published. */
    atomic_bool behind; /* It is held, and updates are waiting. */
    HL_ARRAY(hl_view_update *) waiting;
    hl_view_update *latest; /* That was applied. */
    hl_model model;
    hl_stream stream;
    /* It reads nothing, but keeps the checkpoints that the view and the waiting updates borrow from. */
    hl_spool_reader *pin;
} hl_player_view;

/* It must not move after this, and must be published to before it is looked at. */
void hl_view_init(hl_player_view *view, hl_past *past);
void hl_view_fini(hl_player_view *view);
/* From the cursor's thread, without the player's lock. */
void hl_view_publish(hl_player *player, hl_replica *replica, uint64_t jumps);
