#include "monitor/pipeline/stmt/stmt.h"

#include "monitor/text/name.h"

#include <stdlib.h>
#include <string.h>

void hl_stmt_fini(hl_stmt *stmt) {
    for (size_t i = 0; i < stmt->lines.count; i++) {
        hl_stmt_line *line = &stmt->lines.items[i];
        free(line->text);
        free(line->summary);
        free(line->name);
        free(line->own_func);
    }
    free(stmt->lines.items);
    free(stmt->outline.items);
    *stmt = (hl_stmt){0};
}

size_t hl_stmt_loop_func(const char *loop) {
    for (const char *stage = strstr(loop, ".s"); stage; stage = strstr(stage + 1, ".s")) {
        size_t digits = strspn(stage + 2, "0123456789");
        if (digits > 0 && stage[2 + digits] == '.')
            return (size_t)(stage - loop);
    }
    return 0;
}

const char *hl_stmt_func(const hl_stmt *stmt, int line) {
    int owner = stmt->lines.items[line].func_line;
    return owner < 0 ? NULL : stmt->lines.items[owner].own_func;
}

int hl_stmt_add(hl_stmt *stmt, int outer, hl_stmt_kind kind, const char *name) {
    const char *word = kind == HL_STMT_PIPELINE   ? "pipeline"
                       : kind == HL_STMT_PRODUCE  ? "produce"
                       : kind == HL_STMT_CONSUME  ? "consume"
                       : kind == HL_STMT_PARALLEL ? "parallel"
                       : kind == HL_STMT_LOOP     ? "for"
                                                  : "realize";
    int number = (int)stmt->lines.count;
    hl_stmt_line line = {.kind = kind, .outer = outer, .name = hl_strdup(name), .func_line = -1};
    line.text = hl_format("%s %s", word, *name ? name : "tasks");
    bool is_loop = kind == HL_STMT_PARALLEL || kind == HL_STMT_LOOP;
    size_t length = is_loop ? hl_stmt_loop_func(name) : kind == HL_STMT_PIPELINE ? 0 : strlen(name);
    if (length > 0) {
        line.own_func = hl_format("%.*s", (int)length, name);
        line.func_line = number;
    } else if (outer >= 0 && is_loop) {
        line.func_line = stmt->lines.items[outer].func_line;
    }
    HL_PUSH(stmt->lines, line);
    return number;
}

typedef struct tree_links {
    int first_inner, next, row;
    bool matters; /* It or a line inside it is a step of the schedule. */
} tree_links;

static int link_lines(const hl_stmt *stmt, tree_links *links) {
    const hl_stmt_line *lines = stmt->lines.items;
    int count = (int)stmt->lines.count, first = -1;
    for (int i = 0; i < count; i++) {
        links[i].first_inner = links[i].row = -1;
        if (lines[i].kind != HL_STMT_DETAIL && lines[i].kind != HL_STMT_BRANCH)
            for (int up = i; up >= 0 && !links[up].matters; up = lines[up].outer)
                links[up].matters = true;
    }
    for (int i = count; i-- > 0;) {
        int *head = lines[i].outer < 0 ? &first : &links[lines[i].outer].first_inner;
        if (links[i].matters) {
            links[i].next = *head;
            *head = i;
        }
    }
    return first;
}

void hl_stmt_make_outline(hl_stmt *stmt) {
    const hl_stmt_line *lines = stmt->lines.items;
    tree_links *links = hl_alloc(stmt->lines.count, sizeof *links);
    stmt->outline.count = 0;
    int depth = 0;
    for (int i = link_lines(stmt, links); i >= 0;) {
        if (lines[i].kind != HL_STMT_DETAIL) {
            links[i].row = (int)stmt->outline.count;
            HL_PUSH(stmt->outline, (hl_stmt_row){.line = i, .depth = depth++});
        }
        if (links[i].first_inner >= 0) {
            i = links[i].first_inner;
            continue;
        }
        for (;; i = lines[i].outer) {
            if (links[i].row >= 0) {
                stmt->outline.items[links[i].row].end = (int)stmt->outline.count;
                depth--;
            }
            if (links[i].next >= 0 || lines[i].outer < 0)
                break;
        }
        i = links[i].next;
    }
    free(links);
}

char *hl_stmt_loop_label(const char *loop, const char *func) {
    size_t length = hl_stmt_loop_func(loop);
    if (!length || !func)
        return hl_strdup(loop);
    char *var, *name = hl_strdup(func);
    long stage = strtol(loop + length + 2, &var, 10);
    if (stage > 0)
        hl_append(&name, ".update(%ld)", stage - 1);
    /* What lowering adds, as where a window slides. */
    const char *added = strstr(var, ".$n") ? strstr(var, ".$n") : strstr(var, ".rebased");
    hl_append(&name, "%.*s", (int)(added ? (size_t)(added - var) : strlen(var)), var);
    return name;
}

typedef enum likeness { EQUAL, BUT_FOR_SUFFIX, ANY } likeness;

static bool is_like(const hl_stmt_line *line, const char *name, likeness how) {
    if (how == ANY)
        return true;
    if (how == EQUAL)
        return strcmp(line->name, name) == 0;
    /* Lowering may rename a loop after tracing has named its tasks: "f.s0.y" becomes "f.s0.y.rebased". */
    if (line->kind == HL_STMT_PARALLEL)
        return *name && strncmp(line->name, name, strlen(name)) == 0 && line->name[strlen(name)] == '.';
    return line->kind == HL_STMT_PIPELINE ? hl_same_pipeline_name(line->name, name)
                                          : hl_same_func_name(line->name, name);
}

static int find_among(const hl_stmt *stmt, int from, int to, hl_stmt_kind kind, const char *name, likeness how) {
    const hl_stmt_row *rows = stmt->outline.items;
    int found = -1;
    for (int row = from; row < to; row++) {
        const hl_stmt_line *line = &stmt->lines.items[rows[row].line];
        if (line->kind == kind && line->name && (found < 0 || rows[row].depth < rows[found].depth) &&
            is_like(line, name, how))
            found = row;
    }
    return found;
}

int hl_stmt_find(const hl_stmt *stmt, int within, hl_stmt_kind kind, const char *name) {
    int count = (int)stmt->outline.count, end = within < 0 ? count : stmt->outline.items[within].end, row = -1;
    for (likeness how = EQUAL; how < ANY && row < 0; how++) {
        row = find_among(stmt, within + 1, end, kind, name, how);
        if (row < 0 && within >= 0)
            row = find_among(stmt, 0, count, kind, name, how);
    }
    if (row < 0 && kind == HL_STMT_PARALLEL)
        row = find_among(stmt, within + 1, end, kind, name, ANY);
    return row;
}
