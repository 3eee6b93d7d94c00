#include "monitor/player/state.h"
#include "proto/recording/snapshot.h"

#include <stdlib.h>

struct hl_view_update {
    hl_bytes model, snapshot;
    uint64_t segment, jumps;
    bool has_event;
    hl_event event; /* It owns what it points at, but for its scope. */
    int64_t slot;   /* Of that, if it is open; else -1. */
};

static void *copy_of(const void *bytes, size_t size) {
    return bytes ? hl_memdup(bytes, size) : NULL;
}

/* Of a group, it takes the last access. */
static void copy_event(hl_view_update *update, const hl_event *from) {
    hl_event *event = &update->event;
    int32_t *room = NULL;
    if (from->kind == HL_SPAN_GROUP) {
        uint32_t last = from->group->span_count - 1;
        room = hl_alloc(hl_access_coord_count(&from->group->spans[last].first), sizeof *room);
        hl_span_access(from->group, last, from->group->rounds - 1, event, room);
    } else {
        *event = *from;
    }
    bool is_access = hl_is_access(event->kind);
    event->coords =
        copy_of(event->coords, (is_access ? hl_access_coord_count(event) : event->coord_count) * sizeof *room);
    event->strides = copy_of(event->strides, event->dims * sizeof *room);
    event->value = copy_of(event->value, hl_access_value_bytes(event));
    event->text = event->text ? hl_strdup(event->text) : NULL;
    update->slot = from->scope && !hl_is_end(from->kind) ? (int64_t)from->scope->slot : -1;
    free(room);
}

static void free_update(hl_view_update *update) {
    if (!update)
        return;
    free((void *)update->event.coords);
    free((void *)update->event.strides);
    free((void *)update->event.value);
    free((void *)update->event.text);
    free(update);
}

void hl_view_init(hl_player_view *view, hl_past *past) {
    pthread_mutex_init(&view->lock, NULL);
    hl_model_init(&view->model, past->model_options);
    hl_stream_init(&view->stream);
    view->pin = hl_spool_reader_new(past->spool);
}

void hl_view_fini(hl_player_view *view) {
    free_update(view->latest);
    free(view->waiting.items);
    hl_model_fini(&view->model);
    hl_stream_fini(&view->stream);
    hl_spool_reader_free(view->pin);
    pthread_mutex_destroy(&view->lock);
}

static void apply(hl_player_view *view, hl_view_update *update) {
    hl_model_update(&view->model, update->model.items);
    hl_error ours; /* These bytes were written by this process. */
    hl_snapshot_read(&view->stream, update->snapshot.items, update->snapshot.count, &ours);
    update->event.scope = update->slot >= 0 ? view->stream.slots.items[update->slot] : NULL;
    free(update->model.items);
    free(update->snapshot.items);
    free_update(view->latest);
    view->latest = update;
}

/* Applies what is waiting, unless the view is held, and releases the view's lock. */
static void catch_up(hl_player *player) {
    hl_player_view *view = &player->view;
    bool changes = !view->held && view->waiting.count, unpins = false;
    if (changes) {
        for (size_t i = 0; i < view->waiting.count; i++)
            apply(view, view->waiting.items[i]);
        view->waiting.count = 0;
        player->position = view->stream.packets;
        player->time = view->stream.time;
        unpins = view->latest->segment != view->pin->segment;
        if (unpins && !hl_spool_reader_seek(view->pin, view->latest->segment))
            hl_spool_reader_release(view->pin);
    }
    view->behind = view->waiting.count > 0;
    pthread_mutex_unlock(&view->lock);
    if (!changes)
        return;
    pthread_mutex_lock(&player->lock);
    hl_player_redraw(player);
    if (unpins)
        hl_player_signal(player);
    pthread_mutex_unlock(&player->lock);
}

void hl_view_publish(hl_player *player, hl_replica *replica, uint64_t jumps) {
    hl_player_view *view = &player->view;
    hl_view_update *update = hl_alloc(1, sizeof *update);
    *update = (hl_view_update){
        .segment = replica->spool_reader->segment, .jumps = jumps, .has_event = replica->event, .slot = -1};
    hl_model_publish(&replica->model, &update->model);
    hl_snapshot_write(&replica->spool_reader->stream, NULL, &update->snapshot);
    if (replica->event)
        copy_event(update, replica->event);

    pthread_mutex_lock(&view->lock);
    if (update->segment < view->pin->segment)
        hl_spool_reader_seek(view->pin, update->segment);
    HL_PUSH(view->waiting, update);
    view->seen = false;
    catch_up(player);
}

hl_look hl_player_look(hl_player *player) {
    hl_player_view *view = &player->view;
    pthread_mutex_lock(&view->lock);
    view->held = view->seen = true;
    pthread_mutex_unlock(&view->lock);
    const hl_view_update *latest = view->latest;
    return (hl_look){&view->model, &view->stream, latest->has_event ? &latest->event : NULL, latest->jumps};
}

void hl_player_release(hl_player *player) {
    pthread_mutex_lock(&player->view.lock);
    player->view.held = false;
    catch_up(player);
}
