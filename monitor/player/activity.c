/* The queries about threads and the heap. */
#include "monitor/player/tracks.h"

#include <stdlib.h>

static const hl_attribution nowhere = {.pipeline = -1, .func = -1, .code = -1, .place = -1, .instruction = -1};

static const hl_spans *spans_of(const hl_thread_activity *thread, hl_thread_state state) {
    return state == HL_THREAD_WORKING ? &thread->working : &thread->waiting;
}

uint64_t hl_activity_spent(const hl_thread_activity *thread, hl_thread_state state, uint64_t time, size_t *hint) {
    const hl_spans *spans = spans_of(thread, state);
    *hint = hl_series_find(&spans->ended, *hint, HL_AXIS_TIME, time);
    if (*hint == spans->ended.count)
        return spans->total + (thread->state == state ? time - HL_MIN(time, thread->open.begin[HL_AXIS_TIME]) : 0);
    hl_series_entry span = hl_series_get(&spans->ended, *hint);
    return span.amount + time - HL_MIN(time, span.begin[HL_AXIS_TIME]);
}

/* The first span of that state that ends at or after the time. One that is open ends at `last`. */
static bool span_from(const hl_thread_activity *thread, hl_thread_state state, uint64_t time, uint64_t last,
                      hl_series_entry *span) {
    const hl_series *ended = &spans_of(thread, state)->ended;
    size_t at = hl_series_find(ended, 0, HL_AXIS_TIME, time);
    if (at < ended->count) {
        *span = hl_series_get(ended, at);
        return true;
    }
    *span = thread->open;
    span->end[HL_AXIS_TIME] = last;
    return thread->state == state;
}

/* The sample between those times that stands for `time`, or else the last. */
static bool find_sample(const hl_activity_index *index, const hl_thread_activity *thread, uint64_t begin, uint64_t end,
                        uint64_t time, hl_series_entry *sample) {
    const hl_series *samples = &thread->samples;
    size_t next = hl_series_find(samples, 0, HL_AXIS_TIME, time);
    /* Before the first sample, the index wraps. */
    for (size_t at = next, tries = 0; tries < 2; tries++, at--) {
        if (at >= samples->count)
            continue;
        *sample = hl_series_get(samples, at);
        uint64_t taken = sample->end[HL_AXIS_TIME];
        if (taken >= begin && taken <= end && hl_cause_is_work(&index->causes.items[sample->name]))
            return true;
    }
    return false;
}

/* That of the span's nearest sample, or else its own, as a guess. */
static const hl_cause *cause_at(const hl_activity_index *index, const hl_thread_activity *thread,
                                const hl_series_entry *span, uint64_t time, bool *guessed) {
    hl_series_entry sample;
    *guessed = !find_sample(index, thread, span->begin[HL_AXIS_TIME], span->end[HL_AXIS_TIME], time, &sample);
    return &index->causes.items[*guessed ? span->name : sample.name];
}

uint64_t hl_activity_nearest_sample(hl_timeline *timeline, uint32_t number, uint64_t time, const hl_work *span) {
    hl_series_entry sample;
    pthread_mutex_lock(&timeline->lock);
    const hl_thread_activity *thread = hl_activity_of(&timeline->activity, number);
    bool found = thread && find_sample(&timeline->activity, thread, span->begin, span->end, time, &sample);
    pthread_mutex_unlock(&timeline->lock);
    return found ? sample.end[HL_AXIS_TIME] : 0;
}

static hl_thread_instant thread_at(const hl_timeline *timeline, uint32_t number, uint64_t time) {
    const hl_thread_activity *thread = timeline->activity.threads.items[number];
    hl_thread_instant now = {number, thread->ids, HL_THREAD_IDLE, nowhere};
    hl_series_entry span;
    for (hl_thread_state state = HL_THREAD_WORKING; state != HL_THREAD_IDLE && !now.state; state--)
        if (span_from(thread, state, time + 1, UINT64_MAX, &span) && span.begin[HL_AXIS_TIME] <= time)
            now.state = state;
    bool guessed;
    if (now.state == HL_THREAD_WORKING)
        now.at = cause_at(&timeline->activity, thread, &span, time, &guessed)->at;
    return now;
}

