#include "monitor/relay/sieve.h"

#include "proto/recording/snapshot.h"

#include <stdlib.h>

/* The stream's limits are the same for a copy, which so takes whatever the original did. No error is looked at. */

typedef enum verdict { UNTRIED, KEEPS_NONE, KEEPS_SOME, KEEPS_ALL } verdict;

hl_sieve *hl_sieve_new(const hl_stream *from, const hl_filter *filter) {
    hl_sieve *sieve = hl_alloc(1, sizeof *sieve);
    hl_bytes snapshot = {0};
    hl_error impossible;
    sieve->from = from;
    hl_stream_init(&sieve->stream);
    hl_snapshot_write(from, NULL, &snapshot);
    hl_snapshot_read(&sieve->stream, snapshot.items, snapshot.count, &impossible);
    free(snapshot.items);
    sieve->stream.saw_run = from->saw_run;
    sieve->stream.other_packets = from->other_packets;
    hl_resync_init(&sieve->resync, &sieve->stream);
    hl_sieve_set_filter(sieve, filter);
    return sieve;
}

void hl_sieve_free(hl_sieve *sieve) {
    if (!sieve)
        return;
    hl_group_cursor_fini(&sieve->accesses);
    hl_resync_fini(&sieve->resync);
    hl_stream_fini(&sieve->stream);
    free(sieve->verdicts.items);
    free(sieve->spans.items);
    free(sieve);
}

void hl_sieve_set_filter(hl_sieve *sieve, const hl_filter *filter) {
    sieve->filter = *filter;
    free(sieve->verdicts.items);
    sieve->verdicts = (__typeof__(sieve->verdicts)){0};
    hl_filter_describe(filter, sieve->note);
    const char *told = hl_stream_note(&sieve->stream, 0, HL_NOTE_FILTER);
    sieve->has_new_filter = strcmp(told ? told : "", sieve->note) != 0;
}

static bool keeps_func(hl_sieve *sieve, uint32_t name) {
    if (name >= sieve->verdicts.capacity)
        HL_RESERVE(sieve->verdicts, (size_t)name + 1);
    uint8_t *known = &sieve->verdicts.items[name];
    if (*known == UNTRIED)
        *known = hl_filter_keeps_func(&sieve->filter, hl_stream_name(sieve->from, name)) ? KEEPS_ALL : KEEPS_NONE;
    return *known == KEEPS_ALL;
}

static bool keeps(hl_sieve *sieve, const hl_event *access) {
    return keeps_func(sieve, access->name) && hl_region_keeps_access(&sieve->filter.region, access);
}

/* By the least and the greatest of its coordinates. */
static verdict judge_span(hl_sieve *sieve, const hl_span *span, uint32_t rounds) {
    const hl_region *region = &sieve->filter.region;
    if (!keeps_func(sieve, span->first.name))
        return KEEPS_NONE;
    verdict result = KEEPS_ALL;
    for (unsigned d = 0; d < span->first.dims && d < region->dims; d++) {
        if (!span->steps)
            return KEEPS_SOME;
        int64_t low = INT64_MAX, high = INT64_MIN, travel = (int64_t)span->steps[d] * (rounds - 1);
        for (unsigned lane = 0; lane < span->first.lanes; lane++) {
            low = HL_MIN(low, hl_event_coord(&span->first, d, lane) + HL_MIN(travel, 0));
            high = HL_MAX(high, hl_event_coord(&span->first, d, lane) + HL_MAX(travel, 0));
        }
        bool wraps = low < INT32_MIN || high > INT32_MAX;
        if (!wraps && (high < region->first[d] || low > region->last[d]))
            return KEEPS_NONE;
        if (low < region->first[d] || high > region->last[d])
            result = KEEPS_SOME;
    }
    return result;
}

/* The spans that are kept stay a group, unless one crosses the region's edge. */
static void put_group(hl_sieve *sieve, const hl_event *event) {
    const hl_span_group *group = event->group;
    sieve->spans.count = 0;
    for (uint32_t s = 0; s < group->span_count; s++) {
        verdict kept = judge_span(sieve, &group->spans[s], group->rounds);
        if (kept == KEEPS_SOME) {
            hl_group_cursor_start(&sieve->accesses, group);
            return;
        }
        if (kept == KEEPS_ALL) {
            hl_span span = group->spans[s];
            span.first.id = (int32_t)((uint32_t)event->id + (uint32_t)sieve->spans.count);
            HL_PUSH(sieve->spans, span);
        }
    }
    if (!sieve->spans.count)
        return;
    sieve->group = (hl_span_group){sieve->spans.items, (uint32_t)sieve->spans.count, group->rounds};
    sieve->event = hl_span_group_event(&sieve->group);
    sieve->whole = &sieve->event;
}

void hl_sieve_put(hl_sieve *sieve, const hl_event *event) {
    if (event->kind == HL_SPAN_GROUP)
        put_group(sieve, event);
    else if (hl_is_access(event->kind) ? keeps(sieve, event) : !hl_is_note(sieve->from, event, HL_NOTE_FILTER))
        sieve->whole = event;
}

const hl_event *hl_sieve_next(hl_sieve *sieve) {
    hl_error impossible;
    if (sieve->has_new_filter) {
        sieve->has_new_filter = false;
        hl_stream_add_note(&sieve->stream, HL_NOTE_FILTER, sieve->note, &sieve->event, &impossible);
        return &sieve->event;
    }
    const hl_event *event = sieve->whole;
    sieve->whole = NULL;
    while (!event && !hl_group_cursor_is_done(&sieve->accesses)) {
        event = hl_group_cursor_next(&sieve->accesses, 1);
        event = keeps(sieve, event) ? event : NULL;
    }
    return event && hl_resync_copy(&sieve->resync, sieve->from, &event, &impossible) ? event : NULL;
}
