#include "monitor/rerun/pass.h"

#include "monitor/analysis/times/as_profile.h"
#include "monitor/rerun/outputs.h"
#include "monitor/rerun/sources.h"
#include "monitor/text/lines.h"
#include "monitor/text/outfile.h"
#include "proto/base/map.h"
#include "proto/ring/outputs.h"

#include <inttypes.h>
#include <stdlib.h>

#define PROFILE_FILE "profile.json"

bool hl_pass_take(hl_pass *pass) {
    const char *request = getenv(HL_PASS_VARIABLE);
    char *rest = request ? strchr(request, ' ') : NULL;
    if (!rest)
        return false;
    pass->traces = strncmp(request, "trace ", strlen("trace ")) == 0;
    pass->number = (unsigned)strtoul(rest, &rest, 10);
    pass->keep = strtoull(rest, &rest, 10);
    snprintf(pass->history, sizeof pass->history, "%s", rest + (*rest != 0));
    unsetenv(HL_PASS_VARIABLE);
    return true;
}

/* A line marker is `# LINE "PATH" FLAGS`. Flag 1 enters a file, and a 3 after it would mean the system's or Halide's.
 */
void hl_pass_name_headers(const char *preprocessed) {
    const char *path = getenv(HL_SOURCES_VARIABLE);
    FILE *listing = path && preprocessed ? fopen(path, "ae") : NULL;
    if (!listing)
        return;
    for (const char *line = preprocessed, *end; (end = strchr(line, '\n')); line = end + 1) {
        const char *at = *line == '#' ? memchr(line, '"', (size_t)(end - line)) : NULL;
        if (!at || end - at < 5 || strncmp(end - 3, "\" 1", 3) != 0)
            continue;
        while (++at < end - 3)
            fputc(*at == '\\' ? *++at : *at, listing);
        fputc(0, listing);
    }
    fclose(listing);
}

static int time_program(const hl_launch_options *options, hl_times *times, hl_error *error) {
    hl_source *source;
    hl_launch *launch = hl_launch_start(options, &source, error);
    if (!launch)
        return HL_EXIT_FAILED;
    bool ok = hl_launch_read_times(source, times, NULL, error);
    int status = hl_launch_finish(launch);
    if (status != HL_EXIT_OK && status < 128)
        hl_fail(error, "the program exited with status %d", status);
    else if (status == HL_EXIT_OK && ok && !times->pipelines.count)
        ok = hl_fail(error, "the program ran no pipeline");
    return status == HL_EXIT_OK && !ok ? HL_EXIT_FAILED : status;
}

static bool save_result(const hl_pass *pass, hl_version *result, const hl_times *times, bool for_trace,
                        hl_error *error) {
    hl_profile profile;
    hl_times_as_profile(times, &profile);
    /* The trace takes the place of the samples that these come from. */
    if (for_trace && 2 * times->unattributed.time < times->work.time)
        profile.findings = hl_launch_findings(times);
    for (size_t i = 0; i < profile.pipelines.count; i++)
        hl_measured_add(&result->measured, &profile.pipelines.items[i]);
    char *first = hl_format("%s/" HL_OUTPUTS_FILE, pass->history), *path = hl_version_path(result, PROFILE_FILE);
    hl_judge_outputs(result, first, pass->keep / HL_OUTPUTS_SHARE);
    char *text = hl_profile_text(&profile);
    bool ok = (!profile.pipelines.count || hl_outfile_write(path, text, error)) &&
              hl_version_save(result, HL_RESULT_FILE, error);
    free(text);
    free(path);
    free(first);
    hl_profile_fini(&profile);
    return ok;
}

static int time_version(const hl_pass *pass, hl_version *result, hl_launch_options options, hl_error *error) {
    char *request = hl_format("%" PRIu64 " %s/" HL_OUTPUTS_FILE, pass->keep / HL_OUTPUTS_SHARE, result->folder);
    setenv(HL_OUTPUTS_VARIABLE, request, true);
    free(request);
    char *recording = hl_version_recording(result);
    bool for_trace = options.level != HL_LEVEL_NONE;
    options.output = recording;
    options.level = HL_LEVEL_NONE;
    options.profiles = true;
    options.capture.count = 0;
    hl_times times;
    hl_times_init(&times);
    int status = time_program(&options, &times, error);
    if (status == HL_EXIT_OK && !save_result(pass, result, &times, for_trace, error))
        status = HL_EXIT_FAILED;
    hl_times_fini(&times);
    free(recording);
    return status;
}

static int trace_version(const hl_version *version, hl_launch_options options, hl_error *error) {
    char *path = hl_version_path(version, PROFILE_FILE), *recording = hl_version_path(version, HL_TRACE_FILE_NAME);
    char *measured;
    hl_source_read(path, &measured);
    options.measured = measured;
    options.output = recording;
    /* A captured run is seen among untraced ones, and a trace has none. */
    options.repeat = options.capture.count ? options.repeat : 0;
    hl_launch *launch = hl_launch_start(&options, NULL, error);
    int status = launch ? hl_launch_finish(launch) : HL_EXIT_FAILED;
    free(measured);
    free(recording);
    free(path);
    return status;
}

int hl_pass_run(const hl_pass *pass, const hl_launch_options *options, hl_error *error) {
    hl_version version = {.number = pass->number, .folder = hl_format("%s/%u", pass->history, pass->number)};
    hl_launch_options own = *options;
    own.recording = (hl_recording_options){.last = pass->keep / HL_RECORDING_SHARE};
    own.output_is_own = true;
    setenv(HL_FORKS_VARIABLE, "1", true);
    int status = pass->traces ? trace_version(&version, own, error) : time_version(pass, &version, own, error);
    hl_version_fini(&version);
    return status;
}
