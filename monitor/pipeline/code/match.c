#include "monitor/pipeline/code/match.h"

#include "monitor/pipeline/code/align.h"
#include "monitor/pipeline/code/names.h"

#include <stdlib.h>

/* The share of a function's instructions, in percent, that must be the same in both; and for JIT code.
 * Moves and jumps do not count. */
enum { SAME_PERCENT = 99, ALIKE_PERCENT = 85 };
enum { SEPARATOR = UINT16_MAX }; /* A token that nothing matches, so that no run is followed out of its function. */

typedef struct sequence {
    HL_ARRAY(hl_token) tokens, branches; /* The second has the conditional branches and returns alone. */
    HL_ARRAY(int) indices;               /* Of each token's instruction. */
    HL_ARRAY(int) branch_indices;        /* Of each branch's token. */
} sequence;

typedef struct extent {
    int first, end; /* Of a listed function, in the machine code. */
} extent;

typedef struct matcher {
    hl_code_match *match;
    const hl_code_map *map;
    const hl_operation *operations;
    const hl_listing *listing;
    sequence machine, listed;
    extent *extents;
} matcher;

static void add_token(sequence *to, hl_token token, int index, hl_flow flow, bool goes_back) {
    if (flow == HL_FLOW_BRANCH || flow == HL_FLOW_RETURN) {
        HL_PUSH(to->branches, (hl_token)(token | goes_back << 15));
        HL_PUSH(to->branch_indices, (int)to->tokens.count);
    }
    HL_PUSH(to->tokens, token);
    HL_PUSH(to->indices, index);
}

static void sequence_fini(sequence *all) {
    free(all->tokens.items);
    free(all->branches.items);
    free(all->indices.items);
    free(all->branch_indices.items);
    *all = (sequence){0};
}

static void add_machine_code(matcher *in, int first, int end) {
    for (int i = first; i < end; i++) {
        int target = in->map->instructions.items[i].target;
        if (in->operations[i].flow != HL_FLOW_PADDING)
            add_token(&in->machine, in->operations[i].token, i, in->operations[i].flow, target >= 0 && target <= i);
    }
}

static void add_function(matcher *in, const hl_listed_function *function) {
    for (int i = function->first; i < function->end; i++) {
        const hl_listed_instruction *at = &in->listing->instructions.items[i];
        add_token(&in->listed, at->token, i, at->flow, at->target >= 0 && at->target <= at->block);
    }
}

static void align_part(matcher *in, int first, int end, int listed_first, int listed_end) {
    if (first == end || listed_first == listed_end)
        return;
    int *pairs = hl_alloc((size_t)(end - first), sizeof *pairs);
    hl_align(in->machine.tokens.items + first, end - first, in->listed.tokens.items + listed_first,
             listed_end - listed_first, pairs);
    for (int i = first; i < end; i++)
        if (pairs[i - first] >= 0)
            in->match->listed[in->machine.indices.items[i]] = in->listed.indices.items[listed_first + pairs[i - first]];
    free(pairs);
}

/* In JIT code, a loop may be less like its own listing than its neighbour's, which is often a copy.
 * But the branches stay, so they are paired first. */
static void align_sequences(matcher *in) {
    int done = 0, listed_done = 0, count = in->match->is_jit ? (int)in->machine.branches.count : 0;
    int *pairs = hl_alloc((size_t)count, sizeof *pairs);
    hl_align(in->machine.branches.items, count, in->listed.branches.items, (int)in->listed.branches.count, pairs);
    for (int k = 0; k < count; k++) {
        if (pairs[k] < 0)
            continue;
        int at = in->machine.branch_indices.items[k], listed_at = in->listed.branch_indices.items[pairs[k]];
        align_part(in, done, at, listed_done, listed_at);
        in->match->listed[in->machine.indices.items[at]] = in->listed.indices.items[listed_at];
        done = at + 1;
        listed_done = listed_at + 1;
    }
    align_part(in, done, (int)in->machine.tokens.count, listed_done, (int)in->listed.tokens.count);
    free(pairs);
    sequence_fini(&in->machine);
    sequence_fini(&in->listed);
}

