#include "monitor/analysis/model/inner.h"
#include "proto/trace/value.h"

#include <stdlib.h>

void hl_box_include(hl_box *box, unsigned dim, int64_t min, int64_t max) {
    if (max <= min)
        return;
    bool known = box->max[dim] > box->min[dim];
    box->min[dim] = known ? HL_MIN(box->min[dim], min) : min;
    box->max[dim] = known ? HL_MAX(box->max[dim], max) : max;
}

hl_box hl_func_bounds(const hl_func *func) {
    hl_box box = func->figures.declared;
    for (unsigned d = 0; d < func->dims; d++)
        hl_box_include(&box, d, func->figures.touched.min[d], func->figures.touched.max[d]);
    return box;
}

void hl_func_init_tiles(const hl_func *func, unsigned width_bits, hl_tiles *tiles) {
    int64_t extents[HL_MAX_DIMS];
    for (unsigned d = 0; d < func->dims; d++)
        extents[d] = func->figures.declared.max[d] - func->figures.declared.min[d];
    hl_tiles_init(tiles, func->dims, extents, width_bits);
}

int64_t hl_func_extent(const hl_func *func, unsigned dim) {
    if (dim >= func->dims)
        return 1;
    hl_box box = hl_func_bounds(func);
    return box.max[dim] - box.min[dim];
}

hl_sample hl_part_sample(const hl_part *part, uint64_t key) {
    uint64_t bits = key ^ part->flip;
    return (hl_sample){part->type, bits & part->flip ? bits ^ part->negate : bits};
}

bool hl_part_range(const hl_part *part, hl_sample *low, hl_sample *high) {
    if (part->low > part->high)
        return false;
    *low = hl_part_sample(part, part->low);
    *high = hl_part_sample(part, part->high);
    return true;
}

/* A long double holds every value of every type exactly, on x86-64 and aarch64. */
static long double exactly(hl_sample sample) {
    if (hl_type_is_float(sample.type))
        return hl_value_double(sample.type, sample.bits);
    if (sample.type.code == HL_INT)
        return (long double)hl_value_signed(sample.type, sample.bits);
    return (long double)sample.bits;
}

bool hl_func_range(const hl_func *func, hl_sample *low, hl_sample *high) {
    bool any = false;
    for (size_t i = 0; i < func->parts.count; i++) {
        hl_sample least, most;
        if (!hl_part_range(func->parts.items[i], &least, &most))
            continue;
        if (!any || exactly(least) < exactly(*low))
            *low = least;
        if (!any || exactly(most) > exactly(*high))
            *high = most;
        any = true;
    }
    return any;
}

uint64_t hl_func_reuse_distance(const hl_func *func) {
    return func->figures.stores ? func->figures.reuse_from_store : func->figures.reuse_from_load;
}

size_t hl_func_thread_count(const hl_func *func) {
    size_t count = 0;
    for (size_t i = 0; i < func->threads.count; i++)
        count += (size_t)__builtin_popcountll(func->threads.items[i]);
    return count;
}

bool hl_func_has_thread(const hl_func *func, uint32_t thread) {
    return thread / 64 < func->threads.count && func->threads.items[thread / 64] >> thread % 64 & 1;
}

bool hl_func_is_coarse(const hl_func *func) {
    for (size_t i = 0; i < func->parts.count; i++)
        if (func->parts.items[i]->tiles.coarseness || func->parts.items[i]->tiles.closed)
            return true;
    return false;
}

char *hl_func_type_text(const hl_func *func) {
    hl_bytes text = {0};
    bool tuple = func->parts.count > 1;
    hl_bytes_add(&text, "(", tuple);
    for (size_t i = 0; i < func->parts.count; i++) {
        hl_value_string type = hl_type_text(func->parts.items[i]->type);
        hl_bytes_add(&text, ", ", i ? 2 : 0);
        hl_bytes_add(&text, type.text, strlen(type.text));
    }
    hl_bytes_add(&text, ")", tuple);
    hl_bytes_byte(&text, 0);
    return (char *)text.items;
}
