/* The past: the spool, and checkpoints of the model at the starts of its segments, numbered from 0. Any thread.
 *
 * A checkpoint holds the model's head and the tiles that changed since the one before, and of those only the planes
 * that changed, packed where they are regular. A model that is at a checkpoint borrows all its planes from the
 * temporary file. So a seek costs a few words for each tile that differs, and a model holds in memory only what it has
 * written since. The parts of the file that have been read count towards the resident size, though the system can drop
 * them.
 *
 * A seek starts from the nearest checkpoint and replays the rest; beyond the newest, it has to play the way there. The
 * planes of a checkpoint last until its segment, and all others before the next checkpoint, have been given up. So a
 * spool reader in any of those keeps them. */
#pragma once

#include "monitor/analysis/model/save.h"
#include "monitor/player/spool.h"

#include <stdatomic.h>

/* Shares of the temporary file. Above the first, reading waits or the oldest past goes; above the second, no
 * checkpoint is written. What is left takes the events that the cursor cannot do without. */
#define HL_SHARE_TO_READ 0.7
#define HL_SHARE_TO_CHECKPOINT 0.9

/* Checkpoints are up to this many segments apart, where each would save many of the same tiles as the one before. */
enum { HL_MOST_SPACING = 3 };

typedef struct hl_past {
    hl_temp_store *temp_store;
    hl_spool *spool;
    struct hl_checkpoints *checkpoints;
    hl_model_options model_options; /* Of all that share it. */
    /* Whether more events will need room. If not, slow seeks are better than a past given up for checkpoints. */
    atomic_bool growing;
    _Atomic uint64_t due; /* The segment that is to have the next checkpoint. */
    atomic_bool cramped;  /* Some checkpoint did not fit. */
} hl_past;

/* `stream` is the source's, before its first event. A large model raises `limit`, up to `most`. */
bool hl_past_init(hl_past *past, const hl_stream *stream, uint64_t limit, uint64_t most, uint64_t memory,
                  hl_error *error);
/* After its models. */
void hl_past_fini(hl_past *past);
/* Gives up the oldest segment, and what only it needed of the checkpoints; false if a spool reader needs it. */
bool hl_past_give_up(hl_past *past);

/* For a model that has been played to the start of the segment: returns its checkpoint, which is written now if there
 * is none; or HL_NONE if that is not due or does not fit. If the model `goes_on` even so, there will never be one: that
 * would free planes which the model goes on borrowing. */
uint64_t hl_past_checkpoint(hl_past *past, const hl_model *model, uint64_t segment, bool goes_on);
/* The same on another thread, while the model goes on; false if there is none to write now. The caller at once
 * publishes the model to a view, which keeps the planes unchanged, and does not publish again before it has called the
 * second function. That waits, has the model borrow from the checkpoint, and returns it or HL_NONE. */
bool hl_past_start_checkpoint(hl_past *past, hl_model *model, uint64_t segment);
uint64_t hl_past_finish_checkpoint(hl_past *past, hl_model *model);
/* Takes a model that was last at the checkpoint `from`, which may have been given up, to `to`. Unless it `differs`, it
 * has been played there, and only trades its planes for the checkpoint's. */
void hl_past_restore(hl_past *past, hl_model *model, uint64_t from, uint64_t to, bool differs);
