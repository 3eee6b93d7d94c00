#include "pipelines.h"

#include <array>
#include <cmath>

using namespace Halide;

namespace demo {

Blur::Blur(const ImageParam &input) {
    auto taps = [](const std::function<Expr(int)> &at) { return at(0) + 4 * at(1) + 6 * at(2) + 4 * at(3) + at(4); };
    blur_x(x, y, c) = taps([&](int i) { return cast<uint16_t>(input(x + i, y, c)); });
    blur_y(x, y, c) = cast<uint8_t>(taps([&](int i) { return blur_x(x, y + i, c); }) / 256);
}

namespace {

class Pyramid {
  public:
    // Known sizes make every bound a constant, which cuts the time to compile severalfold.
    Func build(const ImageParam &input, int width, int height) {
        constexpr int levels = 8;
        // Each level repeats its own edges, or the margins would double with every level.
        auto within = [](const Expr &at, int extent, int level) { return clamp(at, 0, (extent - 1) >> level); };
        std::array<Func, levels> gauss;
        gauss[0] = stage("gauss", 0, input(within(x, width, 0), within(y, height, 0), c) / 255.0F);
        for (int level = 1; level < levels; level++) {
            Func narrow = stage("down_x", level,
                                smooth([&](int i) { return gauss[level - 1](2 * within(x, width, level) + i, y, c); }));
            gauss[level] =
                stage("gauss", level, smooth([&](int i) { return narrow(x, 2 * within(y, height, level) + i, c); }));
        }
        Func merged = gauss[levels - 1];
        for (int level = levels - 2; level >= 0; level--) {
            Func detail = stage("detail", level, gauss[level](x, y, c) - enlarge("gauss_up", level, gauss[level + 1]));
            Func energy = stage("energy", level, smooth([&](int i) { return abs(detail(x + i, y, c)); }));
            Expr gain = 1 + 0.02F / (0.03F + smooth([&](int i) { return energy(x, y + i, c); }));
            merged = stage("merged", level, enlarge("merged_up", level, merged) + gain * detail(x, y, c));
        }
        Func enhanced("enhanced");
        enhanced(x, y, c) = cast<uint8_t>(clamp(merged(x, y, c), 0, 1) * 255);
        enhanced.bound(x, 0, width).bound(y, 0, height).bound(c, 0, 3);
        return enhanced.vectorize(x, lanes).parallel(y, rows_a_task);
    }

  private:
    static constexpr int lanes = 16, rows_a_task = 16;
    Var x{"x"}, y{"y"}, c{"c"};

    Func stage(const std::string &name, int level, const Expr &value) {
        Func f(name + "_" + std::to_string(level));
        f(x, y, c) = value;
        // Rounding up alone would compute the last lanes from uninitialized memory, which shows as NaNs.
        f.compute_root().align_extent(x, lanes).vectorize(x, lanes, TailStrategy::RoundUp);
        return level < 3 ? f.parallel(y, rows_a_task, TailStrategy::GuardWithIf) : f;
    }

    static Expr smooth(const std::function<Expr(int)> &at) {
        return (at(-2) + 4 * at(-1) + 6 * at(0) + 4 * at(1) + at(2)) / 16;
    }

    // Cubic interpolation at half of `position`.
    static Expr between(const Expr &position, const std::function<Expr(const Expr &)> &at) {
        Expr left = position / 2, odd = cast<float>(position % 2);
        return at(left) * (1 - odd * 7 / 16) + (9 * at(left + 1) - at(left - 1) - at(left + 2)) * odd / 16;
    }

    Expr enlarge(const std::string &name, int level, const Func &small) {
        Func wide = stage(name, level, between(x, [&](const Expr &i) { return small(i, y, c); }));
        return between(y, [&](const Expr &i) { return wide(x, i, c); });
    }
};

using Colour = std::array<double, 3>;

Colour mix(const Colour &from, const Colour &to, double share) {
    return {from[0] + (to[0] - from[0]) * share, from[1] + (to[1] - from[1]) * share,
            from[2] + (to[2] - from[2]) * share};
}

// `u` and `v` are in picture heights, from the top left.
Colour landscape(double u, double v) {
    constexpr double shore = 0.7;
    if (v > shore) {
        double ripple = std::sin(v * 150 + 2 * std::sin(u * 19));
        return mix(landscape(u + 0.012 * ripple, shore - 1.6 * (v - shore)), {15, 70, 125}, 0.45 + 0.15 * ripple);
    }
    if (v > 0.62 - 0.07 * std::abs(std::fmod(u * 22 + 2, 2) - 1) - 0.03 * std::sin(u * 5))
        return {18, 92, 66};
    double ridge = 0.24 + 0.26 * std::abs(std::fmod(u * 2.3 + 2.2, 2) - 1) + 0.02 * std::sin(u * 31);
    if (v > ridge)
        return v < 0.33 + 0.02 * std::sin(u * 70) ? Colour{245, 240, 250} : mix({130, 85, 170}, {45, 40, 110}, v);
    if (std::hypot(u - 0.78, v - 0.27) < 0.13)
        return {255, 232, 120};
    return mix({40, 95, 200}, {255, 135, 80}, std::min(1.0, v / 0.45));
}

} // namespace

Func pyramid(const ImageParam &input, int width, int height) {
    return Pyramid().build(input, width, height);
}

Buffer<uint8_t> picture(int width, int height) {
    Buffer<uint8_t> result(width, height, 3);
    for (int row = 0; row < height; row++) {
        for (int column = 0; column < width; column++) {
            Colour colour = landscape(double(column) / height, double(row) / height);
            for (int channel = 0; channel < 3; channel++)
                result(column, row, channel) = static_cast<uint8_t>(colour[channel]);
        }
    }
    return result;
}

} // namespace demo
