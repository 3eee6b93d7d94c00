/* Reads a .stmt by its lines' first words and its braces, which have stayed the same from Halide 14 on while the
 * expressions have not. A line that it does not know is kept as a detail. */
#include "monitor/pipeline/stmt/stmt.h"
#include "monitor/text/lines.h"
#include "proto/base/map.h"

#include <stdlib.h>
#include <string.h>

typedef struct open_block {
    int line;
    int func_line; /* Of the innermost production or loop. */
} open_block;

typedef struct parser {
    hl_stmt *stmt;
    HL_ARRAY(open_block) open;
    hl_map functions; /* A hash of the name of each that has ended and that nothing launches yet, to its line plus 1. */
    bool has_structure;
} parser;

static const char NAME_ENDS[] = " \t,()[]{}";

/* With its brackets; 0 if the text does not start with one, or that is not closed. */
static size_t group_length(const char *text) {
    if (*text != '(' && *text != '[')
        return 0;
    for (size_t at = 0, depth = 0; text[at]; at++) {
        depth += text[at] == '(' || text[at] == '[';
        if ((text[at] == ')' || text[at] == ']') && !--depth)
            return at + 1;
    }
    return 0;
}

static size_t without_last_blanks(const char *text, size_t length) {
    while (length > 0 && (text[length - 1] == ' ' || text[length - 1] == '\t'))
        length--;
    return length;
}

/* Of a name that a list in round brackets follows. */
static size_t head_length(const char *text) {
    return without_last_blanks(text, strcspn(text, NAME_ENDS + 2));
}

/* A Func's name may have blanks and pairs of brackets in it. */
static size_t name_length(const char *text) {
    size_t length = 0;
    for (size_t group = 1; group; length += group) {
        length += strcspn(text + length, NAME_ENDS + 2);
        group = group_length(text + length);
    }
    return without_last_blanks(text, length);
}

/* Of a name that an index or a size follows: the first square brackets that end a word. 0 if there are none. */
static size_t buffer_length(const char *text) {
    for (size_t at = 0, group = 1; group; at += group) {
        at += strcspn(text + at, "([=");
        group = group_length(text + at);
        if (at && text[at] == '[' && text[at - 1] != ' ' && (!text[at + group] || text[at + group] == ' ' || !group))
            return at;
    }
    return 0;
}

static char *name_at(const char *text) {
    return hl_format("%.*s", (int)name_length(text), text);
}

/* What follows the word and its blanks, or NULL if the text does not start with it. */
static const char *after(const char *text, const char *word) {
    size_t length = strlen(word);
    if (strncmp(text, word, length) != 0 || (text[length] != ' ' && text[length] != '\t'))
        return NULL;
    return text + length + strspn(text + length, " \t");
}

size_t hl_stmt_buffer_func(const char *buffer, size_t length) {
    size_t digits = length;
    while (digits > 0 && buffer[digits - 1] >= '0' && buffer[digits - 1] <= '9')
        digits--;
    return digits > 1 && digits < length && buffer[digits - 1] == '.' ? digits - 1 : length;
}

static char *func_of_buffer(const char *text, size_t length) {
    return hl_format("%.*s", (int)hl_stmt_buffer_func(text, length), text);
}

static void set_loop(hl_stmt_line *line, hl_stmt_kind kind, const char *name) {
    line->kind = kind;
    line->name = name_at(name);
    size_t length = hl_stmt_loop_func(line->name);
    if (length > 0)
        line->own_func = hl_format("%.*s", (int)length, line->name);
}

/* "external_plus_metadata func blur (input, blur) {" */
const char *hl_stmt_function_name(const char *text) {
    const char *name = after(text, "func"), *second = text + strcspn(text, " \t");
    return name ? name : after(second + strspn(second, " \t"), "func");
}

