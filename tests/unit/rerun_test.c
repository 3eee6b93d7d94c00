/* The parts of --watch that need no program. */
#include "monitor/rerun/errors.h"
#include "monitor/rerun/outputs.h"
#include "monitor/rerun/standing.h"
#include "monitor/text/line_diff.h"
#include "proto/ring/outputs.h"
#include "tests/unit/support/test.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void assert_marks(const char *a, const char *b, const char *marks) {
    char letters[2][16][2] = {0}, *lines[2][16], found[32] = "";
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; (letters[side][i][0] = (side ? b : a)[i]); i++)
            lines[side][i] = letters[side][i];
    hl_line_diff diff = hl_diff_lines(lines[0], strlen(a), lines[1], strlen(b));
    for (size_t i = 0; i < diff.count; i++)
        found[i] = diff.items[i].mark;
    free(diff.items);
    assert_string_equal(found, marks);
}

static void lines_that_stay_are_not_marked(void **state) {
    (void)state;
    assert_marks("", "", "");
    assert_marks("abc", "abc", "   ");
    assert_marks("", "ab", "++");
    assert_marks("aa", "a", " -");
    assert_marks("abcde", "axcez", " -+ - +");
    assert_marks("abcd", "bcda", "-   +");
}

static hl_version timed(unsigned number, double time, hl_output_verdict output) {
    hl_run_spread spread = {time, time * 0.98, time * 0.99, time * 1.01, time * 1.1};
    return (hl_version){
        .number = number, .output = output, .measured = {.time = time, .spread = spread, .timed_runs = 50}};
}

static void the_best_is_the_fastest_that_agrees_and_a_small_gain_is_noise(void **state) {
    (void)state;
    char error[] = "no";
    hl_version first = timed(1, 1000, HL_OUTPUT_FIRST), alike = timed(2, 980, HL_OUTPUT_CLOSE);
    hl_version failed = {.number = 3, .error = error}, wrong = timed(4, 490, HL_OUTPUT_DIFFERS);
    hl_versions versions = {.all = {(hl_version *[]){&first, &alike, &failed, &wrong}, 4, 4}};
    assert_ptr_equal(hl_versions_best(&versions), &alike);
    assert_ptr_equal(hl_versions_previous(&versions, 4), &alike);
    assert_string_equal(hl_standing_against(&alike, &first).text.text, "within noise");
    assert_string_equal(hl_standing_against(&alike, &alike).text.text, "best");
    assert_string_equal(hl_standing_against(&wrong, &alike).text.text, "2.00x faster");
    assert_string_equal(hl_standing_against(&alike, &wrong).text.text, "2.00x slower");
    assert_string_equal(hl_standing_against(&failed, &alike).text.text, "");
}

static void add_output(const char *path, const char *name, float value, uint64_t saved, size_t written) {
    hl_saved_output about = {.type = {HL_FLOAT, 32}, .count = 1, .saved = saved};
    snprintf(about.name, sizeof about.name, "%s", name);
    FILE *file = fopen(path, "ae");
    assert_non_null(file);
    fwrite(&about, sizeof about, 1, file);
    fwrite(&value, sizeof value, written, file);
    fclose(file);
}

static void outputs_are_paired_by_name_and_may_round_differently(void **state) {
    (void)state;
    static const struct {
        float value;
        uint64_t saved;
        size_t written;
        hl_output_verdict verdict;
    } cases[] = {{1, 1, 1, HL_OUTPUT_SAME},
                 {1.000001F, 1, 1, HL_OUTPUT_CLOSE},
                 {1.01F, 1, 1, HL_OUTPUT_DIFFERS},
                 {1, 0, 0, HL_OUTPUT_UNKNOWN},
                 {1, 1, 0, HL_OUTPUT_UNKNOWN}};
    char folder[] = "/tmp/hlive-rerun-XXXXXX";
    assert_non_null(mkdtemp(folder));
    char *first = hl_format("%s/first", folder), *own = hl_format("%s/" HL_OUTPUTS_FILE, folder);
    add_output(first, "one", 1, 1, 1);
    add_output(first, "two", 2, 1, 1);
    for (size_t i = 0; i < HL_COUNT(cases); i++) {
        unlink(own);
        add_output(own, "two", 2, 1, 1);
        add_output(own, "one", cases[i].value, cases[i].saved, cases[i].written);
        hl_version version = {.folder = hl_strdup(folder)};
        hl_judge_outputs(&version, first, 1 << 20);
        assert_int_equal(version.output, cases[i].verdict);
        assert_int_equal(version.output_note == NULL, cases[i].verdict == HL_OUTPUT_SAME);
        hl_version_fini(&version);
    }
    hl_remove_tree(folder);
    free(first);
    free(own);
}

static void the_line_that_names_an_error_is_found(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"In file a.h:\na.h:1: error: one\na.h:2: error: two\nhlive: c++ exited\n", "a.h:1: error: one"},
        {"Traceback:\n  File \"a.py\"\n    raise ValueError(\"error: x\")\nValueError: x\nhlive: it exited\n",
         "ValueError: x"},
        {"halide.HalideError: Error:\n  no such loop\n", "halide.HalideError: Error: no such loop"},
        {"max error: 0.1\nhlive: the program was killed by SIGSEGV in\n  blur\n",
         "the program was killed by SIGSEGV in"},
        {"hlive: no such generator\nblur\nhlive: see 'hlive gen --help'\n", "no such generator"},
        {"", ""},
    };
    for (size_t i = 0; i < HL_COUNT(cases); i++) {
        char *headline, *excerpt;
        hl_find_error(cases[i][0], &headline, &excerpt);
        assert_string_equal(headline, cases[i][1]);
        assert_string_equal(excerpt, cases[i][0]);
        free(headline);
        free(excerpt);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_that_stay_are_not_marked),
        cmocka_unit_test(the_best_is_the_fastest_that_agrees_and_a_small_gain_is_noise),
        cmocka_unit_test(outputs_are_paired_by_name_and_may_round_differently),
        cmocka_unit_test(the_line_that_names_an_error_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
