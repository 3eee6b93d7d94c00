#include "monitor/analysis/advice/print.h"
#include "monitor/analysis/times/as_profile.h"
#include "monitor/analysis/times/copy.h"
#include "monitor/analysis/times/inner.h"
#include "monitor/export/html/typical_runs.h"
#include "tests/unit/support/test.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>

/* Each made-up pipeline has three functions of this many bytes: its own, and the tasks of its two Funcs. */
enum { SIZE = 16, IN_MAIN = 0, IN_FIRST = SIZE, IN_SECOND = 2 * SIZE, BASE = 0x10000, PERIOD = 1000 };

typedef struct fixture {
    hl_stream stream;
    hl_times times;
    hl_typical_runs *runs; /* If a test follows them. */
    uint64_t now, codes;
    uint32_t main, worker, other_process;
} fixture;

static hl_attribution put(fixture *self, hl_event *event, const char *name) {
    hl_error error;
    assert_true(hl_stream_add_name(&self->stream, name, strlen(name), &event->name, &error));
    event->time = self->now;
    event->id = (int32_t)self->stream.packets + 1;
    assert_true(hl_stream_apply(&self->stream, event, &error));
    hl_attribution at = hl_times_put(&self->times, &self->stream, event);
    if (self->runs)
        hl_typical_runs_put(self->runs, &self->times, &self->stream, event, at);
    return at;
}

static int set_up_attached(void **state) {
    fixture *self = *state = hl_alloc(1, sizeof *self);
    hl_error error;
    hl_stream_init(&self->stream);
    hl_times_init(&self->times);
    self->now = 1;
    return !(hl_stream_add_thread(&self->stream, (hl_thread){7, 7}, &self->main, &error) &&
             hl_stream_add_thread(&self->stream, (hl_thread){7, 8}, &self->worker, &error) &&
             hl_stream_add_thread(&self->stream, (hl_thread){9, 9}, &self->other_process, &error));
}

static int set_up(void **state) {
    int failed = set_up_attached(state);
    put(*state, &(hl_event){.kind = HL_NOTE, .text = "./program"}, HL_NOTE_COMMAND);
    return failed;
}

static int tear_down(void **state) {
    fixture *self = *state;
    hl_times_fini(&self->times);
    hl_stream_fini(&self->stream);
    free(self);
    return 0;
}

static const hl_scope *begin_run(fixture *self, uint32_t thread, const hl_scope *outer, const char *name,
                                 uint64_t flags) {
    hl_event event = {.kind = HL_BEGIN_PIPELINE, .thread = thread, .scope = outer, .count = flags};
    put(self, &event, name);
    return event.scope;
}

static const hl_scope *begin(fixture *self, const char *name) {
    return begin_run(self, self->main, NULL, name, HL_RUN_UNTRACED);
}

static const hl_scope *begin_task(fixture *self, uint32_t thread, const hl_scope *outer) {
    hl_event event = {.kind = HL_BEGIN_TASK, .thread = thread, .scope = outer};
    put(self, &event, "task");
    return event.scope;
}

static void end_after(fixture *self, const hl_scope *scope, uint64_t time) {
    self->now += time;
    put(self, &(hl_event){.kind = (uint8_t)(scope->kind + 1), .thread = scope->thread, .scope = scope}, "");
}

static hl_attribution probe_on(fixture *self, uint32_t thread, const hl_scope *scope, hl_probe probe,
                               const char *name) {
    int32_t words[HL_PROBE_WORDS];
    hl_probe_pack(&probe, words);
    return put(self,
               &(hl_event){.kind = HL_PROBE,
                           .thread = thread,
                           .scope = scope,
                           .value_index = (int32_t)probe.kind,
                           .count = probe.address,
                           .coords = words,
                           .coord_count = HL_PROBE_WORDS},
               name);
}

