// A mock of a libHalide that was built with libstdc++'s old strings, as the wheels of Halide 15 to 18 were. It has the
// functions that the shim uses, under Halide's declarations, and prints what the shim does with them.
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

namespace llvm {
class Module;
}

namespace {

const std::vector<std::string> FEATURES = {"jit", "trace_loads", "trace_stores", "trace_realizations"};

void *set_trace(void *) {
    puts("trace handler set");
    return reinterpret_cast<void *>(puts);
}

void *set_other(void *) {
    return reinterpret_cast<void *>(puts);
}

} // namespace

namespace Halide {

struct Argument;
struct JITHandlers;
struct JITUserContext;
enum class LinkageType { External };

struct Target {
    enum Feature { JIT };
    int os = 1, arch = 1, bits = 64;
    uint64_t features[2] = {};

    static Feature feature_from_name(const std::string &name);
    bool has_feature(Feature feature) const;
    bool has_gpu_feature() const;
    Target with_feature(Feature feature) const;
    Target without_feature(Feature feature) const;
};

Target::Feature Target::feature_from_name(const std::string &name) {
    return Feature(std::find(FEATURES.begin(), FEATURES.end(), name) - FEATURES.begin());
}

bool Target::has_feature(Feature feature) const {
    return features[0] >> feature & 1;
}

bool Target::has_gpu_feature() const {
    return false;
}

Target Target::with_feature(Feature feature) const {
    Target more = *this;
    more.features[0] |= 1U << feature;
    return more;
}

Target Target::without_feature(Feature feature) const {
    Target less = *this;
    less.features[0] &= ~(1U << feature);
    return less;
}

Target get_host_target() {
    return {};
}

Target get_jit_target_from_environment() {
    return {};
}

struct Module {
    std::string name;
};

namespace Internal {

struct Function {};
struct Stmt {};
struct LoweredFunc {};
class IRMutator;

struct RefCount {
    std::atomic<int> count{1};
};

struct JITModuleContents {
    mutable RefCount references;
};

template <typename T>
RefCount &ref_count(const T *contents) {
    return contents->references;
}
template RefCount &ref_count(const JITModuleContents *);

template <typename T>
void destroy(const T *) {
    puts("the runtime was destroyed");
}
template void destroy(const JITModuleContents *);

JITModuleContents runtime;

struct JITModule {
    JITModuleContents *contents = &runtime;

    JITModule() = default;
    JITModule(const Module &, const LoweredFunc &, const std::vector<JITModule> &);
    void *find_symbol_by_name(const std::string &name) const;
};

JITModule::JITModule(const Module &, const LoweredFunc &, const std::vector<JITModule> &) {
}

void *JITModule::find_symbol_by_name(const std::string &name) const {
    std::vector<std::string> copies(2, name); // Copying and destroying use all of an old string's header.
    if (copies[1].rfind("halide_", 0) != 0)
        return nullptr;
    return reinterpret_cast<void *>(copies[1] == "halide_set_custom_trace" ? set_trace : set_other);
}

struct JITSharedRuntime {
    static std::vector<JITModule> get(llvm::Module *, const Target &, bool);
    static void populate_jit_handlers(JITUserContext *, const JITHandlers &);
};

std::vector<JITModule> JITSharedRuntime::get(llvm::Module *, const Target &, bool) {
    runtime.references.count++;
    return {JITModule()};
}

void JITSharedRuntime::populate_jit_handlers(JITUserContext *, const JITHandlers &) {
}

Module lower(const std::vector<Function> &, const std::string &name, const Target &target,
             const std::vector<Argument> &, LinkageType, const std::vector<Stmt> &, bool,
             const std::vector<IRMutator *> &) {
    for (const std::string &feature : FEATURES)
        if (target.has_feature(Target::feature_from_name(feature)))
            puts(feature.c_str());
    return {name};
}

} // namespace Internal

struct Argument {};

} // namespace Halide

extern "C" void compile_a_pipeline() {
    using namespace Halide;
    Module module =
        Internal::lower({}, "blur", Target().with_feature(Target::JIT), {}, LinkageType::External, {}, false, {});
    Internal::JITModule code(module, {}, {});
    puts(module.name.c_str());
}
