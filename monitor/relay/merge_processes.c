/* The coming and going of a session's processes. */
#include "monitor/relay/merge_parts.h"

#include "proto/os/futex.h"
#include "proto/os/pid.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LIFE_CHECK_MS = 5 };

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
    {HL_TROUBLE_UNHOOKED, "a Halide runtime or JIT compiler could not be hooked, so its pipelines ran untraced"},
    {HL_TROUBLE_SESSION,
     "a process could not reach the relay, and ran on untraced: it had changed its user or its root "
     "folder, or had no descriptor left, or the run directory was removed"},
};

void hl_merge_queue_note(hl_merge *merge, uint32_t thread, const char *key, char *text) {
    hl_event note = {.kind = HL_NOTE, .thread = thread, .name = hl_merge_name(merge, key, strlen(key))};
    hl_merge_queue(merge, (hl_queued){.event = note, .text = text});
}

void hl_merge_note(hl_merge *merge, int32_t pid, const char *key, const char *text) {
    hl_merge_interrupt(merge);
    hl_merge_queue_note(merge, hl_merge_thread(merge, pid, pid), key, hl_strdup(text));
}

/* From shared memory, where it may lack its NUL. */
static char *copy_text(const char text[HL_NOTE_BYTES]) {
    return memcpy(hl_alloc(HL_NOTE_BYTES + 1, 1), text, HL_NOTE_BYTES);
}

/* The reasons so far, if any, and `text` unless it is among them or they are long enough. The caller frees it. */
static char *with_reason(const char *reasons, const char *text) {
    if (!reasons)
        return hl_strdup(text);
    bool is_wanted = !strstr(reasons, text) && strlen(reasons) < HL_NOTE_BYTES / 2;
    return is_wanted ? hl_format("%s; also, %s", reasons, text) : hl_strdup(reasons);
}

void hl_merge_add_trouble(hl_merge *merge, int32_t pid, const char *text) {
    char *before = merge->trouble;
    merge->trouble = with_reason(before, text);
    free(before);
    /* A note replaces the last of its process, so that of the whole stream repeats what went before. */
    const char *known = hl_stream_note(&merge->stream, pid, HL_NOTE_TROUBLE), *told = pid ? text : merge->trouble;
    if (!known || strcmp(known, told) != 0)
        hl_merge_note(merge, pid, HL_NOTE_TROUBLE, told);
}

void hl_merge_note_filter(hl_merge *merge, uint32_t thread) {
    char text[HL_FILTER_TEXT_BYTES];
    hl_filter_describe(&merge->options.filter, text);
    hl_merge_queue_note(merge, thread, HL_NOTE_FILTER, hl_strdup(text));
}

