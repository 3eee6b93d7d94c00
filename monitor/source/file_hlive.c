/* Reads an .hlive block by block, past damage, and up to where it was cut. */
#include "monitor/source/file_parts.h"

#include "monitor/source/file_ahead.h"
#include "proto/recording/batch.h"
#include "proto/recording/snapshot.h"
#include "proto/trace/resync.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct hl_file_blocks {
    uint32_t version;
    hl_read_ahead *ahead; /* Gives a regular file's sound blocks. All else comes through the file's window, */
    hl_block block;       /* and is unpacked here. */
    hl_decoder *decoder;
    /* Blocks decode straight into the source's stream, until there is a past or a jump to hide. From then on they
     * decode into `hidden`, and go through the resync. */
    hl_stream *stream, hidden;
    hl_resync resync;
    bool begun, jumping, restating;
    bool is_final; /* It has an index, so its blocks are there to stay, and they are of the newest version. */
    /* The stream's packets before the file's first block, where that is damaged; 0 if its header is too. */
    uint64_t damaged_start;
    hl_event last_gap;
} blocks;

void hl_file_blocks_free(blocks *self) {
    if (!self)
        return;
    hl_read_ahead_free(self->ahead);
    hl_block_fini(&self->block);
    hl_decoder_free(self->decoder);
    hl_stream_fini(&self->hidden);
    hl_resync_fini(&self->resync);
    free(self);
}

static uint64_t rise(uint64_t from, uint64_t to) {
    return to > from ? to - from : 0;
}

static bool start_from(hl_file *file, const uint8_t *snapshot, size_t size, hl_error *error) {
    blocks *self = file->blocks;
    hl_stream *shown = &file->source.stream, *hidden = &self->hidden;
    uint64_t packets = self->stream->packets, lost = self->stream->lost, missed = 0;
    if (!hl_snapshot_read(hidden, snapshot, size, error))
        return false;
    if (self->begun)
        missed = rise(packets, hidden->packets) + rise(lost, hidden->lost);
    else if (self->jumping && !shown->packets)
        missed = rise(self->damaged_start, hidden->packets);
    if (self->stream == shown) {
        hl_resync_fini(&self->resync);
        hl_resync_init(&self->resync, shown);
    }
    /* A past of names and notes alone is no different once it has been restated. */
    if (self->begun || hidden->packets || hidden->lost || hidden->scopes_begun || shown->packets)
        self->stream = hidden;
    self->restating = true;
    hl_resync_jump(&self->resync, hidden, missed);
    if (!self->begun)
        file->facts.earlier = hidden->packets - shown->packets - missed;
    return true;
}

static bool open_block(hl_file *file, const hl_block *block, hl_wanted_values wanted, hl_error *error) {
    blocks *self = file->blocks;
    if ((!self->begun || self->jumping || block->chunk.first_packet != self->stream->packets) &&
        !start_from(file, block->snapshot.at, hl_cursor_left(&block->snapshot), error))
        return false;
    self->begun = true;
    self->jumping = false;
    hl_decoder_want_values(self->decoder, wanted);
    return hl_decoder_open(self->decoder, self->stream, block->batch.at, hl_cursor_left(&block->batch), error);
}

static void start_damage(hl_file *file, size_t bad_bytes) {
    if (!file->skipping)
        file->damage_start = hl_file_bytes_offset(&file->bytes);
    file->skipping = file->blocks->jumping = true;
    file->bytes.window.at += bad_bytes;
}

/* Whether a whole, sound chunk is at the window's start, once what is not one has been passed over. */
static bool find_chunk(hl_file *file, hl_chunk *chunk) {
    hl_cursor *window = &file->bytes.window;
    for (;;) {
        size_t skip = hl_chunk_find(window->at, hl_cursor_left(window));
        if (skip)
            start_damage(file, skip);
        if (hl_cursor_left(window) < sizeof *chunk || !hl_chunk_read(window->at, chunk) ||
            chunk->size > hl_cursor_left(window) - sizeof *chunk)
            return false;
        if (hl_chunk_is_sound(chunk, window->at + sizeof *chunk, file->blocks->version))
            return true;
        if (!file->skipping && !file->blocks->begun && chunk->type == HL_CHUNK_BLOCK)
            file->blocks->damaged_start = chunk->first_packet;
        start_damage(file, sizeof *chunk);
    }
}

