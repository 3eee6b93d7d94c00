/* Checkpoints: the model as it was at the starts of the spool's segments, numbered from 0. Each holds the model's head
 * and the tiles that changed since the one before. A model that is restored borrows its tiles from the temporary file,
 * so a seek costs a few words a tile that differs, not the tile's bytes. Any thread.
 *
 * One is written after about every 400,000 scalar events. A seek starts from the nearest and replays the rest;
 * beyond the last that has been written, it has to play the way there. A model of more than 256 MiB keeps only its
 * newest tiles in memory, and borrows the rest too. The parts of the file that have been read count towards the
 * resident size, though the system can drop them. */
#pragma once

#include "monitor/analysis/model/save.h"
#include "monitor/player/spool.h"

typedef struct hl_checkpoints hl_checkpoints;
typedef HL_ARRAY(uint64_t) hl_keys;

/* A tile as a checkpoint has it; `kept` is zeroed if it has none. */
typedef struct hl_tile_version {
    uint64_t key;
    hl_kept kept;
    /* Its first HL_SAVED_HEAD bytes. When adding, a copy from malloc, or NULL: a page fault for each large tile would
     * be most of a seek. */
    const uint8_t *head;
} hl_tile_version;
typedef HL_ARRAY(hl_tile_version) hl_tile_versions;

hl_checkpoints *hl_checkpoints_new(hl_temp_store *temp_store);
void hl_checkpoints_free(hl_checkpoints *checkpoints);

/* Adds the next checkpoint, which takes over the head and the tiles' bytes, and returns its number. */
uint64_t hl_checkpoints_add(hl_checkpoints *checkpoints, uint64_t segment, hl_kept head, const hl_tile_versions *tiles);
/* Frees all that was needed only for segments before that one. */
void hl_checkpoints_retire(hl_checkpoints *checkpoints, uint64_t segment);
bool hl_checkpoints_has(hl_checkpoints *checkpoints, uint64_t checkpoint);
uint64_t hl_checkpoints_newest(hl_checkpoints *checkpoints);

/* What turns a model that was at `from` and has since changed the tiles `changed` into the model at `to`: returns the
 * head, and replaces `tiles`. Either may have been retired: the oldest then stands in for `to`. The bytes last while a
 * spool reader is in `to`'s segment. */
hl_kept hl_checkpoints_plan(hl_checkpoints *checkpoints, uint64_t from, const hl_keys *changed, uint64_t to,
                            hl_tile_versions *tiles);