static void match_by_symbols(matcher *in) {
    const hl_machine_code *machine = in->map->machine;
    hl_map symbols = {0};
    for (size_t s = 0; s < machine->symbols.count; s++)
        if (machine->symbols.items[s].end > machine->symbols.items[s].first)
            hl_map_set(&symbols, hl_hash_name(machine->symbols.items[s].name), s + 1);
    for (size_t f = 0; f < in->listing->functions.count; f++) {
        const hl_listed_function *function = &in->listing->functions.items[f];
        uint64_t key = hl_hash_name(function->name), found = hl_map_get(&symbols, key);
        if (!found)
            continue;
        const hl_code_symbol *symbol = &machine->symbols.items[found - 1];
        hl_map_set(&symbols, key, 0);
        in->extents[f] = (extent){symbol->first, symbol->end};
        add_machine_code(in, symbol->first, symbol->end);
        add_function(in, function);
        align_sequences(in);
    }
    hl_map_fini(&symbols);
}

/* Where the function starts whose first paired instruction that is. JIT code may open in another order than its
 * listing, and a task is known by its first address. */
static int function_start(const matcher *in, int paired) {
    int first = paired;
    while (in->match->is_jit && first > 0 && in->match->listed[first - 1] < 0 &&
           in->operations[first - 1].flow == HL_FLOW_NEXT)
        first--;
    return first;
}

/* The functions that have no symbols are sought, in the listing's order, in the code that has none. */
static void match_the_rest(matcher *in) {
    const hl_machine_code *machine = in->map->machine;
    const hl_listing *listing = in->listing;
    int from = 0, count = (int)in->map->instructions.count;
    for (size_t s = 0; s < machine->symbols.count; s++) {
        add_machine_code(in, from, machine->symbols.items[s].first);
        from = HL_MAX(from, machine->symbols.items[s].end);
    }
    add_machine_code(in, from, count);
    int *function_of = hl_alloc(listing->instructions.count, sizeof *function_of); /* Plus 1. */
    for (size_t f = 0; f < listing->functions.count; f++) {
        const hl_listed_function *function = &listing->functions.items[f];
        if (in->extents[f].end)
            continue;
        add_function(in, function);
        add_token(&in->listed, SEPARATOR, -1, HL_FLOW_NEXT, false);
        for (int i = function->first; i < function->end; i++)
            function_of[i] = (int)f + 1;
    }
    align_sequences(in);
    for (int i = 0; i < count; i++) {
        int f = in->match->listed[i] < 0 ? 0 : function_of[in->match->listed[i]];
        if (f)
            in->extents[f - 1] =
                (extent){in->extents[f - 1].end ? in->extents[f - 1].first : function_start(in, i), i + 1};
    }
    free(function_of);
}

/* For code that has no statement to say so. The JIT uses the large code model, which makes its calls through registers.
 */
static bool looks_like_jit(const matcher *in) {
    long indirect = 0; /* Less the direct ones. */
    for (size_t i = 0; i < in->map->instructions.count; i++)
        if (in->operations[i].token == HL_TOKEN_CALL)
            indirect += in->operations[i].refers ? -1 : 1;
    return indirect > 0;
}

/* JIT code uses registers otherwise than its listing, and has another order within each block. So only branches
 * have to be paired, and other instructions may have their like anywhere in the function. */
static int percent_alike(const matcher *in, const hl_listed_function *function, extent at) {
    bool any_order = in->match->is_jit;
    const hl_listed_instruction *instructions = in->listing->instructions.items;
    long listed = 0, present = 0, alike = 0, unknown = 0, listed_branches = 0, branches = 0, paired_branches = 0;
    hl_map unused = {0}; /* How many of each token. */
    for (int i = function->first; i < function->end; i++) {
        listed += instructions[i].token >= HL_TOKEN_STABLE;
        unknown += instructions[i].token == HL_TOKEN_UNKNOWN;
        listed_branches += instructions[i].flow == HL_FLOW_BRANCH;
        if (any_order)
            hl_map_set(&unused, instructions[i].token, hl_map_get(&unused, instructions[i].token) + 1);
    }
    for (int i = at.first; i < at.end; i++) {
        const hl_operation *operation = &in->operations[i];
        if (operation->token < HL_TOKEN_STABLE || operation->flow == HL_FLOW_PADDING)
            continue;
        uint64_t left = hl_map_get(&unused, operation->token);
        if (left)
            hl_map_set(&unused, operation->token, left - 1);
        present++;
        alike += any_order ? left > 0 : in->match->listed[i] >= 0;
        branches += operation->flow == HL_FLOW_BRANCH;
        paired_branches += operation->flow == HL_FLOW_BRANCH && in->match->listed[i] >= 0;
    }
    hl_map_fini(&unused);
    /* A few spellings that we do not know are no sign of other code. */
    alike += HL_MIN(unknown, listed / 20 + 1);
    long percent = listed ? 100 * alike / HL_MAX(listed, present) : 100;
    return (int)HL_MIN(percent, 100 * (paired_branches + 1) / (HL_MAX(listed_branches, branches) + 1));
}

