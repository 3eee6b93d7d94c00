#include "proto/trace/stream.h"

#include <stdlib.h>
#include <string.h>

static void free_scope(hl_scope *scope) {
    if (!scope)
        return;
    for (size_t i = 0; i < scope->tags.count; i++)
        free(scope->tags.items[i].text);
    free(scope->tags.items);
    free(scope);
}

static void forget_closed(hl_stream *stream) {
    while (stream->closed.count)
        free_scope(stream->closed.items[--stream->closed.count]);
}

void hl_stream_init(hl_stream *stream) {
    *stream = (hl_stream){0};
    uint32_t first;
    hl_error never;
    hl_stream_add_name(stream, "", 0, &first, &never);
    hl_stream_add_thread(stream, (hl_thread){0}, &first, &never);
}

void hl_stream_fini(hl_stream *stream) {
    forget_closed(stream);
    for (size_t i = 0; i < stream->slots.count; i++)
        free_scope(stream->slots.items[i]);
    for (size_t i = 0; i < stream->names.count; i++)
        free(stream->names.items[i]);
    for (size_t i = 0; i < stream->notes.count; i++)
        free(stream->notes.items[i].text);
    free(stream->names.items);
    free(stream->threads.items);
    free(stream->notes.items);
    free(stream->slots.items);
    free(stream->closed.items);
    free(stream->free_slots.items);
    hl_map_fini(&stream->name_index);
    hl_map_fini(&stream->thread_index);
    *stream = (hl_stream){0};
}

bool hl_stream_add_name(hl_stream *stream, const char *text, size_t length, uint32_t *name, hl_error *error) {
    /* Names whose hashes collide take the keys that follow. */
    uint64_t key = hl_hash(text, length);
    for (uint64_t found; (found = hl_map_get(&stream->name_index, key)); key++) {
        const char *known = stream->names.items[found - 1];
        if (strncmp(known, text, length) == 0 && strlen(known) == length) {
            *name = (uint32_t)(found - 1);
            return true;
        }
    }
    if (stream->names.count >= HL_MAX_NAMES)
        return hl_fail(error, "more than %d names, which is the limit", HL_MAX_NAMES);
    *name = (uint32_t)stream->names.count;
    char *copy = memcpy(hl_alloc(length + 1, 1), text, length);
    HL_PUSH(stream->names, copy);
    hl_map_set(&stream->name_index, key, stream->names.count);
    return true;
}

bool hl_stream_add_thread(hl_stream *stream, hl_thread ids, uint32_t *thread, hl_error *error) {
    uint64_t key = (uint64_t)(uint32_t)ids.pid << 32 | (uint32_t)ids.tid;
    uint64_t found = hl_map_get(&stream->thread_index, key);
    if (!found) {
        if (stream->threads.count >= HL_MAX_THREADS)
            return hl_fail(error, "more than %d threads, which is the limit", HL_MAX_THREADS);
        HL_PUSH(stream->threads, ids);
        found = stream->threads.count;
        hl_map_set(&stream->thread_index, key, found);
    }
    *thread = (uint32_t)(found - 1);
    return true;
}

