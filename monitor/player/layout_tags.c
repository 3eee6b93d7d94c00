#include "monitor/player/layout_tags.h"

#include "monitor/pipeline/viz/tags.h"
#include "monitor/player/state.h"

#include <stdlib.h>

/* Only a program that compiles pipelines without end has more. Those of its first ones are kept. */
enum { MOST_TAGS = 1 << 14 };

void hl_layout_tags_init(hl_layout_tags *tags) {
    *tags = (hl_layout_tags){.lock = PTHREAD_MUTEX_INITIALIZER};
}

void hl_layout_tags_fini(hl_layout_tags *tags) {
    for (size_t i = 0; i < tags->all.count; i++) {
        free(tags->all.items[i].func);
        free(tags->all.items[i].text);
    }
    free(tags->all.items);
    hl_map_fini(&tags->seen);
}

void hl_layout_tags_put(hl_layout_tags *tags, const hl_stream *stream, const hl_event *event) {
    if (event->kind != HL_TAG || !event->text || !(hl_viz_is_func_tag(event->text) || hl_viz_is_frame_tag(event->text)))
        return;
    uint32_t pipeline = hl_scope_pipeline(event->scope);
    uint64_t key = hl_mix((uint64_t)pipeline << 32 | event->name) + hl_hash(event->text, strlen(event->text));
    if (hl_map_get(&tags->seen, key) || tags->all.count == MOST_TAGS)
        return;
    hl_map_set(&tags->seen, key, 1);
    pthread_mutex_lock(&tags->lock);
    HL_PUSH(tags->all, (hl_layout_tag){pipeline, event->name, hl_strdup(hl_stream_name(stream, event->name)),
                                       hl_strdup(event->text)});
    pthread_mutex_unlock(&tags->lock);
}

size_t hl_player_layout_tag_count(hl_player *player) {
    pthread_mutex_lock(&player->layout_tags.lock);
    size_t count = player->layout_tags.all.count;
    pthread_mutex_unlock(&player->layout_tags.lock);
    return count;
}

hl_layout_tag hl_player_layout_tag(hl_player *player, size_t index) {
    pthread_mutex_lock(&player->layout_tags.lock);
    hl_layout_tag tag = player->layout_tags.all.items[index];
    pthread_mutex_unlock(&player->layout_tags.lock);
    return tag;
}
