/* Finds groups in the batches of version 1, which have single accesses alone. The decoder adds a run of accesses that
 * have nothing between them, and takes them back as groups where they make any. */
#pragma once

#include "proto/trace/span_find.h"

/* Empty when zeroed. It must not move. */
typedef struct hl_regrouper {
    hl_bytes records;
    hl_cursor left;
    hl_event access;
    hl_span_finder finder;
} hl_regrouper;

void hl_regrouper_fini(hl_regrouper *self);
/* Copies the coordinates and value, and borrows the rest until it is taken. Returns whether there is room for more. */
bool hl_regrouper_add(hl_regrouper *self, const hl_event *access);
/* The next access or group, whose first id is `id`, where something is `left`. `packets` is the stream's before it. */
const hl_event *hl_regrouper_take(hl_regrouper *self, uint32_t id, uint64_t packets, uint64_t groups_until);
