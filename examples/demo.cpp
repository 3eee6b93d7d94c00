// The program behind `hlive demo` where Halide is installed for C++: an ordinary JIT program that knows nothing of
// hlive. Usage: hlive-demo SCHEDULE WIDTHxHEIGHT [--time]. hlive-demo.py is its twin; change them together.
#include "pipelines.h"

#include <chrono>
#include <cstdio>

using namespace Halide;
using demo::Blur;

namespace {

struct Size {
    int width, height;
};

struct Schedule {
    const char *name;
    Func (*build)(const ImageParam &input, Size size);
    int margin = Blur::margin;
};

// All three channels of a pixel together, so that the picture fills in once, in colour.
Blur blur(const ImageParam &input) {
    Blur b(input);
    b.blur_y.bound(b.c, 0, 3).reorder(b.c, b.x, b.y);
    return b;
}

Func inlined(const ImageParam &input, Size) {
    return blur(input).blur_y;
}

Func root(const ImageParam &input, Size) {
    Blur b = blur(input);
    b.blur_x.compute_root().reorder(b.c, b.x, b.y);
    return b.blur_y;
}

Func sliding(const ImageParam &input, Size) {
    Blur b = blur(input);
    b.blur_x.store_root().compute_at(b.blur_y, b.y).reorder(b.c, b.x, b.y);
    return b.blur_y;
}

Func tiled(const ImageParam &input, Size) {
    Blur b = blur(input);
    Var xi("xi"), yi("yi");
    b.blur_y.tile(b.x, b.y, xi, yi, 32, 32);
    b.blur_x.compute_at(b.blur_y, b.x).reorder(b.c, b.x, b.y);
    return b.blur_y;
}

Func root_parallel(const ImageParam &input, Size) {
    Blur b = blur(input);
    b.blur_y.vectorize(b.x, 16).parallel(b.y, 16);
    b.blur_x.compute_root().reorder(b.c, b.x, b.y).vectorize(b.x, 16).parallel(b.y, 16);
    return b.blur_y;
}

Func parallel(const ImageParam &input, Size) {
    Blur b = blur(input);
    Var strip("strip");
    b.blur_y.split(b.y, strip, b.y, 16).parallel(strip).vectorize(b.x, 16);
    b.blur_x.store_at(b.blur_y, strip).compute_at(b.blur_y, b.y).vectorize(b.x, 16);
    return b.blur_y;
}

Func automatic(const ImageParam &input, Size size) {
    Blur b(input);
    ImageParam(input).set_estimates({{0, size.width + Blur::margin}, {0, size.height + Blur::margin}, {0, 3}});
    b.blur_y.set_estimates({{0, size.width}, {0, size.height}, {0, 3}});
    load_plugin(AUTOSCHEDULER);
#if HALIDE_VERSION_MAJOR >= 15
    Pipeline(b.blur_y).apply_autoscheduler(get_host_target(), {"Adams2019"});
#else
    Pipeline(b.blur_y).auto_schedule("Adams2019", get_host_target());
#endif
    return b.blur_y;
}

Func pyramid(const ImageParam &input, Size size) {
    return demo::pyramid(input, size.width, size.height);
}

const Schedule schedules[] = {
    {"parallel", parallel}, {"inline", inlined},     {"root", root},
    {"sliding", sliding},   {"tiled", tiled},        {"root-parallel", root_parallel},
    {"auto", automatic},    {"pyramid", pyramid, 0},
};

double best_milliseconds(const std::function<void()> &work) {
    double best = INFINITY;
    for (int i = 0; i < 10; i++) {
        auto start = std::chrono::steady_clock::now();
        work();
        std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
        best = std::min(best, taken.count());
    }
    return best;
}

void run(const Schedule &schedule, Size size, bool timed) {
    ImageParam input(UInt(8), 3, "input");
    input.set(demo::picture(size.width + schedule.margin, size.height + schedule.margin));
    Func output = schedule.build(input, size);
    Buffer<uint8_t> result(size.width, size.height, 3);
    // Halide 14 takes AMD's Zen 4 and 5 for Sapphire Rapids, and then uses instructions that they lack.
    Target target = get_jit_target_from_environment().without_feature(Target::AVX512_SapphireRapids);
    output.realize(result, target);
    // Halide's profiler takes a sample a millisecond, so one run tells it little.
    for (int i = 0; i < 30 && target.has_feature(Target::Profile); i++)
        output.realize(result, target);
    if (timed)
        printf("%.3f ms\n", best_milliseconds([&] { output.realize(result, target); }));
}

} // namespace

int main(int argc, char **argv) try {
    std::vector<std::string> words(argv + 1, argv + argc);
    for (const Schedule &schedule : schedules) {
        if (words.size() >= 2 && words[0] == schedule.name) {
            Size size{std::stoi(words[1]), std::stoi(words[1].substr(words[1].find('x') + 1))};
            run(schedule, size, words.back() == "--time");
            return 0;
        }
    }
    fputs("Usage: hlive-demo SCHEDULE WIDTHxHEIGHT [--time]\n", stderr);
    return 2;
} catch (const Halide::Error &error) {
    fputs(error.what(), stderr);
    return 1;
}
