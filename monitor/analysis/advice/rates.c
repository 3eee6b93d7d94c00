#include "monitor/analysis/advice/rates.h"

#include "monitor/analysis/advice/advice.h"
#include "monitor/analysis/advice/cost.h"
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

typedef HL_ARRAY(const hl_stage_evidence *) hot_stages;

static int largest_share_first(const void *left, const void *right) {
    const hl_stage_evidence *a = *(const hl_stage_evidence *const *)left, *b = *(const hl_stage_evidence *const *)right;
    return a->share != b->share ? (a->share < b->share) - (a->share > b->share) : (a > b) - (a < b);
}

static hot_stages find_hot_stages(const hl_evidence *evidence) {
    hot_stages hot = {0};
    for (size_t i = 0; i < evidence->stages.count; i++)
        if (evidence->stages.items[i].share >= HL_LEAST_SAVING &&
            hl_stage_rates(evidence, &evidence->stages.items[i]).is_known)
            HL_PUSH(hot, &evidence->stages.items[i]);
    qsort((void *)HL_RESERVE(hot, 1), hot.count, sizeof *hot.items, largest_share_first);
    return hot;
}

static void add_rate(hl_table *table, const hl_rates *rates, hl_rate_kind kind) {
    if (rates->actual[kind] == 0)
        hl_table_cell(table, "-");
    else
        hl_table_cell(table, "%.*f of %.0f", rates->actual[kind] < 1e9 ? 2 : rates->actual[kind] < 1e10, rates->actual[kind] * 1e-9,
                      rates->limit[kind] * 1e-9);
}

void hl_print_rates(const hl_evidence *evidence, FILE *out) {
    static const char *const limits[] = {"arithmetic", "loads and stores", "memory"};
    hot_stages hot = find_hot_stages(evidence);
    hl_table table;
    if (hot.count) {
        fputc('\n', out);
        hl_table_init(&table, (const char *[]){"  A processor's rates in", ">G operations/s", ">GB/s accessed",
                                               ">GB/s streamed", "", NULL});
    }
    for (size_t i = 0; i < hot.count; i++) {
        hl_rates rates = hl_stage_rates(evidence, hot.items[i]);
        hl_table_cell(&table, "  %s", evidence->map->places.items[hot.items[i]->place].name);
        for (hl_rate_kind kind = 0; kind < HL_RATE_KINDS; kind++)
            add_rate(&table, &rates, kind);
        if (rates.utilization >= near_limit)
            hl_table_cell(&table, "near the limit of %s", limits[rates.nearest]);
        else
            hl_table_cell(&table, "%s of the nearest limit", hl_share_text(rates.utilization).text);
    }
    if (hot.count)
        hl_table_finish(&table, out);
    free((void *)hot.items);
}

void hl_put_rates(const hl_evidence *evidence, hl_json *list) {
    static const char *const names[HL_RATE_KINDS] = {"operations", "accessed_bytes", "streamed_bytes"};
    hot_stages hot = find_hot_stages(evidence);
    for (size_t i = 0; i < hot.count; i++) {
        const hl_stage_evidence *stage = hot.items[i];
        const hl_place *place = &evidence->map->places.items[stage->place];
        hl_rates rates = hl_stage_rates(evidence, stage);
        hl_json json = hl_json_object(list, NULL, HL_JSON_INLINE);
        HL_JSON_PUT(&json, HL_JSON_STRING("loop", place->stage < 0 ? NULL : place->name),
                    HL_JSON_STRING("func", stage->name), HL_JSON_STRING("pipeline", evidence->name),
                    HL_JSON_INT("stage", stage->stage), HL_JSON_INT("stmt_line", place->line + 1),
                    HL_JSON_DOUBLE("time_share", stage->share));
        for (hl_rate_kind kind = 0; kind < HL_RATE_KINDS; kind++)
            HL_JSON_PUT(&json, HL_JSON_OBJECT(names[kind], HL_JSON_DOUBLE("per_second", round(rates.actual[kind])),
                                              HL_JSON_DOUBLE("limit", round(rates.limit[kind]))));
        HL_JSON_PUT(&json, HL_JSON_STRING("nearest_limit", names[rates.nearest]),
                    HL_JSON_DOUBLE("utilization", rates.utilization),
                    HL_JSON_BOOL("near_limit", rates.utilization >= near_limit));
        hl_json_end(&json);
    }
    free((void *)hot.items);
}
