/* Expressions that keep their names, for printing. They go by their index, come after their operands, and are equal
 * only if their indices are. A sum of int32 is kept in one form, so that its parts cancel. */
#pragma once

#include "monitor/pipeline/stmt/stmt.h"
#include "proto/base/map.h"
#include "proto/trace/event.h"

/* Beyond these, a term is HL_TERM_UNKNOWN, so time and recursion are bounded. */
enum { HL_MAX_TERMS = 1 << 18, HL_MAX_TERM_HEIGHT = 400, HL_MAX_ADDENDS = 64 };

typedef enum hl_term_kind {
    HL_TERM_UNKNOWN, /* The term 0 alone. */
    HL_TERM_INTEGER, /* An int32, `value`. */
    HL_TERM_LITERAL, /* Any other number, or a string. */
    HL_TERM_NAME,    /* Such as a Param. */
    HL_TERM_COUNTER, /* Of a loop. `value` is greater for an inner one of the same function. */
    HL_TERM_LANE,
    HL_TERM_VAR, /* A coordinate of the store. */
    HL_TERM_OPERATOR,
    HL_TERM_CALL,
    HL_TERM_BUFFER, /* A load that is not traced. Its operand is the index. */
    HL_TERM_STORE,  /* Its operands are the coordinates and then the value. */
    HL_TERM_LOAD,   /* A traced one, of the Tuple component `value`. Its operands are the coordinates. */
} hl_term_kind;

typedef struct hl_term {
    hl_term_kind kind;
    char *text;
    int64_t value;
    int *operands, count, height;
    bool is_int;       /* It is known to be an int32. */
    bool varies;       /* From one element to the next. */
    bool uses_data;    /* It has a load in it. */
    int inner_counter; /* The innermost HL_TERM_COUNTER in it, or 0. */
} hl_term;

typedef struct hl_terms {
    HL_ARRAY(hl_term) all;
    hl_map by_hash;
} hl_terms;

typedef struct hl_addend {
    int term;
    int64_t factor;
} hl_addend;

typedef struct hl_sum {
    int64_t constant;
    int count;
    bool overflowed;
    hl_addend addends[HL_MAX_ADDENDS];
} hl_sum;

void hl_terms_init(hl_terms *terms);
void hl_terms_fini(hl_terms *terms);
/* Simplifies it, and copies what it keeps. */
int hl_term_add(hl_terms *terms, hl_term_kind kind, const char *text, int64_t value, const int *operands, int count);
int hl_term_integer(hl_terms *terms, int64_t value);
int hl_term_operator(hl_terms *terms, const char *symbol, int left, int right);
/* With each `from` in it replaced. */
int hl_term_substitute(hl_terms *terms, int term, int from, int to);
/* With constants moved back into the bounds of a clamp, from which the compiler has taken them. */
int hl_term_tidy(hl_terms *terms, int term);
/* With no int32 clamped to fixed bounds, as in the middle of a loop that has been partitioned. */
int hl_term_unclamp(hl_terms *terms, int term);
/* Adds `factor` times an int32 to the sum. */
void hl_sum_add(const hl_terms *terms, hl_sum *sum, int term, int64_t factor);

static inline const hl_term *hl_term_at(const hl_terms *terms, int term) {
    return &terms->all.items[term];
}

static inline bool hl_term_is(const hl_term *term, hl_term_kind kind, const char *text) {
    return term->kind == kind && strcmp(term->text, text) == 0;
}

/* parse.c */
typedef struct hl_traced_store {
    int term; /* An HL_TERM_STORE, unless that is too large. */
    int32_t value_index;
    int lanes;
} hl_traced_store;
typedef HL_ARRAY(hl_traced_store) hl_traced_stores;

/* Adds the stores to the Func that the statement traces. */
void hl_terms_parse_stores(hl_terms *terms, const hl_stmt *stmt, const char *func, hl_traced_stores *stores);

/* print.c: an hl_formula's text, which the caller frees. */
char *hl_terms_print_store(const hl_terms *terms, const hl_traced_store *store);
