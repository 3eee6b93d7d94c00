#include "proto/trace/hltrace_nest.h"

#include <stdlib.h>
#include <string.h>

/* Failed runs pile up, and a packet with no parent does not belong to one that is older than so many others. */
enum { RUNS_KEPT = 64 };

void hl_nest_init(hl_nest *nest, hl_stream *stream) {
    *nest = (hl_nest){.stream = stream, .epoch = 1};
}

void hl_nest_fini(hl_nest *nest) {
    for (size_t i = 0; i < nest->nodes.capacity; i++)
        hl_stacks_free(nest->nodes.items[i].stacks);
    for (size_t i = 0; i < nest->reopening.count; i++)
        free(nest->reopening.items[i].coords);
    free(nest->reopened.coords);
    free(nest->nodes.items);
    free(nest->runs.items);
    free(nest->reopening.items);
    hl_map_fini(&nest->by_id);
}

static const hl_scope *find(const hl_nest *nest, int32_t id) {
    uint64_t found = hl_map_get(&nest->by_id, (uint32_t)id);
    return found ? nest->stream->slots.items[found - 1] : NULL;
}

static bool has_tag_for(const hl_scope *run, uint32_t name) {
    for (size_t i = 0; i < run->tags.count; i++)
        if (run->tags.items[i].name == name)
            return true;
    return false;
}

/* Where realizations are not traced the parent is 0, and only the tags tell one run's Funcs from another's. */
static const hl_scope *likely_run(const hl_nest *nest, hl_event *event) {
    const hl_scope *newest = nest->runs.count ? nest->runs.items[nest->runs.count - 1] : NULL, *tagged = NULL;
    size_t matches = 0;
    if (nest->runs.count < 2)
        return newest;
    for (size_t i = 0; i < nest->runs.count; i++) {
        if (has_tag_for(nest->runs.items[i], event->name)) {
            tagged = nest->runs.items[i];
            matches++;
        }
    }
    if (matches != 1)
        event->flags |= HL_GUESSED;
    return tagged ? tagged : newest;
}

static hl_stacks *stacks_of(const hl_nest *nest, const hl_scope *scope) {
    return scope && scope->run ? nest->nodes.items[scope->run->slot].stacks : NULL;
}

static void note_activity(hl_nest *nest, const hl_scope *scope) {
    if (scope && scope->run)
        nest->nodes.items[scope->run->slot].active = nest->stream->packets;
}

static const hl_scope *parent_of(hl_nest *nest, hl_event *event) {
    const hl_scope *parent = find(nest, event->parent);
    /* Only once ids have wrapped can a scope be 0, and a pipeline's 0 never means it. */
    if (event->kind == HL_BEGIN_PIPELINE)
        return event->parent ? parent : NULL;
    parent = parent ? parent : likely_run(nest, event);
    note_activity(nest, parent);
    return parent;
}

void hl_nest_place(hl_nest *nest, int layout, hl_event *access) {
    access->flags = 0;
    access->scope = parent_of(nest, access);
    hl_stacks *stacks = layout == 28 ? stacks_of(nest, access->scope) : NULL;
    if (stacks && hl_stacks_place_access(stacks, access))
        nest->epoch++;
    access->thread = access->scope ? access->scope->thread : 0;
}

bool hl_nest_is_settled(const hl_nest *nest, uint32_t name, int32_t parent) {
    const hl_scope *scope = find(nest, parent);
    scope = scope ? scope : likely_run(nest, &(hl_event){.name = name});
    return !stacks_of(nest, scope) || hl_stacks_are_settled(stacks_of(nest, scope), name, scope);
}

static bool open_scope(hl_nest *nest, int layout, hl_event *event, hl_error *error) {
    const hl_scope *hidden = find(nest, event->id);
    if (!hl_stream_apply(nest->stream, event, error))
        return false;
    const hl_scope *scope = event->scope;
    HL_RESERVE(nest->nodes, (size_t)scope->slot + 1);
    nest->nodes.items[scope->slot] = (hl_nest_node){
        .hidden_slot = hidden ? hidden->slot : 0,
        .hidden_serial = hidden ? hidden->serial : 0,
        .stacks = layout == 28 && scope->run == scope ? hl_stacks_new() : NULL,
        .active = scope->packet,
    };
    hl_map_set(&nest->by_id, (uint32_t)scope->id, (uint64_t)scope->slot + 1);
    if (stacks_of(nest, scope))
        hl_stacks_opened(stacks_of(nest, scope), event);
    if (scope->run == scope) {
        if (nest->runs.count == RUNS_KEPT)
            memmove(nest->runs.items, nest->runs.items + 1, --nest->runs.count * sizeof *nest->runs.items);
        HL_PUSH(nest->runs, scope);
    }
    return true;
}

