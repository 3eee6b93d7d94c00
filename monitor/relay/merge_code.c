/* Puts compiled pipelines into the stream. */
#include "monitor/relay/merge_parts.h"

typedef struct destination {
    hl_merge *merge;
    uint32_t thread;
} destination;

static void queue_piece(void *context, const hl_event *piece) {
    const destination *to = context;
    hl_queued queued = {.event = *piece, .text = hl_strdup(piece->text)};
    queued.event.thread = to->thread;
    hl_merge_queue(to->merge, queued);
}

void hl_merge_put_code(hl_merge *merge, hl_member *member, hl_code *code) {
    code->id = ++merge->codes_given;
    hl_merge_interrupt(merge);
    hl_code_split(code, queue_piece, &(destination){merge, member->thread});
    hl_code_set_add(&merge->codes, code, member->pid, member->thread);
}

const hl_code_set *hl_merge_codes(const hl_merge *merge) {
    return &merge->codes;
}
