/* The section HL_CODE_FUNCS (code.h): a JIT pipeline's Funcs, as the program gave them to Halide.
 *
 * It is lines, the first empty, of words with a space between them. A reader passes over a line whose first word it
 * does not know, and over further words at the end of a line. A line is about the latest `func` or `stage` before it.
 *
 *   func NAME MEMORY_TYPE MEMOIZED ASYNC EXTERN      dims VAR...       types TYPE...
 *   compute LEVEL     store LEVEL     hoist LEVEL    storage VAR FOLD_FACTOR
 *   bound VAR MIN EXTENT MODULUS                     wrapper CONSUMER WRAPPER; the consumer of a global one is ""
 *   takes_func NAME   takes_image NAME DIMENSIONS TYPE    takes_expr EXPR; these are an extern stage's arguments
 *   stage ATOMIC ALLOWS_RACES                        with LEVEL, from compute_with
 *   arg EXPR          value EXPR      where EXPR     rvar NAME MIN EXTENT
 *   split SPLIT_TYPE OLD OUTER INNER TAIL FACTOR     loop NAME FOR_TYPE DIM_TYPE, innermost first
 *   specialization LOOP...
 *   outputs NAME...   order NAME..., as Pipeline::get_func counts them; these two are the last
 *
 * Numbers are decimal, and enums have Halide's values. A name follows a ', and has %XX for a space, a control character
 * or %. A TYPE is i, u, f, h or b (bfloat) and its bits. A LEVEL is FUNC STAGE VAR, as in a LoopLevel.
 *
 * An EXPR is "none"; or OPERATOR TYPE COUNT and then COUNT operands. Before them `number` has its 64 bits as a signed
 * integer; `var`, `let`, `text`, `call` and `image` have a name; and `func` has a name and an index into its Tuple. */
#pragma once

enum { HL_FUNCS_MAX_DEPTH = 2000, HL_FUNCS_MAX_NODES = 1 << 20 };
