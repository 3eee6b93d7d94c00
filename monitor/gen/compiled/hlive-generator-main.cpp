// The main() that `hlive gen` links with the user's generators: Halide's own, and --list.
// It declares what it needs, since compiling Halide.h a second time would take seconds.
#include <iostream>
#include <string>
#include <vector>

namespace Halide::Internal {

struct GeneratorRegistry {
    static std::vector<std::string> enumerate();
};

// A Halide has one of these: up to 14, the first.
int generate_filter_main(int argc, char **argv, std::ostream &errors) __attribute__((weak));
int generate_filter_main(int argc, char **argv) __attribute__((weak));

} // namespace Halide::Internal

int main(int argc, char **argv) {
    using namespace Halide::Internal;
    if (argc == 2 && argv[1] == std::string("--list")) {
        for (const std::string &name : GeneratorRegistry::enumerate())
            std::cout << name << '\n';
        return 0;
    }
    int (*older)(int, char **, std::ostream &) = generate_filter_main;
    return older ? older(argc, argv, std::cerr) : generate_filter_main(argc, argv);
}
