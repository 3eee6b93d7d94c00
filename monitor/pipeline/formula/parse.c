/* Reads only the lines that trace a store, and the lets that those use. Halide brackets every inner operation, so there
 * is no precedence. */
#include "monitor/pipeline/formula/terms.h"
#include "monitor/pipeline/workload/expr_parse.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_DEPTH = 600, MOST_STORES = 1024, MOST_LINES_SEARCHED = 1 << 24 };
/* The arguments of halide_trace_helper. The Tuple component is counted from the end. */
enum { TRACED_FUNC, TRACED_VALUE, TRACED_COORDS, TRACED_LANES = 5, TRACED_EVENT, TRACED_COUNT = 11, TRACED_INDEX = 3 };

typedef struct binding {
    hl_token name;
    int term;
} binding;

typedef struct reader {
    hl_terms *terms;
    const hl_stmt *stmt;
    const char *func;
    hl_traced_stores *stores;
    hl_map lets; /* From a line to the term that it binds, plus one. */
    int depth, lines_searched;
} reader;

typedef struct parser {
    reader *all;
    int line;
    hl_expr_parser text; /* Only its place and `failed` are used. */
    HL_ARRAY(binding) bound;
} parser;

typedef HL_ARRAY(int) term_list;

static int parse_expr(parser *in);
static int parse_line(reader *all, int line);

static bool accept(parser *in, const char *text) {
    return hl_parse_accept(&in->text, text);
}

static int fail(parser *in) {
    in->text.failed = true;
    in->text.at = "";
    return 0;
}

static void expect(parser *in, const char *text) {
    if (!accept(in, text))
        fail(in);
}

static int add_named(parser *in, hl_term_kind kind, hl_token name, int64_t value, const int *operands, size_t count) {
    char *text = hl_format("%.*s", (int)name.length, name.text);
    int term = hl_term_add(in->all->terms, kind, text, value, operands, (int)count);
    free(text);
    return term;
}

static bool binds(const char *text, hl_token name) {
    return strncmp(text, "let ", 4) == 0 && strncmp(text + 4, name.text, name.length) == 0 &&
           text[4 + name.length] == ' ';
}

/* Such as input.extent.0, whose name says more than its value. */
static bool is_buffer_field(const char *let, hl_token name) {
    static const char call[] = " = _halide_buffer_get_";
    return strncmp(let + 4 + name.length, call, sizeof call - 1) == 0;
}

/* Goes up through the blocks around the line, and from a task's function to the line that launches it. */
static int look_up(parser *in, hl_token name) {
    for (size_t i = in->bound.count; i--;)
        if (in->bound.items[i].name.length == name.length &&
            !memcmp(in->bound.items[i].name.text, name.text, name.length))
            return in->bound.items[i].term;
    const hl_stmt_line *lines = in->all->stmt->lines.items;
    for (int from = in->line; lines[from].outer >= 0; from = lines[from].outer) {
        int block = lines[from].outer;
        for (int line = from - 1; line > block; line--) {
            if (in->all->lines_searched++ > MOST_LINES_SEARCHED)
                return 0;
            if (lines[line].outer == block && binds(lines[line].text, name) &&
                !strstr(lines[line].text, "load_typed_struct_member("))
                return is_buffer_field(lines[line].text, name) ? add_named(in, HL_TERM_NAME, name, 0, NULL, 0)
                                                               : parse_line(in->all, line);
        }
        bool is_loop = lines[block].kind == HL_STMT_LOOP || lines[block].kind == HL_STMT_PARALLEL;
        if (is_loop && lines[block].name && hl_token_is(name, lines[block].name))
            return add_named(in, HL_TERM_COUNTER, name, lines[block].indent, NULL, 0);
    }
    return add_named(in, HL_TERM_NAME, name, 0, NULL, 0);
}

static hl_term struct_of(const parser *in, int term) {
    const hl_term *made = hl_term_at(in->all->terms, term);
    return hl_term_is(made, HL_TERM_CALL, "make_struct") ? *made : (hl_term){0};
}

