#include "monitor/player/temp_store.h"

#include "proto/os/linux.h"
#include "proto/os/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

enum { GRANULE = 64, LEAST_LIMIT = 64 << 10, LIMIT_IN_MEMORY = 64 << 20 };
#define GREATEST_LIMIT (UINT64_C(1) << 40)

struct hl_temp_store {
    int fd;
    const uint8_t *map;
    size_t map_size;
    _Atomic uint64_t used, limit;
    atomic_int failure;

    pthread_mutex_t lock;
    uint64_t *taken; /* A bit for each granule. */
    /* The oldest bytes go first, so searching on from the last place, round and round, finds room at once. */
    size_t granules, next;
};

hl_temp_store *hl_temp_store_open(uint64_t limit, uint64_t most, hl_error *error) {
    const char *folder;
    int fd = hl_temporary_open(&folder, error);
    if (fd < 0)
        return NULL;
    struct statvfs disk;
    if (fstatvfs(fd, &disk) == 0 && disk.f_blocks)
        most = HL_MIN(most, (uint64_t)disk.f_bavail * disk.f_frsize / 2);
    struct rlimit addresses; /* The model needs some too. */
    if (getrlimit(RLIMIT_AS, &addresses) == 0)
        most = HL_MIN(most, addresses.rlim_cur / 4);
    most = HL_MAX(HL_MIN(most, GREATEST_LIMIT), LEAST_LIMIT);
    void *map;
    while ((map = mmap(NULL, most, PROT_READ, MAP_SHARED, fd, 0)) == MAP_FAILED && most > LIMIT_IN_MEMORY)
        most /= 4;
    limit = HL_MAX(HL_MIN(limit, most), LEAST_LIMIT);
    if (map == MAP_FAILED) {
        hl_fail_errno(error, "cannot map a temporary file in %s (set TMPDIR to use another folder)", folder);
        close(fd);
        return NULL;
    }
    hl_temp_store *temp_store = hl_alloc(1, sizeof *temp_store);
    *temp_store = (hl_temp_store){.fd = fd, .map = map, .map_size = most, .limit = limit, .granules = limit / GRANULE};
    temp_store->taken = hl_alloc(most / GRANULE / 64 + 1, sizeof *temp_store->taken);
    pthread_mutex_init(&temp_store->lock, NULL);
    return temp_store;
}

void hl_temp_store_widen(hl_temp_store *temp_store, uint64_t limit) {
    pthread_mutex_lock(&temp_store->lock);
    if (!temp_store->failure && limit > temp_store->limit) {
        temp_store->limit = HL_MIN(limit, temp_store->map_size);
        temp_store->granules = temp_store->limit / GRANULE;
    }
    pthread_mutex_unlock(&temp_store->lock);
}

void hl_temp_store_close(hl_temp_store *temp_store) {
    munmap((void *)temp_store->map, temp_store->map_size);
    close(temp_store->fd);
    pthread_mutex_destroy(&temp_store->lock);
    free(temp_store->taken);
    free(temp_store);
}

static size_t granules_for(size_t size) {
    return size / GRANULE + 1;
}

static void flip(hl_temp_store *temp_store, size_t first, size_t count) {
    for (size_t at = first, end = first + count; at < end;) {
        size_t bits = HL_MIN(64 - at % 64, end - at);
        temp_store->taken[at / 64] ^= (bits == 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1) << at % 64;
        at += bits;
    }
}

/* The first of `count` free granules in a row, from `from` on; or SIZE_MAX. */
static size_t find_room(const hl_temp_store *temp_store, size_t from, size_t count) {
    size_t first = from;
    for (size_t at = from; first + count <= temp_store->granules;) {
        uint64_t word = temp_store->taken[at / 64] >> at % 64;
        size_t free_bits = word ? (size_t)__builtin_ctzll(word) : 64 - at % 64;
        at += free_bits;
        if (at - first >= count)
            return first;
        if (word) {
            uint64_t rest = ~(word >> free_bits);
            first = at += rest ? (size_t)__builtin_ctzll(rest) : 64;
        }
    }
    return SIZE_MAX;
}

