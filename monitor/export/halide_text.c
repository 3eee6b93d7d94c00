#include "monitor/export/halide_text.h"

#include "monitor/text/text.h"
#include "proto/trace/probe.h"
#include "proto/trace/value.h"

#include <inttypes.h>
#include <stdlib.h>

static void print_text(FILE *out, const char *text) {
    const char *at = text;
    while (*at >= ' ' && *at <= '~')
        at++;
    char *printable = *at ? hl_printable(text) : NULL;
    fputs_unlocked(printable ? printable : text, out);
    free(printable);
}

static void print_value(FILE *out, hl_type type, uint64_t bits) {
    if (type.code == HL_INT)
        hl_print_signed(out, hl_value_signed(type, bits));
    else if (type.code == HL_UINT)
        hl_print_unsigned(out, bits);
    else if (type.code == HL_HANDLE)
        fprintf(out, "0x%" PRIx64, bits);
    else
        fprintf(out, type.code == HL_BFLOAT || type.bits == 32 ? "%f" : "%e", hl_value_double(type, bits));
}

static void print_coords(FILE *out, const hl_event *event) {
    bool access = hl_is_access(event->kind), vector = event->lanes > 1;
    unsigned lanes = HL_MAX(event->lanes, 1U), count = access ? event->dims * lanes : event->coord_count;
    fputs_unlocked(vector ? "(<" : "(", out);
    for (unsigned i = 0; i < count; i++) {
        if (i)
            fputs_unlocked(vector && i % lanes == 0 ? ">, <" : ", ", out);
        hl_print_signed(out, access ? hl_event_coord(event, i / lanes, i % lanes) : event->coords[i]);
    }
    fputs_unlocked(vector ? ">)" : ")", out);
}

static void print_values(FILE *out, const hl_event *access) {
    fputs_unlocked(access->lanes > 1 ? " = <" : " = ", out);
    for (unsigned lane = 0; lane < access->lanes; lane++) {
        if (lane)
            fputs_unlocked(", ", out);
        print_value(out, access->type, hl_event_bits(access, lane));
    }
    if (access->lanes > 1)
        putc_unlocked('>', out);
}

static void print_packet(FILE *out, const hl_stream *stream, const hl_event *event) {
    static const char *const kinds[] = {
        "Load ",
        "Store ",
        "Begin realization ",
        "End realization ",
        "Produce ",
        "End produce ",
        "Consume ",
        "End consume ",
        "Begin pipeline ",
        "End pipeline ",
        "Tag ",
        "Begin parallel task ",
        "End parallel task ",
    };
    fputs_unlocked(kinds[event->kind], out);
    print_text(out, hl_stream_name(stream, event->name));
    putc_unlocked('.', out);
    hl_print_signed(out, event->value_index);
    print_coords(out, event);
    if (hl_is_access(event->kind))
        print_values(out, event);
    if (event->text && *event->text) {
        fputs_unlocked(" tag = \"", out);
        print_text(out, event->text);
        putc_unlocked('"', out);
    }
    if (event->kind == HL_BEGIN_TASK && stream->threads.items[event->thread].tid)
        fprintf(out, " thread_id = %d", stream->threads.items[event->thread].tid);
}

static void print_argument(FILE *out, const hl_event *event) {
    hl_argument_probe given = hl_argument_probe_of(event);
    hl_type type = {(uint8_t)given.type_code, (uint8_t)given.type_bits};
    fprintf(out, " %s %s",
            given.role == HL_ARGUMENT_SCALAR  ? "scalar"
            : given.role == HL_ARGUMENT_INPUT ? "input"
                                              : "output",
            hl_type_text(type).text);
    if (given.role == HL_ARGUMENT_SCALAR)
        fprintf(out, " value = %s", hl_number_text(given.value).text);
    for (int d = 0; d < given.dim_count; d++)
        fprintf(out, " (%d, %d, %d)", given.dims[d].min, given.dims[d].extent, given.dims[d].stride);
}

static void print_probe(FILE *out, const hl_stream *stream, const hl_event *event) {
    static const char *const kinds[] = {
        [HL_SAMPLE_PIPELINE] = "Sample",
        [HL_SAMPLE_KERNEL] = "Sample in kernel",
        [HL_SAMPLE_POOL] = "Sample in pool",
        [HL_SAMPLE_ALLOCATOR] = "Sample in allocator",
        [HL_SAMPLE_LIBM] = "Sample in libm",
        [HL_SAMPLE_HLIVE] = "Sample in hlive",
        [HL_SAMPLE_OTHER] = "Sample in other",
        [HL_SAMPLE_UNKNOWN] = "Sample in unknown",
        [HL_PROBE_ALLOCATE] = "Allocate",
        [HL_PROBE_FREE] = "Free",
        [HL_INTERVAL_COMPILE] = "Compile",
        [HL_INTERVAL_HLIVE] = "Work of hlive",
        [HL_INTERVAL_KERNEL] = "Launch kernel",
        [HL_INTERVAL_TO_DEVICE] = "Copy to device",
        [HL_INTERVAL_TO_HOST] = "Copy to host",
        [HL_INTERVAL_DEVICE_WAIT] = "Wait for device",
        [HL_PROBE_ARGUMENT] = "Argument",
        [HL_PROBE_DENORMAL] = "Denormal operand",
        [HL_PROBE_TALLIED_LOOPS] = "Tallied loops",
        [HL_PROBE_TALLIED_ALLOCATIONS] = "Tallied allocations",
    };
    hl_probe probe = hl_probe_of(event);
    if ((unsigned)probe.kind < HL_COUNT(kinds) && kinds[probe.kind])
        fputs(kinds[probe.kind], out);
    else
        fprintf(out, "Probe of kind %d", event->value_index);
    if (event->name) {
        putc(' ', out);
        print_text(out, hl_stream_name(stream, event->name));
    }
    if (probe.kind == HL_PROBE_ARGUMENT)
        print_argument(out, event);
    if (probe.kind == HL_PROBE_TALLIED_LOOPS || probe.kind == HL_PROBE_TALLIED_ALLOCATIONS)
        fprintf(out, " count = %" PRIu64, probe.address);
    else if (probe.address)
        fprintf(out, " address = 0x%" PRIx64, probe.address);
    if (probe.caller)
        fprintf(out, " caller = 0x%" PRIx64, probe.caller);
    if (probe.kind == HL_PROBE_TALLIED_LOOPS)
        fprintf(out, " tasks = %" PRIu64, probe.bytes);
    else if (probe.bytes)
        fprintf(out, " %s = %" PRIu64, probe.kind == HL_INTERVAL_COMPILE ? "hlive_ns" : "bytes", probe.bytes);
    if (probe.duration)
        fprintf(out, " ns = %" PRIu64, probe.duration);
    fprintf(out, " time = %" PRIu64 " thread_id = %d", event->time, stream->threads.items[event->thread].tid);
}

void hl_print_event(FILE *out, const hl_stream *stream, const hl_event *event) {
    if (event->kind == HL_GAP) {
        fprintf(out, "Gap of %" PRIu64 " packets", event->count);
    } else if (event->kind == HL_MARK) {
        fputs("Mark \"", out);
        print_text(out, event->text);
        putc('"', out);
    } else if (event->kind == HL_PROBE) {
        print_probe(out, stream, event);
    } else {
        print_packet(out, stream, event);
    }
    putc_unlocked('\n', out);
}
