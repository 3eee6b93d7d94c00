/* The session, and the coming and going of its processes. */
#include "shim/relay/merge_parts.h"

#include "proto/futex.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { DEFAULT_TIMEOUT_MS = 5000, LIFE_CHECK_MS = 5 };

static const struct {
    uint32_t bit;
    const char *text;
} trouble_texts[] = {
    {HL_TROUBLE_THREADS, "more threads emitted events at once than there are rings; raise HLIVE_MAX_THREADS"},
    {HL_TROUBLE_ROOM, "there was no room for shared memory; free some, or set XDG_RUNTIME_DIR to a place that has it"},
    {HL_TROUBLE_SIZE, "an event was larger than half a ring; raise HLIVE_RING_KB"},
    {HL_TROUBLE_SILENCE, "the relay was silent for too long, so the program ran on without it"},
    {HL_TROUBLE_MARK, "a mark was dropped because its ring was full"},
    {HL_TROUBLE_STRUCT, "some events are of a kind or shape that hlive does not know; if this Halide is a build of the "
                        "main branch from 13 to 20 July 2026, use an earlier or a later one"},
};

static void queue_note(hl_merge *merge, uint32_t thread, const char *key, char *text) {
    hl_event note = {.kind = HL_NOTE, .thread = thread, .name = hl_merge_name(merge, key, strlen(key))};
    hl_merge_queue(merge, (hl_queued){.event = note, .text = text});
}

void hl_merge_note(hl_merge *merge, int32_t pid, const char *key, const char *text) {
    hl_merge_interrupt(merge);
    queue_note(merge, hl_merge_thread(merge, pid, pid), key, hl_strdup(text));
}

/* From shared memory, where it may lack its NUL. */
static char *copy_text(const char text[HL_NOTE_BYTES]) {
    return memcpy(hl_alloc(HL_NOTE_BYTES + 1, 1), text, HL_NOTE_BYTES);
}

void hl_merge_add_trouble(hl_merge *merge, int32_t pid, const char *text) {
    if (!merge->trouble)
        merge->trouble = hl_strdup(text);
    const char *known = hl_stream_note(&merge->stream, pid, HL_NOTE_TROUBLE);
    if (!known || strcmp(known, text) != 0)
        hl_merge_note(merge, pid, HL_NOTE_TROUBLE, text);
}

static void note_filter(hl_merge *merge, uint32_t thread) {
    char text[HL_FILTER_TEXT_BYTES];
    hl_filter_describe(&merge->options.filter, text);
    queue_note(merge, thread, HL_NOTE_FILTER, hl_strdup(text));
}

static void read_notes(hl_merge *merge, hl_member *member) {
    const hl_segment *segment = member->segment;
    uint32_t version = segment->notes_version, troubles = segment->troubles & ~member->troubles;
    if (version != member->notes_version) {
        member->notes_version = version;
        queue_note(merge, member->thread, HL_NOTE_MECHANISM, copy_text(segment->mechanism));
        queue_note(merge, member->thread, HL_NOTE_MISSING, copy_text(segment->missing));
    }
    member->troubles |= troubles;
    for (size_t i = 0; i < HL_COUNT(trouble_texts); i++)
        if (troubles & trouble_texts[i].bit)
            hl_merge_add_trouble(merge, member->pid, trouble_texts[i].text);
}

void hl_member_add_readers(hl_member *member) {
    uint32_t count = member->segment->ring_count;
    for (uint32_t i = (uint32_t)member->readers.count; i < HL_MIN(count, member->max_rings); i++) {
        hl_reader *reader = hl_alloc(1, sizeof *reader);
        reader->member = member;
        reader->ring = &member->segment->rings[i];
        reader->bytes = (const uint8_t *)member->segment + hl_ring_offset(member->max_rings, member->ring_bytes, i);
        reader->thread = member->thread;
        HL_PUSH(member->readers, reader);
    }
}

