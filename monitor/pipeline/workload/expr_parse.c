#include "monitor/pipeline/workload/expr_parse.h"

#include <ctype.h>
#include <stdlib.h>

enum { MOST_DEPTH = 600 };

static const char NAME_ENDS[] = " \t()[]{},+-*/%<>=!&|\"";

static int fail(hl_expr_parser *in) {
    in->failed = true;
    in->at = "";
    return hl_expr_guess(in->names->exprs, 0);
}

bool hl_parse_accept(hl_expr_parser *in, const char *text) {
    in->at += strspn(in->at, " \t");
    bool is_next = !strncmp(in->at, text, strlen(text));
    in->at += is_next ? strlen(text) : 0;
    return is_next;
}

static void expect(hl_expr_parser *in, const char *text) {
    if (!hl_parse_accept(in, text))
        fail(in);
}

hl_token hl_parse_name(hl_expr_parser *in) {
    in->at += strspn(in->at, " \t");
    hl_token name = {in->at, strcspn(in->at, NAME_ENDS)};
    in->at += name.length;
    return name;
}

bool hl_parse_type(hl_token token, hl_type *type, int *lanes) {
    static const char *const codes[] = {[HL_INT] = "int", [HL_UINT] = "uint", [HL_FLOAT] = "float", "bfloat"};
    for (size_t code = 0; code < HL_COUNT(codes); code++) {
        size_t length = strlen(codes[code]);
        if (token.length <= length || memcmp(token.text, codes[code], length) != 0 ||
            !isdigit((unsigned char)token.text[length]))
            continue;
        char *end;
        unsigned long bits = strtoul(token.text + length, &end, 10), count = 1;
        if (*end == 'x' && isdigit((unsigned char)end[1]))
            count = strtoul(end + 1, &end, 10);
        if (end != token.text + token.length || !bits || bits > 64)
            return false;
        *type = (hl_type){(uint8_t)HL_MIN(code, HL_FLOAT), (uint8_t)bits};
        *lanes = (int)HL_MIN(count, HL_EXPR_MAX_LANES);
        return true;
    }
    return false;
}

/* The "(uint8)", "(void *)" or "(halide_task_t)" before a constant, name or call that is no int32. */
static bool accept_type_prefix(hl_expr_parser *in, hl_expr *node) {
    hl_token inside = {in->at + 1, *in->at == '(' ? strcspn(in->at + 1, "()") : 0};
    if (!inside.length || inside.text[inside.length] != ')')
        return false;
    if (inside.text[inside.length - 1] == '*' ||
        (inside.length > 2 && !strncmp(inside.text + inside.length - 2, "_t", 2) &&
         !strncmp(inside.text, "halide_", 7)))
        node->type = (hl_type){HL_HANDLE, 64};
    else if (!hl_parse_type(inside, &node->type, &node->lanes))
        return false;
    in->at += inside.length + 2;
    return true;
}

/* A name too may start with a digit. */
static bool accept_number(hl_expr_parser *in, hl_expr *node) {
    const char *digits = in->at + (*in->at == '-');
    if (!isdigit((unsigned char)*digits) && strncmp(digits, "inf", 3) != 0 && strncmp(digits, "nan", 3) != 0)
        return false;
    char *end;
    double value = strtod(in->at, &end);
    size_t length = (size_t)(end - digits);
    bool is_float = strspn(digits, "0123456789") < length;
    uint8_t bits = *end == 'f' ? 32 : *end == 'h' ? 16 : 64;
    end += is_float && bits != 64;
    if (!strchr(NAME_ENDS, *end) || *end == '(' || *end == '[')
        return false;
    if (!node->type.bits)
        node->type = is_float ? (hl_type){HL_FLOAT, bits} : (hl_type){HL_INT, 32};
    node->value = value;
    in->at = end;
    return true;
}

static int parse_string(hl_expr_parser *in) {
    while (*in->at && *in->at != '"')
        in->at += in->at[0] == '\\' && in->at[1] ? 2 : 1;
    expect(in, "\"");
    return hl_expr_add(in->names->exprs, (hl_expr){.op = HL_OP_OPAQUE}, NULL, 0);
}

int hl_parse_access(hl_expr_parser *in, hl_expr_op op, hl_token name, hl_type type) {
    int index = hl_parse_expr(in), buffer = hl_find_buffer(in->names, name, type);
    if (hl_parse_accept(in, "aligned("))
        in->at += strcspn(in->at, "]");
    expect(in, "]");
    const hl_work_buffer *of = &in->names->workload->buffers.items[buffer];
    hl_expr node = {op, {of->is_float ? HL_FLOAT : HL_INT, (uint8_t)(8 * of->element_bytes)}, .buffer = buffer};
    return in->failed ? index : hl_expr_add(in->names->exprs, node, &index, 1);
}

