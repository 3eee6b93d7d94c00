/* Runs the program, or the generator, and collects the servers that it leaves behind. */
#include "monitor/capture/launch/environment.h"
#include "monitor/capture/process/program.h"
#include "monitor/capture/process/signals.h"
#include "monitor/text/text.h"
#include "monitor/tune/trial/parts.h"
#include "proto/os/clock.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define OFFER_PATIENCE (10 * HL_SECOND)
#define LONG_PROGRAM (5 * HL_SECOND)
enum { BACKLOG = 128, LOOK_MS = 20, SIGNAL_STATUS = 128 };

static bool listen_for_servers(hl_trials *trials, uint64_t id, hl_error *error) {
    char path[HL_PATH_BYTES];
    hl_session_path(&trials->dir, id, "sock", path);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        return hl_fail(error, "the path %s is too long for a socket; set XDG_RUNTIME_DIR to a shorter one", path);
    memcpy(address.sun_path, path, strlen(path));
    memcpy(trials->table->socket, path, strlen(path));
    trials->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return (trials->listener >= 0 && bind(trials->listener, (struct sockaddr *)&address, sizeof address) == 0 &&
            listen(trials->listener, BACKLOG) == 0) ||
           hl_fail_errno(error, "cannot listen at %s", path);
}

static bool make_table(hl_trials *trials, hl_error *error) {
    uint64_t id = hl_rundir_token();
    hl_session_path(&trials->dir, id, "session", trials->table_path);
    trials->table = hl_rundir_create(trials->table_path, sizeof *trials->table, sizeof *trials->table, error);
    if (!trials->table)
        return false;
    trials->table->magic = HL_TRIAL_MAGIC;
    return listen_for_servers(trials, id, error);
}

static hl_trials *open_trials(hl_error *error) {
    hl_trials *trials = hl_alloc(1, sizeof *trials);
    trials->listener = -1;
    for (size_t i = 0; i < HL_TRIAL_SLOTS; i++)
        trials->servers[i] = (hl_trial_server){.trials = trials, .socket = -1};
    hl_signals_catch();
    if (hl_build_cache_init(&trials->cache, error) && hl_rundir_open(&trials->dir, error) && make_table(trials, error))
        return trials;
    hl_trials_free(trials);
    return NULL;
}

/* A server ends when its socket is closed. */
static void drop_server(hl_trial_server *server) {
    if (server->socket >= 0)
        close(server->socket);
    server->socket = -1;
    free(server->library);
    server->library = NULL;
}

static void take_offer(hl_trials *trials, int socket) {
    hl_trial_message offer;
    char *library;
    bool is_offer = hl_trial_hear(socket, hl_now() + OFFER_PATIENCE, &offer, &library) == HL_HEARD_MESSAGE &&
                    offer.kind == HL_MESSAGE_OFFER && offer.numbers[0] < HL_TRIAL_SLOTS;
    hl_trial_server *server = is_offer ? &trials->servers[offer.numbers[0]] : NULL;
    if (!server || offer.numbers[1] <= server->size) {
        close(socket);
        free(library);
        return;
    }
    drop_server(server);
    *server = (hl_trial_server){.trials = trials,
                                .socket = socket,
                                .size = offer.numbers[1],
                                .library = library,
                                .has_old_strings = offer.numbers[2]};
}