static void sample(fixture *self, const hl_scope *scope, uint64_t address, int count) {
    for (int i = 0; i < count; i++)
        probe_on(self, scope->thread, scope, (hl_probe){HL_SAMPLE_PIPELINE, address, .duration = PERIOD}, "");
}

typedef struct made_up {
    const char *name, *suffix; /* Of the pipeline, and of its Funcs' names. */
    const char *value;         /* What the second Func stores. */
    int extent;
    uint64_t base;
    uint32_t thread;
} made_up;

static void put_piece(void *context, const hl_event *piece) {
    hl_event event = *piece;
    fixture *self = ((void **)context)[0];
    event.thread = ((const made_up *)((void **)context)[1])->thread;
    put(self, &event, "");
}

/* Sends a pipeline that computes `first` and then `out`, each in a parallel loop, as the shim does for JIT code. */
static void compile(fixture *self, made_up given) {
    const char *name = given.name, *suffix = given.suffix ? given.suffix : "";
    given.base = given.base ? given.base : BASE;
    given.thread = given.thread ? given.thread : self->main;
    hl_code *code = hl_alloc(1, sizeof *code);
    char **sections = code->sections;
    code->id = ++self->codes;
    sections[HL_CODE_PIPELINE] = hl_strdup(name);
    sections[HL_CODE_MACHINE] = hl_strdup("x86-64");
    sections[HL_CODE_BYTES] = hl_format("%" PRIx64 " ", given.base);
    for (int i = 0; i < 3 * SIZE; i++)
        hl_append(&sections[HL_CODE_BYTES], "90");
    sections[HL_CODE_SYMBOLS] =
        hl_format("%" PRIx64 " 10 %s\n%" PRIx64 " 10 %s_par_for_first_s0_y\n%" PRIx64 " 10 %s_par_for_out_s0_y\n",
                  given.base, name, given.base + IN_FIRST, name, given.base + IN_SECOND, name);
    sections[HL_CODE_STMT] = hl_format(
        "module name=%1$s, target=x86-64-linux-jit\n"
        "external func %1$s_par_for_first_s0_y (__user_context, first%2$s.s0.y, closure_arg) {\n"
        "first%2$s[first%2$s.s0.y] = t%5$d\n}\n\n"
        "external func %1$s_par_for_out_s0_y (__user_context, out%2$s.s0.y, closure_arg) {\n"
        "for (out%2$s.s0.x, 0, %3$d) {\n out%2$s[out%2$s.s0.x] = first%2$s[0] + %4$s\n}\n}\n\n"
        "external_plus_metadata func %1$s (out%2$s) {\n"
        "produce first%2$s {\n let a = halide_do_par_for((void *)::%1$s_par_for_first_s0_y, 0, 8, closure)\n}\n"
        "produce out%2$s {\n let b = halide_do_par_for((void *)::%1$s_par_for_out_s0_y, 0, 8, closure)\n}\n}\n",
        name, suffix, given.extent ? given.extent : 16, given.value ? given.value : "1", (int)code->id);
    hl_code_split(code, put_piece, (void *[]){self, &given});
    hl_code_free(code);
    probe_on(self, given.thread, NULL, (hl_probe){HL_INTERVAL_COMPILE, .duration = 700, .bytes = 200}, name);
}

static const hl_timed_pipeline *pipeline(const fixture *self, size_t index) {
    assert_true(index < self->times.pipelines.count);
    return self->times.pipelines.items[index];
}

static const hl_timed_func *func(const hl_timed_pipeline *in, const char *name) {
    for (size_t i = 0; i < in->funcs.count; i++)
        if (strcmp(in->funcs.items[i].name, name) == 0)
            return &in->funcs.items[i];
    fail_msg("no Func %s", name);
    abort();
}

