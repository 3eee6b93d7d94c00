/* The report that Halide 14 to 21 print:
 *
 *   blur
 *    total time: 93.1 ms  samples: 83  runs: 1  time/run: 93.1 ms
 *    average threads used: 1.59
 *    heap allocations: 190  peak heap usage: 18072048 bytes
 *     blur_x:   37.630ms  (40%)   threads: 2.000  peak: 9030024  num: 1   avg: 9030024 stack: 64
 *
 * From 17 on, headings such as "[buffer copies to host :::" may divide the rows. The
 * shim may add a line for each true run (HL_TRUE_RUN_LINE). All other lines are the program's own. */
#include "monitor/pipeline/profile/forms.h"
#include "monitor/text/lines.h"
#include "proto/base/map.h"
#include "proto/ring/jit_request.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct reader {
    hl_profile *profile;
    hl_map by_name;   /* A hash of a pipeline's name, to its index plus one. */
    hl_map true_runs; /* The same hash, to the shim's count of its runs. */
    hl_profile_pipeline report;
    bool has_heap_line, times_every_run;
    hl_profile_kind section;
    const char *line, *at;
    size_t line_number;
    hl_error *error;
} reader;

static const char BLANKS[] = " \t";

static bool reject(const reader *in, const char *problem) {
    return hl_fail(in->error, "line %zu, column %zu: %s", in->line_number, (size_t)(in->at - in->line) + 1, problem);
}

static bool take(reader *in, const char *word) {
    in->at += strspn(in->at, BLANKS);
    if (strncmp(in->at, word, strlen(word)) != 0)
        return false;
    in->at += strlen(word);
    return true;
}

static bool expect(reader *in, const char *word) {
    if (take(in, word))
        return true;
    char problem[96];
    snprintf(problem, sizeof problem, "expected \"%s\" in the profiler's report", word);
    return reject(in, problem);
}

static bool number(reader *in, double *value) {
    in->at += strspn(in->at, BLANKS);
    char *end;
    *value = strtod(in->at, &end);
    if (*in->at < '0' || *in->at > '9' || !(*value < 0x1p64) || *end == ',')
        return reject(in, "expected a number, such as 1234.5, in the profiler's report");
    in->at = end;
    return true;
}

static bool field(reader *in, const char *label, double *value) {
    return expect(in, label) && number(in, value);
}

static bool optional_field(reader *in, const char *label, double *value) {
    return !take(in, label) || number(in, value);
}

static bool read_totals(reader *in) {
    double total = 0, samples = 0, runs = 0;
    if (!number(in, &total) || !expect(in, "ms") || !field(in, "samples:", &samples) || !field(in, "runs:", &runs))
        return false;
    if (runs < 1)
        return reject(in, "a report has at least one run");
    in->times_every_run |= take(in, "time per run:"); /* Before, it was "time/run:". */
    in->report.runs = in->report.timed_runs = (uint64_t)runs;
    in->report.samples = (uint64_t)samples;
    in->report.cost.time = total * 1e6 / runs;
    in->report.cost.threads = samples > 0; /* The line on threads is left out for a serial pipeline. */
    return true;
}

static bool read_heap(reader *in) {
    hl_profile_cost *cost = &in->report.cost;
    if (!number(in, &cost->allocations) || !expect(in, "peak heap usage:"))
        return false;
    if (!strstr(in->at, "bytes"))
        return reject(in, "expected a size in \"bytes\". If this is the rounded table of a Halide newer than 21, set "
                          "HL_PROFILER_JSON_OUTPUT=FILE for the program and give that file");
    cost->allocations /= (double)in->report.runs;
    in->has_heap_line = true;
    return number(in, &cost->heap_peak) && expect(in, "bytes");
}

static hl_profile_kind kind_of(const char *name, hl_profile_kind section) {
    static const struct {
        const char *name;
        hl_profile_kind kind;
    } own_rows[] = {{"overhead", HL_PROFILE_OVERHEAD},
                    {"waiting for parallel tasks to finish", HL_PROFILE_IDLE},
                    {"halide_malloc", HL_PROFILE_MALLOC},
                    {"halide_free", HL_PROFILE_FREE}};
    for (size_t i = 0; i < HL_COUNT(own_rows); i++)
        if (strcmp(name, own_rows[i].name) == 0)
            return own_rows[i].kind;
    if (strstr(name, " (copy to host)"))
        return HL_PROFILE_COPY_TO_HOST;
    return strstr(name, " (copy to device)") ? HL_PROFILE_COPY_TO_DEVICE : section;
}

