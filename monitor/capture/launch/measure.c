#include "monitor/capture/launch/environment.h"
#include "monitor/capture/launch/launch.h"
#include "monitor/capture/process/program.h"
#include "monitor/pipeline/profile/profile.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The newest part of a file, as text. The caller frees it. */
static char *read_text(int fd) {
    off_t end = HL_MAX(lseek(fd, 0, SEEK_END), 0), size = HL_MIN(end, HL_PROFILE_MAX_BYTES - 1);
    char *text = hl_alloc((size_t)size + 1, 1);
    for (ssize_t i = pread(fd, text, (size_t)size, end - size); i-- > 0;)
        if (!text[i])
            text[i] = ' ';
    return text;
}

static bool run_profiled(char *const *argv, int json, int output, hl_error *error) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), json);
    hl_variables variables;
    hl_variables_init(&variables);
    hl_variables_set(&variables, "HL_PROFILER_JSON_OUTPUT", path);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    pid_t pid;
    bool started =
        hl_variables_measure(&variables, error) && hl_program_start(argv, variables.items, &actions, &pid, error);
    posix_spawn_file_actions_destroy(&actions);
    hl_variables_fini(&variables);
    int status = started ? hl_program_wait(pid) : 0;
    if (status == 0)
        return started;
    char *how = hl_program_ending(status);
    hl_fail(error, "in the run for --measure, with Halide's profiler on and no input, the program %s", how);
    free(how);
    return false;
}

static char *take_profile(int json, int output, hl_error *error) {
    char *text = read_text(json);
    if (*text)
        return text;
    free(text);
    text = read_text(output);
    if (strstr(text, "total time:"))
        return text;
    free(text);
    hl_fail(error, "the run for --measure gave no profile. It works on a JIT program; "
                   "build any other with the 'profile' feature, and give its report to --profile");
    return NULL;
}

char *hl_launch_measure(char *const *argv, hl_error *error) {
    int json = memfd_create("profile", MFD_CLOEXEC), output = memfd_create("output", MFD_CLOEXEC);
    char *text = NULL;
    if (json < 0 || output < 0)
        hl_fail_errno(error, "cannot make a file for the profile");
    else if (run_profiled(argv, json, output, error))
        text = take_profile(json, output, error);
    if (json >= 0)
        close(json);
    if (output >= 0)
        close(output);
    return text;
}
