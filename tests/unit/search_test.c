/* The search of `tune`, against trials whose times and failures follow from their directives. The functions of
 * trial.h and hl_observe are defined here, so the linker leaves out the real ones. */
#include "monitor/capture/process/signals.h"
#include "monitor/tune/search.h"
#include "tests/unit/support/described.h"
#include "tests/unit/support/test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { OWN_NS = 1000000 };

/* What a directive, as in hl_fix_lines, does to a schedule that has it. */
typedef struct effect {
    const char *line;
    double speedup;
    hl_trial_state failure; /* At the check, or in a later race if `fails_late`. */
    bool fails_late;
} effect;

static struct {
    described pipeline;
    hl_trial_pipeline offered;
    const effect *effects;
    double autoscheduled;            /* Its speed-up. */
    bool has_plan;                   /* Else the schedule counts as partial, which has no plan, and guards its tails. */
    int live, started, interrupt_at; /* Trials. */
} world;

struct hl_trial {
    hl_trial_outcome outcome;
    char *lines;
    int races;
};

size_t hl_trials_width(void) {
    return 2;
}

hl_trial_pipeline *hl_trials_pipeline(hl_trials *trials, size_t index) {
    (void)trials;
    return index ? NULL : &world.offered;
}

hl_trial *hl_trial_start(hl_trial_pipeline *pipeline, const hl_candidate *candidate) {
    (void)pipeline;
    hl_trial *trial = hl_alloc(1, sizeof *trial);
    trial->lines = hl_strdup(candidate->lines ? candidate->lines : "");
    double time = OWN_NS / (candidate->autoscheduler ? world.autoscheduled : 1);
    for (const effect *each = world.effects; each->line; each++)
        time /= strstr(trial->lines, each->line) ? each->speedup : 1;
    trial->outcome = (hl_trial_outcome){HL_TRIAL_COMPILED, .run_ns = (uint64_t)time, .is_exact = true};
    trial->outcome.lines = candidate->autoscheduler ? (char *)"blur_y\t0\tparallel\t-\tvy\n" : NULL;
    world.live++;
    hl_interrupted = hl_interrupted || ++world.started == world.interrupt_at;
    return trial;
}

const hl_trial_outcome *hl_trial_outcome_of(const hl_trial *trial) {
    return &trial->outcome;
}

void hl_trial_free(hl_trial *trial) {
    if (trial)
        free(trial->lines);
    world.live -= trial != NULL;
    free(trial);
}

int hl_trial_await_any(hl_trial *const *trials, size_t count, uint64_t deadline) {
    (void)deadline;
    for (size_t i = 0; i < count; i++)
        if (trials[i])
            return (int)i;
    return -1;
}

static bool survives(hl_trial *trial, bool is_late) {
    for (const effect *each = world.effects; each->line; each++) {
        if (each->failure && each->fails_late == is_late && strstr(trial->lines, each->line)) {
            trial->outcome.state = each->failure;
            trial->outcome.failure = (char *)"on purpose";
        }
    }
    return trial->outcome.state == HL_TRIAL_CHECKED;
}

bool hl_trial_check(hl_trial *trial, const hl_trial *incumbent, uint64_t deadline) {
    (void)incumbent, (void)deadline;
    trial->outcome.state = HL_TRIAL_CHECKED;
    return survives(trial, false);
}

bool hl_trial_race(hl_trial *trial, hl_trial *incumbent, hl_race_effort effort, uint64_t deadline, hl_race *race) {
    (void)effort, (void)deadline;
    double speedup = (double)incumbent->outcome.run_ns / (double)trial->outcome.run_ns;
    *race = (hl_race){trial->outcome.run_ns, incumbent->outcome.run_ns, speedup, speedup, speedup, speedup >= 1.03, 9};
    return (!trial->races++ || survives(trial, true)) && survives(incumbent, true);
}

static hl_fix *add_finding(hl_advice *advice, const char *kind, const char *func) {
    HL_PUSH(*advice, (hl_advice_finding){
                         .kind = kind, .func = hl_strdup(func), .message = hl_format("Too %s.", kind), .score = 0.5});
    hl_advice_finding *finding = &advice->items[advice->count - 1];
    HL_PUSH(finding->fixes, (hl_fix){0});
    return finding->fixes.items;
}

