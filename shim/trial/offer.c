/* The program's part in trials: entering its pipelines in the table, and forking their servers. */
#include "proto/os/clock.h"
#include "proto/ring/rundir.h"
#include "shim/trial/server.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* A compilation that ends in an exception never says that it is over, so no wait is for ever. */
#define LONGEST_WAIT (20 * HL_SECOND)

static hl_trial_table *_Atomic current;
static atomic_int compilers, forkers; /* Threads. */
static _Thread_local bool is_compiler __attribute__((tls_model("initial-exec")));

static void forget_other_threads(void) {
    compilers = is_compiler;
    forkers = 0;
}

/* An earlier table stays mapped, since another thread may be in a call that counts in it. */
void hl_trial_look_for_table(void) {
    static atomic_bool knows_fork;
    const char *path = hl_environment(HL_TRIALS_VARIABLE);
    size_t size = sizeof(hl_trial_table);
    hl_error unheard; /* The command tells that no pipeline was offered. */
    int saved = errno;
    hl_trial_table *mapped = path && *path ? hl_rundir_map(path, &size, &unheard) : NULL;
    if (mapped && !atomic_exchange(&knows_fork, true))
        pthread_atfork(NULL, NULL, forget_other_threads);
    if (mapped && mapped->magic == HL_TRIAL_MAGIC)
        current = mapped;
    errno = saved;
}

hl_trial_table *hl_trial_table_of_process(void) {
    hl_trial_table *table = current;
    return table && !table->is_closed ? table : NULL;
}

hl_trial_slot *hl_trial_slot_for(hl_trial_table *table, uint64_t key, const char *name) {
    key |= 1;
    for (hl_trial_slot *slot = table->slots; slot < table->slots + HL_TRIAL_SLOTS; slot++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&slot->key, &found, key))
            snprintf(slot->name, sizeof slot->name, "%s", name);
        if (!found || found == key)
            return slot;
    }
    table->is_full = true;
    return NULL;
}

static uint64_t size_of_call(const hl_metadata *metadata, void *const *arguments) {
    uint64_t size = 1;
    for (int32_t i = 0; metadata && i < metadata->argument_count; i++) {
        const hl_buffer *buffer = metadata->arguments[i].kind == HL_ARGUMENT_SCALAR ? NULL : arguments[i];
        uint64_t elements = buffer != NULL;
        for (int32_t d = 0; buffer && d < buffer->dimensions; d++)
            elements *= (uint64_t)buffer->dim[d].extent;
        size += elements;
    }
    return size;
}

/* A program may well try its pipeline on a small input first. */
bool hl_trial_claim_call(hl_trial_slot *slot, const hl_metadata *metadata, void *const *arguments) {
    uint64_t size = size_of_call(metadata, arguments), offered = slot->size;
    return size > offered + offered / 2 && atomic_compare_exchange_strong(&slot->size, &offered, size);
}

static bool await_none(atomic_int *count) {
    for (uint64_t end = hl_now() + LONGEST_WAIT; *count > 0 && hl_now() < end;)
        nanosleep(&(struct timespec){.tv_nsec = (long)HL_MILLISECOND}, NULL);
    return *count <= 0;
}

void hl_trial_note_compiling(bool is_compiling) {
    if (!current || is_compiling == is_compiler)
        return;
    int saved = errno;
    is_compiler = is_compiling;
    compilers += is_compiling ? 1 : -1;
    for (bool may_wait = is_compiling; may_wait && forkers;) {
        compilers--;
        may_wait = await_none(&forkers);
        compilers++;
    }
    errno = saved;
}

/* It connects while the program waits, so the command has all offers by the time that the program has ended. */
static _Noreturn void become_server(const hl_trial_table *table, hl_trial_slot *slot, const hl_trial_subject *subject,
                                    void **arguments) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path, table->socket, sizeof address.sun_path - 1);
    hl_trial_message offer = {
        .kind = HL_MESSAGE_OFFER,
        {(uint64_t)(slot - table->slots), size_of_call(subject->metadata, arguments), subject->has_old_strings}};
    current = NULL; /* The pipelines that this one calls have been offered by the program. */
    int link = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (link >= 0 && connect(link, (struct sockaddr *)&address, sizeof address) == 0 &&
        hl_trial_send_text(link, offer, subject->library))
        hl_trial_start_server(link, subject, arguments);
    hl_fail_errno(&slot->refusal, "a fork of the program could not reach hlive");
    _exit(1);
}

void hl_trial_offer(const hl_trial_table *table, hl_trial_slot *slot, const hl_trial_subject *subject,
                    void **arguments) {
    hl_trial_note_compiling(false);
    forkers++;
    await_none(&compilers);
    /* The program's handlers must not run in the fork. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid == 0)
        become_server(table, slot, subject, arguments);
    forkers--;
    if (pid < 0)
        hl_fail_errno(&slot->refusal, "the program could not be forked");
    else
        waitpid(pid, NULL, 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