static bool is_whole(const hl_member *member) {
    uint32_t bytes = member->ring_bytes;
    return bytes >= HL_MIN_RING_BYTES && bytes <= HL_MAX_RING_BYTES && !(bytes & (bytes - 1)) &&
           member->max_rings <= HL_MAX_RINGS &&
           hl_ring_offset(member->max_rings, bytes, member->max_rings) <= member->size;
}

static hl_member *add_member(hl_merge *merge, const char *path, hl_segment *segment, size_t size, hl_error *error) {
    hl_member found = {.segment = segment,
                       .size = size,
                       .pid = segment->pid,
                       .ring_bytes = segment->ring_bytes,
                       .max_rings = segment->max_rings};
    if (!is_whole(&found)) {
        hl_fail(error, "the shared memory of process %d is damaged", found.pid);
        return NULL;
    }
    hl_member *member = hl_memdup(&found, sizeof found);
    member->path = hl_strdup(path);
    member->thread = hl_merge_thread(merge, member->pid, member->pid);
    HL_PUSH(merge->members, member);
    merge->joined++;
    queue_note(merge, member->thread, HL_NOTE_COMMAND, copy_text(segment->command));
    return member;
}

static void adopt_if_ours(void *context, const char *path) {
    hl_merge *merge = context;
    for (size_t i = 0; i < merge->members.count; i++)
        if (strcmp(merge->members.items[i]->path, path) == 0)
            return;
    size_t size = sizeof(hl_segment);
    hl_error error;
    hl_segment *segment = hl_rundir_map(path, &size, &error);
    if (!segment)
        return;
    if (segment->magic == HL_SEGMENT_MAGIC && segment->version == HL_RING_VERSION && segment->session == merge->id) {
        if (add_member(merge, path, segment, size, &error))
            return;
        hl_merge_add_trouble(merge, 0, error.message);
    }
    munmap(segment, size);
}

static void adopt_newcomers(hl_merge *merge) {
    uint32_t joins = merge->session->joined, failures = merge->session->failures;
    if (joins != merge->joins_seen)
        hl_rundir_walk(&merge->dir, ".ring", adopt_if_ours, merge);
    if (failures != merge->failures_seen) {
        char *failure = copy_text(merge->session->failure);
        hl_merge_add_trouble(merge, 0, failure);
        free(failure);
    }
    merge->joins_seen = joins;
    merge->failures_seen = failures;
}

static void wake_writers(const hl_member *member) {
    for (size_t i = 0; i < member->readers.count; i++)
        if (atomic_exchange(&member->readers.items[i]->ring->waiting, 0))
            hl_futex_wake(&member->readers.items[i]->ring->waiting);
}

static void detach(const hl_merge *merge, const hl_member *member) {
    if (member->segment->session == merge->id)
        member->segment->gate &= ~HL_GATE_WATCHED;
    wake_writers(member);
}

void hl_merge_survey(hl_merge *merge) {
    if (!merge->finishing)
        adopt_newcomers(merge);
    uint64_t now = hl_now();
    bool check = now - merge->checked >= LIFE_CHECK_MS * HL_MILLISECOND;
    if (check)
        merge->checked = now;
    for (size_t i = 0; i < merge->members.count; i++) {
        hl_member *member = merge->members.items[i];
        member->parting = merge->finishing || !(member->segment->gate & HL_GATE_WATCHED);
        if (check || member->parting)
            member->dead = !hl_rundir_is_held(member->path);
        member->parting |= member->dead;
        member->flushes_seen = member->segment->flushes_asked;
        read_notes(merge, member);
    }
}

static void free_member(const hl_merge *merge, hl_member *member) {
    uint64_t id = merge->id;
    detach(merge, member);
    atomic_compare_exchange_strong(&member->segment->session, &id, 0);
    if (!hl_rundir_is_held(member->path))
        unlink(member->path);
    munmap(member->segment, member->size);
    for (size_t i = 0; i < member->readers.count; i++) {
        free(member->readers.items[i]->sites);
        free(member->readers.items[i]->last_bytes.items);
        free(member->readers.items[i]);
    }
    free(member->readers.items);
    hl_map_fini(&member->scopes);
    free(member->path);
    free(member);
}

