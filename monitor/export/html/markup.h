/* Writing HTML so that users' text stays text. All of a page's markup goes through here. */
#pragma once

#include "proto/base/error.h"

#include <stddef.h>
#include <stdio.h>

/* As fprintf, but the text of each %s is escaped, for an element's content or an attribute in double quotes. It also
 * knows %d, %zu, %.1f and the like, %06x and %%. */
void hl_html(FILE *out, const char *markup, ...) HL_PRINTF(2, 3);
/* As the data of a URL. */
void hl_html_base64(FILE *out, const void *bytes, size_t size);