static void assert_adds_up(const hl_times *times) {
    uint64_t of_all = 0;
    for (size_t i = 0; i < times->pipelines.count; i++) {
        const hl_timed_pipeline *timed = times->pipelines.items[i];
        uint64_t by_func = timed->setup.time + timed->unattributed.time, by_kind = 0;
        for (size_t j = 0; j < timed->funcs.count; j++)
            by_func += timed->funcs.items[j].own.time;
        for (size_t kind = 0; kind < HL_SAMPLE_KINDS; kind++)
            by_kind += kind == HL_SAMPLE_POOL || kind == HL_SAMPLE_HLIVE ? 0 : timed->by_kind[kind].time;
        assert_int_equal(by_func, timed->work.time);
        assert_int_equal(by_kind, timed->work.time);
        of_all += timed->work.time;
    }
    assert_true(of_all <= times->work.time && times->work.time <= times->all.time);
}

/* The caller frees it. */
static char *printed(fixture *self, void (*print)(const hl_times_summary *, FILE *)) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    hl_times_summary summary;
    hl_times_summarize(&summary, &self->times);
    print(&summary, out);
    hl_times_summary_fini(&summary);
    fclose(out);
    return text;
}

static void assert_prints(fixture *self, const char *wanted) {
    char *text = printed(self, hl_times_print);
    if (!strstr(text, wanted))
        fail_msg("no \"%s\" in:\n%s", wanted, text);
    free(text);
}

static void calls_are_billed_to_their_caller_and_summed_by_kind(void **state) {
    fixture *self = *state;
    compile(self, (made_up){.name = "out"});
    const hl_scope *run = begin(self, "out");
    sample(self, run, BASE + IN_FIRST, 3);
    sample(self, run, BASE + IN_MAIN, 1);
    const hl_probe calls[] = {
        {HL_SAMPLE_LIBM, 0x900, BASE + IN_SECOND + 1, 0, PERIOD},
        {HL_SAMPLE_ALLOCATOR, 0x900, BASE + IN_SECOND, 0, PERIOD}, /* The call is the first task's last instruction. */
        {HL_SAMPLE_KERNEL, BASE + IN_SECOND, 0, 0, PERIOD},
        {HL_SAMPLE_OTHER, 0x900, 0, 0, PERIOD},
        {HL_SAMPLE_POOL, 0x900, BASE + 1, 0, PERIOD},
        {HL_SAMPLE_HLIVE, 0x900, BASE + 1, 0, PERIOD},
    };
    for (size_t i = 0; i < HL_COUNT(calls); i++)
        probe_on(self, self->main, run, calls[i], i ? "" : "expf");
    end_after(self, run, 10);
    probe_on(self, self->main, NULL, (hl_probe){HL_SAMPLE_OTHER, 0x900, .duration = PERIOD}, "python");

    const hl_timed_pipeline *out = pipeline(self, 0);
    assert_int_equal(func(out, "first")->own.samples, 4);
    assert_int_equal(func(out, "first")->by_kind[HL_SAMPLE_ALLOCATOR].samples, 1);
    assert_int_equal(func(out, "out")->own.samples, 2);
    assert_int_equal(out->unattributed.samples, 2);
    assert_int_equal(out->work.samples, 8);
    assert_int_equal(self->times.all.samples, 10);
    assert_int_equal(self->times.outside.samples, 1);
    assert_adds_up(&self->times);
    assert_prints(self, "libm ~12% (expf ~12%)");
    assert_prints(self, "too few samples");
}

static void the_set_up_says_how_much_of_it_is_the_allocators(void **state) {
    fixture *self = *state;
    compile(self, (made_up){.name = "out"});
    const hl_scope *run = begin(self, "out");
    sample(self, run, BASE + IN_FIRST, 3);
    /* Charged directly, since only a listing could place a sample outside all loops. */
    hl_attribution outside_loops = {.func = -1, .instruction = -1};
    hl_times_add_charge(&self->times, &(hl_charge){outside_loops, HL_SAMPLE_ALLOCATOR, -1, {1, PERIOD, PERIOD}});
    end_after(self, run, 4);
    assert_int_equal(pipeline(self, 0)->setup.samples, 1);
    assert_prints(self, "with allocator ~25%");
}

