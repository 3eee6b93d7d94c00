/* Times what a Halide runtime does with a GPU: kernel launches, copies between host and device, and waits. Each becomes
 * an interval (proto/trace/probe.h). All but the launches go through functions that every GPU API shares. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { HL_DEVICE_LAUNCHERS = 2, HL_DEVICE_FUNCTIONS = HL_DEVICE_LAUNCHERS + 4 };

/* Their names, the launchers first. */
extern const char *const hl_device_names[HL_DEVICE_FUNCTIONS] __attribute__((visibility("hidden")));

/* Takes their addresses, 0 for any that the runtime lacks. Callers with the same runtime take turns. */
void hl_device_hook(const uintptr_t addresses[HL_DEVICE_FUNCTIONS], bool is_running);

static inline bool hl_device_has_launcher(const uintptr_t addresses[HL_DEVICE_FUNCTIONS]) {
    return addresses[0] || addresses[1];
}
