/* Reads the words of a description's line (proto/trace/funcs_section.h). A read that fails gives 0, "" or NULL, and
 * sets `is_bad`, so one check can follow many. */
#pragma once

#include "monitor/pipeline/schedule/internal.h"
#include "proto/base/map.h"

typedef struct hl_sched_words {
    hl_schedule *schedule;
    char *rest; /* Of the line. */
    bool is_bad, has_order;
    size_t nodes;
    hl_map by_name; /* From a name's hash to 1 + the Func's index. */
    int func;       /* The one being described, or -1. */
    HL_ARRAY(bool) is_described;
    hl_loop_refs fused_with;
    size_t stored_dims;
} hl_sched_words;

/* Returns whether all is still well. */
bool hl_words_expect(hl_sched_words *in, bool condition);
bool hl_words_has_more(const hl_sched_words *in);
char *hl_words_word(hl_sched_words *in);
int64_t hl_words_number(hl_sched_words *in, int64_t least, int64_t most);
char *hl_words_name(hl_sched_words *in);
hl_sched_type hl_words_type(hl_sched_words *in);
/* An expression. The second gives NULL for "none". Either may add Funcs, which moves them. */
const hl_sched_expr *hl_words_tree(hl_sched_words *in, int depth);
const hl_sched_expr *hl_words_optional(hl_sched_words *in);

/* A Func may be named before it is described, so the first two add it if it is new. The third gives -1. */
int hl_words_func_named(hl_sched_words *in, char *name);
int hl_words_input_named(hl_sched_words *in, char *name, int dim_count, hl_sched_type type);
int hl_words_known_func(const hl_sched_words *in, const char *name);
void hl_words_set_type(hl_sched_words *in, hl_sched_func *func, hl_sched_type type);
