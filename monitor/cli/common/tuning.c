#include "monitor/cli/common/tuning.h"

#include "monitor/tune/tune.h"

#define PAGE_SECONDS 0.3 /* For which a schedule is sampled. */

enum { USUAL_BUDGET = 60, LONGEST_BUDGET = 1000000 };

bool hl_args_budget(const hl_args *args, double *seconds, hl_error *error) {
    *seconds = USUAL_BUDGET;
    if (!hl_args_number(args, "budget", 0.1, seconds, error))
        return false;
    *seconds = HL_MIN(*seconds, LONGEST_BUDGET);
    return true;
}

static hl_digest *profile_trial(hl_trial *trial, hl_error *error) {
    const char *recording = hl_trial_record(trial, PAGE_SECONDS, error);
    return recording ? hl_digest_of_file(recording, error) : NULL;
}

int hl_tune_and_print(hl_trials *trials, int status, double seconds, int forms, hl_page *page, hl_error *error) {
    if (!trials)
        return status == HL_EXIT_OK ? HL_EXIT_FAILED : status;
    hl_tuning tuning;
    hl_tune(&tuning, trials, seconds, page ? profile_trial : NULL);
    if (forms & HL_AS_JSON)
        hl_tuning_print_json(&tuning, stdout);
    if (forms & HL_AS_TEXT)
        hl_tuning_print(&tuning, stdout);
    fflush(stdout);
    hl_trials_free(trials);
    bool tuned_any = false;
    for (size_t i = 0; i < tuning.count; i++)
        tuned_any |= !tuning.items[i].failure;
    if (tuned_any && page)
        hl_page_of_tuning(page, &tuning);
    if (!tuned_any && tuning.count)
        hl_fail(error, "cannot tune %s: %s", tuning.items[0].name, tuning.items[0].failure);
    hl_tuning_fini(&tuning);
    return status == HL_EXIT_OK && !tuned_any ? HL_EXIT_FAILED : status;
}
