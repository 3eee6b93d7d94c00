/* The sink that writes .hltrace; recording.h has its contract. */
#pragma once

#include "proto/recording/output.h"
#include "proto/trace/sink.h"

/* Takes over the output. */
hl_sink *hl_hltrace_sink_new(const hl_output *output, int layout);
