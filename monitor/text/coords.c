#include "monitor/text/coords.h"

#include <inttypes.h>
#include <stdio.h>

hl_coords_string hl_coords_text(const int32_t *coords, unsigned dims) {
    hl_coords_string list = {""};
    char *end = list.text;
    for (unsigned d = 0; d < dims; d++)
        end += sprintf(end, "%s%" PRId32, d ? ", " : "", coords[d]);
    return list;
}
