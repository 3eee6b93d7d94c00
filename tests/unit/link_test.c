#include "proto/wire/link.h"
#include "tests/unit/support/test.h"

#include <nng/nng.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static atomic_bool called;

/* Stands in for NNG's own, which now and then never returns. */
int nng_close(nng_socket socket) {
    (void)socket;
    called = true;
    for (;;)
        pause();
}

static void closing_returns_though_nng_does_not(void **state) {
    (void)state;
    if (NNG_MINOR_VERSION >= 11)
        skip();
    hl_error error;
    alarm(60);
    assert_null(hl_link_dial("ipc:///nonexistent/hlive.sock", 1024, &error));
    while (!called)
        usleep(1000);
    assert_non_null(strstr(error.message, "cannot connect"));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(closing_returns_though_nng_does_not)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
