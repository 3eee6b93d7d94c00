/* Calls of pipelines as runs, and sending their code. */
#include "tests/unit/shim/rig.h"

#include "shim/call.h"
#include "shim/handler.h"
#include "shim/hook/cxx.h"
#include "shim/include/hlive.h"
#include "shim/metadata.h"
#include "shim/probe.h"
#include "shim/send_code.h"
#include "shim/tasks.h"
#include "tests/unit/support/test.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

void throw_past_destructor(void *destroyed);
bool catches(void (*work)(void));
bool is_unwinding(void);

static const hl_metadata METADATA = {
    HL_METADATA_VERSION, 2, (const hl_argument[]){{.kind = HL_ARGUMENT_SCALAR}, {.kind = HL_ARGUMENT_OUTPUT}}, "", ""};
static hl_merge *merge;

static void attach(uint32_t wants) {
    merge = rig_attach((hl_merge_options){.wants = wants});
}

/* The scalar is what the pipeline does. */
static int invoke(const hl_callee *callee, void **arguments) {
    (void)callee;
    return (**(int (**)(void))arguments[0])();
}

static hl_callee callee_named(const char *name, int traces) {
    return (hl_callee){.name = name, .metadata = &METADATA, .traces = traces, .invoke = invoke};
}

static int call_on(hl_callee *callee, int (*body)(void), uint8_t *pixels) {
    return hl_call_pipeline(callee, (void *[]){&body, &(hl_buffer){.host = pixels}});
}

static int call(const char *name, int (*body)(void)) {
    hl_callee callee = callee_named(name, HL_TRACES_NOTHING);
    return call_on(&callee, body, &(uint8_t){0});
}

static int succeed(void) {
    return 0;
}

static int report_error(void) {
    hl_trace_failed();
    return -7;
}

static int run_task(void) {
    hl_loop loop;
    hl_task task;
    hl_loop_begin(&loop);
    hl_task_begin(&task, &loop, &(hl_task_info){0});
    hl_task_end(&task);
    hl_loop_end(&loop, 0);
    return 0;
}

static int trace_as(const char *name) {
    hl_halide_event event = rig_event(&(hl_fields){.layout = HL_LAYOUT_OLD, .kind = HL_BEGIN_PIPELINE}, name);
    rig_scope(HL_END_PIPELINE, name, (uint32_t)hl_trace(NULL, &event));
    return 0;
}

static int trace_as_p(void) {
    return trace_as("p");
}

static int call_stages(void) {
    return trace_as("traced") + call("q", run_task);
}

static void a_call_is_a_run_but_a_bounds_query_is_none(void **state) {
    (void)state;
    attach(HL_WANT_PROBES);
    unsigned long traced_runs = hlive_runs();
    hl_callee callee = callee_named("p", HL_TRACES_NOTHING);
    assert_int_equal(call_on(&callee, succeed, NULL), 0);
    assert_int_equal(call("p", report_error), -7);
    call("p", run_task);
    rig_assert_next(merge, "+/p (-p) +/p +/p/#p -p -p");
    assert_int_equal(hlive_runs(), traced_runs);
    call("p", call_stages);
    rig_assert_next(merge, "+/p +/p/traced -traced +/p/q +/p/q/#q -q -q -p");
    hl_merge_close(merge);
}

/* The probes of that kind that are waiting. `last` gets the latest argument at each position. */
static int count_probes(hl_probe_kind kind, hl_argument_probe last[2]) {
    int count = 0;
    for (const hl_event *event; (event = hl_merge_next(merge, 0));) {
        if (event->kind != HL_PROBE || hl_probe_of(event).kind != kind)
            continue;
        count++;
        if (last)
            last[hl_argument_probe_of(event).position] = hl_argument_probe_of(event);
    }
    return count;
}

static int ignore_arguments(const hl_callee *callee, void **arguments) {
    return !callee || !arguments;
}

