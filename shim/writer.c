#include "shim/writer.h"

enum {
    /* The most that is written between two stamps, and so the grain at which threads interleave and spans are cut. A
     * small ring has less, since the relay is woken only at a stamp. */
    STRIDE = 128 << 10,
    FIRST_BACKING = 64 << 10,
    BACK_DELAY = 4096,
};

static uint64_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

bool hl_writer_claim(hl_writer *writer) {
    const hl_view *view = &writer->view;
    for (uint32_t i = 0; i < view->max_rings; i++) {
        hl_ring *ring = &view->segment->rings[i];
        if (ring->taken || atomic_exchange(&ring->taken, 1))
            continue;
        uint32_t count = view->segment->ring_count;
        while (count <= i && !atomic_compare_exchange_weak(&view->segment->ring_count, &count, i + 1)) {
        }
        writer->ring = ring;
        writer->head = ring->head & ~UINT64_C(3);
        writer->lost = ring->lost;
        writer->limit = 0;
        writer->offset = hl_ring_offset(view->max_rings, view->ring_bytes, i);
        return true;
    }
    hl_view_trouble(view, HL_TROUBLE_THREADS);
    return false;
}

void hl_writer_release(hl_writer *writer) {
    if (writer->ring)
        writer->ring->taken = 0;
    writer->ring = NULL;
    writer->limit = 0;
}

static uint64_t free_bytes(const hl_writer *writer) {
    /* The partner of the merge's store, after which it reads those bytes no more. */
    uint64_t used = writer->head - writer->ring->tail;
    return writer->view.ring_bytes - least(used, writer->view.ring_bytes);
}

static bool wait_for_room(hl_writer *writer, uint64_t size) {
    hl_wait_timer timer = {0};
    do {
        writer->ring->waiting = 1; /* The merge moves the tail and then reads this, so one of us sees the other. */
        if (free_bytes(writer) >= size)
            return true;
        hl_view_ring_bell(&writer->view);
    } while (hl_view_waits(&writer->view) && hl_view_doze(&writer->view, &timer, &writer->ring->waiting, 1));
    return false;
}

static bool find_room(hl_writer *writer, uint64_t size, uint64_t spare) {
    return free_bytes(writer) >= size + spare || (hl_view_waits(&writer->view) && wait_for_room(writer, size));
}

/* How far records may reach, having tried for `wanted`. A ring gets storage as it is used, and stays short if there is
 * no more; it then keeps a word for the record that wraps. */
static uint64_t usable_bytes(hl_writer *writer, uint64_t wanted) {
    uint32_t whole = writer->view.ring_bytes, backed = (uint32_t)least(writer->ring->backed, whole);
    while (backed < whole && backed < wanted + 4) {
        uint32_t more = (uint32_t)least(backed ? backed : FIRST_BACKING, whole - backed);
        if (writer->back_delay && --writer->back_delay)
            break;
        if (!hl_guest_back(writer->offset + backed, more)) {
            writer->back_delay = BACK_DELAY;
            break;
        }
        writer->ring->backed = backed += more;
    }
    return backed == whole || !backed ? backed : backed - 4;
}

static uint64_t place(hl_writer *writer) {
    uint64_t at = writer->head & (writer->view.ring_bytes - 1);
    writer->lap = (uintptr_t)writer->view.segment + writer->offset + at - writer->head;
    return at;
}

void *hl_writer_reserve(hl_writer *writer, size_t size, hl_spare spare) {
    const hl_view *view = &writer->view;
    uint64_t whole = view->ring_bytes, quarter = whole / 4;
    writer->limit = 0;
    if (size > least(whole / 2, HL_MAX_RECORD)) {
        hl_view_trouble(view, HL_TROUBLE_SIZE);
        return NULL;
    }
    uint64_t at = place(writer), usable = usable_bytes(writer, at + size);
    if (size > usable) {
        hl_view_trouble(view, HL_TROUBLE_ROOM);
        return NULL;
    }
    if (at + size > usable) {
        if (!find_room(writer, whole - at, 0))
            return NULL;
        *(uint32_t *)hl_writer_cursor(writer) = hl_record_word(HL_RECORD_WRAP, 0);
        hl_writer_publish(writer, whole - at);
        at = place(writer);
    }
    bool waits = hl_view_waits(view), found = find_room(writer, size, waits ? 0 : spare * quarter);
    uint64_t room = free_bytes(writer), kept = waits ? 0 : quarter, stride = least(STRIDE, whole / 8);
    /* The relay is woken before the ring is a quarter full. */
    if (room < 3 * quarter + stride && view->session->asleep)
        hl_view_ring_bell(view);
    if (!found)
        return NULL;
    if (room > kept)
        writer->limit = writer->head + least(least(room - kept, usable - at), size + stride);
    return hl_writer_cursor(writer);
}