static void the_cold_runs_samples_go_once_there_are_enough_warm_ones(void **state) {
    fixture *self = *state;
    compile(self, (made_up){.name = "out"});
    const hl_scope *run = begin(self, "out");
    sample(self, run, BASE + IN_FIRST, 30);
    end_after(self, run, 900);
    run = begin(self, "out");
    sample(self, run, BASE + IN_SECOND, HL_ENOUGH_SAMPLES - 1);
    end_after(self, run, 100);
    const hl_timed_pipeline *out = pipeline(self, 0);
    assert_int_equal(func(out, "first")->own.samples, 30);
    assert_prints(self, "whose samples are in the shares");

    run = begin_run(self, self->main, NULL, "out", HL_RUN_UNTRACED | HL_RUN_REPEAT);
    sample(self, run, BASE + IN_SECOND, 1);
    end_after(self, run, 300);
    assert_int_equal(func(out, "first")->own.samples, 0);
    assert_int_equal(out->work.samples, HL_ENOUGH_SAMPLES);
    assert_int_equal(out->runs, 2);
    assert_int_equal(out->cold, 900);
    assert_adds_up(&self->times);
    assert_prints(self, "least 100 ns, median 200 ns, most 300 ns");
    assert_prints(self, "whose samples are left out");
}

static void after_an_attach_no_run_is_cold(void **state) {
    fixture *self = *state;
    end_after(self, begin(self, "out"), 50);
    assert_int_equal(pipeline(self, 0)->cold, 0);
    assert_int_equal(pipeline(self, 0)->warm.max, 50);
}

static void failed_and_traced_runs_are_counted_and_not_timed(void **state) {
    fixture *self = *state;
    compile(self, (made_up){.name = "out"});
    for (int i = 0; i < 2; i++) {
        const hl_scope *traced = begin_run(self, self->main, NULL, "out", 0);
        sample(self, traced, BASE + IN_FIRST, 5);
        end_after(self, traced, 9000);
        assert_int_equal(pipeline(self, 0)->work.samples, i ? 0 : 5);
        if (!i)
            assert_prints(self, "every run was traced");
        end_after(self, begin(self, "out"), 10);
    }
    const hl_scope *failed = begin(self, "out");
    begin_task(self, self->worker, failed);
    put(self, &(hl_event){.kind = HL_END_PIPELINE, .flags = HL_IMPLIED, .scope = failed}, "");
    begin(self, "out");
    hl_times_end(&self->times, &self->stream);
    assert_int_equal(pipeline(self, 0)->warm.count, 1);
    assert_int_equal(pipeline(self, 0)->warm.max, 10);
    assert_prints(self, "out: 6 runs, 2 traced, 2 failed or cut off");
}

static void threads_wait_while_they_have_no_task(void **state) {
    fixture *self = *state;
    compile(self, (made_up){.name = "out"});
    const hl_scope *run = begin(self, "out");
    sample(self, run, BASE + IN_FIRST, 1);
    self->now += 100;
    const hl_scope *own = begin_task(self, self->main, run), *other = begin_task(self, self->worker, run);
    sample(self, own, BASE + IN_SECOND, 1);
    sample(self, other, BASE + IN_SECOND, 1);
    end_after(self, own, 10);
    assert_true(probe_on(self, self->main, run, (hl_probe){HL_SAMPLE_KERNEL, 0x900, .duration = PERIOD}, "").waiting);
    hl_times_copy *live = hl_times_copy_new(&self->times); /* As the window has it, in the middle of the run. */
    const hl_timed_thread *so_far = live->times.threads.items;
    assert_true(so_far[self->main].busy == 110 && so_far[self->main].present == 110);
    assert_true(so_far[self->worker].busy == 10 && so_far[self->worker].present == 110);
    hl_times_copy_free(live);
    end_after(self, other, 30);
    end_after(self, run, 5);

    const hl_timed_pipeline *out = pipeline(self, 0);
    assert_int_equal(out->threads, 2);
    assert_int_equal(hl_timed_waiting(out), 100 + 30 + 5);
    const hl_timed_thread *threads = self->times.threads.items;
    assert_int_equal(threads[self->main].busy, 115);
    assert_int_equal(threads[self->worker].busy, 40);
    assert_int_equal(threads[self->main].present, 145);
    assert_int_equal(threads[self->worker].present, 145);
    assert_int_equal(func(out, "out")->own.time, 2 * func(out, "first")->own.time);
    assert_int_equal(func(out, "out")->own.elapsed, func(out, "first")->own.elapsed);

    hl_profile measured; /* Three samples' time, of which two were side by side. */
    hl_times_as_profile(&self->times, &measured);
    assert_true(measured.pipelines.items[0].cost.threads == 1.5);
    hl_profile_fini(&measured);
}

