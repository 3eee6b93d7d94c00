#include "monitor/text/text.h"

#include "proto/base/alloc.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

size_t hl_utf8_decode(const unsigned char *at, uint32_t *code) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = *at < 0x80 ? 1 : *at < 0xc0 ? 0 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : *at < 0xf8 ? 4 : 0;
    *code = length > 1 ? *at & (0x7fU >> length) : *at;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (at[i] & 0x3fU);
    }
    return *code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code < 0xe000) ? 0 : length;
}

static char *printable(const char *text, bool keep_newlines) {
    char *result = hl_alloc(4 * strlen(text) + 1, 1), *end = result;
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        uint32_t code;
        size_t length = hl_utf8_decode(at, &code);
        if (length && (!hl_is_control(code) || (keep_newlines && code == '\n'))) {
            end = mempcpy(end, at, length);
            at += length;
        } else {
            end += sprintf(end, "\\x%02x", *at++);
        }
    }
    return result;
}

char *hl_printable(const char *text) {
    return printable(text, false);
}

void hl_say(const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *message = hl_vformat(format, args), *safe = printable(message, true);
    va_end(args);
    fprintf(stderr, "hlive: %s\n", safe);
    free(safe);
    free(message);
}

void hl_print_unsigned(FILE *out, uint64_t number) {
    if (number >= 10)
        hl_print_unsigned(out, number / 10);
    putc_unlocked('0' + (int)(number % 10), out);
}

void hl_print_signed(FILE *out, int64_t number) {
    if (number < 0)
        putc_unlocked('-', out);
    hl_print_unsigned(out, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

hl_short_text hl_count_text(uint64_t count) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    hl_short_text result = {""};
    char *end = result.text;
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    return result;
}

/* Three significant digits in the largest unit that fits; whole numbers in the first. */
static hl_short_text scaled(double amount, double step, const char *const *units) {
    size_t unit = 0;
    for (; fabs(amount) >= 999.5 && units[unit + 1]; unit++)
        amount /= step;
    int decimals = unit == 0 || fabs(amount) >= 99.95 ? 0 : fabs(amount) >= 9.995 ? 1 : 2;
    hl_short_text result;
    if (fabs(amount) < 1e6)
        snprintf(result.text, sizeof result.text, "%.*f%s", decimals, amount, units[unit]);
    else
        snprintf(result.text, sizeof result.text, "%.3g%s", amount, units[unit]);
    return result;
}

hl_short_text hl_rounded_text(double count) {
    return scaled(count, 1000, (const char *const[]){"", " k", " M", " G", " T", NULL});
}

hl_short_text hl_share_text(double share) {
    if (share > 0 && share <= 0.005)
        return (hl_short_text){"<1%"};
    if (share < 1 && share >= 0.995)
        return (hl_short_text){">99%"};
    hl_short_text result;
    snprintf(result.text, sizeof result.text, "%.0f%%", 100 * share);
    return result;
}

hl_short_text hl_samples_text(uint64_t count) {
    hl_short_text out;
    snprintf(out.text, sizeof out.text, "%.20s sample%s", hl_rounded_text((double)count).text, count == 1 ? "" : "s");
    return out;
}

hl_short_text hl_bytes_text(double bytes) {
    return scaled(bytes, 1024, (const char *const[]){" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB", NULL});
}

hl_short_text hl_duration_text(double nanoseconds) {
    return scaled(nanoseconds, 1000, (const char *const[]){" ns", " \u00b5s", " ms", " s", NULL});
}

hl_short_text hl_number_text(double number) {
    hl_short_text result;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(result.text, sizeof result.text, "%.*g", digits, number);
        if (strtod(result.text, NULL) == number)
            break;
    }
    return result;
}

hl_short_text hl_brief_number(double number, int digits) {
    hl_short_text brief;
    if (number == floor(number) && fabs(number) < pow(10, digits + 2))
        snprintf(brief.text, sizeof brief.text, "%.0f", number + 0.0);
    else
        snprintf(brief.text, sizeof brief.text, "%.*g", digits, isnan(number) ? NAN : number);
    return brief;
}
