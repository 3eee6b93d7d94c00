#include "monitor/analysis/report/profile_beside.h"

#include "monitor/text/text.h"
#include "proto/recording/recording_file.h"

#include <stdlib.h>
#include <sys/stat.h>

bool hl_load_profile_beside(hl_profile *profile, const hl_analysis *analysis, const char *recording, hl_error *error) {
    if (profile->pipelines.count || analysis->profile.pipelines.count)
        return true;
    char *beside = hl_format("%s" HL_PROFILE_ENDING, recording);
    struct stat trace, measured;
    bool ok = true;
    if (stat(recording, &trace) == 0 && stat(beside, &measured) == 0) {
        if (measured.st_mtime >= trace.st_mtime)
            ok = hl_profile_load(profile, beside, error);
        else
            hl_say("%s is older than the recording, so it is not used; --profile would use it", beside);
    }
    free(beside);
    return ok;
}
