#include "monitor/analysis/diff/nest_diff.h"

#include "monitor/text/line_diff.h"
#include "monitor/text/name.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct nest_line {
    char *text, *func;
    int depth;
    char *key; /* The same for lines that stand for the same thing. */
} nest_line;

typedef HL_ARRAY(nest_line) nest;

static uint64_t hash_text(const char *text) {
    return hl_hash(text, strlen(text));
}

static char *stem_of(const char *func) {
    return hl_format("%.*s", (int)hl_func_stem_length(func), func);
}

/* Halide calls unnamed Vars v0, v1 and so on through a program, so one more anywhere renames all later ones. */
static char *without_var_numbers(const char *text) {
    char *copy = hl_strdup(text);
    for (char *var = copy; (var = strstr(var, ".v"));) {
        var += 2;
        const char *end = var + strspn(var, "0123456789");
        if (!*end || *end == '.' || *end == ' ')
            memmove(var, end, strlen(end) + 1);
    }
    return copy;
}

static bool reads_alike(const char *a, const char *b) {
    char *first = without_var_numbers(a), *second = without_var_numbers(b);
    bool alike = strcmp(first, second) == 0;
    free(first);
    free(second);
    return alike;
}

/* The number between the last ", " and the ")" at `close`, or 0. */
static long last_argument(const char *text, const char *close) {
    const char *digits = close;
    while (digits && digits > text && digits[-1] >= '0' && digits[-1] <= '9')
        digits--;
    return digits && digits >= text + 2 && strncmp(digits - 2, ", ", 2) == 0 ? strtol(digits, NULL, 10) : 0;
}

/* Of "f[ramp(x, 1, 8) aligned(8, 0)] = ...": 8. */
static long store_width(const char *text) {
    const char *ramp = strstr(text, "ramp("), *end = strstr(text, "] =");
    int open = 0;
    for (const char *at = ramp; at && at < end; at++)
        if ((open += (*at == '(') - (*at == ')')) == 0 && *at == ')')
            return last_argument(text, at);
    return 0;
}

/* Of "for (f.s0.x, 2, 9) {". Releases of Halide differ in whether the second number is the extent or the last index,
 * so it is left as it stands. */
static void add_bounds(char **text, const char *source) {
    const char *first = strstr(source, ", "), *close = strrchr(source, ')');
    if (first && close > first && strspn(first, ", -0123456789") == (size_t)(close - first))
        hl_append(text, " (%.*s)", (int)(close - first - 2), first + 2);
}

/* Sets the line's text, and its key apart from its place. False for what no schedule decides. */
static bool describe(const hl_stmt_line *from, nest_line *line) {
    bool is_loop = from->kind == HL_STMT_LOOP || from->kind == HL_STMT_PARALLEL;
    line->func = from->own_func ? stem_of(from->own_func) : NULL;
    if (is_loop) {
        char *name = hl_stmt_loop_label(from->name, line->func);
        bool serial = from->kind == HL_STMT_LOOP;
        line->text = hl_format("%.*s %s", serial ? (int)strcspn(from->text, " <(") : 8,
                               serial ? from->text : "parallel", *name ? name : "tasks");
        add_bounds(&line->text, serial ? from->text : "");
        line->key = without_var_numbers(name);
        free(name);
    } else if (from->kind == HL_STMT_PIPELINE) {
        line->text = hl_format("pipeline %.*s", (int)hl_pipeline_stem_length(from->name), from->name);
    } else if (from->kind == HL_STMT_PRODUCE || from->kind == HL_STMT_ALLOCATE) {
        line->text = hl_format("%s %s", from->kind == HL_STMT_PRODUCE ? "produce" : "allocate", line->func);
    } else if (from->kind == HL_STMT_STORE) {
        line->text = hl_format("%s = …", line->func);
        line->key = hl_strdup(line->text);
        if (store_width(from->text) > 1)
            hl_append(&line->text, " (%ld lanes)", store_width(from->text));
    } else {
        free(line->func);
        return false;
    }
    line->key = line->key ? line->key : hl_strdup(line->text);
    return true;
}

static void free_line(nest_line *line) {
    free(line->text);
    free(line->func);
    free(line->key);
}

/* Lowering allocates and fills buffers of its own, such as a closure's. A Func is what has a production. */
static hl_map produced_funcs(const hl_stmt *stmt) {
    hl_map produced = {0};
    for (size_t i = 0; i < stmt->lines.count; i++)
        if (stmt->lines.items[i].kind == HL_STMT_PRODUCE)
            hl_map_set(&produced, hash_text(stmt->lines.items[i].own_func), 1);
    return produced;
}

/* A line that has others inside it. */
typedef struct open_line {
    int end;
    const char *loop, *production; /* The keys of the innermost: this line, or one around it. */
} open_line;

