/* How trials are judged: their outputs, their rounds, and the messages that carry those. */
#include "monitor/tune/trial/agree.h"
#include "monitor/tune/trial/rounds.h"
#include "proto/ring/trial.h"
#include "tests/unit/support/test.h"

#include <math.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static const hl_type F32 = {HL_FLOAT, 32}, F64 = {HL_FLOAT, 64}, I8 = {HL_INT, 8};
static const hl_leeway PLAIN = {0}, REASSOCIATED = {.reassociates = true}, FROM_FLOATS = {.uses_floats = true};
static hl_agreement agreement;
static hl_error error;

static bool agree(hl_type type, size_t count, const void *right, const void *got, hl_leeway leeway) {
    hl_trial_output reference = {type, count, (char *)right}, output = {type, count, (char *)got};
    return hl_outputs_agree(&(hl_trial_outputs){&reference, 1, 1}, &(hl_trial_outputs){&output, 1, 1}, leeway,
                            &agreement, &error);
}

static void floats_agree_within_a_tolerance_that_reassociation_widens(void **state) {
    (void)state;
    const float right[] = {1000, 0, -1000, NAN};
    assert_true(agree(F32, 4, right, right, PLAIN) && agreement.is_exact);
    assert_true(agree(F32, 4, right, (float[]){1000.05F, 0.01F, -1000, -NAN}, PLAIN) && !agreement.is_exact);
    assert_true(fabs(agreement.error - 5e-5) < 1e-6 && agreement.tolerance == 1e-4);
    assert_false(agree(F32, 4, right, (float[]){1000, 0, -1001, NAN}, PLAIN));
    assert_string_equal(error.message, "its output differs: element 2 is -1001, and not -1000");
    assert_true(agree(F32, 4, right, (float[]){1000, 0, -1001, NAN}, REASSOCIATED));
    assert_false(agree(F32, 4, right, (float[]){1000, 0, -1100, NAN}, REASSOCIATED));
    assert_false(agree(F64, 1, (double[]){1}, (double[]){1.000001}, REASSOCIATED));
}

static void what_is_not_finite_must_be_the_same(void **state) {
    (void)state;
    assert_false(agree(F32, 2, (float[]){1, 2}, (float[]){1, NAN}, REASSOCIATED));
    assert_false(agree(F32, 2, (float[]){1, NAN}, (float[]){1, 2}, REASSOCIATED));
    assert_false(agree(F32, 2, (float[]){1, INFINITY}, (float[]){1, -INFINITY}, REASSOCIATED));
    assert_false(agree(F32, 2, (float[]){1, INFINITY}, (float[]){2, INFINITY}, REASSOCIATED));
    assert_false(agree(F32, 2, (float[]){0, 0}, (float[]){0, 1e-20F}, REASSOCIATED));
    assert_true(agree(F32, 2, (float[]){0, 0}, (float[]){0, -0.0F}, PLAIN));
}

static void few_integers_may_be_off_by_one_and_only_after_floats(void **state) {
    (void)state;
    int8_t right[200] = {0, 127}, got[200] = {-1, 127, 1};
    assert_false(agree(I8, 200, right, got, PLAIN));
    assert_true(agree(I8, 200, right, got, FROM_FLOATS) && agreement.off_by_one == 2);
    got[3] = 1;
    assert_false(agree(I8, 200, right, got, FROM_FLOATS));
    assert_false(agree(I8, 200, right, (int8_t[200]){2, 127}, FROM_FLOATS));
    assert_false(agree(I8, 200, right, (int8_t[200]){0, -128}, FROM_FLOATS));
}

static double uniform(void) {
    static uint64_t seed = 1;
    return (double)(test_random(&seed) >> 11) / (double)(UINT64_C(1) << 53);
}

/* A little noise in every turn, and now and then much more. */
static double noisy(double time) {
    return time * (1 + 0.06 * uniform()) * (uniform() < 0.1 ? 1 + uniform() : 1);
}

/* As hl_trial_race does for short runs, on a machine whose speed changes from round to round. */
static hl_race simulate(double speedup, hl_race_effort effort) {
    hl_race_rounds rounds = {0};
    hl_race race;
    do {
        double time = 1e6 * (1 + uniform());
        rounds.trial[rounds.count] = noisy(time / speedup);
        rounds.incumbent[rounds.count++] = noisy(time);
    } while (!hl_rounds_judge(&rounds, effort, &race) || rounds.count < 3);
    return race;
}

