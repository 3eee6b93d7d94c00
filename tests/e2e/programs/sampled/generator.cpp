// Writes the pipeline of sampled.c, with nothing traced. It spends time in its own loops, in libm and in page faults.
#include <Halide.h>

using namespace Halide;

int main(int argc, char **argv) {
    if (argc != 2)
        return 2;
    Var x("x"), y("y");
    Func ramp("ramp"), waves("waves");
    ramp(x, y) = sqrt(sqrt(cast<float>(x + y)) + 1);
    waves(x, y) = sin(ramp(x, y));
    ramp.compute_root();
    waves.parallel(y, 16, TailStrategy::GuardWithIf);
    waves.compile_to_object(argv[1], {}, "waves", Target("host"));
}