static void take_offers(hl_trials *trials) {
    for (int socket; (socket = accept4(trials->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        take_offer(trials, socket);
}

static bool has_ended(pid_t pid) {
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid;
}

/* Trials wait for the program's end, since beside it they could not be timed. */
static int await_program(hl_trials *trials, pid_t pid) {
    uint64_t hint_at = hl_now() + LONG_PROGRAM;
    bool has_hinted = false;
    for (; !has_ended(pid); take_offers(trials)) {
        poll(&(struct pollfd){trials->listener, POLLIN, 0}, 1, LOOK_MS);
        if (!has_hinted && hl_now() > hint_at && trials->table->slots[0].calls) {
            hl_say("trials begin once the program has ended, which Ctrl-C can hasten");
            has_hinted = true;
        }
    }
    int ending = hl_program_wait(pid);
    bool was_told_to_go = WIFSIGNALED(ending) && WTERMSIG(ending) != SIGINT;
    if (has_hinted && !was_told_to_go)
        hl_interrupted = false;
    return ending;
}

static bool run_program(hl_trials *trials, char *const *argv, bool stdout_to_stderr, int *status, hl_error *error) {
    hl_variables variables;
    hl_variables_init(&variables);
    hl_variables_set(&variables, HL_TRIALS_VARIABLE, trials->table_path);
    pid_t pid;
    bool started = hl_variables_trace(&variables, HL_LEVEL_NONE, NULL, error) &&
                   hl_program_start(argv, variables.items, stdout_to_stderr ? HL_STDOUT_TO_STDERR : NULL, &pid, error);
    hl_variables_fini(&variables);
    if (!started)
        return false;
    int ending = await_program(trials, pid);
    *status = WIFEXITED(ending) ? WEXITSTATUS(ending) : SIGNAL_STATUS + WTERMSIG(ending);
    if (ending) {
        char *how = hl_program_ending(ending);
        hl_say("%s %s", argv[0], how);
        free(how);
    }
    return true;
}

/* The caller frees it. A server that could not copy its call has said so by now. */
static char *refusal_of(hl_trial_pipeline *pipeline, const hl_trial_slot *slot) {
    hl_trial_server *server = pipeline->server;
    if (server->socket < 0 && *slot->refusal.message)
        return hl_format("%.*s", (int)sizeof slot->refusal.message, slot->refusal.message);
    if (server->socket < 0)
        return hl_strdup("the program ended before hlive had a call of it");
    hl_trial_message message;
    char *bytes;
    if (hl_trial_hear(server->socket, 0, &message, &bytes) != HL_HEARD_NOTHING) {
        char *refusal = hl_trial_failure_text(&message, bytes);
        free(bytes);
        return refusal;
    }
    hl_error error;
    return hl_trial_build_cxx_part(pipeline, &error) ? NULL : hl_strdup(error.message);
}

static int by_cost(const void *a, const void *b) {
    uint64_t first = ((const hl_trial_pipeline *)a)->total_ns, second = ((const hl_trial_pipeline *)b)->total_ns;
    return (first < second) - (first > second);
}

/* Fails if none can be tried. */
static bool list_pipelines(hl_trials *trials, hl_error *error) {
    bool has_any = false;
    for (size_t i = 0; i < HL_TRIAL_SLOTS && trials->table->slots[i].key; i++) {
        const hl_trial_slot *slot = &trials->table->slots[i];
        hl_trial_pipeline pipeline = {.name = hl_format("%.*s", (int)sizeof slot->name, slot->name),
                                      .calls = slot->calls,
                                      .total_ns = slot->total_ns,
                                      .server = &trials->servers[i]};
        pipeline.refusal = refusal_of(&pipeline, slot);
        has_any |= !pipeline.refusal;
        HL_PUSH(trials->pipelines, pipeline);
    }
    if (!trials->pipelines.count)
        return hl_fail(error,
                       "the program ran no JIT pipeline of a shared libHalide, so there is no schedule to change. "
                       "For code that is compiled ahead of time: hlive gen SOURCE --tune");
    qsort(trials->pipelines.items, trials->pipelines.count, sizeof *trials->pipelines.items, by_cost);
    if (trials->table->is_full)
        hl_say("only the program's first %d pipelines can be tuned", HL_TRIAL_SLOTS);
    const hl_trial_pipeline *first = trials->pipelines.items;
    return has_any || hl_fail(error, "%s cannot be tuned: %s", first->name, first->refusal);
}

/* A process that is still running offers nothing from now on. */
static bool close_table(hl_trials *trials, hl_error *error) {
    trials->table->is_closed = true;
    take_offers(trials);
    close(trials->listener);
    trials->listener = -1;
    return hl_interrupted ? hl_fail(error, "interrupted before the first trial") : list_pipelines(trials, error);
}

static hl_trials *collect(hl_trials *trials, char *const *argv, bool stdout_to_stderr, int *status, hl_error *error) {
    if (run_program(trials, argv, stdout_to_stderr, status, error) && close_table(trials, error))
        return trials;
    *status = *status ? *status : HL_EXIT_FAILED;
    hl_trials_free(trials);
    return NULL;
}

hl_trials *hl_trials_of_block(hl_error *error) {
    hl_trials *trials = open_trials(error);
    if (!trials)
        return NULL;
    printf(HL_TRIALS_VARIABLE "=%s\n\n", trials->table_path);
    fflush(stdout);
    struct pollfd watched[] = {{STDIN_FILENO, POLLIN, 0}, {trials->listener, POLLIN, 0}};
    for (; !hl_interrupted; take_offers(trials))
        if (poll(watched, HL_COUNT(watched), LOOK_MS) > 0 && watched[0].revents)
            break;
    if (close_table(trials, error))
        return trials;
    hl_trials_free(trials);
    return NULL;
}

hl_trials *hl_trials_of_program(char *const *argv, bool stdout_to_stderr, int *status, hl_error *error) {
    *status = HL_EXIT_FAILED;
    hl_trials *trials = open_trials(error);
    return trials ? collect(trials, argv, stdout_to_stderr, status, error) : NULL;
}

/* Returns the exit status for the command. */
static int save_call(hl_build *build, const hl_words *inputs, const char *path, hl_error *error) {
    const char *runner = hl_build_runner(build, "", error);
    if (!runner)
        return HL_EXIT_FAILED;
    hl_words command = {0};
    hl_words_add(&command, runner, "--save", path, NULL);
    for (size_t i = 0; i < inputs->count; i++)
        HL_PUSH(command, inputs->items[i]);
    HL_PUSH(command, NULL);
    int status = hl_program_run((char *const *)command.items, error);
    free(command.items);
    return status;
}

hl_trials *hl_trials_of_generator(hl_build *build, const hl_words *inputs, int *status, hl_error *error) {
    const char *call = hl_build_cache_scratch(&build->cache, "call");
    if ((*status = save_call(build, inputs, call, error)) != HL_EXIT_OK)
        return NULL;
    *status = HL_EXIT_FAILED;
    hl_words command = {0};
    hl_trials *trials = hl_build_generator_command(build, "stmt", "", &command, error) ? open_trials(error) : NULL;
    if (trials) {
        snprintf(trials->table->saved_call, sizeof trials->table->saved_call, "%s", call);
        HL_PUSH(command, NULL);
        trials = collect(trials, (char *const *)command.items, true, status, error);
    }
    free(command.items);
    return trials;
}

hl_trial_pipeline *hl_trials_pipeline(hl_trials *trials, size_t index) {
    return index < trials->pipelines.count ? &trials->pipelines.items[index] : NULL;
}

static void free_pipeline(hl_trial_pipeline *pipeline) {
    hl_trial_server *server = pipeline->server;
    for (size_t i = 0; i < pipeline->autoschedulers.count; i++) {
        free(pipeline->autoschedulers.items[i]);
        free(server->plugins.items[i]);
    }
    free(pipeline->autoschedulers.items);
    free(server->plugins.items);
    hl_trial_outputs_fini(&server->reference);
    free(server->failure);
    free(pipeline->name);
    free(pipeline->refusal);
}

void hl_trials_free(hl_trials *trials) {
    if (!trials)
        return;
    while (trials->live.count)
        hl_trial_free(trials->live.items[0]);
    free(trials->live.items);
    for (size_t i = 0; i < trials->pipelines.count; i++)
        free_pipeline(&trials->pipelines.items[i]);
    free(trials->pipelines.items);
    for (size_t i = 0; i < HL_TRIAL_SLOTS; i++)
        drop_server(&trials->servers[i]);
    if (trials->listener >= 0)
        close(trials->listener);
    if (trials->table) {
        unlink(trials->table_path);
        munmap(trials->table, sizeof *trials->table);
        hl_rundir_sweep(&trials->dir);
    }
    hl_build_cache_fini(&trials->cache);
    hl_signals_restore();
    free(trials);
}
