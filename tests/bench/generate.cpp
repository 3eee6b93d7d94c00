// Compiles one of the benchmark's pipelines, or Halide's runtime, to NAME.o. Usage: bench-generate NAME
#include "pipelines.h"

using namespace Halide;

namespace {

Var x("x"), y("y");

// The 3x3 box blur, sliding in strips of 32 rows.
Func blur(const ImageParam &input, int lanes, bool parallel) {
    Func blur_x("blur_x"), blur_y("blur_y");
    Var strip("strip");
    blur_x(x, y) = (input(x, y) + input(x + 1, y) + input(x + 2, y)) / 3;
    blur_y(x, y) = (blur_x(x, y) + blur_x(x, y + 1) + blur_x(x, y + 2)) / 3;
    blur_y.split(y, strip, y, 32);
    blur_x.store_at(blur_y, strip).compute_at(blur_y, y);
    if (lanes > 1) {
        blur_x.vectorize(x, lanes);
        blur_y.vectorize(x, lanes);
    }
    return parallel ? blur_y.parallel(strip) : blur_y;
}

// A task a row, of some 100 microseconds: each element is a chain of dependent multiplications.
Func tasks(const ImageParam &input) {
    Func churn("churn");
    Expr value = cast<uint32_t>(input(x, y));
    for (int i = 0; i < 192; i++)
        value = (value ^ (value >> 7)) * 2057 + i;
    churn(x, y) = cast<uint16_t>(value);
    return churn.parallel(y);
}

} // namespace

int main(int, char **argv) try {
    std::string name = argv[1];
    Target target = get_host_target();
    if (name == "runtime") {
        compile_standalone_runtime("runtime.o", target);
        return 0;
    }
    ImageParam input(name == "pyramid" ? UInt(8) : UInt(16), name == "pyramid" ? 3 : 2, "input");
    Func output = name == "pyramid" ? demo::pyramid(input, 1536, 2560)
                  : name == "tasks" ? tasks(input)
                                    : blur(input, name == "lanes" ? 16 : 1, name == "parallel");
    target.set_feature(Target::NoRuntime);
    if (name != "tasks")
        target.set_features({Target::TraceLoads, Target::TraceStores, Target::TraceRealizations});
    output.compile_to_object(name + ".o", {input}, name, target);
    return 0;
} catch (const Halide::Error &error) {
    std::cerr << error.what();
    return 1;
}
