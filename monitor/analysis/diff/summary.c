/* A comparison's verdict in words. */
#include "monitor/analysis/diff/compare.h"
#include "monitor/text/coords.h"
#include "proto/trace/value.h"

#include <inttypes.h>
#include <stdlib.h>

static void HL_PRINTF(2, 3) say(hl_bytes *out, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = hl_vformat(format, args);
    va_end(args);
    hl_bytes_add(out, text, strlen(text));
    free(text);
}

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static bool has_several_runs(const hl_comparison *comparison) {
    return comparison->sides[0].log.runs.count > 1 || comparison->sides[1].log.runs.count > 1;
}

static void say_first_func(hl_bytes *out, const hl_comparison *comparison) {
    const hl_difference *d = &comparison->first.difference;
    const hl_row *row = comparison->first.func.rows[0];
    hl_value_string values[2] = {{"not computed"}, {"not computed"}};
    for (int side = 0; side < 2; side++) {
        if (d->present[side])
            values[side] = hl_value_text(d->values[side].type, d->values[side].bits);
        else if (comparison->sides[side].analysis.partial)
            values[side] = (hl_value_string){"filtered out or absent"};
    }
    say(out, " The first Func that does is %s, in %s element%s: %s(%s)", row->name, hl_count_text(d->count).text,
        plural(d->count), row->name, hl_coords_text(d->coords, d->dims).text);
    if (hl_compared_func(&comparison->sides[0], row)->parts.count > 1)
        say(out, "[%" PRId32 "]", d->value_index);
    say(out, " is %s in A and %s in B.", values[0].text, values[1].text);
}

static void say_differing_pair(hl_bytes *out, const hl_comparison *comparison) {
    const hl_mismatch *first = &comparison->first;
    const hl_match *match = &first->match;
    size_t pairs = HL_MIN(match->results[0], match->results[1]);
    say(out, "The outputs differ");
    if (pairs > 1)
        say(out, " in %s%s of %s %s of %s, first", match->more_may_differ ? "at least " : "",
            hl_count_text(match->differing).text, hl_count_text(pairs).text, match->tiled ? "results" : "runs",
            hl_pair_name(&first->output));
    if (has_several_runs(comparison))
        say(out, " in run %" PRIu64 " of A and run %" PRIu64 " of B", first->runs[0], first->runs[1]);
    say(out, ".");
    if (first->finished[0] && first->finished[1])
        say_first_func(out, comparison);
    else
        say(out, " That run finishes in %c, and fails or is stopped in %c.", "BA"[first->finished[0]],
            "AB"[first->finished[0]]);
    if (match->only_in_order)
        say(out,
            " The runs give the same outputs, but in another order. If that is chance, as in a pool of workers, give "
            "--any-order.");
}

static void say_single(hl_bytes *out, const hl_comparison *comparison) {
    const hl_mismatch *first = &comparison->first;
    int side = !first->runs[0];
    const char *name = first->output.rows[side]->name;
    if (!first->match.runs[!side])
        say(out, "The outputs differ: %c has no output like %s, which run %" PRIu64 " of %c computes.", "BA"[side],
            name, first -> runs[side], "AB"[side]);
    else
        say(out,
            "The outputs differ: run %" PRIu64 " of %c, of %s, has no partner in %c. The runs that have one agree.",
            first->runs[side], "AB"[side], name, "BA"[side]);
}

static void say_agreement(hl_bytes *out, const hl_comparison *comparison) {
    bool filtered = comparison->sides[0].analysis.partial || comparison->sides[1].analysis.partial;
    say(out, "The outputs agree in %s %s elements%s%s%s", filtered ? "the" : "all",
        hl_count_text(comparison->elements).text, filtered ? " that the filter let through" : "",
        has_several_runs(comparison) ? ", run by run" : "",
        comparison->options.tolerance > 0 ? ", within the tolerance" : "");
    if (!comparison->shuffled)
        say(out, ".");
    else if (comparison->options.any_order)
        say(out, ", but only in another order, which --any-order allows.");
    else
        say(out, ", but only in another order. The runs are concurrent, so that is taken for chance; a program that "
                 "swapped their results would look the same.");
}

static void say_numbers_of_runs(hl_bytes *out, const hl_comparison *comparison) {
    const hl_match *match = &comparison->uneven_match;
    size_t totals[] = {comparison->sides[0].log.runs.count, comparison->sides[1].log.runs.count};
    if (!comparison->uneven_output) {
        if (totals[0] != totals[1])
            say(out, " The numbers of runs differ: %s in A and %s in B, with extern stages and all pipelines counted.",
                hl_count_text(totals[0]).text, hl_count_text(totals[1]).text);
        return;
    }
    say(out, " The numbers of runs differ: %s has %s in A and %s in B.", comparison->uneven_output,
        hl_count_text(match->runs[0]).text, hl_count_text(match->runs[1]).text);
    if (match->tiled)
        say(out, " Runs that are tiles of one result were put together.");
    if (comparison->options.ignore_repeats)
        say(out, " Repeated results count once.");
    else if (!match->differing && match->results[0] != match->results[1])
        say(out, " If the rest only repeat those, as in a benchmark, give --ignore-repeats.");
}

char *hl_comparison_summary(const hl_comparison *comparison) {
    hl_bytes out = {0};
    if (comparison->verdict == HL_OUTPUTS_AGREE)
        say_agreement(&out, comparison);
    else if (comparison->first.match.differing)
        say_differing_pair(&out, comparison);
    else
        say_single(&out, comparison);
    say_numbers_of_runs(&out, comparison);
    if (comparison->first_failed)
        say(&out, " Runs that fail or are stopped in both are not compared; the first is run %" PRIu64 " of A.",
            comparison->first_failed);
    hl_bytes_byte(&out, 0);
    return (char *)out.items;
}
