/* guest MODE [NUMBER]: runs traced pipelines while doing something that an injected library may trip over. */
#include "tests/e2e/programs/guest/pipelines.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static int number;
static const char *mode;

static void require(int condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "guest: %s\n", what);
        _exit(98);
    }
}

static void run(void) {
    run_pipeline(number, 0);
}

static void run_parallel(void) {
    run_pipeline(number, 1);
}

static void wait_for_only_child(pid_t child) {
    int status;
    require(wait(&status) == child && status == 0, "the child failed, or another came");
    require(wait(&status) < 0 && errno == ECHILD, "there is a child that is not ours");
}

/* Runs of 10 before, then of NUMBER in the child and NUMBER + 1 in the parent at once. */
static void fork_plainly(void) {
    run_pipeline(10, 0);
    pid_t child = fork();
    run_pipeline(number + (child != 0), 0);
    if (!child)
        _exit(0);
    wait_for_only_child(child);
}

static void fork_and_exec(void) {
    run_pipeline(10, 0);
    pid_t child = fork();
    if (!child) {
        run_pipeline(20, 0);
        execl("/proc/self/exe", "guest", "run", "30", NULL);
    }
    require(child > 0, "no child");
    wait_for_only_child(child);
    run_pipeline(40, 0);
}

static pid_t forked;

static void fork_at_five(int x) {
    if (x == 5)
        forked = fork();
}

static void fork_inside(void) {
    on_visit = fork_at_five;
    run();
    if (forked)
        wait_for_only_child(forked);
}

/* Every descriptor comes to mean the file "decoy", which must stay empty. */
static void replace_descriptors(int x) {
    if (x != 5)
        return;
    closefrom(0);
    for (int i = 0; i < 32; i++)
        require(open("decoy", O_RDWR | O_CREAT, 0600) == i, "a descriptor is taken");
}

static void become_daemon(void) {
    on_visit = replace_descriptors;
    setsid();
    run();
    run();
}

static void run_in_destructor(void) {
    run_pipeline(10, 0);
    size_at_exit = number;
}

static volatile sig_atomic_t ticks;

static void tick(int signal_number) {
    (void)signal_number;
    ticks++;
}

/* Prints how many runs it took to be interrupted often. */
static void run_under_timer(void) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    int runs = 0;
    for (; ticks < 100; runs++)
        run_pipeline(number, runs % 2);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    printf("%d\n", runs);
}

static void check_errno(int x) {
    require(errno == ENOTTY + x, "errno was changed");
    errno++;
}

static void keep_errno(void) {
    on_visit = check_errno;
    errno = ENOTTY;
    run();
    require(errno == ENOTTY + number, "errno was changed by the last events");
}

static void *run_small(void *unused) {
    run_pipeline(2, 0);
    return unused;
}

static long resident_kb(void) {
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    require(file && fgets(line, sizeof line, file), "no statm");
    fclose(file);
    return strtol(strchr(line, ' '), NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024);
}

/* Prints the resident memory after a fifth of the threads, and after all. */
static void many_threads(void) {
    for (int i = 1; i <= number; i++) {
        pthread_t thread;
        require(pthread_create(&thread, NULL, run_small, NULL) == 0, "no thread");
        pthread_join(thread, NULL);
        if (i == number / 5 || i == number)
            printf("%ld\n", resident_kb());
    }
}

enum { CROWD = 64 };
static pthread_barrier_t barrier;

static void meet(int x) {
    if (x == 1)
        pthread_barrier_wait(&barrier);
}

static void *run_in_crowd(void *unused) {
    run();
    return unused;
}

static void crowd(void) {
    pthread_t threads[CROWD];
    pthread_barrier_init(&barrier, NULL, CROWD);
    on_visit = meet;
    for (int i = 0; i < CROWD; i++)
        require(pthread_create(&threads[i], NULL, run_in_crowd, NULL) == 0, "no thread");
    for (int i = 0; i < CROWD; i++)
        pthread_join(threads[i], NULL);
}

/* Four tasks stop at their sixth element, and the last to arrive ends the process. */
static void die_together(int x) {
    static atomic_int arrived;
    if (x % 8 != 5)
        return;
    if (++arrived < 4)
        for (;;)
            pause();
    if (strcmp(mode, "_exit") == 0)
        _exit(3);
    if (strcmp(mode, "segv") == 0)
        *(volatile int *)sysconf(_SC_PAGESIZE) = 0;
    raise(strcmp(mode, "abort") == 0 ? SIGABRT : SIGKILL);
}

/* A long serial run first, so that the ring has come round. */
static void die(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    run();
    on_visit = die_together;
    run_pipeline(32, 1);
}

static void exit_half_way(int x) {
    if (x == number / 2)
        exit(3);
}

static void exit_inside(void) {
    on_visit = exit_half_way;
    run();
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*act)(void);
    } modes[] = {{"run", run},
                 {"parallel", run_parallel},
                 {"fork", fork_plainly},
                 {"exec", fork_and_exec},
                 {"fork_inside", fork_inside},
                 {"daemon", become_daemon},
                 {"destructor", run_in_destructor},
                 {"timer", run_under_timer},
                 {"errno", keep_errno},
                 {"threads", many_threads},
                 {"crowd", crowd},
                 {"exit", exit_inside},
                 {"_exit", die},
                 {"abort", die},
                 {"segv", die},
                 {"kill", die}};
    require(argc > 1, "no mode");
    mode = argv[1];
    number = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(modes[i].name, mode) == 0) {
            modes[i].act();
            return 0;
        }
    }
    require(0, "unknown mode");
}
