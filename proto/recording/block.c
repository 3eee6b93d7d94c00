#include "proto/recording/block.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

/* A body starts with one of these for each part. A part whose two sizes are equal is stored as it is. */
typedef struct part {
    uint32_t size, unpacked_size, crc;
} part;

typedef struct part_table {
    part parts[HL_BLOCK_PARTS];
} part_table;

enum { LEVEL = 1, FAST_LEVEL = -20, SAMPLE = 32 << 10 };

static size_t compress(hl_block_packer *packer, uint8_t *to, const uint8_t *from, size_t size, int level) {
    /* It must save a sixteenth, to be worth unpacking. */
    size_t packed = ZSTD_compressCCtx(packer->zstd, to, size - size / 16, from, size, level);
    return ZSTD_isError(packed) ? size : packed;
}

/* A packet, or a byte of code, has cost the program and the relay about what four bytes cost at level 1. Values that
 * come faster than that, as in loops of vectors, get a level that is four times as quick; and none is tried on those of
 * which a sample does not shrink. */
static part pack_part(hl_block_packer *packer, size_t index, uint8_t *to) {
    const hl_bytes *raw = &packer->raw.parts[index];
    size_t size = raw->count, values = packer->raw.parts[1].count + packer->raw.parts[2].count;
    bool come_fast = index && values / 4 > packer->raw.packets + packer->raw.parts[0].count;
    int level = come_fast && !packer->small ? FAST_LEVEL : LEVEL;
    bool is_hopeless =
        index && size > (size_t)4 * SAMPLE && compress(packer, to, raw->items + size / 2, SAMPLE, level) == SAMPLE;
    if (size && !is_hopeless)
        size = compress(packer, to, raw->items, size, level);
    if (size && size == raw->count)
        memcpy(to, raw->items, size);
    return (part){(uint32_t)size, (uint32_t)raw->count, hl_checksum(to, size)};
}

bool hl_block_pack(hl_block_packer *packer, hl_error *error) {
    part_table table;
    size_t unpacked = 0, size = sizeof table;
    for (size_t i = 0; i < HL_BLOCK_PARTS; i++)
        unpacked += packer->raw.parts[i].count;
    if (unpacked > HL_MAX_CHUNK - sizeof table)
        return hl_fail(error, "its names and open scopes take more than the %d MiB of a block", HL_MAX_CHUNK >> 20);
    if (!packer->zstd && !(packer->zstd = ZSTD_createCCtx()))
        return hl_fail(error, "there is no memory for compression");
    packer->chunk.count = 0;
    uint8_t *body = hl_bytes_room(&packer->chunk, sizeof(hl_chunk) + sizeof table + unpacked) + sizeof(hl_chunk);
    for (size_t i = 0; i < HL_BLOCK_PARTS; i++) {
        table.parts[i] = pack_part(packer, i, body + size);
        size += table.parts[i].size;
    }
    memcpy(body, &table, sizeof table);
    hl_chunk_seal(packer->chunk.items,
                  (hl_chunk){.type = HL_CHUNK_BLOCK,
                             .size = (uint32_t)size,
                             .unpacked_size = (uint32_t)unpacked,
                             .first_packet = packer->raw.first_packet},
                  sizeof table);
    packer->chunk.count = sizeof(hl_chunk) + size;
    return true;
}

void hl_block_packer_fini(hl_block_packer *packer) {
    for (size_t i = 0; i < HL_BLOCK_PARTS; i++)
        free(packer->raw.parts[i].items);
    free(packer->chunk.items);
    ZSTD_freeCCtx(packer->zstd);
}

void hl_block_fini(hl_block *block) {
    free(block->packed.items);
    free(block->unpacked.items);
    ZSTD_freeDCtx(block->zstd);
}

/* A chunk's body, in memory or else in a file, and where its parts lie. */
typedef struct body {
    const uint8_t *bytes;
    int fd;
    uint64_t offset;
    bool is_split;
    part_table table;
    size_t count, starts[HL_BLOCK_PARTS];
} body;

static bool read_at(int fd, void *to, size_t size, uint64_t offset) {
    return pread(fd, to, size, (off_t)offset) == (ssize_t)size;
}

static bool find_parts(body *self, const hl_chunk *chunk, uint32_t version) {
    self->is_split = version > 1 && chunk->type == HL_CHUNK_BLOCK;
    self->count = self->is_split ? HL_BLOCK_PARTS : 1;
    self->table.parts[0] = (part){chunk->size, chunk->unpacked_size, chunk->body_crc};
    if (!self->is_split)
        return true;
    if (chunk->size < sizeof self->table)
        return false;
    part_table table;
    if (self->bytes)
        memcpy(&table, self->bytes, sizeof table);
    else if (!read_at(self->fd, &table, sizeof table, self->offset))
        return false;
    self->table = table;
    uint64_t size = sizeof self->table, unpacked = 0;
    for (size_t i = 0; i < HL_BLOCK_PARTS; i++) {
        self->starts[i] = size;
        size += self->table.parts[i].size;
        unpacked += self->table.parts[i].unpacked_size;
    }
    return hl_checksum(&self->table, sizeof self->table) == chunk->body_crc && size == chunk->size &&
           unpacked == chunk->unpacked_size;
}