static void tell_last_words(hl_merge *merge, const hl_member *member) {
    hl_last_words *threads = hl_alloc(member->readers.count, sizeof *threads);
    size_t count = 0;
    for (size_t i = 0; i < member->readers.count; i++) {
        const hl_reader *reader = member->readers.items[i];
        if (reader->synced)
            threads[count++] = (hl_last_words){reader->thread, hl_member_scope(merge, member, reader->current),
                                               reader->last_access.lanes ? &reader->last_access : NULL};
    }
    merge->options.on_gone(merge->options.context, member->pid, !member->dead, threads, count);
    free(threads);
}

bool hl_merge_see_off(hl_merge *merge) {
    size_t index = 0;
    while (index < merge->members.count && !merge->members.items[index]->parting)
        index++;
    if (index == merge->members.count)
        return false;
    hl_member *member = merge->members.items[index];
    if (member->dead && member->segment->compiling)
        queue_note(merge, member->thread, HL_NOTE_COMPILING, hl_strdup(""));
    if (merge->options.on_gone)
        tell_last_words(merge, member);
    for (size_t slot = 0; slot < merge->stream.slots.count; slot++) {
        const hl_scope *scope = merge->stream.slots.items[slot];
        if (!scope || merge->origins.items[slot].member != member)
            continue;
        merge->origins.items[slot].member = NULL;
        if (!scope->outer)
            hl_merge_queue_end(merge, scope);
    }
    merge->members.items[index] = merge->members.items[--merge->members.count];
    free_member(merge, member);
    /* A child that joined just before its parent went must keep an attached session open. */
    if (!merge->finishing)
        adopt_newcomers(merge);
    return true;
}

/* What an earlier session left in the rings is not ours. */
static void skip_past(hl_member *member) {
    hl_member_add_readers(member);
    for (size_t i = 0; i < member->readers.count; i++) {
        hl_reader *reader = member->readers.items[i];
        reader->reported = reader->ring->lost;
        reader->ring->tail = reader->released = reader->head = reader->tail = reader->ring->head & ~UINT64_C(3);
    }
    member->reported = member->segment->lost;
    member->flushes_seen = member->flushes_done = member->segment->flushes_asked;
    member->segment->troubles = 0;
}

static bool attach(hl_merge *merge, const hl_process *process, hl_error *error) {
    if (process->version != HL_RING_VERSION)
        return hl_fail(error,
                       "process %d has the shim of another hlive (its rings are version %u, ours %d); use that hlive, "
                       "or restart the program with this one",
                       process->pid, process->version, HL_RING_VERSION);
    size_t size = sizeof(hl_segment);
    hl_segment *segment = hl_rundir_map(process->segment, &size, error);
    if (!segment)
        return false;
    hl_member *member = add_member(merge, process->segment, segment, size, error);
    if (!member) {
        munmap(segment, size);
        return false;
    }
    uint64_t former = segment->session;
    if (hl_session_is_alive(&merge->dir, former) ||
        !atomic_compare_exchange_strong(&segment->session, &former, merge->id))
        return hl_fail(error, "process %d already has a relay", process->pid);
    detach(merge, member); /* A relay that was killed has left the gate open. */
    skip_past(member);
    uint64_t gate = segment->gate;
    while (!atomic_compare_exchange_weak(&segment->gate, &gate, (gate + HL_GATE_ERA) | HL_GATE_WATCHED)) {
    }
    return true;
}

