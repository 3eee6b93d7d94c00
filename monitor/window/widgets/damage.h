/* Finds the parts of a frame that differ from the one before, by a hash of the commands that touch each patch of the
 * screen, so that a window paints and sends only those. */
#pragma once

#include "monitor/window/widgets/commands.h"

/* Zeroed, it finds that all has changed. */
typedef struct hl_damage {
    int width, height;
    uint64_t *hashes, frames;
    HL_ARRAY(hl_pixel_box) parts; /* The answer. */
} hl_damage;

/* For an ended frame of that size. */
void hl_damage_find(hl_damage *damage, const hl_ui *ui, int width, int height);
/* Leaves it zeroed. */
void hl_damage_fini(hl_damage *damage);
