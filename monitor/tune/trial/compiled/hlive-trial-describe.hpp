// Says an autoscheduler's schedule as directives. Its own text is C++ of no fixed form, so this reads the schedule from
// the Funcs instead. Each directive is at once applied to the trial's Funcs, so what is timed is what will be printed.
#pragma once

#include "hlive-trial-clear.hpp"

#include <regex>

namespace hlive {

// The schedule has something for which there is no directive.
struct Unsayable : std::exception {};

class Description {
  public:
    explicit Description(const std::vector<Function> &outputs) : outputs(outputs), directives(outputs) {
    }

    std::string lines;

    // `scheduled` is the autoscheduler's copy, and `source` its text.
    void describe(const std::vector<Function> &scheduled, const std::string &source) {
        describe_rfactors(source);
        std::map<std::string, Function> theirs;
        for (auto &[name, func] : build_environment(scheduled))
            theirs[our_name(name)] = func;
        for (auto &[name, func] : theirs)
            for (size_t stage = 0; !func.has_extern_definition() && stage <= func.updates().size(); stage++)
                describe_stage(name, stage, stage_of(func, stage).schedule());
        for (const auto &[name, ours] : std::map(directives.funcs)) {
            auto found = theirs.find(name); // An autoscheduler inlines some Funcs by rewriting their consumers.
            if (found != theirs.end())
                describe_storage(name, found->second);
            if (std::none_of(outputs.begin(), outputs.end(), [&f = ours](auto &output) { return output.same_as(f); }))
                describe_levels(name, found == theirs.end() ? FuncSchedule() : found->second.schedule());
        }
    }

  private:
    const std::vector<Function> &outputs;
    Directives directives;
    std::map<std::string, std::string> results; // From the autoscheduler's names for the Funcs that rfactor made.

    std::string our_name(const std::string &name) const {
        return results.count(name) ? results.at(name) : name;
    }

    void say(const std::string &func, size_t stage, const std::string &method, const Words &arguments = {},
             const std::string &result = "-") {
        Words fields = {func, std::to_string(stage), method, result};
        fields.insert(fields.end(), arguments.begin(), arguments.end());
        directives.apply(fields);
        for (const std::string &field : fields)
            lines += escaped(field) + (&field == &fields.back() ? "\n" : "\t");
    }

    template <typename Value>
    static std::string name_in(const std::map<std::string, Value> &table, Value value) {
        for (const auto &[name, one] : table)
            if (one == value)
                return name;
        throw Unsayable();
    }

    // A loop's name has those that it was split from before its own.
    static std::string last_part(const std::string &loop) {
        return loop.substr(loop.rfind('.') + 1);
    }

    static std::string argument_for(const Dim &loop) {
        return (loop.is_rvar() ? "r" : "v") + last_part(loop.var);
    }

    // Without the outermost, which stands for no loop.
    static Words arguments_for(const std::vector<Dim> &loops) {
        Words arguments(loops.size() - 1);
        std::transform(loops.begin(), loops.end() - 1, arguments.begin(), argument_for);
        return arguments;
    }

    static std::string kind_of(const StageSchedule &stage, const std::string &loop) {
        for (const Dim &dim : stage.dims())
            if (last_part(dim.var) == last_part(loop))
                return dim.is_rvar() ? "r" : "v";
        throw Unsayable();
    }

    template <typename Visit>
    static void each_match(const std::string &text, const char *pattern, const Visit &visit) {
        const std::regex compiled(pattern);
        std::for_each(std::sregex_iterator(text.begin(), text.end(), compiled), std::sregex_iterator(), visit);
    }

