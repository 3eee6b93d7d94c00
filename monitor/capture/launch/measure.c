#include "monitor/capture/launch/environment.h"
#include "monitor/capture/launch/launch.h"
#include "monitor/capture/process/program.h"
#include "monitor/pipeline/profile/profile.h"
#include "proto/os/linux.h"
#include "proto/os/pid.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The newest part of a file, as text. The caller frees it. */
static char *read_text(int fd) {
    off_t end = HL_MAX(lseek(fd, 0, SEEK_END), 0), size = HL_MIN(end, HL_PROFILE_MAX_BYTES / 2 - 1);
    char *text = hl_alloc((size_t)size + 1, 1);
    for (ssize_t i = pread(fd, text, (size_t)size, end - size); i-- > 0;)
        if (!text[i])
            text[i] = ' ';
    return text;
}

/* Where the profile may turn up. Stdout and stderr are apart, since a buffered one would cut the other's lines. */
enum { JSON, OUT, ERR, FILE_COUNT };

static void explain_failure(int status, int errors, hl_error *error) {
    char *how = hl_program_ending(status), *text = read_text(errors), *end = text + strlen(text);
    while (end > text && isspace((unsigned char)end[-1]))
        *--end = 0;
    const char *last_line = strrchr(text, '\n') ? strrchr(text, '\n') + 1 : text;
    hl_fail(error, "in the run for --measure, with Halide's profiler on and no input, the program %s%s%.300s", how,
            *last_line ? ". Its last line on stderr: " : "", last_line);
    free(text);
    free(how);
}

static bool run_profiled(char *const *argv, const int *files, hl_error *error) {
    hl_variables variables;
    hl_variables_init(&variables);
    hl_variables_set(&variables, "HL_PROFILER_JSON_OUTPUT", hl_descriptor_path(getpid(), files[JSON]).text);
    const hl_redirect *redirects =
        HL_REDIRECTS({STDOUT_FILENO, files[OUT]}, {STDERR_FILENO, files[ERR]}, {STDIN_FILENO, HL_NULL_DEVICE});
    pid_t pid;
    bool started =
        hl_variables_measure(&variables, error) && hl_program_start(argv, variables.items, redirects, &pid, error);
    hl_variables_fini(&variables);
    int status = started ? hl_program_wait(pid) : 0;
    if (status != 0)
        explain_failure(status, files[ERR], error);
    return started && status == 0;
}

static char *take_profile(const int *files, hl_error *error) {
    char *text = read_text(files[JSON]);
    if (*text)
        return text;
    char *out = read_text(files[OUT]), *err = read_text(files[ERR]);
    hl_append(&text, "%s\n%s", out, err);
    free(out);
    free(err);
    if (strstr(text, "total time:"))
        return text;
    free(text);
    hl_fail(error,
            "the run for --measure gave no profile, so it ran no JIT pipeline that hlive could reach. Build an AOT "
            "one with the 'profile' feature, and give its report to --profile");
    return NULL;
}

char *hl_launch_measure(char *const *argv, hl_error *error) {
    int files[FILE_COUNT], count = 0;
    while (count < FILE_COUNT && (files[count] = hl_memory_file()) >= 0)
        fcntl(files[count++], F_SETFL, O_APPEND); /* Several processes may write at once. */
    char *text = NULL;
    if (count < FILE_COUNT)
        hl_fail_errno(error, "cannot make a file for the profile");
    else if (run_profiled(argv, files, error))
        text = take_profile(files, error);
    while (count)
        close(files[--count]);
    return text;
}
