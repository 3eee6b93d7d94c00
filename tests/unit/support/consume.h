/* For the fuzz targets of the formats: hands events to everything that trusts their source. */
#pragma once

#include "monitor/source/source.h"

/* Encodes the source's events, writes them as packets, text, a profile and Perfetto's JSON, and closes the source.
 * Aborts if they do not decode again. */
void consume_source(hl_source *source);
/* The same for a file that holds these bytes. */
void consume_file(const uint8_t *bytes, size_t size);