/* After its opening bracket. */
static int parse_call(hl_expr_parser *in, hl_token name, hl_expr node) {
    HL_ARRAY(int) operands = {0};
    size_t first_task = in->tasks.count;
    for (bool more = !hl_parse_accept(in, ")"); more && !in->failed;) {
        size_t known = in->tasks.count;
        int operand = hl_parse_expr(in);
        if (in->tasks.count > known && in->tasks.items[known].call < 0)
            in->tasks.items[known].position = (int)operands.count;
        HL_PUSH(operands, operand);
        if (!(more = hl_parse_accept(in, ",")))
            expect(in, ")");
    }
    int call = hl_expr_call(in->names, name, node, operands.items, (int)operands.count);
    for (size_t i = first_task; i < in->tasks.count; i++)
        if (in->tasks.items[i].call < 0)
            in->tasks.items[i].call = call;
    free(operands.items);
    return call;
}

static int parse_named(hl_expr_parser *in, hl_expr node) {
    hl_token name = hl_parse_name(in);
    if (!name.length)
        return fail(in);
    if (hl_token_is(name, "reinterpret") && *in->at == '<') {
        in->at++;
        if (!accept_type_prefix(in, &node))
            hl_parse_type(hl_parse_name(in), &node.type, &node.lanes);
        expect(in, ">");
    }
    char next = *in->at;
    in->at += next == '(' || next == '[';
    if (next == '(')
        return parse_call(in, name, node);
    if (next == '[')
        return hl_parse_access(in, HL_OP_LOAD, name, node.type);
    if (!strncmp(name.text, "::", 2))
        HL_PUSH(in->tasks, (hl_task_mention){{name.text + 2, name.length - 2}, .call = -1});
    return hl_look_up(in->names, name, node.type);
}

static int parse_bare_operand(hl_expr_parser *in) {
    hl_expr node = {0};
    if (hl_parse_accept(in, "!")) {
        int operand = hl_parse_operand(in);
        return hl_expr_add(in->names->exprs, (hl_expr){.op = HL_OP_NOT}, &operand, 1);
    }
    accept_type_prefix(in, &node);
    if (hl_parse_accept(in, "(")) {
        int inner = hl_parse_expr(in);
        expect(in, ")");
        return inner;
    }
    if (hl_parse_accept(in, "\""))
        return parse_string(in);
    return accept_number(in, &node) ? hl_expr_add(in->names->exprs, node, NULL, 0) : parse_named(in, node);
}

int hl_parse_operand(hl_expr_parser *in) {
    int node = ++in->depth > MOST_DEPTH ? fail(in) : parse_bare_operand(in);
    in->depth--;
    return node;
}

static bool accept_operator(hl_expr_parser *in, hl_expr_op *op) {
    static const struct {
        const char *text;
        hl_expr_op op;
    } operators[] = {
        {"+", HL_OP_ADD},      {"-", HL_OP_SUBTRACT}, {"*", HL_OP_MULTIPLY},    {"/", HL_OP_DIVIDE},
        {"%", HL_OP_MODULO},   {"==", HL_OP_EQUAL},   {"<=", HL_OP_LESS_EQUAL}, {">=", HL_OP_GREATER_EQUAL},
        {"!=", HL_OP_UNEQUAL}, {"<", HL_OP_LESS},     {">", HL_OP_GREATER},     {"&&", HL_OP_AND},
        {"||", HL_OP_OR},
    };
    in->at += strspn(in->at, " \t");
    for (size_t i = 0; i < HL_COUNT(operators); i++) {
        if (*in->at == *operators[i].text && hl_parse_accept(in, operators[i].text)) {
            *op = operators[i].op;
            return true;
        }
    }
    return false;
}

static int parse_operations(hl_expr_parser *in) {
    int operands[2] = {hl_parse_operand(in)};
    for (hl_expr_op op; accept_operator(in, &op);) {
        operands[1] = hl_parse_operand(in);
        operands[0] = hl_expr_add(in->names->exprs, (hl_expr){.op = op}, operands, 2);
    }
    if (hl_parse_accept(in, "if ")) {
        in->names->exprs->nodes.items[operands[0]].is_predicated = true;
        hl_parse_operand(in);
    }
    return operands[0];
}

int hl_parse_expr(hl_expr_parser *in) {
    size_t scope = in->names->shadowed.count;
    while (hl_parse_accept(in, "let ")) {
        hl_token name = hl_parse_name(in);
        expect(in, "=");
        hl_bind(in->names, name, parse_operations(in));
        expect(in, "in");
    }
    int node = parse_operations(in);
    hl_unbind(in->names, scope);
    return node;
}
