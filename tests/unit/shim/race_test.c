/* Writers and the merge at once, on the smallest rings, under ThreadSanitizer. */
#include "tests/unit/shim/rig.h"

#include "proto/os/clock.h"
#include "shim/tasks.h"
#include "tests/unit/support/test.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { WORKERS = 4, ROUNDS = 12, ROW = 1500, MAX_FILES = 8 };
enum { EMITTED = 2 + ROUNDS * (WORKERS * (2 + ROW) + WORKERS * ROW) };

/* ThreadSanitizer knows memory by its address, so the shim and the merge must get the same one for a file. */
static struct {
    char path[HL_PATH_BYTES];
    void *memory;
    size_t size;
} files[MAX_FILES];
static size_t file_count;

void *__real_hl_rundir_create(const char *path, size_t size, size_t backed, hl_error *error);
int __real_munmap(void *memory, size_t size);

void *__wrap_hl_rundir_create(const char *path, size_t size, size_t backed, hl_error *error) {
    assert_true(file_count < MAX_FILES);
    snprintf(files[file_count].path, HL_PATH_BYTES, "%s", path);
    files[file_count].size = size;
    return files[file_count++].memory = __real_hl_rundir_create(path, size, backed, error);
}

void *__wrap_hl_rundir_map(const char *path, size_t *size, hl_error *error) {
    for (size_t i = 0; i < file_count; i++) {
        if (strcmp(files[i].path, path) == 0) {
            *size = files[i].size;
            return files[i].memory;
        }
    }
    hl_fail(error, "%s is unknown", path);
    return NULL;
}

int __wrap_munmap(void *memory, size_t size) {
    for (size_t i = 0; i < file_count; i++)
        if (files[i].memory == memory)
            return 0;
    return __real_munmap(memory, size);
}

typedef struct job {
    hl_loop *loop;
    int32_t index, round;
} job;

static void *store_row(void *context) {
    const job *work = context;
    hl_task task;
    hl_task_begin(&task, work->loop, &(hl_task_info){.index = work->index});
    for (int32_t x = 0; x < ROW; x++)
        rig_access(HL_STORE, "f", 0, work->index * ROW + x, work->round);
    hl_task_end(&task);
    return NULL;
}

/* Each round stores its number in parallel and loads it serially, with no scope between. */
static void *run_program(void *finished) {
    uint32_t run = rig_scope(HL_BEGIN_PIPELINE, "p", 0);
    for (int32_t round = 1; round <= ROUNDS; round++) {
        hl_loop loop;
        job jobs[WORKERS];
        pthread_t threads[WORKERS];
        hl_loop_begin(&loop);
        for (int32_t i = 0; i < WORKERS; i++) {
            jobs[i] = (job){&loop, i, round};
            pthread_create(&threads[i], NULL, store_row, &jobs[i]);
        }
        for (int i = 0; i < WORKERS; i++)
            pthread_join(threads[i], NULL);
        hl_loop_end(&loop, 0);
        for (int32_t x = 0; x < WORKERS * ROW; x++)
            rig_access(HL_LOAD, "f", 0, x, round);
    }
    rig_scope(HL_END_PIPELINE, "p", run);
    *(atomic_bool *)finished = true;
    return NULL;
}

static void check_access(const hl_event *event, int32_t *values, bool lossless) {
    int32_t value, x = event->coords[0];
    memcpy(&value, event->value, sizeof value);
    assert_in_range(x, 0, WORKERS * ROW - 1);
    assert_non_null(event->scope);
    assert_non_null(event->scope->run);
    if (event->kind == HL_STORE) {
        assert_int_equal(event->scope->count, x / ROW + 1);
        assert_true(value > values[x]);
    } else {
        assert_true(lossless ? value == values[x] : value >= values[x]);
    }
    values[x] = value;
}

/* Returns how many events were lost. */
static uint64_t watch_program(hl_merge *merge, bool lossless) {
    const hl_stream *stream = hl_merge_stream(merge);
    uint64_t packets = stream->packets, lost = stream->lost;
    int32_t values[WORKERS * ROW] = {0};
    hl_group_cursor cursor = {0};
    atomic_bool finished = false;
    pthread_t program;
    hl_merge_set_lossless(merge, lossless);
    assert_int_equal(pthread_create(&program, NULL, run_program, &finished), 0);
    for (bool last = false; !last;) {
        last = finished;
        for (const hl_event *event; (event = hl_merge_next(merge, UINT64_MAX));) {
            if (hl_is_access(event->kind))
                check_access(event, values, lossless);
            else if (event->kind == HL_SPAN_GROUP)
                hl_group_cursor_start(&cursor, event->group);
            while ((event = hl_group_cursor_next(&cursor, 0)))
                check_access(event, values, lossless);
        }
        hl_merge_wait(merge, HL_MILLISECOND);
    }
    pthread_join(program, NULL);
    hl_group_cursor_fini(&cursor);
    assert_int_equal(stream->packets - packets + stream->lost - lost, EMITTED);
    return stream->lost - lost;
}

static void every_event_is_in_order_or_counted(void **state) {
    (void)state;
    hl_merge *merge = rig_attach((hl_merge_options){.timeout_ms = 600000});
    assert_int_equal(watch_program(merge, true), 0);
    watch_program(merge, false);
    assert_null(hl_merge_trouble(merge));
    hl_merge_close(merge);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_event_is_in_order_or_counted)};
    return cmocka_run_group_tests(tests, rig_set_up, rig_tear_down);
}
