/* Commands that would load the shim into one process take turns, since ptrace admits one at a time, and the first does
 * the work for all. A turn is a lock on the process's folder in /proc, so it leaves nothing behind. */
#pragma once

#include "proto/base/error.h"

#include <stdatomic.h>
#include <sys/types.h>

/* Waits for it, unless `*stop` is set. Returns a descriptor, which is closed to end the turn, or -1. */
int hl_inject_take_turn(pid_t pid, const atomic_bool *stop, hl_error *error);
