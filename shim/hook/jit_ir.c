#include "shim/hook/jit_ir.h"

#include "proto/trace/funcs_section.h"
#include "shim/hook/jit_memory.h"

#include <inttypes.h>
#include <string.h>

enum { PAGE = 4096, MAX_VECTOR_BYTES = 1 << 20, MAX_NAME = 1 << 16 };

/* Halide::Internal::BaseExprNode, and what its subclasses add. */
typedef struct expr_node {
    uintptr_t vtable;
    int references, node_type;
    hl_ir_type type;
    union {
        int64_t integer;
        double real;
        const void *operands[3];
        struct {
            hl_cxx_new_string name;
            const void *value, *body;
        } let;
        struct {
            hl_cxx_new_string name;
            hl_cxx_vector args;
            enum { CALL_IMAGE, CALL_HALIDE = 4, CALL_LAST = 6 } call_type;
            void *function[3];
            int value_index;
        } call;
    };
} expr_node;

typedef enum node_form { SIGNED, UNSIGNED, REAL, TEXT, NAMED, OPERATOR, CALL, LET } node_form;

#define VTABLE(name) "_ZTVN6Halide8Internal" name "E"
/* In the order of Halide 14's IRNodeType, which is how a node is known there, since it exports no vtables. */
static const struct node_kind {
    const char *vtable, *word;
    node_form form;
    int operands;
} KINDS[HL_IR_KIND_COUNT] = {
    {VTABLE("6IntImm"), "number", SIGNED, 0},
    {VTABLE("7UIntImm"), "number", UNSIGNED, 0},
    {VTABLE("8FloatImm"), "number", REAL, 0},
    {VTABLE("9StringImm"), "text", TEXT, 0},
    {VTABLE("9Broadcast"), "cast", OPERATOR, 1},
    {VTABLE("4Cast"), "cast", OPERATOR, 1},
    {VTABLE("8Variable"), "var", NAMED, 0},
    {VTABLE("3Add"), "+", OPERATOR, 2},
    {VTABLE("3Sub"), "-", OPERATOR, 2},
    {VTABLE("3Mod"), "mod", OPERATOR, 2},
    {VTABLE("3Mul"), "*", OPERATOR, 2},
    {VTABLE("3Div"), "/", OPERATOR, 2},
    {VTABLE("3Min"), "min", OPERATOR, 2},
    {VTABLE("3Max"), "max", OPERATOR, 2},
    {VTABLE("2EQ"), "==", OPERATOR, 2},
    {VTABLE("2NE"), "!=", OPERATOR, 2},
    {VTABLE("2LT"), "<", OPERATOR, 2},
    {VTABLE("2LE"), "<=", OPERATOR, 2},
    {VTABLE("2GT"), ">", OPERATOR, 2},
    {VTABLE("2GE"), ">=", OPERATOR, 2},
    {VTABLE("3And"), "&&", OPERATOR, 2},
    {VTABLE("2Or"), "||", OPERATOR, 2},
    {VTABLE("3Not"), "!", OPERATOR, 1},
    {VTABLE("6Select"), "select", OPERATOR, 3},
    {VTABLE("4Load"), NULL, TEXT, 0},
    {VTABLE("4Ramp"), NULL, TEXT, 0},
    {VTABLE("4Call"), "call", CALL, 0},
    {VTABLE("3Let"), "let", LET, 2},
    {VTABLE("11Reinterpret"), "reinterpret", OPERATOR, 1},
};

void hl_ir_reader_init(hl_ir_reader *reader, const hl_compiler *compiler, FILE *out) {
    *reader = (hl_ir_reader){.out = out, .is_14 = compiler->is_14};
    const char *names[HL_IR_KIND_COUNT];
    for (size_t i = 0; i < HL_IR_KIND_COUNT; i++)
        names[i] = KINDS[i].vtable;
    hl_module_lookup(&compiler->module, names, reader->vtables, HL_IR_KIND_COUNT);
}

bool hl_ir_expect(hl_ir_reader *reader, bool condition) {
    reader->failed |= !condition;
    return !reader->failed;
}

bool hl_ir_can_read(hl_ir_reader *reader, const void *address, size_t size) {
    uintptr_t start = (uintptr_t)address;
    if (!hl_ir_expect(reader, start >= PAGE && start + size >= start))
        return false;
    for (uintptr_t page = start / PAGE; page <= (start + size - 1) / PAGE; page++) {
        uintptr_t *known = &reader->readable_pages[page % (sizeof reader->readable_pages / sizeof *known)];
        char byte;
        if (*known != page && !hl_ir_expect(reader, hl_copy_safely(&byte, page * PAGE, 1)))
            return false;
        *known = page;
    }
    return true;
}

