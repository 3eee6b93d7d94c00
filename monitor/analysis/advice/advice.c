#include "monitor/analysis/advice/rules.h"
#include "monitor/pipeline/schedule/print.h"

#include <stdlib.h>

enum { MOST_FINDINGS = 8, MOST_OF_A_KIND = 3 };

static hl_rule *const rules[] = {
    hl_advise_loops,      hl_advise_inlining, hl_advise_recompute, hl_advise_windows,      hl_advise_buffers,
    hl_advise_allocation, hl_advise_serial,   hl_advise_tasks,     hl_advise_compile_time, hl_advise_transfer,
};

hl_advice_finding *hl_advice_add(hl_advice *advice, const hl_evidence *evidence, const char *kind, int place) {
    hl_advice_finding finding = {.kind = kind, .pipeline = hl_strdup(evidence->name), .stage = -1, .place = place};
    if (place >= 0) {
        const hl_place *at = &evidence->map->places.items[place];
        finding.func = at->func < 0 ? NULL : hl_strdup(evidence->map->funcs.items[at->func].name);
        finding.stage = at->stage;
        finding.loop = at->kind == HL_STMT_LOOP || at->kind == HL_STMT_PARALLEL ? hl_strdup(at->name) : NULL;
        finding.stmt_line = at->line + 1;
    }
    HL_PUSH(*advice, finding);
    return &advice->items[advice->count - 1];
}

void hl_finding_set_func(hl_advice_finding *finding, const char *func, int stage) {
    char *copy = hl_strdup(func);
    free(finding->func);
    finding->func = copy;
    finding->stage = stage;
}

bool hl_finding_offer(hl_advice_finding *finding, const hl_evidence *evidence, hl_fix *fix) {
    bool is_taken = fix->count && hl_schedule_allows(evidence->schedule, fix, NULL);
    for (size_t i = 0; is_taken && i < finding->fixes.count; i++)
        is_taken = !hl_fix_equal(&finding->fixes.items[i], fix);
    if (is_taken && !finding->fix_text) {
        finding->fix_text = hl_fix_text(evidence->schedule, fix);
        finding->fix_python = hl_fix_python(evidence->schedule, fix);
    }
    if (is_taken)
        HL_PUSH(finding->fixes, *fix);
    else
        hl_fix_fini(fix);
    *fix = (hl_fix){0};
    return is_taken;
}

static void finding_fini(hl_advice_finding *finding) {
    for (size_t i = 0; i < finding->fixes.count; i++)
        hl_fix_fini(&finding->fixes.items[i]);
    free(finding->fixes.items);
    free(finding->fix_text);
    free(finding->fix_python);
    free(finding->message);
    free(finding->loop);
    free(finding->func);
    free(finding->pipeline);
}

void hl_advice_retract(hl_advice *advice) {
    finding_fini(&advice->items[--advice->count]);
}

void hl_advice_fini(hl_advice *advice) {
    while (advice->count)
        hl_advice_retract(advice);
    free(advice->items);
    *advice = (hl_advice){0};
}

/* A name such as v3 appears nowhere in the user's source. */
static void explain_numbered_loops(hl_advice_finding *finding, const hl_schedule *schedule) {
    char *loops = finding->fixes.count ? hl_fix_numbered_loops(schedule, finding->fixes.items) : NULL;
    if (loops && *loops)
        hl_append(&finding->message, " (Halide's %s.)", loops);
    free(loops);
}

void hl_advise_pipeline(hl_advice *advice, const hl_evidence *evidence, double weight) {
    size_t first = advice->count;
    for (size_t i = 0; i < HL_COUNT(rules); i++)
        rules[i](advice, evidence);
    for (size_t i = first; i < advice->count; i++) {
        hl_advice_finding *finding = &advice->items[i];
        finding->score = finding->saving > 1 ? finding->saving : finding->saving * weight;
        explain_numbered_loops(finding, evidence->schedule);
    }
}

/* A program that compiles once for many runs may be watched for only a few, so the first compilation is left out. */
static double cost_of(const hl_timed_pipeline *timed) {
    uint64_t runs = HL_MAX(timed->cold + timed->warm.sum, timed->work.elapsed);
    double again = timed->compilations > 1 ? 1 - 1 / (double)timed->compilations : 0;
    /* Each pipeline is repeated for as long as any other, whatever it costs the program. */
    double own = timed->repeats ? (double)timed->runs / (double)(timed->runs + timed->repeats) : 1;
    return (double)runs * own + (double)timed->compile_time * again;
}

double hl_pipeline_weight(const hl_times *times, const hl_timed_pipeline *timed) {
    double most = 0;
    for (size_t i = 0; i < times->pipelines.count; i++)
        most = HL_MAX(most, cost_of(times->pipelines.items[i]));
    return most > 0 && !(timed->traced && cost_of(timed) == 0) ? cost_of(timed) / most : 1;
}

static bool is_same_func(const hl_advice_finding *a, const hl_advice_finding *b) {
    return a->func && b->func && !strcmp(a->func, b->func) && !strcmp(a->pipeline, b->pipeline);
}

static int best_first(const void *left, const void *right) {
    const hl_advice_finding *a = left, *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return a->stmt_line != b->stmt_line ? a->stmt_line - b->stmt_line : strcmp(a->kind, b->kind);
}

/* A cause takes the rank of its symptom, which is marked by a negative score. */
static void hide_symptoms(hl_advice *advice, double least) {
    for (size_t i = 0; i < advice->count; i++) {
        hl_advice_finding *cause = &advice->items[i];
        for (size_t j = 0; cause->hides && cause->score >= least && j < advice->count; j++) {
            hl_advice_finding *symptom = &advice->items[j];
            if (i != j && !strcmp(symptom->kind, cause->hides) && is_same_func(cause, symptom)) {
                cause->score = HL_MAX(cause->score, symptom->score);
                symptom->score = -1;
            }
        }
    }
}

void hl_advice_rank(hl_advice *advice, double least) {
    hide_symptoms(advice, least);
    size_t kept = 0;
    for (size_t i = 0; i < advice->count; i++) {
        if (advice->items[i].score >= least)
            advice->items[kept++] = advice->items[i];
        else
            finding_fini(&advice->items[i]);
    }
    advice->count = kept;
    qsort(HL_RESERVE(*advice, 1), advice->count, sizeof *advice->items, best_first);
}

void hl_advice_shorten(hl_advice *advice) {
    hl_advice_rank(advice, HL_LEAST_SAVING);
    size_t kept = 0;
    for (size_t i = 0; i < advice->count; i++) {
        size_t alike = 0;
        for (size_t j = 0; j < kept; j++)
            alike += !strcmp(advice->items[j].kind, advice->items[i].kind);
        if (kept < MOST_FINDINGS && alike < MOST_OF_A_KIND)
            advice->items[kept++] = advice->items[i];
        else
            finding_fini(&advice->items[i]);
    }
    advice->count = kept;
}

void hl_advise(hl_advice *advice, hl_evidence_cache *cache, const hl_times *times) {
    for (size_t i = 0; i < times->pipelines.count; i++) {
        const hl_timed_pipeline *timed = times->pipelines.items[i];
        double weight = hl_pipeline_weight(times, timed);
        if (weight < HL_LEAST_SAVING)
            continue;
        hl_evidence evidence;
        hl_evidence_init(&evidence, cache, times, timed);
        hl_advise_pipeline(advice, &evidence, weight);
        hl_evidence_fini(&evidence);
    }
    hl_advice_shorten(advice);
}
