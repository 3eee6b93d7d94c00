/* All that a page needs of one stream, gathered in the same pass as the command's own figures. */
#pragma once

#include "monitor/analysis/model/model.h"
#include "monitor/export/html/typical_runs.h"
#include "monitor/pipeline/stmt/implied.h"

typedef struct hl_digest {
    hl_times times;
    hl_typical_runs runs;
    hl_model model; /* With the loads and stores of each pipeline's first traced run. */
    hl_implied_nest *implied;
    char *command; /* After the end: the program's command line, or NULL. */
    char *failure; /* Why the model stopped short, or NULL. */
    bool is_filtered;

    hl_map first_runs; /* From a pipeline's name to the serial of its first traced run. */
} hl_digest;

/* `budget` is as in hl_model_options; the digest takes a part of it. */
hl_digest *hl_digest_new(uint64_t budget);
/* NULL is allowed. */
void hl_digest_free(hl_digest *digest);

/* Takes every event, groups of spans too, with all values. */
void hl_digest_put(hl_digest *digest, const hl_stream *stream, const hl_event *event);
void hl_digest_end(hl_digest *digest, const hl_stream *stream);
/* Of a whole recording, or NULL. */
hl_digest *hl_digest_of_file(const char *path, hl_error *error);
