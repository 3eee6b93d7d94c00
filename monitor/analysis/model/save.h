/* The model as bytes, for checkpoints. The bytes are for this process alone and are trusted. They may be loaded into
 * the model that saved them, or into another with the same options that is fed the same stream.
 *
 * To make a checkpoint: hl_model_save, hl_model_save_tile for each key in model->dirty, then hl_model_clean.
 * To go to one: hl_model_load; then, for each tile that may differ (those in model->dirty, and those saved between the
 * two places), hl_model_load_tile with its latest version up to the checkpoint, or hl_model_erase_tile if it had none;
 * then hl_model_clean. A tile has the same key in every model. All this needs the option `checkpoints`. */
#pragma once

#include "monitor/analysis/model/model.h"

/* Appends all but the tiles: about 1 KB a Func. */
void hl_model_save(const hl_model *model, hl_bytes *out);
void hl_model_load(hl_model *model, const uint8_t *bytes);

/* Appends one tile: up to 24 KB for 32-bit values, in planes that compress well. */
void hl_model_save_tile(const hl_model *model, uint64_t key, hl_bytes *out);
void hl_model_load_tile(hl_model *model, const uint8_t *bytes);
/* The same without copying or even reading the bytes, which stay in use, unchanged, until an event touches the tile or
 * hl_model_own is called. They are aligned to 8; a saved tile's size is a multiple of that. `head` is their first
 * HL_SAVED_HEAD, or a copy. */
enum { HL_SAVED_HEAD = 8 + HL_TILE_HEAD };
void hl_model_borrow_tile(hl_model *model, const uint8_t *head, const uint8_t *bytes);
/* The same for bytes that equal the tile: it frees memory, and counts as no change. */
void hl_model_shed_tile(hl_model *model, const uint8_t *head, const uint8_t *bytes);
void hl_model_own(hl_model *model);
/* Does nothing for a tile that this model never had. */
void hl_model_erase_tile(hl_model *model, uint64_t key);

/* Empties model->dirty: the keys, each once, of the tiles that events changed since the last call. */
void hl_model_clean(hl_model *model);
