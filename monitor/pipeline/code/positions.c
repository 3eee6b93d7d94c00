#include "monitor/pipeline/code/positions.h"

#include <ctype.h>
#include <stdlib.h>

enum { ANYWHERE = -2, MAX_NAME = 1024 /* LLVM cuts longer ones. */ };

/* A named block, as far as its name alone tells. */
typedef struct mention {
    int block;
    hl_block_name name;
    int line;          /* At first, the first of that name. */
    long order;        /* Among the loops or steps of the function; 0 for the first of its name. */
    const char *added; /* What LLVM has added. */
} mention;

typedef HL_ARRAY(mention) mentions;

static bool is_loop(hl_block_kind kind) {
    return kind == HL_BLOCK_FOR || kind == HL_BLOCK_END_FOR;
}

static hl_stmt_kind line_kind(hl_block_kind kind) {
    return is_loop(kind) ? HL_STMT_LOOP : kind == HL_BLOCK_PRODUCE ? HL_STMT_PRODUCE : HL_STMT_CONSUME;
}

static uint64_t key_of(int function, hl_stmt_kind kind, const char *name, size_t length) {
    return hl_mix(hl_hash(name, length) + kind) + (uint64_t)function;
}

void hl_named_lines_init(hl_named_lines *named, const hl_places *places) {
    const hl_stmt_line *lines = places->stmt->lines.items;
    int count = (int)places->stmt->lines.count;
    *named = (hl_named_lines){places, .next = hl_alloc((size_t)count, sizeof(int))};
    for (int i = 0; i < count; i++) {
        if (places->lines[i].place >= 0 && lines[i].kind == HL_STMT_LOOP)
            HL_PUSH(named->loops, i);
        if (places->lines[i].place >= 0 && (lines[i].kind == HL_STMT_PRODUCE || lines[i].kind == HL_STMT_CONSUME))
            HL_PUSH(named->steps, i);
    }
    for (int i = count; i-- > 0;) {
        hl_stmt_kind kind = lines[i].kind;
        if (places->lines[i].place < 0 || (kind != HL_STMT_LOOP && kind != HL_STMT_PRODUCE && kind != HL_STMT_CONSUME))
            continue;
        size_t length = strlen(lines[i].name);
        uint64_t key = key_of(places->lines[i].function, kind, lines[i].name, length);
        named->next[i] = (int)hl_map_get(&named->first, key) - 1;
        hl_map_set(&named->first, key, (uint64_t)i + 1);
        hl_map_set(&named->first, key_of(ANYWHERE, kind, lines[i].name, length), (uint64_t)i + 1);
    }
}

void hl_named_lines_fini(hl_named_lines *named) {
    hl_map_fini(&named->first);
    free(named->next);
    free(named->loops.items);
    free(named->steps.items);
}

/* Finds the longest name in the statement that the block's starts with, and that only digits and words follow. */
static bool look_up(const hl_named_lines *named, int scope, mention *out) {
    const char *rest = out->name.rest;
    bool may_end = true;
    for (size_t length = strnlen(rest, MAX_NAME); length > 0; length--) {
        may_end = !rest[length] || rest[length] == '.' || (may_end && isdigit((unsigned char)rest[length]));
        uint64_t line = may_end ? hl_map_get(&named->first, key_of(scope, line_kind(out->name.kind), rest, length)) : 0;
        if (line) {
            out->line = (int)line - 1;
            out->added = rest + length + strspn(rest + length, "0123456789");
            /* A loop's two blocks are made one after the other, and LLVM's digits count up through a function. */
            long digits = out->added > rest + length ? strtol(rest + length, NULL, 10) : 0;
            out->order =
                out->name.number ? out->name.number : digits - (digits > 1 && out->name.kind == HL_BLOCK_END_FOR);
            return true;
        }
    }
    return false;
}

/* The line that has a block's number, if it has its name too. */
static int numbered_line(const hl_named_lines *named, int scope, const mention *block) {
    const int *lines = is_loop(block->name.kind) ? named->loops.items : named->steps.items;
    size_t count = is_loop(block->name.kind) ? named->loops.count : named->steps.count;
    if (block->name.number < 1 || (size_t)block->name.number > count)
        return -1;
    int line = lines[block->name.number - 1];
    const hl_stmt_line *all = named->places->stmt->lines.items;
    bool is_same = named->places->lines[line].function == scope && all[line].kind == all[block->line].kind &&
                   strcmp(all[line].name, all[block->line].name) == 0;
    return is_same ? line : -1;
}

