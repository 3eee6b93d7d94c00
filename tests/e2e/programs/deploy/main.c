#include "deploy.h"

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>

#ifdef NO_PIPELINES
static bool (*step_function)(const char *step);
#else
static bool (*step_function)(const char *step) = deploy_step;
#endif

static const char *after(const char *step, const char *prefix) {
    return strncmp(step, prefix, strlen(prefix)) == 0 ? step + strlen(prefix) : NULL;
}

static bool has_input(int milliseconds) {
    return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, milliseconds) > 0;
}

/* Spends nearly all its time inside malloc, and checks that the heap, errno and the vector registers stay its own. */
static bool churn_heap(void) {
    static unsigned char *blocks[256];
    double sum = 0;
    *(volatile int *)&errno = EDOM;
    for (size_t i = 0; i < 100000; i++) {
        unsigned char **block = &blocks[i * 7 % 256], mark = (unsigned char)(block - blocks);
        if (*block && **block != mark)
            return false;
        free(*block);
        *block = malloc(1100 + i * 131 % 9000);
        **block = mark;
        sum += 0.5;
    }
    return *(volatile int *)&errno == EDOM && sum == 50000;
}

#ifndef FULLY_STATIC
static void *library;

static bool open_library(const char *path, int scope) {
    library = dlopen(path, RTLD_LAZY | scope);
    step_function = library ? (bool (*)(const char *))dlsym(library, "deploy_step") : NULL;
    return step_function != NULL;
}

static bool churn_loader(void) {
    void *opened = dlopen("libresolv.so.2", RTLD_NOW);
    return opened && dlclose(opened) == 0;
}
#endif

/* Says that it waits, and passes the time in the given way until a byte comes. An interrupted call is a failure. */
static bool wait_in(const char *way) {
    bool ok = puts("waiting") >= 0 && fflush(stdout) == 0;
    if (strcmp(way, "poll") == 0)
        ok = has_input(600000);
    if (strcmp(way, "epoll") == 0) {
        int set = epoll_create1(0);
        struct epoll_event event = {.events = EPOLLIN};
        ok = epoll_ctl(set, EPOLL_CTL_ADD, STDIN_FILENO, &event) == 0 && epoll_wait(set, &event, 1, -1) == 1;
    }
    while (ok && strcmp(way, "malloc") == 0 && !has_input(0))
        ok = churn_heap();
    while (ok && strcmp(way, "blur") == 0 && !has_input(0))
        ok = step_function("blur");
#ifndef FULLY_STATIC
    while (ok && strcmp(way, "loader") == 0 && !has_input(0))
        ok = churn_loader();
#endif
    char byte;
    sigset_t blocked;
    return ok && read(STDIN_FILENO, &byte, 1) == 1 && !sigprocmask(SIG_BLOCK, NULL, &blocked) &&
           !sigismember(&blocked, SIGUSR1);
}

static void tick(int number) {
    (void)number;
}

static bool start_timer(void) {
    struct itimerval often = {{.tv_usec = 1000}, {.tv_usec = 1000}};
    return !sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART}, NULL) &&
           !setitimer(ITIMER_REAL, &often, NULL);
}

static bool take(char *step) {
#ifndef FULLY_STATIC
    if (after(step, "open:"))
        return open_library(after(step, "open:"), RTLD_LOCAL);
    if (after(step, "open-global:"))
        return open_library(after(step, "open-global:"), RTLD_GLOBAL);
    if (strcmp(step, "close") == 0)
        return library && dlclose(library) == 0;
#endif
    if (after(step, "wait:"))
        return wait_in(after(step, "wait:"));
    if (strcmp(step, "timer") == 0)
        return start_timer();
    if (strcmp(step, "private") == 0)
        return prctl(PR_SET_DUMPABLE, 0) == 0;
    if (after(step, "set:"))
        return putenv(step + strlen("set:")) == 0;
    return step_function && step_function(step);
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        if (!take(argv[i])) {
            fprintf(stderr, "step %d failed: %s\n", i, argv[i]);
            return 3;
        }
    return 0;
}
