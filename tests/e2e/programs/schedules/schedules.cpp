// Pipelines for the report to judge. Usage: schedules inlined|lopsided|reductions|extern_root|extern_rows|extern_wrong
#include "Halide.h"

using namespace Halide;

static Pipeline inner_pipeline;

// An extern stage that is itself a pipeline.
extern "C" int run_inner(halide_buffer_t *out) {
    if (!out->is_bounds_query())
        inner_pipeline.realize(out);
    return 0;
}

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
    } else if (mode.rfind("extern_", 0) == 0) {
        Func inner("inner"), stage("stage");
        inner(x, y) = x * y + (mode == "extern_wrong" ? 1 : 0);
        inner_pipeline = inner;
        inner_pipeline.compile_jit();
        stage.define_extern("run_inner", {}, Int(32), 2);
        out(x, y) = stage(x, y) + stage(x, y + 1);
        if (mode == "extern_rows")
            stage.compute_at(out, y);
        else
            stage.compute_root();
        Pipeline outer(out);
        outer.set_jit_externs({{"run_inner", JITExtern(run_inner)}});
        outer.realize({32, 32});
        inner_pipeline = Pipeline();
        return 0;
    } else {
        return 2;
    }
    out.realize({32, 32});
    return 0;
} catch (const Halide::Error &error) {
    std::cerr << error.what();
    return 1;
}
