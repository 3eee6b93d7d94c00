/* The .hlive container: a header, then chunks, each with its own checksums. proto/recording/FORMAT.md specifies it. */
#pragma once

#include "proto/base/bytes.h"

#define HL_HLIVE_MAGIC "\x89HLIVE\r\n"

enum { HL_HLIVE_VERSION = 2, HL_HLIVE_MAGIC_SIZE = 8 };

typedef struct hl_hlive_header {
    char magic[HL_HLIVE_MAGIC_SIZE];
    uint32_t version; /* The oldest that can read the file. */
    uint32_t reserved;
} hl_hlive_header;

/* A chunk of any other type is passed over. */
enum { HL_CHUNK_BLOCK = 1, HL_CHUNK_INDEX = 2 };

enum { HL_MAX_CHUNK = 1 << 28 };

typedef struct hl_chunk {
    char sync[4];
    uint32_t type;
    uint32_t size, unpacked_size; /* Of what follows this header. */
    uint64_t first_packet;
    uint32_t body_crc, header_crc;
} hl_chunk;

/* The index is these in rising order, then an hl_index_end, with which the file ends. */
typedef struct hl_index_entry {
    uint64_t offset, first_packet, time;
} hl_index_entry;

typedef struct hl_index_end {
    uint64_t packets; /* The number that a further packet would have. */
    uint64_t offset;  /* Of the index's own chunk. */
} hl_index_end;

uint32_t hl_checksum(const void *bytes, size_t size);
/* Writes the header at `at`, for the body that follows it there. It fills in the sync and the checksums, of which the
 * body's covers the first `checked` bytes. */
void hl_chunk_seal(uint8_t *at, hl_chunk chunk, size_t checked);
/* Whether the sizeof(hl_chunk) bytes at `at` are a sound header. */
bool hl_chunk_read(const uint8_t *at, hl_chunk *chunk);
/* The offset of the first sound header; if there is none, of the first place where more bytes may yet make one. */
size_t hl_chunk_find(const uint8_t *bytes, size_t size);
