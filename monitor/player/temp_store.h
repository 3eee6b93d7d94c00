/* The player's one temporary file, in which the spool, the checkpoints and the timeline keep runs of bytes. It has no
 * name, never outgrows its limit, and is read through one mapping, so what is kept has an address. Its users stay under
 * the limit by watching hl_temp_store_share. Any thread. */
#pragma once

#include "proto/base/alloc.h"

#include <stdint.h>

typedef struct hl_temp_store hl_temp_store;

/* Aligned to 8 bytes, and unchanged until it is released. */
typedef struct hl_kept {
    const uint8_t *bytes;
    size_t size;
} hl_kept;

/* In $TMPDIR, or else /var/tmp or /tmp. Both sizes are cut to half of the room that is free there. */
hl_temp_store *hl_temp_store_open(uint64_t limit, uint64_t most, hl_error *error);
/* Raises the limit to that, or as near as `most` allows, unless a write has failed. */
void hl_temp_store_widen(hl_temp_store *temp_store, uint64_t limit);
/* All must have been released. */
void hl_temp_store_close(hl_temp_store *temp_store);

/* Bytes that the file cannot take stay in memory, and count all the same. A full disk lowers the limit. */
hl_kept hl_temp_store_put(hl_temp_store *temp_store, const void *bytes, size_t size);
/* The same for many, in few writes. It points each at its copy. */
void hl_temp_store_put_all(hl_temp_store *temp_store, hl_kept *pieces, size_t count);
/* Does nothing for a zeroed one. */
void hl_temp_store_release(hl_temp_store *temp_store, hl_kept kept);

/* Lets the system have back the pages that have been read, until they are read again. */
void hl_temp_store_shed(hl_temp_store *temp_store);

uint64_t hl_temp_store_used(const hl_temp_store *temp_store);
uint64_t hl_temp_store_limit(const hl_temp_store *temp_store);
/* The one over the other. */
double hl_temp_store_share(const hl_temp_store *temp_store);
/* The errno of the first write that failed, or 0. */
int hl_temp_store_failure(const hl_temp_store *temp_store);
