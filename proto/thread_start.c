#include "proto/thread_start.h"

#include <malloc.h>
#include <signal.h>
#include <string.h>

bool hl_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context, hl_error *error) {
#ifdef M_ARENA_MAX
    /* An arena of the thread's own would grow by a system call a page, and these threads fill gigabytes. */
    mallopt(M_ARENA_MAX, 1);
#endif
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int failure = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        return hl_fail(error, "cannot start a thread: %s", strerror(failure));
    pthread_setname_np(*thread, name);
    return true;
}