static bool ends_block(const matcher *in, int i) {
    return in->operations[i].flow != HL_FLOW_NEXT && in->operations[i].flow != HL_FLOW_PADDING;
}

/* An instruction that is not in the listing goes with the one before it, or at a block's start with the one after. */
static void fill_blocks(const matcher *in, const hl_listed_function *function, extent at, const bool *is_target) {
    int *blocks = in->match->block, last = function->first_block;
    for (int first = at.first, end; first < at.end; first = end) {
        for (end = first + 1; end < at.end && !is_target[end] && !ends_block(in, end - 1);)
            end++;
        for (int i = end; i-- > first;)
            if (in->match->listed[i] >= 0)
                last = in->listing->instructions.items[in->match->listed[i]].block;
        for (int i = first; i < end; i++)
            blocks[i] = last =
                in->match->listed[i] < 0 ? last : in->listing->instructions.items[in->match->listed[i]].block;
    }
}

static bool check_and_fill(const matcher *in, hl_error *error) {
    int needed = in->match->is_jit ? ALIKE_PERCENT : SAME_PERCENT;
    bool *is_target = hl_alloc(in->map->instructions.count, sizeof *is_target), ok = true, found = false;
    for (size_t i = 0; i < in->map->instructions.count; i++)
        if (in->map->instructions.items[i].target >= 0)
            is_target[in->map->instructions.items[i].target] = true;
    for (size_t f = 0; ok && f < in->listing->functions.count; f++) {
        const hl_listed_function *function = &in->listing->functions.items[f];
        extent at = in->extents[f];
        int percent = at.end ? percent_alike(in, function, at) : 0;
        /* The linker drops wrappers that nothing calls, and they hold no loops. */
        bool matters = function->has_halide_names || hl_task_loop(function->name) ||
                       hl_is_entry_symbol(function->name, in->map->name);
        if (percent >= needed)
            fill_blocks(in, function, at, is_target);
        else if (matters && !at.end)
            ok = hl_fail(error, "the code lacks its function %s", function->name);
        else if (matters)
            ok = hl_fail(error, "only %d%% of the instructions of %s are the same", percent, function->name);
        for (int i = at.first; percent < needed && i < at.end; i++)
            in->match->listed[i] = -1;
        found |= matters;
    }
    free(is_target);
    return ok && (found || hl_fail(error, "it has none of the pipeline's functions"));
}

bool hl_match_listing(hl_code_match *match, const hl_code_map *map, const hl_listing *listing, hl_error *error) {
    size_t count = map->instructions.count;
    *match = (hl_code_match){.listed = hl_alloc(count, sizeof(int)), .block = hl_alloc(count, sizeof(int))};
    for (size_t i = 0; i < count; i++)
        match->listed[i] = match->block[i] = -1;
    matcher in = {match, map, map->machine->operations.items, listing,
                  .extents = hl_alloc(listing->functions.count, sizeof(extent))};
    match->is_jit = hl_code_is_jit(map->code) || looks_like_jit(&in);
    match_by_symbols(&in);
    match_the_rest(&in);
    bool ok = check_and_fill(&in, error);
    free(in.extents);
    return ok;
}

void hl_match_fini(hl_code_match *match) {
    free(match->listed);
    free(match->block);
    *match = (hl_code_match){0};
}
