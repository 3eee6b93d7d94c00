/* Parallel loops and their tasks, as the hooks see them. These calls give tasks their parents across threads and the
 * merge its order. Where Halide emits task events of its own, the two become one.
 *
 *     do_par_for, do_parallel_tasks:  hl_loop_begin(&loop); result = real(wrapped closures); hl_loop_end(&loop, result)
 *     a wrapped closure, any thread:  hl_task_begin(&task, &loop, ...); real closure; hl_task_end(&task)
 *
 * Both structs live on the caller's stack, need no initialising, and are private. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct hl_loop {
    const struct hl_frame *outer; /* The scope that was open at the launch. */
    uint64_t generation;          /* In which the relay was told of `outer`, or 0. */
} hl_loop;

typedef struct hl_task {
    struct hl_frame *frame;
    uintptr_t function; /* 0 unless it is in an untraced run, and watched for denormals. */
    bool had_denormals;
} hl_task;

typedef struct hl_task_info {
    const char *name;    /* NULL for that of the Func being produced, or of the pipeline, or "task". Copied. */
    int32_t min, extent; /* Of the whole loop; an extent of 0 if unknown. */
    int32_t index;
    uintptr_t function;
    bool async; /* From do_parallel_tasks, for which no Halide emits events. */
} hl_task_info;

void hl_loop_begin(hl_loop *loop);
/* A non-zero `result` fails the pipeline. */
void hl_loop_end(hl_loop *loop, int result);

/* `loop` is NULL where the launch was not seen; order then costs a clock reading an event. */
void hl_task_begin(hl_task *task, const hl_loop *loop, const hl_task_info *info);
void hl_task_end(hl_task *task);
