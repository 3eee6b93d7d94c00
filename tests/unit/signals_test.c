#include "monitor/capture/process/signals.h"
#include "tests/unit/support/test.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* On a busy machine a program can be well under way before its parent has learnt its pid. */
static void a_signal_that_comes_before_the_pid_is_known_still_reaches_the_program(void **state) {
    (void)state;
    pid_t program = fork();
    if (program == 0) {
        sleep(20);
        _exit(0);
    }
    hl_signals_catch();
    raise(SIGTERM);
    hl_signals_forward(program);
    int status;
    assert_int_equal(waitpid(program, &status, 0), program);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
    hl_signals_forward(0);
    hl_signals_restore();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_signal_that_comes_before_the_pid_is_known_still_reaches_the_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
