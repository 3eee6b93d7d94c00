/* An .hlive as it is, or else the insides of one, of either version: blocks, each after its size as a varint. A fuzzer
 * cannot guess checksums or write zstd, so those are added here. */
#include "proto/recording/block.h"
#include "tests/unit/support/consume.h"

#include <stdlib.h>
#include <zstd.h>

static void add_block_1(hl_bytes *file, const uint8_t *block, size_t size, uint64_t first_packet) {
    size_t bound = ZSTD_compressBound(size);
    uint8_t *at = hl_bytes_room(file, sizeof(hl_chunk) + bound);
    hl_chunk chunk = {.type = HL_CHUNK_BLOCK, .unpacked_size = (uint32_t)size, .first_packet = first_packet};
    chunk.size = (uint32_t)ZSTD_compress(at + sizeof chunk, bound, block, size, -10);
    hl_chunk_seal(at, chunk, chunk.size);
    file->count += sizeof chunk + chunk.size;
}

/* A reader of all values joins the parts, so they may be split anywhere. */
static void add_block_2(hl_bytes *file, const uint8_t *block, size_t size, uint64_t first_packet) {
    hl_block_packer packer = {.raw.first_packet = first_packet};
    hl_error error;
    for (size_t i = 0; i < size; i++)
        hl_bytes_byte(&packer.raw.parts[i * HL_BLOCK_PARTS / size], block[i]);
    if (!hl_block_pack(&packer, &error))
        abort();
    hl_bytes_add(file, packer.chunk.items, packer.chunk.count);
    hl_block_packer_fini(&packer);
}

static void consume_insides(const uint8_t *bytes, size_t size, uint32_t version) {
    hl_bytes file = {0};
    hl_bytes_add(&file, HL_HLIVE_MAGIC, HL_HLIVE_MAGIC_SIZE);
    hl_bytes_add(&file, (const uint32_t[]){version, 0}, 2 * sizeof version);
    for (hl_cursor in = hl_cursor_over(bytes, size); hl_cursor_left(&in);) {
        uint64_t wanted = hl_cursor_varint(&in);
        size_t block_size = HL_MIN(wanted, hl_cursor_left(&in));
        const uint8_t *block = hl_cursor_take(&in, block_size);
        hl_cursor snapshot = hl_cursor_over(block, block_size);
        hl_cursor_varint(&snapshot);
        (version == 1 ? add_block_1 : add_block_2)(&file, block, block_size, hl_cursor_varint(&snapshot));
    }
    consume_file(file.items, file.count);
    free(file.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (size >= HL_HLIVE_MAGIC_SIZE && memcmp(bytes, HL_HLIVE_MAGIC, HL_HLIVE_MAGIC_SIZE) == 0) {
        consume_file(bytes, size);
    } else {
        consume_insides(bytes, size, 1);
        consume_insides(bytes, size, 2);
    }
    return 0;
}
