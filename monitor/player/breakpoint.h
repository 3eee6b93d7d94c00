/* Breakpoints: conditions as the user writes them, and matching them against any stream of events.
 *
 *   nan                    a store of NaN or Inf; nan:FUNC for one Func
 *   store:FUNC:X,Y,...     a store to that element; * or a missing coordinate matches any
 *   range:FUNC:LOW..HIGH   a store of a value outside those bounds; one of them may be left out
 *   produce:FUNC           the start of a production
 *
 * FUNC is a name, with or without Halide's "$1" suffix, or a glob. */
#pragma once

#include "monitor/player/access.h"

enum { HL_MAX_BREAKPOINTS = 32 };

/* For --help and tooltips. */
#define HL_BREAK_SYNTAX "nan, nan:FUNC, store:FUNC:X,Y, range:FUNC:LOW..HIGH or produce:FUNC"

typedef enum hl_break_kind { HL_BREAK_NAN, HL_BREAK_STORE, HL_BREAK_RANGE, HL_BREAK_PRODUCE } hl_break_kind;

/* Plain data, so copy it freely. */
typedef struct hl_condition {
    hl_break_kind kind;
    bool enabled;
    char text[512]; /* As it was written. */
    char func[512];
    unsigned dims; /* The coordinates given; `any` has a bit for each *. */
    uint32_t any;
    int32_t coords[HL_MAX_DIMS];
    long double low, high; /* Wide enough for every 64-bit integer. */
} hl_condition;

/* A failure is bad usage, and its message shows the right form. */
bool hl_condition_parse(const char *text, hl_condition *condition, hl_error *error);

typedef struct hl_hit {
    hl_condition condition;
    /* The store's first lane that met it. For a production, `kind` is HL_PRODUCE and there is no element or value. */
    hl_access access;
} hl_hit;

/* ---- Matching alone ---- */

typedef struct hl_matcher {
    hl_condition conditions[HL_MAX_BREAKPOINTS];
    size_t count;
    HL_ARRAY(uint32_t) by_name; /* For each of the stream's names, a bit for each enabled condition on it. */
    uint32_t tried;             /* A bit for each condition that some store or production was tested against. */
} hl_matcher;

/* Starts afresh with those conditions. A zeroed matcher has none. */
void hl_matcher_set(hl_matcher *matcher, const hl_condition *conditions, size_t count);
void hl_matcher_fini(hl_matcher *matcher);
/* A bit for each enabled condition on that name. */
uint32_t hl_matcher_conditions_on(hl_matcher *matcher, const hl_stream *stream, uint32_t name);
/* False only if none of the group's stores meets a condition. If some may, test them one by one. */
bool hl_matcher_may_hit(hl_matcher *matcher, const hl_stream *stream, const hl_span_group *group);
/* `stream` is the state just after `event`. A group never hits. */
bool hl_matcher_test(hl_matcher *matcher, const hl_stream *stream, const hl_event *event, hl_hit *hit);
