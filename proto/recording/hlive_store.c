#include "proto/recording/hlive_store.h"

#include "proto/os/machine.h"
#include "proto/os/worker.h"

#include <stdlib.h>

/* At so many entries the index drops every other one, so that memory does not grow with the recording. */
enum { MAX_INDEX = 1 << 16 };
/* More threads would only wait for the one that encodes. */
enum { MOST_JOBS = 4 };

typedef struct held_chunk {
    struct held_chunk *newer;
    size_t size;
    hl_index_entry entry;
    uint8_t bytes[];
} held_chunk;

typedef struct job {
    hl_worker worker;
    hl_block_packer packer;
    bool has_block, is_packed;
    hl_error failure;
} job;

struct hl_store {
    hl_output output;
    job jobs[MOST_JOBS]; /* A ring of `depth`, in which `next` has the oldest block. */
    size_t depth, next;
    uint64_t size, blocks, index_step; /* The first is the file's, so far. */
    HL_ARRAY(hl_index_entry) index;
    bool small;
    uint64_t last, held_size, dropped;
    held_chunk *oldest, *newest;
    bool failed;
};

static void work(void *context) {
    job *self = context;
    self->is_packed = hl_block_pack(&self->packer, &self->failure);
}

hl_store *hl_store_new(const hl_output *output, uint64_t last, bool small) {
    hl_store *store = hl_alloc(1, sizeof *store);
    *store = (hl_store){.output = *output, .index_step = 1, .last = last, .small = small};
    store->depth = HL_MAX((size_t)1, HL_MIN(hl_processor_count() - 1, (size_t)MOST_JOBS));
    for (size_t i = 0; i < store->depth; i++)
        hl_worker_init(&store->jobs[i].worker, "hlive-store", work, &store->jobs[i]);
    return store;
}

/* Each write is the file's header, or whole chunks. */
static size_t whole_chunks(const uint8_t *bytes, size_t size) {
    size_t whole = 0;
    for (hl_chunk chunk; size - whole >= sizeof chunk && hl_chunk_read(bytes + whole, &chunk) &&
                         chunk.size <= size - whole - sizeof chunk;)
        whole += sizeof chunk + chunk.size;
    return whole;
}

bool hl_store_start(hl_store *store, hl_error *error) {
    hl_hlive_header header = {.version = HL_HLIVE_VERSION};
    memcpy(header.magic, HL_HLIVE_MAGIC, sizeof header.magic);
    hl_bytes_add(&store->output.buffer, &header, store->size = sizeof header);
    store->failed = !hl_output_start(&store->output, whole_chunks, error) || !hl_output_flush(&store->output, error);
    return !store->failed;
}

static void add_to_index(hl_store *store, hl_index_entry entry) {
    if (store->index.count == MAX_INDEX) {
        store->index.count /= 2;
        store->index_step *= 2;
        for (size_t i = 0; i < store->index.count; i++)
            store->index.items[i] = store->index.items[2 * i];
    }
    if (store->blocks++ % store->index_step == 0)
        HL_PUSH(store->index, entry);
}

/* The chunk is all that the output's buffer holds. */
static bool write_chunk(hl_store *store, hl_index_entry entry, hl_error *error) {
    entry.offset = store->size;
    add_to_index(store, entry);
    store->size += store->output.buffer.count;
    return hl_output_send(&store->output, error);
}

static void drop_oldest(hl_store *store) {
    held_chunk *oldest = store->oldest;
    store->oldest = oldest->newer;
    store->dropped++;
    store->held_size -= oldest->size + sizeof(hl_index_entry);
    free(oldest);
}

static uint64_t room_for_blocks(const hl_store *store) {
    return store->last - sizeof(hl_hlive_header) - sizeof(hl_chunk) - sizeof(hl_index_end);
}

static void hold_chunk(hl_store *store, const uint8_t *bytes, size_t size, hl_index_entry entry) {
    held_chunk *held = hl_realloc(NULL, 1, sizeof *held + size);
    *held = (held_chunk){.size = size, .entry = entry};
    memcpy(held->bytes, bytes, size);
    store->held_size += size + sizeof entry;
    while (store->oldest && store->held_size > room_for_blocks(store))
        drop_oldest(store);
    *(store->oldest ? &store->newest->newer : &store->oldest) = held;
    store->newest = held;
}