static void a_nested_run_has_its_own_samples_and_keeps_the_outer_one_busy(void **state) {
    fixture *self = *state;
    compile(self, (made_up){.name = "out"});
    compile(self, (made_up){.name = "inner", .base = 2 * BASE});
    const hl_scope *run = begin(self, "out"), *inner = begin_run(self, self->main, run, "inner", HL_RUN_UNTRACED);
    sample(self, inner, 2 * BASE + IN_FIRST, 2);
    end_after(self, inner, 40);
    end_after(self, run, 2);
    assert_int_equal(pipeline(self, 0)->work.samples, 0);
    assert_int_equal(pipeline(self, 0)->busy, 42);
    assert_int_equal(pipeline(self, 1)->work.samples, 2);
    assert_prints(self, "inner: runs inside another pipeline");
}

static void a_task_whose_run_and_code_are_unseen_is_unattributed(void **state) {
    fixture *self = *state;
    const hl_scope *run = begin(self, "out"), *stray = begin_task(self, self->worker, NULL);
    hl_attribution to =
        probe_on(self, self->worker, stray, (hl_probe){HL_SAMPLE_UNKNOWN, 0x900, .duration = PERIOD}, "");
    assert_true(to.pipeline < 0 && !to.waiting);
    end_after(self, stray, 5);
    end_after(self, run, 5);
    assert_int_equal(self->times.unattributed.samples, 1);
    assert_prints(self, "(100%) could not be attributed to any pipeline");
}

static void recompile(fixture *self, int number) {
    char *name = hl_format("out_%d", number), *suffix = hl_format("$%d", number), *value = hl_format("%d", number);
    uint64_t base = BASE * (uint64_t)(number + 1);
    compile(self, (made_up){name, suffix, value, .base = base});
    const hl_scope *run = begin(self, name);
    sample(self, run, base + IN_SECOND, 1);
    end_after(self, run, 10);
    free(name);
    free(suffix);
    free(value);
}

static void a_pipeline_that_is_defined_again_stays_one(void **state) {
    fixture *self = *state;
    compile(self, (made_up){.name = "out"});
    for (int number = 1; number < 50; number++)
        recompile(self, number);
    const hl_timed_pipeline *out = pipeline(self, 0);
    assert_int_equal(self->times.pipelines.count, 1);
    assert_int_equal(out->codes.count, 1);
    assert_int_equal(out->compilations, 50);
    assert_int_equal(out->compile_time, 50 * 500);
    assert_int_equal(func(out, "out")->own.samples, 49);
    assert_prints(self, "out was compiled 50 times");
}

