#include "monitor/source/file_bytes.h"

#include "proto/trace/hltrace_read.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

/* A chunk stays in the cache between the kernel's copy and the reader. */
enum { CHUNK = 128 << 10, IDLE_MS = 30, TIMEOUT_S = 2 };

bool hl_file_bytes_init(hl_file_bytes *bytes, const char *path, bool follow, hl_error *error) {
    /* O_NONBLOCK, so that a named pipe with no writer yet is waited for in `poll`. */
    int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                                    : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    if (fd < 0)
        return hl_fail_errno(error, "cannot open %s", path);
    if (fstat(fd, &status) != 0 || S_ISDIR(status.st_mode) || isatty(fd)) {
        const char *kind = isatty(fd) ? "a terminal" : "a folder";
        close(fd);
        return hl_fail(error, "%s is %s, not a recording", strcmp(path, "-") == 0 ? "stdin" : path, kind);
    }
    *bytes = (hl_file_bytes){.fd = fd, .regular = S_ISREG(status.st_mode), .follow = follow};
    bytes->total = bytes->regular ? (uint64_t)status.st_size : 0;
    bytes->window = hl_cursor_over(hl_bytes_room(&bytes->buffer, HL_HLTRACE_SLACK), 0);
    return true;
}

void hl_file_bytes_fini(hl_file_bytes *bytes) {
    if (bytes->gzip)
        inflateEnd(bytes->gzip);
    free(bytes->gzip);
    ZSTD_freeDCtx(bytes->zstd);
    free(bytes->buffer.items);
    free(bytes->packed.items);
    close(bytes->fd);
}

/* The kernel refuses a read lease on a file that is open for writing. Where it will not say, or the writer opens the
 * file anew for each piece, the time of the last change has to do. */
static bool may_grow(const hl_file_bytes *bytes, bool unfinished) {
    fcntl(bytes->fd, F_SETSIG, SIGURG); /* For an open during the lease: SIGIO would end this process. */
    bool leased = fcntl(bytes->fd, F_SETLEASE, F_RDLCK) == 0;
    if (leased)
        fcntl(bytes->fd, F_SETLEASE, F_UNLCK);
    else if (errno == EAGAIN)
        return true;
    struct stat status;
    return (unfinished || !leased) && fstat(bytes->fd, &status) == 0 && labs(time(NULL) - status.st_mtime) <= TIMEOUT_S;
}

static hl_next read_stored(hl_file_bytes *bytes, hl_bytes *into, bool unfinished, hl_error *error) {
    for (bool last_try = !bytes->follow || !bytes->regular;; last_try = true) {
        struct pollfd readable = {.fd = bytes->fd, .events = POLLIN};
        if (!bytes->regular && poll(&readable, 1, bytes->follow ? IDLE_MS : -1) <= 0)
            return HL_NEXT_IDLE;
        ssize_t size = read(bytes->fd, hl_bytes_room(into, CHUNK + HL_HLTRACE_SLACK), CHUNK);
        if (size > 0) {
            into->count += (size_t)size;
            bytes->read += (size_t)size;
            bytes->total = bytes->regular ? HL_MAX(bytes->total, bytes->read) : 0;
            return HL_NEXT_EVENT;
        }
        if (size < 0 && (errno == EINTR || errno == EAGAIN))
            return HL_NEXT_IDLE;
        if (size < 0) {
            hl_fail_errno(error, "cannot read it");
            return HL_NEXT_ERROR;
        }
        if (last_try)
            return HL_NEXT_END;
        if (may_grow(bytes, unfinished)) {
            poll(NULL, 0, IDLE_MS);
            return HL_NEXT_IDLE;
        }
    }
}

static void inflate_gzip(hl_file_bytes *bytes, uint8_t *out) {
    z_stream *gzip = bytes->gzip;
    gzip->next_in = bytes->packed.items + bytes->packed_at;
    gzip->avail_in = (uInt)(bytes->packed.count - bytes->packed_at);
    gzip->next_out = out;
    gzip->avail_out = CHUNK;
    int result = inflate(gzip, Z_NO_FLUSH);
    bytes->packed_at = bytes->packed.count - gzip->avail_in;
    bytes->buffer.count += CHUNK - gzip->avail_out;
    if (result == Z_STREAM_END)
        inflateReset(gzip); /* Appended runs make a member each. */
    else if (result != Z_OK && result != Z_BUF_ERROR)
        bytes->fault = "damaged";
    if (result != Z_BUF_ERROR)
        bytes->within_frame = result != Z_STREAM_END;
}

