#include "monitor/analysis/diff/timing.h"

#include "monitor/text/name.h"
#include "monitor/text/wrap.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* No runs within a process show what differs between processes: where the buffers lie, which cores they get, and what
 * else the machine does. Each side's spread is widened by this factor for that, */
static const double BETWEEN_PROCESSES = 1.015;
/* and by this one if it has too few warm runs to have a spread, or is from Halide's profiler, which gives none. */
static const double WITHOUT_SPREAD = 1.1;
/* A machine whose speed wanders within a process wanders further between two. The noise is widened once more by as much
 * as the less steady side's runs lie apart, up to this factor. */
static const double MOST_DRIFT = 1.25;
enum { LEAST_WARM_RUNS = 5, FUNCS_SHOWN = 5 };

static bool has_spread(const hl_measured *side) {
    return side->spread.min > 0 && side->spread.max > 0 && side->timed_runs >= LEAST_WARM_RUNS;
}

/* How far another measurement of the same program may come out, upwards or downwards, as a factor. Disturbances only
 * slow a run, so even the fastest is no fluke. */
static double reach(const hl_measured *side, bool upwards) {
    const hl_run_spread *spread = &side->spread;
    if (has_spread(side))
        return BETWEEN_PROCESSES * (upwards ? spread->high / side->time : side->time / spread->min);
    return WITHOUT_SPREAD * (spread->max <= 0 ? 1 : upwards ? spread->max / side->time : side->time / spread->min);
}

static double drift(const hl_measured *side) {
    return has_spread(side) ? fmin(side->spread.high / side->spread.min, MOST_DRIFT) : 1;
}

static double change(const hl_func_timing *func) {
    return fabs((isnan(func->time[1]) ? 0 : func->time[1]) - (isnan(func->time[0]) ? 0 : func->time[0]));
}

static int greatest_change_first(const void *a, const void *b) {
    const hl_func_timing *first = a, *second = b;
    return change(first) != change(second) ? (change(first) < change(second) ? 1 : -1)
                                           : strcmp(first->name, second->name);
}

static uint64_t stem_key(const char *name) {
    return hl_hash(name, hl_func_stem_length(name));
}

static uint64_t name_key(const char *name) {
    return hl_hash(name, strlen(name));
}

/* For each stem, a sum that is equal on both sides if they have the same names with that stem. */
static hl_map names_by_stem(const hl_measured *side) {
    hl_map names = {0};
    for (size_t i = 0; i < side->funcs.count; i++) {
        const char *name = side->funcs.items[i].name;
        hl_map_set(&names, stem_key(name), hl_map_get(&names, stem_key(name)) + name_key(name));
    }
    return names;
}

/* Funcs are the same if their names are, but for Halide's suffix. Those that only the suffix tells apart, such as `sum`
 * and `sum$1`, are taken together unless both sides number them alike. */
static void pair_funcs(hl_timing *timing) {
    hl_map by_name = {0}, names[2] = {names_by_stem(timing->sides[0]), names_by_stem(timing->sides[1])};
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < timing->sides[side]->funcs.count; i++) {
            const hl_measured_func *func = &timing->sides[side]->funcs.items[i];
            uint64_t key = stem_key(func->name);
            if (hl_map_get(&names[0], key) == hl_map_get(&names[1], key))
                key = name_key(func->name);
            if (!hl_map_get(&by_name, key)) {
                HL_PUSH(timing->funcs, (hl_func_timing){func->name, {NAN, NAN}});
                hl_map_set(&by_name, key, timing->funcs.count);
            }
            double *time = &timing->funcs.items[hl_map_get(&by_name, key) - 1].time[side];
            *time = (isnan(*time) ? 0 : *time) + func->time;
        }
    }
    hl_map_fini(&by_name);
    hl_map_fini(&names[0]);
    hl_map_fini(&names[1]);
    if (timing->funcs.count)
        qsort(timing->funcs.items, timing->funcs.count, sizeof *timing->funcs.items, greatest_change_first);
}