static void different_pipelines_of_one_name_stay_apart(void **state) {
    fixture *self = *state;
    compile(self, (made_up){.name = "out"});
    compile(self, (made_up){"out_1", "$1", .value = "sqrt_f32(1)", .base = 2 * BASE});
    compile(self, (made_up){"out_2", "$2", .extent = 32, .base = 3 * BASE});
    compile(self, (made_up){"out_3", .base = 4 * BASE}); /* The user's own name: there is no out$3. */
    assert_int_equal(self->times.pipelines.count, 4);

    /* Another process, with other code at the same addresses. */
    compile(self, (made_up){"out", .extent = 64, .thread = self->other_process});
    const hl_scope *here = begin(self, "out"),
                   *there = begin_run(self, self->other_process, NULL, "out#2", HL_RUN_UNTRACED);
    sample(self, here, BASE + IN_FIRST, 1);
    sample(self, there, BASE + IN_FIRST, 2);
    assert_int_equal(pipeline(self, 0)->work.samples, 1);
    assert_string_equal(pipeline(self, 4)->name, "out#2");
    assert_int_equal(func(pipeline(self, 4), "first")->own.samples, 2);
    assert_int_equal(pipeline(self, 0)->compilations, 1);
    assert_int_equal(pipeline(self, 4)->compilations, 1);
}

static void later_code_takes_over_addresses_and_maps_are_made_on_demand(void **state) {
    fixture *self = *state;
    compile(self, (made_up){.name = "old"});
    compile(self, (made_up){.name = "new", .base = BASE + SIZE});
    hl_probe at = {HL_SAMPLE_PIPELINE, BASE + SIZE + IN_FIRST, .duration = PERIOD};
    assert_int_equal(probe_on(self, self->main, NULL, at, "").pipeline, 1);
    at.address = BASE;
    assert_int_equal(probe_on(self, self->main, NULL, at, "").pipeline, -1);
    assert_int_equal(self->times.unattributed.samples, 1);
    assert_null(pipeline(self, 0)->codes.items[0].map);
    assert_string_equal(hl_times_open_code(&self->times, 0, 0)->map->name, "old");
}

static void the_heap_and_the_gpu_are_summed(void **state) {
    fixture *self = *state;
    probe_on(self, self->main, NULL, (hl_probe){HL_INTERVAL_TO_DEVICE, .bytes = 99, .duration = 4}, "");
    assert_prints(self, "spent 4 ns on the GPU and in copies, with 99 B");
    const hl_scope *run = begin(self, "out");
    const hl_probe probes[] = {
        {HL_PROBE_ALLOCATE, 0x100, .bytes = 10},
        {HL_PROBE_ALLOCATE, 0x200, .bytes = 20},
        {HL_PROBE_FREE, .address = 0x100},
        {HL_PROBE_FREE, .address = 0x999},
        {HL_PROBE_ALLOCATE, 0x200, .bytes = 25}, /* The free was lost. */
        {HL_INTERVAL_TO_DEVICE, .bytes = 1024, .duration = 5},
        {HL_INTERVAL_TO_DEVICE, .bytes = 1024, .duration = 7},
    };
    for (size_t i = 0; i < HL_COUNT(probes); i++)
        probe_on(self, self->main, run, probes[i], "");
    probe_on(self, self->main, run, (hl_probe){HL_INTERVAL_KERNEL, .duration = 3}, "blur");
    end_after(self, run, 20);
    probe_on(self, self->main, NULL, (hl_probe){HL_INTERVAL_TO_HOST, .bytes = 8, .duration = 1}, "");
    assert_int_equal(pipeline(self, 0)->allocations, 3);
    assert_int_equal(pipeline(self, 0)->peak_bytes, 30);
    assert_int_equal(self->times.live_bytes, 25);
    char *json = printed(self, hl_print_profile_json);
    assert_non_null(strstr(json, "\"copy_to_device\", \"name\": null, \"count\": 2, \"bytes\": 2048, \"time_ns\": 12"));
    assert_non_null(strstr(json, "\"kernel\", \"name\": \"blur\", \"count\": 1"));
    assert_non_null(strstr(json, "\"copy_to_host\", \"name\": null, \"count\": 1, \"bytes\": 8"));
    free(json);
}

