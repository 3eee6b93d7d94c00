/* What the machine has, and allows this process. Needs libc alone. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Those that it may run on; at least 1. */
size_t hl_processor_count(void);
/* The machine's memory, or less if a control group or a ulimit says so. */
uint64_t hl_memory_limit(void);
/* What this process can take of that now, beyond what it has. */
uint64_t hl_memory_available(void);
/* Of the data cache of a level, from 1; 0 if the system names none. */
uint64_t hl_cache_bytes(unsigned level);
/* The setting kernel.yama.ptrace_scope, or 0. */
uint64_t hl_ptrace_scope(void);
