/* Copies a load or store into its thread's ring, with code made for the site's shape and the processor.
 *
 * The record is one word that names the site, then the parent, the coordinates and the value: 20 bytes for a
 * two-dimensional scalar. It depends on no earlier value, so dropping one spoils no other, and all prediction and
 * compression is the relay's. */
#pragma once

#include "proto/base/bytes.h"
#include "shim/thread.h"

/* What it gives asks for room, and where there is none goes on to hl_access_slowly. */
hl_put *hl_site_choose_put(const hl_site *site);
/* Where there is room for the site's largest record. */
void hl_site_copy(hl_writer *writer, const hl_site *site, const hl_halide_event *event, uint32_t parent);

/* In handler.c. */
HL_HIDDEN int32_t hl_access_slowly(const hl_halide_event *event, uint32_t parent);

HL_INLINE size_t hl_site_largest_record(const hl_site *site) {
    return hl_access_size((size_t)site->dims * site->lanes, site->value_bytes);
}

HL_INLINE uint32_t hl_site_pitch(const hl_site *site, const hl_halide_event *event) {
    return site->pitch ? site->pitch : hl_guess_pitch(event->coords, site->dims, site->lanes);
}