/* Each finding shows only once the one before has been mended. */
hl_observation *hl_observe(hl_search *search, hl_trial *trial, hl_error *error) {
    (void)search, (void)error;
    static hl_timed_pipeline timed;
    static const hl_workload workload = {.vector_bytes = 32, .vector_registers = 16};
    static double shares[] = {0.5, 0.5, 0.5, 0.5};
    timed.arguments = world.pipeline.arguments;
    world.pipeline.schedule->is_partial = !world.has_plan;
    hl_observation *seen = hl_alloc(1, sizeof *seen);
    seen->evidence = (hl_evidence){.timed = &timed,
                                   .schedule = world.pipeline.schedule,
                                   .workload = &workload,
                                   .func_shares = shares,
                                   .processors = 4};
    if (!strstr(trial->lines, "vectorize")) {
        hl_fix_add(add_finding(&seen->advice, "scalar", "blur_y"), "blur_y", 0, "vectorize(x, 8)");
    } else if (!strstr(trial->lines, "parallel")) {
        hl_fix_add(add_finding(&seen->advice, "unroll", "blur_y"), "blur_y", 0, "unroll(y, 2)");
        hl_fix_add(add_finding(&seen->advice, "serial", "blur_y"), "blur_y", 0, "parallel(y)");
    } else {
        add_finding(&seen->advice, "recompute", "blur_x");
        seen->advice.items[0].fixes.count = 0;
    }
    return seen;
}

void hl_observation_free(hl_observation *observation) {
    if (observation)
        hl_advice_fini(&observation->advice);
    free(observation);
}

static hl_tuning tuning;

static const hl_tuned *tune(const effect *effects) {
    world.effects = effects;
    hl_tune(&tuning, NULL, 600, NULL);
    assert_int_equal(tuning.count, 1);
    assert_int_equal(world.live, 0);
    return tuning.items;
}

static int set_up(void **state) {
    (void)state;
    static char *autoschedulers[] = {(char *)"Rival"};
    memset(&world, 0, sizeof world);
    world.offered = (hl_trial_pipeline){(char *)"blur_y", 1, OWN_NS, .autoschedulers = {autoschedulers, 1, 1}};
    world.autoscheduled = 2;
    hl_interrupted = false;
    described_init(&world.pipeline, FIXTURES "/plans/blur.funcs", "src 2050 2050; blur_y 2048 2048");
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    hl_tuning_fini(&tuning);
    described_fini(&world.pipeline);
    return 0;
}

static size_t count_outcome(const hl_tuned *tuned, const char *outcome) {
    size_t count = 0;
    for (size_t i = 0; i < tuned->steps.count; i++)
        count += strcmp(tuned->steps.items[i].outcome, outcome) == 0;
    return count;
}

static void expect_kept(const hl_tuned *tuned, size_t index, const char *kind, const char *fix, double speedup) {
    const hl_tuned_step *step = &tuned->steps.items[index];
    assert_true(step->kept);
    assert_string_equal(step->kind, kind);
    assert_string_equal(step->fix, fix);
    assert_true(fabs(step->speedup - speedup) < 0.001);
}

static char *text_of_tuning(void) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    hl_tuning_print(&tuning, out);
    fclose(out);
    return text;
}

static void findings_are_followed_and_their_factors_varied(void **state) {
    (void)state;
    const hl_tuned *tuned = tune((effect[]){{"vectorize", .speedup = 4},
                                            {"\tn16", .speedup = 1.25},
                                            {"parallel", .speedup = 2},
                                            {"unroll", .speedup = 0.4},
                                            {0}});
    assert_int_equal(tuned->before_ns, OWN_NS);
    assert_int_equal(tuned->after_ns, OWN_NS / 10);
    assert_int_equal(count_outcome(tuned, "kept"), 2);
    expect_kept(tuned, 0, "scalar", "blur_y.vectorize(x, 16, TailStrategy::GuardWithIf)", 5);
    expect_kept(tuned, 1, "serial", "blur_y.parallel(y)", 2);
    assert_string_equal(tuned->python, "blur_y.vectorize(x, 16, hl.TailStrategy.GuardWithIf).parallel(y)\n");
    assert_true(count_outcome(tuned, "no_gain") >= 2 && count_outcome(tuned, "superseded") >= 1);
    assert_false(tuned->is_cut_short);
    char *text = text_of_tuning();
    assert_non_null(strstr(text, "blur_y: from 1.00 ms to 100 µs, 10x as fast"));
    assert_non_null(strstr(text, "Rival takes 500 µs, 5x as long"));
    assert_non_null(strstr(text, "notes      recompute: Too recompute."));
    assert_null(strstr(text, "The autoscheduler"));
    free(text);
}

