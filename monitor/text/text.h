/* Text for people. Users' text, such as a Func's name, may hold any bytes, and stays text wherever it
 * goes; numbers are written the same way everywhere. */
#pragma once

#include "proto/base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* The length of the UTF-8 character at `at`, or 0 if the bytes there are none. */
size_t hl_utf8_decode(const unsigned char *at, uint32_t *code);

static inline bool hl_is_control(uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0);
}

/* Valid UTF-8 that is safe for a terminal or a font: control characters and stray bytes become \xNN. Caller frees. */
char *hl_printable(const char *text);

/* Prints "hlive: ", the message made printable but for its newlines, and a newline, to stderr. */
void hl_say(const char *format, ...) HL_PRINTF(1, 2);

/* Several times faster than printf, which matters for millions. They do not lock the file. */
void hl_print_unsigned(FILE *out, uint64_t number);
void hl_print_signed(FILE *out, int64_t number);

/* Short text by value, for use within one expression: `printf("%s", hl_bytes_text(n).text)`. */
typedef struct hl_short_text {
    char text[32];
} hl_short_text;

hl_short_text hl_count_text(uint64_t count);        /* 1,234,567 */
hl_short_text hl_rounded_text(double count);        /* 1.23 M */
hl_short_text hl_samples_text(uint64_t count);      /* 1 sample; 1.23 M samples */
hl_short_text hl_bytes_text(double bytes);          /* 1.18 MiB */
hl_short_text hl_duration_text(double nanoseconds); /* 1.23 ms */
hl_short_text hl_number_text(double number);        /* The fewest digits that read back the same. */
/* A whole percentage, which is "0%" or "100%" only if it is exactly that. */
hl_short_text hl_share_text(double share);
/* So many significant digits; a whole number keeps up to two more. */
hl_short_text hl_brief_number(double number, int digits);
