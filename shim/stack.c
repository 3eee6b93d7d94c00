#include "shim/stack.h"

#include "shim/halide_event.h"

#include <string.h>

size_t hl_draft_size(const hl_draft *draft) {
    const hl_scope_record *record = &draft->record;
    return hl_record_round(sizeof *record + sizeof(int32_t) * record->coord_count + record->name_bytes +
                           record->text_bytes);
}

static char *append(char *at, const void *bytes, size_t size) {
    return size ? (char *)memcpy(at, bytes, size) + size : at;
}

void hl_draft_write(const hl_draft *draft, hl_scope_record *record) {
    uint32_t count = draft->record.coord_count, lanes = draft->record.lanes;
    *record = draft->record;
    record->stamp.word = hl_record_word(HL_RECORD_SCOPE, hl_draft_size(draft));
    char *at = (char *)(record + 1);
    if (draft->padded)
        for (size_t vector = 0; vector < count / lanes; vector++)
            at = append(at, draft->coords + vector * hl_lane_pitch(lanes), lanes * sizeof(int32_t));
    else
        at = append(at, draft->coords, count * sizeof(int32_t));
    append(append(at, draft->name, draft->record.name_bytes), draft->text, draft->record.text_bytes);
}

hl_draft hl_draft_of(const hl_scope_record *record) {
    const int32_t *coords = (const void *)((const char *)record + sizeof *record);
    const char *name = (const char *)(coords + record->coord_count);
    return (hl_draft){.record = *record, .coords = coords, .name = name, .text = name + record->name_bytes};
}

hl_frame *hl_frame_above(const hl_frame *frame) {
    return (hl_frame *)((char *)frame + (frame->size + alignof(hl_frame) - 1) / alignof(hl_frame) * alignof(hl_frame));
}

hl_frame *hl_stack_push(hl_stack *stack, const hl_draft *begin) {
    hl_frame *frame = stack->top ? hl_frame_above(stack->top) : (hl_frame *)stack->bytes;
    size_t size = offsetof(hl_frame, record) + hl_draft_size(begin);
    if (size + sizeof *frame > (size_t)(stack->bytes + sizeof stack->bytes - (char *)frame))
        return NULL;
    memset(frame, 0, offsetof(hl_frame, record));
    frame->below = stack->top;
    frame->size = (uint32_t)size;
    frame->pending = true;
    hl_draft_write(begin, &frame->record);
    return stack->top = frame;
}

void hl_stack_add_tag(hl_stack *stack, const hl_draft *tag) {
    char *end = (char *)stack->top + stack->top->size;
    size_t size = hl_draft_size(tag);
    if ((size_t)(end - stack->bytes) + size > sizeof stack->bytes / 2)
        return;
    hl_draft_write(tag, (hl_scope_record *)end);
    stack->top->size += (uint32_t)size;
}

const hl_scope_record *hl_frame_next_record(const hl_frame *frame, const hl_scope_record *record) {
    const char *next = (const char *)record + hl_record_size(record->stamp.word);
    return next < (const char *)frame + frame->size ? (const hl_scope_record *)next : NULL;
}
