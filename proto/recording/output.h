/* A file being written, in units (packets or blocks) that it never leaves half there.
 *
 * A regular file is written through io_uring, one buffer in flight while the next is filled, so it never has a hole;
 * where io_uring is refused, with pwrite. Pipes and O_APPEND files get write, since they ignore offsets. */
#pragma once

#include "proto/base/bytes.h"
#include "proto/recording/recording_file.h"

/* How many of the first `size` bytes, which start with a unit, are whole units. */
typedef size_t hl_whole_units(const uint8_t *bytes, size_t size);

typedef struct hl_output {
    hl_bytes buffer; /* The owner appends whole units here, and sends them from time to time. */
    hl_recording_file file;
    const char *path; /* The file's, for messages. */

    bool started, appends, failed, ring_tried;
    hl_whole_units *whole_units;
    uint64_t offset; /* Of `flying`, or of `buffer` if nothing is. */
    hl_bytes flying;
    struct io_uring *ring;
} hl_output;

/* A size of `buffer` at which sending pays. */
enum { HL_OUTPUT_CHUNK = 512 << 10 };

/* Leaves what the file holds until hl_output_start. `fd` is a descriptor to take over, or -1 to open `path`. */
bool hl_output_init(hl_output *output, int fd, const char *path, hl_write_mode mode, hl_error *error);
/* Empties the file, unless it is appended to. */
bool hl_output_start(hl_output *output, hl_whole_units *whole_units, hl_error *error);
/* Begins to write the buffer and empties it. */
bool hl_output_send(hl_output *output, hl_error *error);
/* Returns when all is written. */
bool hl_output_flush(hl_output *output, hl_error *error);
/* Flushes, unless writing has failed, and closes. A file that was made but never started is removed. */
bool hl_output_fini(hl_output *output, hl_error *error);