void hl_activity_at(hl_timeline *timeline, uint64_t time, hl_instant *instant) {
    const hl_activity_index *index = &timeline->activity;
    instant->threads.count = instant->allocated.count = 0;
    pthread_mutex_lock(&timeline->lock);
    for (uint32_t i = 0; i < index->threads.count; i++)
        if (index->threads.items[i] && index->threads.items[i]->has_worked)
            HL_PUSH(instant->threads, thread_at(timeline, i, time));
    for (size_t i = 0; i < index->owners.count; i++) {
        const hl_owner_activity *its = index->owners.items[i];
        size_t later = its->owner.func < 0 ? 0 : hl_series_find(&its->heap, 0, HL_AXIS_TIME, time + 1);
        uint64_t bytes = later ? hl_series_get(&its->heap, later - 1).amount : 0;
        if (bytes)
            HL_PUSH(instant->allocated, (hl_func_instant){its->owner.pipeline, its->owner.func, bytes});
    }
    pthread_mutex_unlock(&timeline->lock);
}

static void keep_nearer(uint64_t *nearest, uint64_t candidate, uint64_t time, bool forwards) {
    bool lies_that_way = forwards ? candidate > time : candidate < time;
    if (lies_that_way && (!*nearest || (forwards ? candidate < *nearest : candidate > *nearest)))
        *nearest = candidate;
}

uint64_t hl_activity_step(hl_timeline *timeline, uint64_t time, bool forwards) {
    uint64_t nearest = 0;
    pthread_mutex_lock(&timeline->lock);
    for (size_t i = 0; i < timeline->activity.threads.count; i++) {
        const hl_thread_activity *thread = timeline->activity.threads.items[i];
        for (int which = 0; thread && which < 2; which++) {
            const hl_series *series = which ? &thread->working.ended : &thread->samples;
            size_t next = hl_series_find(series, 0, HL_AXIS_TIME, time + forwards);
            for (size_t at = next - (next > 0); at <= next && at < series->count; at++) {
                hl_series_entry entry = hl_series_get(series, at);
                keep_nearer(&nearest, entry.end[HL_AXIS_TIME], time, forwards);
                if (which)
                    keep_nearer(&nearest, entry.begin[HL_AXIS_TIME], time, forwards);
            }
        }
    }
    pthread_mutex_unlock(&timeline->lock);
    return nearest;
}

uint64_t hl_activity_next_work(hl_timeline *timeline, uint64_t time) {
    uint64_t next = UINT64_MAX;
    pthread_mutex_lock(&timeline->lock);
    for (size_t i = 0; i < timeline->activity.threads.count; i++) {
        const hl_thread_activity *thread = timeline->activity.threads.items[i];
        hl_series_entry span;
        if (thread && span_from(thread, HL_THREAD_WORKING, time, UINT64_MAX, &span))
            next = HL_MIN(next, span.begin[HL_AXIS_TIME]);
    }
    pthread_mutex_unlock(&timeline->lock);
    return HL_MAX(next, time);
}

/* The coarsest whose buckets fit in a column, or -1. */
static int level_for(uint64_t step) {
    int level = -1;
    while (level + 1 < HL_BUCKET_LEVELS && hl_bucket_length(level + 1) <= step)
        level++;
    return level;
}

hl_columns hl_activity_columns(uint64_t from, uint64_t to, size_t most) {
    uint64_t step = (to - from) / HL_MAX(most, 1) + 1;
    int level = level_for(step);
    if (level >= 0)
        step += -step % hl_bucket_length(level);
    from -= from % step;
    return (hl_columns){from, step, (to - from) / step + 1};
}

typedef struct tally {
    const hl_activity_index *index;
    hl_columns columns;
    hl_owner_times *out;
    uint32_t *rows; /* For each of the index's owners, its place in `out` plus one. */
} tally;

static uint64_t *row_for(tally *self, uint32_t owner) {
    hl_owner_times *out = self->out;
    if (!self->rows[owner]) {
        HL_PUSH(out->owners, self->index->owners.items[owner]->owner);
        self->rows[owner] = (uint32_t)out->owners.count;
        HL_RESERVE(out->times, out->times.count + self->columns.count);
        memset(out->times.items + out->times.count, 0, self->columns.count * sizeof *out->times.items);
        out->times.count += self->columns.count;
    }
    return out->times.items + (self->rows[owner] - 1) * self->columns.count;
}

static void tally_bucket(tally *self, uint64_t start, hl_owner_sum sum) {
    uint64_t column = (start - self->columns.from) / self->columns.step;
    if (start >= self->columns.from && column < self->columns.count)
        row_for(self, sum.owner)[column] += sum.time;
}

