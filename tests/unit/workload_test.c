/* Trip counts, strides and operations, from statements written as Halide prints them. */
#include "monitor/pipeline/workload/workload.h"
#include "tests/unit/support/test.h"

#include <math.h>
#include <stdlib.h>

static hl_stmt stmt;
static hl_workload work;

/* A scalar k of 5; floats of 100 by 40 in rows of 128; and an output of as many bytes that starts at (10, 0). */
static hl_call_argument given[] = {
    {"k", {.value = 5, .type_bits = 32}, false},
    {"src",
     {.role = HL_ARGUMENT_INPUT,
      .type_code = HL_FLOAT,
      .type_bits = 32,
      .dim_count = 2,
      .dims = {{0, 100, 1}, {0, 40, 128}}},
     false},
    {"out$7",
     {.role = HL_ARGUMENT_OUTPUT,
      .type_code = HL_UINT,
      .type_bits = 8,
      .dim_count = 2,
      .dims = {{10, 100, 1}, {0, 40, 100}}},
     false},
};

static int forget(void **state) {
    (void)state;
    hl_workload_fini(&work);
    hl_stmt_fini(&stmt);
    work = (hl_workload){0};
    return 0;
}

static int line_of(const char *text) {
    for (int i = 0; (size_t)i < stmt.lines.count; i++)
        if (strstr(stmt.lines.items[i].text, text))
            return i;
    fail_msg("no line has %s", text);
    return -1;
}

static void read_with(size_t argument_count, const char *tasks, const char *body) {
    forget(NULL);
    char *text = hl_format("module name=p, target=x86-64-linux-avx-avx2\n%s"
                           "external_plus_metadata func p (k, src, out) {\n"
                           "let w = _halide_buffer_get_extent((struct halide_buffer_t *)out.buffer, 0)\n"
                           "let h = _halide_buffer_get_extent((halide_buffer_t *)out.buffer, 1)\n"
                           "let left = _halide_buffer_get_min((halide_buffer_t *)out.buffer, 0)\n"
                           "let unit = _halide_buffer_get_stride((halide_buffer_t *)src.buffer, 0)\n"
                           "let row = _halide_buffer_get_stride((halide_buffer_t *)src.buffer, 1)\n"
                           "if (!(uint1)_halide_buffer_is_bounds_query((halide_buffer_t *)out.buffer)) {\n"
                           "assert(out.type == (uint32)67585, halide_error_bad_type(\"Output buffer out\"))\n"
                           "produce out {\n%s}\n}\n}\n",
                           tasks, body);
    hl_error error;
    assert_true(hl_stmt_parse(&stmt, text, strlen(text), &error));
    hl_workload_init(&work, &stmt, line_of("func p ("), &(hl_call_arguments){given, argument_count, 0});
    free(text);
}

static void read_body(const char *body) {
    read_with(HL_COUNT(given), "", body);
}

static const hl_work_line *line(const char *text) {
    return &work.lines.items[line_of(text)];
}

static const hl_work_access *access_of(const char *buffer, int nth) {
    for (size_t i = 0; i < work.accesses.count; i++)
        if (!strcmp(work.buffers.items[work.accesses.items[i].buffer].name, buffer) && !nth--)
            return &work.accesses.items[i];
    fail_msg("no such access of %s", buffer);
    return NULL;
}

#define assert_number(actual, expected) assert_int_equal(llround(1000.0 * (actual)), llround(1000.0 * (expected)))
#define assert_step(step, how, by) (assert_int_equal((step).movement, how), assert_number((step).stride, by))

static void counts_come_from_the_real_arguments(void **state) {
    (void)state;
    read_body("for (out.s0.y, 0, h) {\n"
              " for (out.s0.x, left, (w + 7)/8) {\n"
              "  let t0 = min((out.s0.x - left)*8, w + -8)\n"
              "  let t1 = src[ramp((out.s0.y*row) + t0, 1, 8) aligned(8, 0)]\n"
              "  out[ramp((out.s0.y*w) + t0, 1, 8)] = uint8x8((t1*t1) + (float32x8)sin_f32(x8(1.000000e-07f)))\n"
              " }\n}\n");
    assert_number(line("for (out.s0.x")->executions, 40);
    assert_number(line("for (out.s0.x")->trips, 40 * 13);
    const hl_work_line *store = line("out[");
    assert_false(store->is_guessed);
    assert_int_equal(store->loop, line_of("for (out.s0.x"));
    assert_int_equal(store->production, line_of("produce out"));
    assert_number(store->ops.count, 520 * 8 * 4);
    assert_number(store->ops.instructions, 520 * 4);
    assert_number(store->ops.calls, 520 * 8);
    assert_number(line("let t0")->ops.count, 0);
    const hl_work_access *load = access_of("src", 0);
    assert_true(load->lanes == 8 && load->has_constant_stride && !load->is_store);
    assert_step(load->across_lanes, HL_MOVES_EVENLY, 1);
    assert_step(load->steps[0], HL_MOVES_EVENLY, 8);
    assert_step(load->steps[1], HL_MOVES_EVENLY, 128);
    assert_int_equal(load->loops[2], -1);
    assert_number(work.buffers.items[access_of("out", 0)->buffer].bytes, 4000);
    assert_true(work.vector_bytes == 32 && work.vector_registers == 16);
}

