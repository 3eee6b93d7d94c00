#include "proto/recording/hlive.h"

#include <libdeflate.h>

_Static_assert(sizeof(hl_hlive_header) == 16 && sizeof(hl_chunk) == 32, "the structs are the file's bytes");

static const char sync_bytes[4] = {'\xb7', 'H', 'L', 'C'};

/* zlib's own loop would be a third of the work of reading. */
uint32_t hl_checksum(const void *bytes, size_t size) {
    return libdeflate_crc32(0, bytes, size);
}

void hl_chunk_seal(uint8_t *at, hl_chunk chunk, size_t checked) {
    memcpy(chunk.sync, sync_bytes, sizeof sync_bytes);
    chunk.body_crc = hl_checksum(at + sizeof chunk, checked);
    chunk.header_crc = hl_checksum(&chunk, offsetof(hl_chunk, header_crc));
    memcpy(at, &chunk, sizeof chunk);
}

bool hl_chunk_read(const uint8_t *at, hl_chunk *chunk) {
    if (memcmp(at, sync_bytes, sizeof sync_bytes) != 0)
        return false;
    memcpy(chunk, at, sizeof *chunk);
    return chunk->header_crc == hl_checksum(chunk, offsetof(hl_chunk, header_crc)) && chunk->size <= HL_MAX_CHUNK &&
           chunk->unpacked_size <= HL_MAX_CHUNK;
}

size_t hl_chunk_find(const uint8_t *bytes, size_t size) {
    size_t at = 0;
    for (hl_chunk chunk; size - at >= sizeof chunk && !hl_chunk_read(bytes + at, &chunk);)
        at++;
    return at;
}
