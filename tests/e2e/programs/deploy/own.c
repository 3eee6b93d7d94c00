/* The handlers of a program that has its own. */
#include "deploy.h"

#include <HalideRuntime.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_ID = 7000000 };

static atomic_int events, foreign_parents, tasks, loops;
static atomic_int row_threads[2][SIZE];

void print_sum(const char *name, const int32_t *values) {
    long sum = 0;
    for (int i = 0; i < SIZE * SIZE; i++)
        sum += (long)values[i] * (i + 1);
    /* A program that loops while nobody reads its output must not fill the pipe. */
    static long last;
    static int repeats;
    repeats = sum == last ? repeats + 1 : 0;
    last = sum;
    if (repeats < 100)
        printf("%s %ld\n", name, sum);
}

int32_t own_trace(void *context, const struct halide_trace_event_t *event) {
    (void)context;
    if (event->parent_id && (event->parent_id < FIRST_ID || event->parent_id >= FIRST_ID + events))
        foreign_parents++;
    if (event->event == halide_trace_store)
        row_threads[strncmp(event->func, "sums", 4) == 0][event->coordinates[1]] = gettid();
    return FIRST_ID + events++;
}

int own_task(void *context, task_body *body, int index, uint8_t *closure) {
    tasks++;
    return body(context, index, closure);
}

typedef struct job {
    pthread_t thread;
    void *context;
    task_body *body;
    uint8_t *closure;
    int index, result;
} job;

static void *work(void *data) {
    job *mine = data;
    mine->result = mine->body(mine->context, mine->index, mine->closure);
    return NULL;
}

/* A thread for each task, which never passes through halide_do_task. */
int own_pool(void *context, task_body *body, int min, int extent, uint8_t *closure) {
    job jobs[SIZE];
    int result = 0;
    loops++;
    for (int i = 0; i < extent; i++) {
        jobs[i] = (job){.context = context, .body = body, .closure = closure, .index = min + i};
        pthread_create(&jobs[i].thread, NULL, work, &jobs[i]);
    }
    for (int i = 0; i < extent; i++) {
        pthread_join(jobs[i].thread, NULL);
        result |= jobs[i].result;
    }
    return result;
}

bool own_step(const char *step) {
    if (strcmp(step, "counts") == 0)
        return printf("events %d foreign %d tasks %d loops %d\n", events, foreign_parents, tasks, loops) > 0;
    if (strcmp(step, "threads") != 0)
        return false;
    for (int y = 0; y < SIZE; y++)
        printf("row ramp %d %d\nrow sums %d %d\n", y, row_threads[0][y], y, row_threads[1][y]);
    return true;
}
