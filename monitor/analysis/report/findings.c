/* The rules that turn figures into advice. A comparison with NaN is false, so an unknown figure gives no finding. */
#include "monitor/analysis/report/report.h"
#include "monitor/text/coords.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FINDINGS = 8, MOST_OF_A_KIND = 3 };

/* A finding that could save less than this share of the whole is noise. */
static const double least_score = 0.005;

/* What the rules need to know of the other Funcs, worked out once. */
typedef struct overview {
    double *nested_weights;      /* By Func: its weight with that of all that is computed inside its loops. */
    hl_map first_nan, first_bad; /* By pipeline: one more than the packet of its first NaN, and NaN or Inf. */
} overview;

/* One Func, as a rule sees it. */
typedef struct subject {
    const hl_report *report;
    const overview *all;
    const hl_row *row;
    const hl_tally *tally;
    const double *figures;
    const char *name, *consumer;
    double weight; /* Its share of the measured time, or else of the work. */
} subject;

/* A rule returns a message, or NULL, and sets the share of the whole cost that is at stake. */
typedef char *rule(const subject *s, double *score);

static hl_short_text text_of(const subject *s, hl_figure figure) {
    return hl_figure_text(figure, s->figures[figure]);
}

static double weight_of(const hl_report *report, const hl_row *row) {
    double weight = row->figures[report->ranked_by_time ? HL_FIGURE_TIME_SHARE : HL_FIGURE_WORK_SHARE];
    return isnan(weight) ? 0 : weight;
}

static double nested_weight(const subject *s, const hl_tally *func) {
    return s->all->nested_weights[func->func->index];
}

/* A reduction that starts from an infinity, as minimum() and maximum() do, means to. */
static bool has_bad_values(const hl_tally *t) {
    return t->nan_stores || (t->inf_stores && !(t->bad_is_constant && t->updates_itself));
}

static void keep_earliest(hl_map *packets, const hl_tally *t) {
    uint64_t known = hl_map_get(packets, t->func->pipeline_id);
    if (!known || t->first_bad_store + 1 < known)
        hl_map_set(packets, t->func->pipeline_id, t->first_bad_store + 1);
}

static overview make_overview(const hl_report *report, const hl_analysis *analysis) {
    overview all = {.nested_weights = hl_alloc(analysis->tallies.count, sizeof *all.nested_weights)};
    const hl_row **added = hl_alloc(analysis->tallies.count, sizeof *added); /* To each Func, last. */
    for (size_t i = 0; i < report->rows.count; i++) {
        const hl_row *row = &report->rows.items[i];
        const hl_tally *tally = analysis->tallies.items[row->func];
        if (has_bad_values(tally))
            keep_earliest(&all.first_bad, tally);
        if (tally->nan_stores)
            keep_earliest(&all.first_nan, tally);
        /* Two runs of different schedules can make a circle. */
        for (const hl_tally *around = tally; around && added[around->func->index] != row; around = around->outer) {
            all.nested_weights[around->func->index] += weight_of(report, row);
            added[around->func->index] = row;
        }
    }
    free(added);
    return all;
}

/* The Funcs after the first only pass its values on. */
static char *nan_rule(const subject *s, double *score) {
    const hl_tally *t = s->tally;
    const hl_map *firsts = t->nan_stores ? &s->all->first_nan : &s->all->first_bad;
    if (!has_bad_values(t) || hl_map_get(firsts, t->func->pipeline_id) != t->first_bad_store + 1)
        return NULL;
    *score = t->nan_stores ? 3 : 2;
    return hl_format("%s stores %s NaN and %s infinite values, the first at (%s), packet %" PRIu64
                     ". They arise here, or in a Func inlined into it. --break nan shows the operands; guard them with "
                     "select() or clamp().",
                     s->name, text_of(s, HL_FIGURE_NAN).text, text_of(s, HL_FIGURE_INF).text,
                     hl_coords_text(t->bad_coords, t->func->dims).text, t->first_bad_store);
}

static char *recompute_rule(const subject *s, double *score) {
    double times = s->figures[HL_FIGURE_RECOMPUTE];
    if (!(times >= 1.5) || s->row->role == HL_ROLE_OUTPUT)
        return NULL;
    *score = s->weight * (1 - 1 / times);
    const char *outer = s->tally->outer ? s->tally->outer->func->name : s->consumer;
    return hl_format("%s computes each element %s times (%s for %s). Keep its values from one iteration to the next "
                     "with store_at() an outer loop of %s, or store_root(); or compute_at() an outer loop, or use "
                     "larger tiles.",
                     s->name, text_of(s, HL_FIGURE_RECOMPUTE).text, hl_count_text(s->tally->in_runs.produced).text,
                     hl_count_text(s->tally->stored).text, outer);
}