/* The packets between the last sound block and the index. */
static uint64_t missing_at_end(const hl_file *file, const hl_chunk *index) {
    const blocks *self = file->blocks;
    if (self->begun)
        return rise(self->stream->packets, index->first_packet);
    return self->jumping && !file->source.stream.packets ? rise(self->damaged_start, index->first_packet) : 0;
}

/* HL_NEXT_EVENT where the file ends in a gap, which is then `*event`. */
static hl_next finish(hl_file *file, const hl_chunk *index, const hl_event **event) {
    blocks *self = file->blocks;
    uint64_t missing = index ? missing_at_end(file, index) : 0;
    hl_error ignored;
    if (file->skipping)
        hl_file_end_damage(file, "sound block");
    if (!index)
        hl_file_warn(file, "is cut short, or still being written: its last whole block ends after %" PRIu64 " packets",
                     file->source.stream.packets);
    else if (missing)
        hl_file_warn(file, "lacks its last %" PRIu64 " packets", missing);
    /* Reading on to the end also checks any compression around the file. */
    if (index && (hl_cursor_left(&file->bytes.window) ||
                  (!file->source.follows && hl_file_more(file, false, &ignored) == HL_NEXT_EVENT)))
        hl_file_warn(file, "has more after its end, at byte %" PRIu64 ", which is not read",
                     hl_file_bytes_offset(&file->bytes));
    hl_file_finish(file);
    if (!missing)
        return HL_NEXT_END;
    self->last_gap = (hl_event){.kind = HL_GAP, .count = missing, .time = file->source.stream.time};
    hl_stream_apply(&file->source.stream, &self->last_gap, &ignored);
    *event = &self->last_gap;
    return HL_NEXT_EVENT;
}

static hl_next fail_at(hl_file *file, hl_error *error) {
    hl_fail_within(error, "%s, before byte %" PRIu64, file->source.label, hl_file_bytes_offset(&file->bytes));
    return HL_NEXT_ERROR;
}

/* Sets the source's `batch` if the reader may keep it: if it follows on, and nothing has had to be hidden. */
static const hl_block *take_block_read_ahead(hl_file *file) {
    blocks *self = file->blocks;
    hl_source *source = &file->source;
    uint64_t offset = hl_file_bytes_offset(&file->bytes);
    if (!self->ahead || file->skipping)
        return NULL;
    bool kept = source->keeps_batches && self->is_final && self->begun && self->stream == &source->stream;
    const hl_block *block =
        hl_read_ahead_take(self->ahead, offset, file->bytes.total, kept ? HL_NO_VALUES : source->wanted_values);
    if (!block || (kept && (self->jumping || block->chunk.first_packet != source->stream.packets)) ||
        !hl_file_bytes_seek(&file->bytes, offset + sizeof(hl_chunk) + block->chunk.size))
        return NULL;
    source->bytes_read = file->bytes.read;
    if (kept)
        source->batch = (hl_source_batch){block->chunk.size, NULL, file->bytes.fd, offset, block->chunk.header_crc};
    return block;
}

