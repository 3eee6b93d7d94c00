#include "monitor/window/widgets/damage.h"

#include "proto/base/map.h"

#include <stdlib.h>
#include <string.h>

enum { PATCH_WIDTH = 64, PATCH_HEIGHT = 32 };

static uint64_t hash_of(const hl_draw *draw) {
    uint64_t hash = hl_mix((uint64_t)draw->colour << 8 | draw->kind), words[3];
    if (draw->kind == HL_DRAW_FILL)
        return hash;
    memcpy(words, &draw->box, sizeof draw->box);
    hash = hl_mix(hl_mix(hash + words[0]) + words[1]);
    if (draw->kind == HL_DRAW_TEXT)
        return hl_mix(hash + draw->face) + hl_hash(draw->text, strlen(draw->text));
    if (draw->kind == HL_DRAW_PICTURE)
        return hash + hl_hash(draw->what, draw->size);
    memcpy(words, draw->points, sizeof draw->points);
    return hl_mix(hl_mix(hash + words[0]) + words[1]) + hl_mix(words[2] + (uint64_t)(draw->radius * 1024));
}

static void add_command(uint64_t *hashes, int columns, const hl_draw *draw) {
    hl_pixel_box seen = draw->seen;
    uint64_t hash = hash_of(draw);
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

/* Adds the parts of one row of patches that differ. */
static void find_parts(hl_damage *damage, const uint64_t *hashes, const uint64_t *before, int y) {
    size_t first = damage->parts.count;
    for (int x = 0; x < damage->width; x += PATCH_WIDTH) {
        if (before && before[x / PATCH_WIDTH] == hashes[x / PATCH_WIDTH])
            continue;
        hl_pixel_box patch = {x, y, HL_MIN(x + PATCH_WIDTH, damage->width), HL_MIN(y + PATCH_HEIGHT, damage->height)};
        if (damage->parts.count > first && damage->parts.items[damage->parts.count - 1].x1 == x)
            damage->parts.items[damage->parts.count - 1].x1 = patch.x1;
        else
            HL_PUSH(damage->parts, patch);
    }
}

void hl_damage_paint(hl_damage *damage, const hl_ui *ui, hl_surface out, int width, int height) {
    int columns = width / PATCH_WIDTH + 1, rows = (height + PATCH_HEIGHT - 1) / PATCH_HEIGHT;
    uint64_t *hashes = hl_alloc((size_t)columns * (size_t)rows, sizeof *hashes);
    size_t count, *starts = hl_alloc((size_t)rows + 1, sizeof *starts); /* Each row's first part. */
    const hl_draw *commands = hl_ui_commands(ui, &count);
    for (size_t i = 0; i < count; i++)
        if (commands[i].kind != HL_DRAW_NAME)
            add_command(hashes, columns, &commands[i]);

    bool comparable = damage->width == width && damage->height == height;
    damage->width = width;
    damage->height = height;
    damage->parts.count = 0;
    for (int row = 0; row < rows; row++) {
        find_parts(damage, hashes + row * columns, comparable ? damage->hashes + row * columns : NULL,
                   row * PATCH_HEIGHT);
        starts[row + 1] = damage->parts.count;
    }
    for (const hl_draw *draw = commands; draw < commands + count; draw++) {
        size_t end = starts[(draw->seen.y1 + PATCH_HEIGHT - 1) / PATCH_HEIGHT];
        for (size_t i = starts[draw->seen.y0 / PATCH_HEIGHT]; i < end; i++)
            if (damage->parts.items[i].x0 < draw->seen.x1 && damage->parts.items[i].x1 > draw->seen.x0)
                hl_ui_paint_command(ui, draw, out, damage->parts.items[i]);
    }
    free(starts);
    free(damage->hashes);
    damage->hashes = hashes;
}

void hl_damage_fini(hl_damage *damage) {
    free(damage->hashes);
    free(damage->parts.items);
    *damage = (hl_damage){0};
}
