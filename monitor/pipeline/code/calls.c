#include "monitor/pipeline/code/calls.h"

#include "monitor/pipeline/code/names.h"

#include <ctype.h>
#include <stdlib.h>

static const char MALLOC[] = "halide_malloc";
enum { STACK_BYTES = 16 << 10 /* Halide's limit. */, MAX_STEPS = 200 };

/* Of "float32 * 8 * 3]" and what follows; -1 if it is no constant. */
static double constant_bytes(const char *text) {
    char *at;
    double bytes = (double)strtol(text + strcspn(text, "0123456789 "), &at, 10) / 8;
    if (*at == 'x')
        bytes *= (double)strtol(at + 1, &at, 10);
    while (strncmp(at, " * ", 3) == 0 && isdigit((unsigned char)at[3]))
        bytes *= (double)strtol(at + 3, &at, 10);
    return *at == ']' ? bytes : -1;
}

static bool is_on_heap(const hl_stmt_line *line) {
    const char *shape = strchr(line->text, '[');
    if (line->kind != HL_STMT_ALLOCATE || !shape || strstr(shape, "] in Register"))
        return false;
    double bytes = constant_bytes(shape + 1);
    /* One on the stack whose size is not known moves to the heap if it turns out large. */
    return strstr(shape, "] in Heap") || bytes < 0 || (bytes > STACK_BYTES && !strstr(shape, "] in Stack"));
}

static bool calls_malloc(const hl_stmt *stmt, int number) {
    const hl_stmt_line *line = &stmt->lines.items[number];
    return is_on_heap(line) && !strstr(line->text, "custom_new") &&
           (number + 1 == (int)stmt->lines.count || strncmp(line[1].text, "custom_new", 10) != 0);
}

static uint64_t key_of(int scope, const char *name, size_t length) {
    return hl_hash(name, length) + hl_mix((uint64_t)scope);
}

static void add_call(hl_calls *calls, int line, const char *name, size_t length) {
    uint64_t key = key_of(calls->places->lines[line].function, name, length);
    HL_RESERVE(calls->lines, calls->lines.count + 1);
    if (!hl_map_get(&calls->lists, key))
        hl_map_set(&calls->lists, key, ++calls->lines.count);
    size_t index = hl_map_get(&calls->lists, key) - 1;
    HL_PUSH(calls->lines.items[index], line);
}

static void read_calls(hl_calls *calls, const hl_map *callees, int line) {
    const char *text = calls->places->stmt->lines.items[line].text;
    for (const char *open = text; (open = strchr(open, '(')); open++) {
        const char *name = open;
        while (name > text && (isalnum((unsigned char)name[-1]) || name[-1] == '_'))
            name--;
        if (name < open && hl_map_get(callees, hl_hash(name, (size_t)(open - name))))
            add_call(calls, line, name, (size_t)(open - name));
    }
}

void hl_calls_init(hl_calls *calls, const hl_places *places, const hl_listing *listing) {
    *calls = (hl_calls){.places = places};
    hl_map callees = {0};
    for (size_t i = 0; listing && i < listing->instructions.count; i++) {
        const hl_listed_instruction *call = &listing->instructions.items[i];
        /* LLVM merges the calls that report errors. */
        if (call->token == HL_TOKEN_CALL && call->symbol && strncmp(call->symbol, "halide_error", 12) != 0)
            hl_map_set(&callees, hl_hash(call->symbol, hl_listed_symbol_length(call->symbol)), 1);
    }
    for (int i = 0; i < (int)places->stmt->lines.count; i++) {
        if (places->lines[i].place < 0 || places->lines[i].function == i)
            continue;
        if (calls_malloc(places->stmt, i))
            add_call(calls, i, MALLOC, strlen(MALLOC));
        else if (callees.count)
            read_calls(calls, &callees, i);
    }
    hl_map_fini(&callees);
}

void hl_calls_fini(hl_calls *calls) {
    for (size_t i = 0; i < calls->lines.count; i++)
        free(calls->lines.items[i].items);
    free(calls->lines.items);
    hl_map_fini(&calls->lists);
}

