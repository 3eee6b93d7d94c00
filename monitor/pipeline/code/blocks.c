#include "monitor/pipeline/code/blocks.h"

#include "monitor/pipeline/code/calls.h"
#include "monitor/pipeline/code/positions.h"

#include <stdlib.h>

/* A bound on the search, in lines of the statement for each block. Only a made-up listing reaches it. */
enum { STEPS_A_BLOCK = 2000 };

typedef struct block_state {
    int start, end;          /* The lines that it covers. */
    int entry;               /* The first position that is known to come at or after its start. */
    int rank;                /* In reverse postorder, from 1. */
    int loop_place;          /* For a header: the place of its loop, or -1. */
    int stored, stored_work; /* For place_of_sunk_work: the place of an earlier block's stores, or 0, and how
                              * many vector instructions that block has. */
} block_state;

/* Blocks are counted from the function's first. */
typedef struct placer {
    const hl_places *places;
    const hl_place *all;
    const hl_calls *calls;
    bool *is_kept; /* For each place: it is a loop in the machine code too. */
    long steps_left;

    hl_listing *listing;
    hl_listing_block *blocks;
    int first_block, count;
    int scope, scope_end; /* The function's lines. */
    int *positions, *order;
    block_state *states;
} placer;

static int loop_of(const placer *in, int block) {
    return in->blocks[block].loop < 0 ? -1 : in->blocks[block].loop - in->first_block;
}

static int outer_loop_of(const placer *in, int header) {
    return in->blocks[header].outer_loop < 0 ? -1 : in->blocks[header].outer_loop - in->first_block;
}

/* Gives a block's successors in turn, and then -1. `*at` starts at 0. */
static int next_successor(const placer *in, int block, int *at) {
    const hl_listed_instruction *instructions = in->listing->instructions.items + in->blocks[block].first;
    int count = in->blocks[block].end - in->blocks[block].first;
    while (*at < count)
        if (instructions[(*at)++].target >= 0)
            return instructions[*at - 1].target - in->first_block;
    bool falls_through = !count || instructions[count - 1].flow <= HL_FLOW_BRANCH;
    return (*at)++ == count && falls_through && block + 1 < in->count ? block + 1 : -1;
}

/* Each block comes before its successors, but for a loop's way back. Those of a switch have no known predecessor. */
static void order_blocks(const placer *in) {
    struct visit {
        int from, at;
        bool seen;
    } *visits = hl_alloc((size_t)in->count, sizeof *visits);
    int left = in->count;
    for (int root = 0; root < in->count; root++) {
        if (visits[root].seen)
            continue;
        visits[root] = (struct visit){.from = -1, .seen = true};
        for (int block = root; block >= 0;) {
            int next = next_successor(in, block, &visits[block].at);
            if (next < 0) {
                in->states[block].rank = left;
                in->order[--left] = block;
                block = visits[block].from;
            } else if (!visits[next].seen) {
                visits[next] = (struct visit){.from = block, .seen = true};
                block = next;
            }
        }
    }
    free(visits);
}

static int scope_place(const placer *in) {
    return in->scope < 0 ? 0 : in->places->lines[in->scope].place;
}

static bool is_inside(const placer *in, int place, int outer) {
    return place >= outer && place < in->all[outer].end;
}

static int place_at(const placer *in, int position) {
    int outer = position < (int)in->places->stmt->lines.count ? in->places->stmt->lines.items[position].outer : -1;
    int place = outer < 0 ? -1 : in->places->lines[outer].place;
    return is_inside(in, place, scope_place(in)) ? place : scope_place(in);
}

/* The serial loop of this function that is the place or holds it, or -1. */
static int loop_around(const placer *in, int place) {
    while (place > scope_place(in) && in->all[place].kind != HL_STMT_LOOP)
        place = in->all[place].outer;
    return place > scope_place(in) ? place : -1;
}

static int end_of(const placer *in, int loop) {
    return loop < 0 ? in->scope_end : in->places->lines[in->all[loop].line].end;
}

/* Gives each loop of the machine code the innermost loop of the statement that holds all its named blocks. */
static void place_named_loops(placer *in) {
    int *held = hl_alloc((size_t)in->count, sizeof *held); /* By header: what holds its inner loops, plus 1. */
    for (int b = 0; b < in->count; b++)
        in->states[b].loop_place = -1;
    for (int k = in->count; k-- > 0;) {
        int block = in->order[k], header = loop_of(in, block);
        if (header < 0)
            continue;
        int *place = &in->states[header].loop_place;
        if (in->positions[block] >= 0)
            *place = hl_places_common(in->places, *place, place_at(in, in->positions[block]));
        if (block != header)
            continue;
        /* A header comes first in its loop, so the rest has been seen. */
        int inner = held[header] - 1, outer = outer_loop_of(in, header);
        *place = loop_around(in, hl_places_common(in->places, *place, inner));
        if (inner >= 0 && *place == inner && loop_around(in, in->all[inner].outer) >= 0 &&
            !strstr(in->blocks[header].name, ".outer"))
            *place = loop_around(in, in->all[inner].outer);
        if (*place >= 0)
            in->is_kept[*place] = true;
        if (outer >= 0)
            held[outer] = hl_places_common(in->places, held[outer] - 1, *place) + 1;
    }
    free(held);
}

