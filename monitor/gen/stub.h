/* Reads a generator's C++ stub, which is the only thing that tells its parameters. */
#pragma once

#include "monitor/gen/workshop.h"

/* As hl_build_parameters gives them. It cuts `stub` into lines. */
const char *hl_stub_parameters(hl_workshop *shop, char *stub);
