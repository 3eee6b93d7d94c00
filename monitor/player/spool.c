#include "monitor/player/spool.h"

#include "monitor/source/file_ahead.h"
#include "proto/recording/snapshot.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct spooled_batch {
    hl_kept kept; /* Or else it is a block of the file: */
    uint64_t offset;
    uint32_t checksum, events;
} spooled_batch;

typedef struct spooled_segment {
    uint64_t start; /* The stream's `packets` before it. */
    uint64_t start_time, checkpoint;
    hl_kept snapshot;
    hl_name_set names;
    HL_ARRAY(spooled_batch) batches;
} spooled_segment;

struct hl_spool {
    hl_temp_store *temp_store;
    /* Also for each spool reader's `segment` and `detached`, when another thread looks at them. */
    pthread_mutex_t lock;
    int fd; /* Of the blocks, or -1. It is set before the first is added, as is: */
    struct stat file;
    HL_ARRAY(spooled_segment) segments;
    uint64_t first, newest, frontier;
    HL_ARRAY(hl_spool_reader *) spool_readers;
};

static spooled_segment *segment_at(const hl_spool *spool, uint64_t number) {
    return number >= spool->first && number - spool->first < spool->segments.count
               ? &spool->segments.items[number - spool->first]
               : NULL;
}

static uint64_t last_number(const hl_spool *spool) {
    return spool->first + spool->segments.count - 1;
}

hl_spool *hl_spool_new(hl_temp_store *temp_store, const hl_stream *stream) {
    hl_spool *spool = hl_alloc(1, sizeof *spool);
    spool->temp_store = temp_store;
    spool->newest = stream->packets;
    spool->fd = -1;
    pthread_mutex_init(&spool->lock, NULL);
    hl_spool_cut(spool, stream);
    return spool;
}

static void release_segment(hl_temp_store *temp_store, spooled_segment *segment) {
    hl_temp_store_release(temp_store, segment->snapshot);
    for (size_t i = 0; i < segment->batches.count; i++)
        hl_temp_store_release(temp_store, segment->batches.items[i].kept);
    free(segment->batches.items);
}

void hl_spool_free(hl_spool *spool) {
    for (size_t i = 0; i < spool->segments.count; i++)
        release_segment(spool->temp_store, &spool->segments.items[i]);
    if (spool->fd >= 0)
        close(spool->fd);
    pthread_mutex_destroy(&spool->lock);
    free(spool->segments.items);
    free(spool->spool_readers.items);
    free(spool);
}

void hl_spool_keep(hl_spool *spool, hl_source_batch batch, uint32_t events, uint64_t packets,
                   const hl_name_set *names) {
    hl_kept kept = batch.bytes ? hl_temp_store_put(spool->temp_store, batch.bytes, batch.size) : (hl_kept){0};
    pthread_mutex_lock(&spool->lock);
    if (!batch.bytes && !spool->file.st_size) {
        spool->fd = fcntl(batch.fd, F_DUPFD_CLOEXEC, 0);
        fstat(batch.fd, &spool->file);
    }
    spooled_segment *segment = &spool->segments.items[spool->segments.count - 1];
    HL_PUSH(segment->batches, (spooled_batch){kept, batch.offset, batch.checksum, events});
    segment->names = *names;
    spool->newest = packets;
    pthread_mutex_unlock(&spool->lock);
}

void hl_spool_add(hl_spool *spool, const hl_bytes *batch, uint32_t events, uint64_t packets, const hl_name_set *names) {
    hl_spool_keep(spool, (hl_source_batch){batch->count, .bytes = batch->items}, events, packets, names);
}

bool hl_spool_uses_file(hl_spool *spool, const char *path) {
    struct stat named;
    if (stat(path, &named) != 0)
        return false;
    pthread_mutex_lock(&spool->lock);
    bool is_same = spool->fd >= 0 && spool->file.st_dev == named.st_dev && spool->file.st_ino == named.st_ino;
    pthread_mutex_unlock(&spool->lock);
    return is_same;
}

void hl_spool_cut(hl_spool *spool, const hl_stream *stream) {
    hl_bytes bytes = {0};
    hl_snapshot_write(stream, NULL, &bytes);
    hl_kept snapshot = hl_temp_store_put(spool->temp_store, bytes.items, bytes.count);
    free(bytes.items);
    pthread_mutex_lock(&spool->lock);
    HL_PUSH(spool->segments,
            (spooled_segment){
                .start = stream->packets, .start_time = stream->time, .checkpoint = HL_NONE, .snapshot = snapshot});
    pthread_mutex_unlock(&spool->lock);
}