static char *inlining_rule(const subject *s, double *score) {
    double loads = s->figures[HL_FIGURE_LOADS_PER_STORE];
    if (!(loads >= 20))
        return NULL;
    *score = s->weight * (1 - 2 / sqrt(loads)); /* What splitting a square stencil in two would save. */
    return hl_format("%s makes %s loads for each store. Unless it is one wide stencil, Funcs inlined into it are "
                     "worked out again for every use: give them compute_root() or compute_at(%s, ...).",
                     s->name, text_of(s, HL_FIGURE_LOADS_PER_STORE).text, s->name);
}

/* A reduction's initial values and a histogram's empty bins are part of the algorithm, so neither of these two rules
 * looks at a Func that reads itself. */
static char *unused_rule(const subject *s, double *score) {
    double share = s->figures[HL_FIGURE_NEVER_LOADED] / s->figures[HL_FIGURE_ELEMENTS];
    /* In a run that is not over, what is still to be read looks unread. */
    bool mostly_ended = 10 * s->tally->in_runs.unfinished_runs <= s->tally->in_runs.runs;
    if (!(share >= 0.25) || !mostly_ended || !s->tally->consumer || s->tally->updates_itself)
        return NULL;
    *score = s->weight * share;
    return hl_format("%s computes %s elements, of which %s are never read (%s). Compute less than the box around "
                     "what is needed: compute_at() an inner loop of %s, or compute_inline().",
                     s->name, text_of(s, HL_FIGURE_ELEMENTS).text, text_of(s, HL_FIGURE_NEVER_LOADED).text,
                     hl_share_text(share).text, s->consumer);
}

static char *redundant_rule(const subject *s, double *score) {
    double share = s->figures[HL_FIGURE_REDUNDANT] / s->figures[HL_FIGURE_STORES];
    if (!(share >= 0.2) || s->tally->updates_itself)
        return NULL;
    *score = s->weight * share;
    return hl_format("%s of the %s stores of %s (%s) write the value that is there already. Narrow an update with "
                     "RDom::where(), or, if a split overlaps at its end, use TailStrategy::GuardWithIf.",
                     text_of(s, HL_FIGURE_REDUNDANT).text, text_of(s, HL_FIGURE_STORES).text, s->name,
                     hl_share_text(share).text);
}

/* A stencil's other loads of an element hit, so the misses are set against the elements too. */
static char *locality_rule(const subject *s, double *score) {
    const hl_tally *t = s->tally;
    double far = s->figures[HL_FIGURE_L3_SHARE] + s->figures[HL_FIGURE_MEMORY_SHARE];
    double misses = far * (double)t->loads;
    if (!(far >= 0.15 || (far > 0 && t->stored && misses >= 0.5 * (double)t->stored)))
        return NULL;
    *score = 0.25 * (s->weight + far * (t->consumer ? nested_weight(s, t->consumer) : 0));
    char *advice = s->row->role == HL_ROLE_STAGE && t->consumer
                       ? hl_format("Compute it nearer its use: compute_at() a strip or tile of %s", s->consumer)
                       : hl_format("Bring its uses together: tile() or reorder() the loops of %s", s->consumer);
    char *message =
        hl_format("%s has %s in use at once, and %s of its loads (about %s) come more than an L2 cache (%s) after the "
                  "element's last touch. %s.",
                  s->name, text_of(s, HL_FIGURE_BYTES_IN_USE).text, hl_share_text(far).text,
                  hl_rounded_text(misses).text, hl_bytes_text((double)s->report->caches.bytes[1]).text, advice);
    free(advice);
    return message;
}

static char *scalar_rule(const subject *s, double *score) {
    double share = (double)s->tally->scalar_stores / s->figures[HL_FIGURE_STORES];
    if (!(share >= 0.5) || (!s->tally->func->dims && !s->tally->updates_itself))
        return NULL;
    *score = s->weight * share * 0.75;
    return hl_format("%s of the stores of %s are scalar. Try vectorize() on its innermost dimension%s.",
                     hl_share_text(share).text, s->name,
                     s->tally->updates_itself ? ", in update() too, after rfactor() if need be" : "");
}

static const char *serial_advice(const hl_tally *t) {
    if (2 * t->lone_task_events >= t->serial_events)
        return "Its parallel loop has one task: split() it finer";
    if (t->updates_itself)
        return "Try parallel() on an outer loop of update() too, after rfactor() if need be";
    if (t->serial_events < t->events)
        return "One of its stages is parallel: give the others parallel() too, through update()";
    return "Try parallel() on an outer loop, in strips of some rows";
}

