/* The order. A *round* reads the clock, then takes a snapshot of every ring's head, and gives out what lies before the
 * heads, least stamp first, up to that reading. Whatever a record depends on was published before the record's stamp
 * was taken, and so is in the snapshot, behind an earlier stamp. No thread is ever waited for.
 *
 * Samples are collected with the snapshot, and each is given just before the first stamp that is later. */
#include "monitor/relay/merge_parts.h"

#include "proto/os/futex.h"

#include <stdlib.h>
#include <string.h>

/* The writer learns of freed room, and a round counts as busy, at this fraction of a ring. */
enum { RELEASE_SHARE = 8 };
enum { MAX_STRAGGLERS = 8 };

void hl_merge_queue(hl_merge *merge, hl_queued queued) {
    HL_PUSH(merge->queue, queued);
}

void hl_merge_queue_gap(hl_merge *merge, uint32_t thread, uint64_t count) {
    hl_merge_queue(merge, (hl_queued){.event = {.kind = HL_GAP, .thread = thread, .count = count}});
}

void hl_merge_queue_end(hl_merge *merge, const hl_scope *scope) {
    hl_event end = {.kind = scope->kind + 1, .flags = HL_IMPLIED, .name = scope->name, .thread = scope->thread};
    hl_merge_queue(merge, (hl_queued){.event = end, .slot = scope->slot, .serial = scope->serial});
}

static bool take_queued(hl_merge *merge) {
    while (merge->queue_at < merge->queue.count) {
        hl_queued queued = merge->queue.items[merge->queue_at++];
        if (merge->queue_at == merge->queue.count)
            merge->queue_at = merge->queue.count = 0;
        hl_event *event = &merge->event;
        *event = queued.event;
        free(merge->text);
        event->text = merge->text = queued.text;
        event->id = (int32_t)merge->stream.packets;
        event->time = event->kind == HL_NOTE ? 0 : merge->stream.time;
        if (queued.serial) {
            const hl_scope *scope = merge->stream.slots.items[queued.slot];
            if (!scope || scope->serial != queued.serial)
                continue;
            event->scope = scope;
            event->parent = scope->id;
            event->coords = scope->coords;
            event->coord_count = scope->coord_count;
        }
        return hl_merge_apply(merge);
    }
    return false;
}

static void release(hl_merge *merge, hl_reader *reader) {
    if (reader->released == reader->tail)
        return;
    hl_reader_keep_last_access(reader);
    /* Before there is room: a writer that dozes may find it unwoken. */
    if (reader->ring->waiting)
        HL_PUSH(merge->wakes, hl_now());
    reader->ring->tail = reader->released = reader->tail; /* The partner of the writer's free_bytes. */
    /* Waking a writer for less than half a ring would only have it sleep again soon. */
    if (reader->ring->waiting &&
        (reader->tail == reader->head || reader->head - reader->tail <= reader->member->ring_bytes / 2)) {
        reader->ring->waiting = 0;
        hl_futex_wake(&reader->ring->waiting);
    }
}

static void report_loss(hl_merge *merge, hl_reader *reader, uint64_t lost) {
    if (lost > reader->reported) {
        hl_merge_queue_gap(merge, reader->thread, lost - reader->reported);
        reader->reported = lost;
        reader->ends_in_gap = true;
    }
}

/* How many packets it stood for cannot be known; one is counted, so that the stream is not taken for whole. */
static void report_rubbish(hl_merge *merge, const hl_reader *reader) {
    hl_merge_add_trouble(merge, reader->member->pid,
                         "a ring held rubbish, and an unknown number of events were lost; the program may be writing "
                         "through a stray pointer");
    hl_merge_queue_gap(merge, reader->thread, 1);
    reader->member->segment->gate += HL_GATE_GENERATION; /* Has the writers restate their sites and scopes. */
}

static void skip_rubbish(hl_merge *merge, hl_reader *reader) {
    reader->tail = reader->head;
    report_rubbish(merge, reader);
}

/* A thread may finish an event for the session before this one, but no more than that. */
static void skip_straggler(hl_merge *merge, hl_reader *reader, uint32_t size) {
    reader->tail += size;
    if (++reader->stragglers == MAX_STRAGGLERS)
        report_rubbish(merge, reader);
}

