/* What the parts of the file source share. file.c finds the kind of file and hands `next` to that format's part. */
#pragma once

#include "monitor/source/file.h"
#include "monitor/source/file_bytes.h"

typedef struct hl_file {
    hl_source source;
    hl_file_bytes bytes;
    hl_file_facts facts;
    const char *suspicion; /* What the file is, should no packets turn up in it. */
    uint64_t wanted;       /* The first packet that the caller needs. */
    bool flawed;
    bool skipping;         /* Looking for the end of some damage, */
    uint64_t damage_start; /* which began at this offset. */
    uint64_t damages;
    struct hl_hltrace_reader *hltrace;
    struct hl_file_blocks *blocks;
} hl_file;

/* Adds a warning, and makes the file incomplete. The text follows the file's name. */
void hl_file_warn(hl_file *file, const char *format, ...) HL_PRINTF(2, 3);
/* Warns of the bytes from `damage_start` to here, which are no `unit`, and stops skipping. */
void hl_file_end_damage(hl_file *file, const char *unit);
/* As hl_file_bytes_more, keeping the progress and naming the file in an error. */
hl_next hl_file_more(hl_file *file, bool unfinished, hl_error *error);
/* Ends the source. */
hl_next hl_file_finish(hl_file *file);

/* Each goes on from the window's start, and returns the first event. */
hl_next hl_file_start_hltrace(hl_file *file, int layout, const hl_event **event, hl_error *error);
hl_next hl_file_start_hlive(hl_file *file, const hl_event **event, hl_error *error);

void hl_file_blocks_free(struct hl_file_blocks *self);
