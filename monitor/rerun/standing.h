/* How a version stands against the others, in the words that the window and the terminal share. */
#pragma once

#include "monitor/rerun/versions.h"

typedef struct hl_standing {
    const hl_version *other; /* NULL if there is none to compare with, or either has no time. */
    double speedup;          /* Over the other. */
    bool within_noise;
    hl_short_text text; /* "2.10x faster", "1.30x slower", "within noise", "best" against itself, or "". */
} hl_standing;

/* `other` may be NULL. */
hl_standing hl_standing_against(const hl_version *version, const hl_version *other);
/* "agrees", "differs" and the like. */
const char *hl_output_word(const hl_version *version);

/* The history as a table that can grow: its heading, and a version's line. */
void hl_print_versions_heading(FILE *out);
void hl_print_version_line(const hl_versions *versions, const hl_version *version, FILE *out);
/* All that is known of one. */
void hl_print_version(const hl_versions *versions, const hl_version *version, FILE *out);
/* Puts an object in `parent`. */
void hl_put_standing_json(const hl_versions *versions, const hl_version *version, hl_json *parent);
