// The pipelines, the steps as a JIT program takes them, and the step "generate", which compiles them ahead of time.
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

void generate() {
    Target host = get_host_target().with_feature(Target::NoRuntime), arm("arm-64-linux-no_runtime");
    for (const auto &[prefix, target] : std::map<std::string, Target>{{"host", host}, {"arm", arm}}) {
        Target traced = target.with_feature(Target::TraceLoads)
                            .with_feature(Target::TraceStores)
                            .with_feature(Target::TraceRealizations);
        define("blur").compile_to_object(prefix + "_blur.o", {}, "blur", traced);
        define("untraced").compile_to_object(prefix + "_untraced.o", {}, "untraced", target);
        define("async").compile_to_object(prefix + "_async.o", {}, "staged", traced);
        compile_standalone_runtime(prefix + "_runtime.o", target.without_feature(Target::NoRuntime));
        if (prefix == "host")
            define("blur").compile_to_c("blur.cpp", {}, "blur", traced);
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

template <typename Handler, typename Own>
void set(Handler &handler, Own own) {
    handler = reinterpret_cast<Handler>(own);
}

} // namespace

bool deploy_step(const char *text) {
    std::string step = text;
    if (step == "blur" || step == "untraced" || step == "async")
        run(step);
    else if (step == "own-trace")
        set(handlers.custom_trace, own_trace);
    else if (step == "own-task")
        set(handlers.custom_do_task, own_task);
    else if (step == "own-pool")
        set(handlers.custom_do_par_for, own_pool);
    else if (step == "as-defaults")
        Internal::JITSharedRuntime::set_default_handlers(std::exchange(handlers, {}));
    else if (step == "release")
        Internal::JITSharedRuntime::release_all();
    else if (step == "generate")
        generate();
    else
        return own_step(text);
    return true;
}
