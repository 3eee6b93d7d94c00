// The main() that `hlive gen` links with the user's generators: Halide's own, with --list and --parameters NAME.
//
// Halide tells a generator's parameters only by writing its stub, and for that it runs configure() with no target and
// no parameters, which many generators do not survive. So this reads private members, and needs -fno-access-control.
#include "Halide.h"

#include <iostream>
#include <regex>

using namespace Halide;
using namespace Halide::Internal;

namespace {

// An enum's values as "a|b", or else the C type.
std::string type_of(const GeneratorParamBase &parameter) {
    std::string declaration = parameter.get_type_decls();
    std::smatch values;
    if (!std::regex_search(declaration, values, std::regex(R"(enum class \w+ \{\s*([^}]*),\s*\})")))
        return parameter.get_c_type();
    return std::regex_replace(values.str(1), std::regex(R"(,\s*)"), "|");
}

// As the command line spells it, where C++ has 1.5f or Enum_way::root.
std::string default_of(GeneratorParamBase &parameter) {
    if (parameter.is_looplevel_param()) {
        LoopLevel level;
        level.set(static_cast<GeneratorParam<LoopLevel> &>(parameter));
        level.lock();
        return !level.defined()     ? "none"
               : level.is_inlined() ? "inlined"
               : level.is_root()    ? "root"
                                    : level.to_string();
    }
    std::string value = parameter.get_default_value(), type = parameter.get_c_type();
    if (type == "float" && value.back() == 'f' && value.find("inf") == std::string::npos)
        value.pop_back();
    return type.rfind("Enum_", 0) == 0 ? value.substr(value.rfind(':') + 1) : value;
}

void print_parameters(const std::string &name) {
    auto created = GeneratorRegistry::create(name, GeneratorContext(get_host_target()));
    auto &generator = static_cast<GeneratorBase &>(*created);
    const auto &parameters = generator.param_info().generator_params();
    generator.phase = GeneratorBase::GenerateCalled; // No value may be read earlier.
    const std::set<std::string> halides_own = {"target", "autoscheduler", "auto_schedule", "machine_params"};
    for (GeneratorParamBase *parameter : parameters)
        if (!parameter->is_synthetic_param() && !halides_own.count(parameter->name()))
            std::cout << "  " << parameter->name() << ": " << type_of(*parameter) << ", default "
                      << default_of(*parameter) << '\n';
}

} // namespace

int main(int argc, char **argv) {
    if (argc == 2 && argv[1] == std::string("--list")) {
        for (const std::string &name : GeneratorRegistry::enumerate())
            std::cout << name << '\n';
        return 0;
    }
    if (argc == 3 && argv[1] == std::string("--parameters")) {
        print_parameters(argv[2]);
        return 0;
    }
#if HALIDE_VERSION_MAJOR >= 15
    return generate_filter_main(argc, argv);
#else
    return generate_filter_main(argc, argv, std::cerr);
#endif
}
