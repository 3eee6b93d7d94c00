/* A thread's open scopes, kept whether or not anybody is watching. A frame holds a copy of its begin, and of a
 * pipeline's tags, ready to be restated: Halide's own strings may be gone by then. The tasks of a loop, on whatever
 * thread, may read the frames that were open at its launch, which do not change until it returns. */
#pragma once

#include "proto/ring/ring.h"

/* A scope record whose variable parts still lie elsewhere. */
typedef struct hl_draft {
    hl_scope_record record;
    const int32_t *coords;
    bool padded; /* The coordinates are vectors of `record.lanes`, at Halide's pitch. */
    const char *name, *text;
} hl_draft;

size_t hl_draft_size(const hl_draft *draft);
void hl_draft_write(const hl_draft *draft, hl_scope_record *record);
hl_draft hl_draft_of(const hl_scope_record *record);

typedef struct hl_frame {
    const struct hl_frame *outer; /* The scope around it, which for a task is on the launching thread's stack. */
    struct hl_frame *below;       /* On this thread's stack. */
    const void *func;             /* Halide's name pointer, to compare but never to follow. */
    uintptr_t place;              /* Of a pipeline: how deep the machine's stack was. */
    uint32_t alias;               /* The id that Halide knows it by. */
    uint32_t size;                /* With its records. */
    uint32_t tags;                /* Of a pipeline: how many it has had. */
    bool tagged;                  /* Its run has tags, so Halide traces something in it. */
    bool bracket;                 /* A task or run that the hooks end: nothing inside can close it or what is below. */
    bool joined;                  /* A task whose loop the hooks will end too. */
    bool pending;                 /* Its begin has not been emitted yet. */
    bool stated;                  /* The relay was told of it. */
    bool busy;                    /* A scope other than a pipeline has begun directly inside. */
    /* The only members that tasks write: one has emitted this scope's end; that of this or one below. */
    _Atomic bool ended, holds_ended;
    hl_scope_record record; /* Its variable parts follow, then the records of its tags. */
} hl_frame;

/* Whether it is an untraced run (call.h). */
static inline bool hl_frame_is_call(const hl_frame *frame) {
    return frame->record.kind == HL_BEGIN_PIPELINE && frame->record.flags & HL_SCOPE_HOOKED;
}

/* Whether it is such a run, or a task of one. It may be NULL. */
static inline bool hl_frame_is_in_call(const hl_frame *frame) {
    while (frame && frame->record.kind == HL_BEGIN_TASK)
        frame = frame->outer;
    return frame && hl_frame_is_call(frame);
}

enum { HL_STACK_BYTES = 1 << 20 };

typedef struct hl_stack {
    hl_frame *top;
    alignas(hl_frame) char bytes[HL_STACK_BYTES];
} hl_stack;

/* A pending frame, zeroed but for `below`, `size` and the record; NULL if there is no room. */
hl_frame *hl_stack_push(hl_stack *stack, const hl_draft *begin);
/* Keeps a tag with the top frame, if there is room to spare. */
void hl_stack_add_tag(hl_stack *stack, const hl_draft *tag);

/* The record after `record` in the frame, or NULL. */
const hl_scope_record *hl_frame_next_record(const hl_frame *frame, const hl_scope_record *record);
/* Where the frame that is pushed onto this one lies. */
hl_frame *hl_frame_above(const hl_frame *frame);
