#include "monitor/analysis/advice/rates.h"

#include "monitor/analysis/advice/advice.h"
#include "monitor/analysis/advice/cost.h"
#include "monitor/analysis/advice/stage_groups.h"
#include "monitor/text/table.h"

#include <math.h>
#include <stdlib.h>

/* Real loops seldom get further, since they mix kinds of work that the limits measure apart. */
static const double near_limit = 0.5;

static double accessed_bytes(const hl_evidence *evidence, const hl_work_access *access) {
    double lanes = access->across_lanes.movement == HL_MOVES_NOT ? 1 : access->lanes;
    return access->executions * lanes * hl_buffer_of(evidence, access)->element_bytes;
}

/* The compiler takes a load or store out of a loop in which it stays at one place. */
static double moved_bytes(const hl_evidence *evidence, const hl_work_access *access) {
    bool is_hoisted = access->loops[0] >= 0 && access->steps[0].movement == HL_MOVES_NOT;
    return accessed_bytes(evidence, access) / (is_hoisted ? fmax(hl_mean_trips(evidence, access->loops[0]), 1) : 1);
}

/* The large buffers push one another out of the caches from one run to the next. */
static double large_buffers_bytes(const hl_evidence *evidence, double least) {
    double sum = 0;
    for (size_t i = 0; i < evidence->workload->buffers.count; i++) {
        const hl_work_buffer *buffer = &evidence->workload->buffers.items[i];
        sum += buffer->bytes > least && buffer->allocations > 0 ? buffer->bytes : 0;
    }
    return sum;
}

static double streamed_bytes(const hl_evidence *evidence, const hl_stage_evidence *stage, double least) {
    const hl_workload *workload = evidence->workload;
    double *by_buffer = hl_alloc(workload->buffers.count + 1, sizeof *by_buffer), sum = 0;
    for (size_t i = 0; i < stage->accesses.count; i++)
        by_buffer[stage->accesses.items[i]->buffer] += moved_bytes(evidence, stage->accesses.items[i]);
    for (size_t i = 0; i < workload->buffers.count; i++)
        if (workload->buffers.items[i].bytes > least)
            sum += fmin(by_buffer[i], workload->buffers.items[i].bytes * workload->buffers.items[i].allocations);
    free(by_buffer);
    return sum;
}

hl_rates hl_stage_rates(const hl_evidence *evidence, const hl_stage_evidence *stage) {
    if (stage->time <= 0 || stage->is_guessed || !stage->accesses.count)
        return (hl_rates){0};
    hl_machine_limits *limits = evidence->limits;
    double l2 = (double)hl_limit_caches(limits)->bytes[1], streamed = streamed_bytes(evidence, stage, l2), accessed = 0;
    for (size_t i = 0; i < stage->accesses.count; i++)
        accessed += moved_bytes(evidence, stage->accesses.items[i]);
    double seconds = stage->time * 1e-9, element = stage->ops.count > 0 ? stage->ops.bytes / stage->ops.count : 4;
    hl_rates rates = {
        .is_known = true,
        .actual = {stage->ops.count / seconds, accessed / seconds, streamed / seconds},
        .limit = {hl_limit_operations(limits) * 4 / element, hl_limit_bandwidth(limits, 0),
                  hl_limit_bandwidth(limits, fmax(large_buffers_bytes(evidence, l2), l2))},
    };
    for (hl_rate_kind kind = 0; kind < HL_RATE_KINDS; kind++) {
        if (rates.actual[kind] / rates.limit[kind] > rates.utilization) {
            rates.utilization = rates.actual[kind] / rates.limit[kind];
            rates.nearest = kind;
        }
    }
    return rates;
}

static void add_rate(hl_table *table, const hl_rates *rates, hl_rate_kind kind) {
    if (rates->actual[kind] == 0)
        hl_table_cell(table, "-");
    else
        hl_table_cell(table, "%.*f of %.0f", rates->actual[kind] < 1e9 ? 2 : rates->actual[kind] < 1e10,
                      rates->actual[kind] * 1e-9, rates->limit[kind] * 1e-9);
}

