#include "proto/recording/hlive_store.h"

#include "proto/os/worker.h"
#include "proto/recording/hlive.h"

#include <stdlib.h>
#include <zstd.h>

/* At so many entries the index drops every other one, so that memory does not grow with the recording. */
enum { MAX_INDEX = 1 << 16, LEVEL = 1 };

typedef struct held_chunk {
    struct held_chunk *newer;
    size_t size;
    hl_index_entry entry;
    uint8_t bytes[];
} held_chunk;

struct hl_store {
    /* All these are the worker's while it has a block. */
    hl_output output;
    ZSTD_CCtx *zstd;
    hl_block block;
    uint64_t size, blocks, index_step; /* The first is the file's, so far. */
    HL_ARRAY(hl_index_entry) index;
    uint64_t last, held_size;
    held_chunk *oldest, *newest;
    bool failed;
    hl_error failure;

    hl_worker worker;
};

static void work(void *context);

hl_store *hl_store_new(const hl_output *output, uint64_t last) {
    hl_store *store = hl_alloc(1, sizeof *store);
    *store = (hl_store){.output = *output, .index_step = 1, .last = last};
    hl_worker_init(&store->worker, "hlive-store", work, store);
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
    store->zstd = ZSTD_createCCtx();
    store->failed = !(store->zstd || hl_fail(error, "no memory for compression")) ||
                    !hl_output_start(&store->output, whole_chunks, error) || !hl_output_flush(&store->output, error);
    if (store->failed)
        store->failure = *error;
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

/* The chunk is in the output's room already. */
static bool write_chunk(hl_store *store, size_t size, hl_index_entry entry) {
    entry.offset = store->size;
    add_to_index(store, entry);
    store->size += size;
    store->output.buffer.count += size;
    return hl_output_send(&store->output, &store->failure);
}

static void drop_oldest(hl_store *store) {
    held_chunk *oldest = store->oldest;
    store->oldest = oldest->newer;
    store->held_size -= oldest->size + sizeof(hl_index_entry);
    free(oldest);
}

static void hold_chunk(hl_store *store, const uint8_t *bytes, size_t size, hl_index_entry entry) {
    held_chunk *held = hl_realloc(NULL, 1, sizeof *held + size);
    *held = (held_chunk){.size = size, .entry = entry};
    memcpy(held->bytes, bytes, size);
    store->held_size += size + sizeof entry;
    uint64_t room = store->last - sizeof(hl_hlive_header) - sizeof(hl_chunk) - sizeof(hl_index_end);
    while (store->oldest && store->held_size > room)
        drop_oldest(store);
    *(store->oldest ? &store->newest->newer : &store->oldest) = held;
    store->newest = held;
}

static bool store_block(hl_store *store) {
    const hl_bytes *raw = &store->block.bytes;
    size_t bound = ZSTD_compressBound(raw->count);
    if (bound > HL_MAX_CHUNK)
        return hl_fail(&store->failure, "%s ends here: its names and open scopes take more than the %d MiB of a block",
                       store->output.path, HL_MAX_CHUNK >> 20);
    uint8_t *at = hl_bytes_room(&store->output.buffer, sizeof(hl_chunk) + bound);
    size_t size = ZSTD_compressCCtx(store->zstd, at + sizeof(hl_chunk), bound, raw->items, raw->count, LEVEL);
    if (ZSTD_isError(size))
        return hl_fail(&store->failure, "cannot compress %s: %s", store->output.path, ZSTD_getErrorName(size));
    hl_chunk_seal(at, (hl_chunk){.type = HL_CHUNK_BLOCK,
                                 .size = (uint32_t)size,
                                 .unpacked_size = (uint32_t)raw->count,
                                 .first_packet = store->block.first_packet});
    hl_index_entry entry = {.first_packet = store->block.first_packet, .time = store->block.time};
    if (store->last)
        hold_chunk(store, at, sizeof(hl_chunk) + size, entry);
    return store->last || write_chunk(store, sizeof(hl_chunk) + size, entry);
}

static void work(void *context) {
    hl_store *store = context;
    store->failed = !store_block(store);
}

bool hl_store_add(hl_store *store, hl_block *block, bool flush, hl_error *error) {
    hl_worker_await(&store->worker);
    hl_block spare = store->block;
    store->block = *block;
    block->bytes = spare.bytes;
    block->bytes.count = 0;
    if (!store->failed && store->block.bytes.count) {
        if (!flush) {
            hl_worker_start(&store->worker);
            return true;
        }
        work(store);
    }
    if (!store->failed && flush)
        store->failed = !hl_output_flush(&store->output, &store->failure);
    if (store->failed)
        *error = store->failure;
    return !store->failed;
}

static bool write_ending(hl_store *store, uint64_t packets) {
    hl_bytes *out = &store->output.buffer;
    for (; store->oldest; drop_oldest(store)) {
        memcpy(hl_bytes_room(out, store->oldest->size), store->oldest->bytes, store->oldest->size);
        if (!write_chunk(store, store->oldest->size, store->oldest->entry))
            return false;
    }
    size_t entries = store->index.count * sizeof *store->index.items;
    hl_index_end end = {packets, store->size};
    hl_chunk chunk = {.type = HL_CHUNK_INDEX, .size = (uint32_t)(entries + sizeof end), .first_packet = packets};
    chunk.unpacked_size = chunk.size;
    hl_bytes_add(out, &chunk, sizeof chunk);
    hl_bytes_add(out, store->index.items, entries);
    hl_bytes_add(out, &end, sizeof end);
    hl_chunk_seal(out->items + out->count - chunk.size - sizeof chunk, chunk);
    return true;
}

bool hl_store_close(hl_store *store, uint64_t packets, hl_error *error) {
    hl_worker_await(&store->worker);
    bool ok = store->failed || !store->output.started || write_ending(store, packets);
    if (!ok)
        *error = store->failure;
    /* Before the worker ends, since the kernel cancels the writes of a thread that has. */
    ok = hl_output_fini(&store->output, error) && ok;
    hl_worker_fini(&store->worker);
    while (store->oldest)
        drop_oldest(store);
    ZSTD_freeCCtx(store->zstd);
    free(store->block.bytes.items);
    free(store->index.items);
    free(store);
    return ok;
}
