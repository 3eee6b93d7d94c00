/* Making a plan's choices, and their alternatives. */
#include "monitor/tune/plan/planner.h"

static int value_in(const hl_settings *settings, int func, hl_choice choice) {
    for (size_t i = settings->count; i--;)
        if (settings->items[i].func == func && settings->items[i].choice == choice)
            return settings->items[i].value;
    return 0;
}

int hl_plan_wanted(const hl_planner *planner, int func, hl_choice choice) {
    return value_in(planner->wanted, func, choice);
}

int hl_plan_choose(hl_planner *planner, int func, hl_choice choice, int64_t usual) {
    int value = hl_plan_wanted(planner, func, choice);
    if (!value)
        value = (int)HL_MIN(HL_MAX(usual, 1), HL_WHOLE);
    if (!value_in(&planner->plan->made, func, choice))
        HL_PUSH(planner->plan->made, (hl_setting){func, choice, value});
    return value;
}

bool hl_plan_choose_whether(hl_planner *planner, int func, hl_choice choice, bool usual) {
    return hl_plan_choose(planner, func, choice, usual ? HL_YES : HL_NO) == HL_YES;
}

/* Copies those of `all` that are from `least` to `most`, and are not the setting's own. */
static int others(hl_setting setting, const int *all, size_t count, int least, int most, int *values) {
    int found = 0;
    for (size_t i = 0; i < count && found < HL_MAX_ALTERNATIVES; i++)
        if (all[i] != setting.value && all[i] >= least && all[i] <= most)
            values[found++] = all[i];
    return found;
}

#define OTHERS(least, most, ...)                                                                                       \
    others(setting, (int[]){__VA_ARGS__}, HL_COUNT(((int[]){__VA_ARGS__})), least, most, values)

int hl_setting_alternatives(hl_setting setting, int values[HL_MAX_ALTERNATIVES]) {
    int value = setting.value;
    switch (setting.choice) {
    case HL_CHOICE_PLACEMENT:
        if (setting.func == HL_ALL_FUNCS)
            return OTHERS(HL_AT_ROW, HL_AT_ROOT, HL_AT_ROW, HL_AT_TILE, HL_AT_ROOT);
        return OTHERS(HL_AT_INLINE, HL_AT_ROOT, HL_AT_INLINE, HL_AT_ROW, HL_AT_TILE, HL_AT_VECTOR, HL_AT_ROOT);
    case HL_CHOICE_BLOCK:
        return OTHERS(1, 16, value + (value + 1) / 2, value / 2, value < 3 ? 4 : value * 2, value < 4 ? 0 : value + 1);
    case HL_CHOICE_LANES:
        return OTHERS(4, 256, value * 2, value / 2);
    case HL_CHOICE_ROWS:
        return value == HL_WHOLE ? OTHERS(1, HL_WHOLE, 128, 32) : OTHERS(1, HL_WHOLE, value * 2, value / 2, value * 4);
    case HL_CHOICE_COLUMNS:
        return value == HL_WHOLE ? OTHERS(1, HL_WHOLE, 512, 128) : OTHERS(8, HL_WHOLE, value * 2, value / 2, HL_WHOLE);
    case HL_CHOICE_UNROLL:
        return OTHERS(1, HL_WHOLE, value == 1 ? 4 : 1);
    case HL_CHOICE_INLINING:
        return OTHERS(10, 2000, value * 2, value / 2, value * 5);
    case HL_CHOICE_LANE_SCALE:
        return OTHERS(25, 400, value * 2, value / 2);
    default:
        return OTHERS(HL_NO, HL_YES, HL_NO, HL_YES);
    }
}