/* The colon after a row's name, or NULL if the line is the program's own. */
static const char *row_colon(const char *line) {
    const char *colon = strstr(line, ": ");
    if (!colon)
        colon = strstr(line, ":\t");
    if (!colon)
        return NULL;
    const char *unit = strstr(colon, "ms"), *share = strstr(colon, "%)");
    /* Halide indents its rows and puts no space before "ms", which tells them from most programs' own timings. */
    return strspn(line, BLANKS) > 0 && unit && unit[-1] != ' ' && (share || strstr(unit, "  (")) ? colon : NULL;
}

/* Halide prints a mean allocation as a 32-bit int, which wraps from 2 GiB on. This takes the least number with those
 * low bits that can account for the peak. */
static bool read_mean_allocation(reader *in, const hl_profile_cost *cost, double *mean) {
    if (!expect(in, "avg:"))
        return false;
    bool is_negative = take(in, "-");
    if (!number(in, mean))
        return false;
    if (is_negative)
        *mean = fmax(0x1p32 - *mean, 0);
    double least = floor(cost->heap_peak / fmax(cost->allocations, 1));
    *mean += 0x1p32 * fmax(ceil((least - *mean) / 0x1p32), 0);
    return true;
}

static bool read_row(reader *in, const char *colon) {
    if (in->report.entries.count == HL_PROFILE_MAX_ENTRIES)
        return reject(in, "a pipeline has more than 65,536 rows");
    const char *name = in->at;
    hl_profile_cost cost = {0};
    double percent, average = 0;
    in->at = colon + 1;
    if (!number(in, &cost.time) || !expect(in, "ms") || !field(in, "(", &percent) || !expect(in, "%)"))
        return false;
    cost.threads = cost.time > 0;
    if (!optional_field(in, "threads:", &cost.threads))
        return false;
    if (take(in, "peak:") && !(number(in, &cost.heap_peak) && field(in, "num:", &cost.allocations) &&
                               read_mean_allocation(in, &cost, &average)))
        return false;
    if (!optional_field(in, "stack:", &cost.stack_peak))
        return false;
    if (*in->at)
        return reject(in, "expected the end of the row in the profiler's report");
    /* A row's time has three decimals, so below a microsecond its share says more. */
    cost.time = cost.time > 0 ? cost.time * 1e6 : in->report.cost.time * percent / 100;
    cost.allocations /= (double)in->report.runs;
    cost.allocated_bytes = cost.allocations * average;
    in->report.cost.allocated_bytes += cost.allocated_bytes;
    const char *copy = in->section == HL_PROFILE_COPY_TO_HOST     ? " (copy to host)"
                       : in->section == HL_PROFILE_COPY_TO_DEVICE ? " (copy to device)"
                                                                  : "";
    char *whole = hl_format("%.*s%s", (int)(colon - name), name, copy);
    hl_profile_entry entry = {.name = whole, .kind = kind_of(whole, in->section), .parent = -1, .cost = cost};
    HL_PUSH(in->report.entries, entry);
    return true;
}

/* Makes `sum` the average of itself and `part`, which has `weight` of all the runs. */
static void blend(hl_profile_cost *sum, const hl_profile_cost *part, double weight) {
    double before = sum->time * (1 - weight), added = part->time * weight;
    sum->time = before + added;
    if (sum->time > 0)
        sum->threads = (sum->threads * before + part->threads * added) / sum->time;
    sum->heap_peak = HL_MAX(sum->heap_peak, part->heap_peak);
    sum->stack_peak = HL_MAX(sum->stack_peak, part->stack_peak);
    sum->allocations += (part->allocations - sum->allocations) * weight;
    sum->allocated_bytes += (part->allocated_bytes - sum->allocated_bytes) * weight;
}

static uint64_t name_key(const char *name) {
    return hl_hash(name, strlen(name));
}

static void join(hl_profile_pipeline *sum, hl_profile_pipeline *part) {
    double weight = (double)part->runs / ((double)sum->runs + (double)part->runs);
    hl_map rows = {0};
    for (size_t i = 0; i < part->entries.count; i++)
        hl_map_set(&rows, name_key(part->entries.items[i].name), i + 1);
    for (size_t i = 0; i < sum->entries.count; i++) {
        uint64_t key = name_key(sum->entries.items[i].name), row = hl_map_get(&rows, key);
        blend(&sum->entries.items[i].cost, row ? &part->entries.items[row - 1].cost : &(hl_profile_cost){0}, weight);
        hl_map_set(&rows, key, 0);
    }
    for (size_t i = 0; i < part->entries.count; i++) {
        const hl_profile_entry *row = &part->entries.items[i];
        if (!hl_map_get(&rows, name_key(row->name)))
            continue;
        hl_profile_entry entry = {.name = hl_strdup(row->name), .kind = row->kind, .parent = -1};
        blend(&entry.cost, &row->cost, weight);
        HL_PUSH(sum->entries, entry);
    }
    hl_map_fini(&rows);
    blend(&sum->cost, &part->cost, weight);
    sum->timed_runs = sum->runs += part->runs;
    sum->samples += part->samples;
}

