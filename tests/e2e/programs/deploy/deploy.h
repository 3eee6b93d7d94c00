/* One small program in every way that Halide is deployed. Its arguments are steps, taken in order: main.c has those
 * that need no Halide, and hands the rest to deploy_step, which is aot.c's, pipelines.cpp's or a library's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { SIZE = 32 };

/* "blur", "untraced" and "async" run a pipeline and print its sum. "own-trace", "own-task" and "own-pool" set the
 * handlers below, and "counts" prints what those have seen. False for an unknown step. */
__attribute__((visibility("default"))) bool deploy_step(const char *step);

void print_sum(const char *name, const int32_t *values);

typedef int task_body(void *context, int index, uint8_t *closure);
struct halide_trace_event_t;
int32_t own_trace(void *context, const struct halide_trace_event_t *event);
int own_task(void *context, task_body *body, int index, uint8_t *closure);
int own_pool(void *context, task_body *body, int min, int extent, uint8_t *closure);
/* Takes "counts" and "threads", which prints who stored each row. */
bool own_step(const char *step);

#ifdef __cplusplus
}
#endif
