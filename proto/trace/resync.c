#include "proto/trace/resync.h"

#include <stdlib.h>
#include <string.h>

/* One event of a restatement. */
typedef struct hl_resync_step {
    enum { NOTE, GAP, END, BEGIN, TAG } what;
    uint32_t slot;  /* The copy's for an END, and the original's for a BEGIN or a TAG. */
    uint64_t which; /* The note's or the tag's index, or the packets lost. */
} step;

static void pair_up(hl_resync *resync, const hl_scope *original, const hl_scope *copy) {
    HL_RESERVE(resync->pairs, (size_t)original->slot + 1);
    resync->pairs.items[original->slot] = (hl_resync_pair){original->serial, copy->serial, copy->slot};
}

/* Both serials are checked, so no snapshot, however it contradicts the last, leads to a scope that is gone. */
static inline const hl_scope *copy_of(const hl_resync *resync, const hl_scope *original) {
    if (!original || original->slot >= resync->pairs.capacity)
        return NULL;
    const hl_resync_pair *pair = &resync->pairs.items[original->slot];
    const hl_scope *copy = pair->serial == original->serial ? resync->to->slots.items[pair->copy_slot] : NULL;
    return copy && copy->serial == pair->copy_serial && copy->kind == original->kind ? copy : NULL;
}

void hl_resync_init(hl_resync *resync, hl_stream *to) {
    *resync = (hl_resync){.to = to};
    for (size_t i = 0; i < to->slots.count; i++)
        if (to->slots.items[i])
            pair_up(resync, to->slots.items[i], to->slots.items[i]);
}

void hl_resync_fini(hl_resync *resync) {
    free(resync->spans.items);
    free(resync->pairs.items);
    free(resync->steps.items);
}

static bool has_note(const hl_stream *stream, const hl_note *note) {
    for (size_t i = 0; i < stream->notes.count; i++) {
        const hl_note *known = &stream->notes.items[i];
        if (known->pid == note->pid && known->key == note->key)
            return strcmp(known->text, note->text) == 0;
    }
    return false;
}

static void plan_ends(hl_resync *resync, const hl_scope **originals) {
    bool *kept = hl_alloc(resync->to->slots.count + 1, sizeof *kept);
    for (const hl_scope **original = originals; *original; original++) {
        const hl_scope *copy = copy_of(resync, *original);
        if (copy)
            kept[copy->slot] = true;
    }
    const hl_scope **copies = hl_stream_scopes(resync->to, NULL);
    for (size_t i = resync->to->open_count; i--;)
        if (!kept[copies[i]->slot])
            HL_PUSH(resync->steps, (step){END, copies[i]->slot, 0});
    free(copies);
    free(kept);
}

void hl_resync_jump(hl_resync *resync, const hl_stream *from, uint64_t lost) {
    resync->steps.count = resync->steps_done = 0;
    for (size_t i = 0; i < from->notes.count; i++)
        if (!has_note(resync->to, &from->notes.items[i]))
            HL_PUSH(resync->steps, (step){NOTE, 0, i});
    if (lost)
        HL_PUSH(resync->steps, (step){GAP, 0, lost});
    const hl_scope **originals = hl_stream_scopes(from, NULL);
    plan_ends(resync, originals);
    for (const hl_scope **original = originals; *original; original++) {
        const hl_scope *copy = copy_of(resync, *original);
        if (!copy)
            HL_PUSH(resync->steps, (step){BEGIN, (*original)->slot, 0});
        for (size_t tag = copy ? copy->tags.count : 0; tag < (*original)->tags.count; tag++)
            HL_PUSH(resync->steps, (step){TAG, (*original)->slot, tag});
    }
    free(originals);
}

static bool copy_tables(hl_stream *to, const hl_stream *from, hl_error *error) {
    uint32_t index;
    for (size_t i = to->names.count; i < from->names.count; i++)
        if (!hl_stream_add_name(to, from->names.items[i], strlen(from->names.items[i]), &index, error) || index != i)
            return hl_fail(error, "a snapshot's names contradict those before it");
    for (size_t i = to->threads.count; i < from->threads.count; i++)
        if (!hl_stream_add_thread(to, from->threads.items[i], &index, error) || index != i)
            return hl_fail(error, "a snapshot's threads contradict those before it");
    return true;
}