static unsigned wins_of_1000(double speedup) {
    unsigned wins = 0;
    for (int i = 0; i < 1000; i++)
        wins += simulate(speedup, HL_RACE_QUICK).wins;
    return wins;
}

static void noise_seldom_wins_and_a_real_gain_seldom_loses(void **state) {
    (void)state;
    assert_in_range(wins_of_1000(0.9), 0, 10);
    assert_in_range(wins_of_1000(1), 0, 30);
    assert_in_range(wins_of_1000(1.1), 930, 1000);
    assert_in_range(wins_of_1000(2), 995, 1000);
}

static void a_clear_race_takes_one_round_and_a_thorough_one_is_precise(void **state) {
    (void)state;
    hl_race race;
    assert_true(hl_rounds_judge(&(hl_race_rounds){1, {100}, {200}}, HL_RACE_QUICK, &race) && race.wins);
    assert_true(hl_rounds_judge(&(hl_race_rounds){1, {200}, {100}}, HL_RACE_QUICK, &race) && !race.wins);
    assert_false(hl_rounds_judge(&(hl_race_rounds){1, {100}, {120}}, HL_RACE_QUICK, &race) || race.wins);
    assert_false(hl_rounds_judge(&(hl_race_rounds){1, {100}, {200}}, HL_RACE_THOROUGH, &race));
    unsigned covered = 0;
    for (int i = 0; i < 200; i++) {
        race = simulate(1.5, HL_RACE_THOROUGH);
        covered += race.low < 1.5 && 1.5 < race.high && race.high < 1.1 * race.low;
    }
    assert_in_range(covered, 180, 200);
}

static void a_large_gain_wins_even_if_most_rounds_are_disturbed(void **state) {
    (void)state;
    hl_race_rounds rounds = {.count = 14};
    for (unsigned i = 0; i < rounds.count; i++) {
        rounds.trial[i] = i % 3 == 1 ? 400 : 100;
        rounds.incumbent[i] = i % 3 == 2 ? 600 : 150;
    }
    hl_race race;
    assert_true(hl_rounds_judge(&rounds, HL_RACE_QUICK, &race) && race.low < 1 && race.wins);
    rounds.incumbent[0] = 100;
    assert_true(hl_rounds_judge(&rounds, HL_RACE_QUICK, &race) && !race.wins);
}

static void a_message_carries_bytes_and_a_descriptor_and_a_cut_one_is_none(void **state) {
    (void)state;
    int ends[2], pipe_ends[2], passed = -1;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) | pipe(pipe_ends), 0);
    hl_trial_message sent = {HL_MESSAGE_FORK, {1, 2, 3}, 3}, got;
    char *bytes, letter = 0;
    assert_true(hl_trial_send(ends[0], sent, "abcdef", pipe_ends[1]));
    assert_true(hl_trial_receive(ends[1], &got, &bytes, &passed));
    assert_memory_equal(&got, &sent, sizeof got);
    assert_string_equal(bytes, "abc");
    free(bytes);
    assert_true(write(passed, "p", 1) == 1 && read(pipe_ends[0], &letter, 1) == 1 && letter == 'p');
    assert_int_equal(write(ends[0], &sent, sizeof sent), sizeof sent);
    close(ends[0]);
    assert_false(hl_trial_receive(ends[1], &got, &bytes, NULL) || bytes);
    assert_false(hl_trial_send_text(ends[1], sent, "to nobody"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_agree_within_a_tolerance_that_reassociation_widens),
        cmocka_unit_test(what_is_not_finite_must_be_the_same),
        cmocka_unit_test(few_integers_may_be_off_by_one_and_only_after_floats),
        cmocka_unit_test(noise_seldom_wins_and_a_real_gain_seldom_loses),
        cmocka_unit_test(a_clear_race_takes_one_round_and_a_thorough_one_is_precise),
        cmocka_unit_test(a_large_gain_wins_even_if_most_rounds_are_disturbed),
        cmocka_unit_test(a_message_carries_bytes_and_a_descriptor_and_a_cut_one_is_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
