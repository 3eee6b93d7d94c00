/* Reads a file twice, with groups and without, and checks that the two say the same. */
#pragma once

#include "proto/trace/span.h"

typedef struct group_counts {
    uint64_t accesses, grouped, gathered; /* Each is a part of the one before. */
    uint32_t most_spans;
} group_counts;

void count_groups(group_counts *counts, const hl_event *event);
/* Groups may reach packet `until`, and once the stream is there, the next multiple of it. */
group_counts assert_groups_are_exact(const char *path, uint64_t until, hl_wanted_values wanted);
