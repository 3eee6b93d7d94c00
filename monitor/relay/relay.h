/* The relay's work: takes events from the merge to a recording and to viewers, for as long as either wants them.
 *
 * `run` and `record` start a relay before the program; `attach`, `record -p` and `serve` start one if the program
 * has none. The rings are lossless while there is a recording or a lossless viewer, and otherwise never block. The
 * relay leaves when the program has ended or nobody wants its events, and its viewers have gone. */
#pragma once

#include "proto/wire/control.h"

/* Carries out an order, and returns when the last viewer has left. `control` is the socket to the command that gave the
 * order, and `output` the recording if that is open already; either may be -1. SIGTERM and SIGINT make it finish. */
bool hl_relay_run(const hl_order *order, int control, int output, hl_error *error);
