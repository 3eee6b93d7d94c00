// Takes a pipeline back to Halide's default schedule, from which an autoscheduler starts. Halide has no call for that.
// Bounds and memoize stay, since a program may rely on them, and so does what rfactor has rewritten.
#pragma once

#include "hlive-trial-apply.hpp"

namespace hlive {

// A level answers questions only once it is locked.
inline LoopLevel locked(LoopLevel level) {
    return level.lock();
}

// Stage 0 is the pure definition.
inline Definition &stage_of(Function &func, size_t stage) {
    return stage ? func.update(int(stage) - 1) : func.definition();
}

// The loops as Halide orders them for a new definition: its RVars, then its pure Vars.
inline std::vector<Dim> default_loops(const Function &func, const Definition &definition) {
    std::vector<Dim> loops;
    auto add = [&](const std::string &var, DimType type) {
        loops.push_back({var, ForType::Serial, DeviceAPI::None, type});
    };
    for (const ReductionVariable &rvar : definition.schedule().rvars())
        add(rvar.var,
            can_parallelize_rvar(rvar.var, func.name(), definition) ? DimType::PureRVar : DimType::ImpureRVar);
    for (size_t i = 0; i < func.args().size(); i++) {
        const auto *var = definition.args()[i].as<Variable>();
        if (var && var->name == func.args()[i] && !var->param.defined() && !var->reduction_domain.defined())
            add(var->name, DimType::PureVar);
    }
    add(Var::outermost().name(), DimType::PureVar);
    return loops;
}

// Each of these returns whether it has undone anything but a compute level, which a later directive can undo too.

inline bool clear_stage(const Function &func, Definition &definition) {
    const StageSchedule old = definition.schedule();
    StageSchedule plain;
    plain.rvars() = old.rvars();
    plain.dims() = default_loops(func, definition);
    auto is_same = [](const Dim &a, const Dim &b) { return a.var == b.var && a.for_type == b.for_type; };
    bool was_plain =
        std::equal(old.dims().begin(), old.dims().end(), plain.dims().begin(), plain.dims().end(), is_same) &&
        old.splits().empty() && old.prefetches().empty() && !old.atomic() &&
        locked(old.fuse_level().level).is_inlined() && definition.specializations().empty();
    definition.schedule() = plain;
    definition.specializations().clear();
    return !was_plain;
}

inline bool has_plain_storage(const Function &func) {
    const FuncSchedule &schedule = func.schedule();
    for (size_t i = 0; i < func.args().size(); i++) {
        const StorageDim &dim = schedule.storage_dims()[i];
        if (dim.var != func.args()[i] || dim.alignment.defined() || dim.bound.defined() || dim.fold_factor.defined())
            return false;
    }
#if HALIDE_VERSION_MAJOR >= 17
    if (!locked(schedule.hoist_storage_level()).is_inlined())
        return false;
#endif
    return locked(schedule.store_level()).is_inlined() && schedule.memory_type() == MemoryType::Auto &&
           schedule.wrappers().empty() && !schedule.async();
}

inline bool clear_func(Function &func) {
    bool was_scheduled = !has_plain_storage(func);
    FuncSchedule plain;
    plain.bounds() = func.schedule().bounds();
    plain.memoized() = func.schedule().memoized();
    plain.memoize_eviction_key() = func.schedule().memoize_eviction_key();
    for (const std::string &var : func.args())
        plain.storage_dims().push_back({var});
    /* An extern stage cannot be inlined, and may count on its buffer's layout. */
    if (func.has_extern_definition())
        plain.storage_dims() = func.schedule().storage_dims();
    if (func.has_extern_definition() || plain.memoized())
        plain.compute_level() = LoopLevel::root();
    func.schedule() = plain;
    for (size_t stage = 0; !func.has_extern_definition() && stage <= func.updates().size(); stage++)
        was_scheduled |= clear_stage(func, stage_of(func, stage));
    return was_scheduled;
}

inline bool clear_schedule(const std::vector<Function> &outputs) {
    bool was_scheduled = false;
    for (auto &[name, func] : build_environment(outputs))
        was_scheduled |= clear_func(func);
    return was_scheduled;
}

} // namespace hlive