static void copy_buffer(fixture *self, const hl_scope *run, hl_probe_kind kind, uint64_t buffer) {
    probe_on(self, self->main, run, (hl_probe){kind, buffer, .bytes = 100, .duration = 5}, "");
}

static void only_data_that_goes_back_to_the_device_makes_a_round_trip(void **state) {
    fixture *self = *state;
    enum { INPUT = 0x100, MIDDLE = 0x200, OUTPUT = 0x300 };
    for (int frame = 0; frame < 2; frame++) {
        const hl_scope *run = begin(self, "out");
        copy_buffer(self, run, HL_INTERVAL_TO_DEVICE, INPUT);
        end_after(self, run, 20);
        copy_buffer(self, NULL, HL_INTERVAL_TO_HOST, OUTPUT);
    }
    assert_int_equal(pipeline(self, 0)->round_trips.count, 0);
    const hl_scope *run = begin(self, "out");
    copy_buffer(self, run, HL_INTERVAL_TO_DEVICE, OUTPUT);
    copy_buffer(self, run, HL_INTERVAL_TO_HOST, INPUT);
    copy_buffer(self, run, HL_INTERVAL_TO_DEVICE, MIDDLE);
    copy_buffer(self, run, HL_INTERVAL_TO_DEVICE, OUTPUT);
    assert_int_equal(pipeline(self, 0)->round_trips.count, 2);
    assert_int_equal(pipeline(self, 0)->round_trips.time, 20);
}

/* Under a sanitizer, malloc is not the one that mallinfo2 knows, and both are 0. */
static void memory_does_not_grow_with_runs_and_hardly_with_compilations(void **state) {
    fixture *self = *state;
    compile(self, (made_up){.name = "out"});
    size_t before = 0;
    for (uint64_t i = 0; i < 50000; i++) {
        if (i == 5000)
            before = mallinfo2().uordblks;
        const hl_scope *run = begin(self, "out"), *task = begin_task(self, self->worker, run);
        sample(self, task, BASE + IN_FIRST + i % SIZE, 1);
        probe_on(self, self->worker, task, (hl_probe){HL_PROBE_ALLOCATE, 64 * (i + 1), .bytes = 8}, "");
        probe_on(self, self->worker, task, (hl_probe){HL_PROBE_FREE, .address = 64 * (i + 1)}, "");
        end_after(self, task, i % 2 ? 1000 + i / 50 : 10);
        end_after(self, run, 0);
    }
    assert_true(mallinfo2().uordblks <= before + 4096);
    /* Those that are kept have both sizes, and early runs as well as late ones. */
    const hl_durations *warm = &pipeline(self, 0)->warm;
    assert_int_equal(hl_durations_quantile(warm, 0.4), 10);
    assert_in_range(hl_durations_quantile(warm, 0.75), 1400, 1600);
    for (int number = 1; number <= 1000; number++)
        recompile(self, number);
    assert_true(mallinfo2().uordblks <= before + (size_t)1000 * 500);
}

static void any_order_of_events_adds_up(void **state) {
    fixture *self = *state;
    static const char *const names[] = {"out", "out_1", "other", "out#2", ""};
    uint64_t seed = 14;
    for (int i = 0; i < 20000; i++) {
        uint64_t choice = test_random(&seed) % 100, bits = test_random(&seed);
        uint32_t thread = (uint32_t)(test_random(&seed) % self->stream.threads.count);
        const hl_scope *scope =
            self->stream.slots.count ? self->stream.slots.items[test_random(&seed) % self->stream.slots.count] : NULL;
        const char *name = names[bits % HL_COUNT(names)];
        uint64_t address = BASE + test_random(&seed) % 64;
        if (choice < 1 && *name)
            compile(self, (made_up){name, .extent = 1 + (int)(bits >> 8 & 3), .base = BASE + (bits >> 16 & 16),
                                    .thread = thread});
        else if (choice < 10)
            begin_run(self, thread, scope, name, bits >> 8 & 3);
        else if (choice < 20)
            begin_task(self, thread, scope);
        else if (choice < 50 && scope)
            end_after(self, scope, bits >> 8 & 255);
        else
            probe_on(self, thread, scope,
                     (hl_probe){(hl_probe_kind)(bits >> 8 & (bits & 256 ? 63 : 7)), address, bits & 1024 ? address : 0,
                                8, PERIOD},
                     name);
    }
    hl_times_end(&self->times, &self->stream);
    assert_adds_up(&self->times);
    assert_true(self->times.work.samples > 100);
    free(printed(self, hl_times_print));
    free(printed(self, hl_print_profile_json));
}