static bool make_session(hl_merge *merge, hl_error *error) {
    hl_rundir_sweep(&merge->dir);
    merge->id = hl_rundir_token();
    hl_session_path(&merge->dir, merge->id, "session", merge->path);
    hl_session *session = merge->session = hl_rundir_create(merge->path, sizeof *session, sizeof *session, error);
    if (!session)
        return false;
    session->version = HL_RING_VERSION;
    session->id = merge->id;
    session->lossless = merge->options.lossless;
    session->timeout_ms = merge->options.timeout_ms ? merge->options.timeout_ms : DEFAULT_TIMEOUT_MS;
    session->filter = merge->options.filter;
    session->magic = HL_SESSION_MAGIC;
    return true;
}

hl_merge *hl_merge_open(const hl_merge_options *options, hl_error *error) {
    hl_merge *merge = hl_alloc(1, sizeof *merge);
    merge->options = *options;
    merge->burst = (hl_burst){.shape = 1, .packets = &merge->stream.packets};
    hl_stream_init(&merge->stream);
    queue_note(merge, 0, HL_NOTE_ORIGIN, hl_strdup("live"));
    note_filter(merge, 0);
    hl_process process = {0};
    bool found =
        options->pid ? hl_rundir_find(options->pid, &merge->dir, &process, error) : hl_rundir_open(&merge->dir, error);
    if (found && make_session(merge, error) && (!options->pid || attach(merge, &process, error)))
        return merge;
    hl_merge_close(merge);
    return NULL;
}

void hl_merge_close(hl_merge *merge) {
    if (merge->session) {
        unlink(merge->path);
        adopt_newcomers(merge);
    }
    for (size_t i = 0; i < merge->members.count; i++)
        free_member(merge, merge->members.items[i]);
    if (merge->session)
        munmap(merge->session, sizeof *merge->session);
    for (size_t i = merge->queue_at; i < merge->queue.count; i++)
        free(merge->queue.items[i].text);
    hl_stream_fini(&merge->stream);
    free(merge->members.items);
    free(merge->queue.items);
    free(merge->ready.items);
    free(merge->record.items);
    free(merge->origins.items);
    free(merge->text);
    free(merge->trouble);
    free(merge);
}

void hl_merge_finish(hl_merge *merge) {
    if (merge->finishing)
        return;
    hl_merge_interrupt(merge);
    adopt_newcomers(merge);
    merge->finishing = true;
    merge->caught_up = false;
    for (size_t i = 0; i < merge->members.count; i++)
        detach(merge, merge->members.items[i]);
}

bool hl_merge_is_done(const hl_merge *merge) {
    return (merge->finishing || merge->options.pid) && !merge->members.count && !merge->queue.count;
}

void hl_merge_set_lossless(hl_merge *merge, bool lossless) {
    merge->session->lossless = lossless;
}

void hl_merge_set_filter(hl_merge *merge, const hl_filter *filter) {
    hl_merge_interrupt(merge);
    merge->options.filter = *filter;
    merge->session->filter_version++;
    atomic_thread_fence(memory_order_release); /* The partner of the fence in the shim's copy_filter. */
    merge->session->filter = *filter;
    merge->session->filter_version++;
    /* Whoever has read the old filter has joined by now. */
    if (!merge->finishing)
        adopt_newcomers(merge);
    for (size_t i = 0; i < merge->members.count; i++)
        merge->members.items[i]->segment->gate += HL_GATE_NUDGE;
    note_filter(merge, 0);
}

size_t hl_merge_joined(const hl_merge *merge) {
    return merge->joined + (merge->finishing ? 0 : merge->session->joined - merge->joins_seen);
}

const char *hl_merge_trouble(const hl_merge *merge) {
    return merge->trouble;
}

const hl_stream *hl_merge_stream(const hl_merge *merge) {
    return &merge->stream;
}

const hl_rundir *hl_merge_dir(const hl_merge *merge) {
    return &merge->dir;
}

uint64_t hl_merge_session(const hl_merge *merge) {
    return merge->id;
}

const char *hl_merge_session_path(const hl_merge *merge) {
    return merge->path;
}
