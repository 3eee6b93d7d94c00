/* `denormal`: time lost to denormal floats. The processor's flag tells which runs and tasks had any; that they cost
 * much is told by a loop that is as slow as they would make it on this machine, and that nothing else explains. */
#include "monitor/analysis/advice/loops/subject.h"
#include "monitor/text/text.h"

#include <math.h>

/* A slow processor's nanoseconds for each cycle of the cost model, with room for that model's errors. */
static const double slowest_cycle = 1;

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
    double delay = hl_limit_denormal_delay(subject->evidence->limits);
    double lost = fmin(all->time - subject->cost * slowest_cycle, all->ops.floats * flagged * delay);
    if (lost < 0.3 * all->time)
        return;
    hl_advice_finding *finding = hl_loop_finding(advice, subject, "denormal", lost / all->time);
    finding->message =
        hl_format("%s of the %s of %s had denormal floats, each of which costs this machine about %s. Its instructions "
                  "on floats take %s each. Round tiny values to zero where they arise, as a recursive filter's tail "
                  "does; or set the processor's flush-to-zero and denormals-are-zero modes in every thread.",
                  hl_share_text(flagged).text, what, subject->label, hl_duration_text(delay).text,
                  hl_duration_text(all->time / all->ops.floats).text);
}
