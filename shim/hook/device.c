#include "shim/hook/device.h"

#include "proto/os/clock.h"
#include "shim/hook/detour.h"
#include "shim/hook/report.h"
#include "shim/metadata.h"
#include "shim/probe.h"

#include <stdatomic.h>

const char *const hl_device_names[HL_DEVICE_FUNCTIONS] = {
    "halide_opencl_run",     "halide_cuda_run",    "halide_copy_to_host",
    "halide_copy_to_device", "halide_buffer_copy", "halide_device_sync",
};

enum { HOST_DIRTY = 1, DEVICE_DIRTY = 2 }; /* A buffer's flags. */

/* A launcher takes the context, its state, the kernel's name and three numbers of blocks in registers. These follow. */
enum { THREADS_X, THREADS_Y, THREADS_Z, SHARED_BYTES, SIZES, VALUES, IS_BUFFER, LAUNCH_STACK_WORDS };

static uint64_t bytes_of(const hl_buffer *buffer) {
    uint64_t bytes = hl_type_bytes(buffer->type);
    for (int32_t d = 0; d < buffer->dimensions; d++)
        bytes *= (uint64_t)buffer->dim[d].extent;
    return bytes;
}

static uint64_t timed(const hl_detour *detour, const hl_arguments *call, size_t stack_words, hl_probe probe,
                      const char *name) {
    uint64_t began = hl_now(), result = hl_detour_call(detour, call, stack_words);
    probe.caller = call->caller;
    probe.duration = hl_now() - began;
    if (!(int)result)
        hl_probe_emit(&probe, name);
    return result;
}

static uint64_t launch(hl_detour *detour, hl_arguments *call) {
    const size_t *sizes = (const size_t *)call->stack[SIZES];
    const hl_buffer *const *values = (const hl_buffer *const *)call->stack[VALUES];
    const int8_t *is_buffer = (const int8_t *)call->stack[IS_BUFFER];
    hl_probe probe = {.kind = HL_INTERVAL_KERNEL};
    for (size_t i = 0; sizes[i]; i++)
        probe.bytes += is_buffer[i] ? bytes_of(values[i]) : 0;
    return timed(detour, call, LAUNCH_STACK_WORDS, probe, (const char *)call->integers[2]);
}

/* Halide asks for copies freely, and makes only those of a buffer that has changed. */
static uint64_t copy_if(bool copies, hl_probe_kind kind, const hl_buffer *buffer, const hl_detour *detour,
                        const hl_arguments *call) {
    return copies ? timed(detour, call, 0, (hl_probe){kind, (uintptr_t)buffer->host, .bytes = bytes_of(buffer)}, NULL)
                  : hl_detour_call(detour, call, 0);
}

static uint64_t copy_to_host(hl_detour *detour, hl_arguments *call) {
    const hl_buffer *buffer = (const hl_buffer *)call->integers[1];
    return copy_if(buffer && buffer->flags & DEVICE_DIRTY, HL_INTERVAL_TO_HOST, buffer, detour, call);
}

static uint64_t copy_to_device(hl_detour *detour, hl_arguments *call) {
    const hl_buffer *buffer = (const hl_buffer *)call->integers[1];
    return copy_if(buffer && buffer->flags & HOST_DIRTY, HL_INTERVAL_TO_DEVICE, buffer, detour, call);
}

/* From one buffer to another, either of which may be on the device. */
static uint64_t copy_between(hl_detour *detour, hl_arguments *call) {
    const hl_buffer *from = (const hl_buffer *)call->integers[1], *to = (const hl_buffer *)call->integers[3];
    bool to_device = call->integers[2];
    bool is_on_device = from && from->device && !(from->host && from->flags & HOST_DIRTY);
    bool is_on_host = from && from->host && !(from->flags & DEVICE_DIRTY);
    bool crosses = from && to && (to_device ? !is_on_device : !is_on_host);
    return copy_if(crosses, to_device ? HL_INTERVAL_TO_DEVICE : HL_INTERVAL_TO_HOST, to, detour, call);
}

static uint64_t wait_for_device(hl_detour *detour, hl_arguments *call) {
    return timed(detour, call, 0, (hl_probe){.kind = HL_INTERVAL_DEVICE_WAIT}, NULL);
}

typedef struct hooked {
    hl_detour detour;
    _Atomic uintptr_t function;
} hooked;

enum { MOST_HOOKED = 32 * HL_DEVICE_FUNCTIONS };
static hooked all[MOST_HOOKED];

/* A runtime that is made anew tends to land at its old address, where its old place serves again. */
static hl_detour *detour_for(uintptr_t function) {
    for (hooked *place = all; place < all + MOST_HOOKED; place++) {
        uintptr_t holder = 0;
        if (atomic_compare_exchange_strong(&place->function, &holder, function) || holder == function)
            return &place->detour;
    }
    return NULL;
}

void hl_device_hook(const uintptr_t addresses[HL_DEVICE_FUNCTIONS], bool is_running) {
    static uint64_t (*const handlers[HL_DEVICE_FUNCTIONS])(hl_detour *, hl_arguments *) = {
        launch, launch, copy_to_host, copy_to_device, copy_between, wait_for_device,
    };
    for (size_t i = 0; i < HL_DEVICE_FUNCTIONS; i++) {
        hl_detour *detour = addresses[i] ? detour_for(addresses[i]) : NULL;
        if (!addresses[i] || (detour && detour->jump && hl_detour_is_installed(detour)))
            continue;
        if (detour)
            detour->handler = handlers[i];
        if (!detour || !hl_detour_install(detour, addresses[i], is_running))
            hl_report(HL_LACKS_DEVICE_WORK);
    }
}
