/* Finds groups of spans (span.h) among loads and stores whose records lie side by side in memory, as they do in a ring
 * and in an .hltrace.
 *
 * Only a group's first round is read record by record. Each later one is compared with the round before it, as plain
 * words: all must be the same but for values, and for coordinates and ids, which must advance by their steps. The
 * period is searched for when a loop is first met, and remembered. Searches are rationed, so a stream with no pattern
 * pays next to nothing.
 *
 * The records may change while they are read. Sizes come from the first round's reading alone, and a group points only
 * at the finder's own memory. */
#pragma once

#include "proto/base/bytes.h"
#include "proto/trace/span.h"

typedef struct hl_access_record {
    /* NULL if the record is no load or store, or cannot be read ahead of its turn. The coordinates, any strides and the
     * value lie in the record, in that order. Good until the next reading. */
    const hl_event *access;
    uint32_t size, used; /* The former is a multiple of four; the bytes from `used` up to it are padding. */
} hl_access_record;

/* Reads the record at `at`, if it is whole before `end`, with no effect on the stream. */
typedef hl_access_record hl_record_reader(void *context, const uint8_t *at, const uint8_t *end);

typedef struct hl_span_finder {
    /* The owner's to set. */
    hl_record_reader *read;
    void *context;
    uint32_t id_at; /* Where a record has its id, or 0 if ids just count up. */
    hl_wanted_values wanted_values;
    /* How many accesses to let pass before the next try. Set it to 0 at any other event, which may start a loop. */
    uint32_t pause;
    struct hl_finder_state *state;
} hl_span_finder;

void hl_span_finder_fini(hl_span_finder *finder);

/* Whether to call hl_find_group for the access at hand. */
static inline bool hl_span_finder_is_due(const hl_span_finder *finder, uint64_t until) {
    return until && !finder->pause;
}

/* Call for each access that is taken singly. */
static inline void hl_span_finder_pass(hl_span_finder *finder) {
    finder->pause -= finder->pause != 0;
}

/* The group that starts with `first`, the access at the cursor, and takes a stream of `packets` no further than
 * `until`. It moves the cursor past the group, which is good until the next call. NULL if there is none, and `*first`
 * is then as it was, even if `read` has used it. */
const hl_event *hl_find_group(hl_span_finder *finder, hl_cursor *in, hl_event *first, uint64_t packets, uint64_t until);

/* Whether a vector's listed lanes have a stride in each dimension. If so, `numbers` has the first lane's coordinates
 * and then the strides. */
bool hl_find_strides(const int32_t *listed, size_t dims, size_t lanes, int32_t *numbers);
