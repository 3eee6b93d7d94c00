/* A loop nest: Halide's lowered or conceptual .stmt, or the nest that a trace implies. It has the lines as written, and
 * an outline without the bookkeeping, in which the body of a parallel loop, which lowering moves to a function of its
 * own, stands where it is launched. Empty when zeroed. */
#pragma once

#include "proto/base/alloc.h"

enum { HL_STMT_MAX_BYTES = 64 << 20, HL_STMT_MAX_LINES = 1 << 20 };

typedef enum hl_stmt_kind {
    HL_STMT_DETAIL,   /* A let, an assertion, a closing brace, the rest of an expression. */
    HL_STMT_PIPELINE, /* A function that no other launches. */
    HL_STMT_PRODUCE,
    HL_STMT_CONSUME,
    HL_STMT_PARALLEL, /* A parallel loop, or a function that is run as a task. */
    HL_STMT_LOOP,
    HL_STMT_BRANCH, /* Any other block: if, else, fork, acquire, atomic. */
    HL_STMT_ALLOCATE,
    HL_STMT_STORE,
} hl_stmt_kind;

typedef struct hl_stmt_line {
    char *text;    /* Without its indentation. */
    char *summary; /* What the outline says instead, or NULL. */
    char *name;    /* Of the pipeline, Func or loop that the line opens; else NULL. */
    /* The line whose `own_func` this one is about: itself if it names one, else the production around it, or -1. */
    int func_line;
    char *own_func;
    hl_stmt_kind kind;
    int indent;
    int outer; /* The line of the block around it, or of the call that launches it, or -1. */
} hl_stmt_line;

typedef struct hl_stmt_row {
    int line, depth;
    int end; /* The rows inside it are those before this one. */
} hl_stmt_row;

typedef struct hl_stmt {
    HL_ARRAY(hl_stmt_line) lines;
    HL_ARRAY(hl_stmt_row) outline;
    bool cut_short; /* The text ended inside a block. */
} hl_stmt;

/* On failure `stmt` is left empty. */
bool hl_stmt_parse(hl_stmt *stmt, const char *bytes, size_t size, hl_error *error);
bool hl_stmt_load(hl_stmt *stmt, const char *path, hl_error *error);
void hl_stmt_fini(hl_stmt *stmt);

/* For an implied nest: adds a line inside `outer`, or at the top for -1, and returns its number. */
int hl_stmt_add(hl_stmt *stmt, int outer, hl_stmt_kind kind, const char *name);
/* Makes the outline anew from the lines. */
void hl_stmt_make_outline(hl_stmt *stmt);

/* The outline's row for a traced scope, or -1: the outermost match inside the row `within`, else the first anywhere.
 * Halide's suffixes are passed over where no name is equal. A task of unknown name matches any parallel loop inside. */
int hl_stmt_find(const hl_stmt *stmt, int within, hl_stmt_kind kind, const char *name);

/* The length of the Func's name at the start of a buffer's: a Tuple's components are in "f.0", "f.1", and so on. */
size_t hl_stmt_buffer_func(const char *buffer, size_t length);
/* Of a line that opens a function: where its name starts. Else NULL. */
const char *hl_stmt_function_name(const char *text);
/* The name of the Func that a line is about, or NULL. */
const char *hl_stmt_func(const hl_stmt *stmt, int line);
/* The length of the Func's name at the start of a loop's, such as "blur_y.s0.y.yo"; 0 if it has not that form. */
size_t hl_stmt_loop_func(const char *loop);
/* Nearer to the schedule's words, with `func` for its Func: "blur_y$1.s0.y.yo.rebased" is "blur_y.y.yo", and
 * "sum.s1.r$x" is "sum.update(0).r$x". The caller frees it. */
char *hl_stmt_loop_label(const char *loop, const char *func);