/* HL_NEXT_EVENT once a block is open, or with `*event` set as by `finish`. */
static hl_next next_block(hl_file *file, const hl_event **event, hl_error *error) {
    blocks *self = file->blocks;
    hl_wanted_values wanted = file->source.wanted_values;
    if (file->source.batch.size) {
        file->source.batch = (hl_source_batch){0};
        return HL_NEXT_IDLE;
    }
    const hl_block *ready = take_block_read_ahead(file);
    if (file->source.batch.size)
        return open_block(file, ready, HL_NO_VALUES, error) ? HL_NEXT_IDLE : fail_at(file, error);
    if (ready)
        return open_block(file, ready, wanted, error) ? HL_NEXT_EVENT : fail_at(file, error);
    for (hl_chunk chunk;;) {
        if (!find_chunk(file, &chunk)) {
            hl_next next = hl_file_more(file, true, error);
            if (next == HL_NEXT_EVENT)
                continue;
            return next == HL_NEXT_END ? finish(file, NULL, event) : next;
        }
        if (file->skipping)
            hl_file_end_damage(file, "sound block");
        const uint8_t *body = file->bytes.window.at + sizeof chunk;
        file->bytes.window.at = body + chunk.size;
        if (chunk.type == HL_CHUNK_INDEX)
            return finish(file, &chunk, event);
        if (chunk.type != HL_CHUNK_BLOCK)
            continue;
        bool ok = hl_block_unpack(&self->block, &chunk, body, self->version, wanted, error) &&
                  open_block(file, &self->block, wanted, error);
        return ok ? HL_NEXT_EVENT : fail_at(file, error);
    }
}

static hl_next next_event(hl_source *source, const hl_event **event, hl_error *error) {
    hl_file *file = (hl_file *)source;
    blocks *self = file->blocks;
    for (;;) {
        if (HL_UNLIKELY(self->restating)) {
            if (!hl_resync_restate(&self->resync, &self->hidden, event, error))
                return fail_at(file, error);
            if (*event)
                return HL_NEXT_EVENT;
            self->restating = false;
        }
        uint64_t groups_until = hl_resync_groups_until(&source->stream, self->stream, source->groups_until);
        if (HL_UNLIKELY(!hl_decoder_next(self->decoder, groups_until, event, error)))
            return fail_at(file, error);
        if (HL_LIKELY(*event)) {
            bool ok = self->stream == &source->stream || hl_resync_copy(&self->resync, self->stream, event, error);
            return ok ? HL_NEXT_EVENT : fail_at(file, error);
        }
        hl_next next = next_block(file, event, error);
        if (next != HL_NEXT_EVENT || *event)
            return next;
    }
}

static void use_index(hl_file *file) {
    hl_index index;
    if (!hl_index_read(file->bytes.fd, &index))
        return;
    const hl_index_entry *entries = index.entries;
    file->source.length = index.count ? rise(entries[0].first_packet, index.end.packets) : 0;
    file->blocks->is_final = index.version == HL_HLIVE_VERSION;
    size_t found = 0;
    while (found + 1 < index.count && entries[found + 1].first_packet - entries[0].first_packet < file->wanted)
        found++;
    if (found && hl_file_bytes_seek(&file->bytes, entries[found].offset))
        file->source.stream.packets = entries[found].first_packet - entries[0].first_packet;
    free(index.entries);
}

hl_next hl_file_start_hlive(hl_file *file, const hl_event **event, hl_error *error) {
    file->facts.format = "hlive";
    hl_hlive_header header;
    const uint8_t *bytes = hl_cursor_take(&file->bytes.window, sizeof header);
    if (!bytes) {
        hl_file_warn(file, "is cut short within its header");
        return hl_file_finish(file);
    }
    memcpy(&header, bytes, sizeof header);
    if (header.version > HL_HLIVE_VERSION) {
        hl_fail(error, "%s is an .hlive of version %u, and this hlive reads up to version %d: it needs a newer hlive",
                file->source.label, header.version, HL_HLIVE_VERSION);
        return HL_NEXT_ERROR;
    }
    blocks *self = file->blocks = hl_alloc(1, sizeof *self);
    *self = (blocks){.version = header.version, .decoder = hl_decoder_new(), .stream = &file->source.stream};
    hl_stream_init(&self->hidden);
    hl_decoder_set_version(self->decoder, header.version);
    /* Stdin may have been handed over in mid-file. */
    if (file->bytes.regular && !file->bytes.compression &&
        lseek(file->bytes.fd, 0, SEEK_CUR) == (off_t)file->bytes.read)
        self->ahead = hl_read_ahead_new(file->bytes.fd, header.version);
    if (self->ahead)
        use_index(file);
    file->source.next = next_event;
    return next_event(&file->source, event, error);
}
