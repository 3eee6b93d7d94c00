#include "monitor/capture/process/program.h"

#include "monitor/capture/process/signals.h"
#include "monitor/options/command.h"
#include "proto/base/bytes.h"
#include "proto/base/strings.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* What was probably meant. The caller frees it. */
static char *start_advice(const char *program, int failure) {
    struct stat about;
    if (failure == ENOEXEC)
        return hl_strdup("a script needs a first line such as #!/bin/sh");
    if (stat(program, &about) != 0 || !S_ISREG(about.st_mode))
        return NULL;
    if (access(program, X_OK) == 0)
        return strchr(program, '/') ? NULL : hl_format("for the one in this folder, write ./%s", program);
    if (hl_ends_with(program, ".py"))
        return hl_format("name the interpreter too, as in 'python3 %s'", program);
    if (hl_ends_with(program, ".cpp"))
        return hl_format("build it first or, if it is a generator, use 'hlive gen %s'", program);
    return hl_names_a_recording(program) ? hl_format("'hlive replay %s' opens a recording", program) : NULL;
}

static bool fail_to_start(const char *program, int failure, hl_error *error) {
    char *advice = start_advice(program, failure);
    bool is_unlisted = failure == ENOENT && !strchr(program, '/') && advice;
    hl_fail(error, "cannot start %s: %s%s%s", program, is_unlisted ? "it is not on the PATH" : strerror(failure),
            advice ? "; " : "", advice ? advice : "");
    free(advice);
    return false;
}

bool hl_program_start(char *const *argv, char *const *environment, const hl_redirect *redirects, pid_t *pid,
                      hl_error *error) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (const hl_redirect *one = redirects; one && (one->fd || one->from); one++) {
        if (one->from == HL_NULL_DEVICE)
            posix_spawn_file_actions_addopen(&actions, one->fd, "/dev/null", O_RDWR, 0);
        else
            posix_spawn_file_actions_adddup2(&actions, one->from, one->fd);
    }
    /* Ignored, it would take the exit status with it. */
    signal(SIGCHLD, SIG_DFL);
    int failure = posix_spawnp(pid, argv[0], &actions, NULL, argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        return fail_to_start(argv[0], failure, error);
    hl_signals_forward(*pid);
    return true;
}

int hl_program_wait(pid_t pid) {
    /* Until it is reaped, its pid cannot be another's. */
    siginfo_t info;
    while (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
    }
    hl_signals_forward(0);
    int status = 0;
    waitpid(pid, &status, 0);
    return status;
}

int hl_program_run(char *const *argv, hl_error *error) {
    pid_t pid;
    if (!hl_program_start(argv, environ, NULL, &pid, error))
        return EXIT_FAILURE;
    int status = hl_program_wait(pid);
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    char *how = hl_program_ending(status);
    hl_fail(error, "%s %s", argv[0], how);
    free(how);
    return EXIT_FAILURE;
}

char *hl_program_ending(int status) {
    if (!WIFSIGNALED(status))
        return hl_format("exited with status %d", WEXITSTATUS(status));
    const char *name = sigabbrev_np(WTERMSIG(status));
    if (!name)
        return hl_format("was killed by signal %d", WTERMSIG(status));
    return hl_format("was killed by SIG%s (signal %d, %s)", name, WTERMSIG(status), strsignal(WTERMSIG(status)));
}

static void add_text(hl_bytes *out, const char *text) {
    hl_bytes_add(out, text, strlen(text));
}

char *hl_program_command(char *const *argv) {
    hl_bytes out = {0};
    for (char *const *word = argv; *word; word++) {
        const char *quote = !**word || strpbrk(*word, " \t\n'\"\\$`|&;<>()*?[]{}#~!") ? "'" : "";
        add_text(&out, word == argv ? "" : " ");
        add_text(&out, quote);
        for (const char *at = *word; *at; at++)
            add_text(&out, *at == '\'' ? "'\\''" : (char[]){*at, 0});
        add_text(&out, quote);
    }
    hl_bytes_byte(&out, 0);
    return (char *)out.items;
}
