/* HalideTraceViz's tags in all that has been read, wherever the cursor is. Each is kept once, however many runs repeat
 * it. The reader's thread adds to them. */
#pragma once

#include "monitor/player/player.h"

#include <pthread.h>

typedef struct hl_layout_tag {
    uint32_t pipeline, name; /* As an hl_func's pipeline_id and name_id. */
    char *func, *text;
} hl_layout_tag;

typedef struct hl_layout_tags {
    pthread_mutex_t lock;
    HL_ARRAY(hl_layout_tag) all;
    hl_map seen;
} hl_layout_tags;

void hl_layout_tags_init(hl_layout_tags *tags);
void hl_layout_tags_fini(hl_layout_tags *tags);
/* Takes any event. */
void hl_layout_tags_put(hl_layout_tags *tags, const hl_stream *stream, const hl_event *event);

/* It only rises. */
size_t hl_player_layout_tag_count(hl_player *player);
/* Its texts are good until the player is closed. */
hl_layout_tag hl_player_layout_tag(hl_player *player, size_t index);
