/* Keeps the cost of watching bounded where an untraced pipeline makes tasks or allocations by the million. An event
 * takes hlive about a microsecond, which can be fifty times as long as such a task. So beyond a certain rate they are
 * only counted, and the counts go into the stream as probes when a run ends. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { HL_TALLIED_BLOCKS = 32, HL_TALLIED_CALLERS = 8 };

/* A thread's part. */
typedef struct hl_tally_state {
    bool in_task; /* Of a tallied loop. No scope is open for it, so all that it does is tallied too. */
    uint32_t block_count;
    void *blocks[HL_TALLIED_BLOCKS]; /* Those of its latest tallied allocations that are not yet freed. */
    /* Once an allocation is tallied, so are the next few of its task. They are summed here, with no atomics. */
    uint32_t quota, caller_count;
    struct hl_tallied_caller {
        uintptr_t address;
        uint64_t count, bytes;
    } callers[HL_TALLIED_CALLERS];
} hl_tally_state;

/* Each is true if it has counted the thing, which is then to get no event. */
bool hl_tally_loop(uintptr_t function, int32_t extent);
bool hl_tally_allocation(void *block, size_t size, uintptr_t caller);
bool hl_tally_free(void *block);

/* Around each task of a tallied loop. The second takes what the first returns. */
bool hl_tally_begin_task(void);
void hl_tally_end_task(bool was_in_task);

/* At the end of any other task. */
void hl_tally_hand_in(void);

/* Emits what all threads have counted. */
void hl_tally_flush(void);