/* "for (f.s0.x, 0, 8) {", and the same after "parallel", "unrolled", "gpu_block<CUDA>" and the like. */
static bool read_loop(hl_stmt_line *line) {
    static const char *const words[] = {"for", "parallel", "vectorized", "unrolled", "extern", "gpu_"};
    const char *open = strchr(line->text, '(');
    for (size_t i = 0; open && i < HL_COUNT(words); i++) {
        if (strncmp(line->text, words[i], strlen(words[i])) == 0) {
            set_loop(line, i == 1 ? HL_STMT_PARALLEL : HL_STMT_LOOP, open + 1);
            return true;
        }
    }
    return false;
}

static void classify(hl_stmt_line *line, bool opens) {
    const char *text = line->text, *rest;
    if (opens && (rest = hl_stmt_function_name(text))) {
        line->kind = HL_STMT_PIPELINE;
        line->name = hl_format("%.*s", (int)head_length(rest), rest);
        line->summary = hl_format("pipeline %s", line->name);
    } else if (opens && ((rest = after(text, "produce")) || (rest = after(text, "consume")))) {
        line->kind = *text == 'p' ? HL_STMT_PRODUCE : HL_STMT_CONSUME;
        line->name = name_at(rest);
        line->own_func = name_at(rest);
    } else if ((rest = after(text, "allocate")) || (rest = after(text, "realize"))) {
        line->kind = HL_STMT_ALLOCATE;
        line->name =
            func_of_buffer(rest, *text == 'a' && buffer_length(rest) ? buffer_length(rest) : head_length(rest));
        line->own_func = hl_strdup(line->name);
    } else if ((rest = after(text, "free"))) {
        line->own_func = func_of_buffer(rest, name_length(rest));
    } else if (opens) {
        /* The whole pipeline lies in a branch that only says it is no bounds query. */
        if (!read_loop(line) && !strstr(text, "_halide_buffer_is_bounds_query"))
            line->kind = HL_STMT_BRANCH;
    } else if (buffer_length(text) && strstr(text, "] =")) {
        line->kind = HL_STMT_STORE;
        line->own_func = func_of_buffer(text, buffer_length(text));
    }
}

/* The loop is the function's second argument, or, where a task runs a range of it, the function's own first loop. */
static void make_task(hl_stmt *stmt, int number, int launcher) {
    hl_stmt_line *line = &stmt->lines.items[number];
    char *function = line->name;
    const char *comma = strchr(line->text, ',');
    const char *loop = comma ? comma + 1 + strspn(comma + 1, " \t") : "";
    char *argument = name_at(loop);
    if (!hl_stmt_loop_func(argument)) {
        loop = function;
        for (size_t i = (size_t)number + 1; strstr(function, "_par_for_") && i < stmt->lines.count; i++) {
            const hl_stmt_line *inner = &stmt->lines.items[i];
            if (inner->kind == HL_STMT_LOOP)
                loop = inner->name;
            if (inner->kind != HL_STMT_DETAIL)
                break;
        }
    }
    set_loop(line, HL_STMT_PARALLEL, loop);
    free(line->summary);
    line->summary = hl_format("%s %s", line->own_func ? "parallel" : "task", line->name);
    line->func_line = line->own_func ? number : stmt->lines.items[launcher].func_line;
    line->outer = launcher;
    free(argument);
    free(function);
}

/* Only a function that has ended can be launched, and only once, so no line comes to be inside itself. */
static void adopt_tasks(parser *in, int number) {
    const char *text = in->stmt->lines.items[number].text;
    for (const char *at = strstr(text, "::"); at; at = strstr(at, "::")) {
        size_t length = strcspn(at += 2, NAME_ENDS);
        uint64_t key = hl_hash(at, length), function = hl_map_get(&in->functions, key);
        if (function)
            make_task(in->stmt, (int)function - 1, number);
        hl_map_set(&in->functions, key, 0);
        at += length;
    }
}

static void close_block(parser *in) {
    int number = in->open.items[--in->open.count].line;
    const hl_stmt_line *line = &in->stmt->lines.items[number];
    if (line->kind == HL_STMT_PIPELINE)
        hl_map_set(&in->functions, hl_hash(line->name, strlen(line->name)), (uint64_t)number + 1);
}

