#include "proto/trace/mirror.h"

#include <stdlib.h>
#include <string.h>

/* One event of a restatement. */
typedef struct hl_mirror_step {
    enum { NOTE, GAP, END, BEGIN, TAG } what;
    uint32_t slot;  /* The copy's for an END, and the original's for a BEGIN or a TAG. */
    uint64_t which; /* The note's or the tag's index, or the packets lost. */
} step;

static void pair_up(hl_mirror *mirror, const hl_scope *original, const hl_scope *copy) {
    HL_RESERVE(mirror->pairs, (size_t)original->slot + 1);
    mirror->pairs.items[original->slot] = (hl_mirror_pair){original->serial, copy->serial, copy->slot};
}

/* Both serials are checked, so no snapshot, however it contradicts the last, leads to a scope that is gone. */
static inline const hl_scope *copy_of(const hl_mirror *mirror, const hl_scope *original) {
    if (!original || original->slot >= mirror->pairs.capacity)
        return NULL;
    const hl_mirror_pair *pair = &mirror->pairs.items[original->slot];
    const hl_scope *copy = pair->serial == original->serial ? mirror->to->slots.items[pair->copy_slot] : NULL;
    return copy && copy->serial == pair->copy_serial && copy->kind == original->kind ? copy : NULL;
}

void hl_mirror_init(hl_mirror *mirror, hl_stream *to) {
    *mirror = (hl_mirror){.to = to};
    for (size_t i = 0; i < to->slots.count; i++)
        if (to->slots.items[i])
            pair_up(mirror, to->slots.items[i], to->slots.items[i]);
}

void hl_mirror_fini(hl_mirror *mirror) {
    free(mirror->pairs.items);
    free(mirror->steps.items);
}

bool hl_mirror_has_same_slots(const hl_mirror *mirror, const hl_stream *from) {
    for (size_t slot = 0; slot < from->slots.count; slot++) {
        const hl_scope *copy = copy_of(mirror, from->slots.items[slot]);
        if (from->slots.items[slot] && (!copy || copy->slot != slot))
            return false;
    }
    return from->open_count == mirror->to->open_count;
}

static bool has_note(const hl_stream *stream, const hl_note *note) {
    for (size_t i = 0; i < stream->notes.count; i++) {
        const hl_note *known = &stream->notes.items[i];
        if (known->pid == note->pid && known->key == note->key)
            return strcmp(known->text, note->text) == 0;
    }
    return false;
}

static void plan_ends(hl_mirror *mirror, const hl_scope **originals) {
    bool *kept = hl_alloc(mirror->to->slots.count + 1, sizeof *kept);
    for (const hl_scope **original = originals; *original; original++) {
        const hl_scope *copy = copy_of(mirror, *original);
        if (copy)
            kept[copy->slot] = true;
    }
    const hl_scope **copies = hl_stream_scopes(mirror->to, NULL);
    for (size_t i = mirror->to->open_count; i--;)
        if (!kept[copies[i]->slot])
            HL_PUSH(mirror->steps, (step){END, copies[i]->slot, 0});
    free(copies);
    free(kept);
}

void hl_mirror_jump(hl_mirror *mirror, const hl_stream *from, uint64_t lost) {
    mirror->steps.count = mirror->steps_done = 0;
    for (size_t i = 0; i < from->notes.count; i++)
        if (!has_note(mirror->to, &from->notes.items[i]))
            HL_PUSH(mirror->steps, (step){NOTE, 0, i});
    if (lost)
        HL_PUSH(mirror->steps, (step){GAP, 0, lost});
    const hl_scope **originals = hl_stream_scopes(from, NULL);
    plan_ends(mirror, originals);
    for (const hl_scope **original = originals; *original; original++) {
        const hl_scope *copy = copy_of(mirror, *original);
        if (!copy)
            HL_PUSH(mirror->steps, (step){BEGIN, (*original)->slot, 0});
        for (size_t tag = copy ? copy->tags.count : 0; tag < (*original)->tags.count; tag++)
            HL_PUSH(mirror->steps, (step){TAG, (*original)->slot, tag});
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

static hl_event restate(const hl_mirror *mirror, const hl_stream *from, step next) {
    if (next.what == NOTE)
        return restate_note(from, &from->notes.items[next.which]);
    if (next.what == GAP)
        return (hl_event){.kind = HL_GAP, .count = next.which, .time = from->time};
    const hl_scope *scope = (next.what == END ? mirror->to : from)->slots.items[next.slot];
    hl_event event;
    if (next.what == END) {
        event = restate_scope(scope, scope->kind + 1U, from->time);
        event.scope = scope;
    } else if (next.what == BEGIN) {
        event = restate_scope(scope, scope->kind, scope->time);
        event.scope = copy_of(mirror, scope->outer);
        event.count = scope->count;
    } else {
        const hl_tag *tag = &scope->tags.items[next.which];
        event = (hl_event){.kind = HL_TAG,
                           .flags = HL_IMPLIED,
                           .name = tag->name,
                           .thread = scope->thread,
                           .parent = scope->id,
                           .scope = copy_of(mirror, scope),
                           .text = tag->text};
    }
    return event;
}

bool hl_mirror_restate(hl_mirror *mirror, const hl_stream *from, const hl_event **event, hl_error *error) {
    *event = NULL;
    if (!copy_tables(mirror->to, from, error))
        return false;
    if (mirror->steps_done == mirror->steps.count)
        return true;
    step next = mirror->steps.items[mirror->steps_done++];
    mirror->event = restate(mirror, from, next);
    if (!hl_stream_apply(mirror->to, &mirror->event, error))
        return false;
    if (next.what == BEGIN)
        pair_up(mirror, from->slots.items[next.slot], mirror->event.scope);
    *event = &mirror->event;
    return true;
}

bool hl_mirror_copy(hl_mirror *mirror, const hl_stream *from, const hl_event **event, hl_error *error) {
    hl_stream *to = mirror->to;
    const hl_scope *original = (*event)->scope;
    if ((to->names.count < from->names.count || to->threads.count < from->threads.count) &&
        !copy_tables(to, from, error))
        return false;
    mirror->event = **event;
    *event = &mirror->event;
    if (hl_is_access(mirror->event.kind)) {
        mirror->event.scope = copy_of(mirror, original);
        to->packets += 1 + mirror->event.count;
        return true;
    }
    bool begins = hl_is_begin(mirror->event.kind);
    mirror->event.scope = copy_of(mirror, begins ? original->outer : original);
    if (!hl_stream_apply(to, &mirror->event, error))
        return false;
    if (begins)
        pair_up(mirror, original, mirror->event.scope);
    return true;
}
