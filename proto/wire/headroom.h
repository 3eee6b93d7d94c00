/* Tries out a limit before work that would fail obscurely, or hang, if it met the limit halfway. */
#pragma once

#include "proto/base/error.h"

#include <stddef.h>

/* Whether so many more files can be open at once. */
bool hl_has_spare_files(size_t wanted, hl_error *error);
/* Whether a server that has `viewers` may take one more, when each takes so many files. */
bool hl_has_room_for_viewer(size_t viewers, size_t files_each, hl_error *error);
/* Whether so many more threads, with stacks of the default size, can run at once. */
bool hl_has_spare_threads(size_t wanted, hl_error *error);