static void read_notes(hl_merge *merge, hl_member *member) {
    const hl_segment *segment = member->segment;
    uint32_t version = segment->notes_version, troubles = segment->troubles & ~member->troubles;
    if (version != member->notes_version) {
        member->notes_version = version;
        hl_merge_queue_note(merge, member->thread, HL_NOTE_MECHANISM, copy_text(segment->mechanism));
        hl_merge_queue_note(merge, member->thread, HL_NOTE_MISSING, copy_text(segment->missing));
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

/* The events alone cannot tell a pool's workers, which may take turns by chance, from commands that run in order. */
static void note_alongside(hl_merge *merge, const hl_member *newcomer) {
    for (size_t i = merge->members.count; i-- > 0;) {
        const hl_member *other = merge->members.items[i];
        if (hl_member_is_alive(other) && hl_pid_parent(newcomer->pid) != other->pid &&
            hl_pid_parent(other->pid) != newcomer->pid && hl_member_is_alive(newcomer)) {
            hl_merge_queue_note(merge, newcomer->thread, HL_NOTE_ALONGSIDE, hl_format("%d", other->pid));
            return;
        }
    }
}

hl_member *hl_merge_add_member(hl_merge *merge, hl_member found, hl_error *error) {
    hl_segment *segment = found.segment;
    found.pid = segment->pid;
    found.ring_bytes = segment->ring_bytes;
    found.max_rings = segment->max_rings;
    if (!is_whole(&found)) {
        hl_fail(error, "the shared memory of process %d is damaged", found.pid);
        hl_member_unmap(&found);
        return NULL;
    }
    segment->adopted = true;
    hl_member *member = hl_memdup(&found, sizeof found);
    member->thread = hl_merge_thread(merge, member->pid, member->pid);
    hl_merge_queue_note(merge, member->thread, HL_NOTE_COMMAND, copy_text(segment->command));
    note_alongside(merge, member);
    HL_PUSH(merge->members, member);
    merge->joined++;
    hl_member_read_modules(merge, member);
    return member;
}

static void wake_writers(const hl_member *member) {
    for (size_t i = 0; i < member->readers.count; i++)
        if (atomic_exchange(&member->readers.items[i]->ring->waiting, 0))
            hl_futex_wake(&member->readers.items[i]->ring->waiting);
}

void hl_merge_detach(const hl_merge *merge, const hl_member *member) {
    if (member->segment->session == merge->id)
        member->segment->gate &= ~HL_GATE_WATCHED;
    wake_writers(member);
}

void hl_merge_check_processes(hl_merge *merge) {
    if (!merge->finishing)
        hl_merge_adopt_newcomers(merge);
    uint64_t now = hl_now();
    bool check = now - merge->checked >= LIFE_CHECK_MS * HL_MILLISECOND;
    if (check)
        merge->checked = now;
    if (check && !merge->finishing)
        hl_merge_read_reports(merge);
    for (size_t i = 0; i < merge->members.count; i++) {
        hl_member *member = merge->members.items[i];
        member->parting = merge->finishing || !(member->segment->gate & HL_GATE_WATCHED);
        if (check || member->parting)
            member->dead = !hl_member_is_alive(member);
        member->parting |= member->dead;
        member->flushes_seen = member->segment->flushes_asked;
        read_notes(merge, member);
        if (member->segment->lost_probes != member->lost_probes)
            hl_member_note_limits(merge, member);
    }
}

void hl_merge_free_member(hl_merge *merge, hl_member *member) {
    uint64_t id = merge->id;
    hl_member_stop_sampling(merge, member);
    hl_code_set_forget_process(&merge->codes, member->pid);
    hl_merge_detach(merge, member);
    atomic_compare_exchange_strong(&member->segment->session, &id, 0);
    if (member->path && !hl_member_is_alive(member))
        unlink(member->path);
    hl_member_unmap(member);
    for (size_t i = 0; i < member->readers.count; i++) {
        free(member->readers.items[i]->sites);
        free(member->readers.items[i]->last_bytes.items);
        free(member->readers.items[i]);
    }
    free(member->readers.items);
    hl_map_fini(&member->scopes);
    hl_map_fini(&member->pipelines_run);
    hl_modules_fini(&member->modules);
    free(member);
}

static void tell_last_words(hl_merge *merge, const hl_member *member) {
    hl_last_words *threads = hl_alloc(member->readers.count, sizeof *threads);
    size_t count = 0;
    for (size_t i = 0; i < member->readers.count; i++) {
        const hl_reader *reader = member->readers.items[i];
        bool has_access = reader->last_access.lanes && !reader->ends_in_gap;
        if (reader->ring->lost_scopes)
            threads[count++] = (hl_last_words){reader->thread, .unknown = true};
        else if (reader->synced)
            threads[count++] = (hl_last_words){reader->thread, hl_member_scope(merge, member, reader->current),
                                               has_access ? &reader->last_access : NULL, false};
    }
    merge->options.on_gone(merge->options.context, member->pid, !member->dead, threads, count);
    free(threads);
}

/* Of one whose segment is dead. In this order, since the new program may set the bit and end at any moment. */
static bool called_exec(const hl_member *member) {
    return hl_pid_runs(member->pid) || member->segment->troubles & HL_TROUBLE_EXEC;
}

bool hl_merge_see_off(hl_merge *merge) {
    size_t index = 0;
    while (index < merge->members.count && !merge->members.items[index]->parting)
        index++;
    if (index == merge->members.count)
        return false;
    hl_member *member = merge->members.items[index];
    if (member->dead && merge->options.exec_escapes && called_exec(member)) {
        hl_merge_add_trouble(merge, member->pid,
                             "a process called exec and ran on, untraced; attach again to follow it");
        member->dead = false;
    }
    if (member->dead && member->segment->compiling)
        hl_merge_queue_note(merge, member->thread, HL_NOTE_COMPILING, hl_strdup(""));
    hl_merge_tell_missed_captures(merge, member);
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
    hl_merge_free_member(merge, member);
    /* A child that joined just before its parent went must keep an attached session open. */
    if (!merge->finishing)
        hl_merge_adopt_newcomers(merge);
    return true;
}
