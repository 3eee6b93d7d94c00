/* The figures' names, units and groups. */
#include "monitor/analysis/report/report.h"

#include <math.h>

const hl_figure_info hl_figure_infos[HL_FIGURE_COUNT] = {
    [HL_FIGURE_STORES] = {"stores", "Stores", HL_UNIT_COUNT, "Values stored"},
    [HL_FIGURE_LOADS] = {"loads", "Loads", HL_UNIT_COUNT, "Values loaded from it"},
    [HL_FIGURE_ELEMENTS] = {"elements_stored", "Elements", HL_UNIT_COUNT, "Distinct elements stored, summed over runs"},
    [HL_FIGURE_WORK_SHARE] = {"work_share", "Work", HL_UNIT_SHARE,
                              "Its stores and the loads made for them, as a share of all Funcs'"},
    [HL_FIGURE_RECOMPUTE] = {"recompute_ratio", "Recompute", HL_UNIT_RATIO,
                             "How many times the average element is computed in a run"},
    [HL_FIGURE_LOADS_PER_STORE] = {"loads_per_store", "Loads/store", HL_UNIT_RATIO,
                                   "Loads made for each store. Funcs inlined into it raise this"},
    [HL_FIGURE_NEVER_LOADED] = {"elements_never_loaded", "Never read", HL_UNIT_COUNT,
                                "Elements computed and not loaded in that run. The program reads an output"},
    [HL_FIGURE_REDUNDANT] = {"redundant_stores", "Redundant", HL_UNIT_COUNT,
                             "Stores of the value that is there already, with no load between, in one run"},
    [HL_FIGURE_SCALAR_SHARE] = {"scalar_share", "Scalar", HL_UNIT_SHARE, "Its values loaded or stored one at a time"},
    [HL_FIGURE_VECTOR_SHARE] = {"vector_share", "Vector", HL_UNIT_SHARE, "Its values loaded or stored in vectors"},
    [HL_FIGURE_NAN] = {"nan_stores", "NaN", HL_UNIT_COUNT, "Stores of NaN"},
    [HL_FIGURE_INF] = {"inf_stores", "Inf", HL_UNIT_COUNT, "Stores of an infinity"},
    [HL_FIGURE_BYTES_IN_USE] = {"bytes_in_use", "In use", HL_UNIT_BYTES,
                                "The most bytes at once that were stored and still to be read"},
    [HL_FIGURE_MEDIAN_REUSE] =
        {"median_reuse_bytes", "Median reuse", HL_UNIT_BYTES,
         "Half of its loads of an element that was touched before come within so many distinct bytes of that"},
    [HL_FIGURE_L1_SHARE] = {"l1_share", "In L1", HL_UNIT_SHARE, "Loads whose reuse distance fits the first cache"},
    [HL_FIGURE_L2_SHARE] = {"l2_share", "In L2", HL_UNIT_SHARE, "Loads whose reuse distance needs the second cache"},
    [HL_FIGURE_L3_SHARE] = {"l3_share", "In L3", HL_UNIT_SHARE, "Loads whose reuse distance needs the third cache"},
    [HL_FIGURE_MEMORY_SHARE] = {"memory_share", "Beyond", HL_UNIT_SHARE, "Loads whose reuse distance fits no cache"},
    [HL_FIGURE_FIRST_TOUCH_SHARE] = {"first_touch_share", "First", HL_UNIT_SHARE,
                                     "Loads of an element that the run had not touched, which no schedule saves"},
    [HL_FIGURE_TASKS] = {"tasks", "Tasks", HL_UNIT_COUNT, "Finished parallel tasks that computed some of it"},
    [HL_FIGURE_THREADS] = {"threads", "Threads", HL_UNIT_COUNT, "Threads that accessed it in a parallel task"},
    [HL_FIGURE_IMBALANCE] =
        {"imbalance", "Imbalance", HL_UNIT_RATIO,
         "A loop's largest task over its average one or, if that is more, its busiest thread over the average"},
    [HL_FIGURE_IDLE_SHARE] = {"idle_share", "Idle", HL_UNIT_SHARE,
                              "The share of the threads' time in its parallel loops that they have no task"},
    [HL_FIGURE_SERIAL_SHARE] = {"serial_share", "Serial", HL_UNIT_SHARE,
                                "Its events outside parallel loops of more than one task"},
    [HL_FIGURE_TIME] = {"time_ns", "Time", HL_UNIT_TIME, "Its own time in an untraced run, from the profile"},
    [HL_FIGURE_TIME_SHARE] = {"time_share", "Share", HL_UNIT_SHARE, "That time as a share of the run's"},
    [HL_FIGURE_ALLOCATIONS] = {"allocations", "Allocations", HL_UNIT_COUNT, "Heap allocations a run, from the profile"},
    [HL_FIGURE_ALLOCATED] = {"allocated_bytes", "Allocated", HL_UNIT_BYTES, "The sum of those allocations"},
};

const hl_figure_group hl_figure_groups[HL_FIGURE_GROUPS] = {
    {"Measured", 4, {HL_FIGURE_TIME, HL_FIGURE_TIME_SHARE, HL_FIGURE_ALLOCATIONS, HL_FIGURE_ALLOCATED}},
    {"Work",
     8,
     {HL_FIGURE_WORK_SHARE, HL_FIGURE_STORES, HL_FIGURE_LOADS, HL_FIGURE_RECOMPUTE, HL_FIGURE_LOADS_PER_STORE,
      HL_FIGURE_NEVER_LOADED, HL_FIGURE_REDUNDANT, HL_FIGURE_VECTOR_SHARE}},
    {"Locality",
     7,
     {HL_FIGURE_BYTES_IN_USE, HL_FIGURE_MEDIAN_REUSE, HL_FIGURE_L1_SHARE, HL_FIGURE_L2_SHARE, HL_FIGURE_L3_SHARE,
      HL_FIGURE_MEMORY_SHARE, HL_FIGURE_FIRST_TOUCH_SHARE}},
    {"Parallelism",
     5,
     {HL_FIGURE_TASKS, HL_FIGURE_THREADS, HL_FIGURE_IMBALANCE, HL_FIGURE_SERIAL_SHARE, HL_FIGURE_IDLE_SHARE}},
};

hl_short_text hl_figure_text(hl_figure figure, double value) {
    hl_short_text result = {"-"};
    if (isnan(value))
        return result;
    switch (hl_figure_infos[figure].unit) {
    case HL_UNIT_COUNT:
        return hl_count_text((uint64_t)llround(value));
    case HL_UNIT_BYTES:
        return hl_bytes_text(value);
    case HL_UNIT_TIME:
        return hl_duration_text(value);
    case HL_UNIT_RATIO:
        snprintf(result.text, sizeof result.text, "%.*f", value < 10 ? 2 : 1, value);
        break;
    case HL_UNIT_SHARE:
        return hl_share_text(value);
    }
    return result;
}