/* The main thread works alone on `first` for `serial`, and then both threads have a task of 100 in `out`. */
static void run_serial_then_parallel(fixture *self, uint64_t serial) {
    const hl_scope *run = begin(self, "p");
    sample(self, run, BASE + IN_FIRST, 1);
    self->now += serial;
    const hl_scope *own = begin_task(self, self->main, run), *other = begin_task(self, self->worker, run);
    sample(self, other, BASE + IN_SECOND, 1);
    end_after(self, own, 100);
    end_after(self, other, 0);
    end_after(self, run, 0);
}

static void a_page_gets_the_typical_warm_run_and_why_threads_idle(void **state) {
    fixture *self = *state;
    hl_typical_runs runs = {0};
    self->runs = &runs;
    compile(self, (made_up){.name = "p"});
    const uint64_t serial[] = {9000, 700, 300, 500, 100, 800};
    for (size_t i = 0; i < HL_COUNT(serial); i++)
        run_serial_then_parallel(self, serial[i]);
    const hl_typical_run *typical = &runs.pipelines.items[0];
    assert_int_equal(typical->kept.rank, HL_RANK_WARM);
    assert_int_equal(typical->kept.duration, 600);
    assert_int_equal(typical->kept.stints.count, 3);
    const hl_stint *stints = typical->kept.stints.items;
    assert_true(stints[0].thread == self->main && stints[0].begin == 0 && stints[0].end == 500);
    assert_true(stints[2].thread == self->worker && stints[2].begin == 500 && stints[2].end == 600);
    assert_string_equal(stints[2].func, "out");
    assert_int_equal(typical->total_time, 2900);
    assert_int_equal(typical->busy.items[self->main], 2900);
    assert_int_equal(typical->busy.items[self->worker], 500);
    double share;
    assert_string_equal(hl_idle_cause(&typical->idle, &share), "first");
    assert_true(share > 0.99);
    hl_typical_runs_fini(&runs);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(calls_are_billed_to_their_caller_and_summed_by_kind),
        TEST(the_set_up_says_how_much_of_it_is_the_allocators),
        TEST(the_cold_runs_samples_go_once_there_are_enough_warm_ones),
        cmocka_unit_test_setup_teardown(after_an_attach_no_run_is_cold, set_up_attached, tear_down),
        TEST(failed_and_traced_runs_are_counted_and_not_timed),
        TEST(threads_wait_while_they_have_no_task),
        TEST(a_nested_run_has_its_own_samples_and_keeps_the_outer_one_busy),
        TEST(a_task_whose_run_and_code_are_unseen_is_unattributed),
        TEST(a_pipeline_that_is_defined_again_stays_one),
        TEST(different_pipelines_of_one_name_stay_apart),
        TEST(later_code_takes_over_addresses_and_maps_are_made_on_demand),
        TEST(the_heap_and_the_gpu_are_summed),
        TEST(only_data_that_goes_back_to_the_device_makes_a_round_trip),
        TEST(memory_does_not_grow_with_runs_and_hardly_with_compilations),
        TEST(a_page_gets_the_typical_warm_run_and_why_threads_idle),
        TEST(any_order_of_events_adds_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
