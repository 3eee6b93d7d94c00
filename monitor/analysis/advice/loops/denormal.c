/* `denormal`: time lost to denormal floats. The processor's flag tells which runs and tasks had any; that they cost
 * much is told by a loop that is as slow as they would make it on this machine, and that nothing else explains. */
#include "monitor/analysis/advice/loops/subject.h"
#include "monitor/text/text.h"

#include <math.h>

/* Whether it loads from the buffer that it stores to, as a recursive filter does: its steps then wait for each other.
 */
static bool is_chain(const hl_stage_evidence *stage) {
    int stored = -1;
    for (size_t i = 0; i < stage->accesses.count; i++)
        stored = stage->accesses.items[i]->is_store ? stage->accesses.items[i]->buffer : stored;
    for (size_t i = 0; i < stage->accesses.count; i++)
        if (!stage->accesses.items[i]->is_store && stage->accesses.items[i]->buffer == stored)
            return true;
    return false;
}

/* The share of the tasks, or else of the runs, around the subject that had denormal operands. */
static double flagged_share(const hl_loop_subject *subject, const char **what) {
    const hl_evidence *evidence = subject->evidence;
    const hl_timed_pipeline *timed = evidence->timed;
    const hl_place *places = evidence->map->places.items;
    int place = subject->all.place;
    while (place > 0 && !(places[place].kind == HL_STMT_PARALLEL && places[place].func >= 0))
        place = places[place].outer;
    *what = place > 0 ? "tasks" : "runs";
    if (place <= 0)
        return fmin((double)timed->denormal_runs / fmax((double)(timed->runs - timed->traced + timed->repeats), 1), 1);
    double tasks = 0;
    for (size_t i = 0; i < evidence->map->places.count; i++)
        tasks += places[i].func == places[place].func ? (double)evidence->code->tasks[i].tasks : 0;
    const hl_timed_func *func = &timed->funcs.items[evidence->code->funcs[places[place].func]];
    return fmin((double)func->denormal_tasks / fmax(tasks, 1), 1);
}

void hl_check_denormals(hl_advice *advice, const hl_loop_subject *subject) {
    const hl_stage_evidence *all = &subject->all;
    const char *what;
    double flagged = flagged_share(subject, &what);
    if (flagged == 0 || all->time <= 0 || all->is_guessed || all->ops.floats == 0)
        return;
    hl_machine_limits *limits = subject->evidence->limits;
    double delay = hl_limit_denormal_delay(limits, is_chain(subject->hottest));
    double usual = subject->cost * hl_limit_cycle(limits, subject->evidence->workload->vector_bytes);
    double lost = fmin(all->time - usual, all->ops.floats * flagged * delay);
    if (lost < 0.25 * all->time)
        return;
    hl_advice_finding *finding = hl_loop_finding(advice, subject, "denormal", lost / all->time);
    finding->message = hl_format("%s of the %s around %s had denormal floats. They add about %s ns to an instruction "
                                 "on this machine, which could "
                                 "be up to %s of this loop's time. Round tiny values to zero where they arise, as in a "
                                 "recursive filter's tail; or set "
                                 "the processor's flush-to-zero and denormals-are-zero modes in every thread.",
                                 hl_share_text(flagged).text, what, subject->label, hl_brief_number(delay, 2).text,
                                 hl_share_text(lost / all->time).text);
}
