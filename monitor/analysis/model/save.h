/* Copying a model, for checkpoints and for a view. The bytes are for this process alone and are trusted. They may be
 * loaded into the model that saved them, or into another with the same options that is fed the same stream. All this
 * needs the option `checkpoints`, with which the model lists the tiles that change, each once.
 *
 * A checkpoint is hl_model_save, and a copy of each tile in model->unsaved. To go to one: hl_model_load; then
 * hl_model_set_tile for each tile that may differ (those in model->unsaved, and those saved between the two places);
 * then hl_model_mark_saved. A tile has the same key in every model. */
#pragma once

#include "monitor/analysis/model/model.h"

/* Appends all but the tiles: about 1 KB a Func. */
void hl_model_save(const hl_model *model, hl_bytes *out);
/* Returns the end of the bytes. */
const uint8_t *hl_model_load(hl_model *model, const uint8_t *bytes);

/* The store for a tile of any of these models; NULL if this one has not met its part. */
hl_tiles *hl_model_tiles_of(const hl_model *model, const hl_tile *tile);
/* As hl_tiles_set, or erases the tile that `saved` is a version of. Unless it `differs`, the tile has those elements
 * already, and only its planes move: that counts as no change. */
void hl_model_set_tile(hl_model *model, const hl_tile *saved, bool erase, bool differs);
void hl_model_mark_saved(hl_model *model, bool differs);
/* For a tile that was marked as saved and published before `saved`, its copy, was written, and may have changed since:
 * it borrows from that the planes that it has not written again. With NULL, it counts as unsaved after all. */
void hl_model_settle_tile(hl_model *model, hl_tile *tile, const hl_tile *saved);
/* Copies every plane that it borrows. */
void hl_model_own(hl_model *model);

/* A view is a second model in the same pool, which takes no events and may be read while the first plays on. This
 * appends all that has changed since it was last called. The planes of those tiles become the view's, and the model
 * borrows them, so it copies only those that it writes again. */
void hl_model_publish(hl_model *model, hl_bytes *out);
/* Each of those must come here, in order, and aligned to 8 as it was. */
void hl_model_update(hl_model *view, const uint8_t *bytes);