static hl_event restate_note(const hl_stream *from, const hl_note *note) {
    hl_event event = {.kind = HL_NOTE, .name = note->key, .text = note->text};
    for (size_t i = from->threads.count; i--;)
        if (from->threads.items[i].pid == note->pid)
            event.thread = (uint32_t)i;
    return event;
}

static hl_event restate_scope(const hl_scope *scope, unsigned kind, uint64_t time) {
    return (hl_event){.kind = (uint8_t)kind,
                      .flags = HL_IMPLIED,
                      .name = scope->name,
                      .thread = scope->thread,
                      .id = scope->id,
                      .parent = hl_is_end(kind) ? scope->id : scope->parent,
                      .coord_count = scope->coord_count,
                      .coords = scope->coords,
                      .time = time};
}

static hl_event restate(const hl_resync *resync, const hl_stream *from, step next) {
    if (next.what == NOTE)
        return restate_note(from, &from->notes.items[next.which]);
    if (next.what == GAP)
        return (hl_event){.kind = HL_GAP, .count = next.which, .time = from->time};
    const hl_scope *scope = (next.what == END ? resync->to : from)->slots.items[next.slot];
    hl_event event;
    if (next.what == END) {
        event = restate_scope(scope, scope->kind + 1U, from->time);
        event.scope = scope;
    } else if (next.what == BEGIN) {
        event = restate_scope(scope, scope->kind, scope->time);
        event.scope = copy_of(resync, scope->outer);
        event.count = scope->count;
    } else {
        const hl_tag *tag = &scope->tags.items[next.which];
        event = (hl_event){.kind = HL_TAG,
                           .flags = HL_IMPLIED,
                           .name = tag->name,
                           .thread = scope->thread,
                           .parent = scope->id,
                           .scope = copy_of(resync, scope),
                           .text = tag->text};
    }
    return event;
}

bool hl_resync_restate(hl_resync *resync, const hl_stream *from, const hl_event **event, hl_error *error) {
    *event = NULL;
    if (!copy_tables(resync->to, from, error))
        return false;
    if (resync->steps_done == resync->steps.count)
        return true;
    step next = resync->steps.items[resync->steps_done++];
    resync->event = restate(resync, from, next);
    if (!hl_stream_apply(resync->to, &resync->event, error))
        return false;
    if (next.what == BEGIN)
        pair_up(resync, from->slots.items[next.slot], resync->event.scope);
    *event = &resync->event;
    return true;
}

bool hl_resync_copy(hl_resync *resync, const hl_stream *from, const hl_event **event, hl_error *error) {
    hl_stream *to = resync->to;
    const hl_scope *original = (*event)->scope;
    if ((to->names.count < from->names.count || to->threads.count < from->threads.count) &&
        !copy_tables(to, from, error))
        return false;
    resync->event = **event;
    *event = &resync->event;
    if (resync->event.kind == HL_SPAN_GROUP) {
        resync->group = *resync->event.group;
        hl_span *spans = HL_RESERVE(resync->spans, resync->group.span_count);
        resync->event.scope = copy_of(resync, original);
        for (uint32_t s = 0; s < resync->group.span_count; s++) {
            spans[s] = resync->group.spans[s];
            spans[s].first.scope = resync->event.scope;
        }
        resync->group.spans = spans;
        resync->event.group = &resync->group;
        to->packets += resync->event.count;
        return true;
    }
    if (hl_is_access(resync->event.kind)) {
        resync->event.scope = copy_of(resync, original);
        to->packets++;
        return true;
    }
    bool begins = hl_is_begin(resync->event.kind);
    resync->event.scope = copy_of(resync, begins ? original->outer : original);
    if (!hl_stream_apply(to, &resync->event, error))
        return false;
    if (begins)
        pair_up(resync, original, resync->event.scope);
    return true;
}