static size_t take_room(hl_temp_store *temp_store, size_t count) {
    pthread_mutex_lock(&temp_store->lock);
    size_t first = find_room(temp_store, temp_store->next, count);
    if (first == SIZE_MAX)
        first = find_room(temp_store, 0, count);
    if (first != SIZE_MAX) {
        flip(temp_store, first, count);
        temp_store->next = first + count;
    }
    pthread_mutex_unlock(&temp_store->lock);
    return first;
}

/* Only the part of the file before the write that failed is used from now on. */
static void shrink(hl_temp_store *temp_store, size_t first, size_t count, int failure) {
    pthread_mutex_lock(&temp_store->lock);
    flip(temp_store, first, count);
    temp_store->granules = HL_MIN(temp_store->granules, first);
    temp_store->limit = HL_MIN(temp_store->limit, HL_MAX(temp_store->granules * GRANULE, LIMIT_IN_MEMORY));
    if (!temp_store->failure)
        temp_store->failure = failure;
    pthread_mutex_unlock(&temp_store->lock);
}

/* Writes the pieces side by side, each from the start of a granule. False with errno. */
static bool write_pieces(int fd, const hl_kept *pieces, size_t count, size_t offset) {
    static const uint8_t padding[GRANULE];
    while (count) {
        struct iovec parts[IOV_MAX], *at = parts, *end = parts;
        for (; count && end < parts + IOV_MAX; count--, pieces++) {
            *end++ = (struct iovec){(void *)pieces->bytes, pieces->size};
            *end++ = (struct iovec){(void *)padding, GRANULE - pieces->size % GRANULE};
        }
        while (at < end) {
            ssize_t written = pwritev(fd, at, (int)(end - at), (off_t)offset);
            if (written < 0 && errno != EINTR)
                return false;
            size_t done = written < 0 ? 0 : (size_t)written;
            for (offset += done; at < end && done >= at->iov_len; at++)
                done -= at->iov_len;
            if (at < end)
                *at = (struct iovec){(char *)at->iov_base + done, at->iov_len - done};
        }
    }
    return true;
}

void hl_temp_store_put_all(hl_temp_store *temp_store, hl_kept *pieces, size_t count) {
    size_t granules = 0;
    for (size_t i = 0; i < count; i++)
        granules += granules_for(pieces[i].size);
    size_t first = take_room(temp_store, granules);
    if (first != SIZE_MAX && !write_pieces(temp_store->fd, pieces, count, first * GRANULE)) {
        shrink(temp_store, first, granules, errno);
        first = SIZE_MAX;
    }
    if (first == SIZE_MAX && count > 1) {
        hl_temp_store_put_all(temp_store, pieces, count / 2);
        hl_temp_store_put_all(temp_store, pieces + count / 2, count - count / 2);
        return;
    }
    temp_store->used += granules * GRANULE;
    for (size_t i = 0; i < count; first += granules_for(pieces[i++].size))
        pieces[i].bytes =
            first == SIZE_MAX ? hl_memdup(pieces[i].bytes, pieces[i].size) : temp_store->map + first * GRANULE;
}

hl_kept hl_temp_store_put(hl_temp_store *temp_store, const void *bytes, size_t size) {
    hl_kept piece = {bytes, size};
    hl_temp_store_put_all(temp_store, &piece, 1);
    return piece;
}

void hl_temp_store_release(hl_temp_store *temp_store, hl_kept kept) {
    if (!kept.bytes)
        return;
    size_t count = granules_for(kept.size), offset = (uintptr_t)kept.bytes - (uintptr_t)temp_store->map;
    temp_store->used -= count * GRANULE;
    if (offset >= temp_store->map_size) {
        free((void *)kept.bytes);
        return;
    }
    pthread_mutex_lock(&temp_store->lock);
    flip(temp_store, offset / GRANULE, count);
    pthread_mutex_unlock(&temp_store->lock);
}

void hl_temp_store_shed(hl_temp_store *temp_store) {
    hl_unmap_pages(temp_store->map, temp_store->map_size);
}

uint64_t hl_temp_store_used(const hl_temp_store *temp_store) {
    return temp_store->used;
}

uint64_t hl_temp_store_limit(const hl_temp_store *temp_store) {
    return temp_store->limit;
}

double hl_temp_store_share(const hl_temp_store *temp_store) {
    return (double)temp_store->used / (double)temp_store->limit;
}

int hl_temp_store_failure(const hl_temp_store *temp_store) {
    return temp_store->failure;
}
