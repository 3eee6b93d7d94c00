/* The Funcs of a statement, and which loads from which. */
#include "monitor/pipeline/code/names.h"
#include "monitor/pipeline/code/places.h"

#include <stdlib.h>

static const char NAME_ENDS[] = " \t,()[]{}*+-/%<>=!&|\"";

typedef struct func_finder {
    hl_places *places;
    hl_map arguments, allocated; /* Hashes of Funcs' names. */
    hl_map edges;
    HL_ARRAY(int) waiting; /* What the lets since the last other line have loaded. */
} func_finder;

int hl_places_func(const hl_places *places, const char *name) {
    return name ? (int)hl_map_get(&places->funcs, hl_hash_name(name)) - 1 : -1;
}

static int add_func(func_finder *in, const char *name, size_t length, bool is_input) {
    hl_code_map *map = in->places->map;
    uint64_t key = hl_hash(name, length);
    if (!hl_map_get(&in->places->funcs, key)) {
        hl_code_func func = {.name = hl_format("%.*s", (int)length, name), .merged_into = -1};
        func.role = is_input ? HL_FUNC_INPUT : hl_map_get(&in->arguments, key) ? HL_FUNC_OUTPUT : HL_FUNC_COMPUTED;
        HL_PUSH(map->funcs, func);
        hl_map_set(&in->places->funcs, key, map->funcs.count);
    }
    return (int)hl_map_get(&in->places->funcs, key) - 1;
}

/* "func blur (input, blur.0, blur.1) {" */
static void read_arguments(func_finder *in, const char *text) {
    for (const char *at = text + strcspn(text, "("); *(at += strspn(at, "(), {"));) {
        size_t length = strcspn(at, ",)");
        hl_map_set(&in->arguments, hl_hash(at, hl_stmt_buffer_func(at, length)), 1);
        at += length;
    }
}

/* A conceptual statement declares no inputs, so there any name is one that is neither produced nor allocated. */
static void note_load(func_finder *in, const char *buffer, size_t length, bool may_be_new) {
    length = hl_stmt_buffer_func(buffer, length);
    uint64_t key = hl_hash(buffer, length);
    if (hl_map_get(&in->places->funcs, key) || hl_map_get(&in->arguments, key) ||
        (may_be_new && in->places->root < 0 && !hl_map_get(&in->allocated, key)))
        HL_PUSH(in->waiting, add_func(in, buffer, length, true));
}

/* An extern stage or a GPU kernel loads nothing here, but is given "f.buffer". So are a task's closure and the
 * runtime's own functions, which say nothing of who reads it. */
static bool passes_buffers(const char *text) {
    return !strstr(text, "parallel_closure") && !strstr(text, "_halide_buffer_get_") && !strstr(text, "halide_trace") &&
           !strstr(text, "load_typed_struct_member");
}

/* Where a buffer's name starts, given its last word: a name may have blanks in it. */
static const char *name_start(const func_finder *in, const char *text, const char *word, const char *end) {
    enum { MOST_WORDS = 8 };
    const char *start = word;
    for (int words = 1; words < MOST_WORDS && start - text >= 2 && start[-1] == ' ' && !strchr(NAME_ENDS, start[-2]);
         words++) {
        for (start--; start > text && !strchr(NAME_ENDS, start[-1]);)
            start--;
        uint64_t key = hl_hash(start, hl_stmt_buffer_func(start, (size_t)(end - start)));
        if (hl_map_get(&in->places->funcs, key) || hl_map_get(&in->arguments, key))
            word = start;
    }
    return word;
}

static void read_loads(func_finder *in, const char *text) {
    static const char BUFFER[] = ".buffer";
    const size_t tail = sizeof BUFFER - 1;
    bool passes = strstr(text, BUFFER) && passes_buffers(text), quoted = false;
    for (const char *at = text; *at;) {
        size_t length = strcspn(at, NAME_ENDS);
        bool loads = length && !quoted && at[length] == '[';
        if (loads || (passes && length > tail && memcmp(at + length - tail, BUFFER, tail) == 0)) {
            const char *end = at + length - (loads ? 0 : tail), *start = name_start(in, text, at, end);
            note_load(in, start, (size_t)(end - start), loads);
        }
        quoted ^= *at == '"';
        at += HL_MAX(length, 1);
    }
}

static void add_edges(func_finder *in, int consumer) {
    for (size_t i = 0; consumer >= 0 && i < in->waiting.count; i++) {
        int producer = in->waiting.items[i];
        uint64_t key = (uint64_t)consumer << 32 | (uint64_t)producer;
        if (producer != consumer && !hl_map_get(&in->edges, key))
            HL_PUSH(in->places->map->funcs.items[consumer].producers, producer);
        hl_map_set(&in->edges, key, 1);
    }
    in->waiting.count = 0;
}

