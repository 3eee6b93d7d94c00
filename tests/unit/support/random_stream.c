#include "tests/unit/support/random_stream.h"

#include "tests/unit/support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

random_stream *random_stream_new(uint64_t seed, uint32_t names) {
    random_stream *random = hl_alloc(1, sizeof *random);
    hl_stream_init(&random->stream);
    random->seed = seed;
    random->names = names;
    return random;
}

void random_stream_free(random_stream *random) {
    hl_stream_fini(&random->stream);
    free(random);
}

static uint32_t below(random_stream *random, size_t limit) {
    return (uint32_t)(test_random(&random->seed) % limit);
}

/* Mostly near, as in a loop; sometimes at the edge of a one-byte step; sometimes anything. */
static int32_t nudge(random_stream *random, int32_t from) {
    uint32_t sort = below(random, 16);
    uint32_t step = sort == 0   ? (uint32_t)test_random(&random->seed)
                    : sort == 1 ? 126 + below(random, 4)
                    : sort == 2 ? -126U - below(random, 4)
                                : below(random, 3) - 1;
    return (int32_t)((uint32_t)from + step);
}

static void make_access(random_stream *random, hl_event *access) {
    static const hl_type types[] = {{HL_UINT, 16}, {HL_FLOAT, 32}, {HL_UINT, 1}, {HL_INT, 64}, {HL_BFLOAT, 16}};
    static const uint16_t lanes[] = {1, 1, 1, 1, 1, 1, 3, 16, 8, RANDOM_MAX_LANES};
    static const uint16_t dims[] = {2, 3, 1, 4, 0, 2, HL_MAX_DIMS};
    access->kind = (uint8_t)below(random, 2);
    access->type = types[access->name % HL_COUNT(types)];
    access->dims = dims[access->name % HL_COUNT(dims)];
    access->lanes = lanes[below(random, HL_COUNT(lanes) - (below(random, 8) != 0))];
    access->value_index = below(random, 8) == 0;
    access->flags = below(random, 32) ? 0 : HL_GUESSED;
    access->text = below(random, 200) ? NULL : random->text;
    access->value = random->values;
    access->coords = random->bases;
    for (unsigned dim = 0; dim < access->dims; dim++) {
        random->bases[dim] = nudge(random, random->bases[dim]);
        random->strides[dim] = below(random, 8) ? dim == 0 : nudge(random, 0);
    }
    for (unsigned lane = 0; lane < access->lanes; lane++)
        random->values[lane] = below(random, 2) ? 0 : test_random(&random->seed);
    if (access->lanes > 1 && below(random, 4)) {
        access->strides = random->strides;
    } else if (access->lanes > 1) {
        access->coords = random->coords;
        for (unsigned i = 0; i < (unsigned)access->dims * access->lanes; i++)
            random->coords[i] = nudge(random, i ? random->coords[i - 1] : 0);
    }
}

static void make_other(random_stream *random, hl_event *event) {
    static const uint8_t begins[] = {HL_BEGIN_PIPELINE, HL_BEGIN_REALIZATION, HL_PRODUCE, HL_CONSUME, HL_BEGIN_TASK};
    static const uint8_t others[] = {HL_TAG, HL_TAG, HL_GAP, HL_MARK, HL_NOTE};
    uint32_t sort = below(random, 10);
    event->kind = sort < 5   ? begins[below(random, HL_COUNT(begins))]
                  : sort < 8 ? (event->scope ? event->scope->kind + 1 : HL_END_PRODUCE)
                             : others[below(random, HL_COUNT(others))];
    event->flags = event->kind <= HL_END_TASK && !below(random, 10) ? HL_IMPLIED : 0;
    event->text = event->kind == HL_TAG || event->kind >= HL_MARK ? random->text : NULL;
    event->count = event->kind == HL_GAP || event->kind == HL_BEGIN_TASK ? 1 + below(random, 1000) : 0;
    event->time = below(random, 8) ? random->stream.time + 1000 + below(random, 100000) - 900 : 0;
    event->coord_count = below(random, 12);
    event->coords = random->coords;
    for (unsigned i = 0; i < event->coord_count; i++)
        random->coords[i] = nudge(random, random->coords[i]);
    if (!below(random, 10)) {
        event->type = (hl_type){HL_HANDLE, 8};
        event->lanes = 4;
        event->value = random->values;
        event->value_index = -3;
    }
}

