/* A series: entries that follow one another on both axes without overlapping, as in one row of the timeline. All but
 * the newest lie in the temporary file, in chunks whose summaries stay in memory, so that a search or a sum over
 * millions reads a few chunks. Not locked. */
#pragma once

#include "monitor/player/temp_store.h"
#include "monitor/player/timeline.h"

enum { HL_CHUNK_ENTRIES = 128 };

/* A series keeps only the first `entry_size` bytes of each. */
typedef struct hl_series_entry {
    uint64_t begin[HL_AXIS_COUNT];
    uint64_t amount;
    uint32_t thread;
    uint8_t kind;
    bool unfinished;
    uint8_t detail;
    uint64_t end[HL_AXIS_COUNT];
    uint32_t name, pipeline;
    char text[sizeof((hl_track_bar *)0)->text];
} hl_series_entry;

#define HL_POINT_SIZE offsetof(hl_series_entry, end)
#define HL_INTERVAL_SIZE offsetof(hl_series_entry, text)

typedef struct hl_summary {
    uint64_t least, most, sum; /* Of the amounts. */
    uint32_t kinds;            /* A bit for each. */
} hl_summary;

typedef struct hl_series_chunk {
    hl_kept kept;
    uint64_t end[HL_AXIS_COUNT];
    hl_summary summary;
} hl_series_chunk;

/* Empty when zeroed but for `entry_size`. */
typedef struct hl_series {
    size_t entry_size, count;
    uint64_t dropped;
    HL_ARRAY(hl_series_chunk) chunks;
    HL_ARRAY(uint8_t) tail;
} hl_series;

static inline uint64_t hl_add_within_range(uint64_t a, uint64_t b) {
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

void hl_series_fini(hl_series *series, hl_temp_store *temp_store);

/* Returns whether the tail is full. It must then be sealed, with a copy of its bytes from hl_temp_store_put. */
bool hl_series_add(hl_series *series, const hl_series_entry *entry);
void hl_series_seal(hl_series *series, hl_kept tail);
/* Drops most entries that end before the value, but never the last of them. Indices shift. */
void hl_series_drop(hl_series *series, hl_temp_store *temp_store, hl_axis axis, uint64_t value);

hl_series_entry hl_series_get(const hl_series *series, size_t index);
uint64_t hl_series_end(const hl_series *series, size_t index, hl_axis axis);
/* The first entry from `from` on that ends at or after `value`, or `count`. It is quickest when that is near. */
size_t hl_series_find(const hl_series *series, size_t from, hl_axis axis, uint64_t value);
/* Of the entries from `from` up to `to`. */
hl_summary hl_series_summary(const hl_series *series, size_t from, size_t to);
/* The first entry of one of those kinds from `at` on, or the last before `at`; else SIZE_MAX. */
size_t hl_series_find_kind(const hl_series *series, size_t at, uint32_t kinds, bool forwards);
/* The entry of one of those kinds with the greatest amount, from `from` up to `to`; else SIZE_MAX. */
size_t hl_series_find_most(const hl_series *series, size_t from, size_t to, uint32_t kinds);
/* For points whose amounts are levels: as hl_timeline_bytes, with nothing after `last`. */
void hl_series_levels(const hl_series *points, hl_stretch stretch, uint64_t last, size_t columns, uint64_t *least,
                      uint64_t *most);
