#include "monitor/analysis/model/sample.h"

#include "monitor/analysis/model/pick.h"
#include "proto/os/worker.h"

#include <stdlib.h>

/* The second thread has most to do at first, while it follows many elements, so it may fall far behind. */
enum { HANDOVER_BYTES = 256 << 10, MOST_WAITING_BYTES = 24 << 20 };

typedef enum action { TAKE_ROW, DROP_PART, FORGET } action;

/* For the second thread. The row's strands follow, then its coordinates, then the strands' patterns. */
typedef struct message {
    uint32_t size;
    uint8_t action, dims;
    bool ends_event;
    hl_picked_row row;
} message;

struct hl_sampler {
    hl_bytes filling;
    size_t latest;    /* Where its last message starts. */
    size_t looked_at; /* Its size when the worker was last found busy. */
    hl_worker worker;
    hl_bytes working;
    hl_picker *picker;
};

static void take_row(hl_picker *picker, message *next) {
    hl_strand *strands = (hl_strand *)(next + 1);
    const int32_t *coords = (const int32_t *)(strands + next->row.strand_count), *pattern = coords + next->dims;
    for (hl_strand *strand = strands; strand < strands + next->row.strand_count; strand++) {
        if (strand->pattern) {
            strand->pattern = pattern;
            pattern += strand->lanes;
        }
    }
    next->row.strands = strands;
    hl_picker_take_row(picker, &next->row, coords);
    if (next->ends_event)
        hl_picker_end_event(picker);
}

static void work_through(void *context) {
    const hl_bytes all = ((hl_sampler *)context)->working;
    hl_picker *picker = ((hl_sampler *)context)->picker;
    for (size_t at = 0; at < all.count;) {
        message *next = (message *)(all.items + at);
        at += next->size;
        if (next->action == TAKE_ROW)
            take_row(picker, next);
        else if (next->action == DROP_PART)
            hl_sampled_part_free(next->row.part);
        else
            hl_picker_forget(picker);
    }
}

hl_sampler *hl_sample_new(hl_caches caches) {
    hl_sampler *sampler = hl_alloc(1, sizeof *sampler);
    sampler->picker = hl_picker_new(caches);
    hl_worker_init(&sampler->worker, "hlive-reuse", work_through, sampler);
    return sampler;
}

void hl_sample_free(hl_sampler *sampler) {
    hl_worker_fini(&sampler->worker);
    hl_picker_free(sampler->picker);
    free(sampler->filling.items);
    free(sampler->working.items);
    free(sampler);
}

static void swap_buffers(hl_sampler *sampler) {
    hl_worker_await(&sampler->worker);
    hl_bytes done = sampler->working;
    sampler->working = sampler->filling;
    sampler->filling = (hl_bytes){done.items, 0, done.capacity};
    sampler->looked_at = 0;
}

static void hand_over_if_full(hl_sampler *sampler) {
    if (HL_LIKELY(sampler->filling.count < sampler->looked_at + HANDOVER_BYTES))
        return;
    sampler->looked_at = sampler->filling.count;
    if (sampler->filling.count < MOST_WAITING_BYTES && hl_worker_is_busy(&sampler->worker))
        return;
    swap_buffers(sampler);
    hl_worker_start(&sampler->worker);
}

unsigned hl_sample_finish(hl_sampler *sampler) {
    swap_buffers(sampler);
    work_through(sampler);
    return hl_picker_level(sampler->picker);
}

/* Returns the room for `more` bytes after it. */
HL_INLINE void *add_message(hl_sampler *sampler, message added, size_t more) {
    added.size = (uint32_t)((sizeof added + more + 7) & ~(size_t)7);
    message *at = (message *)hl_bytes_room(&sampler->filling, added.size);
    *at = added;
    sampler->latest = sampler->filling.count;
    sampler->filling.count += added.size;
    return at + 1;
}

void hl_sample_drop_part(hl_sampler *sampler, hl_sampled_part *part) {
    add_message(sampler, (message){.action = DROP_PART, .row.part = part}, 0);
}

void hl_sample_forget(hl_sampler *sampler) {
    add_message(sampler, (message){.action = FORGET}, 0);
    hand_over_if_full(sampler);
}

void hl_sample_take_short(hl_sampler *sampler, const hl_target *target, const int32_t *coords, size_t count,
                          uint32_t order) {
    unsigned dims = target->tiles->dims;
    message added = {.dims = (uint8_t)dims,
                     .row = {target->sampled, .length = (uint32_t)count, .order = order, .store = target->store}};
    hl_copy_coords(add_message(sampler, added, dims * sizeof *coords), coords, dims);
}

void hl_sample_take_row(hl_sampler *sampler, const hl_row_touches *row) {
    const hl_target *target = row->target;
    size_t dims = target->tiles->dims, numbers = dims, count = row->strand_count;
    for (size_t i = 0; i < count; i++)
        numbers += row->strands[i].pattern ? row->strands[i].lanes : 0;
    message added = {.dims = (uint8_t)dims,
                     .row = {target->sampled, .length = (uint32_t)row->length, .strand_count = (uint16_t)count,
                             .store = target->store}};
    void *at = add_message(sampler, added, count * sizeof(hl_strand) + numbers * sizeof(int32_t));
    at = mempcpy(mempcpy(at, row->strands, count * sizeof(hl_strand)), row->coords, dims * sizeof(int32_t));
    for (size_t i = 0; i < count; i++)
        if (row->strands[i].pattern)
            at = mempcpy(at, row->strands[i].pattern, row->strands[i].lanes * sizeof(int32_t));
}

void hl_sample_end_event(hl_sampler *sampler) {
    if (sampler->filling.count)
        ((message *)(sampler->filling.items + sampler->latest))->ends_event = true;
    hand_over_if_full(sampler);
}
