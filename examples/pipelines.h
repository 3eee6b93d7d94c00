// The demo's pipelines, which the benchmark also compiles. Each takes a planar 8-bit colour picture.
#pragma once

#include "Halide.h"

namespace demo {

// A 5x5 binomial blur in two stages, unscheduled.
struct Blur {
    explicit Blur(const Halide::ImageParam &input);

    static constexpr int margin = 4; // The input is this much wider and higher than the output.
    Halide::Var x{"x"}, y{"y"}, c{"c"};
    Halide::Func blur_x{"blur_x"}, blur_y{"blur_y"};
};

// Local contrast enhancement on an eight-level Laplacian pyramid, vectorized and parallel.
Halide::Func pyramid(const Halide::ImageParam &input, int width, int height);

// A landscape with hard edges and fine detail, so that a blur shows.
Halide::Buffer<uint8_t> picture(int width, int height);

} // namespace demo
