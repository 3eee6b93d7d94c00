#include "monitor/analysis/report/backlog.h"

#include "proto/base/vec4.h"

#include <stdlib.h>

/* Large enough that neither thread waits while the other meets something slow, such as a block to unpack. */
enum { HANDOVER_BYTES = 4 << 20, PREFETCH_BYTES = 1024 };

typedef enum action { ACCESS, END_PRODUCTION, FREE, FORGET } action;

/* An access's coordinates, any strides and a store's value follow. */
typedef struct order {
    void *subject; /* The elements, or the pool. */
    hl_tiles *tiles;
    uint64_t produce;
    uint32_t size;
    uint8_t action, kind;
    hl_type type;
    uint16_t lanes, dims;
    bool strided, row;
} order;

/* `access` is only room for the event: zeroing one each time would cost a twentieth of all the work. */
static void take_access(const order *next, hl_event *access) {
    const int32_t *coords = access->coords = (const int32_t *)(next + 1);
    access->type = next->type;
    access->lanes = next->lanes;
    access->dims = next->dims;
    access->strides = next->strided ? coords + next->dims : NULL;
    access->value = coords + (size_t)next->dims * (next->strided ? 2 : next->lanes);
    if (next->kind == HL_LOAD)
        hl_elements_load(next->subject, next->tiles, access, next->row);
    else
        hl_elements_store(next->subject, next->tiles, access, next->row, next->produce);
}

static void work_through(void *context) {
    const hl_bytes orders = ((hl_backlog *)context)->working;
    hl_event access = {0};
    for (size_t at = 0; at < orders.count;) {
        const order *next = (const order *)(orders.items + at);
        __builtin_prefetch(orders.items + HL_MIN(at + PREFETCH_BYTES, orders.count));
        at += next->size;
        if (HL_LIKELY(next->action == ACCESS))
            take_access(next, &access);
        else if (next->action == END_PRODUCTION)
            hl_elements_end_production(next->subject, next->produce);
        else if (next->action == FREE)
            hl_elements_free(next->subject);
        else
            hl_element_pool_forget(next->subject);
    }
}

void hl_backlog_init(hl_backlog *backlog) {
    *backlog = (hl_backlog){0};
    hl_worker_init(&backlog->worker, "hlive-elements", work_through, backlog);
}

void hl_backlog_fini(hl_backlog *backlog) {
    hl_backlog_drain(backlog);
    hl_worker_fini(&backlog->worker);
    free(backlog->filling.items);
    free(backlog->working.items);
}

static void swap(hl_backlog *backlog) {
    hl_worker_await(&backlog->worker);
    hl_bytes done = backlog->working;
    backlog->working = backlog->filling;
    backlog->filling = (hl_bytes){done.items, 0, done.capacity};
}

void hl_backlog_drain(hl_backlog *backlog) {
    swap(backlog);
    work_through(backlog);
}

HL_INLINE order *add(hl_backlog *backlog, action what, void *subject, uint64_t produce, size_t more) {
    if (HL_UNLIKELY(backlog->filling.count >= HANDOVER_BYTES)) {
        swap(backlog);
        hl_worker_start(&backlog->worker);
    }
    size_t size = (sizeof(order) + more + 7) & ~(size_t)7;
    order *added = (order *)hl_bytes_room(&backlog->filling, size);
    __builtin_prefetch((char *)added + PREFETCH_BYTES, 1);
    backlog->filling.count += size;
    added->subject = subject;
    added->produce = produce;
    added->size = (uint32_t)size;
    added->action = (uint8_t)what;
    return added;
}

void hl_backlog_access(hl_backlog *backlog, hl_elements *elements, hl_tiles *tiles, const hl_event *access,
                       uint64_t produce) {
    size_t dims = access->dims, lanes = access->lanes, numbers = dims * (access->strides ? 2 : lanes);
    size_t value_bytes = access->kind == HL_STORE ? lanes * hl_type_bytes(access->type) : 0;
    order *added = add(backlog, ACCESS, elements, produce, numbers * sizeof(int32_t) + value_bytes);
    added->tiles = tiles;
    added->kind = access->kind;
    added->type = access->type;
    added->lanes = access->lanes;
    added->dims = access->dims;
    added->strided = access->strides;
    added->row = lanes > 1 && hl_event_is_row(access);
    /* Volatile keeps these short loops from becoming calls. */
    volatile int32_t *coords = (int32_t *)(added + 1);
    if (access->strides || lanes == 1) {
        for (size_t d = 0; d < dims; d++)
            coords[d] = access->coords[d];
        for (size_t d = 0; access->strides && d < dims; d++)
            coords[dims + d] = access->strides[d];
    } else {
        hl_vec4_copy(added + 1, access->coords, numbers * sizeof(int32_t));
    }
    hl_vec4_copy((int32_t *)(added + 1) + numbers, access->value, value_bytes);
}

void hl_backlog_end_production(hl_backlog *backlog, hl_elements *elements, uint64_t produce) {
    add(backlog, END_PRODUCTION, elements, produce, 0);
}

void hl_backlog_free(hl_backlog *backlog, hl_elements *elements) {
    add(backlog, FREE, elements, 0, 0);
}

void hl_backlog_forget(hl_backlog *backlog, hl_element_pool *pool) {
    add(backlog, FORGET, pool, 0, 0);
}
