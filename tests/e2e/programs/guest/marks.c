/* Uses hlive.h: three frames, of sizes 1 to 3, the second of them paused. With an argument it then waits to be
 * watched, makes a run of 4 before and one of 5 after it leaves, and waits for a line. */
#include "tests/e2e/programs/guest/pipelines.h"

#include <hlive.h>
#include <stdio.h>

int main(int argc, char **argv) {
    (void)argv;
    for (int frame = 1; frame <= 3; frame++) {
        char label[32];
        snprintf(label, sizeof label, "frame %d", frame);
        if (frame == 2)
            hlive_pause();
        hlive_mark(label);
        run_pipeline(frame, 0);
        if (frame == 2)
            hlive_resume();
    }
    if (argc == 1)
        return 0;
    if (hlive_listen() || puts("listening") < 0 || fflush(stdout) || !hlive_wait(60000))
        return 1;
    run_pipeline(4, 0);
    hlive_leave();
    run_pipeline(5, 0);
    return getchar() == EOF;
}
