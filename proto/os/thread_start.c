#include "proto/os/thread_start.h"

#include <malloc.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SMALL_STACK_BYTES = 256 << 10 };

static bool start(pthread_t *thread, const pthread_attr_t *attributes, const char *name, void *(*run)(void *),
                  void *context, hl_error *error) {
#ifdef M_ARENA_MAX
    /* An arena of the thread's own would grow by a system call a page, and these threads fill gigabytes. */
    mallopt(M_ARENA_MAX, 1);
#endif
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int failure = pthread_create(thread, attributes, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        return hl_fail(error, "cannot start a thread: %s", strerror(failure));
    pthread_setname_np(*thread, name);
    return true;
}

bool hl_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context, hl_error *error) {
    return start(thread, NULL, name, run, context, error);
}

bool hl_thread_start_small(pthread_t *thread, const char *name, void *(*run)(void *), void *context, hl_error *error) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK_BYTES);
    bool started = start(thread, &attributes, name, run, context, error);
    pthread_attr_destroy(&attributes);
    return started;
}

/* On Linux a nice value is the thread's own. */
void hl_thread_give_way(void) {
    enum { NICER = 5 };
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICER);
}

/* The scheduler lets the thread with the shorter time slice go first. */
void hl_thread_be_prompt(void) {
    enum { SHORTEST_SLICE_NS = 100000 };
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice, deadline, period;
    } attributes = {.size = sizeof attributes}; /* Linux's sched_attr, whose header clashes with libc's. */
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 && attributes.policy == SCHED_OTHER) {
        attributes.slice = SHORTEST_SLICE_NS;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}
