/* Sends compiled code to whoever is watching, as proto/ring/code_file.h describes. This may change errno. */
#pragma once

#include "proto/ring/code_file.h"
#include "proto/trace/code.h"

/* Stands for whoever watches this process now and wants probes or code; or is 0, also while this thread's ring is full.
 * It differs for each relay, and in a forked child, so it tells whether a code must be sent again. Idle, it costs two
 * loads. */
uint64_t hl_code_watcher(void);

/* A code on its way. Sections are printed to `file`, each after a call of hl_code_section_begin. */
typedef struct hl_code_draft {
    FILE *file;
    char *bytes;
    size_t size;
} hl_code_draft;

bool hl_code_draft_open(hl_code_draft *draft);
void hl_code_section_begin(hl_code_draft *draft, hl_code_section section);
/* Closes the draft. False if the ring had no room to tell of it. */
bool hl_code_draft_send(hl_code_draft *draft, hl_code_file_kind kind, const char *name, uint64_t identity);
/* Whether a file of that size can be written without a SIGXFSZ. */
bool hl_file_size_is_allowed(uint64_t size);
