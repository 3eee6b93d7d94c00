/* Halide's two event structs, and how to tell them apart. They are named for the packets that go with them: 28 bytes
 * up to Halide 21, and 24 bytes after. */
#pragma once

#include "proto/trace/event.h"

enum { HL_LAYOUT_OLD = 28, HL_LAYOUT_NEW = 24 };

/* Read it a field at a time: Halide has only just stored them, and a load that spans two stores stalls. */
typedef struct __attribute__((may_alias)) hl_halide_event {
    const char *func;
    const void *value;
    const int32_t *coords;
    const char *tag;
    uint8_t code, bits;
    uint16_t old_lanes; /* Zero in the new struct, and in the old one's scope events outside vectorized loops. */
    union {
        struct {
            uint32_t kind, parent;
            int32_t value_index;
            uint32_t dimensions, padding;
        } old;
        struct {
            uint32_t lanes, kind, parent, thread;
            int32_t value_index;
            uint32_t dimensions;
        } new;
    };
} hl_halide_event;

/* The fields whose place differs. */
typedef struct hl_fields {
    uint32_t layout, kind, lanes, parent, dimensions;
    int32_t value_index;
} hl_fields;

static inline hl_fields hl_fields_of(const hl_halide_event *event, uint32_t layout) {
    if (layout == HL_LAYOUT_OLD)
        return (hl_fields){layout,
                           event->old.kind,
                           event->old_lanes,
                           event->old.parent,
                           event->old.dimensions,
                           event->old.value_index};
    return (hl_fields){
        layout, event->new.kind, event->new.lanes, event->new.parent, event->new.dimensions, event->new.value_index};
}

static inline bool hl_is_old_access(const hl_halide_event *event) {
    return __builtin_expect(event->old_lanes != 0, 1) && __builtin_expect(hl_is_access(event->old.kind), 1);
}

static inline bool hl_is_new_access(const hl_halide_event *event) {
    return !event->old_lanes && event->bits && hl_is_access(event->new.kind);
}

/* The layout if it is a load or a store; else 0. */
static inline uint32_t hl_access_layout(const hl_halide_event *event) {
    return hl_is_old_access(event) ? HL_LAYOUT_OLD : hl_is_new_access(event) ? HL_LAYOUT_NEW : 0;
}

/* The layout of any other event. `around` is that of the scope around it, or 0. */
static inline uint32_t hl_scope_layout(const hl_halide_event *event, uint32_t around) {
    if (event->old_lanes)
        return HL_LAYOUT_OLD;
    if (event->bits || !event->new.lanes)
        return HL_LAYOUT_NEW;
    /* The old struct, or the new one's produce or consume in a vectorized loop. */
    bool could_be_new = event->new.kind >= HL_BEGIN_REALIZATION && event->new.kind <= HL_END_CONSUME;
    if (could_be_new && (around == HL_LAYOUT_NEW || event->old.kind > HL_TAG))
        return HL_LAYOUT_NEW;
    return HL_LAYOUT_OLD;
}

/* Each dimension's vector of coordinates is padded to a power of two, which Halide's own writer overlooks. */
static inline uint32_t hl_lane_pitch(uint32_t lanes) {
    return lanes <= 1 ? 1 : 2U << (31 - __builtin_clz(lanes - 1));
}

/* The C back end pads only under Clang. Halide's LLVM back end, which always does, aligns its strings to 32 bytes. */
static inline bool hl_may_be_packed(const hl_halide_event *event, uint32_t lanes) {
    return lanes & (lanes - 1) && ((uintptr_t)event->func | (uintptr_t)event->tag) % 32;
}

/* For such an event: `lanes` if that leaves more of its vectors evenly spaced, or else the padded pitch. */
uint32_t hl_guess_pitch(const int32_t *coords, uint32_t dims, uint32_t lanes);
