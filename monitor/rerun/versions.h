/* The history of one `--watch`: its versions, in a folder of the user's cache that outlasts it. */
#pragma once

#include "monitor/rerun/version.h"

/* Empty when zeroed. */
typedef struct hl_versions {
    char *folder;
    char *directory, *command;  /* Where it was started, and how. */
    HL_ARRAY(hl_version *) all; /* By number. Old ones may have been dropped. */
    FILE *lock;                 /* Held while versions are still being added. */
} hl_versions;

/* Call hl_versions_close whatever these two return. The first also clears out the oldest histories. The second opens
 * the latest that was begun in the current directory, or the one so many `earlier`. */
bool hl_versions_begin(hl_versions *versions, const char *command, hl_error *error);
bool hl_versions_open(hl_versions *versions, size_t earlier, hl_error *error);
void hl_versions_close(hl_versions *versions);

/* Each may be NULL. */
hl_version *hl_versions_find(const hl_versions *versions, unsigned number);
/* The latest before that number that did not fail. */
hl_version *hl_versions_previous(const hl_versions *versions, unsigned number);
/* The fastest of those whose output does not differ. */
hl_version *hl_versions_best(const hl_versions *versions);

/* Drops the oldest recordings, and then the oldest versions, until the folder takes so many bytes. The first, the best
 * and the latest that did not fail stay whole. */
void hl_versions_trim(hl_versions *versions, uint64_t bytes);
void hl_remove_tree(const char *path);

/* Writes the version's text back to each source that differs, and gives how many did. Without `force` it writes nothing
 * if one of those has text that no version has. */
bool hl_versions_restore(const hl_versions *versions, const hl_version *version, bool force, size_t *count,
                         hl_error *error);