/* The place of the innermost loop around a block that has one, or -1. */
static int loop_place_of(const placer *in, int block) {
    int header = loop_of(in, block);
    while (header >= 0 && in->states[header].loop_place < 0)
        header = outer_loop_of(in, header);
    return header < 0 ? -1 : in->states[header].loop_place;
}

static void find_starts(const placer *in) {
    for (int k = 0; k < in->count; k++) {
        int block = in->order[k], loop = loop_place_of(in, block);
        block_state *state = &in->states[block];
        if (in->positions[block] >= 0)
            state->start = in->positions[block];
        else if (block == loop_of(in, block) && state->loop_place >= 0)
            state->start = in->all[loop].line + 1;
        else
            state->start = HL_MAX(state->start, (loop < 0 ? in->scope : in->all[loop].line) + 1);
        for (int at = 0, next; (next = next_successor(in, block, &at)) >= 0;) {
            if (in->states[next].rank <= state->rank)
                continue;
            in->states[next].start = HL_MAX(in->states[next].start, state->start);
            /* Where the back end cuts a block in pieces, each has its name, and only the first its position. */
            if (strcmp(in->blocks[next].name, in->blocks[block].name) == 0 && loop_of(in, next) != next)
                in->positions[next] = -1;
        }
    }
}

/* The line that launches the task whose address an instruction takes, or -1. */
static int launcher_of(const placer *in, const hl_listed_instruction *instruction) {
    uint64_t task =
        hl_map_get(&in->places->functions, hl_hash(instruction->symbol, hl_listed_symbol_length(instruction->symbol)));
    return task ? in->places->stmt->lines.items[task - 1].outer : -1;
}

/* Goes back through a block's calls, and gives the line of the first, or else `end`. */
static int find_calls(const placer *in, int block, int start, int end) {
    hl_listed_instruction *instructions = in->listing->instructions.items, *later = NULL;
    for (int i = in->blocks[block].end; i-- > in->blocks[block].first;) {
        hl_listed_instruction *at = &instructions[i];
        if (at->symbol && at->token == HL_TOKEN_CALL) {
            at->line = hl_calls_find(in->calls, in->scope, at->symbol, start, end);
            end = at->line < 0 ? end : at->line;
            later = strncmp(at->symbol, "halide_do_par_for", 17) == 0 ? at : NULL;
        } else if (at->symbol && later && launcher_of(in, at) >= start) {
            end = later->line = launcher_of(in, at);
            later = NULL;
        }
    }
    return end;
}

static void find_ends(const placer *in) {
    for (int k = in->count; k-- > 0;) {
        int block = in->order[k];
        block_state *state = &in->states[block];
        state->end = end_of(in, loop_place_of(in, block));
        for (int at = 0, next; (next = next_successor(in, block, &at)) >= 0;) {
            const block_state *after = &in->states[next];
            int position = after->rank > state->rank ? after->entry : after->start;
            /* A step back in the statement starts a loop's next turn, which LLVM may have unrolled. */
            if (position < state->start)
                position = end_of(in, loop_around(in, hl_places_common(in->places, place_at(in, position),
                                                                       place_at(in, state->start))));
            else if (after->rank <= state->rank)
                continue;
            state->end = HL_MIN(state->end, position);
        }
        int first_call = find_calls(in, block, state->start, state->end);
        state->entry = in->positions[block] >= 0 || state->loop_place >= 0 ? state->start : first_call;
    }
}

static int loop_opened_at(const placer *in, int line) {
    const hl_stmt *stmt = in->places->stmt;
    bool opens = line < (int)stmt->lines.count && stmt->lines.items[line].kind == HL_STMT_LOOP &&
                 in->places->lines[line].function == in->scope && in->places->lines[line].place >= 0;
    return opens ? in->places->lines[line].place : -1;
}

/* LLVM's own vectorizer calls its loops "vector.body", and the loop that it started from may be gone. */
static int guess_loop(placer *in, const block_state *header) {
    int first = loop_opened_at(in, header->start), last = -1;
    if (first >= 0 && header->end <= end_of(in, first))
        return first;
    for (int line = header->end; line-- > header->start && in->steps_left-- > 0;) {
        int loop = loop_opened_at(in, line);
        if (loop >= 0 && !in->is_kept[loop])
            return loop;
        last = last < 0 ? loop : last;
    }
    return loop_opened_at(in, header->end) >= 0 ? loop_opened_at(in, header->end) : last;
}

