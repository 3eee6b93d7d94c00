#include "monitor/player/origin.h"

#include "proto/trace/value.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SHOWN = 3, NO_FIT = 1 << 20 };

/* The statement has a float to six places. */
static bool is_value(const hl_access *store, double constant) {
    double value = hl_value_double(store->type, store->bits);
    return value == constant || (isnan(value) && isnan(constant)) ||
           (isfinite(constant) && fabs(value - constant) <= 1e-6 * fmax(1, fabs(constant)));
}

/* A load of a Func that the formula lacks counts against it, and so does the reverse, unless a filter is the cause.
 * Neither rules it out, since Halide hoists and shares loads. */
static int misfit(const hl_formula *formula, const hl_stream *stream, const hl_access *store,
                  const hl_accesses *loads) {
    bool possible = formula->value_index == store->element.value_index &&
                    (!formula->is_constant || is_value(store, formula->constant));
    for (uint32_t d = 0; d < store->element.dims; d++)
        possible &= !(formula->fixed >> d & 1) || formula->coords[d] == store->element.coords[d];
    if (!possible)
        return NO_FIT;
    const char *filter = hl_stream_note(stream, -1, HL_NOTE_FILTER);
    size_t explained = 0;
    int unseen = 0;
    for (size_t f = 0; f < formula->loaded.count; f++) {
        size_t before = explained;
        for (size_t i = 0; i < loads->count; i++)
            explained += strcmp(hl_stream_name(stream, loads->items[i].element.name), formula->loaded.items[f]) == 0;
        unseen |= explained == before && !(filter && *filter);
    }
    return 4 * (formula->lanes != store->lanes) + 2 * (explained < loads->count) + unseen;
}

char *hl_store_formula(const hl_formulas *formulas, const hl_stream *stream, const hl_access *store,
                       const hl_accesses *loads) {
    HL_ARRAY(const hl_formula *) best = {0};
    int least = NO_FIT - 1;
    for (size_t i = 0; i < formulas->count; i++) {
        int against = misfit(&formulas->items[i], stream, store, loads);
        if (against > least)
            continue;
        best.count = against < least ? 0 : best.count;
        least = against;
        size_t same = 0;
        while (same < best.count && best.items[same]->family != formulas->items[i].family)
            same++;
        if (same == best.count)
            HL_PUSH(best, &formulas->items[i]);
        /* The one with the most clamps holds for all of its family. */
        if (strlen(formulas->items[i].text) > strlen(best.items[same]->text))
            best.items[same] = &formulas->items[i];
    }
    char *text = best.count ? hl_strdup(best.items[0]->text) : NULL;
    for (size_t i = 1; i < HL_MIN(best.count, MOST_SHOWN); i++)
        hl_append(&text, "\nor\n%s", best.items[i]->text);
    if (best.count > MOST_SHOWN)
        hl_append(&text, "\nor one of %zu more", best.count - MOST_SHOWN);
    free((void *)best.items);
    return text;
}
