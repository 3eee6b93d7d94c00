/* The files that a program is made from, and noticing that they have been saved.
 *
 * They are polled by path. That sees an editor's rename, a link's new target and a save from another machine alike,
 * which a watch on an inode does not. */
#pragma once

#include "monitor/rerun/version.h"

/* A running version appends more paths to the file that this names, each ending in a NUL. */
#define HL_SOURCES_VARIABLE "HLIVE_SESSION_SOURCES"

typedef struct hl_watched_file {
    char *path;
    uint64_t stamp; /* Of its inode, size and times when last polled; 0 if it was not there. */
    bool is_large_or_binary;
    bool is_executable; /* It was, when it was added. */
} hl_watched_file;

/* Empty when zeroed. */
typedef struct hl_sources {
    HL_ARRAY(hl_watched_file) files;
    HL_ARRAY(char *) folders;
    uint64_t polled_at, walked_at;
    uint64_t settles_at; /* After a change: when it will have been the last for long enough. Else 0. */
    bool overflowed;
} hl_sources;

void hl_sources_fini(hl_sources *sources);

/* A file of any kind; or a folder, which stands for the source code under it, now and later. */
bool hl_sources_add(hl_sources *sources, const char *path, hl_error *error);
/* The program's executable, and the scripts among its arguments. */
void hl_sources_add_command(hl_sources *sources, char *const *argv);
/* Those in a file that HL_SOURCES_VARIABLE named, if there is one. */
void hl_sources_add_listed(hl_sources *sources, const char *listing);

/* True once for each save, when the files have come to rest. */
bool hl_sources_poll(hl_sources *sources, uint64_t now);
/* Whether any file that is there is not as the version has it. */
bool hl_sources_differ(hl_sources *sources, const hl_version *version);
/* Adds to the version those that it lacks, with copies in its folder. */
bool hl_sources_keep(hl_sources *sources, hl_version *version, hl_error *error);

/* A file's `state` (version.h), or 0 if it is not there. If it is text, `*text` is that, for the caller to free. */
uint64_t hl_source_read(const char *path, char **text);