/* A sample that is wider than a column is shared among those that it covers. */
static void tally_sample(tally *self, const hl_series_entry *sample) {
    const hl_cause *cause = &self->index->causes.items[sample->name];
    const hl_columns columns = self->columns;
    if (!hl_cause_is_work(cause))
        return;
    if (sample->amount <= columns.step) {
        tally_bucket(self, sample->end[HL_AXIS_TIME], (hl_owner_sum){cause->owner, sample->amount});
        return;
    }
    uint64_t *row = row_for(self, cause->owner), at = HL_MAX(sample->begin[HL_AXIS_TIME], columns.from);
    for (uint64_t column = (at - columns.from) / columns.step; column < columns.count; column++) {
        uint64_t until = HL_MIN(columns.from + (column + 1) * columns.step, sample->end[HL_AXIS_TIME]);
        if (until <= at)
            break;
        row[column] += until - at;
        at = until;
    }
}

static void tally_thread(tally *self, const hl_thread_activity *thread) {
    int level = level_for(self->columns.step);
    const hl_series *series = level < 0 ? &thread->samples : &thread->levels[level].ended;
    uint64_t end = hl_add_within_range(self->columns.from, self->columns.step * self->columns.count);
    for (size_t at = hl_series_find(series, 0, HL_AXIS_TIME, self->columns.from); at < series->count; at++) {
        hl_series_entry entry = hl_series_get(series, at);
        if (entry.begin[HL_AXIS_TIME] >= end)
            break;
        if (level < 0)
            tally_sample(self, &entry);
        else
            tally_bucket(self, entry.begin[HL_AXIS_TIME], (hl_owner_sum){entry.thread, entry.amount});
    }
    for (size_t i = 0; level >= 0 && i < thread->levels[level].sums.count; i++)
        tally_bucket(self, thread->levels[level].start, thread->levels[level].sums.items[i]);
}

static void tally_owners(const hl_activity_index *index, uint32_t thread, hl_columns columns, hl_owner_times *out) {
    tally self = {index, columns, out, hl_alloc(index->owners.count + 1, sizeof *self.rows)};
    out->owners.count = out->times.count = 0;
    for (uint32_t i = thread; i < index->threads.count && (!thread || i == thread); i++)
        if (index->threads.items[i])
            tally_thread(&self, index->threads.items[i]);
    free(self.rows);
}

void hl_activity_owners(hl_timeline *timeline, uint32_t thread, hl_columns columns, hl_owner_times *out) {
    pthread_mutex_lock(&timeline->lock);
    tally_owners(&timeline->activity, thread, columns, out);
    pthread_mutex_unlock(&timeline->lock);
}

static bool was_active(const hl_thread_activity *thread, hl_columns columns, uint64_t last) {
    uint64_t end = columns.from + columns.count * columns.step;
    hl_series_entry span;
    for (hl_thread_state state = HL_THREAD_WAITING; state <= HL_THREAD_WORKING; state++)
        if (span_from(thread, state, columns.from, last, &span) && span.begin[HL_AXIS_TIME] < end)
            return true;
    return false;
}

static void fill_states(const hl_thread_activity *thread, hl_columns columns, uint64_t last, hl_thread_column *out) {
    for (hl_thread_state state = HL_THREAD_WAITING; state <= HL_THREAD_WORKING; state++) {
        size_t hint = 0;
        uint64_t before = hl_activity_spent(thread, state, HL_MIN(columns.from, last), &hint);
        for (size_t i = 0; i < columns.count; i++) {
            uint64_t after =
                hl_activity_spent(thread, state, HL_MIN(columns.from + (i + 1) * columns.step, last), &hint);
            *(state == HL_THREAD_WORKING ? &out[i].working : &out[i].waiting) = after - before;
            before = after;
        }
    }
}

