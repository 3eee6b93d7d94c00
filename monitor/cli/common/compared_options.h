/* The options with which `replay` and `render` show several recordings side by side. */
#pragma once

#include "monitor/window/options.h"

/* --by and --tolerance. */
extern const hl_option hl_compared_option_list[];

/* The recordings are each --trace and the first `operands` operands. Sets `*only` to the recording, or NULL, unless
 * there are several, and else fills in `options->compared`. A failure is bad usage. */
bool hl_compared_options_parse(hl_window_options *options, const hl_args *args, size_t operands, const char **only,
                               hl_error *error);
