#include "monitor/analysis/times/durations.h"

#include "proto/base/map.h"

#include <stdlib.h>

void hl_durations_add(hl_durations *durations, uint64_t duration) {
    durations->min = durations->count ? HL_MIN(durations->min, duration) : duration;
    durations->max = HL_MAX(durations->max, duration);
    durations->sum += duration;
    durations->count++;
    if (durations->kept.count == HL_KEPT_DURATIONS) {
        /* Reservoir sampling. Keeping every n-th would see one size only of a program that alternates between two. */
        uint64_t replaced = hl_mix(durations->count) % durations->count, *kept = durations->kept.items;
        if (replaced >= HL_KEPT_DURATIONS)
            return;
        memmove(kept + replaced, kept + replaced + 1, (--durations->kept.count - replaced) * sizeof *kept);
    }
    HL_PUSH(durations->kept, duration);
}

void hl_durations_fini(hl_durations *durations) {
    free(durations->kept.items);
    *durations = (hl_durations){0};
}

static int rising(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

uint64_t hl_durations_quantile(const hl_durations *durations, double fraction) {
    size_t count = durations->kept.count;
    if (!count || fraction <= 0)
        return durations->min;
    if (fraction >= 1)
        return durations->max;
    uint64_t *sorted = hl_memdup(durations->kept.items, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, rising);
    double position = fraction * (double)(count - 1);
    size_t below = (size_t)position, above = HL_MIN(below + 1, count - 1);
    uint64_t result = sorted[below] + (uint64_t)((position - (double)below) * (double)(sorted[above] - sorted[below]));
    free(sorted);
    return result;
}
