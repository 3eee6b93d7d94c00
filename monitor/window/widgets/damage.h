/* Paints only the parts of a frame that differ from the one before, which it finds by a hash of the commands that touch
 * each patch of the screen. */
#pragma once

#include "monitor/window/widgets/commands.h"

/* Zeroed, it finds that all has changed. */
typedef struct hl_damage {
    int width, height;
    uint64_t *hashes;
    HL_ARRAY(hl_pixel_box) parts; /* What was painted last. */
} hl_damage;

/* Brings a surface of that size from the frame before to the one that has ended. */
void hl_damage_paint(hl_damage *damage, const hl_ui *ui, hl_surface out, int width, int height);
/* Leaves it zeroed. */
void hl_damage_fini(hl_damage *damage);
