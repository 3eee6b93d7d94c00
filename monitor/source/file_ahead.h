/* Reads, checks and unpacks the next blocks of an .hlive on other threads, while the caller decodes this one. */
#pragma once

#include "proto/recording/block.h"

typedef struct hl_read_ahead hl_read_ahead;

/* Borrows `fd`, which is a regular file's. */
hl_read_ahead *hl_read_ahead_new(int fd, uint32_t version);
void hl_read_ahead_free(hl_read_ahead *ahead);
/* The block whose chunk is at `offset`, good until the next call; or NULL unless a sound one lies there, within the
 * file's first `size` bytes. With HL_STORED_VALUES the loads' values are not even read. With HL_NO_VALUES all are
 * checked, since that is the pass that says whether a file is whole. */
const hl_block *hl_read_ahead_take(hl_read_ahead *ahead, uint64_t offset, uint64_t size, hl_wanted_values wanted);