static void add_row(hl_table *table, const hl_evidence *evidence, const hl_stage_evidence *stage, const hl_rates *rates,
                    bool names_pipeline) {
    static const char *const limits[] = {"arithmetic", "loads and stores", "memory"};
    const hl_place *place = &evidence->map->places.items[stage->place];
    char *label = hl_format("  %s%s%s", names_pipeline ? evidence->name : "", names_pipeline ? ": " : "", place->name);
    /* As under compute_with, a Func may be computed in another's loop. */
    if (place->func >= 0 && strcmp(evidence->map->funcs.items[place->func].name, stage->name) != 0)
        hl_append(&label, " (%s)", stage->name);
    hl_table_cell(table, "%s", label);
    free(label);
    for (hl_rate_kind kind = 0; kind < HL_RATE_KINDS; kind++)
        add_rate(table, rates, kind);
    if (rates->utilization >= near_limit)
        hl_table_cell(table, "near the limit of %s", limits[rates->nearest]);
    else
        hl_table_cell(table, "%s of the nearest limit", hl_share_text(rates->utilization).text);
}

static void put_entry(hl_json *list, const hl_evidence *evidence, const hl_stage_evidence *stage,
                      const hl_rates *rates) {
    static const char *const names[HL_RATE_KINDS] = {"operations", "accessed_bytes", "streamed_bytes"};
    const hl_place *place = &evidence->map->places.items[stage->place];
    hl_json json = hl_json_object(list, NULL, HL_JSON_INLINE);
    HL_JSON_PUT(&json, HL_JSON_STRING("loop", place->stage < 0 ? NULL : place->name),
                HL_JSON_STRING("func", stage->name), HL_JSON_STRING("pipeline", evidence->name),
                HL_JSON_INT("stage", stage->stage), HL_JSON_INT("stmt_line", place->line + 1),
                HL_JSON_DOUBLE("time_share", fmin(stage->share, 1)));
    for (hl_rate_kind kind = 0; kind < HL_RATE_KINDS; kind++)
        HL_JSON_PUT(&json,
                    HL_JSON_OBJECT(names[kind], HL_JSON_UINT("per_second", (uint64_t)fmin(rates->actual[kind], 1e18)),
                                   HL_JSON_UINT("limit", (uint64_t)rates->limit[kind])));
    HL_JSON_PUT(&json, HL_JSON_STRING("nearest_limit", names[rates->nearest]),
                HL_JSON_DOUBLE("utilization", rates->utilization),
                HL_JSON_BOOL("near_limit", rates->utilization >= near_limit));
    hl_json_end(&json);
}

/* Adds each hot group of each costly pipeline to the table or the list, if given. Returns how many there are. */
static size_t add_all(hl_evidence_cache *cache, const hl_times_summary *summary, hl_table *table, hl_json *list) {
    size_t count = 0;
    for (size_t p = 0; p < summary->pipelines.count; p++) {
        const hl_timed_pipeline *timed = summary->pipelines.items[p].timed;
        if (hl_pipeline_weight(summary->times, timed) < HL_LEAST_SAVING)
            continue;
        hl_evidence evidence;
        hl_evidence_init(&evidence, cache, summary->times, timed);
        hl_stage_groups groups = hl_stage_groups_of(&evidence, HL_LEAST_SAVING);
        for (size_t i = 0; i < groups.count; i++) {
            hl_rates rates = hl_stage_rates(&evidence, &groups.items[i].all);
            count += rates.is_known;
            if (rates.is_known && table)
                add_row(table, &evidence, &groups.items[i].all, &rates, summary->pipelines.count > 1);
            else if (rates.is_known && list)
                put_entry(list, &evidence, &groups.items[i].all, &rates);
        }
        hl_stage_groups_fini(&groups);
        hl_evidence_fini(&evidence);
    }
    return count;
}

void hl_print_rates(hl_evidence_cache *cache, const hl_times_summary *summary, FILE *out) {
    if (!add_all(cache, summary, NULL, NULL))
        return;
    hl_table table;
    hl_table_init(&table, (const char *[]){"  loop", ">G operations/s", ">GB/s accessed", ">GB/s streamed", "", NULL});
    add_all(cache, summary, &table, NULL);
    fputs("\nRates on one processor, beside what this machine can do\n", out);
    hl_table_finish(&table, out);
}

void hl_put_rates(hl_evidence_cache *cache, const hl_times_summary *summary, hl_json *parent) {
    hl_json list = hl_json_array(parent, "rates", HL_JSON_ROWS);
    add_all(cache, summary, NULL, &list);
    hl_json_end(&list);
}
