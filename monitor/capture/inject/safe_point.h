/* Decides when a held thread may be made to call pthread_create, which allocates and takes libc's locks. */
#pragma once

#include "monitor/capture/inject/process.h"
#include "proto/os/tracee.h"

/* Whether the thread is at such a point, after letting it run a little way if it is inside libc or the loader. */
bool hl_reach_safe_point(hl_remote *remote, hl_tracee *thread);
