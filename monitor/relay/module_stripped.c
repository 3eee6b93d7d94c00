/* A pipeline's tasks are the functions just before it whose addresses it takes, or that they take in turn. */
#include "monitor/relay/module_stripped.h"

#include "proto/base/map.h"

#include <Zydis/Zydis.h>
#include <stdlib.h>

enum { ALIGNMENT = 16 };
enum { LEAST_SIZE = 80 }; /* More than the start-up code's functions have, which lack frames too. */

typedef struct sweep {
    const hl_image *image;
    ZydisDecoder decoder;
    hl_map taken; /* The addresses that the accepted functions take. */
} sweep;

static bool decode(const sweep *s, uint64_t at, ZydisDecodedInstruction *in) {
    size_t available;
    const uint8_t *bytes = hl_image_bytes(s->image, at, &available);
    return bytes && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&s->decoder, NULL, bytes, available, in));
}

static uint64_t skip_padding(const sweep *s, uint64_t at) {
    ZydisDecodedInstruction in;
    while (at % ALIGNMENT && decode(s, at, &in) &&
           (in.mnemonic == ZYDIS_MNEMONIC_NOP || in.mnemonic == ZYDIS_MNEMONIC_INT3))
        at += in.length;
    return at;
}

static bool opens_frame(const sweep *s, uint64_t at) {
    ZydisDecodedInstruction in;
    enum { REGISTER_MODE = 3 };
    return decode(s, at, &in) && (in.mnemonic == ZYDIS_MNEMONIC_PUSH ||
                                  (in.mnemonic == ZYDIS_MNEMONIC_SUB && in.raw.imm[0].size &&
                                   in.raw.modrm.mod == REGISTER_MODE && in.raw.modrm.rm == HL_RSP && !in.raw.rex.B));
}

/* A block that only a jump table leads to is not padded, and makes no frame. */
static bool function_follows(const sweep *s, uint64_t at) {
    uint64_t next = skip_padding(s, at);
    return next % ALIGNMENT == 0 && (next > at || opens_frame(s, at));
}

static void note_address(const sweep *s, uint64_t at, hl_map *taken) {
    hl_x86 in = hl_image_instruction(s->image, at);
    uint64_t address = in.kind == HL_X86_ADDRESS && in.base == HL_RIP ? hl_x86_target(&in, at) : (uint64_t)in.immediate;
    if (address && address % ALIGNMENT == 0)
        hl_map_set(taken, address, 1);
}

/* A function ends at the first return or jump that no branch goes past. */
static uint64_t find_end(const sweep *s, uint64_t start, uint64_t limit, hl_map *taken) {
    uint64_t at = start, reach = start;
    bool has_popped = false; /* A jump that follows the epilogue is a tail call. */
    for (ZydisDecodedInstruction in; at < limit && decode(s, at, &in) && in.length <= limit - at;) {
        if (taken)
            note_address(s, at, taken);
        at += in.length;
        bool is_jump = in.meta.category == ZYDIS_CATEGORY_UNCOND_BR;
        uint64_t target = at + in.raw.imm[0].value.u;
        if ((in.meta.category == ZYDIS_CATEGORY_COND_BR || (is_jump && !has_popped)) && in.raw.imm[0].is_relative &&
            target < limit)
            reach = HL_MAX(reach, target);
        if ((is_jump || in.meta.category == ZYDIS_CATEGORY_RET) && at > reach && function_follows(s, at))
            break;
        has_popped = in.mnemonic == ZYDIS_MNEMONIC_POP || (has_popped && in.mnemonic == ZYDIS_MNEMONIC_VZEROUPPER);
    }
    return at;
}

/* The highest address below `limit` that is taken, or 0. */
static uint64_t taken_below(const sweep *s, uint64_t limit) {
    uint64_t highest = 0;
    for (size_t i = 0; i < s->taken.capacity; i++)
        if (s->taken.entries[i].value && s->taken.entries[i].key < limit)
            highest = HL_MAX(highest, s->taken.entries[i].key);
    return highest;
}

void hl_stripped_functions(const hl_image *image, const hl_found_pipeline *pipeline, hl_functions *functions) {
    sweep s = {.image = image};
    ZydisDecoderInit(&s.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    uint64_t start = pipeline->entry, end = find_end(&s, start, pipeline->limit, &s.taken);
    hl_functions backwards = {0};
    HL_PUSH(backwards, (hl_function){start, pipeline->size ? pipeline->size : end - start, NULL});
    /* A nested task lies before the one that launches it, so going backwards meets each after its address. */
    for (uint64_t task; (task = taken_below(&s, start)); start = task) {
        end = find_end(&s, task, start, NULL);
        if (skip_padding(&s, end) != start)
            break;
        find_end(&s, task, start, &s.taken);
        HL_PUSH(backwards, (hl_function){task, end - task, NULL});
    }
    for (size_t i = backwards.count; i-- > 0;)
        HL_PUSH(*functions, backwards.items[i]);
    free(backwards.items);
    hl_map_fini(&s.taken);
}

typedef struct candidates {
    sweep sweep;
    hl_functions found;
} candidates;

/* The runtime's functions all set up a frame pointer. A pipeline's do so only in order to align the stack. */
static bool is_runtimes(const hl_image *image, uint64_t at) {
    hl_x86 first = hl_image_instruction(image, at), in = hl_image_instruction(image, at += first.size);
    if (first.kind != HL_X86_PUSH || in.kind != HL_X86_READ || in.reg != HL_RBP || in.base != HL_RSP)
        return false;
    do
        in = hl_image_instruction(image, at += in.size);
    while (in.kind == HL_X86_PUSH);
    return in.kind != HL_X86_AND || in.reg != HL_RSP;
}

static void add_candidates(void *context, uint64_t start, uint64_t limit, bool is_function) {
    candidates *all = context;
    for (uint64_t at = start, end;
         !is_function && (at = (at + ALIGNMENT - 1) & -(uint64_t)ALIGNMENT) >= start && at < limit;
         at = HL_MAX(end, at + 1)) {
        end = find_end(&all->sweep, at, limit, NULL);
        if (is_runtimes(all->sweep.image, at))
            continue;
        HL_PUSH(all->found, (hl_function){at, end - at, NULL});
        if (end - at >= LEAST_SIZE)
            find_end(&all->sweep, at, limit, &all->sweep.taken);
    }
}

void hl_stripped_candidates(const hl_image *image, hl_functions *functions) {
    candidates all = {.sweep.image = image};
    ZydisDecoderInit(&all.sweep.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    hl_image_walk_code(image, add_candidates, &all);
    /* A short one counts if a long one takes its address, as a pipeline does its task's. */
    for (size_t i = 0; i < all.found.count; i++)
        if (all.found.items[i].size >= LEAST_SIZE || hl_map_get(&all.sweep.taken, all.found.items[i].address))
            HL_PUSH(*functions, all.found.items[i]);
    free(all.found.items);
    hl_map_fini(&all.sweep.taken);
}
