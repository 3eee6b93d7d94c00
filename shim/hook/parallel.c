#include "shim/hook/parallel.h"

#include "shim/tally.h"
#include "shim/tasks.h"

#include <stddef.h>

typedef int par_for_handler(void *, hl_task_body *, int, int, void *);
typedef int parallel_tasks_handler(void *, int, hl_parallel_task *, void *);
typedef int task_handler(void *, hl_task_body *, int, void *);
typedef int loop_task_handler(void *, hl_loop_body *, int, int, void *, void *);

typedef struct wrapped {
    const hl_loop *loop;
    hl_task_info info;
    union {
        hl_task_body *task;
        hl_loop_body *loop;
    } body;
    void *closure;
} wrapped;

static void begin(hl_task *task, const wrapped *work, int index) {
    hl_task_info info = work->info;
    info.index = index;
    info.function = (uintptr_t)work->body.task;
    hl_task_begin(task, work->loop, &info);
}

static int run_task(void *context, int index, void *closure) {
    const wrapped *work = closure;
    hl_task task;
    begin(&task, work, index);
    int result = work->body.task(context, index, work->closure);
    hl_task_end(&task);
    return result;
}

static int run_tallied_task(void *context, int index, void *closure) {
    const wrapped *work = closure;
    bool was_in_task = hl_tally_begin_task();
    int result = work->body.task(context, index, work->closure);
    hl_tally_end_task(was_in_task);
    return result;
}

static int run_loop_task(void *context, int min, int extent, void *closure, void *parent) {
    const wrapped *work = closure;
    hl_task task;
    begin(&task, work, min);
    int result = work->body.loop(context, min, extent, work->closure, parent);
    hl_task_end(&task);
    return result;
}

int hl_do_par_for(void *context, hl_task_body *body, int min, int extent, void *closure, uintptr_t next) {
    /* The program's thread pool has handed the loop on to another runtime's. */
    if (body == run_task || body == run_tallied_task)
        return ((par_for_handler *)next)(context, body, min, extent, closure);
    hl_loop loop;
    wrapped work = {&loop, {.min = min, .extent = extent}, {.task = body}, closure};
    if (hl_tally_loop((uintptr_t)body, extent))
        return ((par_for_handler *)next)(context, run_tallied_task, min, extent, &work);
    hl_loop_begin(&loop);
    int result = ((par_for_handler *)next)(context, run_task, min, extent, &work);
    hl_loop_end(&loop, result);
    return result;
}

int hl_do_parallel_tasks(void *context, int count, hl_parallel_task *tasks, void *parent, uintptr_t next) {
    if (count <= 0 || tasks[0].body == run_loop_task)
        return ((parallel_tasks_handler *)next)(context, count, tasks, parent);
    hl_loop loop;
    /* One for each branch of a fork in the schedule, so few; Halide keeps larger records of them on its stack too. */
    hl_parallel_task copies[count];
    wrapped works[count];
    for (int i = 0; i < count; i++) {
        hl_task_info info = {.name = tasks[i].name, .min = tasks[i].min, .extent = tasks[i].extent, .async = true};
        works[i] = (wrapped){&loop, info, {.loop = tasks[i].body}, tasks[i].closure};
        copies[i] = tasks[i];
        copies[i].body = run_loop_task;
        copies[i].closure = &works[i];
    }
    hl_loop_begin(&loop);
    int result = ((parallel_tasks_handler *)next)(context, count, copies, parent);
    hl_loop_end(&loop, result);
    return result;
}

int hl_do_task(void *context, hl_task_body *body, int index, void *closure, uintptr_t next) {
    if (body == run_tallied_task)
        return ((task_handler *)next)(context, body, index, closure);
    wrapped work = {.body.task = body, .closure = closure};
    return ((task_handler *)next)(context, run_task, index, body == run_task ? closure : &work);
}

int hl_do_loop_task(void *context, hl_loop_body *body, int min, int extent, void *closure, void *parent,
                    uintptr_t next) {
    wrapped work = {.info.async = true, .body.loop = body, .closure = closure};
    return ((loop_task_handler *)next)(context, run_loop_task, min, extent, body == run_loop_task ? closure : &work,
                                       parent);
}