/* A Func inside another's loops becomes parallel when that one does. */
static char *serial_rule(const subject *s, double *score) {
    double share = s->figures[HL_FIGURE_SERIAL_SHARE];
    if (!(share >= 0.5) || s->tally->outer || (!s->tally->func->dims && !s->tally->updates_itself))
        return NULL;
    *score = nested_weight(s, s->tally) * share * 0.7;
    return hl_format("%s of the events of %s run on one thread. %s.", text_of(s, HL_FIGURE_SERIAL_SHARE).text, s->name,
                     serial_advice(s->tally));
}

static char *uneven_tasks_rule(const subject *s, double *score) {
    double times = 1 + s->tally->uneven_events / s->tally->balanced_events;
    if (!(times >= 1.5) || isnan(s->figures[HL_FIGURE_IMBALANCE]))
        return NULL;
    *score = s->weight * (1 - 1 / times) * (1 - s->figures[HL_FIGURE_SERIAL_SHARE]);
    return hl_format("The largest task of %s has %s times the events of the average one (%s tasks), so threads may "
                     "wait for it. split() the parallel loop finer, or use parallel() on a dimension of even work.",
                     s->name, hl_figure_text(HL_FIGURE_IMBALANCE, times).text, text_of(s, HL_FIGURE_TASKS).text);
}

/* A Func that is computed inside the tasks of another shares that one's fault. */
static char *idle_threads_rule(const subject *s, double *score) {
    const hl_tally *t = s->tally;
    double share = s->figures[HL_FIGURE_IDLE_SHARE];
    if (!(share >= 0.2) || (t->outer && t->outer->idle_events > 0))
        return NULL;
    *score = nested_weight(s, t) * share * (1 - s->figures[HL_FIGURE_SERIAL_SHARE]);
    return hl_format("A parallel loop of %s has %s tasks for %s threads, which are idle for %s of their time. split() "
                     "it finer, into several tasks for each thread.",
                     s->name, hl_count_text(t->idlest_loop.tasks).text, hl_count_text(t->idlest_loop.threads).text,
                     hl_share_text(share).text);
}

static char *imbalance_rule(const subject *s, double *score) {
    char *message = uneven_tasks_rule(s, score);
    return message ? message : idle_threads_rule(s, score);
}

static const struct {
    const char *kind;
    rule *apply;
} rules[] = {
    {"nan", nan_rule},
    {"recompute", recompute_rule},
    {"inlining", inlining_rule},
    {"unused", unused_rule},
    {"redundant_stores", redundant_rule},
    {"locality", locality_rule},
    {"scalar", scalar_rule},
    {"serial", serial_rule},
    {"imbalance", imbalance_rule},
};

static int highest_score_first(const void *a, const void *b) {
    const hl_finding *first = a, *second = b;
    if (first->score != second->score)
        return first->score > second->score ? -1 : 1;
    return first->row != second->row ? (first->row < second->row ? -1 : 1) : strcmp(first->kind, second->kind);
}

static void keep_the_best(hl_report *report) {
    hl_finding *findings = HL_RESERVE(report->findings, 1);
    qsort(findings, report->findings.count, sizeof *findings, highest_score_first);
    size_t kept = 0;
    for (size_t i = 0; i < report->findings.count; i++) {
        size_t alike = 0;
        for (size_t j = 0; j < kept; j++)
            alike += findings[j].kind == findings[i].kind;
        if (kept < MOST_FINDINGS && alike < MOST_OF_A_KIND && findings[i].score >= least_score)
            findings[kept++] = findings[i];
        else
            free(findings[i].message);
    }
    report->findings.count = kept;
}

void hl_report_find(hl_report *report, const hl_analysis *analysis) {
    overview all = make_overview(report, analysis);
    for (size_t i = 0; i < report->rows.count; i++) {
        const hl_row *row = &report->rows.items[i];
        const hl_tally *tally = analysis->tallies.items[row->func];
        const char *consumer = tally->consumer ? tally->consumer->func->name : row->name;
        subject s = {report, &all, row, tally, row->figures, row->name, consumer, weight_of(report, row)};
        for (size_t r = 0; r < HL_COUNT(rules); r++) {
            double score = 0;
            char *message = rules[r].apply(&s, &score);
            if (message)
                HL_PUSH(report->findings, (hl_finding){rules[r].kind, i, score, message});
        }
    }
    keep_the_best(report);
    free(all.nested_weights);
    hl_map_fini(&all.first_nan);
    hl_map_fini(&all.first_bad);
}
