/* The memory budget. Past it the largest part is thinned to a sample of its elements, again and again, and at last
 * takes no new tiles. Totals, bounds and value ranges need no elements, and stay exact. */
#include "monitor/analysis/model/inner.h"
#include "monitor/text/text.h"
#include "proto/os/machine.h"

#include <stdlib.h>

enum { MOST_NAMED = 5 };

uint64_t hl_default_budget(void) {
    return hl_memory_limit() / 2;
}

/* Parts so small that all of them together take an eighth of the budget are left exact. */
static hl_part *largest_part(const hl_model *model) {
    hl_part *largest = NULL;
    size_t most = model->options.budget / 8 / model->part_count;
    for (size_t i = 0; i < model->funcs.count; i++) {
        const hl_func *func = model->funcs.items[i];
        for (size_t j = 0; func->dims && j < func->parts.count; j++) {
            hl_part *part = func->parts.items[j];
            if (!part->tiles.closed && part->tiles.bytes > most) {
                largest = part;
                most = part->tiles.bytes;
            }
        }
    }
    return largest;
}

void hl_model_relieve(hl_model *model) {
    uint64_t budget = model->options.budget;
    for (hl_part *part; model->bytes > budget && (part = largest_part(model));) {
        model->coarse = true;
        part->tiles.closed = part->tiles.coarseness == HL_MAX_COARSENESS;
        if (part->tiles.closed)
            continue;
        hl_tiles_coarsen(&part->tiles);
        for (size_t i = 0; i < part->tiles.all.count; i++)
            hl_model_change_tile(model, part->tiles.all.items[i]);
        model->funcs.items[part->func]->changed = model->clock;
    }
    model->next_relief = model->bytes > budget ? model->bytes + budget / 64 : budget;
}

static char *describe(const hl_func *func) {
    unsigned coarseness = 0;
    bool closed = false;
    for (size_t i = 0; i < func->parts.count; i++) {
        coarseness = HL_MAX(coarseness, func->parts.items[i]->tiles.coarseness);
        closed |= func->parts.items[i]->tiles.closed;
    }
    return hl_format("%s (1 in %u%s)", func->name, 1U << 2 * coarseness, closed ? ", and no new regions" : "");
}

char *hl_model_coarse_text(const hl_model *model) {
    char *names = NULL;
    size_t count = 0;
    for (size_t i = 0; model->coarse && i < model->funcs.count; i++) {
        if (!hl_func_is_coarse(model->funcs.items[i]) || count++ >= MOST_NAMED)
            continue;
        char *one = describe(model->funcs.items[i]), *before = names;
        names = hl_format("%s%s%s", before ? before : "", before ? ", " : "", one);
        free(before);
        free(one);
    }
    if (!names)
        return NULL;
    char *text =
        hl_format("the memory budget of %s was reached, so the model was coarsened to a sample of the elements "
                  "of %s%s. Their pictures and per-element figures are estimates; totals, bounds and value "
                  "ranges are exact. --memory raises the budget",
                  hl_bytes_text((double)model->options.budget).text, names, count > MOST_NAMED ? " and others" : "");
    free(names);
    return text;
}
