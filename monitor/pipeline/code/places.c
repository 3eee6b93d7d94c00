#include "monitor/pipeline/code/places.h"

#include "monitor/pipeline/code/names.h"
#include "monitor/text/name.h"

#include <stdlib.h>

/* Loops deeper than this count as part of the one around them, so that no walk up the nest is long. */
enum { MAX_DEPTH = 200 };

/* Of a statement's pipelines, the one with the code's name, or else the last that produces anything. */
static int choose_root(const hl_stmt *stmt, const char *name) {
    int root = -1, best = 0;
    for (int row = 0; row < (int)stmt->outline.count; row = stmt->outline.items[row].end) {
        int number = stmt->outline.items[row].line;
        const hl_stmt_line *line = &stmt->lines.items[number];
        if (line->kind != HL_STMT_PIPELINE)
            continue;
        int score = (stmt->outline.items[row].end > row + 1 ? 4 : 1) + (strcmp(line->name, name) == 0) +
                    hl_same_pipeline_name(line->name, name);
        if (score >= best) {
            root = number;
            best = score;
        }
    }
    return root;
}

static int add_place(hl_places *nest, int outer, int number) {
    hl_code_map *map = nest->map;
    const hl_stmt_line *line = &nest->stmt->lines.items[number];
    size_t func = line->kind == HL_STMT_PRODUCE ? 0 : hl_stmt_loop_func(line->name);
    long stage = func ? strtol(line->name + func + 2, NULL, 10) : -1;
    HL_PUSH(map->places, (hl_place){.kind = line->kind,
                                    .name = hl_strdup(line->name),
                                    .outer = outer,
                                    .depth = map->places.items[outer].depth + 1,
                                    .stage = (int)HL_MIN(stage, INT16_MAX),
                                    .line = number});
    return (int)map->places.count - 1;
}

static void add_places(hl_places *nest) {
    const hl_stmt *stmt = nest->stmt;
    hl_code_map *map = nest->map;
    HL_PUSH(map->places,
            (hl_place){HL_STMT_PIPELINE, hl_strdup(map->name), .outer = -1, .stage = -1, .line = nest->root});
    int *by_depth = hl_alloc(stmt->outline.count, sizeof *by_depth);
    for (int row = 0; row < (int)stmt->outline.count; row++) {
        const hl_stmt_row *at = &stmt->outline.items[row];
        hl_stmt_kind kind = stmt->lines.items[at->line].kind;
        if (at->depth == 0 && nest->root >= 0 && at->line != nest->root) {
            row = at->end - 1;
            continue;
        }
        int place = at->depth ? by_depth[at->depth - 1] : 0;
        if ((kind == HL_STMT_PRODUCE || kind == HL_STMT_PARALLEL || kind == HL_STMT_LOOP) &&
            map->places.items[place].depth < MAX_DEPTH)
            place = add_place(nest, place, at->line);
        nest->lines[at->line].place = by_depth[at->depth] = place;
    }
    free(by_depth);
    for (int i = (int)map->places.count; i-- > 0;) {
        hl_place *place = &map->places.items[i];
        place->end = HL_MAX(place->end, i + 1);
        if (place->outer >= 0)
            map->places.items[place->outer].end = HL_MAX(map->places.items[place->outer].end, place->end);
    }
}

static void add_function(hl_places *nest, const char *name, size_t length, int line) {
    hl_map_set(&nest->functions, hl_hash(name, length), (uint64_t)line + 1);
}

/* A task is known by its function's name, and by its loop's: the pipeline may have been compiled under another name,
 * and a conceptual statement has no functions for tasks. */
static void name_function(hl_places *nest, int number) {
    const hl_stmt_line *line = &nest->stmt->lines.items[number];
    const char *name = hl_stmt_function_name(line->text);
    char *symbol = name ? hl_format("%.*s", (int)strcspn(name, " \t("), name) : hl_task_symbol(line->name);
    add_function(nest, symbol, strlen(symbol), number);
    const char *loop = hl_task_loop(symbol);
    if (loop)
        add_function(nest, loop, strlen(loop), number);
    free(symbol);
}

static void describe_lines(hl_places *nest) {
    const hl_stmt_line *lines = nest->stmt->lines.items;
    int count = (int)nest->stmt->lines.count;
    /* Only a task's function comes before the line that it is inside, and it has its place by now. */
    for (int i = 0; i < count; i++) {
        hl_placed_line *line = &nest->lines[i], *outer = lines[i].outer < 0 ? NULL : &nest->lines[lines[i].outer];
        bool is_function = lines[i].kind == HL_STMT_PIPELINE || lines[i].kind == HL_STMT_PARALLEL;
        line->function = is_function ? i : outer ? outer->function : -1;
        if (line->place < 0 && outer)
            line->place = outer->place;
        if (is_function && line->place >= 0)
            name_function(nest, i);
    }
    for (int i = count; i-- > 0;) {
        nest->lines[i].end = HL_MAX(nest->lines[i].end, i + 1);
        if (lines[i].outer >= 0 && lines[i].outer < i)
            nest->lines[lines[i].outer].end = HL_MAX(nest->lines[lines[i].outer].end, nest->lines[i].end);
    }
}

void hl_places_init(hl_places *nest, hl_code_map *map, const hl_stmt *stmt) {
    *nest =
        (hl_places){map, stmt, hl_alloc(stmt->lines.count, sizeof *nest->lines), .root = choose_root(stmt, map->name)};
    for (size_t i = 0; i < stmt->lines.count; i++)
        nest->lines[i].place = -1;
    add_places(nest);
    describe_lines(nest);
    hl_places_find_funcs(nest);
    map->places.items[0].func = -1;
    for (size_t i = 1; i < map->places.count; i++) {
        hl_place *place = &map->places.items[i];
        int own = hl_places_func(nest, stmt->lines.items[place->line].own_func);
        place->func = own >= 0 ? own : map->places.items[place->outer].func;
    }
}

void hl_places_fini(hl_places *nest) {
    free(nest->lines);
    hl_map_fini(&nest->funcs);
    hl_map_fini(&nest->functions);
}

static int find_function(const hl_places *nest, const char *name) {
    return (int)hl_map_get(&nest->functions, hl_hash(name, strlen(name))) - 1;
}

int hl_places_function(const hl_places *nest, const char *symbol) {
    int line = find_function(nest, symbol);
    const char *loop = hl_task_loop(symbol);
    if (line < 0 && loop)
        return find_function(nest, loop);
    return line < 0 && hl_is_entry_symbol(symbol, nest->map->name) ? nest->root : line;
}

int hl_places_common(const hl_places *nest, int a, int b) {
    const hl_place *places = nest->map->places.items;
    if (a < 0 || b < 0)
        return HL_MAX(a, b);
    while (b < a || b >= places[a].end)
        a = places[a].outer;
    return a;
}
