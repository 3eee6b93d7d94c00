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

/* With exact lines, a store in another Func's loop, as under compute_with, can be told from that. */
static bool is_foreign_store(const hl_places *places, int outer, int number) {
    const hl_stmt_line *line = &places->stmt->lines.items[number];
    if (line->kind != HL_STMT_STORE || outer == 0 || !places->has_exact_lines)
        return false;
    const char *func = hl_stmt_func(places->stmt, places->map->places.items[outer].line);
    return func && strcmp(func, line->own_func) != 0;
}

static int add_place(hl_places *places, int outer, int number) {
    hl_code_map *map = places->map;
    const hl_stmt_line *line = &places->stmt->lines.items[number];
    bool is_store = line->kind == HL_STMT_STORE;
    size_t func = is_store || line->kind == HL_STMT_PRODUCE ? 0 : hl_stmt_loop_func(line->name);
    long stage = func ? strtol(line->name + func + 2, NULL, 10) : -1;
    HL_PUSH(map->places, (hl_place){.kind = is_store ? HL_STMT_PRODUCE : line->kind,
                                    .name = hl_strdup(is_store ? line->own_func : line->name),
                                    .outer = outer,
                                    .depth = map->places.items[outer].depth + 1,
                                    .stage = (int)HL_MIN(stage, INT16_MAX),
                                    .line = number});
    return (int)map->places.count - 1;
}

static void add_places(hl_places *places) {
    const hl_stmt *stmt = places->stmt;
    hl_code_map *map = places->map;
    HL_PUSH(map->places,
            (hl_place){HL_STMT_PIPELINE, hl_strdup(map->name), .outer = -1, .stage = -1, .line = places->root});
    int *by_depth = hl_alloc(stmt->outline.count, sizeof *by_depth);
    for (int row = 0; row < (int)stmt->outline.count; row++) {
        const hl_stmt_row *at = &stmt->outline.items[row];
        hl_stmt_kind kind = stmt->lines.items[at->line].kind;
        if (at->depth == 0 && places->root >= 0 && at->line != places->root) {
            row = at->end - 1;
            continue;
        }
        int place = at->depth ? by_depth[at->depth - 1] : 0;
        if ((kind == HL_STMT_PRODUCE || kind == HL_STMT_PARALLEL || kind == HL_STMT_LOOP ||
             is_foreign_store(places, place, at->line)) &&
            map->places.items[place].depth < MAX_DEPTH)
            place = add_place(places, place, at->line);
        places->lines[at->line].place = by_depth[at->depth] = place;
    }
    free(by_depth);
    for (int i = (int)map->places.count; i-- > 0;) {
        hl_place *place = &map->places.items[i];
        place->end = HL_MAX(place->end, i + 1);
        if (place->outer >= 0)
            map->places.items[place->outer].end = HL_MAX(map->places.items[place->outer].end, place->end);
    }
}

/* Of a task's symbol less the "__1" that tells it from an earlier one of that name, of this or another lowering. */
static size_t task_stem_length(const char *symbol) {
    size_t length = strlen(symbol), digits = length;
    while (digits > 0 && symbol[digits - 1] >= '0' && symbol[digits - 1] <= '9')
        digits--;
    return digits > 2 && digits < length && strncmp(symbol + digits - 2, "__", 2) == 0 ? digits - 2 : length;
}

/* A task is known by its function's name, and by its loop's with its rank among those of that name: the pipeline may
 * have been compiled under another name, and a conceptual statement has no functions. */
static void name_function(hl_places *places, int number) {
    const hl_stmt_line *line = &places->stmt->lines.items[number];
    const char *name = hl_stmt_function_name(line->text);
    char *symbol = name ? hl_format("%.*s", (int)strcspn(name, " \t("), name) : hl_task_symbol(line->name);
    if (name)
        hl_map_set(&places->functions, hl_hash_name(symbol), (uint64_t)number + 1);
    const char *loop = hl_task_loop(symbol);
    if (loop) {
        uint64_t key = hl_hash(loop, task_stem_length(loop)), count = hl_map_get(&places->tasks, key) + 1;
        hl_map_set(&places->tasks, key, count);
        hl_map_set(&places->tasks, key + count, (uint64_t)number + 1);
    }
    free(symbol);
}

