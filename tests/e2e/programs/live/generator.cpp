// Writes the two pipelines of stepper.c, with everything traced.
#include <Halide.h>

using namespace Halide;

static void generate(const char *path, const char *name, bool parallel, const Target &target) {
    Var x("x"), row("row");
    Func source(parallel ? "row_source" : "source"), doubled(parallel ? "row_doubled" : "doubled");
    source(x) = Internal::Call::make(Int(32), "visit", {x}, Internal::Call::Extern);
    doubled(x) = source(x) * 2;
    if (parallel) {
        doubled.split(x, row, x, 8).parallel(row);
        source.compute_at(doubled, row);
    } else {
        source.compute_root();
    }
    doubled.compile_to_object(path, {}, name, target);
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    Target target("host-trace_all");
    generate(argv[1], "chain", false, target);
    generate(argv[2], "rows", true, target.with_feature(Target::NoRuntime));
}
