/* Prints terms with the fewest brackets. A large call, and what is used several times, gets a line of its own. */
#include "monitor/pipeline/formula/terms.h"
#include "proto/base/bytes.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_BYTES = 3000, TIGHTEST = 7 };
enum { LOAD_SIZE = 4, LEAST_SHARED_SIZE = 6, LARGE_SIZE = 32 };

typedef struct printer {
    const hl_terms *terms;
    hl_map uses, sizes;
    HL_ARRAY(int) named;
    hl_bytes out;
} printer;

static void put(printer *self, const char *text) {
    hl_bytes_add(&self->out, text, strlen(text));
}

static void put_number(printer *self, const char *before, int64_t number, const char *after) {
    char text[32];
    snprintf(text, sizeof text, "%s%" PRId64 "%s", before, number, after);
    put(self, text);
}

static bool is_large_call(const printer *self, int index) {
    return hl_term_at(self->terms, index)->kind == HL_TERM_CALL &&
           hl_map_get(&self->sizes, (uint64_t)index) == LARGE_SIZE;
}

/* Returns the size in terms that it adds to what uses it. A load is short, whatever its coordinates. */
static uint64_t count_uses(printer *self, int index) {
    uint64_t key = (uint64_t)index, uses = hl_map_get(&self->uses, key), size = 1;
    const hl_term *term = hl_term_at(self->terms, index);
    hl_map_set(&self->uses, key, uses + 1);
    for (int i = 0; !uses && i < term->count && term->kind != HL_TERM_BUFFER; i++)
        size += count_uses(self, term->operands[i]);
    if (!uses)
        hl_map_set(&self->sizes, key, HL_MIN(size, term->kind == HL_TERM_LOAD ? LOAD_SIZE : LARGE_SIZE));
    return is_large_call(self, index) ? LEAST_SHARED_SIZE : hl_map_get(&self->sizes, key);
}

static bool gets_name(const printer *self, int index) {
    return is_large_call(self, index) || (hl_map_get(&self->uses, (uint64_t)index) > 1 &&
                                          hl_map_get(&self->sizes, (uint64_t)index) >= LEAST_SHARED_SIZE);
}

static int precedence(const hl_term *term) {
    static const char *const levels[] = {"|", "&", "=!", "<>", "+-", "*/%"};
    for (int i = 0; term->kind == HL_TERM_OPERATOR && term->count == 2 && i < (int)HL_COUNT(levels); i++)
        if (strchr(levels[i], *term->text))
            return i + 1;
    return TIGHTEST;
}

static void print_whole(printer *self, int index);

/* In brackets if it binds less tightly than `least`. */
static void print(printer *self, int index, int least) {
    if (self->out.count > MOST_BYTES)
        return;
    if (gets_name(self, index)) {
        size_t number = 0;
        while (number < self->named.count && self->named.items[number] != index)
            number++;
        if (number == self->named.count)
            HL_PUSH(self->named, index);
        put_number(self, "t", (int64_t)number + 1, "");
        return;
    }
    bool bracketed = precedence(hl_term_at(self->terms, index)) < least;
    put(self, bracketed ? "(" : "");
    print_whole(self, index);
    put(self, bracketed ? ")" : "");
}

static void print_call(printer *self, const hl_term *term, int count) {
    put(self, term->text);
    put(self, "(");
    for (int i = 0; i < count; i++) {
        put(self, i ? ", " : "");
        print(self, term->operands[i], 0);
    }
    put(self, ")");
    if (term->value)
        put_number(self, "[", term->value, "]");
}

/* Brackets on the right stay, since they are the order in which floats are rounded. */
static void print_operator(printer *self, const hl_term *term) {
    const char *space = term->count == 1 || *term->text == '*' || *term->text == '/' ? "" : " ";
    if (term->count == 2)
        print(self, term->operands[0], precedence(term));
    put(self, space);
    put(self, term->text);
    put(self, space);
    print(self, term->operands[term->count - 1], HL_MIN(precedence(term) + 1, TIGHTEST));
}

/* A reduction's variable is the loop "f.s1.r$x". */
static void print_counter(printer *self, const char *loop) {
    const char *stage = loop + hl_stmt_loop_func(loop), *var = stage > loop ? strchr(stage + 1, '.') : NULL;
    const char *name = var ? var + 1 : loop, *dollar = strrchr(name, '$');
    size_t start = self->out.count;
    put(self, name);
    if (dollar && dollar[1] && strchr("xyzw", dollar[1]))
        self->out.items[start + (size_t)(dollar - name)] = '.';
}

static void print_whole(printer *self, int index) {
    const hl_term *term = hl_term_at(self->terms, index);
    if (term->kind == HL_TERM_INTEGER) {
        put_number(self, "", term->value, "");
    } else if (term->kind == HL_TERM_OPERATOR) {
        print_operator(self, term);
    } else if (term->kind == HL_TERM_CALL || term->kind == HL_TERM_LOAD) {
        print_call(self, term, term->count);
    } else if (term->kind == HL_TERM_COUNTER || term->kind == HL_TERM_VAR) {
        print_counter(self, term->text);
    } else {
        put(self, term->text);
        put(self, term->kind == HL_TERM_BUFFER ? "[...]" : "");
    }
}

char *hl_terms_print_store(const hl_terms *terms, const hl_traced_store *store) {
    printer self = {.terms = terms};
    const hl_term *term = hl_term_at(terms, store->term);
    count_uses(&self, store->term);
    print_call(&self, term, term->count - 1);
    put(&self, " = ");
    print_whole(&self, term->operands[term->count - 1]);
    for (size_t i = 0; i < self.named.count && self.out.count <= MOST_BYTES; i++) {
        put_number(&self, i ? "\nand t" : "\nwhere t", (int64_t)i + 1, " = ");
        print_whole(&self, self.named.items[i]);
    }
    if (self.out.count > MOST_BYTES) {
        self.out.count = MOST_BYTES;
        put(&self, " ... (the rest is left out)");
    }
    hl_bytes_byte(&self.out, 0);
    hl_map_fini(&self.uses);
    hl_map_fini(&self.sizes);
    free(self.named.items);
    return (char *)self.out.items;
}
