/* `narrow_vectors`: vectors that leave most of each register empty. */
#include "monitor/analysis/advice/loops/draft.h"

#include <math.h>

/* A saving that only `tune` is told of. */
static const double too_little = 0.8 * HL_LEAST_SAVING;

/* The channels are unrolled instead, inside vectors along a longer axis. */
static void offer_longer_axis(hl_advice_finding *finding, const hl_loop_subject *subject, const hl_loop_axis *longer,
                              int lanes) {
    hl_fix fix = {0};
    hl_fix_draft draft;
    hl_draft_begin_subject(&draft, subject, &fix);
    for (int i = 0; (size_t)i < draft.loops.count; i++)
        if (draft.loops.items[i].type == HL_FOR_VECTORIZED)
            hl_draft_set_type(&draft, i, HL_FOR_UNROLLED);
    int loop = hl_draft_find(&draft, longer->name, 0);
    hl_draft_split(&draft, loop, lanes);
    hl_draft_move(&draft, loop, 0);
    hl_draft_set_type(&draft, 0, HL_FOR_VECTORIZED);
    hl_draft_end(&draft);
    hl_finding_offer(finding, subject->evidence, &fix);
}

void hl_check_narrow_vectors(hl_advice *advice, const hl_loop_subject *subject) {
    const hl_loop_axis *axis = hl_axis_of_loop(subject, -1), *best = hl_best_axis(subject, true);
    int natural = hl_evidence_lanes(subject->evidence, subject->element_bytes), lanes = (int)lround(subject->lanes);
    bool is_too_short = axis && axis->extent <= 4 && best && best->cost <= 0.5;
    const hl_loop_axis *along = is_too_short ? best : axis;
    double widest = along ? fmin(natural, exp2(floor(log2(along->extent)))) : natural;
    if (lanes < 2 || 2 * lanes > widest)
        return;
    double unchanged = subject->gathering + subject->striding + hl_share_in_libm(subject);
    hl_advice_finding *finding =
        hl_loop_finding(advice, subject, "narrow_vectors", 0.85 * (1 - lanes / widest) * fmax(1 - unchanged, 0));
    int bytes = lanes * subject->element_bytes;
    /* Half a register, or eight lanes that fill one of SSE or NEON, is a fair choice for code that runs anywhere. So is
     * a whole pixel that does, since wider vectors would have to be shuffled. */
    if (4 * lanes > widest || (bytes >= 16 && (lanes >= 8 || is_too_short)))
        finding->saving = fmin(finding->saving, too_little);
    finding->message =
        hl_format("The vectors of %s have %d lanes of %d bits, so they fill %d of a register's %d bytes.",
                  subject->label, lanes, 8 * subject->element_bytes, bytes, subject->evidence->workload->vector_bytes);
    if (is_too_short) {
        hl_append(&finding->message, " There are no more along %s: unroll that, and vectorize %s.", axis->label,
                  best->label);
        offer_longer_axis(finding, subject, best, (int)widest);
        return;
    }
    hl_append(&finding->message, " Give vectorize %d lanes, or natural_vector_size().", (int)widest);
    for (int factor = 1; axis && factor <= 2; factor++)
        hl_offer_vectors(finding, subject, axis, factor * natural, true);
    if (finding->fixes.count)
        hl_append(&finding->message, " The fix's factor multiplies the lanes that are there.");
}
