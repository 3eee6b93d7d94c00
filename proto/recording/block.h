/* The blocks of an .hlive: a snapshot and a batch, in parts that are packed and checked apart. A reader who wants fewer
 * values unpacks fewer parts. Any thread may use these, on an hl_block of its own. */
#pragma once

#include "proto/recording/hlive.h"
#include "proto/trace/span.h"

/* The snapshot, code and times; the stores' values; the loads' values. A block of version 1 is a single part. */
enum { HL_BLOCK_PARTS = 3 };

typedef struct hl_raw_block {
    hl_bytes parts[HL_BLOCK_PARTS];
    uint64_t first_packet, packets, time;
} hl_raw_block;

/* Empty when zeroed. */
typedef struct hl_block_packer {
    hl_raw_block raw;
    hl_bytes chunk; /* The result, with its header. */
    struct ZSTD_CCtx_s *zstd;
    bool small; /* Its size matters more than speed. */
} hl_block_packer;

bool hl_block_pack(hl_block_packer *packer, hl_error *error);
void hl_block_packer_fini(hl_block_packer *packer);

/* Empty when zeroed. Its cursors are good until it is next used, and the batch may end after the wanted values. */
typedef struct hl_block {
    hl_chunk chunk;
    hl_cursor snapshot, batch;
    hl_bytes packed, unpacked;
    struct ZSTD_DCtx_s *zstd;
} hl_block;

void hl_block_fini(hl_block *block);

/* Whether a sound header of that type is at `offset`. */
bool hl_chunk_read_at(int fd, uint64_t offset, uint32_t type, hl_chunk *chunk);
/* Whether all checksums hold in the body of a chunk, of any type, in a file of that version. */
bool hl_chunk_is_sound(const hl_chunk *chunk, const uint8_t *body, uint32_t version);
/* Of a block that is sound. */
bool hl_block_unpack(hl_block *block, const hl_chunk *chunk, const uint8_t *body, uint32_t version,
                     hl_wanted_values wanted, hl_error *error);
/* Reads, checks and unpacks the wanted parts alone, of the block whose chunk is at `offset`. */
bool hl_block_read(hl_block *block, int fd, uint32_t version, uint64_t offset, hl_wanted_values wanted,
                   hl_error *error);
/* After that: whether the parts that hold values are sound. */
bool hl_block_check_values(hl_block *block, int fd, uint32_t version, uint64_t offset);

typedef struct hl_index {
    uint32_t version; /* The file's. */
    hl_index_entry *entries;
    size_t count;
    hl_index_end end;
} hl_index;

/* False unless the file is an .hlive of a known version that ends in a sound index. The caller frees `entries`. */
bool hl_index_read(int fd, hl_index *index);
