/* The rules that turn figures into advice. A comparison with NaN is false, so an unknown figure gives no finding. */
#include "monitor/report/report.h"
#include "monitor/text/coords.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FINDINGS = 8, MOST_OF_A_KIND = 3 };

/* A finding that could save less than this share of the whole is noise. */
static const double least_score = 0.005;

/* One Func, as a rule sees it. */
typedef struct subject {
    const hl_report *report;
    const hl_analysis *analysis;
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

/* The weight of a Func with all that is computed inside its loops. */
static double nested_weight(const subject *s, const hl_tally *func) {
    double weight = 0;
    for (size_t i = 0; i < s->report->rows.count; i++) {
        const hl_row *row = &s->report->rows.items[i];
        const hl_tally *within = s->analysis->tallies.items[row->func];
        /* Two runs of different schedules can make a circle. */
        for (size_t steps = 0; within && within != func && steps < s->report->rows.count; steps++)
            within = within->outer;
        weight += within == func ? weight_of(s->report, row) : 0;
    }
    return weight;
}

/* A reduction that starts from an infinity, as minimum() and maximum() do, means to. */
static bool has_bad_values(const hl_tally *t) {
    return t->nan_stores || (t->inf_stores && !(t->bad_is_constant && t->updates_itself));
}

/* The Funcs after the first only pass its values on. */
static char *nan_rule(const subject *s, double *score) {
    const hl_tally *t = s->tally;
    if (!has_bad_values(t))
        return NULL;
    for (size_t i = 0; i < s->analysis->tallies.count; i++) {
        const hl_tally *other = s->analysis->tallies.items[i];
        bool earlier =
            other && other->first_bad_store < t->first_bad_store && other->func->pipeline_id == t->func->pipeline_id;
        if (earlier && has_bad_values(other) && (other->nan_stores || !t->nan_stores))
            return NULL;
    }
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
                     s->name, text_of(s, HL_FIGURE_RECOMPUTE).text, hl_count_text(s->tally->produced).text,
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
    bool mostly_ended = 10 * s->analysis->runs_ended >= 9 * s->analysis->runs;
    if (!(share >= 0.25) || !mostly_ended || !s->tally->consumer || s->tally->updates_itself)
        return NULL;
    *score = s->weight * share;
    return hl_format("%s computes %s elements, of which %s are never read (%.0f%%). Compute less than the box around "
                     "what is needed: compute_at() an inner loop of %s, or compute_inline().",
                     s->name, text_of(s, HL_FIGURE_ELEMENTS).text, text_of(s, HL_FIGURE_NEVER_LOADED).text, 100 * share,
                     s->consumer);
}

static char *redundant_rule(const subject *s, double *score) {
    double share = s->figures[HL_FIGURE_REDUNDANT] / s->figures[HL_FIGURE_STORES];
    if (!(share >= 0.2) || s->tally->updates_itself)
        return NULL;
    *score = s->weight * share;
    return hl_format("%s of the %s stores of %s (%.0f%%) write the value that is there already. Narrow an update with "
                     "RDom::where(), or, if a split overlaps at its end, use TailStrategy::GuardWithIf.",
                     text_of(s, HL_FIGURE_REDUNDANT).text, text_of(s, HL_FIGURE_STORES).text, s->name, 100 * share);
}

/* A stencil's other loads of an element hit, so the misses are set against the elements too. */
static char *locality_rule(const subject *s, double *score) {
    const hl_tally *t = s->tally;
    double far = s->figures[HL_FIGURE_L3_SHARE] + s->figures[HL_FIGURE_MEMORY_SHARE];
    double misses = (double)(t->cache_hits[2] + t->cache_hits[3]);
    if (!(far >= 0.15 || (far > 0 && t->stored && misses >= 0.5 * (double)t->stored)))
        return NULL;
    *score = 0.25 * (s->weight + far * (t->consumer ? nested_weight(s, t->consumer) : 0));
    char *advice = s->row->role == HL_ROLE_STAGE && t->consumer
                       ? hl_format("Compute it nearer its use: compute_at() a strip or tile of %s", s->consumer)
                       : hl_format("Bring its uses together: tile() or reorder() the loops of %s", s->consumer);
    char *message = hl_format("%s has %s in use at once, and %.0f%% of its loads come more than an L2 cache (%s) after "
                              "the element's last touch. %s.",
                              s->name, text_of(s, HL_FIGURE_BYTES_IN_USE).text, 100 * far,
                              hl_bytes_text((double)s->report->caches.bytes[1]).text, advice);
    free(advice);
    return message;
}

static char *scalar_rule(const subject *s, double *score) {
    double share = (double)s->tally->scalar_stores / s->figures[HL_FIGURE_STORES];
    if (!(share >= 0.5) || (!s->tally->func->dims && !s->tally->updates_itself))
        return NULL;
    *score = s->weight * share * 0.75;
    return hl_format("%.0f%% of the stores of %s are scalar. Try vectorize() on its innermost dimension%s.",
                     100 * share, s->name,
                     s->tally->updates_itself ? ", in update() too, after rfactor() if need be" : "");
}

/* A Func inside another's loops becomes parallel when that one does. */
static char *serial_rule(const subject *s, double *score) {
    double share = s->figures[HL_FIGURE_SERIAL_SHARE];
    if (!(share >= 0.5) || s->tally->outer || (!s->tally->func->dims && !s->tally->updates_itself))
        return NULL;
    *score = nested_weight(s, s->tally) * share * 0.7;
    const char *advice = s->tally->tasks == s->analysis->runs ? "Its parallel loop has one task: split() it finer"
                         : s->tally->updates_itself
                             ? "Try parallel() on an outer loop of update() too, after rfactor() "
                               "if need be"
                             : "Try parallel() on an outer loop, in strips of some rows";
    return hl_format("%s of the events of %s run on one thread. %s.", text_of(s, HL_FIGURE_SERIAL_SHARE).text, s->name,
                     advice);
}

static char *imbalance_rule(const subject *s, double *score) {
    double imbalance = s->figures[HL_FIGURE_IMBALANCE];
    if (!(imbalance >= 1.5))
        return NULL;
    *score = s->weight * (1 - 1 / imbalance) * (1 - s->figures[HL_FIGURE_SERIAL_SHARE]);
    return hl_format("The largest task of %s has %s times the events of the average one (%s tasks), so threads may "
                     "wait for it. split() the parallel loop finer, or use parallel() on a dimension of even work.",
                     s->name, text_of(s, HL_FIGURE_IMBALANCE).text, text_of(s, HL_FIGURE_TASKS).text);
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
    for (size_t i = 0; i < report->rows.count; i++) {
        const hl_row *row = &report->rows.items[i];
        const hl_tally *tally = analysis->tallies.items[row->func];
        const char *consumer = tally->consumer ? tally->consumer->func->name : row->name;
        subject s = {report, analysis, row, tally, row->figures, row->name, consumer, weight_of(report, row)};
        for (size_t r = 0; r < HL_COUNT(rules); r++) {
            double score = 0;
            char *message = rules[r].apply(&s, &score);
            if (message)
                HL_PUSH(report->findings, (hl_finding){rules[r].kind, i, score, message});
        }
    }
    keep_the_best(report);
}
