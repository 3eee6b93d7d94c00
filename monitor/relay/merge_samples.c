/* From samples to probes: which of them matter, and where each was. */
#include "monitor/relay/merge_parts.h"

#include <stdlib.h>

enum {
    MAX_UNMAPPED_PAGES = 256,
    /* With no run to vouch for it, a return address counts only this near the top of the stack. */
    NEAR_WORDS = 32,
    /* Time in the kernel that has no address takes that of a sample so few periods before. */
    NEAR_PERIODS = 3,
};

/* What is known of one sample. */
typedef struct finding {
    hl_member *member;
    hl_reader *reader; /* Its thread's, or NULL. */
    const hl_scope *scope;
    const hl_raw_sample *sample;
    size_t caller_word; /* Where the stack has a return address into a pipeline; else its size. */
    bool in_code;
    hl_probe probe;
    const char *name;
} finding;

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

/* Any scope of the process that is no part of a traced run, or NULL. */
static const hl_scope *untraced_scope(const hl_merge *merge, const hl_member *member) {
    for (size_t slot = 0; slot < merge->stream.slots.count; slot++) {
        const hl_scope *scope = merge->stream.slots.items[slot];
        if (scope && merge->origins.items[slot].member == member && !is_traced(scope))
            return scope;
    }
    return NULL;
}

/* The address may be in a library that was opened since the last look, with pipelines whose code must come first. */
static bool looks_for_module(hl_merge *merge, hl_member *member, uint64_t address) {
    uint64_t page = address >> 12;
    if (!address || hl_member_module(member, address) != HL_MODULE_UNKNOWN || hl_map_get(&member->unmapped, page) ||
        hl_code_set_find(&merge->codes, member->pid, address))
        return false;
    hl_member_read_modules(merge, member);
    if (member->unmapped.count >= MAX_UNMAPPED_PAGES)
        hl_map_fini(&member->unmapped);
    if (hl_member_module(member, address) == HL_MODULE_UNKNOWN)
        hl_map_set(&member->unmapped, page, 1);
    return true;
}

static void classify(finding *found) {
    const hl_raw_sample *sample = found->sample;
    hl_callee_seen callee = {.kind = found->in_code ? HL_SAMPLE_PIPELINE : HL_SAMPLE_UNKNOWN};
    if (!found->in_code && sample->address)
        callee = hl_member_callee(found->member, sample->address, sample->stack, found->caller_word);
    found->name = callee.name;
    found->probe.kind = callee.kind;
    /* What these three ask of the kernel, such as to sleep or to unmap, is their own cost. */
    if (sample->kind == HL_RAW_KERNEL && callee.kind != HL_SAMPLE_POOL && callee.kind != HL_SAMPLE_ALLOCATOR &&
        callee.kind != HL_SAMPLE_HLIVE)
        found->probe.kind = HL_SAMPLE_KERNEL;
}

/* Time in the kernel that was inferred, and had no sample of a page fault, goes by what the thread did just before.
 * That may be a free, which unmaps; or a loop, whose faults of huge pages are too few to be sampled. */
static void place_by_context(finding *found) {
    hl_reader *reader = found->reader;
    const hl_raw_sample *sample = found->sample;
    uint64_t run = found->scope->run ? found->scope->run->serial : 0;
    bool is_unplaced = sample->kind == HL_RAW_KERNEL && !sample->address;
    if (is_unplaced && reader->freeing) {
        found->probe.kind = HL_SAMPLE_ALLOCATOR;
        found->probe.caller = reader->freeing;
    } else if (is_unplaced && reader->sampled_run == run &&
               sample->time - reader->sampled_time <= NEAR_PERIODS * sample->duration) {
        found->probe.address = reader->sampled_address;
    } else if (found->in_code) {
        reader->freeing = 0;
        reader->sampled_run = run;
        reader->sampled_time = sample->time;
        reader->sampled_address = sample->address;
    }
}

/* Of a process whose runs cannot be seen, the addresses are all there is to go by. */
static bool looks_like_halide(finding *found) {
    hl_member *member = found->member;
    const hl_raw_sample *sample = found->sample;
    hl_symbol symbol;
    bool is_halides = hl_member_module(member, sample->address) == HL_MODULE_HALIDE &&
                      hl_member_symbol(member, sample->address, &symbol) && symbol.is_runtime;
    /* A runtime has constructors, and a stack has stale words, so these count only after a surer sample. */
    bool goes_on =
        !sample->address || is_halides || found->caller_word < HL_MIN(sample->stack_words, (size_t)NEAR_WORDS);
    bool seems = found->in_code || (is_halides && !symbol.name) ||
                 (goes_on && hl_map_get(&member->in_halide, (uint64_t)sample->tid));
    if (member->in_halide.count >= HL_MAX_RINGS) /* Most are threads that have ended. */
        hl_map_fini(&member->in_halide);
    hl_map_set(&member->in_halide, (uint64_t)sample->tid, seems);
    return seems;
}

