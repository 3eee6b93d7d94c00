// The pipelines, the steps as a JIT program takes them, and the step "generate:NAME", which compiles them ahead of
// time.
#include "Halide.h"
#include "deploy.h"

#include <map>
#include <string>
#include <utility>

using namespace Halide;

namespace {

Pipeline define(const std::string &name) {
    Var x("x"), y("y"), yo("yo"), yi("yi");
    Func ramp("ramp"), sums("sums");
    ramp(x, y) = x * 37 + y * 101;
    sums(x, y) = ramp(x, y) + ramp(x + 1, y);
    if (name == "async") {
        ramp.store_root().compute_at(sums, y).async();
    } else {
        sums.split(y, yo, yi, 8).parallel(yo);
        ramp.compute_at(sums, yo);
    }
    return sums;
}

// In a process of its own, since Halide gives the Funcs of a second definition other names.
void generate(const std::string &name) {
    Pipeline pipeline = define(name);
    std::map<std::string, Target> targets = {{"host", get_host_target()}, {"arm", Target("arm-64-linux")}};
    std::string object = "_" + name + ".o";
    for (auto [prefix, target] : targets) {
        if (name == "untraced")
            compile_standalone_runtime(prefix + "_runtime.o", target);
        else
            target.set_features({Target::TraceLoads, Target::TraceStores, Target::TraceRealizations});
        target.set_feature(Target::NoRuntime);
        pipeline.compile_to_object(prefix + object, {}, name == "async" ? "staged" : name, target);
        if (prefix == "host" && name == "blur")
            pipeline.compile_to_c("blur.cpp", {}, name, target);
    }
}

std::map<std::string, Pipeline> compiled;
JITHandlers handlers;

void run(const std::string &name) {
    if (!compiled.count(name))
        compiled[name] = define(name);
    compiled[name].jit_handlers() = handlers;
    Target target = name == "untraced" ? get_host_target() : get_jit_target_from_environment();
    Buffer<int32_t> out = compiled[name].realize({SIZE, SIZE}, target);
    print_sum(name.c_str(), out.data());
}

// An untraced pipeline whose extern stage is another, with more numbers of each kind than there are registers for. It
// has an allocator of its own, which prints what it is asked for.
void run_nested() {
    Var x("x"), y("y");
    Func inner("inner"), stage("stage"), outer("outer");
    std::vector<ExternFuncArgument> arguments;
    Expr sum = cast<float>(x + y);
    for (int i = 0; i < 10; i++) {
        Param<float> real("p" + std::to_string(i) + "_real");
        Param<int8_t> whole("p" + std::to_string(i) + "_whole");
        sum += real * whole;
        arguments.insert(arguments.end(), {Expr(0.5f + static_cast<float>(i)), cast<int8_t>(2 - i)});
    }
    inner(x, y) = cast<int>(sum * 2);
    arguments.emplace_back(user_context_value());
    stage.define_extern("inner_stage", arguments, Int(32), 2);
    stage.compute_root();
    outer(x, y) = stage(x, y) + 1;
    Pipeline pipeline(outer);
    pipeline.set_jit_externs({{"inner_stage", JITExtern(Pipeline(inner))}});
    pipeline.jit_handlers().custom_malloc = [](JITUserContext *, size_t size) {
        printf("allocating %zu\n", size);
        return aligned_alloc(128, size / 128 * 128 + 128);
    };
    pipeline.jit_handlers().custom_free = [](JITUserContext *, void *block) { free(block); };
    print_sum("nested", Buffer<int32_t>(pipeline.realize({SIZE, SIZE}, get_host_target())).data());
}

template <typename Handler, typename Own>
void set(Handler &handler, Own own) {
    handler = reinterpret_cast<Handler>(own);
}

} // namespace

bool deploy_step(const char *step) {
    std::string word = step;
    if (word == "blur" || word == "untraced" || word == "async")
        run(word);
    else if (word == "nested")
        run_nested();
    else if (word == "own-trace")
        set(handlers.custom_trace, own_trace);
    else if (word == "own-task")
        set(handlers.custom_do_task, own_task);
    else if (word == "own-pool")
        set(handlers.custom_do_par_for, own_pool);
    else if (word == "as-defaults")
        Internal::JITSharedRuntime::set_default_handlers(std::exchange(handlers, {}));
    else if (word == "release")
        Internal::JITSharedRuntime::release_all();
    else if (word.rfind("generate:", 0) == 0)
        generate(word.substr(word.find(':') + 1));
    else
        return own_step(step);
    return true;
}