/* A part's bytes, which from a file are put in the room of `into`; or NULL if they are damaged. */
static const uint8_t *checked_part(const body *self, size_t index, hl_bytes *into) {
    const part *it = &self->table.parts[index];
    uint8_t *room = self->bytes ? NULL : hl_bytes_room(into, it->size);
    if (room && !read_at(self->fd, room, it->size, self->offset + self->starts[index]))
        return NULL;
    const uint8_t *bytes = room ? room : self->bytes + self->starts[index];
    return hl_checksum(bytes, it->size) == it->crc ? bytes : NULL;
}

static bool check_parts(const body *self, size_t first, hl_bytes *scratch) {
    for (size_t i = first; i < self->count; i++)
        if (!checked_part(self, i, scratch))
            return false;
    return true;
}

bool hl_chunk_is_sound(const hl_chunk *chunk, const uint8_t *bytes, uint32_t version) {
    body self = {.bytes = bytes};
    return find_parts(&self, chunk, version) && check_parts(&self, 0, &(hl_bytes){0});
}

static bool damaged(const body *self, hl_error *error) {
    return hl_fail(error, "the block at byte %" PRIu64 " is damaged", self->offset - sizeof(hl_chunk));
}

static bool unpack_part(hl_block *block, const body *self, size_t index, hl_error *error) {
    const part *it = &self->table.parts[index];
    bool is_raw = self->is_split && it->size == it->unpacked_size;
    const uint8_t *bytes = self->bytes ? self->bytes + self->starts[index]
                                       : checked_part(self, index, is_raw ? &block->unpacked : &block->packed);
    if (!bytes)
        return damaged(self, error);
    /* Asked first, so that a false size in a small file costs no memory. */
    if (!is_raw && ZSTD_getFrameContentSize(bytes, it->size) != it->unpacked_size)
        return hl_fail(error, "a block's size is not what its header says");
    if (!is_raw && !block->zstd && !(block->zstd = ZSTD_createDCtx()))
        return hl_fail(error, "there is no memory to decompress a block");
    uint8_t *to = hl_bytes_room(&block->unpacked, it->unpacked_size);
    size_t size = is_raw ? it->size : ZSTD_decompressDCtx(block->zstd, to, it->unpacked_size, bytes, it->size);
    if (ZSTD_isError(size))
        return hl_fail(error, "a block does not decompress: %s", ZSTD_getErrorName(size));
    if (is_raw && to != bytes)
        memcpy(to, bytes, size);
    block->unpacked.count += size;
    return true;
}

static bool unpack(hl_block *block, body *self, uint32_t version, hl_wanted_values wanted, hl_error *error) {
    if (!find_parts(self, &block->chunk, version))
        return damaged(self, error);
    block->unpacked.count = 0;
    for (size_t i = 0; i < (self->is_split ? HL_BLOCK_PARTS - (size_t)wanted : 1); i++)
        if (!unpack_part(block, self, i, error))
            return false;
    block->batch = hl_cursor_over(block->unpacked.items, block->unpacked.count);
    size_t size = hl_cursor_below(&block->batch, block->unpacked.count);
    const uint8_t *snapshot = hl_cursor_take(&block->batch, size);
    block->snapshot = hl_cursor_over(snapshot, snapshot ? size : 0);
    return !block->batch.bad || hl_fail(error, "a block is malformed");
}

bool hl_block_unpack(hl_block *block, const hl_chunk *chunk, const uint8_t *bytes, uint32_t version,
                     hl_wanted_values wanted, hl_error *error) {
    block->chunk = *chunk;
    return unpack(block, &(body){.bytes = bytes}, version, wanted, error);
}

bool hl_chunk_read_at(int fd, uint64_t offset, uint32_t type, hl_chunk *chunk) {
    uint8_t header[sizeof *chunk];
    return read_at(fd, header, sizeof header, offset) && hl_chunk_read(header, chunk) && chunk->type == type;
}

bool hl_block_read(hl_block *block, int fd, uint32_t version, uint64_t offset, hl_wanted_values wanted,
                   hl_error *error) {
    body self = {.fd = fd, .offset = offset + sizeof(hl_chunk)};
    return hl_chunk_read_at(fd, offset, HL_CHUNK_BLOCK, &block->chunk) ? unpack(block, &self, version, wanted, error)
                                                                       : damaged(&self, error);
}

bool hl_block_check_values(hl_block *block, int fd, uint32_t version, uint64_t offset) {
    body self = {.fd = fd, .offset = offset + sizeof(hl_chunk)};
    return find_parts(&self, &block->chunk, version) && check_parts(&self, 1, &block->packed);
}

bool hl_index_read(int fd, hl_index *index) {
    struct stat about;
    hl_hlive_header header;
    hl_index_end end;
    hl_chunk chunk;
    if (fstat(fd, &about) != 0 || !read_at(fd, &header, sizeof header, 0) ||
        memcmp(header.magic, HL_HLIVE_MAGIC, sizeof header.magic) != 0 || header.version > HL_HLIVE_VERSION ||
        !read_at(fd, &end, sizeof end, (uint64_t)about.st_size - sizeof end) ||
        !hl_chunk_read_at(fd, end.offset, HL_CHUNK_INDEX, &chunk) ||
        end.offset + sizeof chunk + chunk.size != (uint64_t)about.st_size)
        return false;
    hl_index_entry *entries = hl_alloc(chunk.size, 1);
    if (!read_at(fd, entries, chunk.size, end.offset + sizeof chunk) ||
        hl_checksum(entries, chunk.size) != chunk.body_crc) {
        free(entries);
        return false;
    }
    *index = (hl_index){header.version, entries, chunk.size / sizeof *entries, end};
    return true;
}