/* Where Halide numbers them, loops and steps have a count each. */
static int series_of(const mention *block) {
    return block->name.number && !is_loop(block->name.kind);
}

static int by_order(const void *a, const void *b) {
    const mention *x = a, *y = b;
    if (series_of(x) != series_of(y))
        return series_of(x) - series_of(y);
    return x->order != y->order ? (x->order > y->order) - (x->order < y->order) : x->line - y->line;
}

/* Of several lines of one name, takes for each block the first that keeps the blocks in the statement's order. */
static void choose_by_order(const hl_named_lines *named, mentions *all) {
    qsort(all->items, all->count, sizeof(mention), by_order);
    hl_map reached = {0}; /* From the first line of a name to the last that was chosen, plus 1. */
    mention before = {.line = -1};
    int last = -1;
    for (size_t i = 0; i < all->count; i++) {
        mention *block = &all->items[i];
        if (!block->order)
            continue;
        if (series_of(block) != series_of(&before))
            last = -1;
        bool is_same = by_order(block, &before) == 0;
        before = *block;
        int line = HL_MAX(block->line, (int)hl_map_get(&reached, (uint64_t)block->line) - 1);
        while (!is_same && named->next[line] >= 0 && (line <= last || (line == block->line && !block->name.number)))
            line = named->next[line];
        hl_map_set(&reached, (uint64_t)block->line, (uint64_t)line + 1);
        block->line = line;
        last = HL_MAX(last, line);
    }
    hl_map_fini(&reached);
}

static void choose_lines(const hl_named_lines *named, int scope, mentions *all) {
    size_t numbered = 0;
    while (numbered < all->count && numbered_line(named, scope, &all->items[numbered]) >= 0)
        numbered++;
    if (numbered < all->count)
        choose_by_order(named, all);
    for (size_t i = 0; numbered == all->count && i < all->count; i++)
        all->items[i].line = numbered_line(named, scope, &all->items[i]);
}

static int position_of(const hl_places *places, const mention *block) {
    if (block->name.kind == HL_BLOCK_END_FOR)
        return places->lines[block->line].end;
    return block->name.kind == HL_BLOCK_FOR && hl_block_is_before(block->added) ? block->line : block->line + 1;
}

bool hl_find_positions(const hl_named_lines *named, const hl_listing *listing, const hl_listed_function *function,
                       int scope, int *positions, hl_error *error) {
    mentions all = {0};
    const char *lacking = NULL, *doubtful = NULL;
    size_t doubts = 0;
    for (int b = 0; b < function->end_block - function->first_block; b++) {
        mention block = {b, hl_block_name_read(listing->blocks.items[function->first_block + b].name), .line = -1};
        positions[b] = -1;
        if (block.name.kind == HL_BLOCK_PLAIN)
            continue;
        /* LLVM adds ".i" to the blocks of a function that it inlines. */
        if (!look_up(named, scope, &block) && !(strstr(block.name.rest, ".i") && look_up(named, ANYWHERE, &block))) {
            lacking = block.name.rest;
            continue;
        }
        /* The added words may be some of LLVM's that we do not know, or the variables of another schedule. */
        if (block.name.rest + hl_block_stem_length(block.name.rest) > block.added) {
            doubtful = block.name.rest;
            doubts++;
        }
        HL_PUSH(all, block);
    }
    choose_lines(named, scope, &all);
    for (size_t i = 0; i < all.count; i++)
        positions[all.items[i].block] = position_of(named->places, &all.items[i]);
    if (!lacking && doubts > all.count / 4)
        lacking = doubtful;
    free(all.items);
    return !lacking || hl_fail(error, "it lacks %.*s", (int)hl_block_stem_length(lacking), lacking);
}

bool hl_find_scope(const hl_named_lines *named, const hl_listing *listing, const hl_listed_function *function,
                   int *scope) {
    *scope = hl_places_function(named->places, function->name);
    if (*scope >= 0 || hl_task_loop(function->name))
        return *scope >= 0;
    for (int b = function->first_block; b < function->end_block; b++) {
        mention block = {.name = hl_block_name_read(listing->blocks.items[b].name)};
        if (block.name.kind != HL_BLOCK_PLAIN && look_up(named, ANYWHERE, &block)) {
            *scope = named->places->lines[block.line].function;
            return true;
        }
    }
    return named->places->root < 0 && hl_is_entry_symbol(function->name, named->places->map->name);
}