static void describe_lines(hl_places *places) {
    const hl_stmt_line *lines = places->stmt->lines.items;
    int count = (int)places->stmt->lines.count;
    /* Only a task's function comes before the line that it is inside, and it has its place by now. */
    for (int i = 0; i < count; i++) {
        hl_placed_line *line = &places->lines[i];
        int outer = lines[i].outer;
        bool is_function = lines[i].kind == HL_STMT_PIPELINE || lines[i].kind == HL_STMT_PARALLEL;
        line->function = is_function ? i : outer >= 0 ? places->lines[outer].function : -1;
        if (line->place < 0 && outer >= 0)
            line->place = places->lines[outer].place;
        if (is_function && line->place >= 0)
            name_function(places, i);
    }
    for (int i = count; i-- > 0;) {
        places->lines[i].end = HL_MAX(places->lines[i].end, i + 1);
        if (lines[i].outer >= 0 && lines[i].outer < i)
            places->lines[lines[i].outer].end = HL_MAX(places->lines[lines[i].outer].end, places->lines[i].end);
    }
}

void hl_places_init(hl_places *places, hl_code_map *map, const hl_stmt *stmt) {
    *places = (hl_places){map, stmt, hl_alloc(stmt->lines.count, sizeof *places->lines),
                          .root = choose_root(stmt, map->name)};
    places->has_exact_lines = map->code->sections[HL_CODE_LINES] && *map->code->sections[HL_CODE_LINES];
    for (size_t i = 0; i < stmt->lines.count; i++)
        places->lines[i].place = -1;
    add_places(places);
    describe_lines(places);
    hl_places_find_funcs(places);
    map->places.items[0].func = -1;
    for (size_t i = 1; i < map->places.count; i++) {
        hl_place *place = &map->places.items[i];
        int own = hl_places_func(places, stmt->lines.items[place->line].own_func);
        place->func = own >= 0 ? own : map->places.items[place->outer].func;
    }
}

void hl_places_fini(hl_places *places) {
    free(places->lines);
    hl_map_fini(&places->funcs);
    hl_map_fini(&places->functions);
    hl_map_fini(&places->tasks);
}

void hl_places_forget(hl_code_map *map) {
    for (size_t i = 0; i < map->places.count; i++)
        free(map->places.items[i].name);
    for (size_t i = 0; i < map->funcs.count; i++) {
        free(map->funcs.items[i].name);
        free(map->funcs.items[i].producers.items);
    }
    free(map->places.items);
    free(map->funcs.items);
    memset(&map->places, 0, sizeof map->places);
    memset(&map->funcs, 0, sizeof map->funcs);
}

int hl_places_function(const hl_places *places, const char *symbol) {
    int line = (int)hl_map_get(&places->functions, hl_hash_name(symbol)) - 1;
    const char *loop = hl_task_loop(symbol);
    if (line >= 0 || !loop)
        return line < 0 && hl_is_entry_symbol(symbol, places->map->name) ? places->root : line;
    size_t stem = task_stem_length(loop);
    uint64_t key = hl_hash(loop, stem), count = hl_map_get(&places->tasks, key);
    uint64_t rank = loop[stem] ? strtoull(loop + stem + 2, NULL, 10) : 0;
    return count ? (int)hl_map_get(&places->tasks, key + rank % count + 1) - 1 : -1;
}

int hl_places_common(const hl_places *places, int a, int b) {
    const hl_place *all = places->map->places.items;
    if (a < 0 || b < 0)
        return HL_MAX(a, b);
    while (b < a || b >= all[a].end)
        a = all[a].outer;
    return a;
}
