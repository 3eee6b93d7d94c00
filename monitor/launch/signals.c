#include "monitor/launch/signals.h"

#include "proto/alloc.h"

#include <errno.h>
#include <signal.h>

atomic_bool hl_interrupted, hl_ever_interrupted;

static const int stoppers[] = {SIGINT, SIGQUIT, SIGHUP, SIGTERM};
static struct sigaction before[HL_COUNT(stoppers)];
static _Atomic pid_t forward_to;

static void on_signal(int number, siginfo_t *info, void *context) {
    (void)context;
    int saved = errno;
    pid_t program = forward_to;
    hl_interrupted = true;
    hl_ever_interrupted = true;
    if (program && info && info->si_code != SI_KERNEL && info->si_pid != program)
        kill(program, number);
    errno = saved;
}

void hl_signals_catch(void) {
    hl_interrupted = false;
    hl_ever_interrupted = false;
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
}
