/* --measure: times a program in a run of its own, by the sampler or else by Halide's profiler. */
#include "monitor/analysis/advice/stored.h"
#include "monitor/analysis/times/as_profile.h"
#include "monitor/capture/launch/environment.h"
#include "monitor/capture/launch/kinds.h"
#include "monitor/capture/process/program.h"
#include "monitor/capture/process/signals.h"
#include "monitor/capture/process/static_program.h"
#include "monitor/export/html/digest.h"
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

#define TO_FILES(files)                                                                                                \
    HL_REDIRECTS({STDOUT_FILENO, (files)[OUT]}, {STDERR_FILENO, (files)[ERR]}, {STDIN_FILENO, HL_NULL_DEVICE})

static bool check_ending(int status, const char *way, int errors, hl_error *error) {
    if (status == 0)
        return !hl_ever_interrupted || hl_fail(error, "the run for --measure was interrupted");
    char *how = hl_program_ending(status), *text = read_text(errors), *end = text + strlen(text);
    while (end > text && isspace((unsigned char)end[-1]))
        *--end = 0;
    const char *last_line = strrchr(text, '\n') ? strrchr(text, '\n') + 1 : text;
    hl_fail(error, "in the run for --measure, %s no input, the program %s%s%.300s", way, how,
            *last_line ? ". Its last line on stderr: " : "", last_line);
    free(text);
    free(how);
    return false;
}

char *hl_launch_findings(const hl_times *times) {
    hl_evidence_cache cache = {0};
    hl_advice advice = {0};
    hl_advise(&advice, &cache, times);
    char *stored = hl_advice_store(&advice);
    hl_advice_fini(&advice);
    hl_evidence_cache_fini(&cache);
    return stored;
}

bool hl_launch_read_times(hl_source *source, hl_times *times, hl_digest *digest, hl_error *error) {
    source->groups_until = UINT64_MAX;
    const hl_event *event;
    hl_next next;
    while ((next = source->next(source, &event, error)) == HL_NEXT_EVENT || next == HL_NEXT_IDLE) {
        if (next == HL_NEXT_EVENT && digest)
            hl_digest_put(digest, &source->stream, event);
        if (next == HL_NEXT_EVENT && !hl_is_access(event->kind) && event->kind != HL_SPAN_GROUP)
            hl_times_put(times, &source->stream, event);
    }
    if (digest)
        hl_digest_end(digest, &source->stream);
    hl_times_end(times, &source->stream);
    source->close(source);
    return next == HL_NEXT_END;
}

/* It succeeds with an empty profile where it sees no untraced run, or cannot tell which Func most samples are in. */
static bool run_sampled(char *const *argv, int32_t repeat, const int *files, hl_profile *profile, hl_digest *digest,
                        hl_error *error) {
    hl_side_run side_run = {.redirects = TO_FILES(files)};
    hl_launch_options options = {.argv = argv, .level = HL_LEVEL_NONE, .repeat = repeat, .side_run = &side_run};
    hl_source *source;
    hl_launch *launch = hl_launch_start(&options, &source, error);
    if (!launch)
        return false;
    hl_times times;
    hl_times_init(&times);
    bool whole = hl_launch_read_times(source, &times, digest, error);
    hl_launch_finish(launch);
    if (2 * times.unattributed.time < times.work.time) {
        hl_times_as_profile(&times, profile);
        profile->findings = hl_launch_findings(&times);
    }
    hl_times_fini(&times);
    return check_ending(side_run.status, "untraced and with", files[ERR], error) && whole;
}

static bool run_profiled(char *const *argv, const int *files, hl_error *error) {
    hl_variables variables;
    hl_variables_init(&variables);
    hl_variables_set(&variables, "HL_PROFILER_JSON_OUTPUT", hl_descriptor_path(getpid(), files[JSON]).text);
    pid_t pid;
    hl_signals_catch();
    bool started = hl_variables_measure(&variables, error) &&
                   hl_program_start(argv, variables.items, TO_FILES(files), &pid, error);
    hl_variables_fini(&variables);
    int status = started ? hl_program_wait(pid) : 0;
    hl_signals_restore();
    return started && check_ending(status, "with Halide's profiler on and", files[ERR], error);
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

static char *measure(char *const *argv, bool only_samples, const int *files, hl_digest *digest, hl_error *error) {
    hl_profile sampled = {0};
    char *text = NULL;
    if (hl_program_needs_pipe(argv[0]) ||
        run_sampled(argv, only_samples ? 0 : HL_REPEAT_ENOUGH, files, &sampled, digest, error)) {
        if (sampled.pipelines.count)
            text = hl_profile_text(&sampled);
        else if (only_samples)
            text = hl_strdup("");
        else if (ftruncate(files[OUT], 0) != 0 || ftruncate(files[ERR], 0) != 0)
            hl_fail_errno(error, "cannot empty the file for the profile");
        else if (run_profiled(argv, files, error))
            text = take_profile(files, error);
    }
    hl_profile_fini(&sampled);
    return text;
}

static char *measure_into_files(char *const *argv, bool only_samples, hl_digest *digest, hl_error *error) {
    int files[FILE_COUNT], count = 0;
    while (count < FILE_COUNT && (files[count] = hl_memory_file()) >= 0)
        fcntl(files[count++], F_SETFL, O_APPEND); /* Several processes may write at once. */
    char *text = NULL;
    if (count < FILE_COUNT)
        hl_fail_errno(error, "cannot make a file for the profile");
    else
        text = measure(argv, only_samples, files, digest, error);
    while (count)
        close(files[--count]);
    return text;
}

char *hl_launch_measure(char *const *argv, hl_error *error) {
    return measure_into_files(argv, false, NULL, error);
}

char *hl_launch_measure_into(char *const *argv, hl_digest *digest, hl_error *error) {
    return measure_into_files(argv, false, digest, error);
}

char *hl_launch_sample(char *const *argv, hl_error *error) {
    return measure_into_files(argv, true, NULL, error);
}
