/* The event: what every producer (the relay's merge, the file readers, the batch decoder) gives and every consumer
 * (the writers, the model) takes. An event belongs to an hl_stream, which holds its names, threads and scopes. Its
 * pointers are good until the producer is asked for the next one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Input beyond these is refused. Each lies well above what real programs emit. */
enum {
    HL_MAX_DIMS = 16,
    HL_MAX_LANES = 65535,
    HL_MAX_PACKET = 1 << 20, /* Bytes; also the most that Halide's own writer takes. */
    HL_MAX_NAMES = 1 << 20,
    HL_MAX_THREADS = 1 << 20,
    HL_MAX_DEPTH = 1 << 14,
    HL_MAX_OPEN_SCOPES = 1 << 20,
};

typedef enum hl_kind {
    /* Halide's packets, under Halide's numbers. */
    HL_LOAD,
    HL_STORE,
    HL_BEGIN_REALIZATION,
    HL_END_REALIZATION,
    HL_PRODUCE,
    HL_END_PRODUCE,
    HL_CONSUME,
    HL_END_CONSUME,
    HL_BEGIN_PIPELINE,
    HL_END_PIPELINE,
    HL_TAG,
    HL_BEGIN_TASK,
    HL_END_TASK,
    /* hlive's own, which are no packets and take no packet number. */
    HL_GAP,   /* `thread` lost exactly `count` packets here. */
    HL_MARK,  /* The program's own label, `text`, for this moment. */
    HL_NOTE,  /* A fact about the process of `thread`: `name` is the key (HL_NOTE_*) and `text` the value. */
    HL_PROBE, /* A sample, an allocation or an interval in code that is not traced: see probe.h. */
    HL_CODE,  /* A piece of a compiled pipeline: see code.h. */
    HL_KIND_COUNT,
    /* No kind of its own, but `count` loads and stores at once (span.h). Only for a consumer that has asked. */
    HL_SPAN_GROUP = HL_KIND_COUNT,
} hl_kind;

enum { HL_INT, HL_UINT, HL_FLOAT, HL_HANDLE, HL_BFLOAT };

typedef struct hl_type {
    uint8_t code, bits;
} hl_type;

enum {
    /* A begin, end or tag that is no packet of this stream. It restates what happened before a late viewer came or
     * within a gap, or, as an end, gives up on a scope that will never end, such as a failed run. */
    HL_IMPLIED = 1,
    /* `scope` is a guess: a 28-byte file does not say which of several threads an event came from. */
    HL_GUESSED = 2,
};

typedef struct hl_event {
    uint8_t kind; /* hl_kind */
    uint8_t flags;
    hl_type type;
    uint16_t lanes;
    uint16_t dims;   /* Of a load or store: the Func's dimensions. */
    uint32_t name;   /* Index into the stream's names. */
    uint32_t thread; /* Index into the stream's threads; 0 where the source does not say. */
    int32_t value_index;
    /* As in Halide's packet, and only for writing it again: consumers follow `scope`. Where the source has no id
     * (a live program, a 24-byte load) it is the previous packet's plus one. */
    int32_t id, parent;
    uint32_t coord_count; /* Of any other packet: the numbers at `coords`, as a rule (min, extent) pairs. */
    /* Of a load or store: with `strides`, lane i of dimension d is at coords[d] + i * strides[d], wrapping; without,
     * at coords[d * lanes + i]. A scalar has no strides; a vector has them whenever its lanes allow it. */
    const int32_t *coords, *strides;
    const void *value; /* `lanes` values, packed and not aligned. NULL, or to be kept as it is, in other packets. */
    /* The scope that a begin opens or an end closes; else the innermost on the call stack, across threads, or NULL. */
    const struct hl_scope *scope;
    const char *text; /* Of a tag, mark or note; else NULL, unless the packet had one. Any bytes but NUL. */
    uint64_t time;    /* On hl_now()'s clock; 0 in loads and stores, and where the source has no times. */
    /* Of a gap: packets lost. Of a task's begin: its loop index, zero-extended, plus one, or 0. Of a load or
     * store: 0. */
    uint64_t count;
    const struct hl_span_group *group; /* Of an HL_SPAN_GROUP, which also has `thread`, `scope` and the first `id`. */
} hl_event;

/* The dimensions and value bytes of the scalars that have code of their own, with no loop or call in it. */
#define HL_COMMON_SCALARS(X)                                                                                           \
    X(1, 1) X(1, 2) X(1, 4) X(2, 1) X(2, 2) X(2, 4) X(3, 1) X(3, 2) X(3, 4) X(4, 1) X(4, 2) X(4, 4)

static inline bool hl_is_access(unsigned kind) {
    return kind <= HL_STORE;
}

static inline bool hl_is_begin(unsigned kind) {
    return kind == HL_BEGIN_REALIZATION || kind == HL_PRODUCE || kind == HL_CONSUME || kind == HL_BEGIN_PIPELINE ||
           kind == HL_BEGIN_TASK;
}

/* Each end's number is its begin's plus one. */
static inline bool hl_is_end(unsigned kind) {
    return hl_is_begin(kind - 1);
}

static inline bool hl_is_packet(const hl_event *event) {
    return event->kind <= HL_END_TASK && !(event->flags & HL_IMPLIED);
}

static inline uint64_t hl_event_packets(const hl_event *event) {
    return event->kind == HL_SPAN_GROUP ? event->count : hl_is_packet(event);
}

static inline size_t hl_type_bytes(hl_type type) {
    return ((size_t)type.bits + 7) / 8;
}

static inline int32_t hl_event_coord(const hl_event *access, unsigned dim, unsigned lane) {
    if (access->strides)
        return (int32_t)((uint32_t)access->coords[dim] + lane * (uint32_t)access->strides[dim]);
    return access->coords[(size_t)dim * access->lanes + lane];
}

/* Whether the lanes differ in dimension 0 alone. */
static inline bool hl_event_is_row(const hl_event *access) {
    size_t lanes = access->lanes;
    int32_t differences = !access->dims;
    for (size_t d = 1; d < access->dims; d++) {
        const int32_t *coords = access->coords + d * lanes;
        if (access->strides)
            differences |= access->strides[d];
        else
            differences |= memcmp(coords, coords + 1, (lanes - 1) * sizeof *coords) != 0;
    }
    return !differences;
}

/* "load", "begin_realization", ..., "begin_parallel_task", "gap". */
const char *hl_kind_name(unsigned kind);
