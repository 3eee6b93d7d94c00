/* HL_TRACE_FILE under a bare LD_PRELOAD: the shim starts a relay of its own to write the file. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Only if the shim was preloaded: one that came later finds the file in Halide's hands. */
bool hl_trace_file_is_wanted(void);
/* Whether there is a relay to start, and the file looks writable. */
bool hl_trace_file_is_possible(void);
/* Opens the file, starts the relay and waits until it has opened the gate. The relay is not the program's child, is
 * outside its process group, and has none of its descriptors. */
void hl_trace_file_start(const _Atomic uint64_t *gate, unsigned milliseconds);
