#include "monitor/pipeline/formula/terms.h"

#include <stdlib.h>

static bool is_bound_call(const char *name) {
    return strcmp(name, "min") == 0 || strcmp(name, "max") == 0 || strcmp(name, "clamp") == 0;
}

static int intern(hl_terms *terms, hl_term_kind kind, const char *text, int64_t value, const int *operands, int count) {
    size_t size = (size_t)count * sizeof *operands;
    uint64_t hash = hl_mix(hl_mix(hl_hash(text, strlen(text))) + (uint64_t)value);
    hash = hl_mix(hash + hl_hash(operands, size)) + kind;
    for (int known; (known = (int)hl_map_get(&terms->by_hash, hash)); hash++) {
        const hl_term *other = hl_term_at(terms, known);
        if (hl_term_is(other, kind, text) && other->value == value && other->count == count &&
            (!count || memcmp(other->operands, operands, size) == 0))
            return known;
    }
    int index = (int)terms->all.count;
    hl_term term = {kind, .value = value, .count = count, .inner_counter = kind == HL_TERM_COUNTER ? index : 0,
                    .uses_data = kind == HL_TERM_LOAD || kind == HL_TERM_BUFFER};
    bool keeps_type =
        (kind == HL_TERM_OPERATOR && strchr("+-*/%", *text)) || (kind == HL_TERM_CALL && is_bound_call(text));
    term.is_int = kind == HL_TERM_INTEGER || kind == HL_TERM_COUNTER || kind == HL_TERM_LANE || kind == HL_TERM_VAR ||
                  (kind == HL_TERM_CALL && strcmp(text, "int32") == 0);
    term.varies = term.uses_data || kind == HL_TERM_COUNTER || kind == HL_TERM_LANE || kind == HL_TERM_VAR;
    for (int i = 0; i < count; i++) {
        const hl_term *operand = hl_term_at(terms, operands[i]);
        term.height = HL_MAX(term.height, operand->height + 1);
        term.is_int |= keeps_type && operand->is_int;
        term.varies |= operand->varies;
        term.uses_data |= operand->uses_data;
        if (hl_term_at(terms, operand->inner_counter)->value > hl_term_at(terms, term.inner_counter)->value)
            term.inner_counter = operand->inner_counter;
    }
    if (index >= HL_MAX_TERMS || term.height > HL_MAX_TERM_HEIGHT)
        return 0;
    term.text = hl_strdup(text);
    term.operands = count ? hl_memdup(operands, size) : NULL;
    HL_PUSH(terms->all, term);
    hl_map_set(&terms->by_hash, hash, (uint64_t)index);
    return index;
}

void hl_terms_init(hl_terms *terms) {
    *terms = (hl_terms){0};
    HL_PUSH(terms->all, (hl_term){.text = hl_strdup("..."), .value = -1});
}

void hl_terms_fini(hl_terms *terms) {
    for (size_t i = 0; i < terms->all.count; i++) {
        free(terms->all.items[i].text);
        free(terms->all.items[i].operands);
    }
    free(terms->all.items);
    hl_map_fini(&terms->by_hash);
}

int hl_term_integer(hl_terms *terms, int64_t value) {
    return intern(terms, HL_TERM_INTEGER, "", (int32_t)value, NULL, 0);
}

static bool is_integer(const hl_terms *terms, int term) {
    return hl_term_at(terms, term)->kind == HL_TERM_INTEGER;
}

/* The arithmetic wraps, as that of an int32 does. `steps` bounds the work on terms that are not in the one form yet. */
static void gather(const hl_terms *terms, hl_sum *sum, int index, int64_t factor, int *steps) {
    const hl_term *term = hl_term_at(terms, index);
    bool subtracts = hl_term_is(term, HL_TERM_OPERATOR, "-");
    if (--*steps < 0) {
        sum->overflowed = true;
    } else if (term->kind == HL_TERM_INTEGER) {
        sum->constant = (int32_t)(sum->constant + factor * term->value);
    } else if (subtracts || hl_term_is(term, HL_TERM_OPERATOR, "+")) {
        gather(terms, sum, term->operands[0], factor, steps);
        gather(terms, sum, term->operands[1], (int32_t)(subtracts ? -factor : factor), steps);
    } else if (hl_term_is(term, HL_TERM_OPERATOR, "*") && is_integer(terms, term->operands[1])) {
        gather(terms, sum, term->operands[0], (int32_t)(factor * hl_term_at(terms, term->operands[1])->value), steps);
    } else {
        int at = 0;
        while (at < sum->count && sum->addends[at].term != index)
            at++;
        sum->overflowed |= at == HL_MAX_ADDENDS;
        if (at == sum->count && !sum->overflowed)
            sum->addends[sum->count++] = (hl_addend){index, 0};
        if (!sum->overflowed)
            sum->addends[at].factor = (int32_t)(sum->addends[at].factor + factor);
    }
}