/* It may still have rows: a Func's stack is reported even if the Func never ran. */
static bool is_empty(const hl_profile_pipeline *report) {
    return report->samples == 0 && report->cost.time == 0 && report->cost.allocations == 0;
}

/* A JIT program prints a report after every call, and for its bounds query an empty one that is no run. */
static bool finish_report(reader *in) {
    if (!in->report.name)
        return true;
    if (!in->has_heap_line)
        return reject(in, "expected \"heap allocations:\"; the profiler's report is cut short");
    uint64_t key = name_key(in->report.name), index = hl_map_get(&in->by_name, key);
    if (!index) {
        HL_PUSH(in->profile->pipelines, in->report);
        hl_map_set(&in->by_name, key, in->profile->pipelines.count);
    } else if (is_empty(&in->profile->pipelines.items[index - 1])) {
        hl_profile_pipeline_fini(&in->profile->pipelines.items[index - 1]);
        in->profile->pipelines.items[index - 1] = in->report;
    } else {
        if (!is_empty(&in->report))
            join(&in->profile->pipelines.items[index - 1], &in->report);
        hl_profile_pipeline_fini(&in->report);
    }
    in->report = (hl_profile_pipeline){0};
    return true;
}

static void spread(hl_profile_cost *cost, double factor) {
    cost->time *= factor;
    cost->allocations *= factor;
    cost->allocated_bytes *= factor;
}

/* Shares the totals among the true runs, in place of those that Halide counted. */
static void correct_runs(const reader *in, hl_profile_pipeline *pipeline) {
    uint64_t runs = hl_map_get(&in->true_runs, name_key(pipeline->name));
    if (!runs)
        return;
    double factor = (double)pipeline->runs / (double)runs;
    spread(&pipeline->cost, factor);
    for (size_t i = 0; i < pipeline->entries.count; i++)
        spread(&pipeline->entries.items[i].cost, factor);
    pipeline->timed_runs = pipeline->runs = runs;
}

/* From Halide 18 on, the total is of all runs, but the rows are of those in which a sample fell. */
static void scale_rows(hl_profile_pipeline *pipeline) {
    double sampled = 0;
    for (size_t i = 0; i < pipeline->entries.count; i++)
        sampled += pipeline->entries.items[i].cost.time;
    for (size_t i = 0; sampled > 0 && i < pipeline->entries.count; i++)
        pipeline->entries.items[i].cost.time *= pipeline->cost.time / sampled;
}

static bool read_line(reader *in, const char *previous) {
    const char *run = strstr(in->line, HL_TRUE_RUN_LINE);
    if (run) {
        uint64_t key = name_key(run + strlen(HL_TRUE_RUN_LINE));
        hl_map_set(&in->true_runs, key, hl_map_get(&in->true_runs, key) + 1);
        return true;
    }
    if (strstr(in->line, "samples:") && take(in, "total time:")) {
        if (!finish_report(in))
            return false;
        const char *space = strrchr(previous, ' '); /* The program's last line may have been left open. */
        in->report.name = hl_strdup(space ? space + 1 : previous + strspn(previous, BLANKS));
        in->has_heap_line = false;
        in->section = HL_PROFILE_FUNC;
        return read_totals(in);
    }
    if (!in->report.name)
        return true;
    if (take(in, "average threads used:"))
        return number(in, &in->report.cost.threads);
    if (take(in, "heap allocations:"))
        return read_heap(in);
    if (*in->at == '[' && strstr(in->at, "::]")) {
        in->section = take(in, "[buffer copies to host")     ? HL_PROFILE_COPY_TO_HOST
                      : take(in, "[buffer copies to device") ? HL_PROFILE_COPY_TO_DEVICE
                                                             : HL_PROFILE_FUNC;
        return true;
    }
    const char *colon = row_colon(in->line);
    /* The program's other threads may print between the rows, so no line but the next report's ends this one. */
    return !colon || !in->has_heap_line || read_row(in, colon);
}

bool hl_profile_read_text(hl_profile *profile, char *text, hl_error *error) {
    reader in = {.profile = profile, .error = error, .line = "", .at = ""};
    const char *previous = "";
    bool ok = true;
    for (char *line; ok && (line = hl_next_line(&text));) {
        in.line_number++;
        in.line = in.at = line;
        if (!*line)
            continue;
        ok = read_line(&in, previous);
        previous = line;
    }
    ok = ok && finish_report(&in);
    for (size_t i = 0; ok && i < profile->pipelines.count; i++) {
        correct_runs(&in, &profile->pipelines.items[i]);
        if (in.times_every_run)
            scale_rows(&profile->pipelines.items[i]);
    }
    hl_profile_pipeline_fini(&in.report);
    hl_map_fini(&in.by_name);
    hl_map_fini(&in.true_runs);
    return ok;
}
