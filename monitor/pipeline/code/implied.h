/* Statements for code that came with none: as much of one as the names in the code imply. */
#pragma once

#include "monitor/pipeline/code/machine.h"

/* The pipeline and its parallel loops. */
void hl_stmt_from_symbols(hl_stmt *stmt, const hl_code_map *map);