static void sift_down(hl_merge *merge, size_t at) {
    hl_reader **heap = merge->ready.items, *moved = heap[at];
    for (size_t child; (child = 2 * at + 1) < merge->ready.count; at = child) {
        child += child + 1 < merge->ready.count && heap[child + 1]->time < heap[child]->time;
        if (heap[child]->time >= moved->time)
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

static void retire_first(hl_merge *merge) {
    release(merge, merge->ready.items[0]);
    merge->ready.items[0] = merge->ready.items[--merge->ready.count];
    sift_down(merge, 0);
}

static void snapshot(hl_merge *merge, hl_reader *reader) {
    reader->lost = reader->ring->lost;
    reader->head = reader->ring->head; /* The partner of hl_writer_publish. */
    uint64_t waiting = reader->head - reader->tail;
    if (waiting > reader->member->ring_bytes || reader->head % 4) {
        reader->head &= ~UINT64_C(3);
        if (reader->head != reader->tail)
            skip_rubbish(merge, reader);
        release(merge, reader);
    } else if (waiting) {
        merge->busy_round |= waiting >= reader->member->ring_bytes / RELEASE_SHARE;
        HL_PUSH(merge->ready, reader);
    }
}

static void begin_round(hl_merge *merge) {
    hl_merge_beat(merge);
    merge->bell = merge->session->bell;
    hl_merge_check_processes(merge);
    merge->now = hl_now();
    /* A stamp that the last round saw was taken before this one, whatever its clock says. */
    merge->horizon = HL_MAX(merge->now, merge->held_back);
    merge->held_back = 0;
    merge->busy_round = false;
    merge->in_round = true;
    hl_merge_collect_samples(merge);
    for (size_t m = 0; m < merge->members.count; m++) {
        hl_member *member = merge->members.items[m];
        hl_member_add_readers(member);
        for (size_t r = 0; r < member->readers.count; r++)
            snapshot(merge, member->readers.items[r]);
    }
    for (size_t i = merge->ready.count / 2; i--;)
        sift_down(merge, i);
}

/* Losses that no later record has told of, because their thread has gone quiet. */
static void end_round(hl_merge *merge) {
    merge->in_round = false;
    for (size_t m = 0; m < merge->members.count; m++) {
        hl_member *member = merge->members.items[m];
        for (size_t r = 0; r < member->readers.count; r++) {
            hl_reader *reader = member->readers.items[r];
            if (reader->tail == reader->head)
                report_loss(merge, reader, reader->lost);
        }
        uint64_t lost = member->segment->lost;
        if (lost > member->reported)
            hl_merge_queue_gap(merge, member->thread, lost - member->reported);
        member->reported = lost;
    }
}

/* Whether a sample from before `time` is waiting. If so, it comes next. */
static bool yields_to_sample(hl_merge *merge, uint64_t time) {
    hl_sampling *sampling = &merge->sampling;
    if (sampling->next == sampling->samples.count || sampling->samples.items[sampling->next].time >= time)
        return false;
    sampling->until = time;
    return true;
}

/* Whether the stamp in front of the first reader may be passed now. If not, something else now comes first. */
static bool pass_stamp(hl_merge *merge, hl_reader *reader, const hl_stamp *stamp) {
    uint64_t time = stamp->time, lost = stamp->lost;
    if (time > merge->horizon && !reader->member->parting) {
        merge->held_back = HL_MAX(merge->held_back, time);
        retire_first(merge);
        return false;
    }
    /* A time from the future must not put the ring last for ever. */
    time = HL_MIN(time, merge->horizon);
    if (time > reader->time) {
        reader->time = time;
        sift_down(merge, 0);
        if (merge->ready.items[0] != reader)
            return false;
    }
    if (yields_to_sample(merge, time) || hl_merge_note_hold(merge, reader, time))
        return false;
    /* The ring's own count bounds what a record may claim. */
    if (lost > reader->reported && lost <= reader->ring->lost) {
        report_loss(merge, reader, lost);
        return false;
    }
    return true;
}

/* The first event of a stretch that begins at the reader's tail. NULL if there is no load or store. */
static const hl_event *take_stretch(hl_merge *merge, hl_reader *reader, uint64_t place, uint64_t size,
                                    uint64_t groups_until) {
    merge->reader = reader;
    merge->start = reader->bytes + place;
    merge->stretch = hl_cursor_over(merge->start, size);
    const hl_event *access = hl_read_access(merge, groups_until);
    if (access)
        reader->ends_in_gap = false;
    else
        hl_merge_interrupt(merge);
    return access;
}

void hl_merge_interrupt(hl_merge *merge) {
    if (merge->reader)
        merge->reader->tail += (uint64_t)(merge->stretch.at - merge->start);
    merge->reader = NULL;
    merge->stretch = (hl_cursor){0};
}

static const hl_event *read_stamped(hl_merge *merge, hl_reader *reader, const void *record, uint32_t word) {
    uint32_t type = hl_record_type(word), size = hl_record_size(word);
    hl_read_result outcome = HL_READ_NOTHING;
    merge->finder.pause = 0;
    if (size < sizeof(hl_stamp) || type > HL_RECORD_SYNC || (type == HL_RECORD_SYNC && size < sizeof(hl_sync_record)))
        outcome = HL_READ_RUBBISH;
    else if (!pass_stamp(merge, reader, record))
        outcome = HL_READ_AGAIN;
    else if (type == HL_RECORD_SYNC)
        hl_read_sync(merge, reader, record, size);
    else if (type == HL_RECORD_SCOPE)
        outcome = hl_read_scope(merge, reader, record, size);
    if (outcome == HL_READ_RUBBISH)
        skip_rubbish(merge, reader);
    else if (outcome != HL_READ_AGAIN)
        reader->tail += size;
    return outcome == HL_READ_EVENT ? &merge->event : NULL;
}

/* Deals with the record in front of the first reader. NULL if that gave no event. */
static const hl_event *read_record(hl_merge *merge, hl_reader *reader, uint64_t groups_until) {
    uint32_t ring_bytes = reader->member->ring_bytes;
    uint64_t place = reader->tail & (ring_bytes - 1), room = HL_MIN(reader->head - reader->tail, ring_bytes - place);
    const uint32_t *record = (const uint32_t *)(reader->bytes + place);
    uint32_t word = *(const volatile uint32_t *)record, type = hl_record_type(word), size = hl_record_size(word);
    if (type == HL_RECORD_WRAP ? room != ring_bytes - place : !size || size % 4 || size > room) {
        skip_rubbish(merge, reader);
        return NULL;
    }
    if (type == HL_RECORD_WRAP) {
        reader->tail += room;
    } else if (!reader->synced && type != HL_RECORD_SYNC) {
        skip_straggler(merge, reader, size);
    } else if (type >= HL_RECORD_STAMP) {
        return read_stamped(merge, reader, record, word);
    } else if (type == HL_RECORD_SITE && hl_read_site_record(merge, reader, record, size)) {
        reader->tail += size;
    } else {
        /* The finder reads ahead, and a ring that could not grow ends in pages that are not there. */
        uint64_t backed = reader->ring->backed, readable = HL_MAX(backed, place + size) - place;
        const hl_event *access = take_stretch(merge, reader, place, HL_MIN(room, readable), groups_until);
        if (access)
            return access;
        skip_rubbish(merge, reader);
    }
    return NULL;
}

static HL_NOINLINE const hl_event *next_slowly(hl_merge *merge, uint64_t groups_until) {
    hl_merge_interrupt(merge);
    for (;;) {
        if (merge->queue.count && take_queued(merge))
            return &merge->event;
        if (yields_to_sample(merge, merge->ready.count ? merge->sampling.until : merge->now)) {
            if (hl_merge_take_sample(merge))
                return &merge->event;
        } else if (merge->ready.count) {
            hl_reader *reader = merge->ready.items[0];
            if (reader->tail == reader->head) {
                retire_first(merge);
                continue;
            }
            if (reader->tail - reader->released >= reader->member->ring_bytes / RELEASE_SHARE) {
                release(merge, reader);
                hl_merge_beat(merge);
            }
            const hl_event *event = read_record(merge, reader, groups_until);
            if (event)
                return event;
        } else if (merge->in_round) {
            end_round(merge);
            /* Chasing a writer record by record would only fight it for its cache lines. */
            merge->caught_up = !merge->busy_round || hl_merge_wants_flush(merge);
        } else if (hl_merge_see_off(merge)) {
            continue;
        } else if (merge->caught_up) {
            merge->caught_up = false;
            return NULL;
        } else {
            begin_round(merge);
        }
    }
}

const hl_event *hl_merge_next(hl_merge *merge, uint64_t groups_until) {
    const hl_event *access = hl_read_access(merge, groups_until);
    return access ? access : next_slowly(merge, groups_until);
}

void hl_merge_wait(hl_merge *merge, uint64_t nanoseconds) {
    if (merge->held_back || merge->queue.count || merge->finishing || hl_merge_is_done(merge))
        return;
    merge->session->asleep = 1; /* With `bell`, the partner of hl_view_ring_bell. */
    hl_futex_wait(&merge->session->bell, merge->bell, nanoseconds);
    merge->session->asleep = 0;
    merge->bell = merge->session->bell;
}

void hl_merge_wake(hl_merge *merge) {
    merge->session->bell++;
    hl_futex_wake(&merge->session->bell);
}

void hl_merge_beat(hl_merge *merge) {
    merge->session->beat++;
}

bool hl_merge_wants_flush(const hl_merge *merge) {
    for (size_t i = 0; i < merge->members.count; i++)
        if (merge->members.items[i]->flushes_seen != merge->members.items[i]->flushes_done)
            return true;
    return false;
}

void hl_merge_flushed(hl_merge *merge) {
    for (size_t i = 0; i < merge->members.count; i++) {
        hl_member *member = merge->members.items[i];
        if (member->flushes_seen != member->flushes_done) {
            member->segment->flushes_done = member->flushes_done = member->flushes_seen;
            hl_futex_wake(&member->segment->flushes_done);
        }
    }
}