/* If `line` is in an `else` of a branch that `start` is in, gives the line of the first such `else`. Else -1. */
static int else_that_holds(const hl_places *places, int start, int line) {
    const hl_stmt_line *lines = places->stmt->lines.items;
    int count = (int)places->stmt->lines.count, steps = 0;
    for (int up = lines[start].outer; up >= 0 && up < start && places->lines[up].end <= line && steps < MAX_STEPS;
         up = lines[up].outer) {
        int first = places->lines[up].end, end = first;
        for (steps++; end < count && end <= line && lines[end].kind == HL_STMT_BRANCH && *lines[end].text == '}' &&
                      steps < MAX_STEPS;
             steps++)
            end = places->lines[end].end;
        if (line < end)
            return first;
    }
    return -1;
}

int hl_calls_find(const hl_calls *calls, int scope, const char *symbol, int start, int end) {
    uint64_t found = hl_map_get(&calls->lists, key_of(scope, symbol, hl_listed_symbol_length(symbol)));
    for (int tries = 0; found && end > start && tries < MAX_STEPS; tries++) {
        const int *lines = calls->lines.items[found - 1].items;
        size_t low = 0, high = calls->lines.items[found - 1].count;
        while (low < high) {
            size_t middle = (low + high) / 2;
            if (lines[middle] < end)
                low = middle + 1;
            else
                high = middle;
        }
        if (!low || lines[low - 1] < start)
            break;
        end = else_that_holds(calls->places, start, lines[low - 1]);
        if (end < 0)
            return lines[low - 1];
    }
    return -1;
}

static int allocated_at(const hl_places *places, int line) {
    return hl_places_func(places, places->stmt->lines.items[line].own_func);
}

/* We do not know which callee is halide_malloc, but nobody asks of the others. If a function calls one as many times as
 * it has allocations, they are in the statement's order, as LLVM lays out the likely path. */
static void allocations_by_order(const hl_places *places, const hl_code_symbol *symbol, const int *lines,
                                 size_t count) {
    hl_operation *operations = places->map->machine->operations.items;
    bool one_func = true;
    for (size_t k = 1; k < count; k++)
        one_func &= allocated_at(places, lines[k]) == allocated_at(places, lines[0]);
    hl_map calls = {0}, seen = {0};
    for (int i = symbol->first; i < symbol->end; i++)
        if (operations[i].token == HL_TOKEN_CALL && operations[i].refers)
            hl_map_set(&calls, operations[i].refers, hl_map_get(&calls, operations[i].refers) + 1);
    for (int i = symbol->first; i < symbol->end; i++) {
        if (operations[i].token != HL_TOKEN_CALL)
            continue;
        uint64_t rank = hl_map_get(&seen, operations[i].refers);
        hl_map_set(&seen, operations[i].refers, rank + 1);
        if (operations[i].allocates < 0 && (one_func || hl_map_get(&calls, operations[i].refers) == count))
            operations[i].allocates = allocated_at(places, lines[one_func ? 0 : rank]);
    }
    hl_map_fini(&calls);
    hl_map_fini(&seen);
}

void hl_find_allocations(const hl_places *places) {
    const hl_code_map *map = places->map;
    hl_operation *operations = map->machine->operations.items;
    for (size_t i = 0; i < map->instructions.count; i++) {
        int line = map->instructions.items[i].line;
        if (operations[i].token == HL_TOKEN_CALL && line >= 0 &&
            places->stmt->lines.items[line].kind == HL_STMT_ALLOCATE)
            operations[i].allocates = allocated_at(places, line);
    }
    if (map->detail != HL_KNOWS_SYMBOLS)
        return;
    hl_calls calls;
    hl_calls_init(&calls, places, NULL);
    for (size_t s = 0; s < map->machine->symbols.count; s++) {
        const hl_code_symbol *symbol = &map->machine->symbols.items[s];
        int scope = hl_places_function(places, symbol->name);
        uint64_t found = scope < 0 ? 0 : hl_map_get(&calls.lists, key_of(scope, MALLOC, strlen(MALLOC)));
        if (found && calls.lines.count)
            allocations_by_order(places, symbol, calls.lines.items[found - 1].items,
                                 calls.lines.items[found - 1].count);
    }
    hl_calls_fini(&calls);
}
