#include "monitor/capture/launch/output_notes.h"

#include "monitor/text/text.h"
#include "proto/recording/overwrite.h"
#include "proto/recording/recording_file.h"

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
        if (memcmp(&now.st_mtim, &earlier->about.st_mtim, sizeof now.st_mtim) == 0)
            hl_say("%s is still the earlier recording", earlier->path);
        else
            hl_say("the earlier recording was overwritten, since it cannot be renamed to %s", old);
    }
    free(old);
}

void hl_tell_odd_ending(const char *path) {
    const char *slash = strrchr(path, '/'), *ending = strrchr(slash ? slash : path, '.');
    struct stat about;
    if (ending && strcmp(ending, ".hlive") != 0 && strcmp(ending, ".hltrace") != 0 && stat(path, &about) == 0 &&
        S_ISREG(about.st_mode))
        hl_say("note: despite its ending, %s is in the .hlive format; 'hlive convert' turns that into .hltrace or "
               "Perfetto's .json",
               path);
}