/* A load stands for its own value. A store is noted. */
static int take_trace_call(parser *in, const term_list *args) {
    hl_terms *terms = in->all->terms;
    hl_term value = struct_of(in, args->items[TRACED_VALUE]), coords = struct_of(in, args->items[TRACED_COORDS]);
    const char *func = hl_term_at(terms, args->items[TRACED_FUNC])->text;
    int64_t event = hl_term_at(terms, args->items[TRACED_EVENT])->value;
    int64_t index = hl_term_at(terms, args->items[args->count - TRACED_INDEX])->value;
    if (value.count != 1 || coords.count > HL_MAX_DIMS)
        return 0;
    if (event == HL_LOAD)
        return hl_term_add(terms, HL_TERM_LOAD, func, index, coords.operands, coords.count);
    if (event == HL_STORE && strcmp(func, in->all->func) == 0) {
        int operands[HL_MAX_DIMS + 1];
        for (int d = 0; d < coords.count; d++)
            operands[d] = coords.operands[d];
        operands[coords.count] = value.operands[0];
        int lanes = (int)hl_term_at(terms, args->items[TRACED_LANES])->value;
        int store = hl_term_add(terms, HL_TERM_STORE, func, index, operands, coords.count + 1);
        HL_PUSH(*in->all->stores, (hl_traced_store){store, (int32_t)index, lanes});
    }
    return value.operands[0];
}

static bool is_broadcast(hl_token name) {
    return name.length > 1 && *name.text == 'x' && strspn(name.text + 1, "0123456789") == name.length - 1;
}

/* Less the lanes of a cast, as in "float32x8", and the type of a function of libm, as in "sqrt_f32". */
static hl_token plain_call_name(hl_token name) {
    hl_type type;
    int lanes;
    const char *cross = memchr(name.text, 'x', name.length);
    if (cross && hl_parse_type(name, &type, &lanes))
        name.length = (size_t)(cross - name.text);
    hl_token ending = {name.text + name.length - HL_MIN(name.length, 4), HL_MIN(name.length, 4)};
    if (name.length > 4 && (hl_token_is(ending, "_f16") || hl_token_is(ending, "_f32") || hl_token_is(ending, "_f64")))
        name.length -= ending.length;
    return name;
}

static int make_call(parser *in, hl_token name, const term_list *args) {
    hl_terms *terms = in->all->terms;
    if (args->count == 1 && is_broadcast(name))
        return args->items[0];
    if (args->count == 3 && hl_token_is(name, "ramp")) {
        int lane = hl_term_add(terms, HL_TERM_LANE, "lane", 0, NULL, 0);
        return hl_term_operator(terms, "+", args->items[0], hl_term_operator(terms, "*", lane, args->items[1]));
    }
    if (args->count >= TRACED_COUNT && hl_token_is(name, "halide_trace_helper"))
        return take_trace_call(in, args);
    if (args->count == 2 && hl_token_is(name, "return_second"))
        return args->items[hl_term_at(terms, args->items[0])->kind != HL_TERM_LOAD];
    return add_named(in, HL_TERM_CALL, plain_call_name(name), 0, args->items, args->count);
}

/* After its opening bracket. */
static int parse_call(parser *in, hl_token name) {
    term_list args = {0};
    for (bool more = !accept(in, ")"); more && !in->text.failed;) {
        int arg = parse_expr(in);
        HL_PUSH(args, arg);
        if (!(more = accept(in, ",")))
            expect(in, ")");
    }
    int call = in->text.failed ? 0 : make_call(in, name, &args);
    free(args.items);
    return call;
}

static int parse_named(parser *in) {
    hl_token name = hl_parse_name(&in->text);
    const char **at = &in->text.at;
    if (!name.length)
        return fail(in);
    if (hl_token_is(name, "reinterpret") && **at == '<')
        *at += strcspn(*at, ">") + (strchr(*at, '>') != NULL);
    char next = **at;
    *at += next == '(' || next == '[';
    if (next == '(')
        return parse_call(in, name);
    if (next != '[')
        return look_up(in, name);
    int index = parse_expr(in);
    if (accept(in, "aligned("))
        *at += strcspn(*at, "]");
    expect(in, "]");
    return add_named(in, HL_TERM_BUFFER, name, 0, &index, 1);
}

/* Passes over the "(uint8)" or "(void *)" before a constant, name or call that is no int32. */
static bool accept_type(parser *in) {
    const char *at = in->text.at += strspn(in->text.at, " \t");
    hl_token inside = {at + 1, *at == '(' ? strcspn(at + 1, "()") : 0};
    hl_type type;
    int lanes;
    bool is_type = inside.length && inside.text[inside.length] == ')' &&
                   (inside.text[inside.length - 1] == '*' || hl_parse_type(inside, &type, &lanes));
    in->text.at += is_type ? inside.length + 2 : 0;
    return is_type;
}