static void forget(hl_nest *nest, const hl_scope *scope) {
    hl_nest_node *node = &nest->nodes.items[scope->slot];
    if (hl_map_get(&nest->by_id, (uint32_t)scope->id) == (uint64_t)scope->slot + 1) {
        const hl_scope *hidden = nest->stream->slots.items[node->hidden_slot];
        bool alive = hidden && hidden->serial == node->hidden_serial;
        hl_map_set(&nest->by_id, (uint32_t)scope->id, alive ? (uint64_t)hidden->slot + 1 : 0);
    }
    if (scope->run != scope)
        return;
    hl_stacks_free(node->stacks);
    node->stacks = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < nest->runs.count; i++)
        if (nest->runs.items[i] != scope)
            nest->runs.items[kept++] = nest->runs.items[i];
    nest->runs.count = kept;
}

/* `closed` has inner scopes first, and `reopening` is taken from its end, so outer ones come back first. */
static void queue_survivors(hl_nest *nest, hl_stacks *stacks, const hl_scope *ended) {
    const hl_stream *stream = nest->stream;
    for (size_t i = 0; i + 1 < stream->closed.count; i++) {
        const hl_scope *scope = stream->closed.items[i];
        if (!hl_stacks_may_outlive(stacks, scope, ended))
            continue;
        hl_reopening again = {.begin = {.kind = scope->kind,
                                        .flags = HL_IMPLIED | HL_GUESSED,
                                        .name = scope->name,
                                        .id = scope->id,
                                        .parent = scope->parent,
                                        .coord_count = scope->coord_count,
                                        .scope = ended->outer},
                              .outer_id = scope->outer->id,
                              .coords = hl_memdup(scope->coords, scope->coord_count * sizeof *scope->coords)};
        HL_PUSH(nest->reopening, again);
    }
}

static bool close_scope(hl_nest *nest, hl_event *event, hl_error *error) {
    const hl_scope *scope = find(nest, event->parent);
    event->scope = scope = scope && scope->kind + 1 == event->kind ? scope : NULL;
    event->thread = scope ? scope->thread : 0;
    note_activity(nest, scope);
    if (!hl_stream_apply(nest->stream, event, error))
        return false;
    if (event->kind == HL_END_PIPELINE) {
        nest->ended_run_began = scope ? scope->packet : 0;
        nest->ended_run_ended = nest->stream->packets;
    } else if (stacks_of(nest, scope)) {
        queue_survivors(nest, stacks_of(nest, scope), scope);
        hl_stacks_closed(stacks_of(nest, scope), nest->stream, scope);
    }
    for (size_t i = 0; i < nest->stream->closed.count; i++)
        forget(nest, nest->stream->closed.items[i]);
    return true;
}

bool hl_nest_apply(hl_nest *nest, int layout, hl_event *event, hl_error *error) {
    nest->epoch++;
    if (hl_is_end(event->kind))
        return close_scope(nest, event, error);
    event->scope = parent_of(nest, event);
    if (event->kind != HL_TAG && event->kind != HL_BEGIN_PIPELINE && stacks_of(nest, event->scope))
        hl_stacks_place_begin(stacks_of(nest, event->scope), event);
    if (event->kind != HL_BEGIN_TASK && event->scope)
        event->thread = event->scope->thread;
    return event->kind == HL_TAG ? hl_stream_apply(nest->stream, event, error) : open_scope(nest, layout, event, error);
}

bool hl_nest_reopen(hl_nest *nest, hl_event *event, hl_error *error) {
    free(nest->reopened.coords);
    nest->reopened = nest->reopening.items[--nest->reopening.count];
    *event = nest->reopened.begin;
    event->coords = nest->reopened.coords;
    const hl_scope *outer = find(nest, nest->reopened.outer_id);
    if (outer)
        event->scope = outer;
    nest->epoch++;
    return open_scope(nest, 28, event, error);
}

bool hl_nest_at_rest(const hl_nest *nest) {
    for (size_t i = 0; i < nest->runs.count; i++)
        if (nest->nodes.items[nest->runs.items[i]->slot].active > nest->ended_run_began)
            return false;
    return nest->ended_run_ended && nest->ended_run_ended == nest->stream->packets;
}
