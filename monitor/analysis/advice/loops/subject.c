#include "monitor/analysis/advice/loops/subject.h"

#include "monitor/analysis/advice/rates.h"

#include <math.h>
#include <stdlib.h>

/* Below this share no rule could find enough, even for `tune`. */
static const double least_share = 0.02;
/* What a well-scheduled loop reaches of its nearest limit. */
static const double reachable = 0.7;
enum { ENOUGH_SAMPLES = 16 };

static void add_costs(hl_loop_subject *subject) {
    const hl_evidence *evidence = subject->evidence;
    double stores = 0, stored_lanes = 0, lanes = 0, bytes = 0;
    subject->cost = hl_cost_of_ops(&subject->all.ops);
    for (size_t i = 0; i < subject->all.accesses.count; i++) {
        const hl_work_access *access = subject->all.accesses.items[i];
        hl_access_cost cost = hl_cost_of_access(evidence, access);
        subject->cost += hl_whole_cost(cost);
        subject->gathering += cost.gathering;
        subject->striding += cost.striding;
        stores += access->is_store ? access->executions : 0;
        stored_lanes += access->is_store ? access->executions * access->lanes : 0;
        lanes += access->executions * access->lanes;
        bytes += access->executions * access->lanes * hl_buffer_of(evidence, access)->element_bytes;
    }
    subject->gathering /= fmax(subject->cost, 1);
    subject->striding /= fmax(subject->cost, 1);
    subject->lanes = stores > 0 ? stored_lanes / stores : 0;
    const hl_work_ops *ops = &subject->all.ops;
    double size = ops->count > 0 ? ops->bytes / ops->count : lanes > 0 ? bytes / lanes : 4;
    subject->element_bytes = (int)exp2(round(log2(fmin(fmax(size, 1), 8))));
}

/* The share of its Func's samples that are of that kind; 0 if they are too few. */
static double sampled_share(const hl_loop_subject *subject, hl_probe_kind kind) {
    const hl_evidence *evidence = subject->evidence;
    int index = evidence->map->places.items[subject->all.place].func;
    const hl_timed_func *func = index < 0 ? NULL : &evidence->timed->funcs.items[evidence->code->funcs[index]];
    if (!func || func->own.samples < ENOUGH_SAMPLES || !func->own.time)
        return 0;
    return (double)func->by_kind[kind].time / (double)func->own.time;
}

/* A schedule can save loads and stores, but hardly arithmetic, or the bytes that come from memory. */
static double find_room(const hl_loop_subject *subject) {
    hl_rates rates = hl_stage_rates(subject->evidence, &subject->all);
    if (!rates.is_known)
        return 1;
    double used = fmax(rates.actual[HL_RATE_OPERATIONS] / rates.limit[HL_RATE_OPERATIONS],
                       rates.actual[HL_RATE_STREAMED] / rates.limit[HL_RATE_STREAMED]);
    return fmax(1 - used / reachable, 0);
}

void hl_loop_subject_init(hl_loop_subject *subject, const hl_evidence *evidence, const hl_stage_group *group) {
    const hl_stage_evidence *host = group->host, *hottest = group->hottest;
    *subject = (hl_loop_subject){evidence, host, hottest, .all = group->all};
    subject->label =
        hottest->stage ? hl_format("%s.update(%d)", hottest->name, hottest->stage - 1) : hl_strdup(hottest->name);
    if (host->func >= 0) {
        subject->func = &evidence->schedule->funcs.items[host->func];
        subject->stage = &subject->func->stages.items[host->stage];
    }
    subject->in_code = 1 - sampled_share(subject, HL_SAMPLE_KERNEL) - sampled_share(subject, HL_SAMPLE_ALLOCATOR);
    subject->all.time *= subject->in_code;
    subject->room = find_room(subject);
    add_costs(subject);
    hl_find_axes(subject);
}

void hl_loop_subject_fini(hl_loop_subject *subject) {
    for (size_t i = 0; i < subject->axes.count; i++)
        free(subject->axes.items[i].label);
    free(subject->axes.items);
    free(subject->label);
}

double hl_share_in_libm(const hl_loop_subject *subject) {
    hl_work_ops without = subject->all.ops;
    without.calls = 0;
    double counted = (hl_cost_of_ops(&subject->all.ops) - hl_cost_of_ops(&without)) / subject->cost;
    return counted > 0 ? fmax(counted, sampled_share(subject, HL_SAMPLE_LIBM)) : 0;
}

hl_advice_finding *hl_loop_finding(hl_advice *advice, const hl_loop_subject *subject, const char *kind, double part) {
    hl_advice_finding *finding = hl_advice_add(advice, subject->evidence, kind, subject->all.place);
    hl_finding_set_func(finding, subject->hottest->name, subject->hottest->stage);
    finding->time_share = fmin(subject->all.share, 1);
    finding->saving = finding->time_share * subject->in_code * fmin(part, subject->room);
    return finding;
}

double hl_instruction_share(const hl_evidence *evidence, int place, hl_instruction_test test) {
    double counts[2] = {0}, samples[2] = {0};
    bool has_code = false;
    for (size_t i = 0; i < evidence->map->instructions.count; i++) {
        const hl_instruction *instruction = &evidence->map->instructions.items[i];
        has_code |= instruction->place == place;
        if (instruction->place != place || !(instruction->traits & test.among) || instruction->traits & test.except)
            continue;
        bool has_trait = instruction->traits & test.traits;
        counts[has_trait]++;
        samples[has_trait] += (double)evidence->code->instructions[i].samples;
    }
    if (!has_code && place > 0)
        return hl_instruction_share(evidence, evidence->map->places.items[place].outer, test);
    const double *sums = samples[0] + samples[1] >= ENOUGH_SAMPLES ? samples : counts;
    return sums[0] + sums[1] > 0 ? sums[1] / (sums[0] + sums[1]) : -1;
}

static void check_subject(hl_advice *advice, const hl_loop_subject *subject) {
    bool is_misordered = hl_check_unroll(advice, subject) || hl_check_storage_order(advice, subject);
    hl_check_denormals(advice, subject);
    if (hl_is_scalar(subject)) {
        hl_check_scalar(advice, subject, is_misordered ? 0.85 : 0);
    } else if (!is_misordered) {
        hl_check_gathers(advice, subject);
        hl_check_narrow_vectors(advice, subject);
        hl_check_registers(advice, subject);
    }
}

void hl_advise_loops(hl_advice *advice, const hl_evidence *evidence) {
    hl_stage_groups groups = hl_stage_groups_of(evidence, least_share);
    for (size_t i = 0; i < groups.count; i++) {
        hl_loop_subject subject;
        hl_loop_subject_init(&subject, evidence, &groups.items[i]);
        if (subject.cost > 0)
            check_subject(advice, &subject);
        hl_loop_subject_fini(&subject);
    }
    hl_stage_groups_fini(&groups);
}
