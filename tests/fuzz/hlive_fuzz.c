/* An .hlive as it is, or else the insides of one: blocks, each after its size as a varint. A fuzzer cannot guess
 * checksums or write zstd, so those are added here. */
#include "proto/recording/hlive.h"
#include "tests/unit/support/consume.h"

#include <stdlib.h>
#include <zstd.h>

static void add_block(hl_bytes *file, const uint8_t *block, size_t size) {
    size_t bound = ZSTD_compressBound(size);
    uint8_t *at = hl_bytes_room(file, sizeof(hl_chunk) + bound);
    hl_chunk chunk = {.type = HL_CHUNK_BLOCK, .unpacked_size = (uint32_t)size};
    chunk.size = (uint32_t)ZSTD_compress(at + sizeof chunk, bound, block, size, -10);
    hl_cursor snapshot = hl_cursor_over(block, size);
    hl_cursor_varint(&snapshot);
    chunk.first_packet = hl_cursor_varint(&snapshot);
    hl_chunk_seal(at, chunk, chunk.size);
    file->count += sizeof chunk + chunk.size;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (size >= HL_HLIVE_MAGIC_SIZE && memcmp(bytes, HL_HLIVE_MAGIC, HL_HLIVE_MAGIC_SIZE) == 0) {
        consume_file(bytes, size);
        return 0;
    }
    hl_bytes file = {0};
    hl_bytes_add(&file, HL_HLIVE_MAGIC "\1\0\0\0\0\0\0\0", sizeof(hl_hlive_header));
    for (hl_cursor in = hl_cursor_over(bytes, size); hl_cursor_left(&in);) {
        uint64_t wanted = hl_cursor_varint(&in);
        size_t block_size = HL_MIN(wanted, hl_cursor_left(&in));
        add_block(&file, hl_cursor_take(&in, block_size), block_size);
    }
    consume_file(file.items, file.count);
    free(file.items);
    return 0;
}
