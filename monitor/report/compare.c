#include "monitor/report/compare.h"

#include "monitor/model/read.h"
#include "monitor/text/coords.h"
#include "proto/value.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* One pair of Funcs whose elements are being compared. */
typedef struct scan {
    const hl_func *funcs[2];
    bool is_output;
    double tolerance;
    uint64_t compared;
    hl_difference difference;
} scan;

static bool values_agree(hl_sample a, hl_sample b, double tolerance) {
    bool same_type = hl_type_equal(a.type, b.type);
    if (same_type && hl_value_compare(a.type, a.bits, b.bits) == 0)
        return true;
    /* Unequal 64-bit integers can round to one double. */
    return (tolerance > 0 || !same_type) &&
           fabs(hl_value_double(a.type, a.bits) - hl_value_double(b.type, b.bits)) <= tolerance;
}

static bool comes_before(const int32_t *a, const int32_t *b, unsigned dims) {
    while (dims-- > 0)
        if (a[dims] != b[dims])
            return a[dims] < b[dims];
    return false;
}

static void note_difference(scan *s, int32_t value_index, const int32_t *coords, const hl_element *elements,
                            const bool *present) {
    hl_difference *d = &s->difference;
    if (d->count++ && !comes_before(coords, d->coords, d->dims))
        return;
    d->value_index = value_index;
    memcpy(d->coords, coords, d->dims * sizeof *coords);
    for (int side = 0; side < 2; side++) {
        d->present[side] = present[side];
        d->values[side] = elements[side].value;
    }
}

/* Schedules compute different margins of a stage, and of those that are never read the values mean nothing. So a stage
 * is compared where both runs read it, and an output everywhere. */
static void scan_part(scan *s, int side, const hl_part *part) {
    const hl_func *other = s->funcs[!side];
    size_t twin = 0;
    while (twin < other->parts.count && other->parts.items[twin]->value_index != part->value_index)
        twin++;
    for (size_t t = 0; t < part->tiles.all.count; t++) {
        const hl_tile *tile = part->tiles.all.items[t];
        for (uint32_t cell = 0; cell < tile->cells; cell++) {
            hl_element elements[2] = {0};
            bool present[2];
            int32_t coords[HL_MAX_DIMS];
            if (!(present[side] = hl_tile_element(s->funcs[side], part->index, tile, cell, &elements[side])))
                continue;
            hl_tile_coords(&part->tiles, tile, cell, coords);
            present[!side] = twin < other->parts.count && hl_func_element(other, twin, coords, &elements[!side]);
            if ((side == 1 && present[0]) || !(s->is_output || (elements[0].loads && elements[1].loads)))
                continue;
            s->compared++;
            if (!present[!side] || !values_agree(elements[0].value, elements[1].value, s->tolerance))
                note_difference(s, part->value_index, coords, elements, present);
        }
    }
}

static const hl_func *func_of(const hl_comparison *comparison, const hl_pair *pair, int side) {
    return pair->rows[side] ? comparison->sides[side].analysis.model.funcs.items[pair->rows[side]->func] : NULL;
}

static bool is_output(const hl_pair *pair) {
    return (pair->rows[0] && pair->rows[0]->role == HL_ROLE_OUTPUT) ||
           (pair->rows[1] && pair->rows[1]->role == HL_ROLE_OUTPUT);
}

static bool is_comparable(const hl_comparison *comparison, const hl_pair *pair) {
    const hl_func *a = func_of(comparison, pair, 0), *b = func_of(comparison, pair, 1);
    return a && b && a->dims == b->dims && !hl_func_is_coarse(a) && !hl_func_is_coarse(b);
}

static scan scan_pair(const hl_comparison *comparison, const hl_pair *pair, double tolerance) {
    scan s = {{func_of(comparison, pair, 0), func_of(comparison, pair, 1)}, is_output(pair), tolerance, 0, {0}};
    if (!s.funcs[0] || !s.funcs[1])
        return s;
    s.difference = (hl_difference){.pair = pair, .dims = s.funcs[0]->dims};
    for (int side = 0; side <= s.is_output; side++)
        for (size_t i = 0; i < s.funcs[side]->parts.count; i++)
            scan_part(&s, side, s.funcs[side]->parts.items[i]);
    return s;
}

