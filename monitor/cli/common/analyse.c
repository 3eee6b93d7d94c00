#include "monitor/cli/common/analyse.h"

#include "monitor/analysis/report/print.h"
#include "monitor/capture/process/signals.h"
#include "monitor/text/outfile.h"
#include "proto/recording/recording_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool hl_analyse_input(hl_analysis *analysis, hl_input *input, hl_error *error) {
    bool ok = true;
    hl_input_feed(input, &analysis->model);
    for (const hl_event *event; ok && (event = hl_input_next(input));)
        ok = hl_analysis_apply(analysis, &input->source->stream, event, error);
    hl_analysis_end(analysis, &input->source->stream);
    analysis->interrupted = input->stopped;
    return hl_input_finish(input, error) && ok;
}

/* Ctrl-C ends only the second run, so that the first is still reported. */
static bool measure_program(hl_profile *profile, const hl_launch_options *options, hl_error *error) {
    char *text = hl_launch_measure_into(options->argv, hl_page_add_digest(options->page, 0), error);
    bool ok = text && hl_profile_parse(profile, text, strlen(text), error);
    free(text);
    return ok;
}

/* What was traced is reported even if the program or the second run then fails. */
int hl_report_program(const hl_launch_options *options, uint64_t budget, hl_profile *profile, bool measure,
                      hl_error *error) {
    hl_source *source;
    hl_launch *launch = hl_launch_start(options, &source, error);
    if (!launch)
        return HL_EXIT_FAILED;
    hl_analysis analysis;
    hl_analysis_init(&analysis, (hl_analysis_options){.budget = budget});
    hl_input input;
    hl_input_adopt(&input, source);
    input.digest = hl_page_add_digest(options->page, budget);
    input.stop = &hl_ever_interrupted;
    bool ok = hl_analyse_input(&analysis, &input, error), traced = analysis.model.packets;
    hl_input_close(&input);
    /* An interrupted program may be long in going: Python heeds Ctrl-C only once `realize` has returned. */
    if (traced && analysis.interrupted) {
        hl_show_report(&analysis, profile, options->stdout_to_stderr, options->page);
        fflush(stdout);
    }
    if (analysis.interrupted)
        hl_signals_await_program();
    int status = hl_launch_finish(launch);
    if (status == HL_EXIT_OK &&
        (!ok || !traced || analysis.interrupted || (measure && !measure_program(profile, options, error))))
        status = HL_EXIT_FAILED;
    if (traced && !analysis.interrupted)
        hl_show_report(&analysis, profile, options->stdout_to_stderr, options->page);
    hl_analysis_fini(&analysis);
    return status;
}

bool hl_save_profile_of(const char *recording, const char *text, hl_error *error) {
    struct stat written;
    if (stat(recording, &written) != 0 || !S_ISREG(written.st_mode))
        return true;
    char *beside = hl_format("%s" HL_PROFILE_ENDING, recording);
    bool ok = hl_outfile_write(beside, text, error);
    free(beside);
    return ok;
}

void hl_show_report(hl_analysis *analysis, const hl_profile *profile, bool json, hl_page *page) {
    hl_report report;
    hl_analysis_advise(analysis);
    hl_report_init(&report, analysis, profile);
    if (json)
        hl_report_print_json(&report, stdout);
    else
        hl_report_print(&report, stdout);
    hl_page_of_report(page, &report);
    hl_report_fini(&report);
}
