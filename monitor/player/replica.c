#include "monitor/player/replica.h"

enum { WORK_A_TURN = 16384 };

void hl_replica_init(hl_replica *replica, hl_past *past) {
    *replica = (hl_replica){.past = past, .spool_reader = hl_spool_reader_new(past->spool)};
    hl_model_init(&replica->model, past->model_options);
}

void hl_replica_fini(hl_replica *replica) {
    hl_model_fini(&replica->model);
    hl_spool_reader_free(replica->spool_reader);
    hl_group_cursor_fini(&replica->group);
}

static void forget_event(hl_replica *replica) {
    hl_group_cursor_start(&replica->group, &(hl_span_group){0});
    replica->event = NULL;
}

static void rebase(hl_replica *replica, uint64_t checkpoint, bool differs) {
    if (checkpoint == HL_NONE)
        return;
    hl_past_restore(replica->past, &replica->model, replica->base, checkpoint, differs);
    replica->base = checkpoint;
}

bool hl_replica_restore(hl_replica *replica, uint64_t segment) {
    if (!hl_spool_reader_seek(replica->spool_reader, segment))
        return false;
    forget_event(replica);
    rebase(replica, hl_spool_checkpoint(replica->past->spool, segment), true);
    return true;
}

void hl_replica_detach(hl_replica *replica) {
    hl_model_own(&replica->model);
    if (hl_spool_reader_detach(replica->spool_reader))
        forget_event(replica);
}

bool hl_replica_start_saving(hl_replica *replica) {
    return replica->saving =
               hl_past_start_checkpoint(replica->past, &replica->model, replica->spool_reader->segment + 1);
}

void hl_replica_finish_saving(hl_replica *replica) {
    uint64_t checkpoint = replica->saving ? hl_past_finish_checkpoint(replica->past, &replica->model) : HL_NONE;
    replica->base = checkpoint == HL_NONE ? replica->base : checkpoint;
    replica->saving = false;
}

hl_ahead hl_replica_peek(const hl_replica *replica) {
    return hl_group_cursor_is_done(&replica->group) ? hl_spool_reader_peek(replica->spool_reader) : HL_AHEAD_EVENT;
}

hl_played hl_replica_play(hl_replica *replica, const hl_stop *stop, hl_error *error) {
    hl_spool_reader *spool_reader = replica->spool_reader;
    hl_stream *stream = &spool_reader->stream;
    if (hl_replica_peek(replica) == HL_AHEAD_SEGMENT && !replica->saving)
        rebase(replica, hl_past_checkpoint(replica->past, &replica->model, spool_reader->segment + 1, true), false);
    const hl_stop until = *stop;
    bool unrolls = until.matcher, in_group = !hl_group_cursor_is_done(&replica->group);
    uint32_t work = 0;
    do {
        if (!in_group) {
            replica->event = NULL;
            if (!hl_spool_reader_next(spool_reader, UINT64_MAX, error))
                return HL_PLAYED_ERROR;
            replica->event = spool_reader->event;
            if ((in_group = replica->event->kind == HL_SPAN_GROUP)) {
                hl_group_cursor_start(&replica->group, replica->event->group);
                stream->packets -= replica->event->count;
                unrolls = until.matcher && hl_matcher_may_hit(until.matcher, stream, replica->event->group);
            }
        }
        if (in_group) {
            replica->event = hl_group_cursor_next(&replica->group, unrolls ? 1 : until.position - stream->packets);
            stream->packets += hl_event_packets(replica->event);
            in_group = !hl_group_cursor_is_done(&replica->group);
        }
        const hl_event *event = replica->event;
        if (!hl_model_apply(&replica->model, stream, event, error))
            return HL_PLAYED_ERROR;
        if (until.matcher && hl_matcher_test(until.matcher, stream, event, until.hit))
            return HL_PLAYED_HIT;
        if (until.kinds >> event->kind & 1 && hl_is_packet(event))
            return HL_PLAYED_KIND;
        work += hl_event_work(event);
    } while ((in_group || spool_reader->left) && stream->packets < until.position && work < WORK_A_TURN);
    return HL_PLAYED_SOME;
}
