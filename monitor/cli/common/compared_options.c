#include "monitor/cli/common/compared_options.h"

const hl_option hl_compared_option_list[] = {
    {"by", 0, "output|time|packets",
     "What several recordings' one cursor keeps equal (default: time if any is untraced)"},
    {"tolerance", 0, "AMOUNT", "Their values agree if they differ by no more than this (default 0)"},
    {0},
};

static bool add(hl_compare_options *compared, const char *path, hl_error *error) {
    if (compared->count == HL_MAX_COMPARED)
        return hl_fail(error, "at most %d recordings can be shown side by side", HL_MAX_COMPARED);
    compared->paths[compared->count++] = path;
    return true;
}

bool hl_compared_options_parse(hl_window_options *options, const hl_args *args, size_t operands, const char **only,
                               hl_error *error) {
    static const char *const syncs[] = {"output", "time", "packets", NULL};
    static const char *const for_one[] = {"stmt", "profile", "break", "panel"};
    hl_compare_options compared = {0};
    if (hl_args_get(args, "trace"))
        compared.paths[compared.count++] = hl_args_get(args, "trace");
    for (size_t i = 0; i < operands; i++)
        if (!add(&compared, args->operands[i], error))
            return false;
    *only = compared.count == 1 ? compared.paths[0] : NULL;
    if (compared.count < 2)
        return (!hl_args_get(args, "by") && !hl_args_get(args, "tolerance")) ||
               hl_fail(error, "--by and --tolerance are for two or more recordings");
    for (size_t i = 0; i < HL_COUNT(for_one); i++)
        if (hl_args_get(args, for_one[i]))
            return hl_fail(error, "--%s is for one recording, not for several side by side", for_one[i]);
    int sync = HL_SYNC_AUTO;
    if (!hl_args_choice(args, "by", syncs, &sync, error) ||
        !hl_args_number(args, "tolerance", 0, &compared.tolerance, error))
        return false;
    compared.sync = (hl_sync)sync;
    options->compared = compared;
    return true;
}
