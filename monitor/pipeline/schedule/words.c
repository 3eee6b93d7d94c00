#include "monitor/pipeline/schedule/words.h"

#include "proto/trace/funcs_section.h"

#include <ctype.h>
#include <stdlib.h>

enum { MAX_OPERANDS = 4096 };

bool hl_words_expect(hl_sched_words *in, bool condition) {
    in->is_bad |= !condition;
    return !in->is_bad;
}

char *hl_words_word(hl_sched_words *in) {
    return hl_words_expect(in, in->rest) ? strsep(&in->rest, " ") : "";
}

bool hl_words_has_more(const hl_sched_words *in) {
    return in->rest && !in->is_bad;
}

int64_t hl_words_number(hl_sched_words *in, int64_t least, int64_t most) {
    char *word = hl_words_word(in), *end;
    int64_t number = strtoll(word, &end, 10);
    return hl_words_expect(in, end > word && !*end && number >= least && number <= most) ? number : least;
}

/* Names are unescaped in place, in the copy of the text that the schedule keeps. */
char *hl_words_name(hl_sched_words *in) {
    char *word = hl_words_word(in);
    return hl_words_expect(in, *word == '\'' && hl_sched_unescape(word + 1)) ? word + 1 : "";
}

hl_sched_type hl_words_type(hl_sched_words *in) {
    char *word = hl_words_word(in);
    if (!hl_words_expect(in, *word && strchr("iufhb", *word) && isdigit((unsigned char)word[1])))
        return (hl_sched_type){'i', 32};
    return (hl_sched_type){*word, (uint8_t)HL_MIN(strtoul(word + 1, NULL, 10), 64)};
}

int hl_words_func_named(hl_sched_words *in, char *name) {
    uint64_t key = hl_hash(name, strlen(name));
    if (!hl_map_get(&in->by_name, key) && in->schedule->funcs.count < HL_SCHED_MAX_FUNCS) {
        hl_map_set(&in->by_name, key, (uint64_t)hl_sched_add_func(in->schedule, name, HL_MADE_BY_USER) + 1);
        HL_PUSH(in->is_described, false);
    }
    return hl_words_expect(in, hl_map_get(&in->by_name, key)) ? (int)hl_map_get(&in->by_name, key) - 1 : 0;
}

int hl_words_known_func(const hl_sched_words *in, const char *name) {
    return (int)hl_map_get(&in->by_name, hl_hash(name, strlen(name))) - 1;
}

void hl_words_set_type(hl_sched_words *in, hl_sched_func *func, hl_sched_type type) {
    func->type = hl_sched_type_name(in->schedule, type);
    func->bytes = (type.bits + 7) / 8;
}

int hl_words_input_named(hl_sched_words *in, char *name, int dim_count, hl_sched_type type) {
    int index = hl_words_func_named(in, name);
    hl_sched_func *func = &in->schedule->funcs.items[index];
    if (hl_words_expect(in, dim_count <= HL_SCHED_MAX_DIMS) && !in->is_described.items[index]) {
        in->is_described.items[index] = true;
        func->origin = HL_MADE_INPUT;
        hl_words_set_type(in, func, type);
        for (int d = 0; d < dim_count; d++)
            hl_sched_add_dim(func, hl_sched_format(in->schedule, "_%d", d));
    }
    return index;
}

static double take_value(hl_sched_words *in, hl_sched_type type) {
    int64_t bits = hl_words_number(in, INT64_MIN, INT64_MAX);
    double real;
    memcpy(&real, &bits, sizeof real);
    return hl_sched_is_float(type) ? real : type.code == 'u' ? (double)(uint64_t)bits : (double)bits;
}

/* Or -1 for any number. */
static int operands_of(hl_sched_op op) {
    static const int COUNTS[] = {
        [HL_SCHED_LET] = 2,         [HL_SCHED_FUNC] = -1, [HL_SCHED_CALL] = -1, [HL_SCHED_CAST] = 1,
        [HL_SCHED_REINTERPRET] = 1, [HL_SCHED_NOT] = 1,   [HL_SCHED_SELECT] = 3};
    return op < HL_COUNT(COUNTS) ? COUNTS[op] : 2;
}

static hl_sched_expr *take_node(hl_sched_words *in) {
    const char *word = hl_words_word(in);
    bool is_image = !strcmp(word, "image");
    hl_sched_op op = is_image ? HL_SCHED_FUNC : 0;
    while (!is_image && op < HL_SCHED_OP_COUNT && strcmp(word, hl_sched_op_word(op)) != 0)
        op++;
    hl_sched_type type = hl_words_type(in);
    int count = (int)hl_words_number(in, 0, op == HL_SCHED_FUNC ? HL_SCHED_MAX_DIMS : MAX_OPERANDS);
    /* Each operand takes several bytes of the line, which bounds the memory. */
    if (!hl_words_expect(in, op < HL_SCHED_OP_COUNT && (operands_of(op) < 0 || operands_of(op) == count) &&
                                 (!count || (in->rest && strnlen(in->rest, (size_t)count) == (size_t)count))))
        return NULL;
    hl_sched_expr *expr = hl_sched_expr_new(in->schedule, op, type, count);
    char *name = op > HL_SCHED_NUMBER && op <= HL_SCHED_CALL ? hl_words_name(in) : "";
    expr->name = name;
    if (op == HL_SCHED_NUMBER)
        expr->number = take_value(in, type);
    else if (op == HL_SCHED_FUNC && !in->is_bad)
        expr->func = is_image ? hl_words_input_named(in, name, count, type) : hl_words_func_named(in, name);
    if (op == HL_SCHED_FUNC && !is_image)
        expr->value_index = (int)hl_words_number(in, 0, INT16_MAX);
    return expr;
}

const hl_sched_expr *hl_words_tree(hl_sched_words *in, int depth) {
    hl_sched_expr *expr =
        hl_words_expect(in, depth < HL_FUNCS_MAX_DEPTH && ++in->nodes <= HL_FUNCS_MAX_NODES) ? take_node(in) : NULL;
    for (int i = 0; expr && i < expr->count && !in->is_bad; i++)
        expr->operands[i] = hl_words_tree(in, depth + 1);
    return in->is_bad ? NULL : expr;
}

const hl_sched_expr *hl_words_optional(hl_sched_words *in) {
    if (!in->rest || strncmp(in->rest, "none", strlen("none")) != 0)
        return hl_words_tree(in, 0);
    hl_words_word(in);
    return NULL;
}
