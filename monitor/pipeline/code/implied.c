#include "monitor/pipeline/code/implied.h"

#include "monitor/pipeline/code/names.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct implier {
    hl_stmt *stmt;
    hl_map tasks; /* From the hash of a symbol to its line plus 1. */
    hl_map loops; /* From a line and the name of a loop inside it, likewise. */
} implier;

static int task_line(const implier *in, const char *symbol, size_t length) {
    uint64_t found = hl_map_get(&in->tasks, hl_hash(symbol, length));
    return found ? (int)found - 1 : 0;
}

/* The name of a task inside another starts with that one's. */
static void add_tasks(implier *in, const hl_code_map *map, const char **symbols, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (hl_is_entry_symbol(symbols[i], map->name) || hl_is_wrapper_symbol(symbols[i]) ||
            hl_is_runtime_symbol(symbols[i]) || task_line(in, symbols[i], strlen(symbols[i])))
            continue;
        char *name = hl_task_name(symbols[i], map->name);
        int number = hl_stmt_add(in->stmt, 0, HL_STMT_PARALLEL, name);
        hl_stmt_line *line = &in->stmt->lines.items[number];
        free(name);
        free(line->text);
        line->text = hl_format("func %s", symbols[i]);
        hl_map_set(&in->tasks, hl_hash_name(symbols[i]), (uint64_t)number + 1);
    }
    for (size_t i = 0; i < count; i++) {
        int number = task_line(in, symbols[i], strlen(symbols[i]));
        const char *loop = hl_task_loop(symbols[i]);
        if (number && loop && loop > symbols[i])
            in->stmt->lines.items[number].outer = task_line(in, symbols[i], (size_t)(loop - 1 - symbols[i]));
    }
}

/* Digits at the end are LLVM's if the function also has a loop of the name without them. */
static size_t loop_name_length(const hl_map *stems, const hl_block_name *name) {
    size_t whole = hl_block_stem_length(name->rest), length = whole;
    for (size_t at = whole; !name->number && at > 1 && whole - at < 9 && isdigit((unsigned char)name->rest[at - 1]);
         at--)
        if (hl_map_get(stems, hl_hash(name->rest, at - 1)))
            length = at - 1;
    return length;
}

static bool is_before(const hl_block_name *name) {
    return hl_block_is_before(name->rest + hl_block_stem_length(name->rest));
}

/* The block that a loop has its name from: its header, or else the nearest before that, such as a preheader. */
static hl_block_name name_of_loop(const hl_listing *listing, const hl_listed_function *function, int header) {
    enum { REACH = 12 };
    for (int b = header; b >= function->first_block && b > header - REACH; b--) {
        const hl_listing_block *block = &listing->blocks.items[b];
        hl_block_name name = hl_block_name_read(block->name);
        if (name.kind == HL_BLOCK_FOR && is_before(&name) == (b < header))
            return name;
        if (name.kind != HL_BLOCK_PLAIN)
            break;
    }
    return (hl_block_name){HL_BLOCK_PLAIN, 0, ""};
}

/* The line of the loop of that name inside `outer`, which is added if it is new; or `outer` if that has the name. */
static int named_line(implier *in, const hl_map *stems, int outer, const hl_block_name *name) {
    char *loop = hl_format("%.*s", (int)loop_name_length(stems, name), name->rest);
    uint64_t key = hl_hash_name(loop) + hl_mix((uint64_t)outer);
    const hl_stmt_line *around = &in->stmt->lines.items[outer];
    if (!hl_map_get(&in->loops, key)) {
        bool is_same = around->kind == HL_STMT_LOOP && strcmp(around->name, loop) == 0;
        hl_map_set(&in->loops, key, (uint64_t)(is_same ? outer : hl_stmt_add(in->stmt, outer, HL_STMT_LOOP, loop)) + 1);
    }
    free(loop);
    return (int)hl_map_get(&in->loops, key) - 1;
}

/* Gives the line of the loop with that header, and adds it and those around it if they are new. */
static int loop_line(implier *in, hl_listing *listing, const hl_listed_function *function, const hl_map *stems,
                     int header) {
    if (header < 0)
        return task_line(in, function->name, strlen(function->name));
    hl_listing_block *block = &listing->blocks.items[header];
    if (block->place >= 0)
        return block->place;
    int outer = loop_line(in, listing, function, stems, block->outer_loop);
    hl_block_name name = name_of_loop(listing, function, header);
    if (name.kind == HL_BLOCK_PLAIN)
        return block->place = outer;
    return block->place = named_line(in, stems, outer, &name);
}

static void add_loops(implier *in, hl_listing *listing, const hl_listed_function *function) {
    hl_map stems = {0};
    for (int b = function->first_block; b < function->end_block; b++) {
        hl_block_name name = hl_block_name_read(listing->blocks.items[b].name);
        if (name.kind == HL_BLOCK_FOR || name.kind == HL_BLOCK_END_FOR)
            hl_map_set(&stems, hl_hash(name.rest, hl_block_stem_length(name.rest)), 1);
        listing->blocks.items[b].place = -1;
    }
    for (int b = function->first_block; b < function->end_block; b++) {
        hl_listing_block *block = &listing->blocks.items[b];
        hl_block_name name = hl_block_name_read(block->name);
        int line = loop_line(in, listing, function, &stems, block->loop);
        /* A turn of a loop that LLVM has unrolled lies outside it. */
        bool is_turn = block->loop != b && name.kind == HL_BLOCK_FOR && !is_before(&name);
        block->place = is_turn ? named_line(in, &stems, line, &name) : line;
    }
    hl_map_fini(&stems);
}

void hl_imply_stmt(hl_stmt *stmt, const hl_code_map *map, hl_listing *listing) {
    implier in = {.stmt = stmt};
    HL_ARRAY(const char *) symbols = {0};
    for (size_t f = 0; f < listing->functions.count; f++)
        HL_PUSH(symbols, listing->functions.items[f].name);
    for (size_t s = 0; s < map->machine->symbols.count; s++)
        if (map->machine->symbols.items[s].end > map->machine->symbols.items[s].first)
            HL_PUSH(symbols, map->machine->symbols.items[s].name);
    hl_stmt_add(stmt, -1, HL_STMT_PIPELINE, map->name);
    add_tasks(&in, map, symbols.items, symbols.count);
    for (size_t f = 0; f < listing->functions.count; f++)
        add_loops(&in, listing, &listing->functions.items[f]);
    for (size_t i = 0; i < listing->instructions.count; i++)
        listing->instructions.items[i].line = -1;
    hl_stmt_make_outline(stmt);
    free(symbols.items);
    hl_map_fini(&in.tasks);
    hl_map_fini(&in.loops);
}
