/* Stands in for Halide's thread-pool entry points, and tells the shim of each loop and task on the way to `next`, which
 * is Halide's implementation or the program's. A launch wraps its closures, since a task needs to know its loop, and
 * a thread that waits for one loop runs the tasks of others. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* As in HalideRuntime.h. */
typedef int hl_task_body(void *context, int index, void *closure);
typedef int hl_loop_body(void *context, int min, int extent, void *closure, void *parent);
typedef struct hl_parallel_task {
    hl_loop_body *body;
    void *closure;
    const char *name;
    void *semaphores;
    int semaphore_count, min, extent, min_threads;
    bool serial;
} hl_parallel_task;

int hl_do_par_for(void *context, hl_task_body *body, int min, int extent, void *closure, uintptr_t next);
int hl_do_parallel_tasks(void *context, int count, hl_parallel_task *tasks, void *parent, uintptr_t next);
/* These catch the tasks whose launch was not seen. */
int hl_do_task(void *context, hl_task_body *body, int index, void *closure, uintptr_t next);
int hl_do_loop_task(void *context, hl_loop_body *body, int min, int extent, void *closure, void *parent,
                    uintptr_t next);
