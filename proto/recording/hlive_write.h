/* The sink that writes .hlive; recording.h has its contract. */
#pragma once

#include "proto/recording/output.h"
#include "proto/trace/sink.h"

/* Takes over the output. */
hl_sink *hl_hlive_sink_new(const hl_output *output, uint64_t last, bool small);
