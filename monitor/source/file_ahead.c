#include "monitor/source/file_ahead.h"

#include "proto/os/machine.h"
#include "proto/os/worker.h"

#include <stdlib.h>

/* More threads would only wait for the one that decodes, and for a small file none is worth its memory. */
enum { MOST_JOBS = 6, SMALL_FILE = 2 << 20 };

typedef struct job {
    hl_worker worker;
    const hl_read_ahead *ahead;
    uint64_t offset;
    hl_block block;
    bool is_sound;
} job;

struct hl_read_ahead {
    int fd;
    uint32_t version;
    hl_wanted_values wanted;
    job jobs[MOST_JOBS]; /* A ring of `depth`, in which `queued` from `first` on are for the next blocks. */
    size_t depth, first, queued;
    uint64_t end; /* Of the last of those. */
};

static void work(void *context) {
    job *self = context;
    const hl_read_ahead *ahead = self->ahead;
    hl_error ignored; /* The caller finds the cause when it reads those bytes itself. */
    self->is_sound =
        hl_block_read(&self->block, ahead->fd, ahead->version, self->offset, ahead->wanted, &ignored) &&
        (ahead->wanted != HL_NO_VALUES || hl_block_check_values(&self->block, ahead->fd, ahead->version, self->offset));
}

hl_read_ahead *hl_read_ahead_new(int fd, uint32_t version) {
    hl_read_ahead *ahead = hl_alloc(1, sizeof *ahead);
    *ahead =
        (hl_read_ahead){.fd = fd, .version = version, .depth = HL_MIN(hl_processor_count() + 1, (size_t)MOST_JOBS)};
    for (size_t i = 0; i < MOST_JOBS; i++) {
        ahead->jobs[i].ahead = ahead;
        hl_worker_init(&ahead->jobs[i].worker, "hlive-unpack", work, &ahead->jobs[i]);
    }
    return ahead;
}

void hl_read_ahead_free(hl_read_ahead *ahead) {
    for (size_t i = 0; ahead && i < MOST_JOBS; i++) {
        hl_worker_fini(&ahead->jobs[i].worker);
        hl_block_fini(&ahead->jobs[i].block);
    }
    free(ahead);
}

static job *next_job(hl_read_ahead *ahead) {
    job *next = &ahead->jobs[ahead->first];
    ahead->first = (ahead->first + 1) % ahead->depth;
    ahead->queued--;
    hl_worker_await(&next->worker);
    return next;
}

const hl_block *hl_read_ahead_take(hl_read_ahead *ahead, uint64_t offset, uint64_t size, hl_wanted_values wanted) {
    if (!ahead->queued || ahead->jobs[ahead->first].offset != offset || wanted != ahead->wanted) {
        while (ahead->queued)
            next_job(ahead);
        ahead->first = 0;
        ahead->end = offset;
        ahead->wanted = wanted;
    }
    bool is_small = size <= SMALL_FILE;
    for (hl_chunk chunk; ahead->queued < (is_small ? 1 : ahead->depth) &&
                         hl_chunk_read_at(ahead->fd, ahead->end, HL_CHUNK_BLOCK, &chunk) &&
                         ahead->end + sizeof chunk + chunk.size <= size;) {
        job *added = &ahead->jobs[(ahead->first + ahead->queued++) % ahead->depth];
        added->offset = ahead->end;
        ahead->end += sizeof chunk + chunk.size;
        is_small ? work(added) : hl_worker_start(&added->worker);
    }
    job *done = ahead->queued ? next_job(ahead) : NULL;
    return done && done->is_sound ? &done->block : NULL;
}
