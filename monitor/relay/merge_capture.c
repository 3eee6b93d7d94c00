/* Passes requests for captured runs to the processes, and tells of those that came to nothing. */
#include "monitor/relay/merge_parts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DECLINED_BYTES = 2 * HL_NOTE_BYTES };

void hl_merge_decline(hl_merge *merge, const char *sentence) {
    /* The newest is last, even if it was said before, and the oldest make room. */
    char *lines = hl_strdup(""), *rest = merge->declined;
    bool is_full = false;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        if (rest && strlen(rest) > MAX_DECLINED_BYTES)
            is_full = true;
        else if (strcmp(line, sentence) != 0)
            hl_append(&lines, "%s%s\n", is_full && !*lines ? "(and more before these)\n" : "", line);
    }
    hl_append(&lines, "%s", sentence);
    free(merge->declined);
    merge->declined = lines;
    hl_merge_note(merge, 0, HL_NOTE_DECLINED, lines);
}

static bool add_request(hl_segment *segment, uint32_t run) {
    for (size_t i = 0; i < HL_MAX_CAPTURES; i++)
        if (segment->captures[i] == run)
            return true;
    for (size_t i = 0; i < HL_MAX_CAPTURES; i++)
        if (atomic_compare_exchange_strong(&segment->captures[i], &(uint32_t){0}, run))
            return true;
    return false;
}

void hl_merge_capture(hl_merge *merge, const hl_capture *capture) {
    if (!merge->finishing)
        hl_merge_adopt_newcomers(merge);
    if (!(merge->options.wants & HL_WANT_PROBES)) {
        hl_merge_decline(merge, "no run was captured, since all are traced already; start with '--trace none'");
        return;
    }
    if (merge->finishing || !merge->members.count) {
        hl_merge_decline(merge, "no run was captured, since no process with Halide in it was running");
        return;
    }
    bool fits = true;
    for (size_t i = 0; i < merge->members.count; i++) {
        hl_segment *segment = merge->members.items[i]->segment;
        segment->capture_level = (uint8_t)capture->level;
        for (size_t k = 0; k < capture->count; k++)
            fits &= add_request(segment, capture->runs[k]);
    }
    if (!fits)
        hl_merge_decline(merge, "a run was not captured, since too many others were still to be");
}

bool hl_merge_is_capturing(const hl_merge *merge) {
    for (size_t i = 0; i < merge->members.count; i++)
        for (size_t k = 0; k < HL_MAX_CAPTURES; k++)
            if (merge->members.items[i]->segment->captures[k])
                return true;
    return false;
}

void hl_member_forget_captures(const hl_member *member) {
    for (size_t i = 0; i < HL_MAX_CAPTURES; i++)
        member->segment->captures[i] = 0;
    member->segment->runs = 0;
}

void hl_merge_tell_missed_captures(hl_merge *merge, const hl_member *member) {
    uint32_t runs = member->segment->runs;
    merge->saw_runs |= runs != 0;
    for (size_t i = 0; i < HL_MAX_CAPTURES; i++) {
        uint32_t left = member->segment->captures[i];
        /* A launcher or an idle worker has nothing to answer for, if another process may have run the pipelines. */
        if (!left || left == HL_CAPTURE_RUNNING || (!runs && (merge->saw_runs || merge->members.count > 1)))
            continue;
        char *text = runs ? hl_format("run %" PRIu64 " was not captured: process %d made only %" PRIu32 " %s",
                                      (uint64_t)runs + left, member->pid, runs, runs == 1 ? "run" : "runs")
                          : hl_format("no run was captured: hlive saw no untraced run in process %d", member->pid);
        hl_merge_decline(merge, text);
        free(text);
    }
}