    // rfactor rewrites the definitions and leaves no trace in the schedule, so it has to come from the text. Only
    // Li2018 uses it, and splits the RVars just before.
    void describe_rfactors(const std::string &source) {
        const char *pattern = R"(((?: +\.split\(.*\)\n)+);\n(\S+) = (\S+)\.update\((\d+)\)\n +\.rfactor\((.*)\))";
        each_match(source, pattern, [&](const std::smatch &found) {
            std::string func = found[3];
            size_t stage = std::stoul(found[4]) + 1;
            each_match(found[1], R"(\(([^,]+),([^,]+),([^,]+),(\d+),)", [&](const std::smatch &split) {
                say(func, stage, "split",
                    {"r" + split.str(1), "r" + split.str(2), "r" + split.str(3), "n" + split.str(4), "tGuardWithIf"});
            });
            Words pairs;
            each_match(found[5], R"(\{([^{,]+),([^}]+)\})", [&](const std::smatch &pair) {
                pairs.insert(pairs.end(), {"r" + pair.str(1), "v" + pair.str(2)});
            });
            std::string result = func.substr(0, func.find('$')) + "_intm";
            if (directives.funcs.count(result)) // A second would have the same name.
                throw Unsayable();
            say(func, stage, "rfactor", pairs, results[found[2]] = result);
        });
    }

    void describe_split(const std::string &func, size_t stage, const Split &split, const StageSchedule &ours) {
        std::string whole = last_part(split.old_var), outer = last_part(split.outer), inner = last_part(split.inner);
        if (split.split_type == Split::FuseVars) {
            std::string inner_kind = kind_of(ours, inner), outer_kind = kind_of(ours, outer);
            say(func, stage, "fuse",
                {inner_kind + inner, outer_kind + outer, (inner_kind == "r" ? inner_kind : outer_kind) + whole});
            return;
        }
        if (split.split_type != Split::SplitVar || !as_const_int(simplify(split.factor)))
            throw Unsayable();
        std::string kind = kind_of(ours, whole);
        Expr factor = simplify(split.factor);
        say(func, stage, "split",
            {kind + whole, kind + outer, kind + inner, "n" + std::to_string(*as_const_int(factor)),
             "t" + name_in(tails, split.tail)});
    }

    void describe_stage(const std::string &func, size_t stage, const StageSchedule &theirs) {
        static const std::map<std::string, ForType> for_types = {
            {"parallel", ForType::Parallel}, {"unroll", ForType::Unrolled}, {"vectorize", ForType::Vectorized}};
        if (!directives.funcs.count(func) || theirs.allow_race_conditions())
            throw Unsayable();
        const StageSchedule ours = stage_of(directives.funcs[func], stage).schedule();
        for (size_t i = ours.splits().size(); i < theirs.splits().size(); i++)
            describe_split(func, stage, theirs.splits()[i], ours);
        if (theirs.atomic())
            say(func, stage, "atomic");
        if (arguments_for(ours.dims()) != arguments_for(theirs.dims()))
            say(func, stage, "reorder", arguments_for(theirs.dims()));
        for (const Dim &loop : theirs.dims())
            if (loop.for_type != ForType::Serial)
                say(func, stage, name_in(for_types, loop.for_type), {argument_for(loop)});
    }

    void describe_storage(const std::string &func, const Function &theirs) {
        Words order, plain;
        for (size_t i = 0; i < theirs.args().size(); i++) {
            order.push_back("v" + theirs.schedule().storage_dims()[i].var);
            plain.push_back("v" + directives.funcs[func].schedule().storage_dims()[i].var);
        }
        if (order != plain)
            say(func, 0, "reorder_storage", order);
        if (theirs.schedule().memory_type() != MemoryType::Auto)
            say(func, 0, "store_in", {"m" + name_in(memories, theirs.schedule().memory_type())});
    }

    // `verb` is "compute" or "store".
    void say_level(const std::string &func, const std::string &verb, const LoopLevel &level) {
        if (level.is_root() || level.is_inlined()) {
            say(func, 0, verb + (level.is_root() ? "_root" : "_inline"));
            return;
        }
        VarOrRVar loop = level.var();
        say(func, 0, verb + "_at", {"f" + our_name(level.func()), (loop.is_rvar ? "r" : "v") + loop.name()});
    }

    void describe_levels(const std::string &func, const FuncSchedule &theirs) {
        LoopLevel compute = locked(theirs.compute_level()), store = locked(theirs.store_level());
        if (compute != locked(directives.funcs[func].schedule().compute_level()))
            say_level(func, "compute", compute);
        if (!store.is_inlined() && store != compute)
            say_level(func, "store", store);
    }
};

} // namespace hlive
