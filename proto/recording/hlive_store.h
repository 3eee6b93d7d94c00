/* The back half of the .hlive sink: compresses blocks, on other threads once there are several, and writes them
 * and the index. A flight recorder holds the newest in memory instead, and writes those at the end. */
#pragma once

#include "proto/recording/flight_code.h"
#include "proto/recording/output.h"

typedef struct hl_store hl_store;

/* Takes over the output. `last` is the most that the file may take, or 0. */
hl_store *hl_store_new(const hl_output *output, uint64_t last, bool small);
/* Empties the file and writes its header. */
bool hl_store_start(hl_store *store, hl_error *error);
/* Takes the block and leaves it empty parts. With `flush`, returns once it and all
 * before it are written; without, the failure may be an earlier block's. An empty block is not stored. */
bool hl_store_add(hl_store *store, hl_raw_block *block, bool flush, hl_error *error);
/* Of a flight recording, after the last flush: puts the code that its blocks lack in front of them. */
bool hl_store_restate_code(hl_store *store, const hl_flight_code *flight, hl_error *error);
/* After a flush, or a failure. Writes the index unless writing has failed, and frees the store. */
bool hl_store_close(hl_store *store, uint64_t packets, hl_error *error);
