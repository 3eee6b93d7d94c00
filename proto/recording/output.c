#include "proto/recording/output.h"

#include <errno.h>
#include <fcntl.h>
#include <liburing.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

bool hl_output_init(hl_output *output, int fd, const char *path, hl_write_mode mode, hl_error *error) {
    *output = (hl_output){0};
    if (!hl_recording_file_open(&output->file, fd, path, mode, error))
        return false;
    output->path = output->file.path;
    output->appends = fcntl(output->file.fd, F_GETFL) & O_APPEND;
    return true;
}

static bool fail(hl_output *output, hl_error *error) {
    output->failed = true;
    return hl_fail_errno(error, "cannot write %s", output->path);
}

static bool has_offsets(const hl_output *output) {
    return output->file.regular && !output->appends;
}

bool hl_output_start(hl_output *output, hl_whole_units *whole_units, hl_error *error) {
    output->started = true;
    output->whole_units = whole_units;
    output->failed = !hl_recording_file_start(&output->file, error);
    return !output->failed;
}

/* After a failed write, of which `done` bytes arrived. */
static void drop_partial_unit(hl_output *output, const hl_bytes *bytes, size_t done) {
    off_t partial = (off_t)(done - output->whole_units(bytes->items, done));
    off_t end = output->appends ? lseek(output->file.fd, 0, SEEK_CUR) : (off_t)(output->offset + done);
    /* If this fails too, readers still stop at the last whole unit. */
    if (output->file.regular && partial && end == lseek(output->file.fd, 0, SEEK_END))
        (void)!ftruncate(output->file.fd, end - partial);
}

static bool write_rest(hl_output *output, hl_bytes *bytes, size_t done, hl_error *error) {
    while (done < bytes->count) {
        const uint8_t *rest = bytes->items + done;
        ssize_t written = has_offsets(output)
                              ? pwrite(output->file.fd, rest, bytes->count - done, (off_t)(output->offset + done))
                              : write(output->file.fd, rest, bytes->count - done);
        if (written > 0) {
            done += (size_t)written;
        } else if (written < 0 && errno == EAGAIN) {
            poll(&(struct pollfd){.fd = output->file.fd, .events = POLLOUT}, 1, -1);
        } else if (written == 0 || errno != EINTR) {
            errno = written ? errno : ENOSPC;
            fail(output, error);
            drop_partial_unit(output, bytes, done);
            bytes->count = 0;
            return false;
        }
    }
    output->offset += done;
    bytes->count = 0;
    return true;
}

static void drop_ring(hl_output *output) {
    if (output->ring)
        io_uring_queue_exit(output->ring);
    free(output->ring);
    output->ring = NULL;
}

/* Whatever the ring left unwritten, for whatever reason, pwrite then writes or names the cause of. */
static bool land(hl_output *output, hl_error *error) {
    if (!output->flying.count)
        return true;
    struct io_uring_cqe *completion;
    int result;
    while ((result = io_uring_wait_cqe(output->ring, &completion)) == -EINTR) {
    }
    if (result == 0) {
        result = completion->res;
        io_uring_cqe_seen(output->ring, completion);
    }
    if (result < 0)
        drop_ring(output);
    return write_rest(output, &output->flying, (size_t)HL_MAX(result, 0), error);
}

static bool launch(hl_output *output) {
    if (!output->ring_tried && has_offsets(output)) {
        output->ring_tried = true;
        output->ring = hl_alloc(1, sizeof *output->ring);
        if (io_uring_queue_init(2, output->ring, 0) != 0) {
            free(output->ring);
            output->ring = NULL;
        }
    }
    if (!output->ring)
        return false;
    struct io_uring_sqe *request = io_uring_get_sqe(output->ring);
    io_uring_prep_write(request, output->file.fd, output->buffer.items, (unsigned)output->buffer.count, output->offset);
    /* Else some file systems copy the bytes on this thread, which the ring is here to spare. */
    io_uring_sqe_set_flags(request, IOSQE_ASYNC);
    if (io_uring_submit(output->ring) != 1) {
        drop_ring(output);
        return false;
    }
    hl_bytes spare = output->flying;
    output->flying = output->buffer;
    output->buffer = spare;
    return true;
}

/* With nothing in flight. */
static bool is_intact(hl_output *output, hl_error *error) {
    bool intact = !output->started || hl_recording_file_check(&output->file, output->offset, error);
    output->failed |= !intact;
    return intact;
}

bool hl_output_send(hl_output *output, hl_error *error) {
    return land(output, error) && is_intact(output, error) &&
           (!output->buffer.count || launch(output) || write_rest(output, &output->buffer, 0, error));
}

bool hl_output_flush(hl_output *output, hl_error *error) {
    return land(output, error) && is_intact(output, error) && write_rest(output, &output->buffer, 0, error);
}

bool hl_output_fini(hl_output *output, hl_error *error) {
    bool ok = output->failed || !output->started || hl_output_flush(output, error);
    drop_ring(output);
    hl_error closing;
    if (!hl_recording_file_close(&output->file, &closing) && !output->failed)
        ok = hl_fail(error, "%s", closing.message);
    free(output->buffer.items);
    free(output->flying.items);
    return ok;
}
