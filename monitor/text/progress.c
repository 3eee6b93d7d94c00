#include "monitor/text/progress.h"

#include "monitor/text/text.h"
#include "proto/os/clock.h"

#include <unistd.h>

void hl_progress_init(hl_progress *progress, const char *what) {
    *progress = (hl_progress){.what = what, .due = hl_now() + 300 * HL_MILLISECOND, .enabled = isatty(STDERR_FILENO)};
}

void hl_progress_update(hl_progress *progress, uint64_t done, uint64_t total, uint64_t packets) {
    if (!progress->enabled || hl_now() < progress->due)
        return;
    progress->due = hl_now() + 100 * HL_MILLISECOND;
    progress->shown = true;
    fprintf(stderr, "\r%s: ", progress->what);
    if (total && done <= total)
        fprintf(stderr, "%.0f%%, ", 100.0 * (double)done / (double)total);
    fprintf(stderr, "%s packets\033[K", hl_rounded_text((double)packets).text);
}

void hl_progress_clear(hl_progress *progress) {
    if (progress->shown)
        fputs("\r\033[K", stderr);
    progress->shown = false;
}
