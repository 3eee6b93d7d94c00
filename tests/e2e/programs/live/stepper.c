/* Runs a traced pipeline, doubled(x) = 2 * source(x), on command. Commands are its arguments or, if there are none, the
 * lines of its input. Each is answered with "done", or "wrong" if the result is.
 *
 *   run N            one run over N elements
 *   loop N           runs until a line comes, and first prints "looping"
 *   hold N X         prints "holding" just before source(X) is computed, and waits for a line
 *   HOW N X          ends there by exit, _exit, abort, segv or kill
 *   meet N           the parallel pipeline; it aborts once two tasks are under way
 */
#include <HalideRuntime.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

int chain(halide_buffer_t *out);
int rows(halide_buffer_t *out);

static char action[16];
static int stop_at;

static bool is(const char *name) {
    return strcmp(action, name) == 0;
}

static void wait_for_line(void) {
    for (int c = 0; c != '\n' && c != EOF;)
        c = getchar();
}

static void meet(void) {
    static atomic_int arrived;
    if (++arrived == 2)
        abort();
    for (;;)
        pause();
}

int visit(int x) {
    if (stop_at == -2 && x % 8 == 3)
        meet();
    if (x != stop_at)
        return x + 100;
    if (is("exit"))
        exit(3);
    if (is("_exit"))
        _exit(4);
    if (!is("hold"))
        raise(is("abort") ? SIGABRT : is("segv") ? SIGSEGV : SIGKILL);
    puts("holding");
    wait_for_line();
    return x + 100;
}

static bool run_once(int size) {
    int *values = calloc((size_t)size, sizeof *values);
    halide_dimension_t extent = {0, size, 1, 0};
    halide_buffer_t out = {
        .host = (uint8_t *)values, .type = {halide_type_int, 32, 1}, .dimensions = 1, .dim = &extent};
    bool right = values && (is("meet") ? rows(&out) : chain(&out)) == 0;
    for (int x = 0; right && x < size; x++)
        right = values[x] == 2 * (x + 100);
    free(values);
    return right;
}

static void obey(const char *command) {
    int size = 1;
    stop_at = -1;
    sscanf(command, "%15s %d %d", action, &size, &stop_at);
    if (is("meet"))
        stop_at = -2;
    bool right = run_once(size);
    if (is("loop")) {
        puts("looping");
        while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 1) == 0)
            right &= run_once(size);
        wait_for_line();
    }
    puts(right ? "done" : "wrong");
}

int main(int argc, char **argv) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setvbuf(stdin, NULL, _IONBF, 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int i = 1; i < argc; i++)
        obey(argv[i]);
    for (char line[64]; argc == 1 && fgets(line, sizeof line, stdin);)
        obey(line);
    return 0;
}