static void arguments_are_told_when_they_change(void **state) {
    (void)state;
    attach(HL_WANT_PROBES);
    const hl_argument declared[] = {{.name = "k", .type = {HL_INT, 16}}, {.name = "out", .kind = HL_ARGUMENT_OUTPUT}};
    hl_callee callee = {.name = "p",
                        .metadata = &(hl_metadata){HL_METADATA_VERSION, 2, declared, "", ""},
                        .traces = HL_TRACES_NOTHING,
                        .invoke = ignore_arguments};
    int16_t k = -3;
    struct hl_dimension dims[] = {{0, 640, 3, 0}, {-2, 480, 1920, 0}};
    void *arguments[] = {&k, &(hl_buffer){.host = &(uint8_t){0}, .dimensions = 2, .dim = dims}};
    hl_argument_probe told[2] = {0};
    hl_call_pipeline(&callee, arguments);
    assert_int_equal(count_probes(HL_PROBE_ARGUMENT, told), 2);
    assert_true(told[0].value == -3 && told[1].role == HL_ARGUMENT_OUTPUT && told[1].dim_count == 2);
    assert_true(told[1].dims[0].stride == 3 && told[1].dims[1].min == -2 && told[1].dims[1].extent == 480);
    dims[1].extent = 240;
    hl_call_pipeline(&callee, arguments);
    assert_int_equal(count_probes(HL_PROBE_ARGUMENT, told), 2);
    assert_int_equal(told[1].dims[1].extent, 240);
    /* A frame's number, say, does not flood the stream. */
    int count = 0;
    for (k = 0; k < 1000; k++) {
        hl_call_pipeline(&callee, arguments);
        count += count_probes(HL_PROBE_ARGUMENT, NULL);
    }
    assert_in_range(count, 2, 400);
    hl_merge_close(merge);
}

#ifdef __x86_64__
static int halve_a_denormal(void) {
    static volatile float tiny = 1e-40F;
    static volatile float half;
    half = tiny * 0.5F;
    return half < 0;
}

static int halve_in_one_task_of_two(void) {
    hl_loop loop;
    hl_task task;
    hl_loop_begin(&loop);
    for (int index = 0; index < 2; index++) {
        hl_task_begin(&task, &loop, &(hl_task_info){.index = index, .function = 0x1000});
        if (!index)
            halve_a_denormal();
        hl_task_end(&task);
    }
    hl_loop_end(&loop, 0);
    return 0;
}

static void denormals_are_told_of_their_own_run_and_task(void **state) {
    (void)state;
    attach(HL_WANT_PROBES);
    call("p", halve_a_denormal);
    assert_int_equal(count_probes(HL_PROBE_DENORMAL, NULL), 1);
    /* The program's flag is now up. That is not this run's doing, and it stays up. */
    call("p", succeed);
    assert_true(__builtin_ia32_stmxcsr() & 2);
    assert_int_equal(count_probes(HL_PROBE_DENORMAL, NULL), 0);
    call("p", halve_in_one_task_of_two);
    assert_int_equal(count_probes(HL_PROBE_DENORMAL, NULL), 2);
    hl_merge_close(merge);
}
#endif

static void without_probes_only_tasks_show(void **state) {
    (void)state;
    attach(0);
    call("p", run_task);
    rig_assert_next(merge, "+/#task -task");
    hl_merge_close(merge);
}

static void the_first_call_shows_whether_a_pipeline_traces_itself(void **state) {
    (void)state;
    attach(HL_WANT_PROBES);
    hl_callee traced = callee_named("p", HL_TRACES_UNKNOWN), plain = callee_named("outer", HL_TRACES_UNKNOWN);
    call_on(&traced, report_error, &(uint8_t){0});
    rig_assert_next(merge, "+/p (-p)");
    assert_int_equal(traced.traces, HL_TRACES_UNKNOWN);
    call_on(&traced, trace_as_p, &(uint8_t){0});
    call_on(&plain, trace_as_p, &(uint8_t){0});
    rig_assert_next(merge, "+/p -p +/outer +/outer/p -p -outer");
    assert_int_equal(traced.traces, HL_TRACES_ITSELF);
    assert_int_equal(plain.traces, HL_TRACES_NOTHING);
    hl_merge_close(merge);
}

static int attach_and_run_task(void) {
    attach(HL_WANT_PROBES);
    return run_task();
}

static void a_viewer_may_come_in_mid_run(void **state) {
    (void)state;
    call("p", attach_and_run_task);
    rig_assert_next(merge, "(+/p) +/p/#p -p -p");
    hl_merge_close(merge);
}

static int throw_from_pipeline(void) {
    throw_past_destructor(&(bool){false});
    return 0;
}

static void call_thrower(void) {
    call("p", throw_from_pipeline);
}

static jmp_buf escape;

static int jump_from_pipeline(void) {
    longjmp(escape, 1);
}

static void a_run_that_never_returns_is_unfinished(void **state) {
    (void)state;
    attach(HL_WANT_PROBES);
    assert_true(catches(call_thrower));
    rig_assert_next(merge, "+/p (-p)");
    for (volatile int i = 0; i < 2; i++)
        if (!setjmp(escape))
            call(i ? "q" : "p", i ? succeed : jump_from_pipeline);
    rig_assert_next(merge, "+/p (-p) +/q -q");
    hl_merge_close(merge);
}

static int allocate_often(void) {
    for (int i = 0; i < 1000; i++)
        hl_probe_emit(&(hl_probe){.kind = HL_PROBE_ALLOCATE, .bytes = 1}, NULL);
    return 0;
}

