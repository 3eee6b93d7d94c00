/* The times in which a traced program stood still because hlive held it, and the clock that stops for them. */
#include "monitor/player/tracks.h"

#include <stdlib.h>
#include <string.h>

void hl_timeline_put_hold(hl_timeline *timeline, const char *note) {
    char *rest;
    uint64_t begin = strtoull(note, &rest, 10), end = strtoull(rest, NULL, 10);
    hl_program_hold last =
        timeline->holds.count ? timeline->holds.items[timeline->holds.count - 1] : (hl_program_hold){0};
    /* A note may be restated. */
    if (begin >= last.end && end > begin)
        HL_PUSH(timeline->holds, (hl_program_hold){begin, end, begin - (last.end - last.running)});
}

/* The last hold that began before the value, which is a running time or else the stream's. */
static hl_program_hold hold_before(const hl_timeline *timeline, uint64_t value, bool is_running) {
    size_t low = 0, high = timeline->holds.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const hl_program_hold *hold = &timeline->holds.items[middle];
        if ((is_running ? hold->running : hold->begin) < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? timeline->holds.items[low - 1] : (hl_program_hold){0};
}

/* The last of them stays, since it tells how much was left out so far. */
void hl_timeline_drop_holds(hl_timeline *timeline, uint64_t time) {
    size_t gone = 0;
    while (gone + 1 < timeline->holds.count && timeline->holds.items[gone + 1].end < time)
        gone++;
    timeline->holds.count -= gone;
    if (gone)
        memmove(timeline->holds.items, timeline->holds.items + gone, timeline->holds.count * sizeof(hl_program_hold));
}

uint64_t hl_holds_running_time(const hl_timeline *timeline, uint64_t time) {
    hl_program_hold hold = hold_before(timeline, time, false);
    return hold.running + (HL_MAX(time, hold.end) - hold.end);
}

uint64_t hl_holds_stream_time(const hl_timeline *timeline, uint64_t running) {
    hl_program_hold hold = hold_before(timeline, running, true);
    return hl_add_within_range(hold.end, running - hold.running);
}

uint64_t hl_timeline_running_time(hl_timeline *timeline, uint64_t time) {
    pthread_mutex_lock(&timeline->lock);
    uint64_t running = hl_holds_running_time(timeline, time);
    pthread_mutex_unlock(&timeline->lock);
    return running;
}

uint64_t hl_timeline_stream_time(hl_timeline *timeline, uint64_t running) {
    pthread_mutex_lock(&timeline->lock);
    uint64_t time = hl_holds_stream_time(timeline, running);
    pthread_mutex_unlock(&timeline->lock);
    return time;
}
