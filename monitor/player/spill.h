/* The player's one temporary file, in which the spool, the checkpoints and the timeline keep runs of bytes. It has no
 * name, never outgrows its limit, and is read through one mapping, so what is kept has an address. Its users stay under
 * the limit by watching hl_spill_share. Any thread. */
#pragma once

#include "proto/base/alloc.h"

#include <stdint.h>

typedef struct hl_spill hl_spill;

/* Aligned to 8 bytes, and unchanged until it is released. */
typedef struct hl_kept {
    const uint8_t *bytes;
    size_t size;
} hl_kept;

/* In $TMPDIR, or else /var/tmp or /tmp. Both sizes are cut to half of the room that is free there. */
hl_spill *hl_spill_open(uint64_t limit, uint64_t most, hl_error *error);
/* Raises the limit to that, or as near as `most` allows, unless a write has failed. */
void hl_spill_widen(hl_spill *spill, uint64_t limit);
/* All must have been released. */
void hl_spill_close(hl_spill *spill);

/* Bytes that the file cannot take stay in memory, and count all the same. A full disk lowers the limit. */
hl_kept hl_spill_put(hl_spill *spill, const void *bytes, size_t size);
/* Does nothing for a zeroed one. */
void hl_spill_release(hl_spill *spill, hl_kept kept);

uint64_t hl_spill_used(const hl_spill *spill);
uint64_t hl_spill_limit(const hl_spill *spill);
/* The one over the other. */
double hl_spill_share(const hl_spill *spill);
/* The errno of the first write that failed, or 0. */
int hl_spill_failure(const hl_spill *spill);