/* Under compute_with the loop is another Func's, so a let's loads are for the store that follows it, if one does. */
static void find_edges(func_finder *in) {
    const hl_stmt *stmt = in->places->stmt;
    int around = -1;
    for (int i = 0; i < (int)stmt->lines.count; i++) {
        const hl_stmt_line *line = &stmt->lines.items[i];
        if (in->places->lines[i].place < 0)
            continue;
        bool is_let = strncmp(line->text, "let ", 4) == 0;
        int func = hl_places_func(in->places, hl_stmt_func(stmt, i)), function = in->places->lines[i].function;
        if (func < 0 && function >= 0)
            func = hl_places_func(in->places, hl_stmt_func(stmt, function));
        if (!is_let && line->kind != HL_STMT_STORE)
            add_edges(in, around);
        if (line->kind != HL_STMT_ALLOCATE)
            read_loads(in, line->text);
        if (!is_let)
            add_edges(in, func);
        around = func;
    }
    add_edges(in, around);
}

/* Depth first. A damaged statement may have a cycle, whose last edge is dropped. */
static void sort_funcs(hl_places *places) {
    hl_code_func *funcs = places->map->funcs.items;
    size_t count = places->map->funcs.count;
    hl_code_func *sorted = hl_alloc(count, sizeof *sorted);
    struct visit {
        bool seen;
        size_t next;
        int from, rank; /* The rank counts from 1. */
    } *visits = hl_alloc(count, sizeof *visits);
    int done = 0;
    for (int start = 0; start < (int)count; start++) {
        if (visits[start].seen)
            continue;
        visits[start] = (struct visit){.seen = true, .from = -1};
        for (int at = start; at >= 0;) {
            hl_code_func *func = &funcs[at];
            if (visits[at].next < func->producers.count) {
                int producer = func->producers.items[visits[at].next++];
                if (!visits[producer].seen) {
                    visits[producer] = (struct visit){.seen = true, .from = at};
                    at = producer;
                }
                continue;
            }
            size_t kept = 0;
            for (size_t i = 0; i < func->producers.count; i++)
                if (visits[func->producers.items[i]].rank)
                    func->producers.items[kept++] = visits[func->producers.items[i]].rank - 1;
            func->producers.count = kept;
            sorted[done] = *func;
            visits[at].rank = ++done;
            hl_map_set(&places->funcs, hl_hash_name(func->name), (uint64_t)done);
            at = visits[at].from;
        }
    }
    for (size_t i = 0; i < count; i++)
        funcs[i] = sorted[i];
    free(sorted);
    free(visits);
}

void hl_places_find_funcs(hl_places *places) {
    const hl_stmt *stmt = places->stmt;
    func_finder in = {.places = places};
    if (places->root >= 0)
        read_arguments(&in, stmt->lines.items[places->root].text);
    /* "buffer weights = {...}" is an input that is compiled in. */
    for (size_t i = 0; i < stmt->lines.count; i++) {
        const char *text = stmt->lines.items[i].text,
                   *equals = strncmp(text, "buffer ", 7) == 0 ? strstr(text + 7, " =") : NULL;
        if (equals)
            hl_map_set(&in.arguments, hl_hash(text + 7, (size_t)(equals - text - 7)), 1);
    }
    for (size_t row = 0; row < stmt->outline.count; row++) {
        int number = stmt->outline.items[row].line;
        const hl_stmt_line *line = &stmt->lines.items[number];
        if (places->lines[number].place < 0 || !line->own_func || !*line->own_func)
            continue;
        if (line->kind == HL_STMT_ALLOCATE)
            hl_map_set(&in.allocated, hl_hash_name(line->own_func), 1);
        else if (line->kind == HL_STMT_PRODUCE || line->kind == HL_STMT_LOOP || line->kind == HL_STMT_PARALLEL)
            add_func(&in, line->own_func, strlen(line->own_func), false);
    }
    /* A conceptual statement names no arguments, but allocates all except those. */
    for (size_t i = 0; places->root < 0 && i < places->map->funcs.count; i++)
        if (!hl_map_get(&in.allocated, hl_hash_name(places->map->funcs.items[i].name)))
            places->map->funcs.items[i].role = HL_FUNC_OUTPUT;
    find_edges(&in);
    sort_funcs(places);
    hl_map_fini(&in.arguments);
    hl_map_fini(&in.allocated);
    hl_map_fini(&in.edges);
    free(in.waiting.items);
}
