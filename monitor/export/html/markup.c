#include "monitor/export/html/markup.h"

#include "monitor/text/text.h"

#include <stdarg.h>
#include <string.h>

/* These would reverse the text around them. */
static bool changes_direction(uint32_t code) {
    return (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

static void put_text(FILE *out, const char *text) {
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        uint32_t code = 0;
        size_t length = hl_utf8_decode(at, &code);
        if (!length || (hl_is_control(code) && code != '\n') || changes_direction(code)) {
            fprintf(out, "\\x%02x", *at++);
            continue;
        }
        if (strchr("<>&\"'", *at))
            fprintf(out, "&#%d;", *at);
        else
            fwrite(at, 1, length, out);
        at += length;
    }
}

void hl_html(FILE *out, const char *markup, ...) {
    va_list args;
    va_start(args, markup);
    for (const char *at = markup; *at; at++) {
        if (*at != '%') {
            fputc(*at, out);
            continue;
        }
        int decimals = at[1] == '.' ? at[2] - '0' : 0;
        at += 1 + strspn(at + 1, ".0123456789z");
        if (*at == 's')
            put_text(out, va_arg(args, const char *));
        else if (*at == 'd')
            fprintf(out, "%d", va_arg(args, int));
        else if (*at == 'u')
            fprintf(out, "%zu", va_arg(args, size_t));
        else if (*at == 'f')
            fprintf(out, "%.*f", decimals, va_arg(args, double));
        else if (*at == 'x')
            fprintf(out, "%06x", va_arg(args, unsigned) & 0xffffffU);
        else
            fputc('%', out);
    }
    va_end(args);
}

void hl_html_base64(FILE *out, const void *bytes, size_t size) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const uint8_t *data = bytes;
    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < size ? data[at + i] : 0U);
        for (size_t i = 0; i < 4; i++)
            fputc(at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=', out);
    }
}