size_t hl_ir_count(hl_ir_reader *reader, const hl_cxx_vector *vector, size_t size) {
    size_t bytes = hl_cxx_vector_bytes(vector);
    bool is_sound = bytes <= MAX_VECTOR_BYTES && bytes % size == 0 && vector->end <= vector->capacity;
    return hl_ir_expect(reader, is_sound) && bytes && hl_ir_can_read(reader, vector->begin, bytes) ? bytes / size : 0;
}

static void print_escaped(hl_ir_reader *reader, const hl_cxx_new_string *name) {
    if (!hl_ir_can_read(reader, name, sizeof *name) || !hl_ir_expect(reader, name->length <= MAX_NAME) ||
        !hl_ir_can_read(reader, name->text, name->length + 1) || !hl_ir_expect(reader, !name->text[name->length]))
        return;
    for (const unsigned char *at = (const unsigned char *)name->text; *at; at++) {
        if (*at <= ' ' || *at == '%')
            fprintf(reader->out, "%%%02x", *at);
        else
            fputc(*at, reader->out);
    }
}

void hl_ir_print_name(hl_ir_reader *reader, const hl_cxx_new_string *name) {
    fputs(" '", reader->out);
    print_escaped(reader, name);
}

void hl_ir_print_type(hl_ir_reader *reader, const hl_ir_type *type) {
    static const char CODES[] = "iufhb";
    if (hl_ir_expect(reader, type->code < strlen(CODES)))
        fprintf(reader->out, " %c%d", CODES[type->code], type->bits);
}

static const struct node_kind *kind_of(const hl_ir_reader *reader, const expr_node *node) {
    if (reader->is_14)
        return node->node_type >= 0 && node->node_type < HL_IR_KIND_COUNT - 1 ? &KINDS[node->node_type] : NULL;
    /* An object points past the first two words of its vtable. */
    for (size_t i = 0; i < HL_IR_KIND_COUNT; i++)
        if (node->vtable == reader->vtables[i] + 2 * sizeof(void *))
            return &KINDS[i];
    return NULL;
}

static void print_head(hl_ir_reader *reader, const char *word, const expr_node *node, size_t count) {
    fprintf(reader->out, " %s", word);
    hl_ir_print_type(reader, &node->type);
    fprintf(reader->out, " %zu", count);
}

/* Returns how many operands it has, and where. */
static size_t print_call(hl_ir_reader *reader, const expr_node *node, const void *const **operands) {
    if (!hl_ir_can_read(reader, &node->call, sizeof node->call) ||
        !hl_ir_expect(reader, node->call.call_type <= (unsigned)CALL_LAST))
        return 0;
    size_t count = hl_ir_count(reader, &node->call.args, sizeof(void *));
    bool is_func = node->call.call_type == CALL_HALIDE;
    print_head(reader, is_func ? "func" : node->call.call_type == CALL_IMAGE ? "image" : "call", node, count);
    hl_ir_print_name(reader, &node->call.name);
    if (is_func)
        fprintf(reader->out, " %d", node->call.value_index);
    *operands = (const void *const *)node->call.args.begin;
    return count;
}

/* Likewise. A float goes as its bits, since the program's locale may print a comma. */
static size_t print_node(hl_ir_reader *reader, const expr_node *node, const void *const **operands) {
    const struct node_kind *kind = kind_of(reader, node);
    if (!hl_ir_expect(reader, kind && kind->word && node->references > 0) || !kind)
        return 0;
    if (kind->form == CALL)
        return print_call(reader, node, operands);
    print_head(reader, kind->word, node, (size_t)kind->operands);
    if (kind->form == SIGNED || kind->form == UNSIGNED || kind->form == REAL)
        fprintf(reader->out, " %" PRId64, node->integer);
    else if (kind->form != OPERATOR)
        hl_ir_print_name(reader, &node->let.name);
    *operands = kind->form == LET ? &node->let.value : node->operands;
    return kind->operands && hl_ir_can_read(reader, *operands, (size_t)kind->operands * sizeof(void *))
               ? (size_t)kind->operands
               : 0;
}

static void print_tree(hl_ir_reader *reader, const expr_node *node, int depth) {
    if (!hl_ir_expect(reader, depth < HL_FUNCS_MAX_DEPTH && ++reader->nodes <= HL_FUNCS_MAX_NODES) ||
        !hl_ir_can_read(reader, node, offsetof(expr_node, operands[1])))
        return;
    const void *const *operands = NULL;
    for (size_t i = 0, count = print_node(reader, node, &operands); i < count && !reader->failed; i++)
        print_tree(reader, operands[i], depth + 1);
}

void hl_ir_print_expr(hl_ir_reader *reader, const void *node) {
    if (node)
        print_tree(reader, node, 0);
    else
        fputs(" none", reader->out);
}
