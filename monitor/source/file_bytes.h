/* The bytes of a file, a pipe or stdin, less any gzip or zstd around them, through a window that holds only what is
 * being read. */
#pragma once

#include "monitor/source/source.h"
#include "proto/base/bytes.h"

typedef struct hl_file_bytes {
    hl_cursor window;        /* The reader moves `at`. Some bytes past `end` are readable: HL_HLTRACE_SLACK. */
    const char *compression; /* "gzip", "zstd" or NULL. */
    const char *fault;       /* At the end: what was wrong with the compression, or NULL. */
    uint64_t read, total;    /* Of the file as it is stored; the total is 0 where unknown. */
    bool ended;

    int fd;
    bool regular, follow, sniffed, within_frame, brimming;
    uint64_t end_offset;
    hl_bytes buffer, packed;
    size_t packed_at;
    struct z_stream_s *gzip;
    struct ZSTD_DCtx_s *zstd;
} hl_file_bytes;

bool hl_file_bytes_init(hl_file_bytes *bytes, const char *path, bool follow, hl_error *error);
void hl_file_bytes_fini(hl_file_bytes *bytes);

/* HL_NEXT_EVENT if it has added to the window, whose unread bytes it moves to an aligned place. `unfinished` says that
 * the bytes so far are no whole recording, so a followed file is waited for a little longer. */
hl_next hl_file_bytes_more(hl_file_bytes *bytes, bool unfinished, hl_error *error);
/* Of a regular file with no compression: goes on from that offset, if it can. */
bool hl_file_bytes_seek(hl_file_bytes *bytes, uint64_t offset);
/* Only moves the unread bytes. */
void hl_file_bytes_align(hl_file_bytes *bytes);

/* Of the window's `at`, in the uncompressed bytes. */
static inline uint64_t hl_file_bytes_offset(const hl_file_bytes *bytes) {
    return bytes->end_offset - hl_cursor_left(&bytes->window);
}