static void without_arguments_counts_are_guesses(void **state) {
    (void)state;
    read_with(
        0, "",
        "for (out.s0.y, 0, h) {\n out[out.s0.y*row] = (uint8)0\n}\nfor (out.s1.r, 0, 3) {\n out[1] = (uint8)1\n}\n");
    assert_true(line("out[out")->is_guessed);
    assert_false(line("out[1]")->is_guessed);
    assert_step(access_of("out", 0)->steps[0], HL_MOVES_EVENLY, 1024);
    assert_int_equal(work.buffers.items[access_of("out", 0)->buffer].element_bytes, 1);
}

static void an_argument_that_varies_makes_guesses(void **state) {
    (void)state;
    given[0].varies = true;
    read_body("for (out.s0.y, 0, h) {\n out[0] = (uint8)0\n for (out.s1.r, 0, k) {\n  out[1] = (uint8)1\n }\n}\n");
    given[0].varies = false;
    assert_true(!line("out[0]")->is_guessed && line("out[1]")->is_guessed);
}

static void gathers_have_their_causes(void **state) {
    (void)state;
    read_body("allocate table[int32 * 256]\n"
              "for (out.s0.x, 0, 10) {\n"
              " let t0 = ramp(out.s0.x*8, 1, 8)\n"
              " let t1 = src[max(min(t0, x8(w + -1)), x8(0))] + src[int32x8((uint32x8)abs(t0 - x8(3)))]\n"
              " let t2 = src[table[t0]*x8(2)] + (src[ramp(0, unit, 8)] + src[(t0*x8(row)) + x8(1)])\n"
              " out[t0] = uint8x8((t1 + t2) + (src[int32x8(float32x8(t0)*x8(0.500000f))] if (t0 < x8(w))))\n"
              "}\n");
    assert_step(access_of("src", 0)->across_lanes, HL_MOVES_CLAMPED, 1);
    assert_string_equal(access_of("src", 0)->cause, "a clamp");
    assert_step(access_of("src", 1)->across_lanes, HL_MOVES_OTHERWISE, 1);
    assert_string_equal(access_of("src", 1)->cause, "abs");
    assert_int_equal(access_of("src", 2)->across_lanes.movement, HL_MOVES_WITH_DATA);
    assert_int_equal(access_of("src", 2)->steps[0].movement, HL_MOVES_WITH_DATA);
    assert_int_equal(access_of("src", 2)->index_buffer, access_of("table", 0)->buffer);
    assert_step(access_of("src", 3)->across_lanes, HL_MOVES_EVENLY, 1);
    assert_false(access_of("src", 3)->has_constant_stride);
    assert_step(access_of("src", 4)->across_lanes, HL_MOVES_EVENLY, 128);
    assert_string_equal(access_of("src", 5)->cause, "rounding");
    assert_true(access_of("src", 5)->is_predicated);
}

static void tasks_run_where_they_are_launched(void **state) {
    (void)state;
    read_with(
        HL_COUNT(given),
        "internal func p_par_for_out_s0_y (__user_context, out.s0.y, closure_arg) {\n"
        "let w = load_typed_struct_member((void *)closure_arg, closure_prototype, 1)\n"
        "allocate f[float32 * (w * (k + 1) + 3)] in Stack\n"
        "for (out.s0.x, 0, w) {\n out[(out.s0.y*w) + out.s0.x] = uint8(f[out.s0.x/2])\n}\n}\n"
        "internal func p_fork (__user_context, first, count, closure_arg, parent) {\n"
        "for (out.s1.y, first, count) {\n out[out.s1.y] = (uint8)7\n}\n}\n",
        "let closure_result = halide_do_par_for((halide_task_t)::p_par_for_out_s0_y, 0, h, (uint8_t "
        "*)(parallel_closure))\n"
        "let other = halide_do_parallel_tasks(1, (void *)make_struct((void *)::p_fork, (uint8_t *)(c), \"a \\\" b\", "
        "reinterpret<(void *)>((uint64)0), 0, 2, h + -2, 0, (uint1)0), (void *)reinterpret((uint64)0))\n");
    assert_number(line("func p_par_for")->trips, 40);
    assert_number(line("out[(")->executions, 4000);
    assert_step(access_of("out", 0)->steps[1], HL_MOVES_EVENLY, 100);
    assert_step(access_of("f", 0)->steps[0], HL_MOVES_OTHERWISE, 0.5);
    const hl_work_buffer *f = &work.buffers.items[access_of("f", 0)->buffer];
    assert_number(f->bytes, 4 * 100 * 6);
    assert_number(f->allocations, 40);
    assert_int_equal(f->extents[1], 6);
    assert_number(line("(uint8)7")->executions, 38);
}