static void release_slot(hl_stream *stream, uint32_t slot) {
    stream->slots.items[slot] = NULL;
    HL_PUSH(stream->free_slots, slot);
    uint32_t *heap = stream->free_slots.items;
    size_t at = stream->free_slots.count - 1;
    for (; at && heap[(at - 1) / 2] > slot; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = slot;
}

static uint32_t take_slot(hl_stream *stream) {
    if (!stream->free_slots.count) {
        HL_PUSH(stream->slots, NULL);
        return (uint32_t)stream->slots.count - 1;
    }
    uint32_t *heap = stream->free_slots.items;
    size_t count = --stream->free_slots.count, at = 0;
    uint32_t lowest = heap[0], last = heap[count];
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && heap[child + 1] < heap[child];
        if (heap[child] >= last)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return lowest;
}

static void link_scope(hl_scope *scope, hl_scope *outer) {
    if (outer) {
        scope->outer = outer;
        scope->depth = outer->depth + 1;
        scope->run = outer->run;
        scope->task = outer->task;
        scope->produce = outer->produce;
        scope->older = outer->newest_inner;
        if (scope->older)
            scope->older->newer = scope;
        outer->newest_inner = scope;
    }
    if (scope->kind == HL_BEGIN_PIPELINE)
        scope->run = scope;
    else if (scope->kind == HL_BEGIN_TASK)
        scope->task = scope;
    else if (scope->kind == HL_PRODUCE)
        scope->produce = scope;
}

hl_scope *hl_stream_restore_scope(hl_stream *stream, const hl_scope *scope, hl_scope *outer) {
    size_t coord_bytes = scope->coord_count * sizeof *scope->coords;
    hl_scope *copy = hl_realloc(NULL, 1, sizeof *copy + coord_bytes);
    *copy = *scope;
    copy->coords = (int32_t *)(copy + 1);
    if (coord_bytes)
        memcpy(copy->coords, scope->coords, coord_bytes);
    link_scope(copy, outer);
    stream->slots.items[copy->slot] = copy;
    stream->open_count++;
    return copy;
}

void hl_stream_index_slots(hl_stream *stream) {
    stream->free_slots.count = 0;
    for (uint32_t slot = 0; slot < stream->slots.count; slot++)
        if (!stream->slots.items[slot])
            HL_PUSH(stream->free_slots, slot); /* In rising order, which is a heap. */
}

static bool begin_scope(hl_stream *stream, hl_event *event, hl_error *error) {
    if (event->scope && event->scope->depth + 1 >= HL_MAX_DEPTH)
        return hl_fail(error, "scopes are nested more than %d deep, which is the limit", HL_MAX_DEPTH);
    if (stream->open_count >= HL_MAX_OPEN_SCOPES)
        return hl_fail(error, "more than %d scopes are open at once, which is the limit", HL_MAX_OPEN_SCOPES);
    hl_scope scope = {
        .serial = ++stream->scopes_begun,
        .slot = take_slot(stream),
        .kind = event->kind,
        .name = event->name,
        .thread = event->thread,
        .id = event->id,
        .parent = event->parent,
        .packet = stream->packets,
        .time = event->time,
        .count = event->count,
        .coord_count = event->coord_count,
        .coords = (int32_t *)event->coords,
    };
    hl_scope *outer = event->scope ? stream->slots.items[event->scope->slot] : NULL;
    event->scope = hl_stream_restore_scope(stream, &scope, outer);
    forget_closed(stream);
    return true;
}

static void close_leaf(hl_stream *stream, hl_scope *scope) {
    if (scope->older)
        scope->older->newer = scope->newer;
    if (scope->newer)
        scope->newer->older = scope->older;
    else if (scope->outer)
        scope->outer->newest_inner = scope->older;
    release_slot(stream, scope->slot);
    stream->open_count--;
    HL_PUSH(stream->closed, scope);
}

static void end_scope(hl_stream *stream, const hl_scope *ended) {
    forget_closed(stream);
    for (hl_scope *at = ended ? stream->slots.items[ended->slot] : NULL; at; at = at == ended ? NULL : at->outer) {
        while (at->newest_inner)
            at = at->newest_inner;
        close_leaf(stream, at);
    }
}

static void keep_note(hl_stream *stream, const hl_event *event) {
    hl_note note = {stream->threads.items[event->thread].pid, event->name, hl_strdup(event->text ? event->text : "")};
    for (size_t i = 0; i < stream->notes.count; i++) {
        hl_note *known = &stream->notes.items[i];
        if (known->pid == note.pid && known->key == note.key) {
            free(known->text);
            *known = note;
            return;
        }
    }
    HL_PUSH(stream->notes, note);
}

bool hl_stream_apply(hl_stream *stream, hl_event *event, hl_error *error) {
    if (hl_is_begin(event->kind)) {
        if (!begin_scope(stream, event, error))
            return false;
        stream->saw_run |= event->kind == HL_BEGIN_PIPELINE && !event->count;
    } else if (hl_is_end(event->kind)) {
        end_scope(stream, event->scope);
    } else if (event->kind == HL_TAG && event->scope && event->scope->run && event->text) {
        HL_PUSH(event->scope->run->tags, (hl_tag){event->name, hl_strdup(event->text)});
    } else if (event->kind == HL_GAP) {
        stream->lost += event->count;
    } else if (event->kind == HL_NOTE) {
        keep_note(stream, event);
    }
    stream->packets += hl_event_packets(event);
    stream->other_packets += hl_is_packet(event) && !hl_is_access(event->kind);
    stream->time = HL_MAX(stream->time, event->time);
    return true;
}

bool hl_stream_add_note(hl_stream *stream, const char *key, const char *text, hl_event *event, hl_error *error) {
    *event = (hl_event){.kind = HL_NOTE, .text = text};
    return hl_stream_add_name(stream, key, strlen(key), &event->name, error) && hl_stream_apply(stream, event, error);
}

bool hl_is_note(const hl_stream *stream, const hl_event *event, const char *key) {
    return event->kind == HL_NOTE && strcmp(hl_stream_name(stream, event->name), key) == 0;
}

const char *hl_stream_note(const hl_stream *stream, int32_t pid, const char *key) {
    for (size_t i = 0; i < stream->notes.count; i++) {
        const hl_note *note = &stream->notes.items[i];
        if ((pid < 0 || note->pid == pid) && strcmp(hl_stream_name(stream, note->key), key) == 0)
            return note->text;
    }
    return NULL;
}

static int by_serial(const void *a, const void *b) {
    uint64_t x = (*(const hl_scope *const *)a)->serial, y = (*(const hl_scope *const *)b)->serial;
    return (x > y) - (x < y);
}

const hl_scope **hl_stream_scopes(const hl_stream *stream, const hl_event *before) {
    const hl_scope **scopes = hl_alloc(stream->open_count + stream->closed.count + 1, sizeof *scopes);
    const hl_scope *begun = before && hl_is_begin(before->kind) ? before->scope : NULL;
    size_t count = 0;
    for (size_t i = 0; i < stream->slots.count; i++)
        if (stream->slots.items[i] && stream->slots.items[i] != begun)
            scopes[count++] = stream->slots.items[i];
    for (size_t i = 0; before && hl_is_end(before->kind) && i < stream->closed.count; i++)
        scopes[count++] = stream->closed.items[i];
    qsort(scopes, count, sizeof *scopes, by_serial);
    return scopes;
}

size_t hl_scope_tag_count(const hl_scope *scope, const hl_event *before) {
    bool added = before && before->kind == HL_TAG && before->text && before->scope && before->scope->run == scope;
    return scope->tags.count - added;
}
