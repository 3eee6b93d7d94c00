/* A plane of a Func as a still picture. */
#pragma once

#include "monitor/analysis/model/read.h"
#include "monitor/export/image/colour.h"

/* The area's pixels, row by row, which the caller frees. `scale` gets the numbers at the ends of the colour map. */
hl_colour *hl_func_picture(const hl_func *func, const hl_slice *slice, hl_mode mode, hl_area area, hl_scale *scale);
