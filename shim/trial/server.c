/* A pipeline's server: the program as it was at one call, kept so that a worker can be forked for each trial. It never
 * runs the pipeline, so it has no threads to lose in a fork. */
#include "shim/trial/server.h"

#include "shim/call_copy.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static int report_socket = -1;

static _Noreturn void send_failure(hl_trial_failure how, uint64_t signal_number, const char *reason) {
    static atomic_flag is_told = ATOMIC_FLAG_INIT;
    static _Thread_local bool is_telling __attribute__((tls_model("initial-exec")));
    /* The threads of a parallel loop tend to fail together. */
    while (atomic_flag_test_and_set(&is_told) && !is_telling)
        pause();
    if (!is_telling) {
        is_telling = true;
        hl_trial_send_text(report_socket, (hl_trial_message){.kind = HL_MESSAGE_FAILED, {how, signal_number}}, reason);
    }
    _exit(1);
}

void hl_trial_give_up(hl_trial_failure how, const char *reason) {
    send_failure(how, 0, reason);
}

static void on_crash(int number) {
    send_failure(HL_FAILED_BY_CRASH, (uint64_t)number, "");
}

void hl_trial_report_to(int socket) {
    static const int CRASHES[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
    enum { STACK_BYTES = 1 << 16 };
    static void *stack;
    report_socket = socket;
    if (stack || (stack = malloc(STACK_BYTES)))
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = STACK_BYTES}, NULL);
    for (size_t i = 0; i < sizeof CRASHES / sizeof *CRASHES; i++)
        sigaction(CRASHES[i], &(struct sigaction){.sa_handler = on_crash, .sa_flags = SA_ONSTACK}, NULL);
}

static void on_compile_error(const char *message) {
    hl_trial_give_up(HL_FAILED_TO_COMPILE, message);
}

static void on_run_error(void *user_context, const char *message) {
    (void)user_context;
    hl_trial_give_up(HL_FAILED_TO_RUN, message);
}

static void *find_function(void *handle, const char *name) {
    void *function = handle ? dlsym(handle, name) : NULL;
    if (!function)
        hl_trial_give_up(HL_FAILED_TO_COMPILE, dlerror());
    return function;
}

static void *user_context_of(const hl_metadata *metadata, void *const *arguments) {
    for (int32_t i = 0; i < metadata->argument_count; i++)
        if (strcmp(metadata->arguments[i].name, "__user_context") == 0)
            return *(void *const *)arguments[i];
    return NULL;
}

static void prepare(hl_trial_library *library, const char *path, const hl_trial_subject *subject, void **arguments) {
    void *handle = dlopen(path, RTLD_NOW);
#define FIND(name) library->name = (__typeof__(library->name))find_function(handle, "hlive_trial_" #name)
    FIND(prepare);
    FIND(apply);
    FIND(autoschedule);
    FIND(uses_floats);
    library->prepare(subject->target, user_context_of(subject->metadata, arguments), on_compile_error, on_run_error);
}

static void fork_worker(int link, const hl_trial_subject *subject, const hl_trial_library *library, void **arguments) {
    pid_t server = getpid(), pid = fork();
    if (pid < 0) {
        hl_error error;
        hl_fail_errno(&error, "no process could be made for it");
        hl_trial_send_text(link, (hl_trial_message){.kind = HL_MESSAGE_FAILED, {HL_FAILED_BY_CRASH}}, error.message);
    }
    if (pid != 0)
        return;
    close(report_socket);
    hl_trial_report_to(link);
    /* The server ends when the command does, and this takes along even a worker that hangs or is paused. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != server)
        _exit(1);
    hl_trial_work(link, subject, library, arguments);
}

static _Noreturn void serve(int socket, const hl_trial_subject *subject, void **arguments) {
    hl_trial_library library = {0};
    signal(SIGCHLD, SIG_IGN); /* So that workers need no waiting for. */
    for (;;) {
        hl_trial_message request;
        char *bytes;
        int link = -1;
        if (!hl_trial_receive(socket, &request, &bytes, &link))
            _exit(0);
        if (request.kind == HL_MESSAGE_PREPARE) {
            prepare(&library, bytes, subject, arguments);
            hl_trial_send(socket, (hl_trial_message){.kind = HL_MESSAGE_DONE}, NULL, -1);
        } else {
            fork_worker(link, subject, &library, arguments);
            close(link);
        }
        free(bytes);
    }
}

void hl_trial_start_server(int socket, const hl_trial_subject *subject, void **arguments) {
    /* A buffer may lie in a file or in shared memory, which the program can still change. */
    hl_error error;
    hl_call_copy *copy = hl_call_copy_make(subject->metadata, arguments, &error);
    hl_trial_detach(socket);
    hl_trial_report_to(socket);
    if (!copy)
        hl_trial_give_up(HL_FAILED_TO_RUN, error.message);
    if (!hl_trial_confine() && !subject->is_pure)
        hl_trial_give_up(HL_FAILED_TO_RUN,
                         "it may do more than write its outputs, and this kernel has no Landlock (Linux 5.13) to keep "
                         "a trial from the program's files");
    /* The server is a grandchild, so that the program never has it to wait for. */
    pid_t pid = fork();
    if (pid < 0)
        hl_trial_give_up(HL_FAILED_TO_RUN, "no process could be made for its trials");
    if (pid > 0)
        _exit(0);
    serve(socket, subject, hl_call_copy_reset(copy));
}