static void inflate_zstd(hl_file_bytes *bytes, uint8_t *out) {
    ZSTD_inBuffer from = {bytes->packed.items, bytes->packed.count, bytes->packed_at};
    ZSTD_outBuffer to = {out, CHUNK, 0};
    size_t result = ZSTD_decompressStream(bytes->zstd, &to, &from);
    if (to.pos || from.pos > bytes->packed_at)
        bytes->within_frame = result != 0;
    bytes->packed_at = from.pos;
    bytes->buffer.count += to.pos;
    if (ZSTD_isError(result))
        bytes->fault = "damaged";
}

static hl_next read_compressed(hl_file_bytes *bytes, bool unfinished, hl_error *error) {
    for (size_t before = bytes->buffer.count; bytes->buffer.count == before;) {
        if (bytes->fault)
            return HL_NEXT_END;
        if (bytes->packed_at == bytes->packed.count && !bytes->brimming) {
            bytes->packed_at = bytes->packed.count = 0;
            hl_next next = read_stored(bytes, &bytes->packed, unfinished || bytes->within_frame, error);
            if (next == HL_NEXT_END && bytes->within_frame)
                bytes->fault = "cut short";
            if (next != HL_NEXT_EVENT)
                return next;
        }
        (bytes->gzip ? inflate_gzip : inflate_zstd)(bytes, hl_bytes_room(&bytes->buffer, CHUNK + HL_HLTRACE_SLACK));
        bytes->brimming = bytes->buffer.count - before == CHUNK;
    }
    return HL_NEXT_EVENT;
}

/* The first bytes wait in `packed` until there are enough to tell. */
static hl_next sniff(hl_file_bytes *bytes, hl_error *error) {
    hl_next next = HL_NEXT_EVENT;
    while (bytes->packed.count < 4 && next == HL_NEXT_EVENT)
        next = read_stored(bytes, &bytes->packed, true, error);
    if (next != HL_NEXT_EVENT && (next != HL_NEXT_END || !bytes->packed.count))
        return next;
    bytes->sniffed = true;
    const uint8_t *magic = bytes->packed.items;
    if (bytes->packed.count >= 2 && magic[0] == 0x1f && magic[1] == 0x8b) {
        bytes->compression = "gzip";
        bytes->gzip = hl_alloc(1, sizeof *bytes->gzip);
        bytes->fault = inflateInit2(bytes->gzip, 16 + MAX_WBITS) == Z_OK ? NULL : "beyond this zlib";
    } else if (bytes->packed.count >= 4 &&
               (memcmp(magic, "\x28\xb5\x2f\xfd", 4) == 0 || memcmp(magic, "\x50\x2a\x4d\x18", 4) == 0)) {
        bytes->compression = "zstd";
        bytes->zstd = ZSTD_createDCtx();
        bytes->fault = bytes->zstd ? NULL : "beyond this libzstd";
    } else {
        hl_bytes spare = bytes->buffer;
        bytes->buffer = bytes->packed;
        bytes->packed = spare;
        return HL_NEXT_EVENT;
    }
    return read_compressed(bytes, true, error);
}

bool hl_file_bytes_seek(hl_file_bytes *bytes, uint64_t offset) {
    if (offset > bytes->total || lseek(bytes->fd, (off_t)offset, SEEK_SET) < 0)
        return false;
    bytes->window.at = bytes->window.end;
    bytes->read = bytes->end_offset = offset;
    bytes->ended = false;
    return true;
}

void hl_file_bytes_align(hl_file_bytes *bytes) {
    bytes->buffer.count = hl_cursor_left(&bytes->window);
    if (bytes->window.at != bytes->buffer.items)
        memmove(bytes->buffer.items, bytes->window.at, bytes->buffer.count);
    bytes->window = hl_cursor_over(bytes->buffer.items, bytes->buffer.count);
}

hl_next hl_file_bytes_more(hl_file_bytes *bytes, bool unfinished, hl_error *error) {
    hl_file_bytes_align(bytes);
    if (bytes->ended)
        return HL_NEXT_END;
    size_t before = bytes->buffer.count;
    hl_next next;
    do {
        next = !bytes->sniffed      ? sniff(bytes, error)
               : bytes->compression ? read_compressed(bytes, unfinished, error)
                                    : read_stored(bytes, &bytes->buffer, unfinished, error);
    } while (next == HL_NEXT_IDLE && !bytes->follow);
    bytes->end_offset += bytes->buffer.count - before;
    bytes->window = hl_cursor_over(bytes->buffer.items, bytes->buffer.count);
    bytes->ended = next == HL_NEXT_END;
    return next;
}
