/* The session: opening it, attaching it to a running process, its settings, and its end. */
#include "monitor/relay/merge_parts.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { DEFAULT_TIMEOUT_MS = 5000 };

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
    member->segment->troubles = member->segment->lost_probes = 0;
    hl_member_forget_captures(member);
}

static bool attach(hl_merge *merge, const hl_process *process, hl_error *error) {
    if (process->version != HL_RING_VERSION)
        return hl_fail(error,
                       "process %d has the shim of another hlive (its rings are version %u, ours %d); use that hlive, "
                       "or restart the program with this one",
                       process->pid, process->version, HL_RING_VERSION);
    hl_member found;
    hl_member *member =
        hl_member_map(&found, process->segment, error) ? hl_merge_add_member(merge, found, error) : NULL;
    if (!member)
        return false;
    hl_segment *segment = member->segment;
    uint64_t former = segment->session;
    if (hl_session_is_alive(&merge->dir, former) ||
        !atomic_compare_exchange_strong(&segment->session, &former, merge->id))
        return hl_fail(error, "process %d already has a relay", process->pid);
    hl_merge_detach(merge, member); /* A relay that was killed has left the gate open. */
    skip_past(member);
    segment->wants = merge->options.wants;
    hl_member_start_sampling(merge, member);
    hl_merge_tell_unused(merge); /* Now, since its viewer will leave before the end. */
    uint64_t gate = segment->gate;
    while (!atomic_compare_exchange_weak(&segment->gate, &gate, (gate + HL_GATE_GENERATION) | HL_GATE_WATCHED)) {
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
    session->relay_pid = getpid();
    session->magic = HL_SESSION_MAGIC;
    if ((merge->session_file = open(merge->path, O_RDONLY | O_CLOEXEC)) < 0)
        return hl_fail_errno(error, "cannot open %s", merge->path);
    return merge->options.pid || hl_merge_listen_for_reports(merge, error);
}

hl_merge *hl_merge_open(const hl_merge_options *options, hl_error *error) {
    hl_merge *merge = hl_alloc(1, sizeof *merge);
    merge->options = *options;
    merge->session_file = merge->report_socket = -1;
    merge->epoch = 1;
    merge->finder = (hl_span_finder){.read = hl_read_ahead, .context = merge};
    hl_stream_init(&merge->stream);
    hl_merge_queue_note(merge, 0, HL_NOTE_ORIGIN, hl_strdup("live"));
    hl_merge_note_filter(merge, 0);
    hl_merge_name(merge, HL_NOTE_TROUBLE, sizeof HL_NOTE_TROUBLE); /* The trouble may be that no name can be added. */
    hl_merge_read_given(merge);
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
        merge->session->closed = true;
        unlink(merge->path);
        hl_merge_adopt_newcomers(merge);
    }
    for (size_t i = 0; i < merge->members.count; i++)
        hl_merge_free_member(merge, merge->members.items[i]);
    if (merge->session)
        hl_rundir_sweep(&merge->dir); /* Code that was sent too late to be read. */
    if (merge->session)
        munmap(merge->session, sizeof *merge->session);
    if (merge->session_file >= 0)
        close(merge->session_file);
    if (merge->report_socket >= 0)
        close(merge->report_socket);
    for (size_t i = merge->queue_at; i < merge->queue.count; i++)
        free(merge->queue.items[i].text);
    hl_sampling_fini(&merge->sampling);
    hl_texts_fini(&merge->given);
    hl_code_set_fini(&merge->codes);
    hl_stream_fini(&merge->stream);
    hl_map_fini(&merge->pipeline_names);
    hl_map_fini(&merge->namesakes);
    free(merge->members.items);
    free(merge->queue.items);
    free(merge->ready.items);
    free(merge->wakes.items);
    hl_span_finder_fini(&merge->finder);
    free(merge->record.items);
    free(merge->origins.items);
    free(merge->text);
    free(merge->trouble);
    free(merge->declined);
    free(merge);
}

void hl_merge_finish(hl_merge *merge) {
    if (merge->finishing)
        return;
    hl_merge_interrupt(merge);
    merge->session->closed = true;
    hl_merge_adopt_newcomers(merge);
    hl_merge_read_reports(merge);
    merge->finishing = true;
    merge->caught_up = false;
    for (size_t i = 0; i < merge->members.count; i++)
        hl_merge_detach(merge, merge->members.items[i]);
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
        hl_merge_adopt_newcomers(merge);
    for (size_t i = 0; i < merge->members.count; i++)
        merge->members.items[i]->segment->gate += HL_GATE_NUDGE;
    hl_merge_note_filter(merge, 0);
}

size_t hl_merge_joined(const hl_merge *merge) {
    return merge->joined + (merge->finishing ? 0 : merge->session->joined - merge->joins_seen);
}

bool hl_merge_has_processes(const hl_merge *merge) {
    for (size_t i = 0; i < merge->members.count; i++)
        if (hl_member_is_alive(merge->members.items[i]))
            return true;
    struct flock probe = {.l_type = F_WRLCK}; /* Against the locks of hl_session_note_halide. */
    return fcntl(merge->session_file, F_OFD_GETLK, &probe) == 0 && probe.l_type != F_UNLCK;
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

uint64_t hl_merge_key(const hl_merge *merge) {
    return merge->key;
}

const char *hl_merge_session_path(const hl_merge *merge) {
    return merge->path;
}
