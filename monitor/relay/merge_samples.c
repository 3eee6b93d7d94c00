/* From samples to probes: which of them matter, and what each was in. */
#include "monitor/relay/merge_parts.h"

#include <stdlib.h>

void hl_member_add_runtime(hl_member *member, uint64_t address, uint64_t size, const char *name) {
    HL_PUSH(member->runtime, (hl_runtime_range){address, size, name ? hl_strdup(name) : NULL});
}

static hl_reader *reader_of(const hl_merge *merge, const hl_member *member, int32_t tid) {
    for (size_t i = 0; i < member->readers.count; i++) {
        hl_reader *reader = member->readers.items[i];
        if (reader->synced && merge->stream.threads.items[reader->thread].tid == tid)
            return reader;
    }
    return NULL;
}

static bool is_traced(const hl_scope *scope) {
    return scope->run && !(scope->run->count & HL_RUN_UNTRACED);
}

static uint64_t find_caller(const hl_merge *merge, const hl_member *member, const hl_raw_sample *sample) {
    for (size_t i = 0; i < sample->stack_words; i++)
        if (hl_code_set_follows_call(&merge->codes, member->pid, sample->stack[i]))
            return sample->stack[i];
    return 0;
}

bool hl_merge_take_sample(hl_merge *merge) {
    hl_sampling *sampling = &merge->sampling;
    hl_raw_sample *sample = &sampling->samples.items[sampling->next++];
    hl_member *member = sample->owner;
    if (sample->kind == HL_RAW_REFUSED && !member->was_refused) {
        member->was_refused = true;
        hl_member_note_limits(merge, member);
    }
    const hl_reader *reader = reader_of(merge, member, sample->tid);
    const hl_scope *scope = reader ? hl_member_scope(merge, member, reader->current) : NULL;
    bool in_code = hl_code_set_find(&merge->codes, member->pid, sample->address);
    hl_probe probe = {.kind = sample->kind == HL_RAW_KERNEL ? HL_SAMPLE_KERNEL
                              : in_code                     ? HL_SAMPLE_PIPELINE
                                                            : HL_SAMPLE_UNKNOWN,
                      .address = sample->address,
                      .caller = in_code ? 0 : find_caller(merge, member, sample),
                      .duration = sample->duration};
    free(sample->stack);
    if (scope ? is_traced(scope) : !in_code)
        return false;
    sampling->given_at = merge->now;
    hl_probe_pack(&probe, sampling->words);
    merge->event = (hl_event){.kind = HL_PROBE,
                              .thread = hl_merge_thread(merge, member->pid, sample->tid),
                              .value_index = (int32_t)probe.kind,
                              .id = (int32_t)merge->stream.packets,
                              .coord_count = HL_PROBE_WORDS,
                              .coords = sampling->words,
                              .scope = scope,
                              .time = HL_MAX(sample->time, merge->stream.time),
                              .count = probe.address};
    return hl_merge_apply(merge);
}
