// The program behind `hlive demo`: an ordinary JIT program that knows nothing of hlive.
// Usage: hlive-demo --list | hlive-demo [--time | --check] SCHEDULE [WIDTHxHEIGHT]
#include "pipelines.h"

#include <chrono>
#include <cstdio>

using namespace Halide;
using demo::Blur;

namespace {

struct Size {
    int width, height;
};

constexpr Size small_size{192, 128};

struct Schedule {
    const char *name, *summary;
    Func (*build)(const ImageParam &input, Size size);
    Size size = small_size;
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

const Schedule schedules[] = {
    {"parallel", "strips of rows on all cores, with vectors and a sliding window (the default)", parallel},
    {"inline", "no schedule: blur_x is worked out again for every use", inlined},
    {"root", "all of blur_x, then all of blur_y", root},
    {"sliding", "each row of blur_x just before blur_y needs it", sliding},
    {"tiled", "tiles of 32x32, each with its own piece of blur_x", tiled},
    {"root-parallel", "as root, with vectors and on all cores", root_parallel},
    {"auto", "what Halide's Adams2019 autoscheduler makes of the blur", automatic},
    {"pyramid", "another pipeline: contrast enhancement on an eight-level pyramid",
     [](const ImageParam &input, Size size) { return demo::pyramid(input, size.width, size.height); }, Size{384, 256},
     0},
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
    output.realize(result);
    // Halide's profiler takes a sample a millisecond, so one run tells it little.
    for (int i = 0; i < 30 && get_jit_target_from_environment().has_feature(Target::Profile); i++)
        output.realize(result);
    if (timed)
        printf("%.3f ms\n", best_milliseconds([&] { output.realize(result); }));
}

bool parse_size(const char *text, Size &size) {
    char *end = nullptr;
    long width = strtol(text, &end, 10), height = *end == 'x' ? strtol(end + 1, &end, 10) : 0;
    size = {int(width), int(height)};
    return !*end && std::min(width, height) >= 32 && std::max(width, height) <= 16384;
}

} // namespace

int main(int argc, char **argv) try {
    std::vector<std::string> words(argv + 1, argv + argc);
    if (words == std::vector<std::string>{"--list"}) {
        for (const Schedule &schedule : schedules)
            printf("%-14s %s\n", schedule.name, schedule.summary);
        return 0;
    }
    std::string mode = !words.empty() && (words[0] == "--time" || words[0] == "--check") ? words[0] : "";
    words.erase(words.begin(), words.begin() + !mode.empty());
    std::string known;
    for (const Schedule &schedule : schedules) {
        known += std::string(known.empty() ? "" : ", ") + schedule.name;
        if (words.empty() || words[0] != schedule.name)
            continue;
        Size size = schedule.size;
        if (words.size() > 1 && !parse_size(words[1].c_str(), size)) {
            fputs("hlive: the demo's size is WIDTHxHEIGHT, each from 32 to 16384\n", stderr);
            return 2;
        }
        if (mode != "--check")
            run(schedule, size, mode == "--time");
        return 0;
    }
    fprintf(stderr, "hlive: the demo's schedules are %s\n", known.c_str());
    return 2;
} catch (const Halide::Error &error) {
    fputs(error.what(), stderr);
    return 1;
}