void hl_sum_add(const hl_terms *terms, hl_sum *sum, int term, int64_t factor) {
    gather(terms, sum, term, factor, &(int){8 * HL_MAX_ADDENDS});
}

/* What is added comes before what is taken away. */
static int by_sign_and_age(const void *a, const void *b) {
    const hl_addend *first = a, *second = b;
    return (first->factor < 0) != (second->factor < 0) ? (first->factor < 0 ? 1 : -1) : first->term - second->term;
}

static int join(hl_terms *terms, const char *symbol, int left, int right) {
    return intern(terms, HL_TERM_OPERATOR, symbol, 0, (int[]){left, right}, 2);
}

static int term_of_sum(hl_terms *terms, hl_sum *sum) {
    qsort(sum->addends, (size_t)sum->count, sizeof *sum->addends, by_sign_and_age);
    int total = -1;
    int64_t constant = sum->constant;
    for (const hl_addend *addend = sum->addends; addend < sum->addends + sum->count; addend++) {
        if (!addend->factor)
            continue;
        if (total < 0 && addend->factor < 0) {
            total = hl_term_integer(terms, constant);
            constant = 0;
        }
        int64_t size = llabs(addend->factor);
        int part = size == 1 ? addend->term : join(terms, "*", addend->term, hl_term_integer(terms, size));
        total = total < 0 ? part : join(terms, addend->factor < 0 ? "-" : "+", total, part);
    }
    if (total < 0)
        return hl_term_integer(terms, constant);
    return constant ? join(terms, constant < 0 ? "-" : "+", total, hl_term_integer(terms, llabs(constant))) : total;
}

/* Multiples of the divisor leave no remainder, and come out of a quotient whole, since Halide rounds down. The
 * compiler has moved them in or out as suited its loops. */
static int divide(hl_terms *terms, const char *symbol, int dividend, int divisor) {
    int64_t by = hl_term_at(terms, divisor)->value;
    hl_sum rest = {0}, whole = {0};
    hl_sum_add(terms, &rest, dividend, 1);
    if (rest.overflowed || by <= 0)
        return join(terms, symbol, dividend, divisor);
    for (hl_addend *addend = rest.addends; addend < rest.addends + rest.count; addend++) {
        if (addend->factor % by == 0) {
            whole.addends[whole.count++] = (hl_addend){addend->term, addend->factor / by};
            addend->factor = 0;
        }
    }
    whole.constant = rest.constant / by;
    rest.constant %= by;
    int part = join(terms, symbol, term_of_sum(terms, &rest), divisor);
    if (*symbol == '%')
        return part;
    hl_sum_add(terms, &whole, part, 1);
    return whole.overflowed ? join(terms, symbol, dividend, divisor) : term_of_sum(terms, &whole);
}

int hl_term_operator(hl_terms *terms, const char *symbol, int left, int right) {
    if ((*symbol == '/' || *symbol == '%') && is_integer(terms, right))
        return divide(terms, symbol, left, right);
    if (*symbol == '*' && is_integer(terms, left) && !is_integer(terms, right))
        return hl_term_operator(terms, symbol, right, left);
    int plain = join(terms, symbol, left, right);
    if (!hl_term_at(terms, plain)->is_int)
        return plain;
    hl_sum sum = {0};
    hl_sum_add(terms, &sum, plain, 1);
    return sum.overflowed ? plain : term_of_sum(terms, &sum);
}

