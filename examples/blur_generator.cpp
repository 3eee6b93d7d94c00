// Two generators to try `hlive gen` on:  hlive gen examples/blur_generator.cpp -g blur --size 192x128
#include "Halide.h"

namespace {

using namespace Halide;

class Blur : public Generator<Blur> {
  public:
    GeneratorParam<int> strip{"strip", 16};
    GeneratorParam<bool> scheduled{"scheduled", true}; // Set it to false to use an autoscheduler.
    Input<Buffer<uint8_t>> input{"input", 3};
    Output<Buffer<uint8_t>> blur_y{"blur_y", 3};

    void generate() {
        Var x("x"), y("y"), c("c"), strips("strips");
        Func edged = BoundaryConditions::repeat_edge(input), blur_x("blur_x");
        blur_x(x, y, c) = cast<uint16_t>(edged(x - 1, y, c)) + edged(x, y, c) + edged(x + 1, y, c);
        blur_y(x, y, c) = cast<uint8_t>((blur_x(x, y - 1, c) + blur_x(x, y, c) + blur_x(x, y + 1, c)) / 9);

        input.set_estimates({{0, 768}, {0, 512}, {0, 3}});
        blur_y.set_estimates({{0, 768}, {0, 512}, {0, 3}});
        if (scheduled) {
            blur_y.split(y, strips, y, strip).parallel(strips).vectorize(x, 16);
            blur_x.store_at(blur_y, strips).compute_at(blur_y, y).vectorize(x, 16);
        }
    }
};

class Gamma : public Generator<Gamma> {
  public:
    enum class Way { Decode, Encode };
    GeneratorParam<Way> way{"way", Way::Decode, {{"decode", Way::Decode}, {"encode", Way::Encode}}};
    Input<Buffer<float>> input{"input", 2};
    Input<float> exponent{"exponent", 2.0F};
    Output<Buffer<float>> corrected{"corrected", 2};

    void generate() {
        Var x("x"), y("y");
        corrected(x, y) = pow(input(x, y), way == Way::Decode ? Expr(exponent) : 1 / exponent);
    }
};

} // namespace

HALIDE_REGISTER_GENERATOR(Blur, blur)
HALIDE_REGISTER_GENERATOR(Gamma, gamma_curve)