/* Waits for the job's block, if it has one, and writes or holds it. */
static bool collect(hl_store *store, job *done, hl_error *error) {
    hl_worker_await(&done->worker);
    if (!done->has_block)
        return true;
    done->has_block = false;
    if (!done->is_packed)
        return hl_fail(error, "%s ends here: %s", store->output.path, done->failure.message);
    hl_bytes chunk = done->packer.chunk;
    hl_index_entry entry = {.first_packet = done->packer.raw.first_packet, .time = done->packer.raw.time};
    if (store->last) {
        hold_chunk(store, chunk.items, chunk.count, entry);
        return true;
    }
    done->packer.chunk = store->output.buffer;
    store->output.buffer = chunk;
    return write_chunk(store, entry, error);
}

static bool add(hl_store *store, hl_raw_block *block, bool flush, hl_error *error) {
    job *next = &store->jobs[store->next];
    if (!collect(store, next, error))
        return false;
    hl_raw_block spare = next->packer.raw;
    next->packer.raw = *block;
    next->packer.small = store->small;
    *block = spare;
    for (size_t i = 0; i < HL_BLOCK_PARTS; i++)
        block->parts[i].count = 0;
    if ((next->has_block = next->packer.raw.parts[0].count))
        flush ? work(next) : hl_worker_start(&next->worker);
    store->next = (store->next + 1) % store->depth;
    for (size_t i = 0; flush && i < store->depth; i++)
        if (!collect(store, &store->jobs[(store->next + i) % store->depth], error))
            return false;
    return !flush || hl_output_flush(&store->output, error);
}

bool hl_store_add(hl_store *store, hl_raw_block *block, bool flush, hl_error *error) {
    store->failed = !add(store, block, flush, error);
    return !store->failed;
}

static size_t chunk_bytes(const uint8_t *at) {
    hl_chunk chunk;
    hl_chunk_read(at, &chunk);
    return sizeof chunk + chunk.size;
}

/* Code may take half the room. Making room for it moves the file's start, before which there may then be more code. */
static bool make_room_for_code(hl_store *store, const hl_flight_code *flight, hl_bytes *chunks, hl_error *error) {
    uint64_t room = room_for_blocks(store), newest = HL_MIN(room, store->newest->size + sizeof(hl_index_entry));
    for (uint64_t dropped = UINT64_MAX; dropped != store->dropped;) {
        dropped = store->dropped;
        if (!hl_flight_code_pack(flight, store->oldest->bytes, dropped, HL_MIN(room / 2, room - newest), chunks, error))
            return false;
        uint64_t size = chunks->count;
        for (size_t at = 0; at < chunks->count; at += chunk_bytes(chunks->items + at))
            size += sizeof(hl_index_entry);
        while (store->oldest != store->newest && store->held_size + size > room)
            drop_oldest(store);
    }
    return true;
}

bool hl_store_restate_code(hl_store *store, const hl_flight_code *flight, hl_error *error) {
    hl_bytes chunks = {0};
    bool ok = !store->oldest || make_room_for_code(store, flight, &chunks, error);
    for (size_t at = 0; ok && store->oldest && at < chunks.count; at += chunk_bytes(chunks.items + at)) {
        hl_bytes_add(&store->output.buffer, chunks.items + at, chunk_bytes(chunks.items + at));
        ok = write_chunk(store, store->oldest->entry, error);
    }
    free(chunks.items);
    store->failed = !ok;
    return ok;
}

static bool write_ending(hl_store *store, uint64_t packets, hl_error *error) {
    hl_bytes *out = &store->output.buffer;
    for (; store->oldest; drop_oldest(store)) {
        hl_bytes_add(out, store->oldest->bytes, store->oldest->size);
        if (!write_chunk(store, store->oldest->entry, error))
            return false;
    }
    size_t entries = store->index.count * sizeof *store->index.items;
    hl_index_end end = {packets, store->size};
    hl_chunk chunk = {.type = HL_CHUNK_INDEX, .size = (uint32_t)(entries + sizeof end), .first_packet = packets};
    chunk.unpacked_size = chunk.size;
    hl_bytes_add(out, &chunk, sizeof chunk);
    hl_bytes_add(out, store->index.items, entries);
    hl_bytes_add(out, &end, sizeof end);
    hl_chunk_seal(out->items + out->count - chunk.size - sizeof chunk, chunk, chunk.size);
    return true;
}

bool hl_store_close(hl_store *store, uint64_t packets, hl_error *error) {
    bool ok = store->failed || !store->output.started || write_ending(store, packets, error);
    ok = hl_output_fini(&store->output, error) && ok;
    for (size_t i = 0; i < store->depth; i++) {
        hl_worker_fini(&store->jobs[i].worker);
        hl_block_packer_fini(&store->jobs[i].packer);
    }
    while (store->oldest)
        drop_oldest(store);
    free(store->index.items);
    free(store);
    return ok;
}
