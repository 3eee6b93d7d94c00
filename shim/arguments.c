#include "shim/arguments.h"

#include "proto/base/map.h"
#include "proto/os/clock.h"
#include "shim/metadata.h"
#include "shim/probe.h"

#include <stddef.h>

/* The interval serves whoever comes late, and the limit a program whose arguments change with each call. */
#define INTERVAL (250 * HL_MILLISECOND)
enum { MOST_CHANGES = 16 };

static double scalar_value(hl_type type, const void *value) {
    if (type.code == HL_FLOAT)
        return type.bits == 32 ? *(const float *)value : type.bits == 64 ? *(const double *)value : 0;
    if (type.code > HL_UINT || !type.bits || type.bits > 64)
        return 0;
    uint64_t bits = 0;
    memcpy(&bits, value, hl_type_bytes(type));
    int spare = 64 - type.bits;
    return type.code == HL_UINT ? (double)bits : (double)((int64_t)(bits << spare) >> spare);
}

/* Returns how many of its bytes matter. */
static size_t read_argument(hl_argument_probe *given, const hl_metadata *metadata, int32_t position,
                            const void *value) {
    const hl_argument *declared = &metadata->arguments[position];
    *given = (hl_argument_probe){.position = position,
                                 .count = metadata->argument_count,
                                 .role = declared->kind,
                                 .type_code = declared->type.code,
                                 .type_bits = declared->type.bits};
    const hl_buffer *buffer = declared->kind == HL_ARGUMENT_SCALAR ? NULL : value;
    if (value && !buffer)
        given->value = scalar_value(declared->type, value);
    for (int d = 0; buffer && buffer->dim && d < buffer->dimensions && d < HL_ARGUMENT_DIMS; d++) {
        given->dims[d].min = buffer->dim[d].min;
        given->dims[d].extent = buffer->dim[d].extent;
        given->dims[d].stride = buffer->dim[d].stride;
        given->dim_count++;
    }
    return offsetof(hl_argument_probe, dims) + (size_t)given->dim_count * sizeof *given->dims;
}

static bool is_due(hl_callee *callee, void *const *arguments) {
    uint64_t hash = 0, now = hl_now();
    for (int32_t i = 0; i < ((const hl_metadata *)callee->metadata)->argument_count; i++) {
        hl_argument_probe given;
        size_t size = read_argument(&given, callee->metadata, i, arguments[i]);
        hash = hl_mix(hash) + hl_hash(&given, size);
    }
    bool is_new = hash != callee->described.hash && callee->described.changes < MOST_CHANGES;
    if (!is_new && now - callee->described.time < INTERVAL)
        return false;
    callee->described.changes += is_new;
    callee->described.hash = hash;
    callee->described.time = now;
    return true;
}

void hl_describe_arguments(hl_callee *callee, void *const *arguments) {
    const hl_metadata *metadata = callee->metadata;
    /* They go with the statement, which a trace has too. */
    if (!metadata || !(hl_shim_wants(HL_WANT_CODE) || hl_shim_wants(HL_WANT_PROBES)) || !is_due(callee, arguments))
        return;
    for (int32_t i = 0; i < metadata->argument_count; i++) {
        hl_argument_probe given;
        size_t size = read_argument(&given, metadata, i, arguments[i]);
        hl_probe_emit_argument(&given, size, metadata->arguments[i].name);
    }
}
