#include "proto/trace/value.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

bool hl_type_is_valid(hl_type type) {
    size_t bytes = hl_type_bytes(type);
    return type.code <= HL_BFLOAT && (bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8);
}

int64_t hl_value_signed(hl_type type, uint64_t bits) {
    uint64_t sign = UINT64_C(1) << ((hl_type_bytes(type) * 8 - 1) & 63);
    return (int64_t)(((bits & (sign | (sign - 1))) ^ sign) - sign);
}

static double from_float32(uint32_t bits) {
    float number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static double from_float16(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                  : exponent == 0 ? fraction * 0x1p-24
                                  : (1024 + fraction) * 0x1p-25 * (1 << exponent);
    return bits >> 15 ? -size : size;
}

double hl_value_double(hl_type type, uint64_t bits) {
    if (type.code == HL_INT)
        return (double)hl_value_signed(type, bits);
    if (!hl_type_is_float(type))
        return (double)bits;
    if (type.bits == 32)
        return from_float32((uint32_t)bits);
    if (type.bits <= 16)
        return type.code == HL_BFLOAT ? from_float32((uint32_t)bits << 16) : from_float16((uint16_t)bits);
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

bool hl_value_is_nan(hl_type type, uint64_t bits) {
    return hl_type_is_float(type) && isnan(hl_value_double(type, bits));
}

bool hl_value_is_inf(hl_type type, uint64_t bits) {
    return hl_type_is_float(type) && isinf(hl_value_double(type, bits));
}

int hl_value_compare(hl_type type, uint64_t a, uint64_t b) {
    if (hl_type_is_float(type)) {
        double x = hl_value_double(type, a), y = hl_value_double(type, b);
        return isnan(x) || isnan(y) ? !!isnan(x) - !!isnan(y) : (x > y) - (x < y);
    }
    if (type.code == HL_INT) {
        int64_t x = hl_value_signed(type, a), y = hl_value_signed(type, b);
        return (x > y) - (x < y);
    }
    return (a > b) - (a < b);
}

hl_value_string hl_type_text(hl_type type) {
    static const char *const codes[] = {"int", "uint", "float", "handle", "bfloat"};
    hl_value_string out;
    if (type.code == HL_HANDLE || (type.code == HL_UINT && type.bits == 1))
        snprintf(out.text, sizeof out.text, "%s", type.code == HL_HANDLE ? "handle" : "bool");
    else
        snprintf(out.text, sizeof out.text, "%s%d", type.code <= HL_BFLOAT ? codes[type.code] : "unknown", type.bits);
    return out;
}

/* Whether the value is nearer to `read` than either of its neighbours is. */
static bool reads_back(hl_type type, uint64_t bits, double read) {
    double number = hl_value_double(type, bits), off = fabs(read - number);
    double step = fabs(hl_value_double(type, bits - 1) - number);
    return off == 0 || (type.bits < 64 && off < step / 2);
}

static hl_value_string float_text(hl_type type, uint64_t bits) {
    hl_value_string out;
    double number = hl_value_double(type, bits);
    if (!isfinite(number)) {
        snprintf(out.text, sizeof out.text, "%s", isnan(number) ? "nan" : number < 0 ? "-inf" : "inf");
    } else if (number == trunc(number) && fabs(number) < 1e9) {
        snprintf(out.text, sizeof out.text, "%.0f", number);
    } else {
        for (int digits = 1; digits <= 17; digits++) {
            snprintf(out.text, sizeof out.text, "%.*g", digits, number);
            if (reads_back(type, bits, strtod(out.text, NULL)))
                break;
        }
    }
    return out;
}

hl_value_string hl_value_text(hl_type type, uint64_t bits) {
    if (hl_type_is_float(type))
        return float_text(type, bits);
    hl_value_string out;
    if (type.code == HL_INT)
        snprintf(out.text, sizeof out.text, "%" PRId64, hl_value_signed(type, bits));
    else
        snprintf(out.text, sizeof out.text, "%" PRIu64, bits);
    return out;
}
