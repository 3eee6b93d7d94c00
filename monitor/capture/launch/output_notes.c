#include "monitor/capture/launch/output_notes.h"

#include "monitor/text/text.h"
#include "proto/recording/overwrite.h"
#include "proto/recording/recording_file.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

hl_earlier hl_earlier_find(const char *path) {
    hl_earlier earlier = {0};
    if (path && !hl_names_a_descriptor(path) && hl_recording_has_events(path) && stat(path, &earlier.about) == 0)
        earlier.path = path;
    return earlier;
}

static bool is_at(const hl_earlier *earlier, const char *path, struct stat *now) {
    return stat(path, now) == 0 && now->st_dev == earlier->about.st_dev && now->st_ino == earlier->about.st_ino;
}

void hl_earlier_tell(const hl_earlier *earlier) {
    if (!earlier->path)
        return;
    char *old = hl_recording_old_path(earlier->path);
    struct stat now;
    if (is_at(earlier, old, &now)) {
        if (isatty(STDERR_FILENO) || !hl_recording_has_events(earlier->path))
            hl_say("the earlier recording is now %s", old);
    } else if (is_at(earlier, earlier->path, &now)) {
        if (memcmp(&now.st_mtim, &earlier->about.st_mtim, sizeof now.st_mtim) != 0)
            hl_say("the earlier recording was overwritten, since it cannot be renamed to %s", old);
        else if (earlier->relay_remains)
            hl_say("the relay has not written %s yet; when it does, the earlier recording there becomes %s",
                   earlier->path, old);
        else
            hl_say("%s is still the earlier recording", earlier->path);
    }
    free(old);
}

/* Any other ending, such as a date or mktemp's, misleads nobody. */
static bool names_another_format(const char *path) {
    return fnmatch("*.@(bz2|csv|dot|gif|gz|html|jpeg|jpg|json|jsonl|log|lz4|mp4|npy|npz|pb|pftrace|png|py|stmt|svg|tar|"
                   "tgz|tsv|txt|xml|xz|yaml|zip|zst)",
                   path, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

void hl_tell_odd_ending(const char *path) {
    struct stat about;
    if (names_another_format(path) && stat(path, &about) == 0 && S_ISREG(about.st_mode))
        hl_say("note: despite its ending, %s is in the .hlive format; 'hlive convert' turns that into .hltrace or "
               "Perfetto's .json",
               path);
}
