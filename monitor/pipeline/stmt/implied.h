/* The loop nest that a trace implies: each distinct nesting of its scopes, once. One thread feeds it while another
 * reads it. */
#pragma once

#include "monitor/pipeline/stmt/stmt.h"
#include "proto/trace/stream.h"

enum { HL_MAX_IMPLIED_LINES = 1 << 14 }; /* Scopes that would need more are left out. */

typedef struct hl_implied_nest hl_implied_nest;

hl_implied_nest *hl_implied_nest_new(void);
void hl_implied_nest_free(hl_implied_nest *nest);
/* Takes the scope of each begin event, in order. */
void hl_implied_nest_put(hl_implied_nest *nest, const hl_stream *stream, const hl_scope *scope);
/* Adds what is new to `stmt`, which is empty at first and is changed by nothing else. */
void hl_implied_nest_read(hl_implied_nest *nest, hl_stmt *stmt);

/* The kind of line that stands for a scope that began with this hl_kind. */
hl_stmt_kind hl_stmt_kind_of(unsigned begin);
