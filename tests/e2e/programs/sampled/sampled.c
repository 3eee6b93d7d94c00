/* sampled MODE MILLISECONDS: runs an untraced pipeline for so much processor time, and prints how many nanoseconds of
 * it the runs took.
 *
 *   run      does only that
 *   fork     does so in a child
 *   between  works as long again outside the runs
 *   calls    makes system calls between short runs, and fails if one is cut short
 *   signals  has signals of its own come all the while, and fails if one is missing
 *   serve    does so again for each line of its input
 */
#include <HalideRuntime.h>
#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int waves(halide_buffer_t *out);

enum { WIDTH = 1024, MANY_ROWS = 512, FEW_ROWS = 16, LONG_WRITE = 256 << 10 };

static float pixels[MANY_ROWS][WIDTH];
static uint64_t in_runs;
static atomic_int queued, received, profiled;
static atomic_bool over;
static int ends[2], idle_poller;

static void require(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "sampled: %s: %s\n", what, strerror(errno));
        exit(1);
    }
}

static uint64_t processor_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void run_for(uint64_t time, int rows, void (*between)(uint64_t run_time)) {
    halide_dimension_t shape[] = {{0, WIDTH, 1, 0}, {0, rows, WIDTH, 0}};
    halide_buffer_t out = {
        .host = (uint8_t *)pixels, .type = {halide_type_float, 32, 1}, .dimensions = 2, .dim = shape};
    for (in_runs = 0; in_runs < time;) {
        uint64_t start = processor_time();
        require(waves(&out) == 0, "waves");
        uint64_t taken = processor_time() - start;
        in_runs += taken;
        if (between)
            between(taken);
    }
    printf("%llu\n", (unsigned long long)in_runs);
    fflush(stdout);
}

static void work(uint64_t time) {
    for (uint64_t end = processor_time() + time; processor_time() < end;)
        for (volatile int i = 0; i < 1000; i++) {
        }
}

static void *drain(void *unused) {
    static char bytes[LONG_WRITE];
    for (ssize_t size; (size = read(ends[0], bytes, sizeof bytes));)
        require(size > 0, "read");
    return unused;
}

/* A stop would make the first of these write less, and the second fail. */
static void make_calls(uint64_t run_time) {
    static char bytes[LONG_WRITE];
    struct epoll_event event;
    require(write(ends[1], bytes, sizeof bytes) == sizeof bytes, "write");
    require(epoll_wait(idle_poller, &event, 1, run_time % 16 == 0) == 0, "epoll_wait");
    require(poll(NULL, 0, run_time % 16 == 1) == 0, "poll");
    require(nanosleep(&(struct timespec){0, 1000}, NULL) == 0, "nanosleep");
}

static void count(int number) {
    atomic_fetch_add(number == SIGPROF ? &profiled : &received, 1);
}

/* Real-time signals are queued, so each one must arrive. */
static void *send_signals(void *main_thread) {
    for (int i = 0; !over; i++, usleep(200))
        queued += pthread_kill(*(pthread_t *)main_thread, SIGRTMIN + i % (SIGRTMAX - SIGRTMIN + 1)) == 0;
    return NULL;
}

static void run_with_signals(uint64_t time) {
    struct sigaction action = {.sa_handler = count, .sa_flags = SA_RESTART}, before;
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        require(sigaction(number, &action, &before) == 0 && before.sa_handler == SIG_DFL, "a signal was taken");
    require(sigaction(SIGPROF, &action, &before) == 0 && before.sa_handler == SIG_DFL, "SIGPROF was taken");
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);
    pthread_t self = pthread_self(), sender;
    pthread_create(&sender, NULL, send_signals, &self);
    run_for(time, MANY_ROWS, NULL);
    over = true;
    pthread_join(sender, NULL);
    usleep(1); /* The last is delivered on the way back from this. */
    require(queued && received == queued && profiled, "signals were lost");
}

int main(int argc, char **argv) {
    require(argc == 3, "usage");
    const char *mode = argv[1];
    uint64_t time = strtoull(argv[2], NULL, 10) * 1000000;
    mallopt(M_MMAP_THRESHOLD, 128 << 10); /* So that each run has fresh pages. */
    int status;
    if (strcmp(mode, "fork") == 0 && fork())
        return wait(&status) < 0 || status;
    if (strcmp(mode, "calls") == 0) {
        pthread_t reader;
        require(pipe(ends) == 0 && (idle_poller = epoll_create1(0)) >= 0, "pipe");
        pthread_create(&reader, NULL, drain, NULL);
        run_for(time, FEW_ROWS, make_calls);
    } else if (strcmp(mode, "signals") == 0) {
        run_with_signals(time);
    } else {
        do
            run_for(time, MANY_ROWS, strcmp(mode, "between") == 0 ? work : NULL);
        while (strcmp(mode, "serve") == 0 && getchar() == '\n');
    }
    return 0;
}
