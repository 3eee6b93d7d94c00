/* Loads the shim into a running program that was started without it, through ptrace. x86-64 and glibc only.
 *
 * One thread is borrowed for some microseconds, at a moment when it holds none of libc's locks, to start a short-lived
 * thread that does the loading. The others never stop. The program ends up as if preloaded and idle, except that it
 * has not kept the tags and open scopes of the runs under way. */
#pragma once

#include "proto/base/error.h"

#include <stdatomic.h>
#include <sys/types.h>

/* `shim` is the absolute path of libhlive.so. Returns once the hooks are in place. If ptrace is refused, the message
 * says what to do. Setting `*stop` gives up the wait for a safe moment. */
bool hl_inject(pid_t pid, const char *shim, const atomic_bool *stop, hl_error *error);
