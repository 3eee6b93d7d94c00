#include "monitor/player/series.h"

#include <stdlib.h>
#include <string.h>

void hl_series_fini(hl_series *series, hl_temp_store *temp_store) {
    for (size_t i = 0; i < series->chunks.count; i++)
        hl_temp_store_release(temp_store, series->chunks.items[i].kept);
    free(series->chunks.items);
    free(series->tail.items);
}

static const uint8_t *bytes_at(const hl_series *series, size_t index) {
    size_t chunk = index / HL_CHUNK_ENTRIES;
    const uint8_t *bytes = chunk < series->chunks.count ? series->chunks.items[chunk].kept.bytes : series->tail.items;
    return bytes + index % HL_CHUNK_ENTRIES * series->entry_size;
}

static uint64_t word_at(const hl_series *series, size_t index, size_t offset) {
    uint64_t word;
    memcpy(&word, bytes_at(series, index) + offset, sizeof word);
    return word;
}

static uint32_t kind_bit(const hl_series *series, size_t index) {
    return 1U << bytes_at(series, index)[offsetof(hl_series_entry, kind)];
}

hl_series_entry hl_series_get(const hl_series *series, size_t index) {
    hl_series_entry entry = {0};
    memcpy(&entry, bytes_at(series, index), series->entry_size);
    return entry;
}

uint64_t hl_series_end(const hl_series *series, size_t index, hl_axis axis) {
    size_t offset =
        series->entry_size == HL_POINT_SIZE ? offsetof(hl_series_entry, begin) : offsetof(hl_series_entry, end);
    return word_at(series, index, offset + axis * sizeof(uint64_t));
}

bool hl_series_add(hl_series *series, const hl_series_entry *entry) {
    if (series->tail.capacity < series->tail.count + series->entry_size)
        HL_RESERVE(series->tail, series->tail.count + series->entry_size);
    memcpy(series->tail.items + series->tail.count, entry, series->entry_size);
    series->tail.count += series->entry_size;
    return ++series->count % HL_CHUNK_ENTRIES == 0;
}

void hl_series_seal(hl_series *series, hl_kept tail) {
    size_t last = series->count - 1;
    hl_series_chunk chunk = {tail,
                             {hl_series_end(series, last, HL_AXIS_PACKETS), hl_series_end(series, last, HL_AXIS_TIME)},
                             hl_series_summary(series, series->count - HL_CHUNK_ENTRIES, series->count)};
    HL_PUSH(series->chunks, chunk);
    series->tail.count = 0;
}

void hl_series_drop(hl_series *series, hl_temp_store *temp_store, hl_axis axis, uint64_t value) {
    hl_series_chunk *chunks = series->chunks.items;
    size_t dropped = 0;
    while (dropped < series->chunks.count && (dropped + 1) * HL_CHUNK_ENTRIES < series->count &&
           hl_series_end(series, (dropped + 1) * HL_CHUNK_ENTRIES, axis) < value)
        hl_temp_store_release(temp_store, chunks[dropped++].kept);
    if (!dropped)
        return;
    series->chunks.count -= dropped;
    series->count -= dropped * HL_CHUNK_ENTRIES;
    series->dropped += dropped * HL_CHUNK_ENTRIES;
    memmove(chunks, chunks + dropped, series->chunks.count * sizeof *chunks);
}

/* The first chunk from `low` on that ends at or after `value`, or the tail. */
static size_t find_chunk(const hl_series *series, size_t low, hl_axis axis, uint64_t value) {
    const hl_series_chunk *chunks = series->chunks.items;
    size_t high = low;
    for (size_t leap = 1; high < series->chunks.count && chunks[high].end[axis] < value; leap *= 2) {
        low = high + 1;
        high = HL_MIN(high + leap, series->chunks.count);
    }
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (chunks[middle].end[axis] < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t hl_series_find(const hl_series *series, size_t from, hl_axis axis, uint64_t value) {
    size_t first = find_chunk(series, from / HL_CHUNK_ENTRIES, axis, value) * HL_CHUNK_ENTRIES;
    size_t low = HL_MAX(from, first), high = HL_MIN(first + HL_CHUNK_ENTRIES, series->count);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (hl_series_end(series, middle, axis) < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

hl_summary hl_series_summary(const hl_series *series, size_t from, size_t to) {
    hl_summary all = {.least = UINT64_MAX};
    for (size_t at = from; at < to;) {
        size_t chunk = at / HL_CHUNK_ENTRIES;
        bool whole = at % HL_CHUNK_ENTRIES == 0 && at + HL_CHUNK_ENTRIES <= to && chunk < series->chunks.count;
        uint64_t amount = whole ? 0 : word_at(series, at, offsetof(hl_series_entry, amount));
        hl_summary part =
            whole ? series->chunks.items[chunk].summary : (hl_summary){amount, amount, amount, kind_bit(series, at)};
        all = (hl_summary){HL_MIN(all.least, part.least), HL_MAX(all.most, part.most), all.sum + part.sum,
                           all.kinds | part.kinds};
        at += whole ? HL_CHUNK_ENTRIES : 1;
    }
    return all;
}

size_t hl_series_find_kind(const hl_series *series, size_t at, uint32_t kinds, bool forwards) {
    /* Going backwards, the index wraps to SIZE_MAX. */
    for (size_t index = forwards ? at : at - 1; index < series->count; forwards ? index++ : index--) {
        size_t chunk = index / HL_CHUNK_ENTRIES;
        if (chunk < series->chunks.count && !(series->chunks.items[chunk].summary.kinds & kinds))
            index = index - index % HL_CHUNK_ENTRIES + (forwards ? HL_CHUNK_ENTRIES - 1 : 0);
        else if (kind_bit(series, index) & kinds)
            return index;
    }
    return SIZE_MAX;
}

size_t hl_series_find_most(const hl_series *series, size_t from, size_t to, uint32_t kinds) {
    size_t found = SIZE_MAX;
    uint64_t most = 0;
    for (size_t at = from; at < to; at++) {
        size_t chunk = at / HL_CHUNK_ENTRIES;
        if (chunk < series->chunks.count) {
            const hl_summary *all = &series->chunks.items[chunk].summary;
            if (!(all->kinds & kinds) || (found != SIZE_MAX && all->most <= most)) {
                at += HL_CHUNK_ENTRIES - 1 - at % HL_CHUNK_ENTRIES;
                continue;
            }
        }
        uint64_t amount = word_at(series, at, offsetof(hl_series_entry, amount));
        if (kind_bit(series, at) & kinds && (found == SIZE_MAX || amount > most)) {
            found = at;
            most = amount;
        }
    }
    return found;
}

void hl_series_levels(const hl_series *points, hl_stretch stretch, uint64_t last, size_t columns, uint64_t *least,
                      uint64_t *most) {
    long double width = ((long double)(stretch.to - stretch.from) + 1) / columns;
    size_t at = 0;
    for (size_t i = 0; i < columns; i++) {
        uint64_t from = stretch.from + (uint64_t)(width * i);
        uint64_t to =
            HL_MAX(hl_add_within_range(stretch.from, (uint64_t)(width * (i + 1))), hl_add_within_range(from, 1));
        /* The level at the column's start is that of the last point up to there. */
        at = hl_series_find(points, at, stretch.axis, hl_add_within_range(from, 1));
        size_t end = hl_series_find(points, at, stretch.axis, to);
        hl_summary summary = hl_series_summary(points, at ? at - 1 : 0, end);
        bool beyond = from > last;
        least[i] = at && !beyond ? summary.least : 0;
        most[i] = beyond ? 0 : summary.most;
    }
}
