/* Judges a race from its rounds, in each of which the trial and the incumbent are timed one just after the other. */
#pragma once

#include "monitor/tune/trial/trial.h"

enum { HL_MOST_ROUNDS = 40 };

typedef struct hl_race_rounds {
    unsigned count;
    double trial[HL_MOST_ROUNDS], incumbent[HL_MOST_ROUNDS]; /* In nanoseconds. */
} hl_race_rounds;

/* Takes one round or more. Returns whether further ones are needless. */
bool hl_rounds_judge(const hl_race_rounds *rounds, hl_race_effort effort, hl_race *race);
/* Of one value or more. */
double hl_median_of(const double *values, size_t count);
