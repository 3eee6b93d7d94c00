#include "monitor/tune/trial/rounds.h"

#include <math.h>
#include <stdlib.h>

/* Speed-ups are worked with as logarithms, in which 0.03 is about 3%. */
#define LEAST_GAIN 0.03
#define LARGE_GAIN 0.15
/* The noise of one round that is assumed at first. The rounds' own scatter takes over as they add up. */
#define ASSUMED_NOISE 0.15
/* How many standard errors the range reaches to each side. It is looked at after every round, so 2 would be too few. */
#define REACH 2.5
/* From the median absolute deviation to the standard one, and from a mean's standard error to a median's. */
#define DEVIATION_FACTOR 1.48
#define MEDIAN_FACTOR 1.25

enum { MOST_QUICK_ROUNDS = 14, FEWEST_THOROUGH_ROUNDS = 9 };

static int by_size(const void *a, const void *b) {
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

double hl_median_of(const double *values, size_t count) {
    double *sorted = hl_memdup(values, count * sizeof *values);
    qsort(sorted, count, sizeof *sorted, by_size);
    double median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
    free(sorted);
    return median;
}

/* Medians throughout, since a round that another process has disturbed can be off by any amount. */
static double margin_of(const double *gains, unsigned count, double gain) {
    double deviations[HL_MOST_ROUNDS] = {0};
    for (unsigned i = 0; i < count; i++)
        deviations[i] = fabs(gains[i] - gain);
    double scatter = DEVIATION_FACTOR * hl_median_of(deviations, count);
    double assumed = ASSUMED_NOISE / count;
    return REACH * MEDIAN_FACTOR * sqrt((assumed * assumed + scatter * scatter) / count);
}

static double least_of(const double *values, unsigned count) {
    double least = values[0];
    for (unsigned i = 1; i < count; i++)
        least = fmin(least, values[i]);
    return fmax(least, 1);
}

/* On a busy machine the range never narrows. But noise only adds, so after many rounds the best times are near true. */
static bool wins_through_noise(const hl_race_rounds *rounds, double gain) {
    double best_gain = log(least_of(rounds->incumbent, rounds->count) / least_of(rounds->trial, rounds->count));
    return rounds->count >= MOST_QUICK_ROUNDS && fmin(gain, best_gain) >= LARGE_GAIN;
}

bool hl_rounds_judge(const hl_race_rounds *rounds, hl_race_effort effort, hl_race *race) {
    unsigned count = rounds->count;
    double gains[HL_MOST_ROUNDS] = {0};
    for (unsigned i = 0; i < count; i++)
        gains[i] = log(fmax(rounds->incumbent[i], 1) / fmax(rounds->trial[i], 1));
    double gain = hl_median_of(gains, count), margin = margin_of(gains, count, gain);
    *race = (hl_race){.trial_ns = (uint64_t)hl_median_of(rounds->trial, count),
                      .incumbent_ns = (uint64_t)hl_median_of(rounds->incumbent, count),
                      .speedup = exp(gain),
                      .low = exp(gain - margin),
                      .high = exp(gain + margin),
                      .wins = (gain >= LEAST_GAIN && gain > margin) || wins_through_noise(rounds, gain),
                      .rounds = count};
    if (effort == HL_RACE_THOROUGH)
        return count == HL_MOST_ROUNDS || (count >= FEWEST_THOROUGH_ROUNDS && margin <= LEAST_GAIN);
    return count >= MOST_QUICK_ROUNDS || race->wins || gain + margin < LEAST_GAIN;
}
