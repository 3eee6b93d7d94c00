#include "monitor/window/widgets/damage.h"

#include "proto/base/map.h"

#include <stdlib.h>
#include <string.h>

enum { PATCH_WIDTH = 64, PATCH_HEIGHT = 32 };

/* A picture's pixels would cost as much to hash as to paint, so it differs in every frame. */
static uint64_t hash_of(const hl_draw *draw, uint64_t frame) {
    uint64_t hash = hl_mix((uint64_t)draw->colour << 16 | (uint64_t)draw->face << 8 | draw->kind);
    if (draw->kind == HL_DRAW_FILL)
        return hash;
    hash = hl_mix(hash + hl_hash(&draw->box, sizeof draw->box));
    if (draw->kind == HL_DRAW_TEXT || draw->kind == HL_DRAW_PICTURE)
        return hash + (draw->text ? hl_hash(draw->text, strlen(draw->text)) : frame);
    return hl_mix(hash + hl_hash(&draw->radius, sizeof draw->radius)) + hl_hash(draw->points, sizeof draw->points);
}

static void add_command(uint64_t *hashes, int columns, const hl_draw *draw, uint64_t hash) {
    hl_pixel_box seen = draw->seen;
    for (int row = seen.y0 / PATCH_HEIGHT; row * PATCH_HEIGHT < seen.y1; row++) {
        for (int column = seen.x0 / PATCH_WIDTH; column * PATCH_WIDTH < seen.x1; column++) {
            /* Only its part within the patch counts, so a bar that grows changes the patch at its end alone. */
            int x = column * PATCH_WIDTH, y = row * PATCH_HEIGHT;
            int within = HL_MAX(seen.x0 - x, 0) | HL_MIN(seen.x1 - x, PATCH_WIDTH) << 8 | HL_MAX(seen.y0 - y, 0) << 16 |
                         HL_MIN(seen.y1 - y, PATCH_HEIGHT) << 24;
            uint64_t *patch = &hashes[row * columns + column];
            *patch = hl_mix(*patch + hash + (uint64_t)within);
        }
    }
}

void hl_damage_find(hl_damage *damage, const hl_ui *ui, int width, int height) {
    int columns = width / PATCH_WIDTH + 1, rows = height / PATCH_HEIGHT + 1;
    uint64_t *hashes = hl_alloc((size_t)columns * (size_t)rows, sizeof *hashes);
    size_t count;
    const hl_draw *commands = hl_ui_commands(ui, &count);
    damage->frames++;
    for (size_t i = 0; i < count; i++)
        if (commands[i].kind != HL_DRAW_NAME)
            add_command(hashes, columns, &commands[i], hash_of(&commands[i], damage->frames));

    const uint64_t *before = damage->width == width && damage->height == height ? damage->hashes : NULL;
    damage->parts.count = 0;
    for (int i = 0; i < columns * rows; i++) {
        int x = i % columns * PATCH_WIDTH, y = i / columns * PATCH_HEIGHT;
        hl_pixel_box patch = {x, y, HL_MIN(x + PATCH_WIDTH, width), HL_MIN(y + PATCH_HEIGHT, height)};
        hl_pixel_box *last = damage->parts.count ? &damage->parts.items[damage->parts.count - 1] : NULL;
        if ((before && before[i] == hashes[i]) || x == width || y == height)
            continue;
        /* Each part costs a pass over the commands, which is more than painting a patch or two needlessly. */
        if (last && last->y0 == y && x - last->x1 <= 2 * PATCH_WIDTH)
            last->x1 = patch.x1;
        else
            HL_PUSH(damage->parts, patch);
    }
    free(damage->hashes);
    damage->hashes = hashes;
    damage->width = width;
    damage->height = height;
}

void hl_damage_fini(hl_damage *damage) {
    free(damage->hashes);
    free(damage->parts.items);
    *damage = (hl_damage){0};
}
