/* What the names in a lowered statement stand for: lets and loops' counters, which have scopes; buffers; and the
 * pipeline's arguments. A name is text and its length. */
#pragma once

#include "monitor/pipeline/workload/expr.h"
#include "proto/base/map.h"

typedef struct hl_token {
    const char *text;
    size_t length;
} hl_token;

static inline bool hl_token_is(hl_token token, const char *text) {
    return strlen(text) == token.length && !memcmp(token.text, text, token.length);
}

typedef struct hl_stmt_names {
    hl_exprs *exprs;
    hl_workload *workload; /* Which has the buffers. */
    hl_map values, buffers;
    HL_ARRAY(hl_map_entry) shadowed;
    HL_ARRAY(const hl_call_argument *) given; /* By buffer; NULL where there is none. */
} hl_stmt_names;

void hl_stmt_names_fini(hl_stmt_names *names);
/* Binds the parameters in the first line of the pipeline's function. */
void hl_bind_parameters(hl_stmt_names *names, const char *heading, const hl_call_arguments *arguments);

void hl_bind(hl_stmt_names *names, hl_token name, int node);
/* Ends the bindings that were made since `shadowed` had that count. */
void hl_unbind(hl_stmt_names *names, size_t count);
/* The node of a name. One that is not bound is a guess. */
int hl_look_up(hl_stmt_names *names, hl_token name, hl_type type);

int hl_add_buffer(hl_stmt_names *names, hl_token name, hl_type type, int line);
/* The latest buffer of that name; or else a new one, as for an argument. `type` may have no bits. */
int hl_find_buffer(hl_stmt_names *names, hl_token name, hl_type type);
typedef enum hl_dim_field { HL_DIM_MIN, HL_DIM_EXTENT, HL_DIM_STRIDE } hl_dim_field;
/* The node for a field of the halide_buffer_t that the node `handle` is. */
int hl_buffer_field(hl_stmt_names *names, int handle, int dim, hl_dim_field field);
