#include "shim/halide_event.h"

static uint32_t even_vectors(const int32_t *coords, uint32_t dims, uint32_t lanes, uint32_t pitch) {
    uint32_t count = 0;
    for (uint32_t d = 0; d < dims; d++, coords += pitch) {
        uint32_t stride = (uint32_t)coords[1] - (uint32_t)coords[0], lane = 2;
        while (lane < lanes && (uint32_t)coords[lane] - (uint32_t)coords[lane - 1] == stride)
            lane++;
        count += lane == lanes;
    }
    return count;
}

uint32_t hl_guess_pitch(const int32_t *coords, uint32_t dims, uint32_t lanes) {
    uint32_t padded = hl_lane_pitch(lanes);
    return even_vectors(coords, dims, lanes, lanes) > even_vectors(coords, dims, lanes, padded) ? lanes : padded;
}