/* -1 if there is none. Halide prints 4.0 as 4.000000f. */
static int parse_number(parser *in, bool typed) {
    const char *start = in->text.at, *digits = start + (*start == '-');
    if (!isdigit((unsigned char)*digits) && strncmp(digits, "inf", 3) != 0 && strncmp(digits, "nan", 3) != 0)
        return -1;
    char *end;
    double value = strtod(start, &end);
    hl_token text = {start, (size_t)(end - start)};
    bool is_float = strspn(digits, "0123456789") < (size_t)(end - digits);
    end += is_float && (*end == 'f' || *end == 'h');
    if (*end && !strchr(" )],+-*/%<>=!&|", *end))
        return -1;
    in->text.at = end;
    if (!is_float && !typed && fabs(value) <= -(double)INT32_MIN)
        return hl_term_integer(in->all->terms, (int64_t)value);
    while (is_float && !memchr(start, 'e', text.length) && text.text[text.length - 1] == '0' &&
           text.text[text.length - 2] != '.')
        text.length--;
    return add_named(in, HL_TERM_LITERAL, text, 0, NULL, 0);
}

static int parse_operand(parser *in);

static int parse_bare_operand(parser *in) {
    if (accept(in, "!"))
        return hl_term_add(in->all->terms, HL_TERM_OPERATOR, "!", 0, (int[]){parse_operand(in)}, 1);
    bool typed = accept_type(in);
    if (accept(in, "(")) {
        int inner = parse_expr(in);
        expect(in, ")");
        return inner;
    }
    if (accept(in, "\"")) {
        hl_token text = {in->text.at, strcspn(in->text.at, "\"")};
        in->text.at += text.length;
        expect(in, "\"");
        return add_named(in, HL_TERM_LITERAL, text, 0, NULL, 0);
    }
    int number = parse_number(in, typed);
    return number >= 0 ? number : parse_named(in);
}

static int parse_operand(parser *in) {
    int term = ++in->all->depth > MOST_DEPTH ? fail(in) : parse_bare_operand(in);
    in->all->depth--;
    return term;
}

static const char *accept_operator(parser *in) {
    static const char *const symbols[] = {"+", "-", "*", "/", "%", "==", "!=", "<=", ">=", "<", ">", "&&", "||"};
    for (size_t i = 0; i < HL_COUNT(symbols); i++)
        if (accept(in, symbols[i]))
            return symbols[i];
    return NULL;
}

static int parse_operations(parser *in) {
    int term = parse_operand(in);
    for (const char *symbol; (symbol = accept_operator(in));)
        term = hl_term_operator(in->all->terms, symbol, term, parse_operand(in));
    if (accept(in, "if "))
        parse_operand(in);
    return term;
}

static int parse_expr(parser *in) {
    size_t scope = in->bound.count;
    while (accept(in, "let ")) {
        hl_token name = hl_parse_name(&in->text);
        expect(in, "=");
        binding bound = {name, parse_operations(in)};
        HL_PUSH(in->bound, bound);
        expect(in, "in");
    }
    int term = parse_operations(in);
    in->bound.count = scope;
    return term;
}

/* The value that a line binds, stores or evaluates. */
static int parse_line(reader *all, int line) {
    uint64_t known = hl_map_get(&all->lets, (uint64_t)line);
    if (known)
        return (int)(known - 1);
    hl_map_set(&all->lets, (uint64_t)line, 1);
    const char *text = all->stmt->lines.items[line].text;
    const char *equals = strstr(text, all->stmt->lines.items[line].kind == HL_STMT_STORE ? "] = " : " = ");
    parser in = {all, line, .text.at = text};
    /* A let on a line of its own is told from one inside an expression by what is left when its value has been read. */
    if (equals && (all->stmt->lines.items[line].kind == HL_STMT_STORE || strncmp(text, "let ", 4) == 0))
        in.text.at = strchr(equals, '=') + 1;
    int term = parse_expr(&in);
    if (accept(&in, "in ")) {
        in.text.at = text;
        term = parse_expr(&in);
    }
    free(in.bound.items);
    term = in.text.failed ? 0 : term;
    hl_map_set(&all->lets, (uint64_t)line, (uint64_t)term + 1);
    return term;
}

void hl_terms_parse_stores(hl_terms *terms, const hl_stmt *stmt, const char *func, hl_traced_stores *stores) {
    reader all = {terms, stmt, func, stores, .depth = 0};
    char *call = hl_format("halide_trace_helper(\"%s\", ", func);
    for (size_t line = 0; line < stmt->lines.count && stores->count < MOST_STORES; line++)
        if (strstr(stmt->lines.items[line].text, call))
            parse_line(&all, (int)line);
    free(call);
    hl_map_fini(&all.lets);
}