/* How many segments start before the position. */
static size_t count_before(const hl_spool *spool, uint64_t position) {
    size_t low = 0, high = spool->segments.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (spool->segments.items[middle].start < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A segment that starts at the very position will not do: it would leave no latest event, and the segment before may
 * end in events that are no packets and belong after the position. */
static uint64_t way_to(const hl_spool *spool, uint64_t position) {
    size_t count = count_before(spool, HL_MIN(position, spool->newest));
    for (size_t i = count ? count : spool->first == 0; i--;)
        if (spool->segments.items[i].checkpoint != HL_NONE)
            return spool->first + i;
    return HL_NONE;
}

static bool is_needed(const hl_spool *spool) {
    for (size_t i = 0; i < spool->spool_readers.count; i++) {
        const hl_spool_reader *spool_reader = spool->spool_readers.items[i];
        if (spool_reader->segment == spool->first ||
            (spool_reader->detached && way_to(spool, spool->newest) == spool->first))
            return true;
    }
    return spool->segments.count == 1;
}

bool hl_spool_give_up(hl_spool *spool) {
    pthread_mutex_lock(&spool->lock);
    bool needed = is_needed(spool);
    spooled_segment oldest = spool->segments.items[0];
    if (!needed) {
        memmove(spool->segments.items, spool->segments.items + 1, --spool->segments.count * sizeof oldest);
        spool->first++;
    }
    pthread_mutex_unlock(&spool->lock);
    if (!needed)
        release_segment(spool->temp_store, &oldest);
    return !needed;
}

hl_spool_facts hl_spool_describe(hl_spool *spool) {
    pthread_mutex_lock(&spool->lock);
    hl_spool_facts facts = {spool->first,
                            last_number(spool),
                            spool->segments.items[0].start,
                            spool->newest,
                            spool->segments.items[0].start_time,
                            HL_NONE,
                            spool->frontier};
    for (uint64_t number = spool->first; number <= spool->frontier && facts.oldest == HL_NONE; number++) {
        const spooled_segment *segment = segment_at(spool, number);
        if (segment->checkpoint != HL_NONE && (!number || segment->start < spool->newest))
            facts.oldest = segment->start + (number > 0);
    }
    pthread_mutex_unlock(&spool->lock);
    return facts;
}

uint64_t hl_spool_checkpoint(hl_spool *spool, uint64_t segment) {
    pthread_mutex_lock(&spool->lock);
    const spooled_segment *found = segment_at(spool, segment);
    uint64_t checkpoint = found ? found->checkpoint : HL_NONE;
    pthread_mutex_unlock(&spool->lock);
    return checkpoint;
}

void hl_spool_set_checkpoint(hl_spool *spool, uint64_t segment, uint64_t checkpoint) {
    pthread_mutex_lock(&spool->lock);
    spool->segments.items[segment - spool->first].checkpoint = checkpoint;
    spool->frontier = segment;
    pthread_mutex_unlock(&spool->lock);
}

uint64_t hl_spool_way_to(hl_spool *spool, uint64_t position) {
    pthread_mutex_lock(&spool->lock);
    uint64_t segment = way_to(spool, position);
    pthread_mutex_unlock(&spool->lock);
    return segment;
}

uint64_t hl_spool_segment_of(hl_spool *spool, uint64_t packet) {
    pthread_mutex_lock(&spool->lock);
    size_t count = count_before(spool, packet + 1);
    uint64_t segment = spool->first + (count ? count - 1 : 0);
    pthread_mutex_unlock(&spool->lock);
    return segment;
}

uint64_t hl_spool_next_with(hl_spool *spool, uint64_t segment, uint32_t name) {
    pthread_mutex_lock(&spool->lock);
    for (segment = HL_MAX(segment, spool->first); segment < last_number(spool); segment++) {
        const hl_name_set *names = &spool->segments.items[segment - spool->first].names;
        if (names->bits[name / 64 % HL_COUNT(names->bits)] >> name % 64 & 1)
            break;
    }
    pthread_mutex_unlock(&spool->lock);
    return segment;
}

hl_spool_reader *hl_spool_reader_new(hl_spool *spool) {
    hl_spool_reader *spool_reader = hl_alloc(1, sizeof *spool_reader);
    *spool_reader = (hl_spool_reader){.spool = spool, .segment = HL_NONE, .decoder = hl_decoder_new()};
    hl_stream_init(&spool_reader->stream);
    pthread_mutex_lock(&spool->lock);
    HL_PUSH(spool->spool_readers, spool_reader);
    pthread_mutex_unlock(&spool->lock);
    return spool_reader;
}

void hl_spool_reader_free(hl_spool_reader *spool_reader) {
    hl_spool *spool = spool_reader->spool;
    pthread_mutex_lock(&spool->lock);
    for (size_t i = 0; i < spool->spool_readers.count; i++)
        if (spool->spool_readers.items[i] == spool_reader)
            spool->spool_readers.items[i] = spool->spool_readers.items[--spool->spool_readers.count];
    pthread_mutex_unlock(&spool->lock);
    hl_decoder_free(spool_reader->decoder);
    hl_read_ahead_free(spool_reader->blocks);
    hl_stream_fini(&spool_reader->stream);
    free(spool_reader);
}

static void place(hl_spool_reader *spool_reader, uint64_t segment, bool detached) {
    spool_reader->segment = segment;
    spool_reader->detached = detached;
    spool_reader->failed = false;
    spool_reader->event = NULL;
    spool_reader->batch = spool_reader->left = 0;
}

bool hl_spool_reader_seek(hl_spool_reader *spool_reader, uint64_t segment) {
    pthread_mutex_lock(&spool_reader->spool->lock);
    const spooled_segment *found = segment_at(spool_reader->spool, segment);
    hl_kept snapshot = found ? found->snapshot : (hl_kept){0};
    if (found)
        place(spool_reader, segment, false);
    pthread_mutex_unlock(&spool_reader->spool->lock);
    hl_error ours; /* These bytes were written by this process. */
    return found && hl_snapshot_read(&spool_reader->stream, snapshot.bytes, snapshot.size, &ours);
}

void hl_spool_reader_release(hl_spool_reader *spool_reader) {
    pthread_mutex_lock(&spool_reader->spool->lock);
    place(spool_reader, HL_NONE, false);
    pthread_mutex_unlock(&spool_reader->spool->lock);
}

bool hl_spool_reader_detach(hl_spool_reader *spool_reader) {
    pthread_mutex_lock(&spool_reader->spool->lock);
    uint64_t later = way_to(spool_reader->spool, spool_reader->spool->newest);
    bool possible = later != HL_NONE && later > spool_reader->segment;
    if (possible)
        place(spool_reader, HL_NONE, true);
    pthread_mutex_unlock(&spool_reader->spool->lock);
    return possible;
}

static hl_ahead peek(const hl_spool_reader *spool_reader) {
    if (spool_reader->segment == HL_NONE || spool_reader->failed)
        return HL_AHEAD_NOTHING;
    if (spool_reader->batch <
        spool_reader->spool->segments.items[spool_reader->segment - spool_reader->spool->first].batches.count)
        return HL_AHEAD_EVENT;
    const spooled_segment *next = segment_at(spool_reader->spool, spool_reader->segment + 1);
    return next && next->batches.count ? HL_AHEAD_SEGMENT : HL_AHEAD_NOTHING;
}

hl_ahead hl_spool_reader_peek(const hl_spool_reader *spool_reader) {
    if (spool_reader->left)
        return HL_AHEAD_EVENT;
    pthread_mutex_lock(&spool_reader->spool->lock);
    hl_ahead ahead = peek(spool_reader);
    pthread_mutex_unlock(&spool_reader->spool->lock);
    return ahead;
}

/* The file is read and not mapped, so one that has been cut short gives no fault. */
static bool open_block(hl_spool_reader *spool_reader, const spooled_batch *batch, hl_error *error) {
    const hl_spool *spool = spool_reader->spool;
    if (!spool_reader->blocks)
        spool_reader->blocks = hl_read_ahead_new(spool->fd, HL_HLIVE_VERSION);
    const hl_block *block =
        hl_read_ahead_take(spool_reader->blocks, batch->offset, (uint64_t)spool->file.st_size, HL_ALL_VALUES);
    if (!block || block->chunk.header_crc != batch->checksum)
        return hl_fail(error, "the file has changed since it was opened, or can no longer be read; open it again");
    return hl_decoder_open(spool_reader->decoder, &spool_reader->stream, block->batch.at, hl_cursor_left(&block->batch),
                           error);
}

bool hl_spool_reader_open_batch(hl_spool_reader *spool_reader, hl_error *error) {
    hl_spool *spool = spool_reader->spool;
    pthread_mutex_lock(&spool->lock);
    if (peek(spool_reader) == HL_AHEAD_SEGMENT)
        place(spool_reader, spool_reader->segment + 1, false);
    spooled_batch batch = segment_at(spool, spool_reader->segment)->batches.items[spool_reader->batch++];
    pthread_mutex_unlock(&spool->lock);
    spool_reader->event = NULL;
    bool opened = batch.offset ? open_block(spool_reader, &batch, error)
                               : hl_decoder_open(spool_reader->decoder, &spool_reader->stream, batch.kept.bytes,
                                                 batch.kept.size, error);
    spool_reader->failed = !opened;
    spool_reader->left = opened ? batch.events : 0;
    return opened;
}