const hl_event *random_stream_next(random_stream *random) {
    hl_stream *stream = &random->stream;
    hl_event *event = &random->event;
    hl_error error;
    const hl_scope *scope = hl_is_end(event->kind) ? NULL : event->scope;
    if (stream->slots.count && (!scope || !below(random, 6)))
        scope = stream->slots.items[below(random, stream->slots.count)];
    *event = (hl_event){.thread = event->thread, .id = (int32_t)((uint32_t)event->id + 1), .scope = scope};
    event->id = below(random, 20) ? event->id : nudge(random, event->id);
    event->parent = below(random, 8) ? (scope ? scope->id : 0) : nudge(random, 0);
    snprintf(random->text, sizeof random->text, "f%u\"\xff", below(random, random->names));
    assert_true(hl_stream_add_name(stream, random->text, strlen(random->text), &event->name, &error));
    if (!below(random, 10)) {
        hl_thread ids = {.pid = 1 + (int32_t)below(random, 2)};
        ids.tid = (int32_t)below(random, 5);
        assert_true(hl_stream_add_thread(stream, ids, &event->thread, &error));
    }
    (below(random, 5) ? make_access : make_other)(random, event);
    assert_true(hl_stream_apply(stream, event, &error));
    return event;
}

static void assert_same_scope(const hl_scope *a, const hl_scope *b, bool same_numbers) {
    assert_int_equal(!a, !b);
    if (!a || !b)
        return;
    assert_true(a->kind == b->kind && a->name == b->name && a->thread == b->thread && a->depth == b->depth);
    assert_true(a->id == b->id && a->parent == b->parent && a->time == b->time && a->count == b->count);
    assert_true(!same_numbers || (a->slot == b->slot && a->serial == b->serial && a->packet == b->packet));
    assert_int_equal(a->coord_count, b->coord_count);
    assert_memory_equal(a->coords, b->coords, a->coord_count * sizeof *a->coords);
    assert_int_equal(a->tags.count, b->tags.count);
}

void assert_same_event(const hl_event *a, const hl_event *b, bool same_numbers) {
    assert_true(a->kind == b->kind && a->flags == b->flags && a->name == b->name && a->thread == b->thread);
    assert_true(a->type.code == b->type.code && a->type.bits == b->type.bits && a->lanes == b->lanes);
    assert_true(a->dims == b->dims && a->value_index == b->value_index && a->id == b->id && a->parent == b->parent);
    assert_true(a->coord_count == b->coord_count && a->time == b->time && a->count == b->count);
    assert_true(!a->strides == !b->strides && !a->value == !b->value && !a->text == !b->text);
    if (a->text)
        assert_string_equal(a->text, b->text);
    if (a->value)
        assert_memory_equal(a->value, b->value, a->lanes * hl_type_bytes(a->type));
    if (a->coord_count)
        assert_memory_equal(a->coords, b->coords, a->coord_count * sizeof *a->coords);
    for (unsigned dim = 0; dim < a->dims; dim++)
        for (unsigned lane = 0; lane < a->lanes; lane++)
            assert_int_equal(hl_event_coord(a, dim, lane), hl_event_coord(b, dim, lane));
    assert_same_scope(a->scope, b->scope, same_numbers);
}

void assert_same_open_scopes(const hl_stream *a, const hl_stream *b, bool same_numbers) {
    assert_int_equal(a->open_count, b->open_count);
    const hl_scope **as = hl_stream_scopes(a, NULL), **bs = hl_stream_scopes(b, NULL);
    for (size_t i = 0; as[i] && bs[i]; i++) {
        assert_same_scope(as[i], bs[i], same_numbers);
        assert_same_scope(as[i]->outer, bs[i]->outer, same_numbers);
        for (size_t tag = 0; tag < as[i]->tags.count; tag++)
            assert_string_equal(as[i]->tags.items[tag].text, bs[i]->tags.items[tag].text);
    }
    free(as);
    free(bs);
}