void hl_timing_init(hl_timing *timing, const hl_report *a, const hl_report *b) {
    hl_timing_of(timing, &a->measured, &b->measured);
}

void hl_timing_of(hl_timing *timing, const hl_measured *a, const hl_measured *b) {
    *timing = (hl_timing){.sides = {a, b}, .known = a->time > 0 && b->time > 0};
    if (!timing->known)
        return;
    bool b_is_slower = b->time > a->time;
    const hl_measured *slow = timing->sides[b_is_slower], *fast = timing->sides[!b_is_slower];
    timing->has_spread = has_spread(slow) && has_spread(fast);
    timing->noise = reach(fast, true) * reach(slow, false) * fmax(drift(fast), drift(slow));
    timing->within_noise = slow->time / fast->time <= timing->noise;
    pair_funcs(timing);
}

void hl_timing_fini(hl_timing *timing) {
    free(timing->funcs.items);
}

static void print_funcs(const hl_timing *timing, FILE *out) {
    double least = 0.05 * fabs(timing->sides[1]->time - timing->sides[0]->time);
    char *list = hl_strdup("");
    for (size_t i = 0; i < HL_MIN(timing->funcs.count, FUNCS_SHOWN) && change(&timing->funcs.items[i]) > least; i++) {
        const hl_func_timing *func = &timing->funcs.items[i];
        int only = isnan(func->time[0]) ? 1 : isnan(func->time[1]) ? 0 : -1;
        hl_append(&list, "%s%s ", i ? "; " : "", func->name);
        if (only < 0)
            hl_append(&list, "from %s to %s", hl_duration_text(func->time[0]).text,
                      hl_duration_text(func->time[1]).text);
        else
            hl_append(&list, "%s, only in %c", hl_duration_text(func->time[only]).text, "AB"[only]);
    }
    if (*list)
        hl_print_wrapped(out, "What changed: ", list);
    free(list);
}

void hl_timing_print(const hl_timing *timing, FILE *out) {
    if (!timing->known)
        return;
    double a = timing->sides[0]->time, b = timing->sides[1]->time;
    fprintf(out, "Measured time: %s in A, %s in B. ", hl_duration_text(a).text, hl_duration_text(b).text);
    if (timing->within_noise) {
        fprintf(out, "That is within the noise, which is %.0f%% here.\n", 100 * (timing->noise - 1));
    } else {
        fprintf(out, "B is %.2fx %s.\n", b > a ? b / a : a / b, b > a ? "slower" : "as fast");
        print_funcs(timing, out);
    }
    for (int side = 0; side < 2; side++) {
        char *spread = hl_measured_spread_text(timing->sides[side]);
        hl_print_wrapped(out, side ? "Runs of B: " : "Runs of A: ", spread);
        free(spread);
    }
}

void hl_timing_put_json(const hl_timing *timing, hl_json *parent, const char *key) {
    if (!timing->known) {
        HL_JSON_PUT(parent, HL_JSON_NULL(key));
        return;
    }
    hl_json json = hl_json_object(parent, key, HL_JSON_HANGING);
    HL_JSON_PUT(&json, HL_JSON_BOOL("within_noise", timing->within_noise),
                HL_JSON_DOUBLE("speedup", timing->sides[0]->time / timing->sides[1]->time),
                HL_JSON_DOUBLE("noise", timing->noise));
    hl_measured_put_json(timing->sides[0], &json, "a");
    hl_measured_put_json(timing->sides[1], &json, "b");
    hl_json funcs = hl_json_array(&json, "funcs", HL_JSON_ROWS);
    for (const hl_func_timing *func = timing->funcs.items; func < timing->funcs.items + timing->funcs.count; func++)
        HL_JSON_PUT(&funcs, HL_JSON_OBJECT(NULL, HL_JSON_STRING("name", func->name), HL_JSON_DOUBLE("a", func->time[0]),
                                           HL_JSON_DOUBLE("b", func->time[1])));
    hl_json_end(&funcs);
    hl_json_end(&json);
}
