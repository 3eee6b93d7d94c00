#include "monitor/capture/process/signals.h"

#include "monitor/text/text.h"
#include "proto/base/alloc.h"
#include "proto/os/clock.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>

enum { POLL_MS = 10, GRACE_MS = 1000 };
/* A signal that comes this soon after the first is a copy of it: `timeout` signals a command and then its group. */
#define COPY_WITHIN (100 * HL_MILLISECOND)

atomic_bool hl_interrupted, hl_ever_interrupted;

static const int stoppers[] = {SIGINT, SIGQUIT, SIGHUP, SIGTERM};
static struct sigaction before[HL_COUNT(stoppers)];
static _Atomic pid_t forward_to;
/* A signal that has yet to be passed on, and who sent it. */
static atomic_int owed;
static _Atomic pid_t owed_from;
static _Atomic uint64_t first_at;
static atomic_bool repeated;

/* Whichever comes second, the signal or the program's pid, gets here with both. */
static void pass_on(void) {
    pid_t program = forward_to;
    int number = program ? atomic_exchange(&owed, 0) : 0;
    if (number && owed_from != program)
        kill(program, number);
}

static void on_signal(int number, siginfo_t *info, void *context) {
    (void)context;
    int saved = errno;
    hl_interrupted = true;
    hl_ever_interrupted = true;
    uint64_t now = hl_now(), first = 0;
    if (!atomic_compare_exchange_strong(&first_at, &first, now) && now > first + COPY_WITHIN)
        repeated = true;
    if (info && (info->si_code != SI_KERNEL || !forward_to)) {
        owed_from = info->si_code == SI_KERNEL ? 0 : info->si_pid;
        owed = number;
        pass_on();
    }
    errno = saved;
}

void hl_signals_catch(void) {
    hl_interrupted = false;
    hl_ever_interrupted = false;
    owed = 0;
    first_at = 0;
    repeated = false;
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t i = 0; i < HL_COUNT(stoppers); i++)
        if (sigaction(stoppers[i], NULL, &before[i]) == 0 && before[i].sa_handler != SIG_IGN)
            sigaction(stoppers[i], &action, NULL);
}

void hl_signals_restore(void) {
    for (size_t i = 0; i < HL_COUNT(stoppers); i++)
        sigaction(stoppers[i], &before[i], NULL);
}

void hl_signals_forward(pid_t pid) {
    forward_to = pid;
    pass_on();
}

void hl_signals_await_program(void) {
    for (int waited = 0; forward_to && !repeated && waited < GRACE_MS; waited += POLL_MS)
        poll(NULL, 0, POLL_MS);
    if (forward_to && !repeated)
        hl_say(
            "waiting for the program, which may heed the signal only when its pipeline returns; Ctrl-C again kills it");
    for (pid_t program; (program = forward_to); poll(NULL, 0, POLL_MS))
        if (repeated)
            kill(program, SIGKILL);
}
