/* The symbols that the modules of another process export, read from its memory. */
#pragma once

#include "monitor/capture/inject/process.h"

/* The address of what a module defines and exports under this name, or 0. */
uint64_t hl_remote_symbol(const hl_remote *remote, uint64_t module, const char *name);
/* The same, from whichever part of glibc has it. */
uint64_t hl_remote_libc_symbol(const hl_remote *remote, const char *name);