/* Gives back what lowering made of the operators and of clamp. Returns -1 for any other call. */
static int restore_call(hl_terms *terms, const char *name, int left, int right) {
    hl_term first = *hl_term_at(terms, left), second = *hl_term_at(terms, right);
    if (strcmp(name, "max") == 0 && hl_term_is(&first, HL_TERM_CALL, "min") && first.count == 2 &&
        !hl_term_at(terms, first.operands[1])->uses_data && !second.uses_data)
        return intern(terms, HL_TERM_CALL, "clamp", 0, (int[]){first.operands[0], right, first.operands[1]}, 3);
    char *end = second.text;
    long small = second.kind == HL_TERM_LITERAL ? strtol(second.text, &end, 10) : 0;
    if (!first.is_int || end == second.text || *end || labs(small) > INT16_MAX)
        return -1;
    if (strncmp(name, "shift_", 6) == 0 && small >= 0 && small < 31)
        return hl_term_operator(terms, name[6] == 'l' ? "*" : "/", left, hl_term_integer(terms, INT64_C(1) << small));
    static const char *const widened[][2] = {
        {"widen_right_add", "+"}, {"widen_right_sub", "-"}, {"widen_right_mul", "*"}};
    for (size_t i = 0; i < HL_COUNT(widened); i++)
        if (strcmp(name, widened[i][0]) == 0)
            return hl_term_operator(terms, widened[i][1], left, hl_term_integer(terms, small));
    return -1;
}

int hl_term_add(hl_terms *terms, hl_term_kind kind, const char *text, int64_t value, const int *operands, int count) {
    if (kind == HL_TERM_OPERATOR && count == 2)
        return hl_term_operator(terms, text, operands[0], operands[1]);
    int restored = kind == HL_TERM_CALL && count == 2 ? restore_call(terms, text, operands[0], operands[1]) : -1;
    return restored >= 0 ? restored : intern(terms, kind, text, value, operands, count);
}

/* Is given each term once its operands have been rewritten. */
typedef int rule(hl_terms *terms, int term);

/* `done` has each term's result, plus one. */
static int rewrite(hl_terms *terms, int index, rule *apply, hl_map *done) {
    uint64_t known = hl_map_get(done, (uint64_t)index);
    hl_term term = *hl_term_at(terms, index);
    if (known || !term.count)
        return known ? (int)(known - 1) : index;
    int *operands = hl_alloc((size_t)term.count, sizeof *operands);
    for (int i = 0; i < term.count; i++)
        operands[i] = rewrite(terms, term.operands[i], apply, done);
    int result = hl_term_add(terms, term.kind, term.text, term.value, operands, term.count);
    free(operands);
    result = apply ? apply(terms, result) : result;
    hl_map_set(done, (uint64_t)index, (uint64_t)result + 1);
    return result;
}

static int rewrite_all(hl_terms *terms, int term, rule *apply, int from, int to) {
    hl_map done = {0};
    hl_map_set(&done, (uint64_t)from, (uint64_t)to + 1);
    int result = rewrite(terms, term, apply, &done);
    hl_map_fini(&done);
    return result;
}

int hl_term_substitute(hl_terms *terms, int term, int from, int to) {
    return rewrite_all(terms, term, NULL, from, to);
}

static bool is_clamp(const hl_terms *terms, const hl_term *term) {
    bool bounds = term->is_int && term->kind == HL_TERM_CALL && term->count > 1 && is_bound_call(term->text);
    for (int i = 0; bounds && i < term->count; i++)
        bounds = hl_term_at(terms, term->operands[i])->varies == (i == 0);
    return bounds;
}

static int shift_clamp(hl_terms *terms, int index) {
    hl_term sum = *hl_term_at(terms, index);
    if (!(hl_term_is(&sum, HL_TERM_OPERATOR, "+") || hl_term_is(&sum, HL_TERM_OPERATOR, "-")) ||
        !is_integer(terms, sum.operands[1]))
        return index;
    hl_term clamp = *hl_term_at(terms, sum.operands[0]);
    if (!is_clamp(terms, &clamp) || clamp.count > 3 || hl_term_at(terms, clamp.operands[0])->kind == HL_TERM_VAR)
        return index;
    int shifted[3];
    for (int i = 0; i < clamp.count; i++)
        shifted[i] = hl_term_operator(terms, sum.text, clamp.operands[i], sum.operands[1]);
    return hl_term_add(terms, HL_TERM_CALL, clamp.text, 0, shifted, clamp.count);
}

int hl_term_tidy(hl_terms *terms, int term) {
    return rewrite_all(terms, term, shift_clamp, 0, 0);
}

static int drop_clamp(hl_terms *terms, int index) {
    const hl_term *term = hl_term_at(terms, index);
    return is_clamp(terms, term) ? term->operands[0] : index;
}

int hl_term_unclamp(hl_terms *terms, int term) {
    return rewrite_all(terms, term, drop_clamp, 0, 0);
}
