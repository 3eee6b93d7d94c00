#include "monitor/text/coords.h"

#include "proto/base/alloc.h"

#include <inttypes.h>
#include <stdio.h>

static char *write_list(char *text, const int32_t *coords, size_t count) {
    char *end = text;
    for (size_t i = 0; i < count; i++)
        end += sprintf(end, "%s%" PRId32, i ? ", " : "", coords[i]);
    return text;
}

hl_coords_string hl_coords_text(const int32_t *coords, unsigned dims) {
    hl_coords_string list = {""};
    write_list(list.text, coords, dims);
    return list;
}

char *hl_coords_list(const int32_t *coords, size_t count) {
    return write_list(hl_alloc(count + 1, sizeof "-2147483648, "), coords, count);
}
