/* What the user is told about a launch's -o FILE: that its name misleads, and what became of the recording that was
 * there. The relay, which may be the one to write it, has no stderr. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* The recording that was at a path before the launch. */
typedef struct hl_earlier {
    const char *path; /* Borrowed; NULL if there was none with events. */
    struct stat about;
    bool relay_remains; /* The command gave up waiting for its relay, which may yet write there. */
} hl_earlier;

/* `path` may be NULL. */
hl_earlier hl_earlier_find(const char *path);
/* Once the launch has finished. */
void hl_earlier_tell(const hl_earlier *earlier);

/* Says so if the ending of `path` is that of another format. */
void hl_tell_odd_ending(const char *path);