static void branches_and_uneven_loops_are_followed(void **state) {
    (void)state;
    read_body("for (out.s0.y, 0, 100000) {\n"
              " for (f.s0.y, 0, select(0 < out.s0.y, 1, 100001)) {\n  out[1] = (uint8)1\n }\n"
              " if ((out.s0.y % 2) == 0) {\n  out[2] = (uint8)2\n"
              " } else if (src[out.s0.y] < 0.000000f) {\n  out[3] = (uint8)3\n } else {\n  out[4] = (uint8)4\n }\n"
              "}\n");
    assert_number(line("out[1]")->executions, 200000);
    assert_in_range(line("out[2]")->executions, 35000, 65000);
    assert_number(line("out[2]")->executions + line("out[3]")->executions + line("out[4]")->executions, 100000);
    assert_true(!line("out[2]")->is_guessed && line("out[3]")->is_guessed && line("out[4]")->is_guessed);
}

static void updates_and_selects_on_counters_are_marked(void **state) {
    (void)state;
    read_body("for (out.s1.c, 0, 3) {\n for (out.s1.r, 0, k) {\n"
              "  out[out.s1.c + 1] =\n   let t0 = out[out.s1.c] in\n   let t1 = select(out.s1.c == 0, t0, t0*t0) in\n"
              "   out[out.s1.c + 1] + t1\n }\n}\n");
    assert_false(access_of("out", 1)->reads_own_store);
    assert_true(access_of("out", 2)->reads_own_store);
    assert_step(access_of("out", 2)->steps[0], HL_MOVES_NOT, 0);
    assert_number(line("for (out.s1.c")->selections, 15);
    assert_number(line("for (out.s1.r")->selections, 0);
    assert_true(line("for (out.s1.c")->has_constant_extent && !line("for (out.s1.r")->has_constant_extent);
    assert_number(line("] =")->ops.count, 15 * 3);
}

static void halide_22_gives_the_last_value_of_a_loop(void **state) {
    (void)state;
    read_body("for (out.s0.y, 0, h + -1) {\n for (out.s0.x, 0, (w + -1)/8) {\n  for (out.s0.c, 0, 2) {\n"
              "   out[0] = (uint8)0\n  }\n }\n}\n");
    assert_number(line("out[0]")->executions, 40 * 13 * 3);
}

static void what_is_too_deep_or_broken_does_no_harm(void **state) {
    (void)state;
    char *body = hl_strdup("let t = 1\n");
    for (int i = 0; i < 2000; i++)
        hl_append(&body, "let t = t + t\n");
    hl_append(&body, "for (out.s0.x, 0, t) {\n out[(((] = ) + \"\n}\nfor (out.s1.x, 0, 1/0) {\n out[9] = (uint8)9\n}\n"
                     "out[0] = (uint8)5\n");
    read_body(body);
    assert_true(line("for (out.s0.x")->trips == 0 || line("for (out.s0.x")->is_guessed);
    assert_number(line("(uint8)9")->executions, 0);
    assert_number(line("(uint8)5")->executions, 1);
    free(body);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_come_from_the_real_arguments),
        cmocka_unit_test(without_arguments_counts_are_guesses),
        cmocka_unit_test(an_argument_that_varies_makes_guesses),
        cmocka_unit_test(gathers_have_their_causes),
        cmocka_unit_test(tasks_run_where_they_are_launched),
        cmocka_unit_test(branches_and_uneven_loops_are_followed),
        cmocka_unit_test(updates_and_selects_on_counters_are_marked),
        cmocka_unit_test(halide_22_gives_the_last_value_of_a_loop),
        cmocka_unit_test(what_is_too_deep_or_broken_does_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, forget);
}
