// Pipelines for the report to judge. Usage: schedules inlined|lopsided|reductions
#include "Halide.h"

using namespace Halide;

int main(int argc, char **argv) try {
    std::string mode = argc > 1 ? argv[1] : "";
    Buffer<int> input(40, 40, "input");
    input.for_each_element([&](int i, int j) { input(i, j) = i * j % 7; });
    Var x("x"), y("y");
    Func out("out");
    if (mode == "inlined") {
        Func across("across");
        Expr row = 0, column = 0;
        for (int i = 0; i < 7; i++)
            row += input(x + i, y);
        across(x, y) = row;
        for (int i = 0; i < 7; i++)
            column += across(x, y + i);
        out(x, y) = column;
    } else if (mode == "lopsided") {
        RDom r(0, 32);
        r.where(r < y);
        out(x, y) = 0;
        out(x, y) += input(x, r);
        out.update().parallel(y);
    } else if (mode == "reductions") {
        Func histogram("histogram"), total("total");
        RDom r(input);
        histogram(x) = 0;
        histogram(clamp(input(r.x, r.y), 0, 255)) += 1;
        total() = 0;
        total() += input(r.x, r.y) / 100;
        Func least("least"); // It starts from an infinity.
        least() = minimum(cast<float>(input(r.x, r.y)));
        out(x, y) = histogram(x % 4) + total() + least();
        least.compute_root();
        histogram.compute_root();
        total.compute_root();
    } else {
        return 2;
    }
    out.realize({32, 32});
    return 0;
} catch (const Halide::Error &error) {
    std::cerr << error.what();
    return 1;
}
