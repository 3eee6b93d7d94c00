/* A source of events: a file, a pipe or a live program, all alike. One thread reads it. An implementation has this
 * struct as its first member. */
#pragma once

#include "proto/base/bytes.h"
#include "proto/trace/span.h"
#include "proto/trace/stream.h"

typedef enum hl_next {
    HL_NEXT_EVENT,
    HL_NEXT_IDLE, /* Nothing came for some tens of milliseconds; ask again. Only with `follows` or `keeps_batches`. */
    HL_NEXT_END,
    HL_NEXT_ERROR,
} hl_next;

/* A batch (proto/recording/batch.h) as a source has it. There is none if the size is 0. */
typedef struct hl_source_batch {
    size_t size;
    const uint8_t *bytes; /* Or NULL, for a block of an .hlive that can be read again: */
    int fd;
    uint64_t offset;
    uint32_t checksum; /* Of its header, which has that of the rest. */
} hl_source_batch;

typedef struct hl_source hl_source;

struct hl_source {
    /* Points `*event` at the next event, which is good until the next call, and leaves `stream` just after it. */
    hl_next (*next)(hl_source *source, const hl_event **event, hl_error *error);
    /* Frees the source. A program that was waiting for it runs on. */
    void (*close)(hl_source *source);
    /* NULL unless the source is a program whose filter can be changed. Empty arguments clear it. Any thread. */
    bool (*set_filter)(hl_source *source, const char *const *funcs, size_t func_count, const char *region,
                       hl_error *error);
    /* NULL unless the source is a program. Asks that its next run be traced. That run then comes whole, as any traced
     * run does, or else the stream's HL_NOTE_DECLINED comes anew, with the reason as its last line. Any thread. */
    bool (*capture_next_run)(hl_source *source, hl_error *error);

    hl_stream stream;
    char *label;   /* For people: the file's path or the program's command line. */
    bool live;     /* A running program. It is kept from timing out for as long as the source is open. */
    bool lossless; /* Of a live source: not calling `next` makes the program wait. */
    bool follows;  /* More may come later: a program, or a file that is being followed. */
    bool complete; /* After HL_NEXT_END: not cut short, not damaged, and with no HL_NOTE_TROUBLE. */
    uint64_t bytes_read, bytes_total; /* For progress; the total is 0 where unknown. */
    uint64_t length;                  /* In packets, if a file's index has told; else 0. Damage makes it too high. */
    /* The reader's to set, at any time: it takes groups of spans that leave the stream's `packets` at or below this.
     * At 0, all loads and stores come one at a time. */
    uint64_t groups_until;
    hl_wanted_values wanted_values; /* Likewise, before the first `next`. */
    /* Likewise: it would keep the source's own batches. While `batch` is set, the events have no values, and are just
     * those that it gives on `stream`. An HL_NEXT_IDLE comes as it is set, and as it is cleared; its bytes stay until
     * the call after that. A stream's first batch is not offered, nor any once there is a past or a jump to hide. */
    bool keeps_batches;
    hl_source_batch batch;
    HL_ARRAY(char *) warnings; /* Sentences for the user, such as where damage was passed over. Only grows. */
};

/* For implementations: they set up and release the members from `stream` down. */
void hl_source_init(hl_source *source, const char *label);
void hl_source_fini(hl_source *source);
