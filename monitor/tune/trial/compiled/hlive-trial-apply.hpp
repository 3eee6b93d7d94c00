// Applies directives, in the form of hl_fix_lines (monitor/pipeline/schedule/print.h), to a pipeline's Funcs.
#pragma once

#include "Halide.h"

#include <sstream>
#include <stdexcept>

namespace hlive {

using namespace Halide;
using namespace Halide::Internal;
using Words = std::vector<std::string>;

inline const std::map<std::string, TailStrategy> tails = {{"Auto", TailStrategy::Auto},
                                                          {"GuardWithIf", TailStrategy::GuardWithIf},
                                                          {"RoundUp", TailStrategy::RoundUp},
                                                          {"ShiftInwards", TailStrategy::ShiftInwards}};
inline const std::map<std::string, MemoryType> memories = {{"Auto", MemoryType::Auto},
                                                           {"Heap", MemoryType::Heap},
                                                           {"Register", MemoryType::Register},
                                                           {"Stack", MemoryType::Stack}};

inline Words words_of(const std::string &text, char separator) {
    Words words;
    std::istringstream rest(text);
    for (std::string word; std::getline(rest, word, separator);)
        words.push_back(word);
    return words;
}

inline std::string escaped(const std::string &name) {
    return replace_all(replace_all(replace_all(name, "%", "%25"), "\t", "%09"), "\n", "%0a");
}

inline std::string unescaped(const std::string &field) {
    return replace_all(replace_all(replace_all(field, "%09", "\t"), "%0a", "\n"), "%25", "%");
}

template <typename Value>
const Value &look_up(const std::map<std::string, Value> &table, const std::string &name, const char *what) {
    auto found = table.find(name);
    if (found == table.end())
        throw std::runtime_error(std::string("there is no ") + what + " '" + name + "'");
    return found->second;
}

class Directives {
  public:
    explicit Directives(const std::vector<Function> &outputs) : funcs(build_environment(outputs)) {
    }

    // By Halide's names, and by the results of the directives so far.
    std::map<std::string, Function> funcs;

    void apply(const Words &fields) {
        if (fields.size() < FIRST_ARGUMENT)
            throw std::runtime_error("a directive needs a Func, a stage, a method and a result");
        method = fields[2];
        arguments.assign(fields.begin() + FIRST_ARGUMENT, fields.end());
        Func func(look_up(funcs, fields[0], "Func"));
        int index = std::stoi(fields[1]);
        if (index < 0 || index > func.num_update_definitions())
            throw std::runtime_error(fields[0] + " has no stage " + fields[1]);
        if (method == "in")
            funcs[fields[3]] = (arguments.empty() ? func.in() : func.in(func_at(0))).function();
        else if (method == "rfactor")
            funcs[fields[3]] = rfactor(func.update(index - 1)).function();
        else if (!apply_level(func) && !apply_storage(func) && !apply_loops(index ? func.update(index - 1) : func))
            throw std::runtime_error("there is no directive '" + method + "'");
    }

    void apply_lines(const std::string &lines) {
        for (const std::string &line : words_of(lines, '\n')) {
            Words fields = words_of(line, '\t');
            std::transform(fields.begin(), fields.end(), fields.begin(), unescaped);
            if (!fields.empty())
                apply(fields);
        }
    }

  private:
    enum { FIRST_ARGUMENT = 4 };
    std::string method;
    Words arguments;

    // Without the letter for its kind, which must be one of `kinds`.
    std::string argument(size_t index, const char *kinds) const {
        if (index >= arguments.size() || arguments[index].find_first_of(kinds) != 0)
            throw std::runtime_error(method + " has a missing or wrong argument " + std::to_string(index + 1));
        return arguments[index].substr(1);
    }
    Var var_at(size_t index) const {
        return Var(argument(index, "v"));
    }
    VarOrRVar loop_at(size_t index) const {
        std::string name = argument(index, "vr");
        return {name, arguments[index][0] == 'r'};
    }
    int number_at(size_t index) const {
        return std::stoi(argument(index, "n"));
    }
    Func func_at(size_t index) const {
        return Func(look_up(funcs, argument(index, "f"), "Func"));
    }
    template <typename Item>
    std::vector<Item> all(Item (Directives::*item_at)(size_t) const) const {
        std::vector<Item> items;
        items.reserve(arguments.size());
        for (size_t i = 0; i < arguments.size(); i++)
            items.push_back((this->*item_at)(i));
        return items;
    }

    Func rfactor(Stage stage) const {
        std::vector<std::pair<RVar, Var>> preserved;
        for (size_t i = 0; i < arguments.size(); i += 2)
            preserved.emplace_back(RVar(argument(i, "r")), var_at(i + 1));
        return stage.rfactor(preserved);
    }

    bool apply_level(Func &func) const {
        if (method == "compute_root")
            func.compute_root();
        else if (method == "compute_inline")
            func.compute_inline();
        else if (method == "compute_at")
            func.compute_at(LoopLevel(func_at(0), loop_at(1)));
        else if (method == "store_root")
            func.store_root();
        else if (method == "store_at")
            func.store_at(LoopLevel(func_at(0), loop_at(1)));
        else
            return false;
        return true;
    }

    bool apply_storage(Func &func) const {
        if (method == "store_in")
            func.store_in(look_up(memories, argument(0, "m"), "memory type"));
        else if (method == "reorder_storage")
            func.reorder_storage(all(&Directives::var_at));
        else if (method == "bound")
            func.bound(var_at(0), number_at(1), number_at(2));
        else if (method == "bound_extent")
            func.bound_extent(var_at(0), number_at(1));
        else if (method == "align_bounds")
            func.align_bounds(var_at(0), number_at(1), arguments.size() > 2 ? number_at(2) : 0);
        else if (method == "align_storage")
            func.align_storage(var_at(0), number_at(1));
        else if (method == "fold_storage")
            func.fold_storage(var_at(0), number_at(1));
        else
            return false;
        return true;
    }

    bool apply_loops(Stage stage) const {
        if (method == "split")
            stage.split(loop_at(0), loop_at(1), loop_at(2), number_at(3),
                        look_up(tails, arguments.size() > 4 ? argument(4, "t") : "Auto", "tail strategy"));
        else if (method == "fuse")
            stage.fuse(loop_at(0), loop_at(1), loop_at(2));
        else if (method == "reorder")
            stage.reorder(all(&Directives::loop_at));
        else if (method == "vectorize")
            stage.vectorize(loop_at(0));
        else if (method == "unroll")
            stage.unroll(loop_at(0));
        else if (method == "parallel")
            stage.parallel(loop_at(0));
        else if (method == "serial")
            stage.serial(loop_at(0));
        else if (method == "atomic")
            stage.atomic();
        else
            return false;
        return true;
    }
};

} // namespace hlive
