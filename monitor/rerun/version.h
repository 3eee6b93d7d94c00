/* A version of a program: its sources at one save, and what came of running them. It has a folder, which holds the
 * files named here. */
#pragma once

#include "monitor/analysis/report/measured.h"

#include <time.h>

#define HL_VERSION_FILE "version.json"
#define HL_OUTPUTS_FILE "outputs" /* As in proto/ring/outputs.h. Only the first version's is kept. */

typedef enum hl_output_verdict {
    HL_OUTPUT_UNKNOWN,
    HL_OUTPUT_FIRST, /* The others are compared with this one's. */
    HL_OUTPUT_SAME,
    HL_OUTPUT_CLOSE, /* But for rounding. */
    HL_OUTPUT_DIFFERS,
    HL_OUTPUT_VERDICTS,
} hl_output_verdict;

extern const char *const hl_output_verdict_names[HL_OUTPUT_VERDICTS];

typedef struct hl_version_source {
    char *path;     /* Absolute. */
    uint64_t state; /* Differs when the file does. */
    bool is_kept;   /* It is text, of which the folder has a copy. */
} hl_version_source;

/* Empty when zeroed. Any text may be NULL. */
typedef struct hl_version {
    unsigned number; /* From 1. */
    char *folder;
    time_t saved_at;
    HL_ARRAY(hl_version_source) sources;

    char *error;          /* One line, if it failed. */
    char *log;            /* Its stderr around the error; or, with no error, around why it could not be traced. */
    hl_measured measured; /* With no Funcs. Its time is 0 if no untraced run was seen. */
    hl_output_verdict output;
    char *output_note; /* How it differs, or why that is not known. */

    unsigned base; /* The version since which these lines changed; or 0. */
    unsigned added, removed;
    char *changes; /* Each line starts with '+' or '-', or with '@' before a file's name and line. */
} hl_version;

void hl_version_fini(hl_version *version);

/* The caller frees these paths. The files need not be there. */
char *hl_version_path(const hl_version *version, const char *name);
char *hl_version_recording(const hl_version *version);
char *hl_version_copy(const hl_version *version, size_t source);

/* The index of the source with that path, or -1. */
int hl_version_find_source(const hl_version *version, const char *path);

/* Puts its members in an open object. */
void hl_version_put_json(const hl_version *version, hl_json *object);
/* Both are of a file in its folder. Loading needs `folder` set, and the rest empty. */
bool hl_version_save(const hl_version *version, const char *name, hl_error *error);
bool hl_version_load(hl_version *version, const char *name, hl_error *error);
