// The part of a trial that must speak Halide's C++. `hlive tune` builds it for the program's Halide, and a fork of the
// program loads it (shim/trial/). An error ends that process, so none of these functions returns one.
#include "hlive-trial-describe.hpp"

using namespace hlive;

namespace {

using Functions = std::vector<Function>;

struct Reporter : CompileTimeErrorReporter {
    void (*give_up)(const char *reason) = nullptr;

    void warning(const char * /*message*/) override {
    }
    [[noreturn]] void error(const char *message) override {
        give_up(message);
        abort();
    }
} reporter;

template <typename Work>
void reporting_errors(const Work &work) {
    try {
        work();
    } catch (const std::exception &error) {
        reporter.error(error.what());
#if HALIDE_VERSION_MAJOR >= 15 // Until then it was a std::exception.
    } catch (const Halide::Error &error) {
        reporter.error(error.what());
#endif
    }
}

// The program's own pool has no threads in a fork, and its other handlers may need a lock, such as Python's, that
// nobody will release. Its allocator stays.
void replace_handlers(JITHandlers &handlers, void (*on_error)(JITUserContext *, const char *)) {
    handlers.custom_do_task = nullptr;
    handlers.custom_do_par_for = nullptr;
    handlers.custom_print = [](JITUserContext *, const char *) {};
    handlers.custom_trace = [](JITUserContext *, const halide_trace_event_t *) { return 0; };
    handlers.custom_error = on_error;
}

Region region_of(const void *argument) {
    const auto *buffer = static_cast<const halide_buffer_t *>(argument);
    Region region;
    for (int d = 0; d < buffer->dimensions; d++)
        region.emplace_back(buffer->dim[d].min, buffer->dim[d].extent);
    return region;
}

Expr value_of(Type type, const void *argument) {
    halide_scalar_value_t value;
    memcpy(&value.u, argument, type.bytes());
    if (type.is_float())
        return type.bits() == 64 ? Expr(value.u.f64) : type.bits() == 32 ? Expr(value.u.f32) : make_one(type);
    int unused = 64 - 8 * type.bytes();
    return type.is_int() ? make_const(type, int64_t(value.u.u64 << unused) >> unused) : make_const(type, value.u.u64);
}

void estimate_input(Parameter &parameter, const void *argument) {
    if (!parameter.is_buffer() && !parameter.type().is_handle())
        parameter.set_estimate(value_of(parameter.type(), argument));
    for (int d = 0; parameter.is_buffer() && d < parameter.dimensions(); d++) {
        parameter.set_min_constraint_estimate(d, region_of(argument)[d].min);
        parameter.set_extent_constraint_estimate(d, region_of(argument)[d].extent);
    }
}

// The outputs come last among the arguments, with a buffer for each value of a Tuple.
void set_estimates(const Functions &outputs, const halide_filter_metadata_t *metadata, void **arguments) {
    for (InferredArgument &input : infer_arguments(Stmt(), outputs))
        for (int i = 0; input.param.defined() && i < metadata->num_arguments; i++)
            if (input.arg.name == metadata->arguments[i].name)
                estimate_input(input.param, arguments[i]);
    int index = metadata->num_arguments;
    for (auto output = outputs.rbegin(); output != outputs.rend(); ++output)
        Func(*output).set_estimates(region_of(arguments[index -= output->outputs()]));
}

Functions copy_of(const Functions &outputs) {
    return deep_copy(outputs, build_environment(outputs)).first;
}

// Returns the text that it writes.
std::string run_autoscheduler(const Functions &outputs, const Target &target, const char *name, int threads) {
    // Mullapudi2016 refuses bounds on any Func but an output.
    for (auto &[key, func] : build_environment(outputs))
        if (std::none_of(outputs.begin(), outputs.end(), [&f = func](auto &output) { return output.same_as(f); }))
            func.schedule().bounds().clear();
    Pipeline pipeline(std::vector<Func>(outputs.begin(), outputs.end()));
#if HALIDE_VERSION_MAJOR >= 15
    return pipeline.apply_autoscheduler(target, {name, {{"parallelism", std::to_string(threads)}}}).schedule_source;
#else
    MachineParams machine = MachineParams::generic();
    machine.parallelism = threads;
    return pipeline.auto_schedule(name, target, machine).schedule_source;
#endif
}

class FloatFinder : public IRGraphVisitor {
  public:
    bool found = false;

  protected:
    using IRGraphVisitor::include;
    void include(const Expr &expression) override {
        found |= expression.type().is_float();
        IRGraphVisitor::include(expression);
    }
};

} // namespace

// Gives the server a runtime of its own, since the threads of the program's were lost in the fork.
extern "C" void hlive_trial_prepare(const Target *target, JITUserContext *context, void (*compile_error)(const char *),
                                    void (*run_error)(JITUserContext *, const char *)) {
    reporter.give_up = compile_error;
    set_custom_compile_time_error_reporter(&reporter);
    reporting_errors([&] {
        JITHandlers defaults = JITSharedRuntime::set_default_handlers({});
        replace_handlers(defaults, run_error);
        JITSharedRuntime::set_default_handlers(defaults);
        if (context)
            replace_handlers(context->handlers, run_error);
        JITSharedRuntime::release_all();
        JITSharedRuntime::get(nullptr, *target);
    });
}

extern "C" void hlive_trial_apply(const Functions *outputs, const char *lines, bool clears) {
    reporting_errors([&] {
        for (auto &[name, func] : build_environment(*outputs))
            func.debug_file().clear();
        if (clears)
            clear_schedule(*outputs);
        Directives(*outputs).apply_lines(lines);
    });
}

// Schedules the outputs with the call's shapes and values as estimates. `tell` gets no lines if there can be none.
extern "C" void hlive_trial_autoschedule(Functions *outputs, const Target *target, const char *name, const char *plugin,
                                         int threads, const halide_filter_metadata_t *metadata, void **arguments,
                                         void (*tell)(const char *source, const char *lines, bool clears)) {
    hlive_trial_apply(outputs, "", false);
    reporting_errors([&] {
        Functions scheduled = copy_of(*outputs);
        bool clears = clear_schedule(scheduled);
        set_estimates(scheduled, metadata, arguments);
        load_plugin(plugin);
        std::string source = run_autoscheduler(scheduled, *target, name, threads);
        if (clears)
            clear_schedule(*outputs);
        try {
            Description description(*outputs);
            description.describe(scheduled, source);
            tell(source.c_str(), description.lines.c_str(), clears);
        } catch (const Unsayable &) {
            std::copy(scheduled.begin(), scheduled.end(), outputs->begin());
            tell(source.c_str(), nullptr, true);
        }
    });
}

extern "C" bool hlive_trial_uses_floats(const Functions *outputs) {
    FloatFinder finder;
    for (const auto &[name, func] : build_environment(*outputs))
        func.accept(&finder);
    return finder.found;
}