static void a_full_ring_drops_allocations_before_runs(void **state) {
    (void)state;
    attach(HL_WANT_PROBES);
    for (int i = 0; i < 5; i++)
        call("p", allocate_often);
    int ends = 0, allocations = 0;
    for (const hl_event *event; (event = hl_merge_next(merge, 0));) {
        ends += event->kind == HL_END_PIPELINE && !(event->flags & HL_IMPLIED);
        allocations += event->kind == HL_PROBE && event->value_index == HL_PROBE_ALLOCATE;
    }
    assert_int_equal(ends, 5);
    assert_in_range(allocations, 1, 999);
    hl_merge_close(merge);
}

static void do_nothing(void *context) {
    (void)context;
}

static void c_can_catch_an_exception(void **state) {
    (void)state;
    bool destroyed = false;
    assert_false(hl_cxx_try(throw_past_destructor, &destroyed));
    assert_true(destroyed);
    assert_false(is_unwinding());
    assert_true(hl_cxx_try(do_nothing, NULL));
}

static void count_file(void *count, const char *path) {
    (void)path;
    ++*(int *)count;
}

static int code_files(void) {
    hl_rundir dir;
    hl_error error;
    int count = 0;
    assert_true(hl_rundir_open(&dir, &error));
    hl_rundir_walk(&dir, ".code", count_file, &count);
    return count;
}

enum { STATEMENT_BYTES = 600000 }; /* Many times the ring. */

static bool send_statement(uint64_t identity) {
    hl_code_draft draft;
    assert_true(hl_code_draft_open(&draft));
    hl_code_section_begin(&draft, HL_CODE_SYMBOLS);
    hl_code_section_begin(&draft, HL_CODE_STMT);
    fprintf(draft.file, "%*s", STATEMENT_BYTES, "end");
    return hl_code_draft_send(&draft, HL_CODE_FILE_PIPELINE, "p", identity);
}

static hl_code *next_code(void) {
    hl_code_reader reader = {0};
    hl_code *code = NULL;
    for (const hl_event *event; !code && (event = hl_merge_next(merge, 0));)
        code = event->kind == HL_CODE ? hl_code_reader_put(&reader, event) : NULL;
    hl_code_reader_fini(&reader);
    assert_non_null(code);
    return code;
}

static void code_arrives_whole_and_leaves_no_file(void **state) {
    (void)state;
    assert_int_equal(hl_code_watcher(), 0);
    attach(HL_WANT_CODE);
    uint64_t first_watcher = hl_code_watcher();
    assert_true(send_statement(1) && send_statement(3));
    for (int i = 0; i < 2; i++) {
        hl_code *code = next_code();
        assert_string_equal(code->sections[HL_CODE_PIPELINE], i ? "p#2" : "p");
        assert_string_equal(code->sections[HL_CODE_STMT] + STATEMENT_BYTES - 3, "end");
        assert_null(code->sections[HL_CODE_SYMBOLS]);
        hl_code_free(code);
    }
    assert_true(send_statement(1));
    assert_int_equal(code_files(), 1);
    hl_merge_close(merge);
    assert_int_equal(code_files(), 0);
    attach(HL_WANT_CODE);
    assert_true(first_watcher && hl_code_watcher() && hl_code_watcher() != first_watcher);
    hl_merge_close(merge);
}

static void code_that_cannot_be_written_says_why(void **state) {
    (void)state;
    attach(HL_WANT_CODE);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){STATEMENT_BYTES / 2, usual.rlim_max});
    bool is_sent = send_statement(0);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_true(is_sent);
    hl_code *code = next_code();
    assert_non_null(strstr(code->sections[HL_CODE_MISSING], "File too large"));
    hl_code_free(code);
    hl_merge_close(merge);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_is_a_run_but_a_bounds_query_is_none),
        cmocka_unit_test(arguments_are_told_when_they_change),
#ifdef __x86_64__
        cmocka_unit_test(denormals_are_told_of_their_own_run_and_task),
#endif
        cmocka_unit_test(without_probes_only_tasks_show),
        cmocka_unit_test(the_first_call_shows_whether_a_pipeline_traces_itself),
        cmocka_unit_test(a_viewer_may_come_in_mid_run),
        cmocka_unit_test(a_run_that_never_returns_is_unfinished),
        cmocka_unit_test(a_full_ring_drops_allocations_before_runs),
        cmocka_unit_test(c_can_catch_an_exception),
        cmocka_unit_test(code_arrives_whole_and_leaves_no_file),
        cmocka_unit_test(code_that_cannot_be_written_says_why),
    };
    return cmocka_run_group_tests(tests, rig_set_up, rig_tear_down);
}