static void read_line(parser *in, const char *text) {
    size_t indent = strspn(text, " \t"), length = strlen(text);
    int number = (int)in->stmt->lines.count;
    hl_stmt_line line = {.text = hl_strdup(text + indent), .indent = (int)indent};
    bool opens = length > 0 && text[length - 1] == '{';
    classify(&line, opens);
    if (line.text[0] == '}' && in->open.count > 0)
        close_block(in);
    /* Embedded GPU source may have left braces open. */
    while (line.kind == HL_STMT_PIPELINE && in->open.count > 0)
        close_block(in);
    open_block outer = in->open.count > 0 ? in->open.items[in->open.count - 1] : (open_block){-1, -1};
    line.outer = outer.line;
    line.func_line = line.own_func ? number : outer.func_line;
    if (opens && !line.summary) {
        const char *start = line.text + strspn(line.text, "} \t");
        line.summary = *start == '{' ? hl_strdup("fork") : hl_format("%.*s", (int)strlen(start) - 1, start);
    }
    HL_PUSH(in->stmt->lines, line);
    if (opens)
        HL_PUSH(in->open, (open_block){number, line.kind == HL_STMT_CONSUME ? outer.func_line : line.func_line});
    else
        adopt_tasks(in, number);
    in->has_structure |= line.kind == HL_STMT_PIPELINE || line.kind == HL_STMT_PRODUCE;
}

static bool read_text(hl_stmt *stmt, char *text, hl_error *error) {
    char first = text[strspn(text, " \t\r\n")];
    if (!first)
        return hl_fail(error, "the file is empty; give the .stmt that a generator's \"-e stmt\" writes");
    if (first == '<')
        return hl_fail(error, "this is HTML; give the plain .stmt, which a generator's \"-e stmt\" writes");
    parser in = {.stmt = stmt};
    bool ok = true;
    for (char *line; ok && (line = hl_next_line(&text));) {
        ok = stmt->lines.count < HL_STMT_MAX_LINES || hl_fail(error, "it has more than %d lines", HL_STMT_MAX_LINES);
        if (ok)
            read_line(&in, line);
    }
    stmt->cut_short = in.open.count > 0;
    free(in.open.items);
    hl_map_fini(&in.functions);
    return ok && (in.has_structure || hl_fail(error, "no line opens a \"func\" or \"produce\" block, so this is no "
                                                     ".stmt of Halide's; a generator's \"-e stmt\" writes one"));
}

/* A module for a GPU starts with its kernels' source, as a string with its NUL. Gives NULL for any other text. */
static char *without_nuls(const char *bytes, size_t size) {
    static const char START[] = "module name=";
    if (!size || !memmem(bytes, HL_MIN(size, sizeof START + 2), START, sizeof START - 1) || !memchr(bytes, 0, size))
        return NULL;
    char *copy = hl_memdup(bytes, size);
    for (char *nul = copy; (nul = memchr(nul, 0, size - (size_t)(nul - copy)));)
        *nul = ' ';
    return copy;
}

bool hl_stmt_parse(hl_stmt *stmt, const char *bytes, size_t size, hl_error *error) {
    *stmt = (hl_stmt){0};
    char *cleaned = without_nuls(bytes, size), *text = hl_text_copy(cleaned ? cleaned : bytes, size, error);
    free(cleaned);
    bool ok = text && read_text(stmt, text, error);
    free(text);
    if (ok)
        hl_stmt_make_outline(stmt);
    else
        hl_stmt_fini(stmt);
    return ok;
}

bool hl_stmt_load(hl_stmt *stmt, const char *path, hl_error *error) {
    *stmt = (hl_stmt){0};
    size_t size;
    char *bytes = hl_read_whole(path, HL_STMT_MAX_BYTES, &size, error);
    if (!bytes)
        return false;
    bool ok = hl_stmt_parse(stmt, bytes, size, error) || hl_fail_within(error, "%s", path);
    free(bytes);
    return ok;
}