static char *describe(const hl_comparison *comparison) {
    const hl_difference *d = &comparison->first;
    char component[16] = "";
    if (func_of(comparison, d->pair, 0)->parts.count > 1)
        sprintf(component, "[%" PRId32 "]", d->value_index);
    hl_value_string values[2] = {{"not computed"}, {"not computed"}};
    for (int side = 0; side < 2; side++) {
        if (d->present[side])
            values[side] = hl_value_text(d->values[side].type, d->values[side].bits);
        else if (comparison->sides[side].analysis.partial)
            values[side] = (hl_value_string){"filtered out or absent"};
    }
    const char *name = d->pair->rows[0]->name;
    return hl_format(
        "The outputs differ. The first Func that does is %s, in %s element%s: %s(%s)%s is %s in A and %s in B.", name,
        hl_count_text(d->count).text, d->count == 1 ? "" : "s", name, hl_coords_text(d->coords, d->dims).text,
        component, values[0].text, values[1].text);
}

static char *describe_agreement(const hl_comparison *comparison, double tolerance) {
    bool filtered = comparison->sides[0].analysis.partial || comparison->sides[1].analysis.partial;
    return hl_format("The outputs agree in %s %s elements%s%s.", filtered ? "the" : "all",
                     hl_count_text(comparison->compared).text, filtered ? " that the filter let through" : "",
                     tolerance > 0 ? ", within the tolerance" : "");
}

/* Why an output's values cannot be compared, or NULL. */
static char *obstacle(const hl_comparison *comparison, const hl_pair *pair) {
    for (int side = 0; side < 2; side++) {
        const hl_func *func = func_of(comparison, pair, side);
        if (func && !func->figures.stores)
            return hl_format("%s has no stores of %s: trace with --trace all or stores", comparison->sides[side].label,
                             func->name);
        if (func && hl_func_is_coarse(func))
            return hl_format("%s does not fit the memory budget: raise it with --memory", func->name);
    }
    return NULL;
}

static char *first_obstacle(const hl_comparison *comparison) {
    for (int side = 0; side < 2; side++) {
        const hl_compared *run = &comparison->sides[side];
        bool has_output = false;
        for (size_t i = 0; i < run->report.rows.count; i++)
            has_output |= run->report.rows.items[i].role == HL_ROLE_OUTPUT;
        if (!run->whole)
            return hl_format("%s is cut short or has gaps", run->label);
        if (run->analysis.runs_joined)
            return hl_format("%s begins in mid-run", run->label);
        if (!has_output)
            return hl_format("%s has no stores of an output: trace with --trace all or stores", run->label);
    }
    char *reason = NULL;
    for (size_t i = 0; i < comparison->pairs.count && !reason; i++)
        if (is_output(&comparison->pairs.items[i]))
            reason = obstacle(comparison, &comparison->pairs.items[i]);
    return reason;
}

static void judge(hl_comparison *comparison, double tolerance) {
    const hl_pair *single = NULL;
    for (size_t i = 0; i < comparison->pairs.count && !comparison->first.count; i++) {
        const hl_pair *pair = &comparison->pairs.items[i];
        if (is_output(pair) && is_comparable(comparison, pair)) {
            scan s = scan_pair(comparison, pair, tolerance);
            comparison->compared += s.compared;
            comparison->first = s.difference.count ? s.difference : comparison->first;
        } else if (is_output(pair)) {
            single = pair;
        }
    }
    for (const hl_pair *pair = comparison->pairs.items; comparison->first.count && pair < comparison->first.pair;
         pair++) {
        scan s =
            !is_output(pair) && is_comparable(comparison, pair) ? scan_pair(comparison, pair, tolerance) : (scan){0};
        comparison->first = s.difference.count ? s.difference : comparison->first;
    }
    comparison->verdict = comparison->first.count || single ? HL_OUTPUTS_DIFFER : HL_OUTPUTS_AGREE;
    if (comparison->first.count)
        comparison->summary = describe(comparison);
    else if (single)
        comparison->summary = hl_format("The outputs differ: the other run has no output like %s of %s.",
                                        single->rows[!single->rows[0]]->name, single->rows[0] ? "A" : "B");
    else
        comparison->summary = describe_agreement(comparison, tolerance);
}

void hl_comparison_init(hl_comparison *comparison, const hl_compared sides[2], double tolerance) {
    *comparison = (hl_comparison){.sides = sides, .verdict = HL_OUTPUTS_UNKNOWN};
    hl_comparison_pair(comparison);
    char *reason = first_obstacle(comparison);
    if (reason)
        comparison->summary = hl_format("The outputs cannot be compared, since %s.", reason);
    else
        judge(comparison, tolerance);
    free(reason);
}

void hl_comparison_fini(hl_comparison *comparison) {
    free(comparison->pairs.items);
    free(comparison->summary);
}