/* Of a thread that is in no scope. Classifies it, if it matters. */
static bool matters_outside_scopes(hl_merge *merge, finding *found) {
    const hl_member *member = found->member;
    const hl_scope *open = untraced_scope(merge, member);
    if (!open && (member->latest_run == HL_LATEST_TRACED || member->segment->gate & HL_GATE_PAUSED))
        return false;
    bool matters = member->latest_run == HL_LATEST_NONE ? looks_like_halide(found) : found->in_code;
    if (matters || open)
        classify(found);
    if (matters || !open)
        return matters;
    /* Between its tasks, a worker can only be waiting for the next. */
    if (found->reader && found->reader->is_worker && found->probe.kind != HL_SAMPLE_HLIVE)
        found->probe.kind = HL_SAMPLE_POOL;
    else if (found->probe.kind != HL_SAMPLE_POOL && !(found->reader && found->reader->is_worker))
        return false;
    found->probe.caller = 0;
    return true;
}

/* It is not known whose they were, so they go to any thread that was at work. */
static bool place_lost(hl_merge *merge, finding *found, uint32_t *thread) {
    found->probe.kind = HL_SAMPLE_UNKNOWN;
    if (found->scope && !is_traced(found->scope))
        return true;
    if ((found->scope = untraced_scope(merge, found->member)))
        *thread = found->scope->thread;
    return found->scope || (found->member->latest_run == HL_LATEST_NONE && looks_like_halide(found));
}

static bool examine(hl_merge *merge, finding *found, uint32_t *thread) {
    const hl_raw_sample *sample = found->sample;
    int32_t pid = found->member->pid;
    if (sample->kind == HL_RAW_LOST)
        return place_lost(merge, found, thread);
    if (found->scope && is_traced(found->scope))
        return false;
    found->in_code = hl_code_set_find(&merge->codes, pid, sample->address);
    size_t word = found->in_code ? sample->stack_words : 0;
    while (word < sample->stack_words && !hl_code_set_follows_call(&merge->codes, pid, sample->stack[word]))
        word++;
    found->caller_word = word;
    found->probe.caller = word < sample->stack_words ? sample->stack[word] : 0;
    if (!found->scope)
        return matters_outside_scopes(merge, found);
    classify(found);
    place_by_context(found);
    return true;
}

static bool give(hl_merge *merge, const finding *found, uint32_t thread) {
    hl_sampling *sampling = &merge->sampling;
    sampling->given_at = merge->now;
    hl_probe_pack(&found->probe, sampling->words);
    merge->event =
        (hl_event){.kind = HL_PROBE,
                   .name = found->name ? hl_merge_name(merge, found->name, HL_NOTE_BYTES) : 0,
                   .thread = thread ? thread : hl_merge_thread(merge, found->member->pid, found->sample->tid),
                   .value_index = (int32_t)found->probe.kind,
                   .id = (int32_t)merge->stream.packets,
                   .coord_count = HL_PROBE_WORDS,
                   .coords = sampling->words,
                   .scope = found->scope,
                   .time = HL_MAX(found->sample->time, merge->stream.time),
                   .count = found->probe.address};
    return hl_merge_apply(merge);
}

bool hl_merge_take_sample(hl_merge *merge) {
    hl_sampling *sampling = &merge->sampling;
    const hl_raw_sample *sample = &sampling->samples.items[sampling->next];
    hl_member *member = sample->owner;
    if (looks_for_module(merge, member, sample->address) && merge->queue.count)
        return false;
    sampling->next++;
    if (sample->kind == HL_RAW_REFUSED && !member->was_refused) {
        member->was_refused = true;
        hl_member_note_limits(merge, member);
    }
    finding found = {member, reader_of(merge, member, sample->tid), .sample = sample,
                     .probe = {.address = sample->address, .duration = sample->duration}};
    found.scope = found.reader ? hl_member_scope(merge, member, found.reader->current) : NULL;
    uint32_t thread = 0;
    bool given = examine(merge, &found, &thread) && give(merge, &found, thread);
    free(sample->stack);
    return given;
}