static void a_plan_wins_where_it_is_faster_and_each_step_has_its_own_gain(void **state) {
    (void)state;
    world.has_plan = true;
    const hl_tuned *tuned = tune((effect[]){
        {"blur_y\t0\tvectorize", .speedup = 4}, {"store_at", .speedup = 2}, {"vyo\tvy\tn128", .speedup = 1.25}, {0}});
    assert_int_equal(tuned->after_ns, OWN_NS / 10);
    expect_kept(tuned, 0, "serial", "blur_y.vectorize(x, 16).split(y, yo, y, 128).parallel(yo)", 5);
    expect_kept(tuned, 1, "locality", "blur_x.store_at(blur_y, yo).compute_at(blur_y, y).vectorize(x, 16)", 2);
    assert_int_equal(count_outcome(tuned, "kept"), 2);
}

static void a_step_that_pays_only_with_the_next_is_told_with_it(void **state) {
    (void)state;
    world.has_plan = true;
    const hl_tuned *tuned = tune((effect[]){{"parallel", .speedup = 0.5}, {"store_at", .speedup = 8}, {0}});
    assert_int_equal(count_outcome(tuned, "kept"), 1);
    assert_non_null(strstr(tuned->steps.items[0].fix, "blur_y.vectorize"));
    assert_non_null(strstr(tuned->steps.items[0].fix, "blur_x.store_at"));
    assert_true(tuned->steps.items[0].speedup >= 4);
}

static void a_candidate_that_fails_is_dropped_however_fast(void **state) {
    static const char *const words[] = {"rejected", "run_error", "crashed", "timed_out", "disagrees"};
    for (size_t i = 0; i < 2 * HL_COUNT(words); i++) {
        hl_trial_state failure = (hl_trial_state)(HL_TRIAL_REJECTED + i / 2);
        const hl_tuned *tuned = tune((effect[]){{"vectorize", .speedup = 4}, {"parallel", 100, failure, i % 2}, {0}});
        assert_null(strstr(tuned->python, "parallel"));
        assert_true(count_outcome(tuned, words[i / 2]) >= 1);
        assert_int_equal(tuned->after_ns, OWN_NS / 4);
        tear_down(state);
        set_up(state);
    }
}

static void with_no_gain_nothing_is_kept_and_a_faster_autoscheduler_is_offered(void **state) {
    (void)state;
    world.has_plan = true;
    const hl_tuned *tuned = tune((effect[]){{"vectorize", .speedup = 1.01}, {0}});
    assert_int_equal(tuned->after_ns, tuned->before_ns);
    assert_string_equal(tuned->python, "");
    assert_int_equal(count_outcome(tuned, "no_gain"), tuned->steps.count);
    assert_true(tuned->yardsticks.items[0].wins);
    char *text = text_of_tuning();
    assert_non_null(strstr(text, "nothing that was tried is faster\n"));
    assert_non_null(strstr(text, "The autoscheduler Rival is faster, at 500 µs"));
    assert_non_null(strstr(text, "own schedule\nblur_y.parallel(y)\n"));
    free(text);
}

static void an_interruption_keeps_the_best_so_far(void **state) {
    (void)state;
    world.interrupt_at = 3;
    const hl_tuned *tuned = tune((effect[]){{"vectorize", .speedup = 4}, {"parallel", .speedup = 2}, {0}});
    assert_string_equal(tuned->python, "blur_y.vectorize(x, 8, hl.TailStrategy.GuardWithIf)\n");
    assert_true(tuned->is_cut_short);
    assert_string_equal(tuned->yardsticks.items[0].failure, "the search was interrupted");
}

static void no_gain_from_a_search_cut_short_is_no_verdict(void **state) {
    (void)state;
    world.interrupt_at = 1;
    tune((effect[]){{"vectorize", .speedup = 1.01}, {0}});
    char *text = text_of_tuning();
    assert_non_null(strstr(text, "is faster, but the search had too little time"));
    free(text);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(findings_are_followed_and_their_factors_varied),
        TEST(a_plan_wins_where_it_is_faster_and_each_step_has_its_own_gain),
        TEST(a_step_that_pays_only_with_the_next_is_told_with_it),
        TEST(a_candidate_that_fails_is_dropped_however_fast),
        TEST(with_no_gain_nothing_is_kept_and_a_faster_autoscheduler_is_offered),
        TEST(an_interruption_keeps_the_best_so_far),
        TEST(no_gain_from_a_search_cut_short_is_no_verdict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