void hl_activity_thread(hl_timeline *timeline, uint32_t number, hl_columns columns, hl_thread_column *out) {
    const hl_activity_index *index = &timeline->activity;
    for (size_t i = 0; i < columns.count; i++)
        out[i] = (hl_thread_column){.owner = {-1, -1}};
    hl_owner_times sums = {0};
    pthread_mutex_lock(&timeline->lock);
    const hl_thread_activity *thread = hl_activity_of(index, number);
    uint64_t last = timeline->extent.to[HL_AXIS_TIME];
    thread = thread && was_active(thread, columns, last) ? thread : NULL;
    if (thread) {
        fill_states(thread, columns, last, out);
        tally_owners(index, number, columns, &sums);
    }
    for (size_t i = 0; thread && i < columns.count; i++) {
        uint64_t most = 0, start = columns.from + i * columns.step;
        for (size_t owner = 0; owner < sums.owners.count; owner++)
            if (sums.times.items[owner * columns.count + i] > most) {
                most = sums.times.items[owner * columns.count + i];
                out[i].owner = sums.owners.items[owner];
            }
        if (most || !out[i].working)
            continue;
        /* The span at the column's middle is the likeliest to be its longest. */
        hl_series_entry span;
        uint64_t middle = start + columns.step / 2;
        if (!span_from(thread, HL_THREAD_WORKING, middle, last, &span) ||
            span.begin[HL_AXIS_TIME] >= start + columns.step)
            span_from(thread, HL_THREAD_WORKING, start, last, &span);
        out[i].owner = index->owners.items[cause_at(index, thread, &span, middle, &out[i].guessed)->owner]->owner;
    }
    pthread_mutex_unlock(&timeline->lock);
    free(sums.owners.items);
    free(sums.times.items);
}

void hl_activity_heap(hl_timeline *timeline, hl_owner owner, hl_columns columns, uint64_t *least, uint64_t *most) {
    static const hl_series none = {.entry_size = HL_POINT_SIZE};
    hl_stretch stretch = {HL_AXIS_TIME, columns.from, columns.from + columns.count * columns.step - 1, 0, false};
    pthread_mutex_lock(&timeline->lock);
    uint64_t found = hl_map_get(&timeline->activity.owner_index, hl_owner_key(owner));
    hl_series_levels(found ? &timeline->activity.owners.items[found - 1]->heap : &none, stretch,
                     timeline->extent.to[HL_AXIS_TIME], columns.count, least, most);
    pthread_mutex_unlock(&timeline->lock);
}

static void add_work(const hl_activity_index *index, const hl_series_entry *entry, hl_works *out) {
    const hl_cause *cause = &index->causes.items[entry->name];
    HL_PUSH(*out, (hl_work){entry->begin[HL_AXIS_TIME], entry->end[HL_AXIS_TIME], cause->at, cause->kind, cause->name,
                            entry->kind == HL_BEGIN_TASK, entry->detail ? (uint64_t)entry->pipeline + 1 : 0});
}

static bool list(const hl_activity_index *index, const hl_series *series, uint64_t from, uint64_t to, size_t most,
                 hl_works *out) {
    size_t first = hl_series_find(series, 0, HL_AXIS_TIME, from),
           last = hl_series_find(series, first, HL_AXIS_TIME, to);
    for (size_t at = first; last - first <= most && at <= last && at < series->count; at++) {
        hl_series_entry entry = hl_series_get(series, at);
        if (entry.begin[HL_AXIS_TIME] <= to)
            add_work(index, &entry, out);
    }
    return last - first <= most;
}

bool hl_activity_samples(hl_timeline *timeline, uint32_t number, uint64_t from, uint64_t to, size_t most,
                         hl_works *out) {
    out->count = 0;
    pthread_mutex_lock(&timeline->lock);
    const hl_thread_activity *thread = hl_activity_of(&timeline->activity, number);
    bool fits = !thread || list(&timeline->activity, &thread->samples, from, to, most, out);
    pthread_mutex_unlock(&timeline->lock);
    return fits;
}

bool hl_activity_spans(hl_timeline *timeline, uint32_t number, uint64_t from, uint64_t to, size_t most, hl_works *out) {
    out->count = 0;
    pthread_mutex_lock(&timeline->lock);
    const hl_thread_activity *thread = hl_activity_of(&timeline->activity, number);
    bool fits =
        !thread || !thread->has_scopes || list(&timeline->activity, &thread->working.ended, from, to, most, out);
    if (thread && fits && thread->state == HL_THREAD_WORKING && thread->open.begin[HL_AXIS_TIME] <= to) {
        hl_series_entry open = thread->open;
        open.end[HL_AXIS_TIME] = timeline->extent.to[HL_AXIS_TIME];
        add_work(&timeline->activity, &open, out);
    }
    pthread_mutex_unlock(&timeline->lock);
    return fits;
}
