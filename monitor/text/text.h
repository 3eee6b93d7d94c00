/* Text for people and for JSON. Users' text, such as a Func's name, may hold any bytes, and stays text wherever it
 * goes; numbers are written the same way everywhere. */
#pragma once

#include "proto/base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Valid UTF-8 that is safe for a terminal or a font: control characters and stray bytes become \xNN. Caller frees. */
char *hl_printable(const char *text);
/* A JSON string, with its quotes. A byte that is not UTF-8 becomes the four characters \xNN. */
void hl_json_string(FILE *out, const char *text);
/* A JSON number that reads back as the same double; null if it is not finite. */
void hl_json_number(FILE *out, double number);

/* Prints "hlive: ", the message made printable but for its newlines, and a newline, to stderr. */
void hl_say(const char *format, ...) HL_PRINTF(1, 2);

/* Short text by value, for use within one expression: `printf("%s", hl_bytes_text(n).text)`. */
typedef struct hl_short_text {
    char text[32];
} hl_short_text;

hl_short_text hl_count_text(uint64_t count);        /* 1,234,567 */
hl_short_text hl_rounded_text(double count);        /* 1.23 M */
hl_short_text hl_bytes_text(double bytes);          /* 1.18 MiB */
hl_short_text hl_duration_text(double nanoseconds); /* 1.23 ms */
hl_short_text hl_number_text(double number);        /* The fewest digits that read back the same. */
/* A whole percentage, which is "0%" or "100%" only if it is exactly that. */
hl_short_text hl_share_text(double share);
/* So many significant digits; a whole number keeps up to two more. */
hl_short_text hl_brief_number(double number, int digits);
