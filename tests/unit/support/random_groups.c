#include "tests/unit/support/random_groups.h"

#include "proto/base/map.h"
#include "tests/unit/support/test.h"

#include <stdlib.h>

random_groups *random_groups_new(uint64_t seed, uint32_t names) {
    random_groups *self = hl_alloc(1, sizeof *self);
    self->random = random_stream_new(seed, names);
    return self;
}

void random_groups_free(random_groups *self) {
    random_stream_free(self->random);
    hl_group_cursor_fini(&self->cursor);
    free(self);
}

static uint32_t below(random_groups *self, size_t limit) {
    return (uint32_t)(test_random(&self->random->seed) % limit);
}

/* Mostly small, so that spans overlap. */
static int32_t number(random_groups *self, uint32_t limit) {
    return (int32_t)(below(self, 30) ? below(self, limit) - 1 : (uint32_t)test_random(&self->random->seed));
}

/* An element keeps its value, but for some that change now and then. */
static void make_values(random_groups *self, uint32_t index) {
    hl_span *span = &self->spans[index];
    size_t size = hl_type_bytes(span->first.type), changes = below(self, 2) ? 1000 : 1 + below(self, 20);
    uint8_t *at = (uint8_t *)self->rooms[index].values;
    span->first.value = at;
    for (uint32_t round = 0; round < self->group.rounds; round++) {
        hl_event access;
        int32_t room[HL_MAX_DIMS * RANDOM_MAX_LANES];
        hl_span_access(&self->group, index, round, &access, room);
        for (unsigned lane = 0; lane < access.lanes; lane++, at += size) {
            uint64_t value = access.name + !below(self, changes);
            for (unsigned dim = 0; dim < access.dims; dim++)
                value = hl_mix(value + (uint32_t)hl_event_coord(&access, dim, lane));
            memcpy(at, &value, size);
        }
    }
}

static void make_span(random_groups *self, uint32_t index, hl_event first) {
    static const hl_type types[] = {{HL_FLOAT, 32}, {HL_UINT, 8}, {HL_UINT, 16}, {HL_INT, 64}};
    static const uint16_t lanes[] = {1, 1, 4, 17}, dims[] = {2, 1, 3, 0, HL_MAX_DIMS};
    random_span *room = &self->rooms[index];
    first.kind = !below(self, 3);
    first.name = below(self, self->random->stream.names.count);
    first.type = types[first.name % HL_COUNT(types)];
    first.dims = dims[first.name % HL_COUNT(dims)];
    first.lanes = lanes[below(self, HL_COUNT(lanes))];
    first.value_index = !below(self, 8);
    first.flags = below(self, 32) ? 0 : HL_GUESSED;
    first.parent = below(self, 4) && first.scope ? first.scope->id : number(self, 9);
    first.coords = room->coords;
    first.strides = first.lanes > 1 && below(self, 4) ? room->strides : NULL;
    bool is_listed = !below(self, 5), is_row = below(self, 2);
    for (unsigned dim = 0; dim < first.dims; dim++) {
        room->strides[dim] = is_row ? !dim : number(self, 4);
        room->steps[dim] = is_row ? !dim * first.lanes : number(self, 4);
    }
    for (size_t i = 0; i < hl_access_coord_count(&first) * (is_listed ? self->group.rounds : 1); i++)
        room->coords[i] = number(self, 3);
    self->spans[index] = (hl_span){first, is_listed ? NULL : room->steps};
    make_values(self, index);
}

/* Makes the first span a load of what the last stored in the round before, as in a sum. */
static void carry(random_groups *self) {
    hl_span *load = &self->spans[0], *store = &self->spans[self->group.span_count - 1];
    int32_t id = load->first.id;
    size_t size = hl_access_value_bytes(&store->first);
    store->first.kind = HL_STORE;
    *load = *store;
    load->first.kind = HL_LOAD;
    load->first.id = id;
    load->first.value = self->rooms[0].values;
    memcpy((uint8_t *)self->rooms[0].values + size, store->first.value, size * (self->group.rounds - 1));
}

const hl_event *random_groups_next(random_groups *self) {
    hl_event *last = &self->random->event;
    if (below(self, 4))
        return random_stream_next(self->random);
    self->group = (hl_span_group){self->spans, 1 + below(self, RANDOM_MAX_SPANS), 0};
    self->group.rounds = 2 + below(self, below(self, 4) ? 4 : 39);
    for (uint32_t s = 0; s < self->group.span_count; s++)
        make_span(self, s,
                  (hl_event){.thread = last->thread,
                             .id = (int32_t)((uint32_t)last->id + 1 + s),
                             .scope = hl_is_end(last->kind) ? NULL : last->scope});
    if (self->group.span_count > 1 && !below(self, 6))
        carry(self);
    self->event = hl_span_group_event(&self->group);
    last->id = (int32_t)((uint32_t)last->id + (uint32_t)self->event.count);
    self->random->stream.packets += self->event.count;
    return &self->event;
}

static void assert_single_comes_next(random_groups *self, const hl_event *got, hl_wanted_values wanted) {
    const hl_event *next = hl_group_cursor_is_done(&self->cursor) ? random_groups_next(self) : NULL;
    if (next && next->kind == HL_SPAN_GROUP)
        hl_group_cursor_start(&self->cursor, next->group);
    hl_event expected =
        hl_group_cursor_is_done(&self->cursor) && next ? *next : *hl_group_cursor_next(&self->cursor, 0);
    if (hl_is_access(got->kind) && (wanted == HL_NO_VALUES || (wanted == HL_STORED_VALUES && got->kind == HL_LOAD)))
        expected.value = NULL;
    assert_same_event(got, &expected, true);
}

void assert_comes_next(random_groups *expected, const hl_event *got, hl_wanted_values wanted) {
    if (got->kind != HL_SPAN_GROUP) {
        assert_single_comes_next(expected, got, wanted);
        return;
    }
    hl_group_cursor cursor = {0};
    for (hl_group_cursor_start(&cursor, got->group); (got = hl_group_cursor_next(&cursor, 0));)
        assert_single_comes_next(expected, got, wanted);
    hl_group_cursor_fini(&cursor);
}
