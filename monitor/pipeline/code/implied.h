/* For code that came with no statement: as much of one as the names in it imply. Its lines are in no order. */
#pragma once

#include "monitor/pipeline/code/listing.h"

/* The pipeline and its parallel loops, from the names of functions; and from the listing, unless it is empty, the loops
 * that LLVM has kept. Those of one name in one place are taken together. Each block's `place` is set to its line. */
void hl_imply_stmt(hl_stmt *stmt, const hl_code_map *map, hl_listing *listing);
