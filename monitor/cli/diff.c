#include "monitor/analysis/diff/compare_print.h"
#include "monitor/cli/common/analyse.h"
#include "monitor/cli/common/page_output.h"

#include <stdlib.h>

static const hl_option options[] = {
    {"profile", 0, "FILE", "Halide's profile of an untraced run; give it twice, A's and then B's"},
    {"tolerance", 0, "AMOUNT", "Values that differ by no more than this agree (default 0)"},
    {"ignore-repeats", 0, NULL, "Count runs with the very same output once, as for a benchmark's loop"},
    {"any-order", 0, NULL, "Pair runs in any order, even where they come one after another"},
    {"max-regression", 0, "FIGURE=PERCENT", "Fail if B's total of a figure is that much worse; may be repeated"},
    {"all", 0, NULL, "Print every figure of every Func, and not only what changed"},
    {"json", 0, NULL, "Print JSON"},
    {"memory", 0, "SIZE", "The most memory for elements (default: half of the machine's)"},
    {0},
};

typedef struct settings {
    hl_diff_options values;
    uint64_t memory;
    HL_ARRAY(hl_gate) gates;
} settings;

static bool read_settings(settings *s, const hl_args *args, hl_error *error) {
    if (args->operand_count != 2)
        return hl_fail(error, "give two recordings, A and B");
    if (hl_args_get(args, "profile") && (!hl_args_nth(args, "profile", 1) || hl_args_nth(args, "profile", 2)))
        return hl_fail(error, "give --profile twice: A's and then B's");
    for (const char *text; (text = hl_args_nth(args, "max-regression", s->gates.count));) {
        hl_gate gate;
        if (!hl_gate_parse(&gate, text, error))
            return false;
        HL_PUSH(s->gates, gate);
    }
    s->values.ignore_repeats = hl_args_get(args, "ignore-repeats");
    s->values.any_order = hl_args_get(args, "any-order");
    return hl_args_number(args, "tolerance", 0, &s->values.tolerance, error) &&
           hl_args_size(args, "memory", &s->memory, error);
}

static bool read_events(hl_compared *side, hl_input *input, hl_error *error) {
    const hl_stream *stream = &input->source->stream;
    bool ok = true;
    hl_input_feed(input, &side->analysis.model);
    for (const hl_event *event; ok && (event = hl_input_next(input));)
        ok = hl_compared_apply(side, stream, event, error);
    hl_compared_end(side, input->source);
    return hl_input_finish(input, error) && ok;
}

static bool read_side(hl_compared *side, const char *profile_path, hl_digest *digest, hl_error *error) {
    hl_profile profile = {0};
    hl_input input;
    bool ok =
        (!profile_path || hl_profile_load(&profile, profile_path, error)) && hl_input_open(&input, side->label, error);
    if (ok) {
        input.digest = digest;
        ok = read_events(side, &input, error) && hl_load_profile_beside(&profile, &side->analysis, side->label, error);
        hl_input_close(&input);
        if (digest)
            hl_analysis_advise(&side->analysis);
        hl_report_init(&side->report, &side->analysis, &profile);
    }
    hl_profile_fini(&profile);
    return ok;
}

static bool compare(hl_compared sides[2], settings *s, const hl_args *args, hl_page *page) {
    hl_comparison comparison;
    hl_comparison_init(&comparison, sides, s->values);
    bool passed = comparison.verdict == HL_OUTPUTS_AGREE || comparison.only_times;
    for (size_t i = 0; i < s->gates.count; i++) {
        hl_gate_check(&s->gates.items[i], &comparison);
        passed &= s->gates.items[i].passed;
    }
    if (hl_args_get(args, "json"))
        hl_comparison_print_json(&comparison, s->gates.items, s->gates.count, stdout);
    else
        hl_comparison_print(&comparison, s->gates.items, s->gates.count, hl_args_get(args, "all"), stdout);
    hl_page_of_diff(page, &comparison, s->gates.items, s->gates.count);
    hl_comparison_fini(&comparison);
    return passed;
}

static int diff(const hl_args *args, hl_page *page, hl_error *error) {
    settings s = {.memory = hl_default_budget()};
    int status = HL_EXIT_USAGE;
    if (read_settings(&s, args, error)) {
        hl_compared sides[2];
        bool ok = true;
        for (size_t i = 0; i < 2; i++) {
            hl_compared_init(&sides[i], args->operands[i], s.memory);
            ok = ok && read_side(&sides[i], hl_args_nth(args, "profile", i), hl_page_add_digest(page, s.memory), error);
        }
        status = ok && compare(sides, &s, args, page) ? HL_EXIT_OK : HL_EXIT_FAILED;
        for (size_t i = 0; i < 2; i++)
            hl_compared_fini(&sides[i]);
    }
    free(s.gates.items);
    return status;
}

static int run(const hl_args *args, hl_error *error) {
    return hl_run_for_page(diff, args, false, error);
}

const hl_command hl_cmd_diff = {
    .name = "diff",
    .summary = "Compare two recordings' time, figures and outputs",
    .usage = "A B [--profile FILE --profile FILE] [--tolerance AMOUNT] [--max-regression FIGURE=PERCENT] [--json]",
    .details = "Exits 0 if the outputs agree and no gate fails, else 1. Each run is compared with its partner: in\n"
               "order, or in any order if the runs are concurrent. It names the first run that differs, and the\n"
               "first Func in that. Times come from 'hlive profile -o', 'hlive record --measure' or 'hlive gen -o';\n"
               "a difference that the runs' own spread could explain is called within the noise. Two untraced\n"
               "recordings have no outputs, so only a gate can fail them.",
    .examples = "hlive diff root.hlive tiled.hlive -o tiled.html\n"
                "hlive diff old.hlive new.hlive --tolerance 1e-5 --max-regression stores=5",
    .options = {options, hl_page_options},
    .run = run,
};
