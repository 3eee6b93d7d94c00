#include "monitor/analysis/diff/lineup.h"

#include "monitor/analysis/report/profile_beside.h"
#include "monitor/source/file.h"

#include <stdlib.h>

enum { EVENTS_BETWEEN_UPDATES = 1 << 10 };

void hl_lineup_init(hl_lineup *lineup, const char *const *paths, const char *const *labels, size_t count,
                    uint64_t memory) {
    *lineup = (hl_lineup){.sides = hl_alloc(count, sizeof *lineup->sides), .count = count};
    for (size_t i = 0; i < count; i++) {
        lineup->sides[i].path = paths[i];
        hl_compared_init(&lineup->sides[i].recording, labels[i], memory ? memory : hl_default_budget());
    }
}

static bool read_events(hl_lineup *lineup, size_t index, hl_source *source, hl_store_log *stores, hl_error *error) {
    hl_compared *recording = &lineup->sides[index].recording;
    source->groups_until = UINT64_MAX;
    source->wanted_values = hl_model_wanted_values(&recording->analysis.model);
    for (uint64_t events = 0;; events++) {
        const hl_event *event;
        hl_next next = source->next(source, &event, error);
        if (next != HL_NEXT_EVENT)
            return next == HL_NEXT_END;
        if (!hl_compared_apply(recording, &source->stream, event, error))
            return hl_fail_within(error, "%s", recording->label);
        hl_store_log_put(stores, &recording->analysis.model, &source->stream, event);
        if (events % EVENTS_BETWEEN_UPDATES)
            continue;
        double part = source->bytes_total ? (double)source->bytes_read / (double)source->bytes_total : 0;
        lineup->read = ((double)index + HL_MIN(part, 1)) / (double)lineup->count;
        if (lineup->stop)
            return hl_fail(error, "the comparison was stopped");
    }
}

static bool read_side(hl_lineup *lineup, size_t index, hl_error *error) {
    hl_lined_side *side = &lineup->sides[index];
    hl_compared *recording = &side->recording;
    hl_source *source = hl_file_open(side->path, false, error);
    if (!source)
        return false;
    hl_store_log stores = {0};
    hl_profile profile = {0};
    bool ok = read_events(lineup, index, source, &stores, error);
    hl_compared_end(recording, source);
    side->packets = source->stream.packets;
    source->close(source);
    ok = ok && (side->packets || hl_fail(error, "%s holds no packets", recording->label)) &&
         hl_load_profile_beside(&profile, &recording->analysis, side->path, error);
    hl_report_init(&recording->report, &recording->analysis, &profile);
    side->progress = hl_store_log_finish(&stores, &recording->report);
    hl_profile_fini(&profile);
    return ok;
}

/* A comparison wants its two sides in an array, so it gets copies that share all with the originals. Of those it
 * changes only the logs' buffers. */
static void compare_with_first(hl_lined_side *first, hl_lined_side *side, hl_diff_options options) {
    side->pair = hl_alloc(2, sizeof *side->pair);
    side->pair[0] = first->recording;
    side->pair[1] = side->recording;
    hl_comparison_init(&side->comparison, side->pair, options);
    first->recording.log = side->pair[0].log;
    side->recording.log = side->pair[1].log;
    hl_nest_diff_init(&side->nest, &first->recording, &side->recording);
}

bool hl_lineup_read(hl_lineup *lineup, hl_diff_options options, hl_error *error) {
    lineup->timed = true;
    for (size_t i = 0; i < lineup->count; i++) {
        if (!read_side(lineup, i, error))
            return false;
        lineup->timed &= lineup->sides[i].recording.report.measured.time > 0;
        if (i > 0)
            compare_with_first(&lineup->sides[0], &lineup->sides[i], options);
    }
    hl_lineup_match_funcs(lineup);
    lineup->funcs_timed = lineup->timed;
    for (size_t i = 0; i < lineup->count; i++)
        lineup->funcs_timed &= lineup->sides[i].has_func_times;
    return true;
}

void hl_lineup_fini(hl_lineup *lineup) {
    for (hl_lined_side *side = lineup->sides; side < lineup->sides + lineup->count; side++) {
        hl_comparison_fini(&side->comparison);
        hl_nest_diff_fini(&side->nest);
        hl_map_fini(&side->by_name);
        free(side->pair);
        free(side->funcs);
        free(side->progress.items);
        hl_compared_fini(&side->recording);
    }
    free(lineup->sides);
}
