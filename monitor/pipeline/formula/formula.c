#include "monitor/pipeline/formula/formula.h"

#include "monitor/pipeline/formula/terms.h"

#include <stdlib.h>

static bool is_reduction_var(const char *loop) {
    const char *dollar = strrchr(loop, '$');
    return dollar && dollar[1] && strchr("xyzw", dollar[1]) && !dollar[2];
}

/* The addend of a coordinate to solve for: the lane, or else whatever moves with the innermost loop. Or NULL. */
static const hl_addend *choose_unknown(const hl_terms *terms, const hl_sum *sum) {
    const hl_addend *best = NULL;
    int64_t best_depth = -1;
    for (const hl_addend *addend = sum->addends; !sum->overflowed && addend < sum->addends + sum->count; addend++) {
        const hl_term *term = hl_term_at(terms, addend->term);
        int64_t depth = term->kind == HL_TERM_LANE ? INT64_MAX : hl_term_at(terms, term->inner_counter)->value;
        /* A reduction's variable, such as r$x, is clearer as it is. */
        if (term->uses_data || (term->kind == HL_TERM_COUNTER && is_reduction_var(term->text)))
            return NULL;
        if (llabs(addend->factor) == 1 && depth > best_depth) {
            best = addend;
            best_depth = depth;
        }
    }
    return best;
}

/* The Var that a loop such as "f.s0.x.xi" was split from, unless an earlier coordinate has that name, as after a fuse.
 */
static int name_coordinate(hl_terms *terms, const hl_term *store, int dim) {
    int counter = hl_term_at(terms, store->operands[dim])->inner_counter;
    const char *loop = hl_term_at(terms, counter)->text, *stage = loop + hl_stmt_loop_func(loop);
    const char *var = counter && stage > loop ? strchr(stage + 1, '.') : NULL;
    char *names[] = {var ? hl_format("%.*s", (int)strcspn(var + 1, "."), var + 1) : NULL,
                     dim < 4 ? hl_format("%c", "xyzw"[dim]) : NULL, hl_format("_%d", dim)};
    int named = 0;
    for (size_t i = 0; i < HL_COUNT(names); i++) {
        bool taken = !names[i];
        for (int d = 0; d < dim && !taken; d++)
            taken = hl_term_is(hl_term_at(terms, store->operands[d]), HL_TERM_VAR, names[i]);
        named = named || taken ? named : hl_term_add(terms, HL_TERM_VAR, names[i], 0, NULL, 0);
        free(names[i]);
    }
    return named;
}

/* If x = 8*i + lane, then lane = x - 8*i, which turns a load at 8*i + lane + 1 into one at x + 1. */
static int use_variable(hl_terms *terms, int index, int dim) {
    hl_term store = *hl_term_at(terms, index);
    hl_sum sum = {0};
    hl_sum_add(terms, &sum, store.operands[dim], 1);
    const hl_addend *unknown = choose_unknown(terms, &sum);
    if (!unknown)
        return index;
    int excess = hl_term_operator(terms, "-", name_coordinate(terms, &store, dim), store.operands[dim]);
    int solved = hl_term_operator(terms, unknown->factor > 0 ? "+" : "-", unknown->term, excess);
    return hl_term_substitute(terms, index, unknown->term, solved);
}

static void note_loads(hl_formula *formula, const hl_terms *terms, int index, hl_map *seen) {
    const hl_term *term = hl_term_at(terms, index);
    if (hl_map_get(seen, (uint64_t)index))
        return;
    hl_map_set(seen, (uint64_t)index, 1);
    size_t known = 0;
    while (known < formula->loaded.count && strcmp(formula->loaded.items[known], term->text) != 0)
        known++;
    if (term->kind == HL_TERM_LOAD && known == formula->loaded.count)
        HL_PUSH(formula->loaded, hl_strdup(term->text));
    for (int i = 0; i < term->count; i++)
        note_loads(formula, terms, term->operands[i], seen);
}

/* By its text, since each copy of a loop has a counter of its own. */
static uint64_t family_of(hl_terms *terms, hl_traced_store store) {
    int unclamped = hl_term_unclamp(terms, store.term);
    store.term = unclamped ? unclamped : store.term;
    char *text = hl_terms_print_store(terms, &store);
    uint64_t family = hl_hash(text, strlen(text));
    free(text);
    return family;
}

static hl_formula formula_of(hl_terms *terms, const hl_traced_store *store) {
    hl_formula formula = {hl_terms_print_store(terms, store), family_of(terms, *store), store->value_index,
                          .lanes = store->lanes};
    const hl_term *term = hl_term_at(terms, store->term), *value = hl_term_at(terms, term->operands[term->count - 1]);
    for (int d = 0; d < term->count - 1; d++) {
        formula.fixed |= (uint32_t)(hl_term_at(terms, term->operands[d])->kind == HL_TERM_INTEGER) << d;
        formula.coords[d] = hl_term_at(terms, term->operands[d])->value;
    }
    formula.is_constant = value->kind == HL_TERM_INTEGER || value->kind == HL_TERM_LITERAL;
    formula.constant = value->kind == HL_TERM_LITERAL ? strtod(value->text, NULL) : (double)value->value;
    hl_map seen = {0};
    note_loads(&formula, terms, store->term, &seen);
    hl_map_fini(&seen);
    return formula;
}

void hl_formulas_find(hl_formulas *formulas, const hl_stmt *stmt, const char *func) {
    hl_terms terms;
    hl_traced_stores stores = {0};
    hl_terms_init(&terms);
    hl_terms_parse_stores(&terms, stmt, func, &stores);
    for (hl_traced_store *store = stores.items; store && store < stores.items + stores.count; store++) {
        for (int dim = 0; dim < hl_term_at(&terms, store->term)->count - 1; dim++)
            store->term = use_variable(&terms, store->term, dim);
        store->term = hl_term_tidy(&terms, store->term);
        if (store->term)
            HL_PUSH(*formulas, formula_of(&terms, store));
    }
    free(stores.items);
    hl_terms_fini(&terms);
}

void hl_formulas_fini(hl_formulas *formulas) {
    for (size_t i = 0; i < formulas->count; i++) {
        hl_formula *formula = &formulas->items[i];
        while (formula->loaded.count)
            free(formula->loaded.items[--formula->loaded.count]);
        free((void *)formula->loaded.items);
        free(formula->text);
    }
    free(formulas->items);
    *formulas = (hl_formulas){0};
}
