/* A recording as a source: an .hlive, or an .hltrace of either layout; plain, gzip or zstd; from a file, a pipe or
 * stdin. The kind is found from the bytes, at the first `next`, so opening never waits, and a file that is no recording
 * is an HL_NEXT_ERROR that names the cause. The stream has no past: the file's first packet is number 0, and scopes
 * that were open before it come as HL_IMPLIED events. The first event of an .hltrace is its HL_NOTE_LAYOUT. */
#pragma once

#include "monitor/source/source.h"

/* "-" is stdin. With `follow`, `next` never waits long but gives HL_NEXT_IDLE, and the end of a file that some process
 * still has open for writing is not the end. Without it, `next` waits for a pipe, and a file ends where it ends now. */
hl_source *hl_file_open(const char *path, bool follow, hl_error *error);

/* Before the first `next`: the caller needs no packet before this one. A file with an index then starts nearer to it,
 * with the stream's `packets` set so that every packet keeps its number. */
void hl_file_skip_to(hl_source *source, uint64_t packet);

/* Of a source from hl_file_open, after its first event. */
typedef struct hl_file_facts {
    const char *format;      /* "hltrace" or "hlive" */
    const char *compression; /* Around the whole file: "gzip", "zstd" or NULL. */
    uint64_t earlier;        /* Packets that came before the file's first, which a flight recording has let go. */
} hl_file_facts;

hl_file_facts hl_file_describe(const hl_source *source);
