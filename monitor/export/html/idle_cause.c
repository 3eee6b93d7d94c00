/* Charges the threads' idle time to the Funcs that ran meanwhile. */
#include "monitor/analysis/times/summary.h"
#include "monitor/export/html/typical_runs.h"

enum { COLUMNS = 1000 };

/* The sum of the stint's time in each column times that column's weight, which is 1 without `weights`. Unless `busy` is
 * NULL, the times are added to it. */
static double spread(const hl_stint *stint, uint64_t width, const double *weights, double *busy) {
    double sum = 0;
    for (uint64_t c = stint->begin / width; c < COLUMNS && c * width < stint->end; c++) {
        double time = (double)(HL_MIN(stint->end, (c + 1) * width) - HL_MAX(stint->begin, c * width));
        sum += weights ? time * weights[c] : time;
        if (busy)
            busy[c] += time;
    }
    return sum;
}

void hl_idle_charge(hl_idle_charges *charges, const hl_run_stints *run, size_t threads) {
    uint64_t width = run->duration / COLUMNS + 1;
    double busy[COLUMNS] = {0}, weights[COLUMNS], idle = (double)threads * (double)run->duration;
    for (size_t i = 0; i < run->stints.count; i++)
        idle -= spread(&run->stints.items[i], width, NULL, busy);
    for (uint64_t c = 0; c < COLUMNS; c++) {
        double offered = (double)threads * (double)HL_MIN(width, run->duration - HL_MIN(c * width, run->duration));
        weights[c] = busy[c] > 0 ? HL_MAX(offered - busy[c], 0) / busy[c] : 0;
    }
    for (const hl_stint *stint = run->stints.items; stint < run->stints.items + run->stints.count; stint++) {
        uint64_t key = (uintptr_t)stint->func;
        uint64_t sum = hl_map_get(&charges->by_func, key) + (uint64_t)spread(stint, width, weights, NULL);
        hl_map_set(&charges->by_func, key, sum);
        if (stint->func && sum > charges->most) {
            charges->most = sum;
            charges->cause = stint->func;
        }
    }
    charges->total += (uint64_t)HL_MAX(idle, 0);
}

const char *hl_idle_cause(const hl_idle_charges *charges, double *share) {
    *share = HL_MIN(hl_share_of(charges->most, charges->total), 1);
    return charges->cause;
}