static void add_stmt(nest *lines, const hl_stmt *stmt) {
    HL_ARRAY(open_line) open = {0};
    hl_map produced = produced_funcs(stmt);
    for (size_t row = 0; row < stmt->outline.count; row++) {
        const hl_stmt_line *from = &stmt->lines.items[stmt->outline.items[row].line];
        while (open.count && open.items[open.count - 1].end <= (int)row)
            open.count--;
        bool of_buffer = from->kind == HL_STMT_ALLOCATE || from->kind == HL_STMT_STORE;
        nest_line line = {.depth = (int)open.count};
        if ((of_buffer && !hl_map_get(&produced, hash_text(from->own_func))) || !describe(from, &line))
            continue;
        open_line around = open.count ? open.items[open.count - 1] : (open_line){0, "root", ""};
        /* To compute or store a Func in another loop is the very change to be shown, so all its lines then differ. */
        bool is_placed = from->kind == HL_STMT_PRODUCE || from->kind == HL_STMT_ALLOCATE;
        hl_append(&line.key, " %016" PRIx64, hash_text(is_placed ? around.loop : around.production));
        around.end = stmt->outline.items[row].end;
        around.loop = from->kind == HL_STMT_LOOP || from->kind == HL_STMT_PARALLEL ? line.key : around.loop;
        around.production = from->kind == HL_STMT_PRODUCE ? line.key : around.production;
        if (!of_buffer)
            HL_PUSH(open, around);
        /* An unrolled loop, or a Tuple, repeats a line. */
        const nest_line *last = lines->count ? &lines->items[lines->count - 1] : NULL;
        if (of_buffer && last && last->depth == line.depth && strcmp(last->text, line.text) == 0)
            free_line(&line);
        else
            HL_PUSH(*lines, line);
    }
    hl_map_fini(&produced);
    free(open.items);
}

/* Takes over the texts of its lines. */
static void add_row(hl_nest_diff *diff, const nest nests[2], const hl_diff_line *aligned) {
    hl_nest_diff_row row = {0};
    for (int side = 0; side < 2; side++) {
        if (aligned->mark == "+-"[side])
            continue;
        const nest_line *line = &nests[side].items[aligned->from[side]];
        free(row.func);
        row.func = line->func;
        row.text[side] = line->text;
        row.depth[side] = line->depth;
    }
    row.changed = row.text[0] && row.text[1] && !reads_alike(row.text[0], row.text[1]);
    diff->differences += aligned->mark != ' ' || row.changed;
    HL_PUSH(diff->rows, row);
}

/* Takes over both. */
static void compare(hl_nest_diff *diff, nest a, nest b) {
    HL_RESERVE(a, 1);
    HL_RESERVE(b, 1);
    char **keys = hl_alloc(a.count + b.count, sizeof *keys);
    for (size_t i = 0; i < a.count + b.count; i++)
        keys[i] = i < a.count ? a.items[i].key : b.items[i - a.count].key;
    hl_line_diff lines = hl_diff_lines(keys, a.count, keys + a.count, b.count);
    for (const hl_diff_line *line = lines.items; line < lines.items + lines.count; line++)
        add_row(diff, (nest[]){a, b}, line);
    for (size_t i = 0; i < a.count + b.count; i++)
        free(keys[i]);
    free((void *)keys);
    free(lines.items);
    free(a.items);
    free(b.items);
}

void hl_nest_diff_of_stmts(hl_nest_diff *diff, const hl_stmt *a, const hl_stmt *b) {
    nest nests[2] = {0};
    *diff = (hl_nest_diff){0};
    add_stmt(&nests[0], a);
    add_stmt(&nests[1], b);
    compare(diff, nests[0], nests[1]);
}

static const hl_stmt *stmt_of(const hl_compared *side, size_t pipeline) {
    const hl_code_map *map = hl_compared_code(side->analysis.times.pipelines.items[pipeline]);
    return map && map->stmt.outline.count ? &map->stmt : NULL;
}

static bool has_stmt(const hl_compared *side) {
    for (size_t i = 0; i < side->analysis.times.pipelines.count; i++)
        if (stmt_of(side, i))
            return true;
    return false;
}

static nest nest_of(const hl_compared *side, bool implied) {
    nest lines = {0};
    for (size_t i = 0; !implied && i < side->analysis.times.pipelines.count; i++)
        if (stmt_of(side, i))
            add_stmt(&lines, stmt_of(side, i));
    if (implied) {
        hl_stmt stmt = {0};
        hl_implied_nest_read(side->implied, &stmt);
        add_stmt(&lines, &stmt);
        hl_stmt_fini(&stmt);
    }
    return lines;
}

void hl_nest_diff_init(hl_nest_diff *diff, const hl_compared *a, const hl_compared *b) {
    *diff = (hl_nest_diff){.implied = !has_stmt(a) || !has_stmt(b)};
    compare(diff, nest_of(a, diff->implied), nest_of(b, diff->implied));
}

void hl_nest_diff_fini(hl_nest_diff *diff) {
    for (size_t i = 0; i < diff->rows.count; i++) {
        free(diff->rows.items[i].text[0]);
        free(diff->rows.items[i].text[1]);
        free(diff->rows.items[i].func);
    }
    free(diff->rows.items);
    *diff = (hl_nest_diff){0};
}
