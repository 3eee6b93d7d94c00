#include "proto/trace/span.h"

#include <stdlib.h>

hl_event hl_span_group_event(const hl_span_group *group) {
    const hl_event *first = &group->spans[0].first;
    return (hl_event){.kind = HL_SPAN_GROUP,
                      .thread = first->thread,
                      .id = first->id,
                      .scope = first->scope,
                      .count = (uint64_t)group->span_count * group->rounds,
                      .group = group};
}

void hl_span_access(const hl_span_group *group, uint32_t span, uint32_t round, hl_event *access, int32_t *room) {
    const hl_event *first = &group->spans[span].first;
    const int32_t *steps = group->spans[span].steps;
    *access = *first;
    access->id = (int32_t)((uint32_t)first->id + round * group->span_count);
    if (first->value)
        access->value = (const uint8_t *)first->value + round * hl_access_value_bytes(first);
    if (!steps) {
        access->coords += round * hl_access_coord_count(first);
        return;
    }
    size_t listed = first->strides ? 1 : first->lanes;
    for (size_t d = 0; d < first->dims; d++)
        for (size_t at = d * listed; at < (d + 1) * listed; at++)
            room[at] = (int32_t)((uint32_t)first->coords[at] + round * (uint32_t)steps[d]);
    access->coords = room;
}

/* The group of the next `rounds` rounds. */
static hl_span_group next_rounds(hl_group_cursor *cursor, uint32_t rounds) {
    const hl_span_group *whole = &cursor->whole;
    if (!cursor->round)
        return (hl_span_group){whole->spans, whole->span_count, rounds};
    size_t numbers = 1;
    for (uint32_t s = 0; s < whole->span_count; s++)
        numbers += hl_access_coord_count(&whole->spans[s].first);
    int32_t *room = HL_RESERVE(cursor->coords, numbers);
    hl_span *spans = HL_RESERVE(cursor->spans, whole->span_count);
    for (uint32_t s = 0; s < whole->span_count; s++) {
        hl_span_access(whole, s, cursor->round, &spans[s].first, room);
        spans[s].steps = whole->spans[s].steps;
        room += hl_access_coord_count(&spans[s].first);
    }
    return (hl_span_group){spans, whole->span_count, rounds};
}

const hl_event *hl_group_cursor_next(hl_group_cursor *cursor, uint64_t most) {
    const hl_span_group *whole = &cursor->whole;
    uint32_t left = whole->rounds - cursor->round;
    if (!left)
        return NULL;
    if (!cursor->span && left > 1 && most / 2 >= whole->span_count) {
        cursor->piece = next_rounds(cursor, (uint32_t)HL_MIN(left, most / whole->span_count));
        cursor->round += cursor->piece.rounds;
        cursor->event = hl_span_group_event(&cursor->piece);
        return &cursor->event;
    }
    size_t numbers = hl_access_coord_count(&whole->spans[cursor->span].first);
    if (numbers >= cursor->coords.capacity)
        HL_RESERVE(cursor->coords, numbers + 1);
    hl_span_access(whole, cursor->span, cursor->round, &cursor->event, cursor->coords.items);
    if (++cursor->span == whole->span_count) {
        cursor->span = 0;
        cursor->round++;
    }
    return &cursor->event;
}

void hl_group_cursor_fini(hl_group_cursor *cursor) {
    free(cursor->spans.items);
    free(cursor->coords.items);
}
