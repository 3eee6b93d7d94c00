/* An extern stage that copies its input. How many rows it is asked for, which a schedule decides, chooses a misdeed.
 * Every call also has effects, which must be seen only from the program's own. */
#include <HalideRuntime.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CRASHES = 1, HANGS = 2, MISCOUNTS = 4, EXITS = 8, NEEDS_COMPANY = 16 };

/* Set by the program. */
int moody_log;
int *moody_calls;

static void have_effects(void) {
    ++*moody_calls;
    int by_name = open("by-name", O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (write(moody_log, "x", 1) != 1 || write(STDOUT_FILENO, "called\n", 7) != 7)
        abort();
    if (by_name >= 0 && write(by_name, "x", 1) == 1)
        close(by_name);
}

/* It returns only if a second thread comes. */
static void await_company(void) {
    static atomic_int arrived;
    for (arrived++; arrived < 2;)
        usleep(1000);
}

int moody_stage(halide_buffer_t *in, halide_buffer_t *out) {
    if (!in->host) {
        memcpy(in->dim, out->dim, 2 * sizeof *in->dim);
        return 0;
    }
    have_effects();
    int rows = out->dim[1].extent;
    if (rows == CRASHES)
        raise(SIGSEGV);
    if (rows == HANGS)
        pause();
    if (rows == EXITS)
        exit(0);
    if (rows == NEEDS_COMPANY)
        await_company();
    for (int y = 0; y < rows; y++) {
        const uint8_t *from = in->host + (ptrdiff_t)(y + out->dim[1].min - in->dim[1].min) * in->dim[1].stride;
        uint8_t *to = out->host + (ptrdiff_t)y * out->dim[1].stride;
        if (*from != y + out->dim[1].min + 1) /* It is not what the program gave. */
            return -1;
        memcpy(to, from, (size_t)out->dim[0].extent);
        *to = (uint8_t)(*to + (rows == MISCOUNTS));
    }
    return 0;
}
