#include "monitor/analysis/diff/results.h"

#include "monitor/analysis/diff/queues.h"
#include "proto/trace/value.h"

#include <math.h>

bool hl_result_load(const hl_results *results, const hl_result *result, int wanted, hl_values *values,
                    hl_error *error) {
    hl_run_log *log = results->log;
    const hl_run *runs = log->runs.items;
    for (size_t i = result->first; i < result->first + result->count; i++) {
        size_t run = results->runs.items[i];
        if (!hl_run_log_load(log, run, results->keys, wanted, values, error))
            return false;
        for (size_t inner = run + 1;
             wanted == HL_ALL_FUNCS && inner < log->runs.count && runs[inner].begin < runs[run].end; inner++)
            if (runs[inner].outermost == run && !hl_run_log_load(log, inner, results->keys, wanted, values, error))
                return false;
    }
    return true;
}

static bool load_run(const hl_results *results, size_t run, hl_values *values, hl_error *error) {
    return hl_result_load(results, &(hl_result){.first = run, .count = 1}, (int)results->key, values, error);
}

/* The same for values that agree exactly, whatever their types. */
static uint64_t canonical_bits(hl_sample value, double number) {
    if (!hl_type_is_float(value.type) && fabs(number) >= 0x1p53)
        return hl_join_keys(value.bits, number < 0);
    uint64_t bits = 0;
    if (number != 0)
        memcpy(&bits, &number, sizeof bits);
    return isnan(number) ? UINT64_MAX : bits;
}

/* The hashes are sums, so that they do not depend on the order of the elements. */
static void describe(hl_result *result, const hl_values *values, unsigned mark) {
    uint64_t highest[HL_RESULT_SAMPLES] = {0};
    result->shape = result->digest = result->finished;
    for (size_t i = 0; i < values->parts.count; i++) {
        for (hl_value_cursor at = {.of = values->parts.items[i]}; hl_value_next(&at);) {
            if (!(at.marks & mark))
                continue;
            uint64_t element = (uint32_t)at.of->part->value_index;
            for (unsigned d = 0; d < at.of->tiles.dims; d++)
                element = hl_mix(element + 1) + (uint32_t)at.coords[d];
            element = hl_mix(element + 1);
            double number = hl_value_double(at.value.type, at.value.bits);
            result->elements++;
            result->shape += element;
            result->digest += hl_join_keys(canonical_bits(at.value, number), element);
            if (element > highest[element % HL_RESULT_SAMPLES]) {
                highest[element % HL_RESULT_SAMPLES] = element;
                result->samples[element % HL_RESULT_SAMPLES] = number;
            }
        }
    }
}

static bool has_finished(const hl_results *results, size_t run) {
    return results->log->runs.items[results->runs.items[run]].finished;
}

/* Empties `values`. */
static void add_result(hl_results *results, size_t first, size_t count, hl_values *values) {
    hl_result result = {.first = first, .count = count, .finished = has_finished(results, first)};
    describe(&result, values, HL_STORED);
    HL_PUSH(results->all, result);
    hl_values_fini(values);
}

bool hl_results_of_runs(hl_results *results, hl_error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < results->runs.count; i++) {
        hl_values values = {0};
        ok = load_run(results, i, &values, error);
        add_result(results, i, 1, &values);
    }
    return ok;
}

/* `whole` has `*elements`, to which this adds those that the run would bring. */
static bool is_tile_of(const hl_values *whole, const hl_values *run, double tolerance, uint64_t *elements) {
    uint64_t shared = 0, fresh = 0;
    for (size_t i = 0; i < run->parts.count; i++) {
        const hl_part_values *part = run->parts.items[i], *twin = hl_values_twin(whole, part);
        if (twin && !hl_type_equal(twin->part->type, part->part->type))
            return false;
        for (hl_value_cursor at = {.of = part}; hl_value_next(&at);) {
            hl_sample known;
            if (!(at.marks & HL_STORED))
                continue;
            if (!(hl_part_values_get(twin, at.coords, &known) & HL_STORED))
                fresh++;
            else if (hl_samples_agree(known, at.value, tolerance))
                shared++;
            else
                return false;
        }
    }
    bool joins = fresh && shared < *elements;
    *elements += fresh;
    return joins;
}

bool hl_results_of_tiles(hl_results *results, double tolerance, hl_error *error) {
    hl_result *of_runs = results->all.items;
    results->all.items = NULL;
    results->all.count = results->all.capacity = 0;
    hl_values whole = {0};
    uint64_t elements = 0;
    size_t first = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < results->runs.count; i++) {
        hl_values run = {0};
        ok = load_run(results, i, &run, error);
        if (i == 0 || !is_tile_of(&whole, &run, tolerance, &elements)) {
            if (i > 0)
                add_result(results, first, i - first, &whole);
            first = i;
            elements = of_runs[i].elements;
        }
        hl_values_fini(&run);
        ok = ok && load_run(results, i, &whole, error);
    }
    if (results->runs.count)
        add_result(results, first, results->runs.count - first, &whole);
    free(of_runs);
    return ok;
}

bool hl_results_hash_inputs(hl_results *results, hl_error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < results->all.count; i++) {
        hl_values values = {0};
        hl_result inputs = {0};
        ok = hl_result_load(results, &results->all.items[i], HL_INPUT_FUNCS, &values, error);
        describe(&inputs, &values, HL_LOADED);
        results->all.items[i].inputs = inputs.digest;
        hl_values_fini(&values);
    }
    return ok;
}

void hl_results_drop_repeats(hl_results *results) {
    hl_map seen = {0};
    size_t kept = 0;
    for (size_t i = 0; i < results->all.count; i++) {
        hl_result result = results->all.items[i];
        if (!result.finished || !hl_map_get(&seen, result.digest))
            results->all.items[kept++] = result;
        hl_map_set(&seen, result.digest, 1);
    }
    results->all.count = kept;
    hl_map_fini(&seen);
}

bool hl_result_find_run(const hl_results *results, const hl_result *result, const int32_t *coords, uint64_t *number,
                        hl_error *error) {
    *number = results->runs.items[result->first] + 1;
    bool ok = true, found = result->count == 1;
    for (size_t i = result->first; ok && !found && i < result->first + result->count; i++) {
        hl_values values = {0};
        hl_sample value;
        ok = load_run(results, i, &values, error);
        for (size_t part = 0; part < values.parts.count; part++)
            found |= hl_part_values_get(values.parts.items[part], coords, &value) & HL_STORED;
        *number = found ? results->runs.items[i] + 1 : *number;
        hl_values_fini(&values);
    }
    return ok;
}
