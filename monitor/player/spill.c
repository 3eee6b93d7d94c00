#include "monitor/player/spill.h"

#include "proto/os/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { GRANULE = 256, LEAST_LIMIT = 64 << 10, LIMIT_IN_MEMORY = 64 << 20 };
#define GREATEST_LIMIT (UINT64_C(1) << 40)

struct hl_spill {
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

hl_spill *hl_spill_open(uint64_t limit, uint64_t most, hl_error *error) {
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
    hl_spill *spill = hl_alloc(1, sizeof *spill);
    *spill = (hl_spill){.fd = fd, .map = map, .map_size = most, .limit = limit, .granules = limit / GRANULE};
    spill->taken = hl_alloc(most / GRANULE / 64 + 1, sizeof *spill->taken);
    pthread_mutex_init(&spill->lock, NULL);
    return spill;
}

void hl_spill_widen(hl_spill *spill, uint64_t limit) {
    pthread_mutex_lock(&spill->lock);
    if (!spill->failure && limit > spill->limit) {
        spill->limit = HL_MIN(limit, spill->map_size);
        spill->granules = spill->limit / GRANULE;
    }
    pthread_mutex_unlock(&spill->lock);
}

void hl_spill_close(hl_spill *spill) {
    munmap((void *)spill->map, spill->map_size);
    close(spill->fd);
    pthread_mutex_destroy(&spill->lock);
    free(spill->taken);
    free(spill);
}

static size_t granules_for(size_t size) {
    return size / GRANULE + 1;
}

static void flip(hl_spill *spill, size_t first, size_t count) {
    for (size_t at = first, end = first + count; at < end;) {
        size_t bits = HL_MIN(64 - at % 64, end - at);
        spill->taken[at / 64] ^= (bits == 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1) << at % 64;
        at += bits;
    }
}

/* The first of `count` free granules in a row, from `from` on; or SIZE_MAX. */
static size_t find_room(const hl_spill *spill, size_t from, size_t count) {
    size_t first = from;
    for (size_t at = from; first + count <= spill->granules;) {
        uint64_t word = spill->taken[at / 64] >> at % 64;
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

static size_t take_room(hl_spill *spill, size_t count) {
    pthread_mutex_lock(&spill->lock);
    size_t first = find_room(spill, spill->next, count);
    if (first == SIZE_MAX)
        first = find_room(spill, 0, count);
    if (first != SIZE_MAX) {
        flip(spill, first, count);
        spill->next = first + count;
    }
    pthread_mutex_unlock(&spill->lock);
    return first;
}

static bool write_all(int fd, const uint8_t *bytes, size_t size, size_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(fd, bytes + done, size - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return false;
        done += written < 0 ? 0 : (size_t)written;
    }
    return true;
}

/* Only the part of the file before the write that failed is used from now on. */
static void shrink(hl_spill *spill, size_t first, size_t count, int failure) {
    pthread_mutex_lock(&spill->lock);
    flip(spill, first, count);
    spill->granules = HL_MIN(spill->granules, first);
    spill->limit = HL_MIN(spill->limit, HL_MAX(spill->granules * GRANULE, LIMIT_IN_MEMORY));
    if (!spill->failure)
        spill->failure = failure;
    pthread_mutex_unlock(&spill->lock);
}

hl_kept hl_spill_put(hl_spill *spill, const void *bytes, size_t size) {
    size_t count = granules_for(size), first = take_room(spill, count);
    spill->used += count * GRANULE;
    if (first != SIZE_MAX) {
        if (write_all(spill->fd, bytes, size, first * GRANULE))
            return (hl_kept){spill->map + first * GRANULE, size};
        shrink(spill, first, count, errno);
    }
    return (hl_kept){hl_memdup(bytes, size), size};
}

void hl_spill_release(hl_spill *spill, hl_kept kept) {
    if (!kept.bytes)
        return;
    size_t count = granules_for(kept.size), offset = (uintptr_t)kept.bytes - (uintptr_t)spill->map;
    spill->used -= count * GRANULE;
    if (offset >= spill->map_size) {
        free((void *)kept.bytes);
        return;
    }
    pthread_mutex_lock(&spill->lock);
    flip(spill, offset / GRANULE, count);
    pthread_mutex_unlock(&spill->lock);
}

uint64_t hl_spill_used(const hl_spill *spill) {
    return spill->used;
}

uint64_t hl_spill_limit(const hl_spill *spill) {
    return spill->limit;
}

double hl_spill_share(const hl_spill *spill) {
    return (double)spill->used / (double)spill->limit;
}

int hl_spill_failure(const hl_spill *spill) {
    return spill->failure;
}
