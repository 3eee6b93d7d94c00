#include "monitor/export/image/npy.h"

#include "proto/trace/value.h"

#include <inttypes.h>

enum { PREAMBLE = 10, ALIGNMENT = 64 };

/* The float types that NumPy shares with Halide are of 16 bits and more; the rest are written as float32. */
static bool is_widened(hl_type type) {
    return type.code == HL_BFLOAT || (type.code == HL_FLOAT && type.bits < 16);
}

void hl_npy_header(FILE *out, hl_type type, const int64_t *shape, unsigned dims) {
    int kind = hl_type_is_float(type) ? 'f' : type.code == HL_INT ? 'i' : type.bits == 1 ? 'b' : 'u';
    size_t size = is_widened(type) ? sizeof(float) : hl_type_bytes(type);
    char text[128 + HL_MAX_DIMS * 24];
    int length =
        sprintf(text, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (", size > 1 ? '<' : '|', kind, size);
    for (unsigned d = 0; d < dims; d++)
        length += sprintf(text + length, "%s%" PRId64 "%s", d ? ", " : "", shape[d], dims == 1 ? "," : "");
    length += sprintf(text + length, "), }");
    int padded = (PREAMBLE + length + ALIGNMENT) / ALIGNMENT * ALIGNMENT - PREAMBLE;
    fprintf(out, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, padded & 0xff, padded >> 8, padded - 1, text);
}

void hl_npy_value(FILE *out, hl_type type, uint64_t bits) {
    if (is_widened(type)) {
        float wide = (float)hl_value_double(type, bits);
        fwrite_unlocked(&wide, sizeof wide, 1, out);
        return;
    }
    if (type.code == HL_INT)
        bits = (uint64_t)hl_value_signed(type, bits);
    fwrite_unlocked(&bits, hl_type_bytes(type), 1, out);
}
