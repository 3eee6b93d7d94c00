#include "monitor/player/sums.h"

#include "proto/os/clock.h"

#define LEAST_PERIOD (200 * HL_MILLISECOND) /* Figures that change faster cannot be read. */
enum { PERIOD_A_COPY = 20 };

void hl_sums_init(hl_player_sums *sums) {
    hl_times_init(&sums->times);
    sums->shown = hl_times_copy_new(&sums->times);
    pthread_mutex_init(&sums->codes_lock, NULL);
}

void hl_sums_fini(hl_player_sums *sums) {
    hl_times_copy_free(sums->fresh);
    hl_times_copy_free(sums->shown);
    hl_times_fini(&sums->times);
    hl_code_reader_fini(&sums->code_reader);
    hl_code_set_fini(&sums->codes);
    pthread_mutex_destroy(&sums->codes_lock);
}

/* hl_times makes a map when a probe needs it. The window shows the statement and the graph even if none comes. */
static void open_newest_code(hl_player_sums *sums, int index) {
    const hl_timed_pipeline *pipeline = sums->times.pipelines.items[index];
    size_t count = pipeline->codes.count;
    if (pipeline->runs && count && !pipeline->codes.items[count - 1].map) {
        hl_times_open_code(&sums->times, index, (int)count - 1);
        sums->copy_due = 0;
    }
}

static void put_code(hl_player_sums *sums, const hl_stream *stream, const hl_event *piece, uint64_t segment) {
    if (piece->value_index == HL_CODE_PIPELINE)
        sums->code_segment = segment;
    hl_code *code = hl_code_reader_put(&sums->code_reader, piece);
    if (!code)
        return;
    pthread_mutex_lock(&sums->codes_lock);
    hl_code_set_add(&sums->codes, code, stream->threads.items[piece->thread].pid, piece->thread)->mark =
        sums->code_segment;
    pthread_mutex_unlock(&sums->codes_lock);
    for (size_t i = 0; i < sums->times.pipelines.count; i++)
        open_newest_code(sums, (int)i);
}

hl_attribution hl_sums_put(hl_player_sums *sums, const hl_stream *stream, const hl_event *event, uint64_t segment) {
    size_t pipelines = sums->times.pipelines.count;
    hl_attribution at = hl_times_put(&sums->times, stream, event);
    sums->changed = true;
    if (sums->times.pipelines.count > pipelines)
        sums->copy_due = 0;
    if (event->kind == HL_CODE)
        put_code(sums, stream, event, segment);
    if (event->kind == HL_BEGIN_PIPELINE && at.pipeline >= 0)
        open_newest_code(sums, at.pipeline);
    return at;
}

bool hl_sums_publish(hl_player_sums *sums, bool now) {
    uint64_t start = hl_now();
    if (!sums->changed || (!now && start < sums->copy_due))
        return false;
    hl_times_copy_free(atomic_exchange(&sums->fresh, hl_times_copy_new(&sums->times)));
    sums->changed = false;
    sums->copy_due = start + HL_MAX(LEAST_PERIOD, PERIOD_A_COPY * (hl_now() - start));
    return true;
}

const hl_times *hl_sums_latest(hl_player_sums *sums) {
    hl_times_copy *fresh = atomic_exchange(&sums->fresh, NULL);
    if (fresh) {
        hl_times_copy_free(sums->shown);
        sums->shown = fresh;
    }
    return &sums->shown->times;
}

typedef struct restating {
    hl_stream *stream;
    hl_sink *sink;
    uint32_t thread;
    bool ok;
    hl_error *error;
} restating;

static void restate_piece(void *context, const hl_event *piece) {
    restating *self = context;
    hl_event event = *piece;
    event.thread = self->thread;
    event.time = self->stream->time;
    self->ok = self->ok && hl_stream_apply(self->stream, &event, self->error) &&
               self->sink->put(self->sink, self->stream, &event, self->error);
}

bool hl_sums_restate_codes(hl_player_sums *sums, uint64_t segment, hl_stream *stream, hl_sink *sink, hl_error *error) {
    restating self = {stream, sink, .ok = true, .error = error};
    pthread_mutex_lock(&sums->codes_lock);
    for (size_t i = 0; i < sums->codes.codes.count; i++) {
        const hl_kept_code *kept = sums->codes.codes.items[i];
        self.thread = kept->thread;
        if (kept->mark < segment)
            hl_code_split(kept->code, restate_piece, &self);
    }
    pthread_mutex_unlock(&sums->codes_lock);
    return self.ok;
}
