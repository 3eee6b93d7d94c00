/* Finds the times in which the whole program stood still for want of room in its rings, as while a viewer rests at a
 * breakpoint. Such a hold lasts from the last stamp that any thread took until the merge makes room again. It is known
 * only when the first stamp after that comes up, and is then noted in the stream. */
#include "monitor/relay/merge_parts.h"

#include "proto/os/clock.h"

#include <inttypes.h>
#include <string.h>

/* The work since the last stamp counts as held, and must be a small part of it. */
#define LEAST_HOLD (5 * HL_MILLISECOND)

bool hl_merge_note_hold(hl_merge *merge, const hl_reader *reader, uint64_t stamp_time) {
    uint64_t begin = HL_MAX(merge->last_stamp, merge->stream.time), end = 0;
    size_t passed = 0;
    merge->last_stamp = HL_MAX(merge->last_stamp, stamp_time);
    while (passed < merge->wakes.count && merge->wakes.items[passed] <= stamp_time)
        end = merge->wakes.items[passed++];
    if (!passed)
        return false;
    merge->wakes.count -= passed;
    memmove(merge->wakes.items, merge->wakes.items + passed, merge->wakes.count * sizeof *merge->wakes.items);
    if (!begin || end < begin + LEAST_HOLD)
        return false;
    hl_merge_queue_note(merge, reader->thread, HL_NOTE_HELD, hl_format("%" PRIu64 " %" PRIu64, begin, end));
    return true;
}