static void place_unnamed_loops(placer *in) {
    for (int k = in->count; k-- > 0;) {
        int block = in->order[k];
        block_state *state = &in->states[block];
        const char *name = in->blocks[block].name;
        /* An atomic update's loop, and one of an inlined function, are not the statement's. */
        if (loop_of(in, block) != block || state->loop_place >= 0 || strstr(name, "casloop") || strstr(name, ".i"))
            continue;
        state->loop_place = guess_loop(in, state);
        if (state->loop_place >= 0)
            in->is_kept[state->loop_place] = true;
    }
}

/* The innermost place that holds the block's stores, or -1 if it has none. */
static int place_of_stores(placer *in, const block_state *state) {
    int place = -1;
    for (int line = state->start; line < state->end && in->steps_left-- > 0; line++) {
        const hl_placed_line *at = &in->places->lines[line];
        int loop = loop_opened_at(in, line);
        if (at->function == line || (loop >= 0 && in->is_kept[loop]))
            line = at->end - 1;
        else if (in->places->stmt->lines.items[line].kind == HL_STMT_STORE)
            place = hl_places_common(in->places, place, at->place);
    }
    return place;
}

static int vector_work(const placer *in, int block) {
    int count = 0;
    for (int i = in->blocks[block].first; i < in->blocks[block].end; i++)
        count += in->listing->instructions.items[i].is_simd;
    return count;
}

/* A block that reports an error or cleans up jumps over the rest of the function, and does none of those stores. */
static bool is_exit(const hl_listing_block *block) {
    return strstr(block->name, "failed") || strncmp(block->name, "destructor_block", 16) == 0;
}

/* When a Func stays in registers, LLVM drops its stores and moves its arithmetic down to the block just before the
 * loop that uses it. So if such a block has more vector instructions than the one where the statement has the stores,
 * it gets that Func's place. */
static int place_of_sunk_work(const placer *in, int block, int place) {
    block_state *state = &in->states[block];
    int work = vector_work(in, block);
    if (place > 0) {
        state->stored = place;
        state->stored_work = work;
    } else if (state->stored && work > state->stored_work) {
        return state->stored;
    }
    for (int at = 0, next; (next = next_successor(in, block, &at)) >= 0;) {
        block_state *after = &in->states[next];
        if (after->rank > state->rank && after->start == state->end && loop_opened_at(in, after->start) >= 0) {
            after->stored = state->stored;
            after->stored_work = state->stored_work;
        }
    }
    return place;
}

static void place_block(placer *in, int block) {
    const block_state *state = &in->states[block];
    int loop = loop_place_of(in, block), around = loop < 0 ? scope_place(in) : loop;
    int place = is_exit(&in->blocks[block]) ? around : place_of_sunk_work(in, block, place_of_stores(in, state));
    if (place < 0)
        place = hl_places_common(in->places, place_at(in, state->start), place_at(in, state->end));
    in->blocks[block].place = is_inside(in, place, around) ? place : around;
}

static bool place_function(placer *in, const hl_named_lines *named, const hl_listed_function *function,
                           hl_error *error) {
    if (!hl_find_scope(named, in->listing, function, &in->scope)) {
        for (int b = function->first_block; b < function->end_block; b++)
            in->listing->blocks.items[b].place = hl_is_wrapper_symbol(function->name) ? 0 : -1;
        return (!function->has_halide_names && !hl_task_loop(function->name)) ||
               hl_fail(error, "it lacks %s", function->name);
    }
    in->scope_end = in->scope < 0 ? (int)in->places->stmt->lines.count : in->places->lines[in->scope].end;
    in->first_block = function->first_block;
    in->blocks = in->listing->blocks.items + in->first_block;
    in->count = function->end_block - function->first_block;
    if (!hl_find_positions(named, in->listing, function, in->scope, in->positions, error))
        return false;
    memset(in->states, 0, (size_t)in->count * sizeof *in->states);
    order_blocks(in);
    place_named_loops(in);
    find_starts(in);
    find_ends(in);
    place_unnamed_loops(in);
    for (int k = 0; k < in->count; k++)
        place_block(in, in->order[k]);
    return true;
}

bool hl_place_blocks(hl_listing *listing, const hl_places *places, hl_error *error) {
    hl_named_lines named;
    hl_calls calls;
    hl_named_lines_init(&named, places);
    hl_calls_init(&calls, places, listing);
    size_t blocks = listing->blocks.count;
    placer in = {.places = places,
                 .all = places->map->places.items,
                 .calls = &calls,
                 .is_kept = hl_alloc(places->map->places.count, sizeof(bool)),
                 .steps_left = STEPS_A_BLOCK * (long)blocks + 16 * (long)places->stmt->lines.count,
                 .listing = listing,
                 .positions = hl_alloc(blocks, sizeof(int)),
                 .order = hl_alloc(blocks, sizeof(int)),
                 .states = hl_alloc(blocks, sizeof(block_state))};
    bool ok = true;
    for (size_t f = 0; ok && f < listing->functions.count; f++)
        ok = place_function(&in, &named, &listing->functions.items[f], error);
    free(in.is_kept);
    free(in.positions);
    free(in.order);
    free(in.states);
    hl_calls_fini(&calls);
    hl_named_lines_fini(&named);
    return ok;
}
